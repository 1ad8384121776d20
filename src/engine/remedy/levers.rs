//! What would stop a failure from happening, or help now.

use crate::engine::diagnose::Case;
use crate::model::{Certainty, Diagnosis, Lever, Mechanism};

/// The retry budget that Envoy and Finagle default to. More is seldom of use.
const MAX_RETRY_BUDGET: f64 = 0.2;
/// Shedding on wait leaves this share of the timeout for service and its tail.
const SHED_AT_TIMEOUT_SHARE: f64 = 0.5;

/// The best fit first.
pub fn fitting(case: &Case<'_>, diagnosis: &Diagnosis, timeout_seconds: Option<f64>) -> Vec<Lever> {
    let (recent, pressure) = (case.recent(), case.pressure);
    let capacity_rate = case.capacity.map(|capacity| capacity.rate);
    let is_at_work = |cause| diagnosis.mechanism == cause || diagnosis.alongside == Some(cause);
    let is_broken = is_at_work(Mechanism::SlowBackend) || is_at_work(Mechanism::Outage);
    let is_sure = diagnosis.certainty == Certainty::Confirmed || diagnosis.alongside.is_some();
    let breaker = (is_broken && is_sure && case.course.has_collapsed(recent)).then_some(Lever::CircuitBreaker);
    let may_outlive = !diagnosis.mechanism.is_loop() && case.is_amplified() && case.may_retries_outlive();
    let precaution = (is_broken && is_sure && may_outlive).then_some(Lever::LimitBeforeMending);
    let capacity = (is_at_work(Mechanism::Overload) && is_sure).then_some(Lever::AddCapacity);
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
    let in_order = match diagnosis.mechanism {
        Mechanism::Backlog => [expire, shed, budget, breaker, capacity, None],
        Mechanism::Contention => [shed, Some(Lever::LimitConcurrency), expire, budget, breaker, capacity],
        Mechanism::ColdCache => [Some(Lever::CoalesceMisses), shed, expire, budget, breaker, None],
        Mechanism::Ejection => [Some(Lever::LoosenProbes), shed, expire, budget, breaker, capacity],
        _ => [precaution, breaker, capacity, budget, shed, expire],
    };
    in_order.into_iter().flatten().collect()
}
