//! A row in sentences, the same in the terminal, the log, an alert and the page.

use super::{diagnosis, evidence};
use crate::engine::FAILING_SHARE;
use crate::model::evidence::{Sign, Symptom};
use crate::model::time::{seconds, to_text};
use crate::model::words::{duration, percent, printable, rate};
use crate::model::{Advice, Certainty, Diagnosis, Evidence, Figure, Mechanism, RefillStep, Row, State, Trigger};

/// The verdict in one sentence.
pub fn summary(row: &Row) -> String {
    let figure = |figure| row.figures.value(figure);
    if row.evidence.contains(&Evidence::Failure(Symptom::Clearing)) {
        return "It has just stopped failing. The state follows once that holds.".to_owned();
    }
    let served = match (figure(Figure::GoodputRate), figure(Figure::ArrivalRate)) {
        (Some(goodput), Some(offered)) => format!(", serving {} of {}", rate(goodput), rate(offered)),
        _ => String::new(),
    };
    let serves_all = figure(Figure::GoodputRate)
        .zip(figure(Figure::ArrivalRate))
        .is_some_and(|(goodput, offered)| goodput > (1.0 - FAILING_SHARE) * offered);
    match row.state {
        State::SustainingFailure | State::Degraded if serves_all => {
            format!("It is not yet seen to be well, though it is now{}.", served.trim_start_matches(','))
        }
        State::SustainingFailure if is_confirmed(row) => {
            format!("It is holding itself down{served}, until load is cut.")
        }
        State::SustainingFailure => format!("It is failing{served}, and may be holding itself down."),
        State::Degraded if let Some(culprit) = row.diagnosis.as_ref().and_then(|found| found.held_by.as_ref()) => {
            format!("It is failing{served}, starved by {}.", culprit.id)
        }
        State::Degraded if is_confirmed(row) => format!("It is failing{served}, but no loop holds it down."),
        State::Degraded => format!("It is failing{served}. No loop is seen to hold it down, but one is not ruled out."),
        State::Recovering => "It is serving again after a storm, and load must come back in steps.".to_owned(),
        State::NearSeparatrix if is_relieved(row) => {
            "It was near the edge, and load has fallen. The state follows once that holds.".to_owned()
        }
        State::NearSeparatrix if earlier_warning(row).is_some() => {
            "It is still serving, but has lately been near the edge.".to_owned()
        }
        State::NearSeparatrix => match figure(Figure::TimeToEdge) {
            Some(left) if left > 0.0 => {
                format!("It is still serving, but at this pace reaches the edge in about {}.", duration(left))
            }
            _ => "It is still serving, but a small push would tip it.".to_owned(),
        },
        State::Healthy => match figure(Figure::Headroom) {
            Some(room) if room >= 1.0 => "It is serving, with room for twice the traffic or more.".to_owned(),
            Some(room) if room < 0.05 => "It is serving, but with little room for more traffic.".to_owned(),
            Some(room) => format!("It is serving, with room for {} more traffic.", percent(room)),
            None => "It is serving, with no sign of strain.".to_owned(),
        },
        State::Unknown => format!("No verdict. {}", row.evidence.first().map(evidence::sentence).unwrap_or_default()),
    }
}

/// If the warning stands only on earlier signs, whether load has fallen since.
fn earlier_warning(row: &Row) -> Option<bool> {
    match *row.evidence.first()? {
        Evidence::Warning(Sign::Earlier { has_load_fallen, .. }) => Some(has_load_fallen),
        _ => None,
    }
}

fn is_relieved(row: &Row) -> bool {
    earlier_warning(row) == Some(true)
}

/// What time the figures are of.
pub fn vintage(row: &Row) -> Option<String> {
    let rates = format!("Rates and latency are of the last {}.", duration(seconds(row.rates_over?)));
    let held = row.service_as_of.map(|time| {
        format!(" Service time, and a capacity that follows from it, are held over from {}.", to_text(time))
    });
    Some(rates + &held.unwrap_or_default())
}

/// How long the state has held, if it is older than this row.
pub fn age(row: &Row) -> Option<String> {
    let at_least = if row.state_may_be_older { "at least " } else { "" };
    (row.time > row.state_since).then(|| format!("for {at_least}{}", duration(seconds(row.time - row.state_since))))
}

/// What follows the time at which the state began.
pub fn or_earlier(row: &Row) -> &'static str {
    if row.state_may_be_older { " or earlier" } else { "" }
}

fn is_confirmed(row: &Row) -> bool {
    row.diagnosis.as_ref().is_some_and(|found| found.certainty == Certainty::Confirmed)
}

/// What to do now, in order.
pub fn actions(row: &Row) -> Vec<String> {
    let advised: Vec<String> = limit(row).into_iter().chain(refill(row)).collect();
    let otherwise = match row.state {
        _ if let Some(found) = &row.diagnosis => return against(found, row, advised),
        _ if !advised.is_empty() => return advised,
        State::Recovering => "Keep the limit as it is, and lift it once latency is back to normal under it.",
        State::NearSeparatrix if is_relieved(row) => "Watch that it holds.",
        State::NearSeparatrix => "Add capacity or cut load now, while the route is still serving.",
        State::Unknown if row.stale => {
            "Check the monitoring, from the gateway to this daemon. The route may be in any state."
        }
        _ => return Vec::new(),
    };
    vec![otherwise.to_owned()]
}

/// A loop is cut first. Anything else is mended first, and cut only to save goodput or to find out.
fn against(found: &Diagnosis, row: &Row, advised: Vec<String>) -> Vec<String> {
    if let Some(culprit) = &found.held_by {
        return vec![format!("Start with {}. Look here again if this route does not come back with it.", culprit.id)];
    }
    if row.evidence.contains(&Evidence::Failure(Symptom::Clearing)) {
        return vec!["Watch that it holds.".to_owned()];
    }
    let is_sure = found.certainty == Certainty::Confirmed;
    let (first, then) = match (found.mechanism, found.alongside) {
        (held, alongside) if held.is_loop() => (
            advised.is_empty().then_some(
                "Shed load until the queue has gone, then refill in steps. The data gives no figure for how much.",
            ),
            alongside.map(|cause| format!("Limit first, then mend: {} is at work too.", diagnosis::title(cause))),
        ),
        (Mechanism::Overload, _) => (Some("Add capacity. Until it is there, a limit saves goodput."), None),
        (Mechanism::Outage, _) => {
            (Some("Find out why requests fail at once: a release, a dependency, or no backend."), None)
        }
        _ => (Some("Find what the backend is waiting for, or what has made it slow."), None),
    };
    let is_experiment = !is_sure && matches!(found.mechanism, Mechanism::SlowBackend | Mechanism::Outage);
    let mut advised = advised.into_iter();
    let limit = advised
        .next()
        .map(|limit| if is_experiment { format!("If you find nothing, try a cut. {limit}") } else { limit });
    // It would mislead if the truth were another mechanism.
    let futile = (is_sure && found.alongside.is_none()).then(|| diagnosis::futile(found.mechanism).to_owned());
    let check = found.check.map(|check| diagnosis::check(check).to_owned());
    first.map(str::to_owned).into_iter().chain(limit).chain(then).chain(advised).chain(futile).chain(check).collect()
}

pub fn trigger(row: &Row) -> Option<&'static str> {
    row.trigger.map(|trigger| match trigger {
        Trigger::Ongoing => "The outside cause is still there.",
        Trigger::Ended => "The outside cause has ended.",
        Trigger::Unknown => "The metrics do not show whether the outside cause has ended.",
    })
}

/// A row's diagnosis and evidence, then its trigger and its advice with the best lever, a sentence or two each.
pub fn reasons(row: &Row) -> Vec<String> {
    let evidence = row.evidence.iter().map(|one| printable(&evidence::sentence(one)).into_owned());
    let levers = row.advice.iter().flat_map(|advice| &advice.levers).take(1).copied().map(evidence::lever);
    let actions = if row.diagnosis.is_some() { actions(row) } else { refill(row).into_iter().collect() };
    let found = row.diagnosis.as_deref().map(diagnosis::sentence);
    found.into_iter().chain(evidence).chain(trigger(row).map(str::to_owned)).chain(actions).chain(levers).collect()
}

fn limit(row: &Row) -> Option<String> {
    let figure = |figure| row.figures.value(figure);
    let (admit_rate, each) = (rate(figure(Figure::AdmitRate)?), rate(figure(Figure::AdmitRatePerInstance)?));
    let limit = if each == admit_rate { admit_rate } else { format!("{admit_rate}, or {each} per gateway instance") };
    if figure(Figure::AdmitRatio)? >= 1.0 {
        return Some(format!("Load is low enough now. While the queue drains, keep it under {limit}."));
    }
    Some(format!(
        "To drain the queue, admit {} of attempts ({limit}) for at least {}.",
        percent(figure(Figure::AdmitRatio)?),
        duration(figure(Figure::Hold)?),
    ))
}

fn refill(row: &Row) -> Option<String> {
    let Advice { refill: steps, lift, .. } = row.advice.as_ref()?;
    if *lift {
        return Some("It is serving all of its demand again: lift the limit.".to_owned());
    }
    let in_words = |step: &RefillStep| {
        let is_shared = step.admit_rate_per_instance < step.admit_rate;
        let each = is_shared.then(|| format!(" ({} per instance)", rate(step.admit_rate_per_instance)));
        format!("{}{} for {}", rate(step.admit_rate), each.unwrap_or_default(), duration(step.hold_seconds))
    };
    /// More would not be read. The advice moves on with each step.
    const SHOWN: usize = 3;
    let when = if row.state == State::Recovering { "Now" } else { "Once requests stop timing out under that limit," };
    let limits = steps.iter().take(SHOWN).map(in_words).reduce(|earlier, later| format!("{earlier}, then {later}"))?;
    let rest =
        steps.get(SHOWN..).and_then(<[_]>::last).map(|last| format!(", and so on up to {}", rate(last.admit_rate)));
    let limits = limits + &rest.unwrap_or_default();
    Some(format!("{when} admit {limits}, and then lift the limit."))
}
