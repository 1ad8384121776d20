//! The one definition of each alert that both the daemon and the shipped Prometheus rules raise.
//!
//! The chart reads them from its `alerts.yaml`, which the test below writes. Alerts that only Prometheus can raise,
//! such as that no daemon is running, are in the chart's `_rules.tpl`.

use crate::engine::Tuning;
use crate::model::time::{HOUR, MINUTE};
use crate::model::{AlertKind, AlertPolicy, Millis, RouteProfile, State};

pub const CRITICAL: &str = "critical";
pub const WARNING: &str = "warning";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub name: &'static str,
    pub severity: &'static str,
    /// How long its condition must hold before it fires.
    pub delay: Millis,
    /// `$subject` stands for the route, the pool or the limit, and `$mechanism` for a clause that names it, if any.
    pub summary: &'static str,
    /// Empty where it is made from a route's figures.
    pub description: &'static str,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteAlert {
    pub kind: AlertKind,
    pub definition: Definition,
    pub fires_on: State,
    /// It ends on a verdict better than this.
    pub lasts_through: State,
    /// What it says instead until [`LOOP_CONFIRMED`] fires too.
    pub suspected_summary: Option<&'static str>,
}

/// An alert is its labels, so one with a `certainty` label would resolve and page again when that changed. The page has
/// none, and this fires beside it for those who route by certainty.
pub const LOOP_CONFIRMED: RouteAlert = RouteAlert {
    kind: AlertKind::LoopConfirmed,
    definition: Definition {
        name: AlertKind::LoopConfirmed.name(),
        severity: WARNING,
        delay: 0,
        summary: "$subject is confirmed to be held down by a loop$mechanism.",
        description: "",
    },
    fires_on: State::SustainingFailure,
    lasts_through: State::Recovering,
    suspected_summary: None,
};

pub const ROUTE_ALERTS: [RouteAlert; 5] = [
    RouteAlert {
        kind: AlertKind::SustainingFailure,
        definition: Definition {
            name: AlertKind::SustainingFailure.name(),
            severity: CRITICAL,
            // The engine has already waited.
            delay: 0,
            summary: "$subject went into a failure that does not end by itself$mechanism.",
            description: "",
        },
        fires_on: State::SustainingFailure,
        lasts_through: State::Recovering,
        suspected_summary: Some("$subject may be in a failure that does not end by itself$mechanism."),
    },
    LOOP_CONFIRMED,
    RouteAlert {
        kind: AlertKind::Outage,
        definition: Definition {
            name: AlertKind::Outage.name(),
            severity: CRITICAL,
            // Outlasts the restart of a lone replica.
            delay: 3 * MINUTE,
            summary: "$subject went down$mechanism.",
            description: "",
        },
        fires_on: State::Degraded,
        lasts_through: State::Recovering,
        suspected_summary: None,
    },
    RouteAlert {
        kind: AlertKind::Degraded,
        definition: Definition {
            name: AlertKind::Degraded.name(),
            severity: WARNING,
            // Outlasts a rollout or a restart, which mend themselves.
            delay: 5 * MINUTE,
            summary: "$subject is failing$mechanism.",
            description: "",
        },
        fires_on: State::Degraded,
        lasts_through: State::Recovering,
        suspected_summary: None,
    },
    RouteAlert {
        kind: AlertKind::NearEdge,
        definition: Definition {
            name: AlertKind::NearEdge.name(),
            severity: WARNING,
            // A trend is named at most 12 minutes ahead. This lets an autoscaler act, and leaves most of that time.
            delay: 2 * MINUTE,
            summary: "$subject has little margin left.",
            description: "",
        },
        fires_on: State::NearSeparatrix,
        lasts_through: State::NearSeparatrix,
        suspected_summary: None,
    },
];

pub const STANDING_RISK: Definition = Definition {
    name: AlertKind::StandingRisk.name(),
    severity: "ticket",
    // A peak, and no burst.
    delay: 15 * MINUTE,
    summary: "$subject would not survive an ordinary mishap at its peak.",
    description: "",
};
/// A risk that shows only at the daily peak is one ticket, until a peak passes without it.
pub const RISK_STANDS_FOR: Millis = 25 * HOUR;

pub const BLIND: Definition = Definition {
    name: "SeparatrixBlind",
    severity: WARNING,
    // Longer than a restart of Prometheus.
    delay: 5 * MINUTE,
    summary: "separatrix cannot read the gateways' metrics.",
    description: "Polls are failing or find no route, so a retry storm may go unreported. \
                  The daemon's log has the error, and `separatrix doctor` says what is missing.",
};

pub const LIMIT_REACHED: Definition = Definition {
    name: "SeparatrixLimitReached",
    severity: WARNING,
    // The series of a rollout are forgotten within minutes, but those that were refused are already missed.
    delay: 2 * MINUTE,
    summary: "separatrix is leaving routes out, at its limit on $subject.",
    description: "A storm on those routes would go unreported. The daemon's log says what to change.",
};

pub const SET_ASIDE: Definition = Definition {
    name: "SeparatrixTeamConfigSetAside",
    severity: WARNING,
    // Time to mend a slip.
    delay: 2 * MINUTE,
    summary: "separatrix has set the configuration of team $subject aside.",
    description: "Its routes are judged by the last good version or, after a restart, without one. \
                  The page and the daemon's log have the error.",
};

impl Definition {
    /// A delay that is configured is taken at its word, whatever the pace.
    pub fn delay_for(&self, route: &RouteProfile, tuning: &Tuning) -> Millis {
        self.policy(route).and_then(|policy| policy.delay).unwrap_or(tuning.paced(self.delay))
    }

    pub fn severity_for<'a>(&self, route: &'a RouteProfile, is_trial: bool) -> &'a str {
        match self.policy(route).and_then(|policy| policy.severity.as_deref()).unwrap_or(self.severity) {
            CRITICAL if is_trial => WARNING,
            severity => severity,
        }
    }

    fn policy<'a>(&self, route: &'a RouteProfile) -> Option<&'a AlertPolicy> {
        route.settings.alerts.iter().find(|(kind, _)| kind.name() == self.name).map(|(_, policy)| policy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Check, Mechanism};
    use crate::view::diagnosis;

    /// Keys with no value are left out.
    fn table<'a>(name: &str, indent: &str, entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
        let given = entries.into_iter().filter(|(_, value)| !value.is_empty());
        given.fold(format!("{indent}{name}:\n"), |text, (key, value)| text + &format!("{indent}  {key}: {value:?}\n"))
    }

    /// As a regular expression.
    fn mechanisms(is_wanted: impl Fn(Mechanism) -> bool) -> String {
        Mechanism::ALL.into_iter().filter(|&one| is_wanted(one)).map(Mechanism::name).collect::<Vec<_>>().join("|")
    }

    fn alerts() -> String {
        let of_routes = ROUTE_ALERTS.iter().map(|kind| (&kind.definition, Some(kind)));
        let others = [&STANDING_RISK, &BLIND, &LIMIT_REACHED, &SET_ASIDE].map(|alert| (alert, None));
        let tables = of_routes.chain(others).map(|(alert, kind)| {
            // The daemon applies those of a route's alerts, which its configuration may change.
            let is_fixed = AlertKind::ALL.iter().all(|kind| kind.name() != alert.name);
            let delay = humantime::format_duration(crate::model::time::to_duration(alert.delay)).to_string();
            let named = match kind.map(|kind| kind.fires_on) {
                Some(State::SustainingFailure) => mechanisms(Mechanism::is_loop),
                Some(State::Degraded) => ".+".to_owned(),
                _ => String::new(),
            };
            let keys = [
                ("severity", if is_fixed { alert.severity } else { "" }),
                ("for", if is_fixed { &delay } else { "" }),
                ("summary", alert.summary),
                ("suspectedSummary", kind.and_then(|kind| kind.suspected_summary).unwrap_or_default()),
                ("mechanisms", &named),
                ("description", alert.description),
            ];
            table(alert.name, "  ", keys)
        });
        format!("alerts:\n{}", tables.collect::<String>())
    }

    fn diagnoses() -> String {
        use Check::*;
        let futile = |one: Mechanism| (one.name(), diagnosis::futile(one));
        let check = |check: Check| (check.id(), diagnosis::check(check));
        [
            format!("loops: {:?}\n", mechanisms(Mechanism::is_loop)),
            table("titles", "", Mechanism::ALL.map(|one| (one.name(), diagnosis::title(one)))),
            table("checks", "", [Experiment, BackendEffort, SourceOfAttempts, HitRatio, Restarts, Wait].map(check)),
            table("futile", "", Mechanism::ALL.map(futile)),
        ]
        .concat()
    }

    #[test]
    fn the_chart_has_these_alerts() {
        const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm/separatrix/alerts.yaml");
        const REMEDY: &str = "UPDATE=1 cargo test --lib the_chart_has_these_alerts";
        let heading = format!("# Written from src/notify/catalog.rs and src/view/diagnosis.rs by\n# `{REMEDY}`.\n");
        let expected = heading + &alerts() + &diagnoses();
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(PATH, &expected).unwrap();
        }
        assert_eq!(std::fs::read_to_string(PATH).unwrap(), expected, "run {REMEDY}");
    }
}
