//! The number of workers, from how latency bends with load.
//!
//! The same service time must explain latency at a lower load and at a higher one: `L(λ) = S + W(λ, S, c)`. Two loads
//! give two equations for S and c. That assumes that service did not slow down in between, so the caller must check
//! that latency also swings as that queue would make it. A rise that chance or drift could give yields `None`.

use super::queueing::{Queue, WAIT_MODEL_ERROR};
use super::root::root;
use super::significance::RISEN_Z;

/// The higher load must be this many times the lower.
pub const MIN_LOAD_FACTOR: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub rate: f64,
    pub latency_seconds: f64,
    /// Of the latency, as a share of it.
    pub error: f64,
}

/// The workers, and their standard error as a share, if latency has risen by the share `min_rise` at least.
pub fn workers(low: Point, high: Point, variability: f64, min_rise: f64) -> Option<(f64, f64)> {
    let (rise, error) = ((high.latency_seconds / low.latency_seconds).ln(), low.error.hypot(high.error));
    if high.rate < MIN_LOAD_FACTOR * low.rate || rise < min_rise.max(RISEN_Z * error) {
        return None;
    }
    let solve = |rise: f64| {
        let high_present = high.rate * low.latency_seconds * rise.exp();
        let service = |workers, rate, present| Queue::with_workers(workers, present, variability).busy() / rate;
        let slowdown = |workers| {
            service(workers, high.rate, high_present) / service(workers, low.rate, low.rate * low.latency_seconds)
        };
        let workers = root(1.0, 3.0 * (high_present + 1.0), |workers| slowdown(workers) - 1.0);
        (workers, slowdown(workers))
    };
    let (workers, unexplained) = solve(rise);
    let spread = error.hypot(WAIT_MODEL_ERROR * rise);
    // Even one worker may not explain the rise. Then service has slowed.
    (unexplained.ln() <= spread)
        .then(|| (workers, ((solve(rise - spread).0 / solve(rise + spread).0).ln() / 2.0).max(spread / 2.0)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_near;

    fn point(rate: f64, latency_seconds: f64) -> Point {
        Point { rate, latency_seconds, error: 0.01 }
    }

    #[test]
    fn finds_two_workers_from_the_exact_mm2_latency() {
        let mm2 = |utilization: f64| point(2.0 * utilization / 0.04, 0.04 / (1.0 - utilization * utilization));
        assert_near(workers(mm2(0.5), mm2(0.8), 1.0, 0.1).unwrap().0, 2.0, 1e-3);
    }

    #[test]
    fn a_slower_release_is_no_knee() {
        assert_eq!(workers(point(50.0, 0.1), point(51.0, 0.2), 1.0, 0.1), None, "at the same load");
        assert_eq!(workers(point(2.0, 0.01), point(3.0, 0.02), 1.0, 0.1), None, "too light a load to queue");
    }
}
