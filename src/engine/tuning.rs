//! The engine's timescales.

use crate::model::Millis;
use crate::model::time::{MINUTE, SECOND};

/// Three intervals. A change has shown in the two that are judged, and retries have had a few timeouts to follow it.
pub const SETTLING_TIME: Millis = 45 * SECOND;
/// What lasts this long is no blip, and the traffic before it says less and less about the demand in it.
pub const LASTING_TIME: Millis = 3 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// The time between rows.
    pub step: Millis,
    /// For rates, latency and what follows from them.
    pub window: Millis,
    /// For burstiness, variance and trends, which need many more scrapes than a mean does.
    pub variability_window: Millis,
    /// A route with no sample for this long is forgotten.
    pub expire_after: Millis,
}

impl Tuning {
    /// The window for which the engine's delays are stated.
    const FULL_PACE_WINDOW: Millis = 5 * MINUTE;

    pub fn new(step: Millis, window: Millis) -> Self {
        Self { step, window, variability_window: (3 * window).min(15 * MINUTE).max(window), expire_after: 15 * MINUTE }
    }

    /// A shorter window shortens every delay in proportion, for load tests. A longer one does not slow verdicts down.
    pub fn paced(&self, delay: Millis) -> Millis {
        delay * self.window.min(Self::FULL_PACE_WINDOW) / Self::FULL_PACE_WINDOW
    }

    /// The shortest stretch that is judged on its own. A failure must show in two in a row.
    pub fn interval(&self) -> Millis {
        self.paced(15 * SECOND).max(self.step)
    }

    /// Whether a condition that has held for `length`, if at all, has done so for this delay.
    pub fn has_held(&self, length: Option<Millis>, delay: Millis) -> bool {
        length >= Some(self.paced(delay))
    }

    /// Leaves a minute for the first scrape and the step, so that a verdict comes within five.
    pub fn warm_up(&self) -> Millis {
        self.paced(4 * MINUTE)
    }

    /// The resolution of baselines and stored histograms.
    pub fn block(&self) -> Millis {
        self.paced(MINUTE).max(self.step)
    }
}

impl Default for Tuning {
    fn default() -> Self {
        Self::new(15 * SECOND, Self::FULL_PACE_WINDOW)
    }
}
