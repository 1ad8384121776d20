//! `separatrix simulate --sweep` and `--find-edge`.

use serde::Serialize;

use super::figure::{Figure, Kind, Series, Show};
use super::numbers::{fine_percent, or_dash, precise};
use super::premise::Premise;
use super::sheet::Sheet;
use super::simulation::{SLOW_DRAIN, Trial};
use crate::model::words::{duration, excerpt, percent, significant};
use crate::simulate::search::Edge;

#[derive(Serialize)]
pub struct Study<T> {
    #[serde(flatten)]
    pub premise: Premise,
    pub key: String,
    /// Whether the values are in seconds.
    pub is_time: bool,
    pub results: Vec<T>,
}

#[derive(Serialize)]
pub struct Step {
    pub value: f64,
    #[serde(flatten)]
    pub trial: Trial,
}

#[derive(Serialize)]
pub struct Found {
    pub name: String,
    #[serde(flatten)]
    pub edge: Edge,
}

impl<T> Study<T> {
    fn begin(&self, what: &str) -> (Sheet, Show, String) {
        let (mut sheet, key) = (self.premise.sheet(), excerpt(&self.key));
        sheet.say(format!("From there, {key} is {what}."));
        (sheet, if self.is_time { precise_time } else { precise }, key)
    }
}

pub fn sweep(study: &Study<Step>) -> Sheet {
    let (mut sheet, show, key) = study.begin("varied");
    let line = |Step { value, trial: Trial { defence, outcome } }: &Step| {
        [
            excerpt(&defence.name),
            show(*value),
            percent(outcome.recovery_share),
            or_dash(outcome.median_recovery_seconds, duration),
            or_dash(outcome.tail_goodput_ratio, fine_percent),
            format!("{:.0}", outcome.abandoned_requests),
        ]
    };
    sheet.table(
        1,
        ["DEFENCE", &key, "RECOVERS", "IN (MEDIAN)", "GOODPUT AT THE END", "ABANDONED"],
        study.results.iter().map(line),
    );
    let by_defence = study.results.chunk_by(|one, other| one.trial.defence.name == other.trial.defence.name);
    let curve = |steps: &[Step]| {
        Series::line(
            excerpt(&steps[0].trial.defence.name),
            steps.iter().map(|step| [step.value, step.trial.outcome.recovery_share]),
        )
    };
    sheet.draw(Figure::curves(
        "Runs that recover",
        (&key, show),
        ("share", percent),
        None,
        by_defence.map(curve).collect(),
    ));
    sheet
}

pub fn edges(study: &Study<Found>) -> Sheet {
    let (mut sheet, show, key) = study.begin("searched for where half the runs stay down");
    let line = |Found { name, edge }: &Found| {
        let said = match (edge.recovers_at, edge.sustains_at) {
            (Some(recovers), Some(sustains)) => {
                format!("recovers at {}, and stays down at {}", show(recovers), show(sustains))
            }
            (Some(most), None) => format!("recovers at every value tried, up to {}", show(most)),
            (None, least) => format!("stays down at every value tried, from {}", or_dash(least, show)),
        };
        [excerpt(name), said]
    };
    sheet.table(2, ["DEFENCE", &key], study.results.iter().map(line));
    let as_is = study.results.first().and_then(|found| found.edge.sustains_at);
    if as_is.is_some() && study.key == "trigger.lasts" && study.premise.base.always_drains() {
        sheet.say(SLOW_DRAIN.trim_start());
    }
    let bars = study.results.iter().map(|found| (excerpt(&found.name), found.edge.recovers_at.unwrap_or(0.0)));
    sheet
        .draw(Figure { title: format!("The last {key} at which it recovers"), kind: Kind::Bars(bars.collect(), show) });
    sheet
}

/// Values that are 2% apart must not read alike.
fn precise_time(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", significant(1e3 * seconds, 3))
    } else {
        format!("{} s", significant(seconds, 3))
    }
}
