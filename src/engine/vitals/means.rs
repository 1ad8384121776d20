//! A workload's signals, boiled down to a few means over time.

use crate::model::time::seconds;
use crate::model::{Bottleneck, Cache, Resource, Signals};

/// `None` until it has had a value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    sum: f64,
    seconds: f64,
}

impl Mean {
    pub fn get(self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.sum / self.seconds)
    }

    /// What came before fades over `memory_seconds`.
    pub fn add(&mut self, value: Option<f64>, seconds: f64, memory_seconds: f64) {
        if let Some(value) = value.filter(|value| value.is_finite()) {
            let kept = (-seconds / memory_seconds).exp();
            *self = Self { sum: kept * self.sum + value * seconds, seconds: kept * self.seconds + seconds };
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Means {
    /// Of the busiest container, for each ready replica.
    pub cores: Mean,
    /// The share of its limit that it uses, and of its periods that are throttled.
    pub cpu_fullness: Mean,
    pub throttled_share: Mean,
    /// Of the pools whose releases are counted: the fullest one's share in use, and the sums over all.
    pub pool_fullness: Mean,
    pub pool_used: Mean,
    pub pool_in_use: Mean,
    pub release_rate: Mean,
    pub ready: Mean,
    hit_rate: Mean,
    miss_rate: Mean,
}

impl Means {
    pub fn of<'a>(all: impl Iterator<Item = &'a Signals>) -> Self {
        let mut means = Self::default();
        all.for_each(|signals| means.add(signals, f64::INFINITY));
        means
    }

    pub fn add(&mut self, signals: &Signals, memory_seconds: f64) {
        let cpus = signals.resources.iter().filter(|one| one.kind == Bottleneck::Cpu);
        let cpu = cpus.max_by(|a, b| a.used.total_cmp(&b.used));
        let ready = signals.replicas.map_or(f64::MAX, |replicas| replicas.ready);
        let pools = || signals.resources.iter().filter(|one| one.release_rate.is_some());
        let over_pools = |amount: fn(&Resource) -> f64| pools().map(amount).reduce(|a, b| a + b);
        let values = [
            (&mut self.cores, cpu.map(|cpu| cpu.used / cpu.holders.min(ready))),
            (&mut self.cpu_fullness, cpu.and_then(|cpu| Some(cpu.used / cpu.allowed?))),
            (&mut self.throttled_share, cpu.and_then(|cpu| cpu.throttled_share)),
            (&mut self.pool_fullness, pools().filter_map(fullness).reduce(f64::max)),
            (&mut self.pool_used, over_pools(|pool| pool.used)),
            (&mut self.pool_in_use, over_pools(in_use)),
            (&mut self.release_rate, over_pools(|pool| pool.release_rate.unwrap_or(0.0))),
            (&mut self.ready, signals.replicas.map(|replicas| replicas.ready)),
            (&mut self.hit_rate, signals.cache.map(|cache| cache.hit_rate)),
            (&mut self.miss_rate, signals.cache.map(|cache| cache.miss_rate)),
        ];
        for (mean, value) in values {
            mean.add(value, seconds(signals.span.length()), memory_seconds);
        }
    }

    pub fn cache(&self) -> Option<Cache> {
        Some(Cache { hit_rate: self.hit_rate.get()?, miss_rate: self.miss_rate.get()? })
    }
}

fn in_use(pool: &Resource) -> f64 {
    pool.in_use.map_or(pool.used, |in_use| in_use.max(pool.used))
}

/// A pool of unknown size is full if more wait for it than hold it.
fn fullness(pool: &Resource) -> Option<f64> {
    let by_waiting = || pool.waiting.map(|waiting| f64::from(waiting > in_use(pool)));
    pool.allowed.map(|allowed| in_use(pool) / allowed).or_else(by_waiting)
}
