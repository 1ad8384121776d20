//! The limit that drains a standing queue, and how long to hold it.
//!
//! The backlog shrinks while less is let in than the backend gets through. That drain rate is measured where the
//! gateway shows it. Otherwise the capacity stands in, or failing that a guess from the most that the route has
//! served. With none of the three there is no limit to advise.
//!
//! A cold cache and a restart loop have less to work with: the store alone, or the replicas that are ready.

use crate::engine::believe::guess_rate;
use crate::engine::diagnose::Case;
use crate::engine::symptoms::{Pressure, STARVED_SHARE};
use crate::engine::vitals::Pace;
use crate::model::evidence::{CapacitySource, Loop};
use crate::model::time::{MINUTE, seconds};
use crate::model::{Certainty, Diagnosis, Estimate, Mechanism, Millis, Trigger};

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

/// Replicas that have just started are cold, so no more than this share of the usual ones is counted on.
const MOST_READY_SHARE: f64 = 0.5;

/// Load has been cut once it is below this share, and a limit then stands for this many of its holds.
const CUT_SHARE: f64 = 0.75;
const STANDS_FOR_HOLDS: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub admit_rate: Estimate,
    pub hold_seconds: Estimate,
    /// When it was worked out, and under what load.
    time: Millis,
    pub attempt_rate: f64,
}

impl Limit {
    /// While load is being cut, the counts of that change misstate the drain rate. So a limit stands for a while.
    pub(super) fn still_stands(&self, case: &Case<'_>) -> bool {
        case.newest().flow.attempt_rate() < CUT_SHARE * self.attempt_rate
            && self.time >= case.course.since
            && seconds(case.window.now - self.time) <= STANDS_FOR_HOLDS * self.hold_seconds.value
    }

    pub(super) fn new(case: &Case<'_>, held_by: Option<Loop>, diagnosis: &Diagnosis, trigger: Trigger) -> Option<Self> {
        let (pressure, flow) = (case.pressure, case.recent().flow);
        let drain_rate = drain_rate(case, held_by, diagnosis);
        let is_measured = pressure.drain_rate == Some(drain_rate);
        let error = if is_measured { (drain_rate * flow.seconds).sqrt().recip() } else { UNMEASURED_DRAIN_ERROR };
        let ratio = Estimate::inferred(ADMIT_SHARE * drain_rate / pressure.attempt_rate).within(error);
        if !(f64::MIN_POSITIVE..1.0).contains(&ratio.value) {
            return None;
        }
        let admit_rate = ratio.map(|ratio| ratio * flow.attempt_rate());
        let expiring = flow.per_second(flow.abandoned + flow.timed_out) * case.wait_seconds().unwrap_or(0.0);
        let backlog = flow.per_second(flow.in_flight_seconds).max(HIDDEN_BACKLOG_TIMEOUTS * expiring);
        // While the cause may last nobody can say for how long, so the hold is what will be needed after it.
        let later_rate = if trigger == Trigger::Ended { drain_rate } else { drain_rate.max(pressure.served_rate) };
        let drain_seconds = backlog / (later_rate - ADMIT_SHARE * drain_rate);
        let hold = |margin: f64| {
            (margin * drain_seconds).max(seconds(case.window.tuning.paced(MIN_HOLD))).min(seconds(MAX_HOLD)).ceil()
        };
        let hold_seconds = Estimate::inferred(hold(HOLD_MARGIN)).between(hold(1.0), hold(HOLD_MARGIN.powi(2)));
        Some(Self { admit_rate, hold_seconds, time: case.window.now, attempt_rate: flow.attempt_rate() })
    }
}

/// What the backend will get through under the limit.
fn drain_rate(case: &Case<'_>, held_by: Option<Loop>, diagnosis: &Diagnosis) -> f64 {
    let Pressure { drain_rate: measured, served_rate, attempt_rate, .. } = case.pressure;
    let when_well = match case.capacity {
        // Limits only cap the capacity, unless one of them is seen to be reached.
        Some(limits) if limits.source == CapacitySource::Limits && case.pace() != Some(Pace::FullSpeed) => {
            limits.rate.min(guess_rate(served_rate))
        }
        capacity => capacity.map_or(guess_rate(served_rate), |capacity| capacity.rate),
    };
    let earlier_rate = case.earlier_rate().unwrap_or(attempt_rate);
    match held_by {
        Some(Loop::ColdCache { usual, .. }) => {
            let usual_misses = usual.miss_share().unwrap_or(1.0) * earlier_rate;
            let is_store_full = case.pace() == Some(Pace::FullSpeed);
            let by_pool = case.vitals.store_speedup.filter(|_| is_store_full).map(|speedup| speedup * usual_misses);
            by_pool.or(measured).unwrap_or(guess_rate(usual_misses))
        }
        Some(Loop::Ejection { mean_ready, usual_ready, .. }) => {
            earlier_rate * (mean_ready.max(1.0) / usual_ready).min(MOST_READY_SHARE)
        }
        // The limit is for the moment when the backend is mended.
        Some(_) if diagnosis.alongside == Some(Mechanism::SlowBackend) => when_well,
        Some(_) => measured.unwrap_or(when_well),
        None if case.has_load_risen() || diagnosis.certainty == Certainty::Confirmed => {
            let ready_share = case.lost_replicas().map_or(1.0, |churn| churn.ready / churn.usual_ready);
            measured.unwrap_or(ready_share * when_well)
        }
        // It fails under its usual load, so any loop that is left has cut its capacity, perhaps as far as loops do.
        None => {
            let least = STARVED_SHARE * earlier_rate;
            measured.filter(|_| case.is_queue_steady()).unwrap_or(least)
        }
    }
}
