//! The one definition of each alert that both the daemon and the shipped Prometheus rules raise.
//!
//! The chart reads them from its `alerts.yaml`, which the test below writes. Alerts that only Prometheus can raise,
//! such as that no daemon is running, are in the chart's `_rules.tpl`.

use crate::model::time::MINUTE;
use crate::model::{Millis, State};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub name: &'static str,
    pub pages: bool,
    /// How long its condition must hold before it fires.
    pub delay: Millis,
    /// `$subject` stands for the route, the pool or the limit.
    summary: &'static str,
    /// Empty where it is made from a route's figures.
    pub description: &'static str,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteAlert {
    pub definition: Definition,
    pub fires_on: State,
    /// It ends on a verdict better than this.
    pub lasts_through: State,
}

pub const ROUTE_ALERTS: [RouteAlert; 3] = [
    RouteAlert {
        definition: Definition {
            name: "SeparatrixSustainingFailure",
            pages: true,
            // The engine has already waited to be sure.
            delay: 0,
            summary: "$subject went into a failure that does not end by itself.",
            description: "",
        },
        fires_on: State::SustainingFailure,
        lasts_through: State::Recovering,
    },
    RouteAlert {
        definition: Definition {
            name: "SeparatrixDegraded",
            pages: false,
            // Outlasts a rollout or a restart, which mend themselves.
            delay: 5 * MINUTE,
            summary: "$subject is failing.",
            description: "",
        },
        fires_on: State::Degraded,
        lasts_through: State::Recovering,
    },
    RouteAlert {
        definition: Definition {
            name: "SeparatrixNearEdge",
            pages: false,
            // A trend is named at most 12 minutes ahead. This lets an autoscaler act, and leaves most of that time.
            delay: 2 * MINUTE,
            summary: "$subject has little margin left.",
            description: "",
        },
        fires_on: State::NearSeparatrix,
        lasts_through: State::NearSeparatrix,
    },
];

pub const BLIND: Definition = Definition {
    name: "SeparatrixBlind",
    pages: false,
    // Longer than a restart of Prometheus.
    delay: 5 * MINUTE,
    summary: "separatrix cannot read the gateways' metrics.",
    description: "Polls are failing or find no route, so a retry storm may go unreported. \
                  The daemon's log has the error, and `separatrix doctor` says what is missing.",
};

pub const LIMIT_REACHED: Definition = Definition {
    name: "SeparatrixLimitReached",
    pages: false,
    // The series of a rollout are forgotten within minutes, but those that were refused are already missed.
    delay: 2 * MINUTE,
    summary: "separatrix is leaving routes out, at its limit on $subject.",
    description: "A storm on those routes would go unreported. The daemon's log says what to change.",
};

impl Definition {
    pub fn severity(&self, is_trial: bool) -> &'static str {
        if self.pages && !is_trial { "critical" } else { "warning" }
    }

    pub fn summary(&self, subject: &str) -> String {
        self.summary.replace("$subject", subject)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_has_these_alerts() {
        const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm/separatrix/alerts.yaml");
        const REMEDY: &str = "UPDATE=1 cargo test --lib the_chart_has_these_alerts";
        let mut expected = format!("# Written from src/notify/catalog.rs by `{REMEDY}`.\n");
        for alert in ROUTE_ALERTS.iter().map(|alert| &alert.definition).chain([&BLIND, &LIMIT_REACHED]) {
            let delay = humantime::format_duration(crate::model::time::to_duration(alert.delay)).to_string();
            let keys = [
                ("severity", alert.severity(false)),
                ("trialSeverity", alert.severity(true)),
                ("for", if alert.delay > 0 { &delay } else { "" }),
                ("summary", alert.summary),
                ("description", alert.description),
            ];
            expected += &format!("{}:\n", alert.name);
            let given = keys.iter().filter(|(_, value)| !value.is_empty());
            expected.extend(given.map(|(key, value)| format!("  {key}: {value:?}\n")));
        }
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(PATH, &expected).unwrap();
        }
        assert_eq!(std::fs::read_to_string(PATH).unwrap(), expected, "run {REMEDY}");
    }
}
