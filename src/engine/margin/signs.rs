//! The signs that the edge is near, with or without a configured size.
//!
//! Where nobody has said how large the queue is, four signs can each suggest a size, which is then held against the
//! [`edge`](super::edge) as a configured one would be:
//!
//! - the size that its limits allow, believed only while latency is up and no autoscaler has room;
//! - a size that was learned, believed only while latency is up and more restless than usual;
//! - the size that would make latency swing as it does, once its variance, or its autocorrelation, is well above
//!   the usual;
//! - the size that would bend latency upwards as it has just begun to, while load grows. A large pool shows nothing
//!   else until its last few minutes.
//!
//! A slower release gives none of them: it scales latency, and leaves its swings in proportion.

use super::approach::{Approach, Signal};
use crate::engine::baseline::{Baseline, Calm, Load};
use crate::engine::believe::{Beliefs, Fit, Size, TOO_STEADY_IF_LEARNED};
use crate::engine::symptoms::{COLLAPSED_SHARE, Reading, standing_wait_seconds};
use crate::engine::tuning::LASTING_TIME;
use crate::engine::window::{LatencyJitter, TRIMMED_FACTOR, Window};
use crate::model::Millis;
use crate::model::evidence::Sign;
use crate::model::time::MINUTE;
use crate::stats::knee::{self, Point};
use crate::stats::queueing::Queue;

/// Latency is up at this many times the usual.
const SLOWER: f64 = 1.1;
/// Its variance, in proportion, must be this many times the usual for a learned size, and this many for a new one.
const RESTLESS_IF_LEARNED: f64 = 1.3;
const RESTLESS: f64 = 3.0;
/// A queue with one or two workers always swings, so it hardly gets more restless. Its swings are known by their size:
/// this share of latency is more than service drifts. With latency this many times the usual, a trend then counts.
const WILD_SHARE: f64 = 0.06;
const WILD_SLOWER: f64 = 1.25;

/// A bend is read from this long, after load has grown by this factor over the four stretches.
const BEND_WINDOW: Millis = MINUTE;
const GROWING_FACTOR: f64 = 1.1;
/// It must be this share at least. A single minute's latency is as uncertain as this many of its usual drifts.
const MIN_BEND: f64 = 0.04;
const BEND_DRIFTS: f64 = 2.0;

pub struct Signs<'a> {
    pub window: Window<'a>,
    pub reading: &'a Reading,
    pub calm: &'a Calm,
    pub beliefs: &'a Beliefs,
    /// Whether a warning stands. That relaxes each test, so that it does not flicker.
    pub is_warned: bool,
    /// Whether an autoscaler can still add replicas, so that today's size is not the last word.
    pub can_grow: bool,
}

impl Signs<'_> {
    pub(super) fn signal(&self) -> Option<Signal> {
        self.by_size().or_else(|| self.by_choking())
    }

    /// Whether utilization is known not to have fallen.
    pub(super) fn is_still_close(&self) -> bool {
        self.configured().is_some_and(|approach| approach.is_still_close())
    }

    /// Clients that wait however long it takes hide a failure as slowness: few are served, or each very late.
    fn by_choking(&self) -> Option<Signal> {
        let (recent, baseline) = (&self.reading.latest.recent, self.calm.baseline()?);
        let (latency_seconds, usual_seconds) = recent.flow.mean_latency_seconds().zip(baseline.latency_seconds)?;
        let threshold_seconds = standing_wait_seconds(usual_seconds);
        let (served_rate, usual_rate) = (recent.flow.per_second(recent.flow.succeeded), baseline.rate);
        // A few heavy requests can raise a quiet route's mean as far, but not for long.
        let stays_far_slower =
            recent.is_far_slower && self.window.timeline.since(self.window.ago(LASTING_TIME)).all(|tick| !tick.calm);
        let sign = Sign::Choking { latency_seconds, usual_seconds, threshold_seconds, served_rate, usual_rate };
        (latency_seconds >= threshold_seconds && (served_rate < COLLAPSED_SHARE * usual_rate || stays_far_slower))
            .then(|| Signal::showing(sign))
    }

    fn configured(&self) -> Option<Approach<'_>> {
        let pool = &self.beliefs.pool;
        let (fit, size) = pool.fit.zip(pool.total.size).filter(|_| pool.is_configured())?;
        Some(Approach { is_configured: true, ..self.approach(fit, size) })
    }

    fn by_size(&self) -> Option<Signal> {
        if let Some(approach) = self.configured() {
            return approach.signal();
        }
        let (usual, load) = (self.calm.baseline()?, self.beliefs.pool.total.calm?);
        (self.by_limits(usual))
            .or_else(|| self.by_swings(&self.reading.jitter?, usual, load))
            .or_else(|| self.by_bend(load))
    }

    fn by_limits(&self, usual: &Baseline) -> Option<Signal> {
        let pool = Some(&self.beliefs.pool).filter(|pool| pool.bottleneck.is_some() && !self.can_grow)?;
        let slowdown = self.reading.latest.recent.flow.mean_latency_seconds()? / usual.latency_seconds?;
        (slowdown >= SLOWER || self.is_warned).then(|| self.approach(pool.fit?, pool.total.size?).signal())?
    }

    fn approach(&self, fit: Fit, size: Size) -> Approach<'_> {
        Approach {
            fit,
            size,
            is_configured: false,
            is_of_figures: true,
            fallen_to: Some(self.beliefs.pool.total.arrival_rate).filter(|_| self.beliefs.pool.total.has_fallen()),
            levels: &self.beliefs.pool.total.levels,
            baseline: self.calm.baseline(),
            timeout_seconds: self.beliefs.client_timeout.map(|timeout| timeout.value),
            tuning: self.window.tuning,
            is_warned: self.is_warned,
        }
    }

    fn supposing(&self, workers: f64, load: Load) -> Approach<'_> {
        let size = Size::Workers(workers);
        Approach { is_of_figures: false, ..self.approach(Fit::new(load, size), size) }
    }

    fn by_swings(&self, jitter: &LatencyJitter, usual: &Baseline, load: Load) -> Option<Signal> {
        let slowdown = Some(jitter.mean_seconds / usual.latency_seconds?).filter(|&slowdown| slowdown >= SLOWER)?;
        let slowing = jitter.slowing(usual.autocorrelation?);
        let restlessness =
            jitter.variance / (usual.relative_variance? * jitter.mean_seconds.powi(2)).max(jitter.independent_variance);
        let factor = slowing * restlessness;
        let is_restless = |least: f64| factor >= if self.is_warned { 1.0 } else { least };
        let by_lesson = || {
            let pool = Some(&self.beliefs.pool).filter(|pool| pool.bottleneck.is_none())?;
            let (fit, size) = pool.fit.zip(pool.total.size)?;
            is_restless(RESTLESS_IF_LEARNED).then(|| self.approach(fit, size).signal())?
        };
        let by_size_of_swings = || {
            let (excess, newest) =
                (jitter.variance - jitter.independent_variance, self.beliefs.pool.total.levels.newest()?);
            let is_wild = excess >= (WILD_SHARE * jitter.mean_seconds).powi(2) && slowdown >= WILD_SLOWER;
            let swing = TRIMMED_FACTOR * slowing * excess * newest.rate.powi(3) * jitter.interval_seconds;
            let approach =
                || self.supposing(Queue::with_swing(swing, newest.present, load.rough_variability()).workers, load);
            if is_restless(RESTLESS) { approach().signal() } else { is_wild.then(|| approach().trend())? }
        };
        let mut signal = by_lesson().or_else(by_size_of_swings)?;
        signal.signs.push(Sign::LatencySwings { slowdown, variance_factor: restlessness * slowdown.powi(2) });
        let usual = usual.autocorrelation.filter(|_| slowing > 1.0);
        signal.signs.extend(usual.map(|usual| Sign::SlowingDown { autocorrelation: jitter.autocorrelation, usual }));
        Some(signal)
    }

    fn by_bend(&self, load: Load) -> Option<Signal> {
        let [a, b, c, d] = self.beliefs.pool.total.levels.all()?.map(|level| level.rate);
        let is_growing = if self.is_warned { d > a } else { d >= GROWING_FACTOR * a && d > b && c > a };
        let Window { now, tuning, timeline, .. } = self.window;
        let flow = (is_growing && !self.beliefs.pool.total.is_shared)
            .then(|| timeline.calm_flow(tuning.paced(BEND_WINDOW), now))?;
        let (low, drift) = self.calm.blocks.lighter_than(flow.work_rate() / knee::MIN_LOAD_FACTOR)?;
        let error = (BEND_DRIFTS * drift).max(timeline.error_by_count(&flow));
        let high = Point { rate: flow.work_rate(), latency_seconds: flow.mean_latency_seconds()?, error };
        let (workers, _) = knee::workers(low, high, load.rough_variability(), MIN_BEND)?;

        let approach = self.supposing(workers, load);
        // A release that happens to meet growing load bends latency too, but without the swings.
        let steadiness = approach.fit.steadiness(self.reading.jitter);
        let mut signal = approach.trend().filter(|_| steadiness < TOO_STEADY_IF_LEARNED)?;
        let (bend, load_growth) = (high.latency_seconds / low.latency_seconds - 1.0, high.rate / low.rate - 1.0);
        signal.signs.push(Sign::LatencyBends { bend, least_bend: MIN_BEND, load_growth });
        Some(signal)
    }
}
