//! The edge: the utilization at which waits begin to reach the client's timeout, since that is where retries start.

use crate::engine::believe::Fit;
use crate::stats::queueing::Queue;
use crate::stats::root;

/// The edge is where this share of requests would wait past the timeout, and never above this utilization.
const TIPPING_SHARE: f64 = 0.01;
const HIGHEST_EDGE: f64 = 0.96;
/// Below this, a burst of timeouts drains before its retries come back. The wait formula runs high there too.
const LOWEST_EDGE: f64 = 0.6;

/// A plan keeps well inside the edge: ten times fewer wait that long, and an unplanned sixth more still fits.
const PLANNED_SHARE: f64 = 0.001;
const PLANNED: (f64, f64) = (0.2, 0.85);

/// For a queue whose requests can wait this many service times: where it tips, and how full to plan it.
pub fn edge_and_planned(queue: Queue, waits: f64) -> [f64; 2] {
    [((LOWEST_EDGE, HIGHEST_EDGE), TIPPING_SHARE), (PLANNED, PLANNED_SHARE)].map(|((lowest, highest), share)| {
        root(lowest, highest, |utilization| Queue { utilization, ..queue }.share_waiting_over(waits) - share)
    })
}

/// The utilization at which this queue tips.
pub fn utilization(fit: &Fit, timeout_seconds: Option<f64>) -> f64 {
    let tips_at = |timeout| {
        root(LOWEST_EDGE, HIGHEST_EDGE, |utilization| fit.share_overdue(utilization, timeout) - TIPPING_SHARE)
    };
    timeout_seconds.map_or(HIGHEST_EDGE, tips_at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::baseline::Load;
    use crate::engine::believe::Size;
    use crate::testing::assert_near;

    #[test]
    fn one_in_a_hundred_waits_past_the_timeout_at_the_edge_of_an_mm1_queue() {
        let (latency_variance, service_seconds) = (Some(0.04), None);
        let load = Load {
            rate: 5.0,
            count: 1e4,
            latency_seconds: 0.2,
            latency_error: 0.0,
            latency_variance,
            arrival_scv: 1.0,
            service_seconds,
        };
        let fit = Fit::new(load, Size::Workers(1.0));
        let edge = utilization(&fit, Some(3.1));
        // P(W > t) = ρ exp(−(1 − ρ) t / S), with 30 service times left for waiting.
        assert_near(edge * (-30.0 * (1.0 - edge)).exp(), 0.01, 0.02);
        assert_eq!([utilization(&fit, None), utilization(&fit, Some(0.2))], [HIGHEST_EDGE, LOWEST_EDGE]);
    }
}
