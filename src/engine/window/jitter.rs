//! How much mean latency moves from one scrape to the next, against how much it would if requests were independent.
//!
//! A queue makes neighbours share their luck, so the excess measures queueing and not slowness. Variances come from
//! successive differences, which drops trends, and the largest difference of each instance is left out, which drops
//! the single step of a release.

use super::current::Window;
use super::flow::Flow;
use super::instance::Scrape;
use crate::model::Millis;
use crate::model::time::{MINUTE, seconds};
use crate::stats::median;
use crate::stats::significance::RISEN_Z;

/// Swings are read over this long: enough scrapes for a variance, and short enough to warn in time.
const JITTER_WINDOW: Millis = 4 * MINUTE;
/// A variance needs at least this many differences.
const MIN_DIFFERENCES: usize = 6;

/// A queue's variance is mostly in its largest excursions, so leaving the largest out loses about a third of it.
pub const TRIMMED_FACTOR: f64 = 1.5;
/// A random walk would read as 1 or more, and its long-run variance as endless.
const MAX_AUTOCORRELATION: f64 = 0.75;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LatencyJitter {
    pub mean_seconds: f64,
    /// Of per-scrape means, in seconds squared.
    pub variance: f64,
    /// What independent requests would give.
    pub independent_variance: f64,
    pub interval_seconds: f64,
    /// At lag 1. It rises as a queue gets slower to forget than it is scraped.
    pub autocorrelation: f64,
    scrapes: f64,
    request_scv: f64,
}

/// Adds up and counts half the squared differences at this lag, without the `LAG` largest: those of a single step.
fn add_trimmed_squares<const LAG: usize>(values: &[f64], (sum, count): &mut (f64, usize)) {
    let mut largest = [0.0_f64; LAG];
    for (before, after) in values.iter().zip(values.iter().skip(LAG)) {
        let square = (after - before).powi(2) / 2.0;
        *sum += largest.iter_mut().fold(square, |rest, kept| std::mem::replace(kept, kept.max(rest)).min(rest));
    }
    *count += values.len().saturating_sub(2 * LAG);
}

impl LatencyJitter {
    /// Over the latest calm scrapes.
    pub fn of(window: Window<'_>) -> Option<Self> {
        let (start, timeline) = (window.ago(JITTER_WINDOW), window.timeline);
        let is_all_calm = timeline.is_calm_since(start);
        let newest_tick = timeline.ticks.back()?.time;
        let was_calm = |one: &Scrape| if is_all_calm { one.end <= newest_tick } else { timeline.was_calm_at(one.end) };
        let (mut near, mut far, mut means, mut inverse_counts) = ((0.0, 0), (0.0, 0), Vec::new(), 0.0);
        means.reserve(timeline.instances.iter().map(|(_, instance)| instance.scrapes().len()).sum());
        for (_, instance) in &timeline.instances {
            // Newest first, which differences do not mind.
            let (recent, first) = (instance.scrapes().rev().take_while(|one| one.end > start), means.len());
            for (mean, count) in recent.filter(was_calm).filter_map(|one| Some((one.mean_latency()?, one.timed))) {
                means.push(mean);
                inverse_counts += 1.0 / count;
            }
            add_trimmed_squares::<1>(&means[first..], &mut near);
            add_trimmed_squares::<2>(&means[first..], &mut far);
        }
        let ([variance, far_variance], scrapes) = ([near, far].map(|(sum, count)| sum / count as f64), means.len());
        let mean_seconds = median(means).filter(|&mean| mean > 0.0 && near.1 >= MIN_DIFFERENCES)?;
        let request_scv = timeline.histograms.scv().unwrap_or(1.0);
        Some(Self {
            mean_seconds,
            request_scv,
            variance,
            // For a first-order autoregression, the two variances are as 1 to 1 + r.
            autocorrelation: if far_variance > variance {
                (far_variance / variance - 1.0).min(MAX_AUTOCORRELATION)
            } else {
                0.0
            },
            scrapes: seconds(timeline.seen?.end - start) / seconds(timeline.scrape_interval),
            independent_variance: request_scv * mean_seconds.powi(2) * inverse_counts / scrapes as f64,
            interval_seconds: seconds(timeline.scrape_interval),
        })
    }

    /// The standard error of `flow`'s mean latency, as a share of it. Instances watch one queue, so only the
    /// independent part falls with their number.
    pub fn error_of_mean(&self, flow: &Flow) -> f64 {
        let shared = (TRIMMED_FACTOR * self.variance - self.independent_variance).max(0.0) * self.interval_seconds
            / flow.seconds;
        (self.request_scv / flow.timed + shared / self.mean_seconds.powi(2)).sqrt()
    }

    /// How many times further the latency swings in the long run than successive differences show, beyond what the
    /// usual autocorrelation accounts for. 1 unless it has risen beyond doubt, which takes scrapes of 5 s or faster.
    pub fn slowing(&self, usual_autocorrelation: f64) -> f64 {
        let long_run = |r: f64| (1.0 + r) / (1.0 - r);
        let has_risen = self.autocorrelation - usual_autocorrelation >= RISEN_Z * (2.0 / self.scrapes).sqrt();
        if has_risen { long_run(self.autocorrelation) / long_run(usual_autocorrelation) } else { 1.0 }
    }

    /// The variance over the squared mean: the same for a route that merely got slower.
    pub fn relative_variance(&self) -> f64 {
        self.variance / self.mean_seconds.powi(2)
    }
}
