//! The queue behind one or more routes. A route that is in no pool is a pool of one.

use super::capacity::Capacity;
use super::fit::{Fit, Size};
use crate::engine::baseline::Load;
use crate::engine::symptoms::Pressure;
use crate::engine::window::{LatencyJitter, Levels};
use crate::model::evidence::CapacitySource;
use crate::model::{Bottleneck, Finding};
use crate::stats::queueing::Queue;

/// Load has fallen once it is this share of what it was, which is more than it wanders by.
const FALLEN_SHARE: f64 = 0.93;

/// What a route brings to its pool, or all of them together.
#[derive(Clone, Copy, Debug, Default)]
pub struct PoolLoad {
    /// Attempts per second at the present level, and by how many that differs from the level before.
    pub arrival_rate: f64,
    pub rate_change: f64,
    pub pressure: Pressure,
    pub levels: Levels,
    pub calm: Option<Load>,
    /// Whether some of the load is out of sight.
    pub is_partial: bool,
    /// Whether other routes have a part in it.
    pub is_shared: bool,
    /// The size now, and while `calm` was measured.
    pub size: Option<Size>,
    pub calm_size: Option<Size>,
}

impl PoolLoad {
    pub fn has_fallen(&self) -> bool {
        self.arrival_rate < FALLEN_SHARE * (self.arrival_rate - self.rate_change)
    }

    /// Each route of a pool states the size of the whole pool, so sizes are not added.
    pub fn plus(self, other: PoolLoad) -> PoolLoad {
        PoolLoad {
            arrival_rate: self.arrival_rate + other.arrival_rate,
            rate_change: self.rate_change + other.rate_change,
            pressure: self.pressure.plus(other.pressure),
            levels: self.levels.plus(other.levels),
            calm: self.calm.into_iter().chain(other.calm).reduce(Load::mixed_with),
            is_partial: self.is_partial || other.is_partial,
            is_shared: true,
            size: self.size.or(other.size),
            calm_size: self.calm_size.or(other.calm_size),
        }
    }
}

/// What the tightest of a workload's resources allows.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Requests a second now, and with the replicas that the calm load had.
    pub rate: f64,
    pub calm_rate: f64,
    /// The standard error of both, as a share.
    pub error: f64,
    pub bottleneck: Bottleneck,
}

#[derive(Clone, Copy, Debug)]
pub struct Pool {
    pub total: PoolLoad,
    pub fit: Option<Fit>,
    /// The standard error of the size, as a share, if it was not configured.
    pub size_error: Option<f64>,
    /// If the size is what a resource allows.
    pub bottleneck: Option<Bottleneck>,
    /// The standard errors of service time and capacity, as shares.
    errors: Option<(f64, f64)>,
}

impl Pool {
    pub fn new(total: PoolLoad) -> Self {
        let sized = total.calm.zip(total.calm_size).map(|(load, size)| (Fit::new(load, size), size));
        let errors = sized.map(|(fit, size)| fit.service_error(size)).map(|error| (error, error));
        Self { total, fit: sized.map(|(fit, _)| fit), size_error: None, bottleneck: None, errors }
    }

    pub fn without_size(&self) -> Self {
        Self::new(PoolLoad { size: None, calm_size: None, ..self.total })
    }

    pub fn with_learned(&self, workers: Finding) -> Self {
        let size = Some(Size::Workers(workers.value));
        let pool = Self::new(PoolLoad { size, calm_size: size, ..self.total });
        // With more workers less of the latency is waiting, so the size's error is shared between the two.
        let errors = pool.fit.zip(pool.errors).map(|(fit, (error, _))| {
            let larger =
                Queue::with_workers(workers.value * workers.error.exp(), fit.load.present(), fit.queue.variability);
            let in_service = (larger.busy() / fit.queue.busy()).ln();
            (error.hypot(in_service), error.hypot(workers.error - in_service))
        });
        Self { size_error: Some(workers.error), errors, ..pool }
    }

    pub fn with_limits(&self, Limits { rate, calm_rate, error, bottleneck }: Limits) -> Self {
        let [size, calm_size] = [rate, calm_rate].map(|rate| Some(Size::CapacityRate(rate)));
        let pool = Self::new(PoolLoad { size, calm_size, ..self.total });
        // With more capacity less of the latency is waiting.
        let errors = pool.fit.zip(pool.errors).map(|(fit, (own, _))| {
            let larger = Size::CapacityRate(calm_rate * error.exp());
            let queue = larger.queue(fit.load.rate, fit.load.present(), fit.queue.variability);
            (own.hypot((queue.busy() / fit.queue.busy()).ln()), error)
        });
        Self { size_error: Some(error), bottleneck: Some(bottleneck), errors, ..pool }
    }

    pub fn is_configured(&self) -> bool {
        self.total.size.is_some() && self.size_error.is_none()
    }

    /// See [`Fit::steadiness`].
    pub fn steadiness(&self, jitter: Option<LatencyJitter>) -> f64 {
        self.fit.map_or(0.0, |fit| fit.steadiness(jitter))
    }

    pub fn service_error(&self) -> Option<f64> {
        self.errors.map(|(service, _)| service)
    }

    pub fn capacity(&self) -> Option<Capacity> {
        let (rate, error) = match self.total.size? {
            Size::CapacityRate(capacity) => (capacity, self.size_error.unwrap_or(0.0)),
            Size::Workers(workers) => (workers / self.fit?.service_seconds(), self.errors?.1),
        };
        let source = match (self.size_error, self.bottleneck) {
            (None, _) => CapacitySource::Configured,
            (Some(_), None) => CapacitySource::Learned,
            (Some(_), Some(_)) => CapacitySource::Limits,
        };
        Some(Capacity { rate, error, source })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_members_fall_is_not_the_pools() {
        let member = |arrival_rate, rate_change| PoolLoad { arrival_rate, rate_change, ..PoolLoad::default() };
        let (small, large) = (member(2.0, -3.0), member(500.0, 0.0));
        assert_eq!(
            [small, small.plus(large), member(400.0, -100.0).plus(small)].map(|load| load.has_fallen()),
            [true, false, true]
        );
    }
}
