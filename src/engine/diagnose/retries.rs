//! The retry loop: demand with its retries is more than even a well backend gets through.
//!
//! It holds when amplified attempts reach the [`ceiling`] times a margin. That assumes that the backend works on
//! requests whose clients have left. The less the ceiling can be trusted, the more must be seen before it is used.

use super::case::{COPING_SHARE, Case, SLOWED_SHARE};
use super::finding::{Finding, Support};
use super::jam;
use crate::engine::believe::{OVER_CAPACITY, ceiling};
use crate::engine::symptoms::Pressure;
use crate::engine::tuning::{LASTING_TIME, SETTLING_TIME};
use crate::engine::vitals::Pace;
use crate::model::evidence::{CapacitySource, Ceiling, Loop, NoLoop};
use crate::model::time::SECOND;
use crate::model::{Check, Millis};

/// Most slowdowns are over by now. A backend that is still somewhat slow may be so from its backlog.
const SLOWDOWN_TIME: Millis = 2 * SETTLING_TIME;
/// From one interval to the next, chance moves a busy route's drain rate by far less.
const UNSETTLED_FACTOR: f64 = 1.3;
/// Signals that are scraped every minute show what followed the onset by now.
const SIGNALS_TIME: Millis = 150 * SECOND;
/// Either party's retries count once they add this much. Gateways repeat a few attempts even on a good day.
const RETRYING: f64 = 1.3;

pub fn by_gateway(case: &Case<'_>) -> Finding {
    let [gateway, clients] = factors(case);
    part_of(case, gateway >= RETRYING, gateway >= clients)
}

pub fn by_clients(case: &Case<'_>) -> Finding {
    let [gateway, clients] = factors(case);
    part_of(case, clients >= RETRYING || gateway < RETRYING, clients > gateway || gateway < RETRYING)
}

/// How many attempts the gateway makes of each that it gets, and its clients of each request.
fn factors(case: &Case<'_>) -> [f64; 2] {
    let gateway = case.recent().flow.gateway_amplification();
    [gateway, case.amplification().map_or(1.0, |both| both / gateway)]
}

/// Where both retry, the loop is named after the one that adds more.
fn part_of(case: &Case<'_>, retries: bool, retries_most: bool) -> Finding {
    match examine(case) {
        _ if !retries => Finding::new(Support::RuledOut),
        whole if whole.found.is_some() && !retries_most => Finding::new(Support::Possible),
        whole => whole,
    }
}

fn examine(case: &Case<'_>) -> Finding {
    if let Some(objection) = jam::objection(case) {
        return objection;
    }
    let Pressure { demand_rate, amplified_rate, .. } = case.pressure;
    if demand_rate == 0.0 {
        return Finding::needs(NoLoop::NoGoodPeriod).settled_by(Check::SourceOfAttempts);
    }
    // In a pool, a route whose own clients do not retry is a victim.
    let own_factor = case.amplification().unwrap_or(f64::MAX);
    if !case.is_amplified() || own_factor < case.least_amplification() {
        return Finding::ruled_out(NoLoop::TooFewAttempts { factor: own_factor.min(amplified_rate / demand_rate) });
    }
    let is_waiting = matches!(case.pace(), Some(Pace::Idle | Pace::Slack));
    match over_ceiling(case).or_else(|objection| over_limits(case).ok_or(objection)) {
        Ok((Ceiling { source: CapacitySource::Drain | CapacitySource::Guess, .. }, _)) if is_waiting => {
            over_limits(case).map_or(Finding::needs(NoLoop::BackendWaits), |over| holds(case, over))
        }
        Ok((Ceiling { source: CapacitySource::Guess, .. }, _))
            if case.vitals.is_effort_due && !case.has_lasted(SIGNALS_TIME) =>
        {
            Finding::needs(NoLoop::TooSoon).settled_by(Check::Wait)
        }
        Ok(over) => holds(case, over),
        Err(objection @ NoLoop::WithinCapacity { ceiling, .. }) if ceiling.source != CapacitySource::Guess => {
            Finding::ruled_out(objection)
        }
        Err(objection @ (NoLoop::TooSoon | NoLoop::DrainUnsettled { .. })) => {
            Finding::needs(objection).settled_by(Check::Wait)
        }
        Err(objection) => Finding::needs(objection),
    }
}

/// A crowd looks the same unless the attempts are known to be retries, or followed a stall. And a hung dependency does,
/// unless the backend's speed is known or seen.
fn holds(case: &Case<'_>, (ceiling, threshold_rate): (Ceiling, f64)) -> Finding {
    let Pressure { demand_rate, amplified_rate, drain_rate, .. } = case.pressure;
    let is_at_work = drain_rate >= Some(demand_rate) || matches!(case.pace(), Some(Pace::Busy | Pace::FullSpeed));
    let is_speed_known = is_at_work || matches!(ceiling.source, CapacitySource::Configured | CapacitySource::Limits);
    let are_retries = case.are_retries_known() || case.has_stall_ended();
    let is_shown = are_retries && is_speed_known && case.course.demand_rate.is_some() && !case.course.follows_lull;
    Finding::holds(Loop::Retries { demand_rate, amplified_rate, ceiling, threshold_rate }, is_shown)
        .given(case.effort_clue().filter(|_| is_at_work))
}

/// A CPU limit or a pool's size caps what the backend could do when well, however slow it is now.
fn over_limits(case: &Case<'_>) -> Option<(Ceiling, f64)> {
    let limits = case.capacity.filter(|capacity| capacity.source == CapacitySource::Limits)?;
    let threshold_rate = OVER_CAPACITY * limits.most_rate();
    let is_over = case.pressure.amplified_rate >= threshold_rate && case.pressure.demand_rate < limits.rate;
    (is_over && case.has_lasted(SETTLING_TIME))
        .then_some((Ceiling { rate: limits.rate, source: limits.source }, threshold_rate))
}

/// The ceiling and the threshold that the attempts are over, or why they are not known to be.
fn over_ceiling(case: &Case<'_>) -> Result<(Ceiling, f64), NoLoop> {
    let Pressure { demand_rate, amplified_rate, .. } = case.pressure;
    let newest_drain_rate = case.newest().drain_rate.unwrap_or(0.0);
    // A backend that has long been fast enough for fresh demand may have shrunk since its size was learned.
    let may_have_shrunk = newest_drain_rate >= demand_rate && case.has_lasted(LASTING_TIME);
    let ceiling = ceiling(case.capacity, &case.pressure, newest_drain_rate, may_have_shrunk);
    let is_configured = ceiling.source == CapacitySource::Configured;
    // With no earlier demand, only a capacity that today's would fit in shows that retries are to blame.
    if case.course.demand_rate.is_none() && !(is_configured && demand_rate < ceiling.rate) {
        return Err(NoLoop::NoGoodPeriod);
    }

    let margin = if is_configured { margin_over_capacity(case, ceiling) } else { margin_over_estimate(case, ceiling) };
    match margin.map(|margin| margin * ceiling.rate) {
        Ok(threshold_rate) if threshold_rate > 0.0 && amplified_rate >= threshold_rate => Ok((ceiling, threshold_rate)),
        Err(reason @ NoLoop::TooSlow { .. }) => Err(reason),
        _ if amplified_rate <= ceiling.rate => Err(NoLoop::WithinCapacity { amplified_rate, ceiling }),
        Err(reason) => Err(reason),
        Ok(_) => Err(NoLoop::TooClose { amplified_rate, ceiling }),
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
        assert!(matches!(finding(5.0, 80.0, Some(40.0)).found, Some(Loop::Retries { amplified_rate: 80.0, .. })));
        assert!(matches!(finding(5.0, 80.0, Some(100.0)).objection, Some(NoLoop::WithinCapacity { .. })));
        assert_eq!(finding(5.0, 24.0, Some(21.0)), Finding::ruled_out(NoLoop::TooFewAttempts { factor: 1.2 }));
    }

    #[test]
    fn attempts_close_to_capacity_count_only_once_the_loop_is_there_to_see() {
        let holds = |steps, flow| examine(&Failure::after(steps, flow).case(Some(40.0))).found.is_some();
        let full_queue = |drain_rate| abandoned(drain_rate, 1.0).beside(&refused(42.0 - drain_rate));
        assert_eq!([holds(4, full_queue(37.0)), holds(40, full_queue(20.0))], [true, false]);
        assert_eq!([holds(4, abandoned(42.0, 1.0)), holds(12, abandoned(42.0, 1.0))], [false, true]);
    }

    #[test]
    fn a_somewhat_slow_backend_is_blamed_on_its_backlog_once_it_has_sped_up_or_stayed_so() {
        let queue = |drain_rate| abandoned(drain_rate, 1.0).beside(&refused(80.0 - drain_rate));
        let holds = |failure: &Failure| examine(&failure.case(None)).found.is_some();
        let mut rebounded = Failure::after(2, queue(5.0));
        rebounded.run(2, queue(14.0));
        let [short, long] = [4, 6].map(|steps| Failure::after(steps, queue(14.0)));
        assert_eq!([&short, &long, &rebounded].map(holds), [false, true, true]);
    }

    #[test]
    fn with_no_size_the_backend_must_be_seen_to_cope_with_fresh_demand() {
        let drain = Ceiling { rate: 40.0, source: CapacitySource::Drain };
        assert!(matches!(finding(40.0, 80.0, None).found, Some(Loop::Retries { ceiling, .. }) if ceiling == drain));
        assert_eq!(finding(5.0, 80.0, None), Finding::needs(NoLoop::TooSlow { drain_rate: 5.0 }));
    }

    #[test]
    fn a_drain_rate_that_is_still_rising_is_waited_for() {
        let mut failure = Failure::after(4, abandoned(20.0, 1.0).beside(&refused(60.0)));
        failure.run(1, abandoned(40.0, 1.0).beside(&refused(40.0)));
        let unsettled = NoLoop::DrainUnsettled { earlier_rate: 20.0, newest_rate: 40.0 };
        assert_eq!(examine(&failure.case(None)).objection, Some(unsettled));
    }

    #[test]
    fn retries_that_fail_at_once_are_no_loop() {
        assert_eq!(finding(0.0, 80.0, Some(40.0)), Finding::ruled_out(NoLoop::NoQueue));
    }
}
