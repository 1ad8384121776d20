//! What requests cost a workload: `capacity = rate × (allowed − idle) / (used − idle)`, for each resource.
//!
//! Rate and use are those of the last few minutes, so a costlier release shows at once, and work that does not come
//! through a gateway counts against the capacity. Only the idle use comes from hours of them. A resource gives no
//! bound while it has no limit, or while its use is too small to tell from idling.

use std::sync::Arc;

use super::idle::IdleUse;
use super::supply::{Bound, Supply};
use crate::model::evidence::NoCapacity;
use crate::model::time::seconds;
use crate::model::{Bottleneck, Resource, Signals};

/// The means fade over this long. Readings of a gauge are noisy, and are averaged for longer.
const MEAN_SECONDS: f64 = 180.0;
const SAMPLED_MEAN_SECONDS: f64 = 900.0;
/// Until it has been watched for this long, scrapes out of phase may show other traffic than the gateway's.
const MIN_SECONDS: f64 = 120.0;
/// The cost of a request is not quite the same at another load, as a share.
const LINEARITY_ERROR: f64 = 0.05;
/// A bound with a larger standard error, as a share, is not worth having.
const MAX_ERROR: f64 = 0.3;
/// A bound this many times the present rate says nothing: some other limit will come first.
const MAX_EXTRAPOLATION: f64 = 50.0;

/// One workload's.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    meters: Vec<Meter>,
    replicas: f64,
}

/// One resource's. Its means are kept as sums over time, for each holder or, if it is shared, for all of them.
#[derive(Clone, Debug)]
struct Meter {
    kind: Bottleneck,
    name: Arc<str>,
    is_shared: bool,
    allowed: Option<f64>,
    seconds: f64,
    requests: f64,
    use_seconds: f64,
    /// All holders' requests, and the readings of a gauge, on which the means rest.
    counted: f64,
    readings: Option<f64>,
    idle: IdleUse,
}

impl Usage {
    /// Takes in a calm span, during which all the workload's routes together gave it `rate` requests a second.
    pub fn learn(&mut self, signals: &Signals, rate: f64) {
        let own = signals.resources.iter().filter(|one| !one.is_shared).map(|one| one.holders).fold(1.0, f64::max);
        self.replicas = signals.replicas.map_or(own, |replicas| replicas.ready.max(1.0));
        let mut known = std::mem::take(&mut self.meters);
        let meter = |resource: &Resource| {
            let place = known.iter().position(|meter| meter.kind == resource.kind && meter.name == resource.name);
            let mut meter = place.map_or_else(|| Meter::new(resource), |place| known.swap_remove(place));
            meter.add(resource, seconds(signals.span.length()), rate, self.replicas);
            meter
        };
        self.meters = signals.resources.iter().map(meter).collect();
        // An exporter that misses a scrape has not lost its pool.
        self.meters.extend(known.into_iter().filter_map(|meter| meter.faded(seconds(signals.span.length()))));
    }

    pub fn supply(&self) -> Result<Supply, NoCapacity> {
        // A sidecar's limit says nothing of a workload whose real work is done in a container that has none.
        let cpus = self.meters.iter().filter(|meter| meter.kind == Bottleneck::Cpu);
        let is_cpu_limited =
            cpus.max_by(|a, b| a.used().total_cmp(&b.used())).is_some_and(|busiest| busiest.allowed.is_some());
        let limited = || {
            self.meters
                .iter()
                .filter(|meter| meter.allowed.is_some() && (meter.kind != Bottleneck::Cpu || is_cpu_limited))
        };
        let bounds: Vec<Bound> = limited().filter_map(Meter::bound).collect();
        // If the fullest resource cannot be sized, the others' bounds would overstate the capacity.
        let fullest = limited().max_by(|a, b| a.fullness().total_cmp(&b.fullness())).ok_or(NoCapacity::NoLimit)?;
        match fullest.bound() {
            Some(_) => Ok(Supply { bounds, replicas: self.replicas }),
            None => Err(NoCapacity::TooLittleUse),
        }
    }
}

impl Meter {
    fn new(resource: &Resource) -> Self {
        Self {
            kind: resource.kind,
            name: resource.name.clone(),
            is_shared: resource.is_shared,
            allowed: None,
            seconds: 0.0,
            requests: 0.0,
            use_seconds: 0.0,
            counted: 0.0,
            readings: None,
            idle: IdleUse::default(),
        }
    }

    fn fade(&mut self, seconds: f64) {
        let kept = (-seconds / if self.readings.is_some() { SAMPLED_MEAN_SECONDS } else { MEAN_SECONDS }).exp();
        let sums = [&mut self.seconds, &mut self.requests, &mut self.use_seconds, &mut self.counted];
        sums.into_iter().chain(&mut self.readings).for_each(|sum| *sum *= kept);
    }

    fn faded(mut self, seconds: f64) -> Option<Self> {
        self.fade(seconds);
        (self.seconds >= MIN_SECONDS / 2.0).then_some(self)
    }

    fn add(&mut self, resource: &Resource, seconds: f64, rate: f64, replicas: f64) {
        /// Few exporters are scraped less often, and a long span holds a reading for each scrape.
        const SCRAPE_SECONDS: f64 = 30.0;
        let (holders, sharers) = if self.is_shared { (1.0, 1.0) } else { (resource.holders.max(1.0), replicas) };
        let (each_rate, each_used) = (rate / sharers, resource.used / holders);
        self.fade(seconds);
        self.allowed = resource.allowed.map(|allowed| allowed / holders).filter(|&allowed| allowed > 0.0);
        self.seconds += seconds;
        self.requests += each_rate * seconds;
        self.use_seconds += each_used * seconds;
        self.counted += rate * seconds;
        let readings = holders * (seconds / SCRAPE_SECONDS).max(1.0);
        self.readings = resource.is_sampled.then(|| self.readings.unwrap_or(0.0) + readings);
        self.idle.add(seconds, each_rate, each_used);
    }

    fn used(&self) -> f64 {
        self.use_seconds / self.seconds
    }

    /// The share of what requests could use that they do.
    fn fullness(&self) -> f64 {
        let idle = self.idle.estimate(self.kind, self.used()).value;
        self.allowed.map_or(0.0, |allowed| (self.used() - idle) / (allowed - idle).max(f64::MIN_POSITIVE))
    }

    fn bound(&self) -> Option<Bound> {
        let (allowed, idle) = (self.allowed?, self.idle.estimate(self.kind, self.used()));
        let (room, busy) = (allowed - idle.value, self.used() - idle.value);
        // Each reading of a gauge is about a Poisson count.
        let by_sampling = self.readings.map_or(0.0, |readings| (self.used() / readings).sqrt() / busy);
        let by_idling = idle.error * (1.0 / busy - 1.0 / room).abs();
        let error = by_idling.hypot(by_sampling).hypot(self.counted.sqrt().recip()).hypot(LINEARITY_ERROR);
        let is_sound =
            self.seconds >= MIN_SECONDS && room > 0.0 && room <= MAX_EXTRAPOLATION * busy && error <= MAX_ERROR;
        is_sound.then(|| Bound {
            kind: self.kind,
            name: self.name.clone(),
            rate: self.requests / self.seconds * room / busy,
            error,
            is_shared: self.is_shared,
            allowed,
            idle: idle.value,
        })
    }
}
