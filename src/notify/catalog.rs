//! The one definition of each alert that both the daemon and the shipped Prometheus rules raise.
//!
//! The chart reads them from its `alerts.yaml`, which the test below writes. Alerts that only Prometheus can raise,
//! such as that no daemon is running, are in the chart's `_rules.tpl`.

use crate::model::time::MINUTE;
use crate::model::{Certainty, Millis, Row, State};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub name: &'static str,
    pub pages: bool,
    /// How long its condition must hold before it fires.
    pub delay: Millis,
    /// `$subject` stands for the route, the pool or the limit, and `$mechanism` for a clause that names it, if any.
    pub summary: &'static str,
    /// Empty where it is made from a route's figures.
    pub description: &'static str,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteAlert {
    pub definition: Definition,
    pub fires_on: State,
    /// It ends on a verdict better than this.
    pub lasts_through: State,
    pub needs_confirmation: bool,
    /// What it says instead until [`LOOP_CONFIRMED`] fires too.
    pub suspected_summary: Option<&'static str>,
}

/// An alert is its labels, so one with a `certainty` label would resolve and page again when that changed. The page has
/// none, and this fires beside it for those who route by certainty.
pub const LOOP_CONFIRMED: RouteAlert = RouteAlert {
    definition: Definition {
        name: "SeparatrixLoopConfirmed",
        pages: false,
        delay: 0,
        summary: "$subject is confirmed to be held down by a loop$mechanism.",
        description: "",
    },
    fires_on: State::SustainingFailure,
    lasts_through: State::Recovering,
    needs_confirmation: true,
    suspected_summary: None,
};

pub const ROUTE_ALERTS: [RouteAlert; 4] = [
    RouteAlert {
        definition: Definition {
            name: "SeparatrixSustainingFailure",
            pages: true,
            // The engine has already waited.
            delay: 0,
            summary: "$subject went into a failure that does not end by itself$mechanism.",
            description: "",
        },
        fires_on: State::SustainingFailure,
        lasts_through: State::Recovering,
        needs_confirmation: false,
        suspected_summary: Some("$subject may be in a failure that does not end by itself$mechanism."),
    },
    LOOP_CONFIRMED,
    RouteAlert {
        definition: Definition {
            name: "SeparatrixDegraded",
            pages: false,
            // Outlasts a rollout or a restart, which mend themselves.
            delay: 5 * MINUTE,
            summary: "$subject is failing$mechanism.",
            description: "",
        },
        fires_on: State::Degraded,
        lasts_through: State::Recovering,
        needs_confirmation: false,
        suspected_summary: None,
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
        needs_confirmation: false,
        suspected_summary: None,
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
}

impl RouteAlert {
    /// Whatever the state, whether the row is sure enough for this alert.
    pub fn is_convinced_by(&self, row: &Row) -> bool {
        !self.needs_confirmation || row.diagnosis.as_ref().is_some_and(|found| found.certainty == Certainty::Confirmed)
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
        let tables = of_routes.chain([(&BLIND, None), (&LIMIT_REACHED, None)]).map(|(alert, kind)| {
            let delay = humantime::format_duration(crate::model::time::to_duration(alert.delay)).to_string();
            let named = match kind.map(|kind| kind.fires_on) {
                Some(State::SustainingFailure) => mechanisms(Mechanism::is_loop),
                Some(State::Degraded) => ".+".to_owned(),
                _ => String::new(),
            };
            let keys = [
                ("severity", alert.severity(false)),
                ("trialSeverity", alert.severity(true)),
                ("for", if alert.delay > 0 { &delay } else { "" }),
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
