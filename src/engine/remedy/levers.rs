//! What would stop a failure from happening, or help now.

use crate::engine::diagnose::Case;
use crate::model::evidence::Loop;
use crate::model::{Lever, Trigger};

/// The retry budget that Envoy and Finagle default to. More is seldom of use.
const MAX_RETRY_BUDGET: f64 = 0.2;
/// Shedding on wait leaves this share of the timeout for service and its tail.
const SHED_AT_TIMEOUT_SHARE: f64 = 0.5;

/// The best fit first.
pub fn fitting(
    case: &Case<'_>,
    held_by: Option<Loop>,
    trigger: Option<Trigger>,
    timeout_seconds: Option<f64>,
) -> Vec<Lever> {
    let (recent, pressure) = (case.recent(), case.pressure);
    let capacity_rate = case.capacity.map(|capacity| capacity.rate);
    let is_broken = trigger == Some(Trigger::Ongoing) && !case.is_overloaded() && case.course.has_collapsed(recent);
    let breaker = is_broken.then_some(Lever::CircuitBreaker);
    let capacity = case.is_overloaded().then_some(Lever::AddCapacity);
    let budget = case.is_amplified().then(|| {
        let half_the_room = capacity_rate.map_or(MAX_RETRY_BUDGET, |rate| (rate / pressure.demand_rate - 1.0) / 2.0);
        Lever::RetryBudget { share: half_the_room.clamp(0.0, MAX_RETRY_BUDGET) }
    });
    let shed = recent.standing_queue.then(|| {
        let timeout_seconds = timeout_seconds.or(recent.flow.mean_expired_wait_seconds());
        let most_wait_seconds = timeout_seconds.map(|timeout| SHED_AT_TIMEOUT_SHARE * timeout);
        let rate = capacity_rate.or(pressure.drain_rate);
        let queue_length = rate.zip(most_wait_seconds).map(|(rate, wait)| (rate * wait).ceil());
        Lever::ShedOnWait { most_wait_seconds, queue_length }
    });
    let expire = recent.standing_queue.then_some(Lever::DropExpired);
    let in_order = match held_by {
        Some(Loop::Backlog { .. }) => [shed, expire, budget, breaker, capacity],
        _ => [breaker, capacity, budget, shed, expire],
    };
    in_order.into_iter().flatten().collect()
}
