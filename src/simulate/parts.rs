//! What a simulated route is made of. The serialized names are the keys of a scenario's file, with times in seconds.

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::law::Law;
use super::replicas::Probes;
use crate::model::quantity::{self, one, yes};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Backend {
    #[serde(default = "one", deserialize_with = "quantity::count")]
    pub workers: usize,
    #[serde(rename = "service_time", deserialize_with = "quantity::positive_time")]
    pub service_seconds: f64,
    #[serde(default = "one", deserialize_with = "quantity::scv")]
    pub service_scv: f64,
    #[serde(default, rename = "service_law")]
    pub law: Law,
    /// How many may wait. A file cannot say 0, which stands for its silence until `Scenario::or_assumed_queue`.
    #[serde(default, deserialize_with = "quantity::count")]
    pub queue_limit: usize,
    #[serde(default)]
    pub when_full: WhenFull,
    /// How many times slower service is with the queue full. It sets in as the queue's first quarter fills.
    #[serde(default = "one", deserialize_with = "quantity::factor")]
    pub backlog_slowdown: f64,
    /// What it costs to drop a request whose client has left. Without it, the backend cannot tell, and serves it.
    #[serde(default, rename = "drop_cost", deserialize_with = "quantity::time")]
    pub drop_seconds: Option<f64>,
    /// They share the workers evenly, and take work from one queue.
    #[serde(default = "one", deserialize_with = "quantity::count")]
    pub replicas: usize,
    #[serde(default)]
    pub probes: Option<Probes>,
    /// With one, the workers see only its misses.
    #[serde(default)]
    pub cache: Option<Cache>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenFull {
    #[default]
    Refuse,
    /// The request is lost, and its client waits out the timeout.
    Hang,
}

impl Backend {
    /// First come first served, with gamma service, and blind to clients that have left.
    pub fn plain(workers: usize, service_seconds: f64, service_scv: f64, queue_limit: usize) -> Self {
        let (law, when_full) = (Law::Gamma, WhenFull::Refuse);
        Self {
            workers,
            service_seconds,
            service_scv,
            law,
            queue_limit,
            when_full,
            backlog_slowdown: 1.0,
            drop_seconds: None,
            replicas: 1,
            probes: None,
            cache: None,
        }
    }

    /// With the cache as warm as usual.
    pub fn capacity_rate(&self) -> f64 {
        self.cold_capacity_rate() / (1.0 - self.cache.map_or(0.0, |cache| cache.hit_ratio))
    }

    pub fn cold_capacity_rate(&self) -> f64 {
        self.workers as f64 / self.service_seconds
    }

    pub fn workers_per_replica(&self) -> f64 {
        self.workers as f64 / self.replicas as f64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Clients {
    #[serde(default = "one", deserialize_with = "quantity::scv")]
    pub arrival_scv: f64,
    #[serde(default)]
    pub arrival_law: Law,
    #[serde(rename = "timeout", deserialize_with = "quantity::positive_time")]
    pub timeout_seconds: f64,
    #[serde(default)]
    pub timeout_covers: TimeoutCovers,
    /// The first one included.
    #[serde(default = "one", deserialize_with = "quantity::attempts")]
    pub attempts: u8,
    /// The chance that a failed attempt is retried, while attempts are left.
    #[serde(default = "one", deserialize_with = "quantity::share")]
    pub retry_share: f64,
    #[serde(default, rename = "retry_delay", deserialize_with = "quantity::time")]
    pub retry_delay_seconds: f64,
    /// With this, the delay doubles at each retry until it gets here.
    #[serde(default, rename = "backoff_cap", deserialize_with = "quantity::positive_time")]
    pub backoff_cap_seconds: Option<f64>,
    /// Whether the delay is drawn evenly from nothing to its full length.
    #[serde(default)]
    pub jitter: bool,
    /// The tokens that each fresh request adds to a bucket that all clients share. A retry takes one.
    #[serde(default, deserialize_with = "quantity::share")]
    pub retry_budget: Option<f64>,
    /// Whether a 503 is retried.
    #[serde(default = "yes")]
    pub retry_refusals: bool,
    /// Whether a rate limit's 429 is.
    #[serde(default)]
    pub retry_rate_limited: bool,
    /// The share that leave early, for reasons of their own, and do not come back.
    #[serde(skip)]
    pub hang_up_share: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeoutCovers {
    #[default]
    Overall,
    /// Only the wait for a worker.
    Queue,
}

impl Clients {
    /// Poisson arrivals, that retry every failure after a fixed delay.
    pub fn plain(timeout_seconds: f64, attempts: u8, retry_delay_seconds: f64) -> Self {
        Self {
            arrival_scv: 1.0,
            arrival_law: Law::Gamma,
            timeout_seconds,
            timeout_covers: TimeoutCovers::Overall,
            attempts,
            retry_share: 1.0,
            retry_delay_seconds,
            backoff_cap_seconds: None,
            jitter: false,
            retry_budget: None,
            retry_refusals: true,
            retry_rate_limited: false,
            hang_up_share: 0.0,
        }
    }

    /// Attempts for each fresh request while all of them fail.
    pub fn most_amplification(&self) -> f64 {
        let by_policy: f64 = (0..self.attempts).map(|retries| self.retry_share.powi(retries.into())).sum();
        self.retry_budget.map_or(by_policy, |budget| by_policy.min(1.0 + budget))
    }
}

/// What the world does to the route for the moment.
#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    /// Fresh demand over the well backend's capacity.
    pub load: f64,
    pub slowdown: f64,
    /// The share of attempts that fail at once.
    pub error_share: f64,
    /// A rate limit at the gateway. It answers 429.
    pub admit_rate: Option<f64>,
    pub lost_replicas: usize,
    /// While it is, the cache is empty.
    pub is_flushing: bool,
}

impl Conditions {
    pub fn at_load(load: f64) -> Self {
        Self { load, slowdown: 1.0, error_share: 0.0, admit_rate: None, lost_replicas: 0, is_flushing: false }
    }
}

/// An attempt's end, as the gateway logs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reply {
    pub time_seconds: f64,
    pub status: u16,
    pub latency_seconds: f64,
    /// Whether its client makes no further attempt.
    pub is_last: bool,
}

impl Reply {
    pub const SERVED: u16 = 200;
    pub const LIMITED: u16 = 429;
    pub const ABANDONED: u16 = 499;
    pub const FAILED: u16 = 502;
    pub const REFUSED: u16 = 503;
}
