//! What a gateway saw: the engine's main input.

use std::sync::Arc;

use super::Span;

/// What one gateway instance saw of one route during `span`.
///
/// Counts are increments, and count attempts. A part that the gateway does not export is `None`, never zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub span: Span,
    /// Part of the counts came from a series with no sample at the span's start, so it may be older than the span.
    pub uncertain: bool,
    /// Attempts that began. Without it, those that ended stand in.
    pub arrivals: Option<f64>,
    pub outcomes: Option<Outcomes>,
    /// Attempts that the gateway itself repeated.
    pub retries: Option<f64>,
    /// Times that the gateway took a backend out of service, for failing its checks or its requests.
    pub ejections: Option<f64>,
    /// At the span's end, as are `queue_depth` and `replicas`.
    pub in_flight: Option<f64>,
    pub queue_depth: Option<f64>,
    pub replicas: Option<f64>,
    /// Of successes, or of all replies where the gateway does not tell them apart.
    pub latency: Option<Timing>,
    /// The same requests as `latency`.
    pub histogram: Option<Histogram>,
    /// Instead of that, where only the bounds next to the client's timeout were read.
    pub near_timeout: Option<Histogram>,
    /// How long abandoned and timed-out attempts had waited.
    pub expired_wait: Option<Timing>,
}

/// How attempts ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcomes {
    /// All that are not known to have gone badly.
    pub succeeded: f64,
    /// Those of them whose outcome does not show. They degrade nothing, and are no goodput either.
    pub unknown: f64,
    /// An error or a refusal.
    pub failed: f64,
    /// The gateway stopped waiting.
    pub timed_out: f64,
    /// The client stopped waiting.
    pub abandoned: f64,
}

impl Outcomes {
    pub fn total(&self) -> f64 {
        self.succeeded + self.failed + self.timed_out + self.abandoned
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    pub count: f64,
    pub sum_seconds: f64,
}

impl Timing {
    pub fn mean_seconds(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum_seconds / self.count)
    }

    pub fn add(&mut self, other: Timing) {
        self.count += other.count;
        self.sum_seconds += other.sum_seconds;
    }
}

/// Counts per bucket, not cumulative.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// Ascending upper bounds. The last is infinite.
    pub bounds_seconds: Arc<[f64]>,
    pub counts: Vec<f64>,
    pub sum_seconds: f64,
}

impl Histogram {
    pub fn count(&self) -> f64 {
        self.counts.iter().sum()
    }

    /// Each bucket's lower bound, upper bound and count.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        let lower = std::iter::once(0.0).chain(self.bounds_seconds.iter().copied());
        lower.zip(self.bounds_seconds.iter().zip(&self.counts)).map(|(lower, (&upper, &count))| (lower, upper, count))
    }

    /// Adds `other` if the bounds are the same.
    pub fn merge(&mut self, other: &Histogram) {
        if self.bounds_seconds == other.bounds_seconds {
            self.counts.iter_mut().zip(&other.counts).for_each(|(mine, theirs)| *mine += theirs);
            self.sum_seconds += other.sum_seconds;
        }
    }
}
