//! Whether the outside cause of a failure is still there, going by how fast the backend drains.

use super::case::{COPING_SHARE, Case, SLOWED_SHARE};
use crate::engine::symptoms::STARVED_SHARE;
use crate::model::Trigger;
use crate::model::evidence::Loop;

pub fn trigger(case: &Case<'_>, held_by: Option<Loop>) -> Trigger {
    if matches!(held_by, Some(Loop::Backlog { .. })) {
        return Trigger::Ended;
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
        None if share < SLOWED_SHARE => Trigger::Ongoing,
        _ => Trigger::Unknown,
    }
}
