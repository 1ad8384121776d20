//! What requests cost one resource: `capacity = rate × (allowed − idle) / (used − idle)`.
//!
//! It assumes that a request costs as much at full load as it does now, and that replicas share the load evenly. Work
//! that does not come through a gateway counts against the capacity: as idle use if it is steady, and as part of a
//! request's cost if it rises with the traffic. There is no bound while use is too small to tell from idling.

use std::sync::Arc;

use super::idle::{IdleUse, MEMORY_SECONDS};
use super::supply::{Bound, CpuUse};
use crate::model::{Bottleneck, Resource};

/// The recent means fade over this long. Readings of a gauge are noisy, and are averaged for longer.
const RECENT_SECONDS: f64 = 180.0;
const SAMPLED_RECENT_SECONDS: f64 = 900.0;
/// Until it has been watched for this long, or for this many spans, scrapes out of phase may show other traffic than
/// the gateway's.
const MIN_SECONDS: f64 = 120.0;
const MIN_SPANS: f64 = 30.0;
/// An exporter that misses a few scrapes has not lost its pool.
const LONGEST_ABSENCE_SECONDS: f64 = 600.0;
/// Few exporters are scraped less often, and a long span holds a reading for each scrape.
const SCRAPE_SECONDS: f64 = 30.0;
/// The cost of a request is not quite the same at another load, as a share.
const LINEARITY_ERROR: f64 = 0.05;
/// A bound with a larger standard error, as a share, is not worth having.
const MAX_ERROR: f64 = 0.3;
/// A bound this many times the present rate says nothing: some other limit will come first.
const MAX_EXTRAPOLATION: f64 = 50.0;
/// Requests have become dearer once the recent bound is this many of its standard errors below the usual one.
const DEARER_Z: f64 = 2.0;

/// Its amounts are those of one replica or, if it is shared, of all of them.
#[derive(Clone, Debug)]
pub struct Meter {
    pub kind: Bottleneck,
    name: Arc<str>,
    is_shared: bool,
    allowed: Option<f64>,
    recent: Means,
    usual: Means,
    idle: IdleUse,
    absent_seconds: f64,
}

/// Kept as sums over time.
#[derive(Clone, Copy, Debug, Default)]
struct Means {
    seconds: f64,
    spans: f64,
    requests: f64,
    use_seconds: f64,
    releases: f64,
    /// All replicas' requests, and the readings of a gauge, on which the means rest.
    counted: f64,
    readings: f64,
}

impl Means {
    fn add(&mut self, new: &Means, memory_seconds: f64) {
        let kept = (-new.seconds / memory_seconds).exp();
        *self = Self {
            seconds: kept * self.seconds + new.seconds,
            spans: kept * self.spans + new.spans,
            requests: kept * self.requests + new.requests,
            use_seconds: kept * self.use_seconds + new.use_seconds,
            releases: kept * self.releases + new.releases,
            counted: kept * self.counted + new.counted,
            readings: kept * self.readings + new.readings,
        };
    }

    fn used(&self) -> f64 {
        self.use_seconds / self.seconds
    }

    fn rate(&self) -> f64 {
        self.requests / self.seconds
    }
}

impl Meter {
    pub fn new(resource: &Resource) -> Self {
        Self {
            kind: resource.kind,
            name: resource.name.clone(),
            is_shared: resource.is_shared,
            allowed: None,
            recent: Means::default(),
            usual: Means::default(),
            idle: IdleUse::new(resource.kind),
            absent_seconds: 0.0,
        }
    }

    pub fn measures(&self, resource: &Resource) -> bool {
        (self.kind, &self.name, self.is_shared) == (resource.kind, &resource.name, resource.is_shared)
    }

    /// Whether it is still worth keeping if it is not in the span that begins now.
    pub fn is_kept_after(&mut self, seconds: f64) -> bool {
        let is_kept = self.absent_seconds < LONGEST_ABSENCE_SECONDS;
        self.absent_seconds += seconds;
        is_kept
    }

    /// A release may cost more or less, and a line through both would not end at the idle use.
    pub fn note_rollout(&mut self) {
        self.idle.restart(self.usual.used());
    }

    /// `ready` of the workload's `pods` took the requests.
    pub fn add(&mut self, resource: &Resource, seconds: f64, rate: f64, ready: f64, pods: f64) {
        let holders = resource.holders.max(1.0);
        // A pod may run several processes with a pool each, and a pod that is not ready has a limit but no load.
        let per_pod = if self.kind == Bottleneck::Cpu { 1.0 } else { (holders / pods).round().max(1.0) };
        let (seen, sharers) = if self.is_shared { (1.0, 1.0) } else { (holders / per_pod, ready) };
        let (each_rate, each_used) = (rate / sharers, resource.used.max(0.0) / seen.min(sharers));
        self.allowed = resource.allowed.map(|allowed| allowed / seen).filter(|&all| all > 0.0 && all.is_finite());
        self.absent_seconds = 0.0;
        let new = Means {
            seconds,
            spans: 1.0,
            requests: each_rate * seconds,
            use_seconds: each_used * seconds,
            releases: resource.release_rate.unwrap_or(0.0) / seen.min(sharers) * seconds,
            counted: rate * seconds,
            readings: if resource.is_sampled { seen * (seconds / SCRAPE_SECONDS).max(1.0) } else { 0.0 },
        };
        self.recent.add(&new, if resource.is_sampled { SAMPLED_RECENT_SECONDS } else { RECENT_SECONDS });
        self.usual.add(&new, MEMORY_SECONDS);
        self.idle.add(seconds, each_rate, each_used);
    }

    pub fn is_limited(&self) -> bool {
        self.allowed.is_some()
    }

    /// What requests usually use of it.
    pub fn busy(&self) -> f64 {
        self.usual.used() - self.idle.estimate(self.usual.used()).value
    }

    /// That as a share of what they could.
    pub fn fullness(&self) -> f64 {
        let (busy, used) = (self.busy(), self.usual.used());
        self.allowed.map_or(0.0, |allowed| busy / (allowed - used + busy).max(f64::MIN_POSITIVE))
    }

    pub fn as_cpu(&self) -> CpuUse {
        CpuUse { idle_cores: self.usual.used() - self.busy(), seconds_per_request: self.busy() / self.usual.rate() }
    }

    /// Load that is too light to measure, as at night, leaves the usual cost standing.
    pub fn present_bound(&self) -> Option<Bound> {
        self.bound(&self.recent).or_else(|| self.bound(&self.usual))
    }

    pub fn usual_bound(&self) -> Option<Bound> {
        match (self.bound(&self.usual), self.bound(&self.recent)) {
            (Some(usual), Some(recent)) if recent.rate * (1.0 + DEARER_Z * recent.error) < usual.rate => Some(recent),
            (usual, recent) => usual.or(recent),
        }
    }

    fn bound(&self, means: &Means) -> Option<Bound> {
        let (allowed, idle) = (self.allowed?, self.idle.estimate(means.used()));
        let (room, busy) = (allowed - idle.value, means.used() - idle.value);
        // Each reading of a gauge is about a Poisson count.
        let by_sampling = if means.readings > 0.0 { (means.used() / means.readings).sqrt() / busy } else { 0.0 };
        let by_idling = idle.error * (1.0 / busy - 1.0 / room).abs();
        let error = by_idling.hypot(by_sampling).hypot(means.counted.sqrt().recip()).hypot(LINEARITY_ERROR);
        let is_watched = self.usual.seconds >= MIN_SECONDS || self.usual.spans >= MIN_SPANS;
        let is_sound = is_watched && room > 0.0 && room <= MAX_EXTRAPOLATION * busy && error <= MAX_ERROR;
        is_sound.then(|| Bound {
            kind: self.kind,
            name: self.name.clone(),
            rate: means.rate() * room / busy,
            error,
            is_shared: self.is_shared,
            allowed,
            idle: idle.value,
            hold_seconds: (means.releases > 0.0).then(|| means.use_seconds / means.releases),
        })
    }
}
