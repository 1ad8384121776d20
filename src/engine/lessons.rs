//! Learning what nobody configures.
//!
//! - The **timeout** is the wait at which expired attempts pile up.
//! - The **attempts** are the rise over earlier demand, early in a storm, when every attempt fails.
//! - The **workers** come from a [`knee`], or from the throughput of a backend that a storm keeps busy, which assumes
//!   that dead work costs what live work does.
//! - The **slowdown under backlog** is capacity over that throughput, where the cause is known to have ended.

use std::collections::VecDeque;

use super::beliefs::{TOO_STEADY_IF_LEARNED, steadiness};
use super::feedback::COPING_SHARE;
use super::figures::DEMAND_ERROR;
use super::flow::Flow;
use super::incident::{Loop, Stage};
use super::judge::Judge;
use super::knee::{self, Point};
use super::memory::Memory;
use super::pool::Pool;
use super::symptoms::Symptoms;
use super::timeline::Tick;
use super::workload::{Fit, Size};
use crate::model::time::{HOUR, MINUTE};
use crate::model::{Finding, Learned, Lesson, Millis};
use crate::stats::{median, quantile};

/// Deployments change, so a lesson that is not seen again is forgotten. Sizes change most often.
const LESSON_LIFETIME: Millis = 30 * 24 * HOUR;
const WORKERS_LIFETIME: Millis = 26 * HOUR;
/// A finding stands against one half as certain that agrees with it for this long.
const PRECEDENCE: Millis = HOUR;
/// A finding with a larger standard error is not worth having.
const MAX_ERROR: f64 = 0.2;

/// How many recent values of a quantity are kept, and how many must agree.
const SAMPLES_KEPT: usize = 8;
const MIN_SAMPLES: usize = 4;
/// They agree if their middle half lies within this share.
const AGREEMENT: f64 = 0.2;
/// A wait that counts as a timeout is at least this many usual latencies.
const TIMEOUT_LATENCIES: f64 = 3.0;
/// Gateways time a wait to about this share.
const TIMEOUT_ERROR: f64 = 0.005;
/// After this much of a storm, the earlier demand no longer says what demand is.
const ATTEMPTS_WITHIN: Millis = 3 * MINUTE;
/// Throughput is the capacity only if it is this far above the calm load. Otherwise the backend may still be slow.
const ABOVE_CALM_LOAD: f64 = 1.15;
/// Service drifts by about this share between a calm window and a storm.
const SERVICE_DRIFT: f64 = 0.02;
/// With one or two workers, latency hardly tells how many, but the capacity is known all the same and worth keeping.
const MAX_SPLIT_ERROR: f64 = 0.18;
/// A knee needs latency to rise by this share, and to swing this many times more than usual, as a release does not.
const KNEE_RISE: f64 = 0.12;
const KNEE_UNREST_FACTOR: f64 = 2.0;
/// Its higher load is the traffic of this long, which must stay within this share and this many deviations.
const KNEE_WINDOW: Millis = 3 * MINUTE;
const LEVEL_SHARE: f64 = 0.08;
const LEVEL_Z: f64 = 3.0;

#[derive(Debug, Default)]
struct Samples(VecDeque<f64>);

impl Samples {
    /// Adds a value, and returns the median and its standard error as a share, if the values agree.
    fn add(&mut self, value: f64) -> Option<(f64, f64)> {
        if self.0.len() == SAMPLES_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(value);
        let values = || self.0.iter().copied();
        let middle = median(values()).filter(|_| self.0.len() >= MIN_SAMPLES)?;
        let spread = (quantile(values(), 0.75)? - quantile(values(), 0.25)?) / middle;
        // For normal values, the median's standard error is about the interquartile range over √n.
        (spread <= AGREEMENT).then(|| (middle, spread / (self.0.len() as f64).sqrt()))
    }
}

#[derive(Debug, Default)]
pub struct Student {
    waits: Samples,
    rises: Samples,
    drains: Samples,
    /// The end of the last beat that was studied, so that none is counted twice.
    studied: Millis,
}

impl Student {
    /// `pool` is as configured.
    pub fn study(&mut self, judge: &Judge<'_>, pool: &Pool, memory: &mut Memory) {
        let now = judge.now;
        if !judge.reading.has_new_data || now - self.studied < judge.tuning.beat().max(judge.timeline.scrape_interval) {
            return;
        }
        self.studied = now;
        let newest = &judge.reading.beats[0];
        let found = [
            (Lesson::ClientTimeout, self.timeout(newest, memory)),
            (Lesson::ClientAttempts, self.attempts(judge, memory)),
            (Lesson::Workers, knee(judge, pool, memory)),
        ];
        let under_backlog = self.under_backlog(judge, pool, memory);
        for (lesson, (value, error)) in
            found.into_iter().filter_map(|(lesson, found)| Some((lesson, found?))).chain(under_backlog)
        {
            note(&mut memory.learned, lesson, Finding { value, error, time: now });
        }
        forget(judge, pool, &mut memory.learned);
    }

    fn timeout(&mut self, newest: &Symptoms, memory: &Memory) -> Option<(f64, f64)> {
        let flow = newest.flow;
        // A few aborts at a time may be a mix of hang-ups and timeouts, so only those that agree are believed.
        let by_gauge =
            newest.wait_seconds.filter(|_| newest.standing_queue && flow.abandoned + flow.timed_out > flow.succeeded);
        let wait = flow.mean_expired_wait_seconds().or(by_gauge)?;
        let is_long = wait >= TIMEOUT_LATENCIES * memory.usual()?.latency_seconds?;
        let (timeout, error) = is_long.then(|| self.waits.add(wait))??;
        Some((timeout, error.hypot(TIMEOUT_ERROR)))
    }

    fn attempts(&mut self, judge: &Judge<'_>, memory: &Memory) -> Option<(f64, f64)> {
        let Some(incident) =
            memory.incident.as_ref().filter(|incident| matches!(incident.stage, Stage::Sustained(Loop::Retries, _)))
        else {
            self.rises = Samples::default();
            return None;
        };
        let flow = judge.reading.beats[0].flow;
        let is_early = judge.now - incident.since <= judge.tuning.paced(ATTEMPTS_WITHIN);
        let rise = flow.attempt_rate()
            / flow.gateway_amplification()
            / incident.demand_rate.filter(|_| is_early && !incident.follows_lull)?;
        let (rise, error) = self.rises.add(rise)?;
        Some((rise.round().max(1.0), error.hypot(DEMAND_ERROR).max((rise.round() / rise).ln().abs())))
    }

    fn under_backlog(&mut self, judge: &Judge<'_>, pool: &Pool, memory: &Memory) -> Option<(Lesson, (f64, f64))> {
        let stage = memory.incident.as_ref().map(|incident| &incident.stage);
        let (Some(Stage::Sustained(kind, _)), Some(drain)) = (stage, judge.reading.beats[0].drain_rate) else {
            self.drains = Samples::default();
            return None;
        };
        let (drain, error) = self.drains.add(drain).filter(|_| judge.profile.settings.pool.is_none())?;
        if *kind == Loop::Backlog {
            let capacity = pool.capacity()?;
            return Some((Lesson::BacklogSlowdown, ((capacity.rate / drain).max(1.0), error.hypot(capacity.error))));
        }
        // A backend that is slower than its configured size may still be under the cause, or slowed by the backlog.
        if pool.capacity().is_some_and(|capacity| drain < COPING_SHARE * capacity.rate) {
            return None;
        }
        let calm = memory.calm.filter(|calm| drain >= ABOVE_CALM_LOAD * calm.rate)?;
        let fit = Fit::new(calm, Size::CapacityRate(drain));
        let split_error = fit.service_error(Size::CapacityRate(drain)).min(MAX_SPLIT_ERROR);
        Some((Lesson::Workers, (fit.queue.workers, error.hypot(SERVICE_DRIFT).hypot(split_error))))
    }
}

/// In a pool, latency bends with the other routes' load too.
fn knee(judge: &Judge<'_>, pool: &Pool, memory: &Memory) -> Option<(f64, f64)> {
    let jitter = judge.reading.jitter.filter(|_| judge.profile.settings.pool.is_none() && !memory.is_failing())?;
    if jitter.unrest() < KNEE_UNREST_FACTOR * memory.usual()?.unrest? {
        return None;
    }
    let flow = level_flow(judge)?;
    let high = Point { rate: flow.work_rate(), latency_seconds: flow.mean_latency_seconds()?, error: 0.0 };
    let (low, drift) = memory.baseline.lighter_than(high.rate / knee::MIN_LOAD_FACTOR)?;
    let high = Point { error: drift.max(jitter.error_of_mean(&flow)), ..high };
    let (workers, error) = knee::workers(low, high, memory.calm?.rough_variability(), KNEE_RISE)?;
    let tried = pool.with_learned(Finding { value: workers, error, time: judge.now });
    (steadiness(judge, &tried) < TOO_STEADY_IF_LEARNED / 2.0).then_some((workers, error))
}

/// The latest traffic, if it was calm and at one level. A mean over two levels would look like a sharper knee.
fn level_flow(judge: &Judge<'_>) -> Option<Flow> {
    let start = judge.now - judge.tuning.paced(KNEE_WINDOW);
    let flow = judge.timeline.flow_since(start);
    let is_level = |tick: &Tick| {
        let expected = flow.attempt_rate() * tick.flow().seconds;
        tick.calm && (tick.flow().attempts - expected).abs() <= LEVEL_SHARE * expected + LEVEL_Z * expected.sqrt()
    };
    judge.timeline.since(start).all(is_level).then_some(flow)
}

fn forget(judge: &Judge<'_>, pool: &Pool, learned: &mut Learned) {
    for lesson in Lesson::ALL {
        let lifetime = if lesson == Lesson::Workers { WORKERS_LIFETIME } else { LESSON_LIFETIME };
        learned[lesson].take_if(|finding| judge.now - finding.time > lifetime);
    }
    learned[Lesson::Workers]
        .take_if(|workers| steadiness(judge, &pool.with_learned(*workers)) >= TOO_STEADY_IF_LEARNED);
}

fn note(learned: &mut Learned, lesson: Lesson, new: Finding) {
    let stands = |old: Finding| {
        let agrees = (old.value / new.value).ln().abs() <= old.error.hypot(new.error);
        2.0 * old.error < new.error && agrees && new.time - old.time < PRECEDENCE
    };
    if new.error <= MAX_ERROR && !learned[lesson].is_some_and(stands) {
        learned[lesson] = Some(new);
    }
}
