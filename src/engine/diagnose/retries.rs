//! The retry loop: demand with its retries is more than even a well backend gets through.
//!
//! It holds when amplified attempts reach the [`ceiling`] times a margin. That assumes that the backend works on
//! requests whose clients have left. The less the ceiling can be trusted, the more must be seen before it is used.

use super::case::{COPING_SHARE, Case, SLOWED_SHARE};
use super::finding::Finding;
use super::jam;
use crate::engine::believe::{OVER_CAPACITY, ceiling};
use crate::engine::symptoms::Pressure;
use crate::engine::tuning::{LASTING_TIME, SETTLING_TIME};
use crate::model::Millis;
use crate::model::evidence::{CapacitySource, Ceiling, Loop, NoLoop};

/// Most slowdowns are over by now. A backend that is still somewhat slow may be so from its backlog.
const SLOWDOWN_TIME: Millis = 2 * SETTLING_TIME;
/// From one interval to the next, chance moves a busy route's drain rate by far less.
const UNSETTLED_FACTOR: f64 = 1.3;

pub fn examine(case: &Case<'_>) -> Finding {
    if let Some(objection) = jam::objection(case) {
        return objection;
    }
    let Pressure { demand_rate, amplified_rate, .. } = case.pressure;
    if demand_rate == 0.0 {
        return Finding::Needs(NoLoop::NoGoodPeriod);
    }
    if !case.is_amplified() {
        return Finding::RuledOut(NoLoop::TooFewAttempts { factor: amplified_rate / demand_rate });
    }

    let newest_drain_rate = case.newest().drain_rate.unwrap_or(0.0);
    // A backend that has long been fast enough for fresh demand may have shrunk since its size was learned.
    let may_have_shrunk = newest_drain_rate >= demand_rate && case.has_lasted(LASTING_TIME);
    let ceiling = ceiling(case.capacity, &case.pressure, newest_drain_rate, may_have_shrunk);
    let is_configured = ceiling.source == CapacitySource::Configured;
    // With no earlier demand, only a capacity that today's would fit in shows that retries are to blame.
    if case.course.demand_rate.is_none() && !(is_configured && demand_rate < ceiling.rate) {
        return Finding::Needs(NoLoop::NoGoodPeriod);
    }

    let margin = if is_configured { margin_over_capacity(case, ceiling) } else { margin_over_estimate(case, ceiling) };
    match margin.map(|margin| margin * ceiling.rate) {
        Ok(threshold_rate) if threshold_rate > 0.0 && amplified_rate >= threshold_rate => {
            Finding::Holds(Loop::Retries { demand_rate, amplified_rate, ceiling, threshold_rate })
        }
        Err(reason @ NoLoop::TooSlow { .. }) => Finding::Needs(reason),
        _ if amplified_rate <= ceiling.rate => Finding::RuledOut(NoLoop::WithinCapacity { amplified_rate, ceiling }),
        Err(reason) => Finding::Needs(reason),
        Ok(_) => Finding::Needs(NoLoop::TooClose { amplified_rate, ceiling }),
    }
}

/// The error of the demand counts against the loop, until the loop is there to see.
fn margin_over_capacity(case: &Case<'_>, capacity: Ceiling) -> Result<f64, NoLoop> {
    match case.pressure.drain_rate {
        // The backend is at full speed, and still its queue stays full.
        Some(drain) if drain >= COPING_SHARE * capacity.rate && case.has_lasted(SETTLING_TIME) => Ok(COPING_SHARE),
        Some(_) => Ok(OVER_CAPACITY),
        None if case.has_lasted(LASTING_TIME) => Ok(1.0),
        None => margin_once_settled(case),
    }
}

/// The backend must also be seen to be fast enough for fresh demand alone.
fn margin_over_estimate(case: &Case<'_>, estimate: Ceiling) -> Result<f64, NoLoop> {
    let Some(drain_rate) = case.pressure.drain_rate else { return margin_once_settled(case) };
    let may_be_backlog = case.has_lasted(SLOWDOWN_TIME) || case.has_rebounded();
    if drain_rate < case.pressure.demand_rate * if may_be_backlog { SLOWED_SHARE } else { COPING_SHARE } {
        Err(NoLoop::TooSlow { drain_rate })
    } else if let Some(unsettled) = unsettled_drain(case) {
        Err(unsettled)
    } else if drain_rate >= estimate.rate {
        Ok(OVER_CAPACITY)
    } else {
        margin_once_settled(case)
    }
}

/// Until the backend's speed is seen, a short failure proves nothing. Its queue may be dropping expired work, or it
/// may have more to spare than was guessed, and then the failure ends with its cause.
fn margin_once_settled(case: &Case<'_>) -> Result<f64, NoLoop> {
    case.has_lasted(SETTLING_TIME).then_some(OVER_CAPACITY).ok_or(NoLoop::TooSoon)
}

/// The drain rate moves while the queue is still filling, or a trigger has just ended. Neither shows what the backend
/// can do.
fn unsettled_drain(case: &Case<'_>) -> Option<NoLoop> {
    let [newest_rate, earlier_rate] = [case.latest.intervals[0].drain_rate?, case.latest.intervals[1].drain_rate?];
    let has_moved = newest_rate.max(earlier_rate) >= UNSETTLED_FACTOR * newest_rate.min(earlier_rate);
    has_moved.then_some(NoLoop::DrainUnsettled { earlier_rate, newest_rate })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Failure, abandoned, refused};

    /// Of a route that served 20/s, a minute into a full queue.
    fn finding(drain_rate: f64, attempt_rate: f64, capacity_rate: Option<f64>) -> Finding {
        let failure = Failure::after(4, abandoned(drain_rate, 1.0).beside(&refused(attempt_rate - drain_rate)));
        examine(&failure.case(capacity_rate))
    }

    #[test]
    fn retries_hold_only_above_what_a_well_backend_gets_through() {
        assert!(matches!(finding(5.0, 80.0, Some(40.0)), Finding::Holds(Loop::Retries { amplified_rate: 80.0, .. })));
        assert!(matches!(finding(5.0, 80.0, Some(100.0)), Finding::RuledOut(NoLoop::WithinCapacity { .. })));
        assert_eq!(finding(5.0, 24.0, Some(21.0)), Finding::RuledOut(NoLoop::TooFewAttempts { factor: 1.2 }));
    }

    #[test]
    fn attempts_close_to_capacity_count_only_once_the_loop_is_there_to_see() {
        let holds = |steps, flow| examine(&Failure::after(steps, flow).case(Some(40.0))).found().is_some();
        let full_queue = |drain_rate| abandoned(drain_rate, 1.0).beside(&refused(42.0 - drain_rate));
        assert_eq!([holds(4, full_queue(37.0)), holds(40, full_queue(20.0))], [true, false]);
        assert_eq!([holds(4, abandoned(42.0, 1.0)), holds(12, abandoned(42.0, 1.0))], [false, true]);
    }

    #[test]
    fn a_somewhat_slow_backend_is_blamed_on_its_backlog_once_it_has_sped_up_or_stayed_so() {
        let queue = |drain_rate| abandoned(drain_rate, 1.0).beside(&refused(80.0 - drain_rate));
        let holds = |failure: &Failure| examine(&failure.case(None)).found().is_some();
        let mut rebounded = Failure::after(2, queue(5.0));
        rebounded.run(2, queue(14.0));
        let [short, long] = [4, 6].map(|steps| Failure::after(steps, queue(14.0)));
        assert_eq!([&short, &long, &rebounded].map(holds), [false, true, true]);
    }

    #[test]
    fn with_no_size_the_backend_must_be_seen_to_cope_with_fresh_demand() {
        let drain = Ceiling { rate: 40.0, source: CapacitySource::Drain };
        assert!(matches!(finding(40.0, 80.0, None), Finding::Holds(Loop::Retries { ceiling, .. }) if ceiling == drain));
        assert_eq!(finding(5.0, 80.0, None), Finding::Needs(NoLoop::TooSlow { drain_rate: 5.0 }));
    }

    #[test]
    fn a_drain_rate_that_is_still_rising_is_waited_for() {
        let mut failure = Failure::after(4, abandoned(20.0, 1.0).beside(&refused(60.0)));
        failure.run(1, abandoned(40.0, 1.0).beside(&refused(40.0)));
        let unsettled = NoLoop::DrainUnsettled { earlier_rate: 20.0, newest_rate: 40.0 };
        assert_eq!(examine(&failure.case(None)), Finding::Needs(unsettled));
    }

    #[test]
    fn retries_that_fail_at_once_are_no_loop() {
        assert_eq!(finding(0.0, 80.0, Some(40.0)), Finding::RuledOut(NoLoop::NoQueue));
    }
}
