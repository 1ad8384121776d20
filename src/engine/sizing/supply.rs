//! The rate at which each of a workload's resources would run out.

use std::sync::Arc;

use crate::model::evidence::Fragility;
use crate::model::{Bottleneck, Cache};

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub kind: Bottleneck,
    pub name: Arc<str>,
    /// Requests per second for each replica, or in all if it `is_shared`.
    pub rate: f64,
    /// The standard error of that, as a share.
    pub error: f64,
    pub is_shared: bool,
    /// The cores, connections or workers that give that rate, and how many of them are used with no requests.
    pub allowed: f64,
    pub idle: f64,
    /// How long one use holds it, where uses are counted.
    pub hold_seconds: Option<f64>,
}

impl Bound {
    pub fn rate_at(&self, replicas: f64) -> f64 {
        if self.is_shared { self.rate } else { self.rate * replicas }
    }

    /// The core-seconds that a request burns, or how long it holds a connection or a worker.
    pub fn seconds_per_request(&self) -> f64 {
        (self.allowed - self.idle) / self.rate
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Supply {
    /// Never empty.
    pub bounds: Vec<Bound>,
    /// The replicas that were serving when it was last measured.
    pub replicas: f64,
}

impl Supply {
    /// The one that runs out first.
    pub fn tightest(&self, replicas: f64) -> Option<&Bound> {
        self.bounds.iter().min_by(|one, other| one.rate_at(replicas).total_cmp(&other.rate_at(replicas)))
    }

    pub fn rate_at(&self, replicas: f64) -> f64 {
        self.tightest(replicas).map_or(0.0, |bound| bound.rate_at(replicas))
    }

    /// The utilization at `rate` with one replica less. `None` for a single one, which nothing could spare.
    pub fn without_a_replica(&self, rate: f64, replicas: f64) -> Option<f64> {
        (replicas >= 2.0).then(|| rate / self.rate_at(replicas - 1.0))
    }

    /// That of the fullest connection pool if each hit were one more use of it. `cache` is for one request a second.
    pub fn without_the_cache(&self, rate: f64, replicas: f64, cache: Cache) -> Option<f64> {
        let pools = self.bounds.iter().filter(|bound| bound.kind == Bottleneck::ConnectionPool);
        let after = |pool: &Bound| {
            let each_rate = if pool.is_shared { rate } else { rate / replicas };
            let seconds = pool.seconds_per_request() + cache.hit_rate * pool.hold_seconds?;
            Some((pool.idle + each_rate * seconds) / pool.allowed)
        };
        pools.filter_map(after).reduce(f64::max)
    }

    /// The losses that would take utilization past `edge`.
    pub fn fragilities(
        &self,
        rate: f64,
        replicas: f64,
        cache: Option<Cache>,
        edge: f64,
    ) -> impl Iterator<Item = Fragility> + use<> {
        // A shared pool that is full stays so with any number of replicas.
        let is_worse = |after: &f64| *after >= edge && *after > rate / self.rate_at(replicas);
        let replica = self.without_a_replica(rate, replicas).filter(is_worse);
        let cache = cache.and_then(|cache| {
            let utilization_after = self.without_the_cache(rate, replicas, cache).filter(is_worse)?;
            Some(Fragility::Cache { hit_share: 1.0 - cache.miss_share()?, utilization_after })
        });
        replica.map(|utilization_after| Fragility::Replica { replicas, utilization_after }).into_iter().chain(cache)
    }
}

/// What a pod burns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpuUse {
    pub idle_cores: f64,
    pub seconds_per_request: f64,
}

impl CpuUse {
    pub fn rate_at(self, cores: f64) -> f64 {
        (cores - self.idle_cores) / self.seconds_per_request
    }
}
