//! What a stretch of traffic is measured against.

use crate::engine::baseline::Baseline;
use crate::engine::window::Window;

/// A route is failing once this share of its attempts is lost. Less is the business of an error-budget alert.
pub const FAILING_SHARE: f64 = 0.10;
/// It stops failing below this share.
pub const CLEAR_SHARE: f64 = 0.05;
/// Chronic losses up to this share still leave a period fit to learn from.
pub const LEARNABLE_SHARE: f64 = 0.25;
/// No backlog is known to cut throughput further than to this share. Below it, a backend is starved or stalled.
pub const STARVED_SHARE: f64 = 0.25;

/// A wait of this many usual latencies, and at least this long, is a standing queue. Few clients wait less.
const STANDING_LATENCIES: f64 = 10.0;
pub const STANDING_MIN_SECONDS: f64 = 0.5;

pub fn standing_wait_seconds(usual_latency_seconds: f64) -> f64 {
    (STANDING_LATENCIES * usual_latency_seconds).max(STANDING_MIN_SECONDS)
}

#[derive(Clone, Copy)]
pub struct Yardstick<'a> {
    pub window: Window<'a>,
    pub baseline: Option<&'a Baseline>,
    /// The configured timeout, unless the last step set it aside.
    pub timeout_seconds: Option<f64>,
    /// The most that the backend can serve, while a limit may be on and successes must be checked against that.
    pub most_rate: Option<f64>,
}

impl Yardstick<'_> {
    pub fn usual_latency_seconds(&self) -> Option<f64> {
        self.baseline?.latency_seconds
    }

    pub fn hides_aborts(&self) -> bool {
        self.window.profile.hides_aborts
    }
}
