//! The newest calm traffic that is all at one level, in rate and in latency. An average over two levels is neither.

use super::current::Window;
use super::flow::Flow;
use super::timeline::Tick;
use crate::stats::level::newest_stretch;

/// Latency wanders far more than a rate does, with no change behind it.
const LEAST_LATENCY_CHANGE: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub struct Plateau {
    pub flow: Flow,
    /// The attempts per second in the calm part of the window before it, if the level has changed.
    pub earlier_rate: Option<f64>,
}

impl Plateau {
    /// It reaches back to the last disturbance, or to a change of the rate by this share.
    pub fn of(window: Window<'_>, least_change: f64) -> Self {
        let calm = || window.timeline.since(window.start()).rev().take_while(|tick| tick.calm).map(Tick::flow);
        let (whole, mut values): (Flow, Vec<f64>) = (calm().sum(), calm().map(|flow| flow.attempt_rate()).collect());
        let ticks = values.len();
        // Scrapes that are further apart than steps make ticks look steadier than their counts allow.
        let by_count = |count: f64| (ticks as f64 / count).sqrt();
        let mut length = newest_stretch(&values, whole.attempt_rate() * by_count(whole.attempts), least_change);
        if let Some(mean) = whole.mean_latency_seconds() {
            values.clear();
            values.extend(calm().take(length).map(|flow| flow.mean_latency_seconds().unwrap_or(mean)));
            length = newest_stretch(&values, mean * by_count(whole.timed), LEAST_LATENCY_CHANGE);
        }
        match length < ticks {
            true => Self {
                flow: calm().take(length).sum(),
                earlier_rate: Some(calm().skip(length).sum::<Flow>().attempt_rate()),
            },
            false => Self { flow: whole, earlier_rate: None },
        }
    }
}
