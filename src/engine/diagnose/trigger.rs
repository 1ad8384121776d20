//! Whether the outside cause of a failure is still there, going by what the backend does and how fast it drains.

use super::case::{COPING_SHARE, Case, SLOWED_SHARE};
use crate::engine::symptoms::STARVED_SHARE;
use crate::engine::vitals::Pace;
use crate::model::Trigger;
use crate::model::evidence::Loop;

pub fn trigger(case: &Case<'_>, held_by: Option<Loop>) -> Trigger {
    if case.pace() == Some(Pace::Idle) || case.lost_replicas().is_some_and(|churn| churn.is_steady) {
        return Trigger::Ongoing;
    }
    match held_by {
        Some(Loop::Contention { .. } | Loop::Backlog { .. }) => return Trigger::Ended,
        // Their drain rate is low for a reason of their own.
        Some(Loop::ColdCache { .. }) if case.pace() == Some(Pace::FullSpeed) => return Trigger::Ended,
        Some(Loop::ColdCache { .. } | Loop::Ejection { .. }) => return Trigger::Unknown,
        Some(Loop::Retries { .. }) if case.pace() == Some(Pace::FullSpeed) && case.are_retries_known() => {
            return Trigger::Ended;
        }
        Some(Loop::Retries { .. }) | None => {}
    }
    let fails_at_once = held_by.is_none() && case.newest().is_failing() && !case.newest().standing_queue;
    if fails_at_once || case.is_overloaded() {
        return Trigger::Ongoing;
    }
    let Some(drain) = case.pressure.drain_rate else { return Trigger::Unknown };
    let share = drain / case.capacity.map_or(case.pressure.demand_rate, |capacity| capacity.rate);
    // A backend at full speed may still be under a surge, unless the attempts are known to be retries.
    let is_explained = case.capacity.is_some() && case.settings().client_attempts.is_some();
    match held_by {
        Some(_) if share >= COPING_SHARE && (is_explained || case.has_rebounded()) => Trigger::Ended,
        Some(_) if share < STARVED_SHARE => Trigger::Ongoing,
        None if share < SLOWED_SHARE && case.pace() != Some(Pace::Busy) => Trigger::Ongoing,
        _ => Trigger::Unknown,
    }
}
