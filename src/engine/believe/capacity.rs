//! What a well backend gets through, from the best source that there is.

use crate::engine::symptoms::{DEMAND_ERROR, Pressure};
use crate::model::evidence::{CapacitySource, Ceiling};
use crate::model::{Estimate, Z_90};

/// A rate is over capacity only past the end of its own 90% interval.
pub const OVER_CAPACITY: f64 = 1.0 + Z_90 * DEMAND_ERROR;
/// With no capacity known, a backend is taken to manage this many times the most that it has served.
const ASSUMED_SPARE_FACTOR: f64 = 1.35;

/// Attempts per second that a well backend can serve.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub rate: f64,
    /// The standard error, as a share. 0 if the rate itself is configured.
    pub error: f64,
    pub source: CapacitySource,
}

impl Capacity {
    pub fn estimate(self) -> Estimate {
        if self.error == 0.0 {
            Estimate::configured(self.rate)
        } else {
            Estimate::inferred(self.rate).within(self.error)
        }
    }

    pub fn is_configured(self) -> bool {
        self.source == CapacitySource::Configured
    }

    /// The upper end of its interval.
    pub fn most_rate(self) -> f64 {
        self.estimate().interval.map_or(self.rate, |[_, high]| high)
    }

    /// The lower end.
    pub fn least_rate(self) -> f64 {
        self.estimate().interval.map_or(self.rate, |[low, _]| low)
    }
}

pub fn guess_rate(most_served_rate: f64) -> f64 {
    ASSUMED_SPARE_FACTOR * most_served_rate
}

/// Takes the first of these that there is:
///
/// 1. the configured capacity;
/// 2. the low end of a learned one, unless the backend is draining more, or `may_have_shrunk` since;
/// 3. the greater of `drain_rate` and a guess from the most that it has served.
///
/// A capacity from limits is none of them: the backend may give out well before it.
pub fn ceiling(capacity: Option<Capacity>, pressure: &Pressure, drain_rate: f64, may_have_shrunk: bool) -> Ceiling {
    let guess = guess_rate(pressure.served_rate);
    let (rate, source) = match capacity.filter(|capacity| capacity.source != CapacitySource::Limits) {
        Some(capacity) if capacity.is_configured() => (capacity.rate, CapacitySource::Configured),
        Some(learned) if learned.least_rate() > drain_rate && !may_have_shrunk => {
            (learned.least_rate().max(pressure.served_rate), CapacitySource::Learned)
        }
        _ if drain_rate >= guess => (drain_rate, CapacitySource::Drain),
        _ => (guess, CapacitySource::Guess),
    };
    Ceiling { rate, source }
}

#[cfg(test)]
mod tests {
    use super::CapacitySource::*;
    use super::*;

    #[test]
    fn the_most_trusted_estimate_that_the_data_allows_is_taken() {
        let pressure = Pressure { served_rate: 40.0, ..Pressure::default() };
        let source = |source: Option<CapacitySource>, drain_rate| {
            let capacity = source.map(|source| Capacity { rate: 80.0, error: 0.01, source });
            ceiling(capacity, &pressure, drain_rate, false).source
        };
        assert_eq!(
            [source(Some(Configured), 99.0), source(Some(Learned), 60.0), source(Some(Limits), 60.0)],
            [Configured, Learned, Drain]
        );
        assert_eq!([source(Some(Learned), 99.0), source(None, 60.0), source(None, 45.0)], [Drain, Drain, Guess]);
    }
}
