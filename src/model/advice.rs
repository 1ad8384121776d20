//! The way out of a failure, beyond the figures that say how much to admit.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// The limits to pass through once the queue has drained. Empty while there is nothing to refill, or it is unsafe.
    pub refill: Vec<RefillStep>,
    /// Whether all the demand is served again, so that the limit should go.
    pub lift: bool,
    /// What would stop it happening, or help now. The best fit comes first.
    pub levers: Vec<Lever>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RefillStep {
    pub admit_rate: f64,
    pub admit_rate_per_instance: f64,
    pub hold_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lever {
    CircuitBreaker,
    AddCapacity,
    /// Retries per fresh request.
    RetryBudget {
        share: f64,
    },
    ShedOnWait {
        most_wait_seconds: Option<f64>,
        queue_length: Option<f64>,
    },
    DropExpired,
    /// Its clients' retries may keep a backend down once it is mended.
    LimitBeforeMending,
    /// Let one request fetch each missing key, and fill the cache even if its client has left.
    CoalesceMisses,
    LoosenProbes,
    LimitConcurrency,
}

impl Lever {
    /// Stable: programs may match on it.
    pub fn id(self) -> &'static str {
        match self {
            Self::CircuitBreaker => "circuit_breaker",
            Self::AddCapacity => "add_capacity",
            Self::RetryBudget { .. } => "retry_budget",
            Self::ShedOnWait { .. } => "shed_on_wait",
            Self::DropExpired => "drop_expired",
            Self::LimitBeforeMending => "limit_before_mending",
            Self::CoalesceMisses => "coalesce_misses",
            Self::LoosenProbes => "loosen_probes",
            Self::LimitConcurrency => "limit_concurrency",
        }
    }
}
