//! A route's recent traffic on the grid of steps, added up over its instances.
//!
//! Instances are scraped out of phase, so each step takes every instance's latest rates. A step at which no instance
//! has anything new leaves no tick: missing data is not zero.

use std::collections::VecDeque;
use std::sync::Arc;

use super::flow::{Flow, StoredFlow};
use super::frugal::push_frugally;
use super::histograms::Histograms;
use super::instance::Instance;
use crate::engine::tuning::Tuning;
use crate::model::time::seconds;
use crate::model::{Millis, Observation, Span};
use crate::stats::median;

/// A late instance is taken to be gone once the others carry this share of the traffic that all carried before.
const ABSORBED_SHARE: f64 = 0.95;
/// The level before an instance fell silent is the median of this many ticks.
const TICKS_FOR_LEVEL: usize = 5;
/// A stretch with fewer attempts is extended backwards before it is judged.
pub const MIN_ATTEMPTS_PER_INTERVAL: f64 = 10.0;
/// Scrape times jitter, so a stretch this close to the length wanted will do.
const LENGTH_TOLERANCE: f64 = 0.9;

#[derive(Clone, Copy, Debug)]
// A route has sixty.
#[repr(Rust, packed(2))]
pub struct Tick {
    pub time: Millis,
    flow: StoredFlow,
    /// Whether it may be learned from: no failure in it or next to it.
    pub calm: bool,
    /// Whether the interval that it ends was failing.
    pub failing: bool,
}

impl Tick {
    #[inline]
    pub fn flow(&self) -> Flow {
        self.flow.into()
    }
}

/// Which optional parts the route's latest observation had.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exports {
    pub outcomes: bool,
    pub in_flight: bool,
}

/// Consecutive ticks, merged until they are long and busy enough to judge.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub span: Span,
    pub flow: Flow,
}

#[derive(Debug, Default)]
pub struct Timeline {
    /// By name.
    pub instances: Vec<(Arc<str>, Instance)>,
    pub ticks: VecDeque<Tick>,
    pub histograms: Histograms,
    pub exports: Exports,
    /// From the start of the first observation to the end of the newest.
    pub seen: Option<Span>,
    pub coverage: f64,
    pub serving_instances: usize,
    pub scrape_interval: Millis,
    /// Since when the gateway has reported no healthy backend.
    pub no_replicas_since: Option<Millis>,
}

impl Timeline {
    pub fn observe(&mut self, instance: &Arc<str>, observation: &Observation, client_timeout_seconds: Option<f64>) {
        let span = observation.span;
        self.seen = Some(self.seen.map_or(span, |seen| Span::new(seen.start.min(span.start), seen.end.max(span.end))));
        self.exports.outcomes = observation.outcomes.is_some();
        self.exports.in_flight = observation.in_flight.is_some();
        let place = self.instances.binary_search_by(|(name, _)| name.cmp(instance)).unwrap_or_else(|place| {
            self.instances.insert(place, (instance.clone(), Instance::default()));
            place
        });
        self.instances[place].1.observe(observation, client_timeout_seconds);
        if let Some(histogram) = &observation.histogram {
            self.histograms.observe(histogram);
        }
    }

    /// Healthy backends, by the instance that knows of most. Each sees the same ones, so they are not added.
    pub fn replicas(&self) -> Option<f64> {
        let newest = self.seen?.end;
        let reporting = self.instances.iter().map(|(_, one)| one).filter(|instance| !instance.is_late(newest));
        reporting.filter_map(|instance| instance.replicas).reduce(f64::max)
    }

    /// The attempts per second of each instance after `start`. One that is late may still be serving, so its last rate
    /// stands until the others have taken it over.
    pub fn instance_rates(&self, start: Millis) -> impl Iterator<Item = f64> {
        let newest = self.seen.unwrap_or_default().end;
        let rate = move |one: &Instance| {
            if one.is_late(newest) { one.level().attempts } else { one.attempt_rate_since(start) }
        };
        self.instances.iter().map(move |(_, instance)| rate(instance))
    }

    /// Adds the tick for `now`, if there is new data, and says whether there was.
    pub fn advance(&mut self, now: Millis, workers: Option<f64>, tuning: &Tuning) -> bool {
        let forget_before = now - tuning.variability_window;
        while self.ticks.front().is_some_and(|tick| tick.time <= forget_before) {
            self.ticks.pop_front();
        }
        let fresh_seconds = self.instances.iter_mut().map(|(_, one)| one.advance(forget_before)).fold(0.0, f64::max);
        self.instances.retain(|(_, instance)| instance.scrapes().len() > 0);
        // Rollouts come and go.
        self.instances.shrink_to_fit();
        if self.instances.is_empty() || fresh_seconds == 0.0 {
            return false;
        }
        self.no_replicas_since = (self.replicas() == Some(0.0)).then(|| self.no_replicas_since.unwrap_or(now));
        let since_last = self.ticks.back().map_or(f64::MAX, |tick| seconds(now - tick.time));
        let duration = since_last.min(fresh_seconds.max(seconds(tuning.step)));
        let level = Flow { worker_seconds: workers.unwrap_or(0.0), ..self.level(tuning) };
        push_frugally(
            &mut self.ticks,
            Tick { time: now, flow: level.lasting(duration).into(), calm: true, failing: false },
        );
        true
    }

    /// One second of the whole route's traffic.
    ///
    /// A late instance may be unreachable and still serving, or gone with its traffic moved to the others. A new one
    /// may add traffic, or have taken over from one whose last rates still stand. In each case the level is put
    /// between the two readings, as close as it can be to the level before.
    fn level(&mut self, tuning: &Tuning) -> Flow {
        let seen = self.seen.unwrap_or_default();
        let reporting = || self.instances.iter().map(|(_, one)| one).filter(|instance| !instance.is_late(seen.end));
        let level = reporting().fold(Flow { seconds: 1.0, ..Flow::default() }, |sum, one| sum.beside(&one.level()));
        let newcomers: f64 = reporting().filter(|instance| instance.is_new()).map(|one| one.level().attempts).sum();
        self.serving_instances = reporting().filter(|one| one.has_traffic()).count().max(1);
        self.scrape_interval = reporting().map(Instance::scrape_interval).max().unwrap_or(0);

        let ticks = &self.ticks;
        let rate_until = |time: Millis| {
            let earlier = ticks.iter().rev().filter(|tick| tick.time <= time + tuning.step).take(TICKS_FOR_LEVEL);
            median(earlier.map(|tick| tick.flow().attempt_rate()))
        };
        let mut before = ticks.back().map_or(level.attempts, |tick| tick.flow().attempt_rate());
        let mut unseen = 0.0;
        for late in self
            .instances
            .iter_mut()
            .map(|(_, one)| one)
            .filter(|instance| instance.is_late(seen.end) && instance.level().attempts > 0.0)
        {
            let whole = rate_until(late.last_seen()).unwrap_or(0.0);
            if level.attempts >= ABSORBED_SHARE * whole {
                late.forget_level();
            } else {
                (before, unseen) = (whole, unseen + late.level().attempts);
            }
        }
        let least = newcomers.max(level.attempts - newcomers);
        let factor =
            if level.attempts > 0.0 { before.min(level.attempts + unseen).max(least) / level.attempts } else { 1.0 };
        self.coverage = if level.attempts == 0.0 && unseen > 0.0 { 0.0 } else { factor.recip().min(1.0) };
        level.times(factor)
    }

    pub fn since(&self, start: Millis) -> impl DoubleEndedIterator<Item = &Tick> + Clone {
        // From the end, where nearly all questions are about and the memory is warm.
        self.ticks.range(self.ticks.iter().rposition(|tick| tick.time <= start).map_or(0, |older| older + 1)..)
    }

    pub fn flow_since(&self, start: Millis) -> Flow {
        self.since(start).map(Tick::flow).sum()
    }

    /// The newest calm ticks up to `end` that add up to `length`, however far back they lie.
    pub fn calm_flow(&self, length: Millis, end: Millis) -> Flow {
        self.newest_calm(length, end).sum()
    }

    /// The mean number of workers over the same ticks, as far as it was known.
    pub fn calm_workers(&self, length: Millis) -> Option<f64> {
        let known = self.newest_calm(length, Millis::MAX).filter(|flow| flow.worker_seconds > 0.0);
        let flow: Flow = known.sum();
        (flow.seconds > 0.0).then(|| flow.per_second(flow.worker_seconds))
    }

    /// 0 stands for unknown.
    pub fn restate_workers(&mut self, workers: f64) {
        for tick in &mut self.ticks {
            tick.flow = Flow { worker_seconds: workers * tick.flow().seconds, ..tick.flow() }.into();
        }
    }

    fn newest_calm(&self, length: Millis, end: Millis) -> impl Iterator<Item = Flow> {
        let mut left = seconds(length);
        let calm = self.ticks.iter().rev().filter(move |tick| tick.calm && tick.time <= end).map(Tick::flow);
        calm.take_while(move |flow| {
            left -= flow.seconds;
            left + flow.seconds > 0.0
        })
    }

    /// The newest two stretches of the window that are long and busy enough to judge, newest first.
    pub fn last_two_intervals(&self, now: Millis, tuning: &Tuning) -> Option<[Interval; 2]> {
        let least_seconds = LENGTH_TOLERANCE * seconds(tuning.interval().max(self.scrape_interval));
        let mut ticks = self.since(now - tuning.window).rev();
        let mut next = || {
            let mut interval: Option<Interval> = None;
            for tick in ticks.by_ref() {
                let start = tick.time - (tick.flow().seconds * 1e3) as Millis;
                let so_far =
                    interval.get_or_insert(Interval { span: Span::new(start, tick.time), flow: Flow::default() });
                *so_far = Interval { span: Span::new(start, so_far.span.end), flow: so_far.flow.then(&tick.flow()) };
                let attempts = so_far.flow.attempts.max(so_far.flow.ended());
                if so_far.flow.seconds >= least_seconds && attempts >= MIN_ATTEMPTS_PER_INTERVAL {
                    return interval;
                }
            }
            None
        };
        Some([next()?, next()?])
    }

    /// The standard error of `flow`'s mean latency, as a share of it, if its requests were independent.
    pub fn error_by_count(&self, flow: &Flow) -> f64 {
        (self.histograms.scv().unwrap_or(1.0) / flow.timed).sqrt()
    }

    /// How many separate runs of failing ticks there have been after `start`.
    pub fn failing_spells_since(&self, start: Millis) -> usize {
        let failing = || self.since(start).map(|tick| tick.failing);
        failing().zip(std::iter::once(false).chain(failing())).filter(|&(now, before)| now && !before).count()
    }

    /// Notes whether the interval that the newest tick ends is failing.
    pub fn mark_newest(&mut self, is_failing: bool) {
        if let Some(tick) = self.ticks.back_mut() {
            tick.failing = is_failing;
        }
    }

    /// Closes the blocks of its own histograms and of `others`, keeping those that were calm throughout.
    pub fn close_histograms(&mut self, others: &mut Histograms, now: Millis, tuning: &Tuning) {
        let calm_since = |start| self.ticks.iter().all(|tick| tick.calm || tick.time <= start);
        self.histograms.advance(now, tuning, calm_since);
        others.advance(now, tuning, calm_since);
    }

    /// Keeps everything after `start` from being learned.
    pub fn disturb_since(&mut self, start: Millis) {
        self.ticks.iter_mut().rev().take_while(|tick| tick.time > start).for_each(|tick| tick.calm = false);
    }

    pub fn is_calm_since(&self, start: Millis) -> bool {
        self.since(start).all(|tick| tick.calm)
    }

    /// The ticks that cover any of `span`.
    pub fn during(&self, span: Span) -> impl Iterator<Item = &Tick> + Clone {
        let begins_in_time = move |tick: &&Tick| tick.time - ((tick.flow().seconds * 1e3) as Millis) < span.end;
        self.since(span.start).take_while(begins_in_time)
    }

    /// Whether the tick that took in a sample from this time is calm.
    pub fn was_calm_at(&self, time: Millis) -> bool {
        self.ticks.get(self.ticks.partition_point(|tick| tick.time < time)).is_some_and(|tick| tick.calm)
    }
}
