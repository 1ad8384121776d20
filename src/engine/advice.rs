//! The way out: how much load to let in so that a standing queue drains, how to refill, and which lever fits.
//!
//! The backlog shrinks while less is let in than the backend gets through. That drain rate is measured where the
//! gateway shows it. Otherwise the capacity stands in, or failing that a guess from the most that the route has
//! served. With none of the three there is no limit to advise.

use super::beliefs::Beliefs;
use super::feedback::{ASSUMED_SPARE_FACTOR, Case};
use super::incident::{Limit, Loop, Stage};
use super::split::Split;
use crate::model::time::{MINUTE, SECOND, seconds};
use crate::model::words::{duration, percent};
use crate::model::{Advice, Estimate, Figure, Figures, Lever, Millis, RefillStep, Trigger, rounded};

/// The share of the drain rate to let in. The rest empties the queue, and covers the error of the estimate.
const ADMIT_SHARE: f64 = 0.65;
/// The standard error of a drain rate that was not measured, as a share.
const UNMEASURED_DRAIN_ERROR: f64 = 0.25;
/// Clients' retries take a while to die down after the queue has gone.
const MIN_HOLD: Millis = MINUTE;
/// Past this, a backend is too slow to wait for: drop its queue, or mend it. The hold is only ever the least time.
const MAX_HOLD: Millis = 10 * MINUTE;
/// Work whose client has left is out of the gateway's sight. A queue is taken to hold this many timeouts of it.
const HIDDEN_BACKLOG_TIMEOUTS: f64 = 3.0;
/// The hold is this many times what that backlog needs.
const HOLD_MARGIN: f64 = 2.0;

/// Load has been cut once it is below this share, and a limit then stands for this many of its holds.
const CUT_SHARE: f64 = 0.75;
const STANDS_FOR_HOLDS: f64 = 1.5;

/// Each refill step lets in this many times more, and is held long enough for a relapse to show.
const REFILL_GROWTH: f64 = 1.3;
const REFILL_HOLD: Millis = 45 * SECOND;
const MAX_REFILL_STEPS: usize = 12;
/// The last step is this far above fresh demand, so that the limit stops refusing, but within this share of capacity.
const REFILL_OVER_DEMAND: f64 = 1.15;
const REFILL_CAPACITY_SHARE: f64 = 0.85;

/// The retry budget that Envoy and Finagle default to. More is seldom of use.
const MAX_RETRY_BUDGET: f64 = 0.2;
/// Shedding on wait leaves this share of the timeout for service and its tail.
const SHED_AT_TIMEOUT_SHARE: f64 = 0.5;

pub fn advise(
    case: &Case<'_>,
    limit: Option<Limit>,
    beliefs: &Beliefs,
    split: &Split,
    figures: &mut Figures,
) -> Option<Advice> {
    if let Some(Limit { admit_rate, hold_seconds, attempt_rate: offered_rate, .. }) = limit {
        figures.set(Figure::AdmitRatio, admit_rate.map(|rate| (rate / case.symptoms.flow.attempt_rate()).min(1.0)));
        figures.set(Figure::AdmitRate, admit_rate);
        figures.set(Figure::AdmitRatePerInstance, admit_rate.map(|rate| split.limit_per_instance(rate, offered_rate)));
        figures.set(Figure::Hold, hold_seconds);
    }
    let admitted = match case.incident.stage {
        Stage::Recovering => Some(case.symptoms.flow.work_rate()).filter(|_| case.capacity_is_back() == Some(true)),
        // Refilling a backend that is still broken only brings the queue back.
        _ => limit.map(|limit| limit.admit_rate.value).filter(|_| case.trigger() != Trigger::Ongoing),
    };
    let advice = Advice {
        refill: admitted.map(|rate| refill(case, rate, split)).unwrap_or_default(),
        levers: levers(case, beliefs),
    };
    Some(advice).filter(|advice| *advice != Advice::default())
}

/// While load is being cut, the counts of that change misstate the drain rate. So the last limit stands for a while.
pub fn limit(case: &Case<'_>) -> Option<Limit> {
    let stands = |last: &Limit| {
        case.beats[0].flow.attempt_rate() < CUT_SHARE * last.attempt_rate
            && seconds(case.now - last.time) <= STANDS_FOR_HOLDS * last.hold_seconds.value
    };
    let is_needed = case.incident.stage != Stage::Recovering && case.symptoms.standing_queue;
    is_needed.then(|| case.incident.limit.filter(stands).or_else(|| new_limit(case)))?
}

fn new_limit(case: &Case<'_>) -> Option<Limit> {
    let (pressure, flow) = (case.pressure, case.symptoms.flow);
    let (drain_rate, error) = match pressure.drain_rate {
        Some(drain) => (drain, (drain * flow.seconds).sqrt().recip()),
        None => (
            case.capacity.map_or(ASSUMED_SPARE_FACTOR * pressure.served_rate, |capacity| capacity.rate),
            UNMEASURED_DRAIN_ERROR,
        ),
    };
    let ratio = Estimate::inferred(ADMIT_SHARE * drain_rate / pressure.attempt_rate).within(error);
    if !(f64::MIN_POSITIVE..1.0).contains(&ratio.value) {
        return None;
    }
    let admit_rate = ratio.map(|ratio| ratio * flow.attempt_rate());
    let expiring = flow.per_second(flow.abandoned + flow.timed_out) * case.wait_seconds().unwrap_or(0.0);
    let backlog = flow.per_second(flow.in_flight_seconds).max(HIDDEN_BACKLOG_TIMEOUTS * expiring);
    // While the cause may last nobody can say for how long, so the hold is what will be needed after it.
    let later_rate = if case.trigger() == Trigger::Ended { drain_rate } else { drain_rate.max(pressure.served_rate) };
    let drain_seconds = backlog / (later_rate - ADMIT_SHARE * drain_rate);
    let hold =
        |margin: f64| (margin * drain_seconds).max(seconds(case.tuning.paced(MIN_HOLD))).min(seconds(MAX_HOLD)).ceil();
    let hold_seconds = Estimate::inferred(hold(HOLD_MARGIN)).between(hold(1.0), hold(HOLD_MARGIN.powi(2)));
    Some(Limit { admit_rate, hold_seconds, time: case.now, attempt_rate: flow.attempt_rate() })
}

fn refill(case: &Case<'_>, admitted_rate: f64, split: &Split) -> Vec<RefillStep> {
    let Some(demand) = case.incident.demand_rate else { return Vec::new() };
    let own_share = (demand / case.pressure.demand_rate).min(1.0);
    let ceiling = case.capacity.map_or(f64::MAX, |capacity| REFILL_CAPACITY_SHARE * capacity.least_rate() * own_share);
    let last = (REFILL_OVER_DEMAND * demand).min(ceiling);
    let steps = ((last / admitted_rate).ln() / REFILL_GROWTH.ln()).ceil().clamp(0.0, MAX_REFILL_STEPS as f64);
    let step = |index: usize| {
        let admit_rate = rounded(admitted_rate * (last / admitted_rate).powf(index as f64 / steps))?;
        let admit_rate_per_instance = rounded(split.limit_per_instance(admit_rate, demand))?;
        Some(RefillStep { admit_rate, admit_rate_per_instance, hold_seconds: seconds(case.tuning.paced(REFILL_HOLD)) })
    };
    (1..=steps as usize).filter_map(step).collect()
}

fn levers(case: &Case<'_>, beliefs: &Beliefs) -> Vec<Lever> {
    let (symptoms, pressure) = (case.symptoms, case.pressure);
    if case.incident.stage == Stage::Recovering || symptoms.is_clear() {
        return Vec::new();
    }
    let lever = |fits: bool, id, sentence: &dyn Fn() -> String| fits.then(|| Lever { id, sentence: sentence() });
    let is_broken =
        case.trigger() == Trigger::Ongoing && !case.is_overloaded() && case.incident.has_collapsed(symptoms);
    let breaker = lever(is_broken, "circuit_breaker", &|| {
        "Mend the cause: shedding will not cure it. A circuit breaker would spare the backend meanwhile.".to_owned()
    });
    let capacity = lever(case.is_overloaded(), "add_capacity", &|| {
        "Fresh demand alone exceeds capacity: add workers, or keep a limit on.".to_owned()
    });
    let budget = lever(case.is_amplified(), "retry_budget", &|| {
        let room =
            case.capacity.map_or(MAX_RETRY_BUDGET, |capacity| (capacity.rate / pressure.demand_rate - 1.0) / 2.0);
        format!(
            "Limit retries to {} of requests, with exponential backoff and jitter.",
            percent(room.clamp(0.0, MAX_RETRY_BUDGET))
        )
    });
    let timeout = beliefs.client_timeout.map(|timeout| timeout.value).or(symptoms.flow.mean_expired_wait_seconds());
    let shed = lever(symptoms.standing_queue, "shed_on_wait", &|| {
        let Some(most) = timeout.map(|timeout| SHED_AT_TIMEOUT_SHARE * timeout) else {
            return "Refuse requests that would wait over half the timeout, with a status that is not retried."
                .to_owned();
        };
        let length = case
            .capacity
            .map(|capacity| capacity.rate)
            .or(pressure.drain_rate)
            .map(|rate| format!(" (a queue of {})", (rate * most).ceil()));
        format!(
            "Refuse requests that would wait over {}{}, with a status that is not retried.",
            duration(most),
            length.unwrap_or_default()
        )
    });
    let expire = lever(symptoms.standing_queue, "drop_expired", &|| {
        "Have the backend drop work whose deadline has passed, before it starts on it.".to_owned()
    });
    let in_order = match case.incident.stage {
        Stage::Sustained(Loop::Backlog, _) => [shed, expire, budget, breaker, capacity],
        _ => [breaker, capacity, budget, shed, expire],
    };
    in_order.into_iter().flatten().collect()
}
