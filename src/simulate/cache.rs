//! A cache before the workers. A hit is answered at once, and a miss fills its entry only if it is answered in time.
//!
//! All entries are asked for equally often, so the share that is filled is the hit ratio. Their number follows from the
//! balance of fills and expiries at the first load: `rate × (1 − ratio) = entries × ratio / ttl`.

use serde::{Deserialize, Serialize};

use crate::model::quantity;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Cache {
    #[serde(deserialize_with = "quantity::share")]
    pub hit_ratio: f64,
    #[serde(default = "five_minutes", rename = "ttl", deserialize_with = "quantity::positive_time")]
    pub ttl_seconds: f64,
}

fn five_minutes() -> f64 {
    300.0
}

#[derive(Clone, Copy, Debug)]
pub struct Warmth {
    ttl_seconds: f64,
    entries: f64,
    filled_share: f64,
    as_of: f64,
}

impl Warmth {
    pub fn at_rest(Cache { hit_ratio, ttl_seconds }: Cache, rate: f64, now: f64) -> Self {
        let entries = rate * ttl_seconds * (1.0 - hit_ratio) / hit_ratio;
        Self { ttl_seconds, entries, filled_share: hit_ratio, as_of: now }
    }

    pub fn hit_ratio(&mut self, now: f64) -> f64 {
        self.filled_share *= ((self.as_of - now) / self.ttl_seconds).exp();
        self.as_of = now;
        self.filled_share
    }

    pub fn fill(&mut self) {
        self.filled_share = (self.filled_share + 1.0 / self.entries).min(1.0);
    }

    pub fn flush(&mut self) {
        self.filled_share = 0.0;
    }
}
