//! The workers, from how latency has bent under a level of load well above the usual.

use super::scene::Scene;
use crate::engine::believe::TOO_STEADY_IF_LEARNED;
use crate::engine::window::{Flow, Tick, Window};
use crate::model::time::MINUTE;
use crate::model::{Finding, Millis};
use crate::stats::knee::{self, Point};
use crate::stats::significance::BEYOND_DOUBT_Z;

/// A knee needs latency to rise by this share, and to swing this many times more than usual, as a release does not.
const MIN_RISE: f64 = 0.12;
const MIN_SWING_FACTOR: f64 = 2.0;
/// Its higher load is the traffic of this long, which must stay within this share, give or take chance.
const LEVEL_WINDOW: Millis = 3 * MINUTE;
const LEVEL_SHARE: f64 = 0.08;

/// With their standard error, as a share. In a pool there is none, as latency bends with the other routes' load too.
pub fn workers(&Scene { window, reading, calm, pool, incident }: &Scene<'_>) -> Option<(f64, f64)> {
    let jitter = reading.jitter.filter(|_| !pool.total.is_shared && incident.is_none())?;
    if jitter.relative_variance() < MIN_SWING_FACTOR * calm.baseline()?.relative_variance? {
        return None;
    }
    let flow = level_flow(window)?;
    let (low, drift) = calm.blocks.lighter_than(flow.work_rate() / knee::MIN_LOAD_FACTOR)?;
    let error = drift.max(jitter.error_of_mean(&flow));
    let high = Point { rate: flow.work_rate(), latency_seconds: flow.mean_latency_seconds()?, error };
    let (workers, error) = knee::workers(low, high, calm.load?.rough_variability(), MIN_RISE)?;
    let tried = pool.with_learned(Finding { value: workers, error, time: window.now });
    (tried.steadiness(reading.jitter) < TOO_STEADY_IF_LEARNED / 2.0).then_some((workers, error))
}

/// The latest traffic, if it was calm and at one level. A mean over two levels would look like a sharper knee.
fn level_flow(window: Window<'_>) -> Option<Flow> {
    let start = window.ago(LEVEL_WINDOW);
    let flow = window.timeline.flow_since(start);
    let is_level = |tick: &Tick| {
        let expected = flow.attempt_rate() * tick.flow().seconds;
        tick.calm
            && (tick.flow().attempts - expected).abs() <= LEVEL_SHARE * expected + BEYOND_DOUBT_Z * expected.sqrt()
    };
    window.timeline.since(start).all(is_level).then_some(flow)
}
