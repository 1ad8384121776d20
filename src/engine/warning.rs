//! The early warning, with or without a configured size.
//!
//! Where nobody has said how large the queue is, three signs can each suggest a size, which is then held against the
//! [`edge`](super::edge) as a configured one would be:
//!
//! - a size that was learned, believed only while latency is up and more restless than usual;
//! - the size that would make latency swing as it does, once its variance, or its autocorrelation, is well above
//!   the usual;
//! - the size that would bend latency upwards as it has just begun to, while load grows. A large pool shows nothing
//!   else until its last few minutes.
//!
//! A slower release gives none of them: it scales latency, and leaves its swings in proportion.

use super::baseline::Usual;
use super::beliefs::{Beliefs, TOO_STEADY_IF_LEARNED};
use super::edge::{Approach, Signal};
use super::incident::{COLLAPSED_SHARE, Streak};
use super::judge::Judge;
use super::knee::{self, Point};
use super::memory::Memory;
use super::symptoms::{STANDING_LATENCIES, STANDING_MIN_SECONDS};
use super::variability::{LatencyJitter, TRIMMED_FACTOR};
use super::workload::{Fit, Load, Size};
use crate::model::time::{MINUTE, SECOND};
use crate::model::words::{duration, number, percent, rate};
use crate::model::{Evidence, Millis};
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

const FAR_SLOWER_HOLD: Millis = 3 * MINUTE;

/// A warning needs its signal for this long, and outlasts it by this long.
const RAISE_HOLD: Millis = 15 * SECOND;
const CLEAR_HOLD: Millis = 2 * MINUTE;
/// A creep pauses now and then, so while utilization is known not to have fallen, a warning stands for longer.
const PLATEAU_HOLD: Millis = 6 * MINUTE;

/// Turns a flickering signal into a steady warning.
#[derive(Debug, Default)]
pub struct Warning {
    streak: Streak,
    /// The last signal, and its time.
    standing: Option<(Signal, Millis)>,
}

impl Warning {
    pub fn update(&mut self, judge: &Judge<'_>, beliefs: &Beliefs, memory: &Memory) -> Option<&Signal> {
        let (now, tuning) = (judge.now, judge.tuning);
        let signs = Signs { judge, beliefs, memory, is_warned: self.standing.is_some() };
        let signal = signs.signal();
        let held = self.streak.update(signal.is_some(), now).is_some_and(|length| length >= tuning.paced(RAISE_HOLD));
        let hold =
            || if signs.configured().is_some_and(|known| known.is_still_close()) { PLATEAU_HOLD } else { CLEAR_HOLD };
        self.standing = match signal {
            Some(signal) if held || self.standing.is_some() => Some((signal, now)),
            _ => self.standing.take().filter(|(_, time)| now - time < tuning.paced(hold())),
        };
        self.standing.as_ref().map(|(signal, _)| signal)
    }
}

struct Signs<'a> {
    judge: &'a Judge<'a>,
    beliefs: &'a Beliefs,
    memory: &'a Memory,
    is_warned: bool,
}

impl Signs<'_> {
    fn signal(&self) -> Option<Signal> {
        self.by_size().or_else(|| self.by_choking())
    }

    /// Clients that wait however long it takes hide a failure as slowness: few are served, and each very late.
    fn by_choking(&self) -> Option<Signal> {
        let (flow, usual) = (self.judge.reading.recent.flow, self.memory.usual()?);
        let (latency, usual_latency) = flow.mean_latency_seconds().zip(usual.latency_seconds)?;
        let (threshold, served) =
            ((STANDING_LATENCIES * usual_latency).max(STANDING_MIN_SECONDS), flow.per_second(flow.succeeded));
        // A few heavy requests can raise a quiet route's mean as far, but not for long.
        let Judge { now, tuning, timeline, reading, .. } = self.judge;
        let stays_far_slower =
            reading.recent.is_far_slower && timeline.since(now - tuning.paced(FAR_SLOWER_HOLD)).all(|tick| !tick.calm);
        (latency >= threshold && (served < COLLAPSED_SHARE * usual.rate || stays_far_slower)).then(|| {
            let sentence = format!(
                "Replies take {} against a usual {}, and throughput is {} against a usual {}.",
                duration(latency),
                duration(usual_latency),
                rate(served),
                rate(usual.rate)
            );
            Signal { evidence: vec![Evidence::compared("choking", latency, threshold, sentence)], seconds_left: None }
        })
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
        let (usual, load) = (self.memory.usual()?, self.beliefs.pool.total.calm?);
        self.judge.reading.jitter.and_then(|jitter| self.by_swings(&jitter, usual, load)).or_else(|| self.by_bend(load))
    }

    fn approach(&self, fit: Fit, size: Size) -> Approach<'_> {
        Approach {
            fit,
            size,
            is_configured: false,
            levels: &self.beliefs.pool.total.levels,
            usual: self.memory.usual(),
            timeout_seconds: self.beliefs.client_timeout.map(|timeout| timeout.value),
            tuning: self.judge.tuning,
            is_warned: self.is_warned,
        }
    }

    fn supposing(&self, workers: f64, load: Load) -> Approach<'_> {
        let size = Size::Workers(workers);
        self.approach(Fit::new(load, size), size)
    }

    fn by_swings(&self, jitter: &LatencyJitter, usual: &Usual, load: Load) -> Option<Signal> {
        let slowdown = Some(jitter.mean_seconds / usual.latency_seconds?).filter(|&slowdown| slowdown >= SLOWER)?;
        let slowing = jitter.slowing(usual.autocorrelation?);
        let unrest = jitter.variance / (usual.unrest? * jitter.mean_seconds.powi(2)).max(jitter.independent_variance);
        let factor = slowing * unrest;
        let is_restless = |least: f64| factor >= if self.is_warned { 1.0 } else { least };
        let by_lesson = || {
            let (fit, size) = self.beliefs.pool.fit.zip(self.beliefs.pool.total.size)?;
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
        let variance_factor = unrest * slowdown.powi(2);
        let sentence = format!(
            "That is inferred: latency is up {}, and its variance from scrape to scrape is {}× the usual.",
            percent(slowdown - 1.0),
            number(variance_factor),
        );
        signal.evidence.push(Evidence::stated("latency_swings", sentence).observing(Some(variance_factor)));
        if let Some(usual) = usual.autocorrelation.filter(|_| slowing > 1.0) {
            let sentence = format!(
                "It recovers more slowly too: its autocorrelation is {:.2}, against a usual {usual:.2}.",
                jitter.autocorrelation
            );
            signal.evidence.push(Evidence::compared("slowing_down", jitter.autocorrelation, usual, sentence));
        }
        Some(signal)
    }

    fn by_bend(&self, load: Load) -> Option<Signal> {
        let [a, b, c, d] = self.beliefs.pool.total.levels.all()?.map(|level| level.rate);
        let is_growing = if self.is_warned { d > a } else { d >= GROWING_FACTOR * a && d > b && c > a };
        let Judge { timeline, tuning, profile, .. } = self.judge;
        let flow =
            (is_growing && profile.settings.pool.is_none()).then(|| timeline.calm_flow(tuning.paced(BEND_WINDOW)))?;
        let (low, drift) = self.memory.baseline.lighter_than(flow.work_rate() / knee::MIN_LOAD_FACTOR)?;
        let error = (BEND_DRIFTS * drift).max(timeline.error_by_count(&flow));
        let high = Point { rate: flow.work_rate(), latency_seconds: flow.mean_latency_seconds()?, error };
        let (workers, _) = knee::workers(low, high, load.rough_variability(), MIN_BEND)?;

        let approach = self.supposing(workers, load);
        // A release that happens to meet growing load bends latency too, but without the swings.
        let steadiness = self.judge.reading.jitter.map_or(0.0, |jitter| approach.fit.steadiness(&jitter));
        let mut signal = approach.trend().filter(|_| steadiness < TOO_STEADY_IF_LEARNED)?;
        let bend = high.latency_seconds / low.latency_seconds - 1.0;
        let sentence = format!(
            "That is inferred: latency has risen {} as load grew {}.",
            percent(bend),
            percent(high.rate / low.rate - 1.0)
        );
        signal.evidence.push(Evidence::compared("latency_bends", bend, MIN_BEND, sentence));
        Some(signal)
    }
}
