//! `separatrix simulate`: defences side by side.

use serde::Serialize;

use super::figure::{Figure, Kind, Strips};
use super::numbers::{fine_percent, or_dash, precise};
use super::premise::Premise;
use super::sheet::Sheet;
use crate::model::words::{count, duration, excerpt, percent, printable, rate};
use crate::simulate::defences::{Defence, NONE};
use crate::simulate::ensemble::Outcome;
use crate::simulate::{Scenario, TOLERATED_FAILURE_SHARE};
use crate::view::defence::{self, Site};
use crate::view::snippet::Snippet;

/// A route that loses this share with no trigger at all has nothing to recover to.
const CALM_GOODPUT: f64 = 1.0 - TOLERATED_FAILURE_SHARE;

pub(super) const SLOW_DRAIN: &str =
    " No storm can last at this load, so that is only a backlog that outlasts watch_for.";

#[derive(Serialize)]
pub struct Trial {
    #[serde(flatten)]
    pub defence: Defence,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
pub struct Setting {
    pub defence: String,
    pub snippets: Vec<Snippet>,
}

#[derive(Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub premise: Premise,
    /// Best first. The route as it is, is among them.
    pub defences: Vec<Trial>,
    pub settings: Vec<Setting>,
}

impl Comparison {
    /// The settings are for each defence if they were `chosen`, and otherwise for the best that the gateway can apply.
    pub fn new(premise: Premise, mut trials: Vec<Trial>, site: Option<&Site>, chosen: bool) -> Self {
        let base = &premise.base;
        trials.sort_by(|one, other| one.outcome.rank(&other.outcome));
        let setting = |trial: &Trial| {
            Some(Setting {
                defence: trial.defence.name.clone(),
                snippets: defence::settings(base, &trial.defence.scenario, site?)?,
            })
        };
        let helps =
            |trial: &&Trial| !trial.outcome.sustains() && defence::is_for_a_gateway(base, &trial.defence.scenario);
        let better = trials.iter().take_while(|trial| trial.defence.name != NONE);
        let settings = if chosen {
            trials.iter().filter_map(setting).collect()
        } else {
            better.filter(helps).filter_map(setting).take(1).collect()
        };
        Self { premise, defences: trials, settings }
    }
}

pub fn sheet(comparison: &Comparison, site: Option<&Site>) -> Sheet {
    let (mut sheet, base, trials) = (comparison.premise.sheet(), &comparison.premise.base, &comparison.defences);
    sheet.say(verdict(base, trials));
    let line = |Trial { defence, outcome }: &Trial| {
        [
            excerpt(&defence.name),
            percent(outcome.recovery_share),
            or_dash(outcome.median_recovery_seconds, duration),
            or_dash(outcome.p90_recovery_seconds, duration),
            or_dash(outcome.calm_goodput_ratio, fine_percent),
            or_dash(outcome.tail_goodput_ratio, fine_percent),
            rate(outcome.tail_attempt_rate),
            format!("{:.0}", outcome.abandoned_requests),
        ]
    };
    let header = [
        "DEFENCE",
        "RECOVERS",
        "IN (MEDIAN)",
        "IN (P90)",
        "GOODPUT BEFORE",
        "AT THE END",
        "ATTEMPTS THEN",
        "ABANDONED",
    ];
    sheet.table(1, header, trials.iter().map(line));
    let strip = |Trial { defence, outcome }: &Trial| {
        (
            excerpt(&defence.name),
            outcome.course.goodput_rate.iter().map(|rate| rate / defence.scenario.fresh_rate()).collect(),
        )
    };
    let strips = Strips {
        rows: trials.iter().map(strip).collect(),
        seconds: base.end_seconds(),
        trigger_seconds: [base.trigger.start_seconds, base.trigger.end_seconds()],
    };
    sheet.draw(Figure { title: "Goodput over time, as a share of demand".to_owned(), kind: Kind::Strips(strips) });
    let changed = trials.iter().filter(|trial| trial.defence.name != NONE);
    if changed.clone().next().is_some() {
        sheet.table(
            2,
            ["DEFENCE", "WHAT IT SETS"],
            changed.map(|trial| [excerpt(&trial.defence.name), changes(base, &trial.defence.scenario)]),
        );
    }
    settings(&mut sheet, comparison, site);
    sheet
}

fn verdict(base: &Scenario, trials: &[Trial]) -> String {
    let in_words = |outcome: &Outcome| match outcome.median_recovery_seconds {
        None => format!("stays down in all {}", count(outcome.runs, "run")),
        Some(0.0) if outcome.recovery_share == 1.0 => {
            format!("recovers in all {}, typically at once", count(outcome.runs, "run"))
        }
        Some(time) => format!(
            "recovers in {:.0} of {}, typically after {}",
            outcome.recovery_share * outcome.runs as f64,
            count(outcome.runs, "run"),
            duration(time)
        ),
    };
    let as_is = trials.iter().find(|trial| trial.defence.name == NONE).map(|trial| &trial.outcome);
    let caveat = match as_is.and_then(|outcome| outcome.calm_goodput_ratio) {
        _ if base.utilization() >= 1.0 => " Fresh demand alone is over its capacity, which no defence mends.",
        Some(..CALM_GOODPUT) => " It is failing even before the trigger.",
        _ if as_is.is_some_and(Outcome::sustains) && base.always_drains() => SLOW_DRAIN,
        _ => "",
    };
    let best = trials.first().filter(|best| best.defence.name != NONE && !best.outcome.sustains());
    let advice = best.map(|best| {
        format!(" With {}, the best of those tried, it {}.", excerpt(&best.defence.name), in_words(&best.outcome))
    });
    format!("As it is, it {}.{caveat}{}", as_is.map(in_words).unwrap_or_default(), advice.unwrap_or_default())
}

/// The keys that differ, as a scenario's file has them.
fn changes(base: &Scenario, defended: &Scenario) -> String {
    use serde_json::Value;
    fn walk(key: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
        match new {
            _ if old == new => {}
            Value::Object(inner) => inner.iter().for_each(|(name, value)| walk(name, &old[name], value, found)),
            Value::Number(value) if Scenario::is_time(key) => {
                found.push(format!("{key} {}", or_dash(value.as_f64(), duration)))
            }
            Value::Number(value) => found.push(format!("{key} {}", or_dash(value.as_f64(), precise))),
            value => found.push(format!("{key} {value}")),
        }
    }
    let ([old, new], mut found) =
        ([base, defended].map(|scenario| serde_json::to_value(scenario).unwrap_or_default()), Vec::new());
    walk("", &old, &new, &mut found);
    found.join(", ")
}

fn settings(sheet: &mut Sheet, comparison: &Comparison, site: Option<&Site>) {
    let Some(site) = site else { return };
    for Setting { defence, snippets } in &comparison.settings {
        for snippet in snippets {
            let among = if site.instances > 1 {
                format!("each of {} instances of", site.instances)
            } else {
                "one instance of".to_owned()
            };
            sheet.say(format!("This is {} for {among} {}. {}", printable(defence), snippet.format, snippet.note));
            sheet.quote(&snippet.text);
        }
    }
    if comparison.settings.is_empty() && comparison.defences.first().is_some_and(|best| best.defence.name != NONE) {
        sheet.say(format!("Of the defences tried, {} has a setting for none that helps.", site.gateway.title()));
    }
}
