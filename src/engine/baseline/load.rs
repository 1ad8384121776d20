//! The latest calm traffic of a route or a pool, to which a queue can be fitted.

/// The standard error of a variance that is taken from buckets, as a share.
const SHAPE_ERROR: f64 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    pub rate: f64,
    /// The requests that were timed.
    pub count: f64,
    pub latency_seconds: f64,
    /// The standard error of that, as a share.
    pub latency_error: f64,
    /// Of single requests, in seconds squared.
    pub latency_variance: Option<f64>,
    pub arrival_scv: f64,
    /// From an application's own timer.
    pub service_seconds: Option<f64>,
}

impl Load {
    pub fn mixed_with(self, other: Load) -> Load {
        let rate = self.rate + other.rate;
        let mix = |mine: f64, theirs: f64| (mine * self.rate + theirs * other.rate) / rate;
        let latency_seconds = mix(self.latency_seconds, other.latency_seconds);
        let about_mix = |load: Load| Some(load.latency_variance? + (load.latency_seconds - latency_seconds).powi(2));
        Load {
            rate,
            count: self.count + other.count,
            latency_seconds,
            latency_error: mix(self.latency_error, other.latency_error),
            latency_variance: about_mix(self).zip(about_mix(other)).map(|(mine, theirs)| mix(mine, theirs)),
            arrival_scv: mix(self.arrival_scv, other.arrival_scv),
            service_seconds: self.service_seconds.zip(other.service_seconds).map(|(mine, theirs)| mix(mine, theirs)),
        }
    }

    /// (Ca² + Cs²) / 2 for a queue of unknown size. Latency varies about as service does, and a queue smooths the
    /// completions that stand in for arrivals.
    pub fn rough_variability(&self) -> f64 {
        let scv = self.latency_variance.map_or(1.0, |variance| variance / self.latency_seconds.powi(2));
        self.arrival_scv.max(1.0).midpoint(scv)
    }

    /// The standard error, as a share, of a squared coefficient of variation taken from this load's histogram.
    pub fn scv_error(&self, scv: f64) -> f64 {
        // The kurtosis is a gamma law's, doubled to allow for a heavier tail.
        ((2.0 + 12.0 * scv) / self.count).sqrt().hypot(SHAPE_ERROR)
    }

    pub fn present(&self) -> f64 {
        self.rate * self.latency_seconds
    }
}
