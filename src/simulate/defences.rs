//! The usual defences, each sized by one rule from the route's own figures.

use serde::Serialize;

use super::scenario::Scenario;
use crate::model::quantity::time_text;
use crate::model::words::significant;

/// The route as it is.
pub const NONE: &str = "none";

/// Envoy's and Finagle's default.
const RETRY_BUDGET: f64 = 0.2;
const BACKOFF_CAP_TIMEOUTS: f64 = 10.0;
/// A limit must leave room to drain a backlog.
const RATE_LIMIT_OF_CAPACITY: f64 = 0.9;
const BREAKER_FAILURE_SHARE: f64 = 0.5;
/// Traefik's default.
const BREAKER_OPEN_SECONDS: f64 = 10.0;
/// Reading a request and its deadline is not free.
const DROP_COST_OF_SERVICE: f64 = 0.05;
/// Enough requests for a median.
const ADAPTIVE_SAMPLES: f64 = 20.0;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Defence {
    pub name: String,
    pub scenario: Scenario,
}

/// A defence as the keys that it sets.
pub struct Recipe {
    pub name: &'static str,
    pub changes: Vec<(&'static str, String)>,
}

/// Those that the route lacks.
pub fn standard(base: &Scenario) -> Vec<Recipe> {
    let Scenario { backend, clients, guards, .. } = base;
    let (service, timeout, capacity) = (backend.service_seconds, clients.timeout_seconds, backend.capacity_rate());
    // Half of the time that a client can spare, which leaves the rest for a slow service.
    let wait = (timeout - service).max(service) / 2.0;
    let in_flight_at = |wait: f64| (backend.cold_capacity_rate() * (service + wait)).ceil().min(1e7).to_string();
    let time = |seconds: f64| time_text(round(seconds).clamp(1e-6, 86_400.0));
    let backoff = vec![
        ("clients.retry_delay", time(timeout)),
        ("clients.backoff_cap", time(BACKOFF_CAP_TIMEOUTS * timeout)),
        ("clients.jitter", true.to_string()),
    ];
    let breaker = vec![
        ("guards.breaker.failure_share", BREAKER_FAILURE_SHARE.to_string()),
        ("guards.breaker.open_for", time(BREAKER_OPEN_SECONDS.max(2.0 * timeout))),
    ];
    let adaptive = vec![
        ("guards.adaptive_concurrency.target_latency", time(service + wait / 2.0)),
        ("guards.adaptive_concurrency.interval", time((ADAPTIVE_SAMPLES / base.fresh_rate()).max(service))),
        ("guards.adaptive_concurrency.max_in_flight", in_flight_at(1.5 * wait)),
    ];
    let retries = clients.attempts > 1;
    let all = [
        ("backoff", retries && clients.backoff_cap_seconds.is_none(), backoff),
        ("one-retry", clients.attempts > 2, vec![("clients.attempts", 2.to_string())]),
        (
            "retry-budget",
            retries && clients.retry_budget.is_none(),
            vec![("clients.retry_budget", RETRY_BUDGET.to_string())],
        ),
        ("in-flight-limit", guards.max_in_flight.is_none(), vec![("guards.max_in_flight", in_flight_at(wait))]),
        (
            "rate-limit",
            guards.rate_limit.is_none(),
            vec![("guards.rate_limit", round(RATE_LIMIT_OF_CAPACITY * capacity).min(1e9).to_string())],
        ),
        ("circuit-breaker", guards.breaker.is_none(), breaker),
        ("adaptive-concurrency", guards.adaptive_concurrency.is_none(), adaptive),
        ("shed-on-wait", guards.max_wait_seconds.is_none(), vec![("guards.max_wait", time(wait))]),
        (
            "codel",
            guards.codel.is_none(),
            vec![("guards.codel.target", time(wait / 2.0)), ("guards.codel.interval", time(wait))],
        ),
        (
            "drop-expired",
            backend.drop_seconds.is_none(),
            vec![("backend.drop_cost", time(DROP_COST_OF_SERVICE * service))],
        ),
    ];
    all.into_iter().filter(|(_, is_new, _)| *is_new).map(|(name, _, changes)| Recipe { name, changes }).collect()
}

/// To two digits, as a person would set it.
fn round(value: f64) -> f64 {
    significant(value, 2)
}
