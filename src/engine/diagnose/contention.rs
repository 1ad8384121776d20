//! Contention: each request costs more while many run at once, so a backlog slows the backend that should drain it.
//!
//! It shows when a surge has visibly passed, and the failure has outlasted the time that its backlog needs to drain.
//! After a stall it looks just like dearer requests, and only an experiment tells.
//!
//! That time is the excess that was let in over the spare capacity. Both are rough, so it has a floor.

use super::case::{Case, SLOWED_SHARE};
use super::finding::{Finding, Support};
use super::jam;
use crate::engine::believe::Capacity;
use crate::engine::symptoms::FAILING_SHARE;
use crate::engine::vitals::Pace;
use crate::model::evidence::{Loop, NoLoop};
use crate::model::time::{MINUTE, seconds};
use crate::model::{Check, Millis};

/// A backlog is always given this long, and this many of its waits, to drain.
const MIN_DRAIN_TIME: Millis = 2 * MINUTE;
const MIN_DRAIN_WAITS: f64 = 15.0;
/// The least spare capacity that a drain is reckoned with, as a share of the present load.
const MIN_SPARE_SHARE: f64 = 0.25;

pub fn examine(case: &Case<'_>) -> Finding {
    if let Some(objection) = jam::objection(case) {
        return objection;
    }
    if case.pace() == Some(Pace::FullSpeed) {
        return Finding::new(Support::RuledOut).given(case.effort_clue());
    }
    let Some(passed_seconds) = case.course.surge_passed.length(case.window.now).map(seconds) else {
        let has_other_look = case.has_load_risen() || case.pace() == Some(Pace::Idle);
        return Finding::new(if has_other_look { Support::Remote } else { Support::Possible }).because(NoLoop::NoSurge);
    };
    // Retries that a limit has cut off look like a surge that has passed. But no backlog slows a backend this much.
    if case.is_starved() {
        return Finding::new(Support::Remote).because(NoLoop::Starved);
    }
    let drain_seconds = drain_seconds(case);
    if passed_seconds < drain_seconds {
        return Finding::needs(NoLoop::MayBeDraining { passed_seconds, drain_seconds }).settled_by(Check::Wait);
    }
    let (peak_rate, attempt_rate) = (case.course.peak_rate, case.recent().flow.attempt_rate());
    // The surge may have broken something behind the backend, unless that is seen to be at work.
    let is_shown = case.pace() == Some(Pace::Busy) || case.pressure.drain_rate >= Some(SLOWED_SHARE * attempt_rate);
    Finding::holds(Loop::Contention { peak_rate, attempt_rate, passed_seconds, drain_seconds }, is_shown)
}

/// A queue that still refuses requests has not begun to drain. Any other may hold the whole excess.
fn drain_seconds(case: &Case<'_>) -> f64 {
    let (flow, load) = (case.recent().flow, case.pressure.attempt_rate);
    let spare_rate =
        (case.capacity.map_or(case.pressure.served_rate, Capacity::least_rate) - load).max(MIN_SPARE_SHARE * load);
    let backlog = if flow.failed >= FAILING_SHARE * flow.ended() { 0.0 } else { case.course.excess_attempts };
    let by_waits = MIN_DRAIN_WAITS * case.recent().wait_seconds.unwrap_or(0.0);
    seconds(case.window.tuning.paced(MIN_DRAIN_TIME)).max(by_waits).max(backlog / spare_rate)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Failure, abandoned};

    #[test]
    fn a_queue_of_long_waits_is_given_longer() {
        let mut failure = Failure::after(2, abandoned(30.0, 20.0));
        failure.run(16, abandoned(20.0, 20.0));
        let objection = examine(&failure.case(None)).objection;
        assert!(matches!(objection, Some(NoLoop::MayBeDraining { drain_seconds: 300.0, .. })));
    }

    #[test]
    fn a_backlog_is_given_the_time_that_its_excess_needs_to_drain() {
        // 80/s too many for a minute, against 20/s to spare: four minutes.
        let mut failure = Failure::after(4, abandoned(100.0, 1.0));
        assert_eq!(examine(&failure.case(Some(40.0))).objection, Some(NoLoop::NoSurge));
        failure.run(16, abandoned(20.0, 1.0));
        let draining = NoLoop::MayBeDraining { passed_seconds: 225.0, drain_seconds: 240.0 };
        assert_eq!(examine(&failure.case(Some(40.0))).objection, Some(draining));
        failure.run(1, abandoned(20.0, 1.0));
        assert!(matches!(examine(&failure.case(Some(40.0))).found, Some(Loop::Contention { peak_rate: 100.0, .. })));
    }
}
