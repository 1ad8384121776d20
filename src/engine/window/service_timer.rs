//! An application's own timing of its work, which leaves out the wait for a worker.

use std::collections::VecDeque;

use super::histograms::Histograms;
use super::timeline::Timeline;
use crate::engine::tuning::Tuning;
use crate::model::{Millis, Observation, Timing};
use crate::stats::significance::MIN_COUNT;

#[derive(Debug, Default)]
pub struct ServiceTimer {
    fresh: Timing,
    steps: VecDeque<(Millis, Timing)>,
    pub histograms: Histograms,
}

impl ServiceTimer {
    pub fn observe(&mut self, observation: &Observation) {
        self.fresh.add(observation.latency.unwrap_or_default());
        if let Some(histogram) = &observation.histogram {
            self.histograms.observe(histogram);
        }
    }

    pub fn advance(&mut self, now: Millis, tuning: &Tuning) {
        if self.fresh.count > 0.0 {
            self.steps.push_back((now, std::mem::take(&mut self.fresh)));
        }
        self.steps.retain(|(time, _)| now - time < tuning.variability_window);
    }

    /// The mean over the window that ends at the route's last calm tick.
    pub fn calm_mean_seconds(&self, timeline: &Timeline, tuning: &Tuning) -> Option<f64> {
        let start = timeline.ticks.iter().rfind(|tick| tick.calm)?.time - tuning.window;
        let mut whole = Timing::default();
        let calm = self.steps.iter().filter(|(time, _)| *time > start && timeline.was_calm_at(*time));
        calm.for_each(|(_, timing)| whole.add(*timing));
        whole.mean_seconds().filter(|&mean| mean > 0.0 && whole.count >= MIN_COUNT)
    }
}
