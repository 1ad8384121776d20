//! What a simulation starts from: the route, what was assumed of it, and what happens to it.

use serde::Serialize;

use super::assumptions::{self, Assumption};
use super::sheet::Sheet;
use crate::model::time::to_text;
use crate::model::words::{duration, number, percent, rate};
use crate::model::{RouteId, Span};
use crate::simulate::Scenario;

#[derive(Serialize)]
pub struct Premise {
    #[serde(skip)]
    pub base: Scenario,
    #[serde(flatten)]
    pub provenance: Option<Provenance>,
    pub assumptions: Vec<Assumption>,
}

/// Where a live route's parameters came from.
#[derive(Serialize)]
pub struct Provenance {
    #[serde(skip)]
    pub id: RouteId,
    #[serde(skip)]
    pub calm: Span,
    pub parameters: Vec<Origin>,
}

#[derive(Serialize)]
pub struct Origin {
    pub key: &'static str,
    pub value: f64,
    /// `measured`, `inferred`, `configured`, `given` or `assumed`.
    pub provenance: &'static str,
    pub interval: Option<[f64; 2]>,
}

impl Premise {
    pub(super) fn sheet(&self) -> Sheet {
        let (mut sheet, base) = (Sheet::default(), &self.base);
        if let Some(Provenance { id, calm, parameters }) = &self.provenance {
            sheet.say(format!("{id}, as it was serving from {} to {}:", to_text(calm.start), to_text(calm.end)));
            let known = parameters.iter().filter(|origin| origin.provenance != Origin::ASSUMED);
            sheet.table(4, ["PARAMETER", "VALUE", "FROM", "90% INTERVAL"], known.map(Origin::line));
        }
        assumptions::show(&mut sheet, &self.assumptions);
        let trigger = &base.trigger;
        let surge = trigger.load.map(|load| format!("{}× the load", number(load)));
        let slow = trigger.slowdown.map(|slowdown| format!("{}× the service time", number(slowdown)));
        let loss =
            trigger.lost_replicas.map(|lost| format!("the loss of {lost} of {} replicas", base.backend.replicas));
        let flush = trigger.flush.then(|| "an empty cache".to_owned());
        let what = [surge, slow, loss, flush].into_iter().flatten().reduce(|one, other| format!("{one} and {other}"));
        sheet.say(format!(
            "It runs at {}, or {} of its capacity{}. After {} it meets {} for {}, and is then watched for {}.",
            rate(base.fresh_rate()),
            percent(base.utilization()),
            if base.is_guarded() { "" } else { ", with no limit or breaker before it" },
            duration(trigger.start_seconds),
            what.unwrap_or("a full stall".to_owned()),
            duration(trigger.length_seconds),
            duration(base.watch_seconds),
        ));
        sheet
    }
}

impl Origin {
    pub const ASSUMED: &str = "assumed";

    fn line(&self) -> [String; 4] {
        let show = match self.key {
            "rate" => rate,
            key if Scenario::is_time(key) => duration,
            key if key.ends_with("scv") => number,
            _ => |whole: f64| whole.to_string(),
        };
        let interval = self.interval.map(|[low, high]| format!("{} to {}", show(low), show(high)));
        [self.key.to_owned(), show(self.value), self.provenance.to_owned(), interval.unwrap_or_default()]
    }
}
