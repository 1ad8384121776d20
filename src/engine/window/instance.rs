//! One gateway process's view of one route, on its own scrape schedule.

use std::collections::VecDeque;

use super::cadence::Cadence;
use super::flow::{Flow, StoredFlow};
use super::frugal::push_frugally;
use crate::model::time::seconds;
use crate::model::{Millis, Observation};
use crate::stats::small::Small;

/// An instance is late once this many scrape intervals have passed: one, and half of another for jitter.
const LATE_AFTER_INTERVALS: f64 = 1.5;
/// The scrape interval is the shortest of this many recent ones, since lost scrapes only ever lengthen them.
const INTERVALS_FOR_SCHEDULE: usize = 4;

/// One scrape interval, kept for second-order statistics, which a common grid would distort.
#[derive(Clone, Copy, Debug)]
pub struct Scrape {
    pub end: Millis,
    pub length_millis: f64,
    /// Per second. `None` if the count is uncertain.
    pub attempt_rate: Option<f64>,
    pub timed: f64,
    /// NaN if nothing was timed.
    pub mean_latency_seconds: f64,
}

impl Scrape {
    pub fn mean_latency(&self) -> Option<f64> {
        /// A mean of fewer requests is mostly the luck of the draw.
        const MIN_TIMED: f64 = 5.0;
        (self.timed >= MIN_TIMED).then_some(self.mean_latency_seconds)
    }
}

/// What is differenced from one scrape to the next keeps seven digits, and the rest three.
#[derive(Clone, Copy, Debug)]
struct StoredScrape {
    /// The low bits. A window is far shorter than the 49 days in which they come round.
    end: u32,
    attempt_rate: f32,
    mean_latency_seconds: f32,
    length_millis: Small,
    timed: Small,
}

impl StoredScrape {
    #[inline]
    fn unpack(&self, newest_end: Millis) -> Scrape {
        Scrape {
            end: newest_end - Millis::from((newest_end as u32).wrapping_sub(self.end)),
            length_millis: self.length_millis.get().unwrap_or(0.0),
            attempt_rate: Some(self.attempt_rate.into()).filter(|rate: &f64| !rate.is_nan()),
            timed: self.timed.get().unwrap_or(0.0),
            mean_latency_seconds: self.mean_latency_seconds.into(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Instance {
    scrapes: VecDeque<StoredScrape>,
    newest_end: Millis,
    /// The latest known stretch of traffic, until the others are taken to have absorbed it.
    latest: Option<StoredFlow>,
    pub replicas: Option<f64>,
    /// What has come in since the last step.
    fresh: Option<StoredFlow>,
    cadence: Cadence,
}

impl Instance {
    pub fn observe(&mut self, observation: &Observation, client_timeout_seconds: Option<f64>) {
        let Some(span) = self.cadence.span_of(observation) else { return };
        let joined = (span != observation.span).then(|| Observation { span, ..observation.clone() });
        let observation = joined.as_ref().unwrap_or(observation);
        let flow = Flow::of(observation, client_timeout_seconds);
        self.fresh = Some(self.fresh.map_or(flow, |earlier| Flow::from(earlier).then(&flow)).into());
        self.replicas = observation.replicas;
        let scrape = StoredScrape {
            end: observation.span.end as u32,
            attempt_rate: if observation.uncertain { f32::NAN } else { flow.attempt_rate() as f32 },
            mean_latency_seconds: (flow.latency_seconds / flow.timed) as f32,
            length_millis: Small::new(observation.span.length() as f64),
            timed: Small::new(flow.timed),
        };
        push_frugally(&mut self.scrapes, scrape);
        self.newest_end = observation.span.end;
    }

    /// Oldest first.
    pub fn scrapes(&self) -> impl DoubleEndedIterator<Item = Scrape> + ExactSizeIterator {
        self.scrapes.iter().map(|stored| stored.unpack(self.newest_end))
    }

    /// Moves on to a new step, and returns how many seconds of new data there were.
    pub fn advance(&mut self, forget_before: Millis) -> f64 {
        let before = self.scrapes.len();
        while self.scrapes().next().is_some_and(|scrape| scrape.end <= forget_before) {
            self.scrapes.pop_front();
        }
        // One that has gone leaves its window to run out.
        if self.scrapes.len() < before && self.fresh.is_none() && 2 * self.scrapes.len() < self.scrapes.capacity() {
            self.scrapes.shrink_to_fit();
        }
        let fresh = self.fresh.take().filter(|&fresh| Flow::from(fresh).seconds > 0.0);
        self.latest = fresh.or(self.latest);
        fresh.map_or(0.0, |fresh| Flow::from(fresh).seconds)
    }

    /// One second of its latest traffic.
    pub fn level(&self) -> Flow {
        self.latest.map_or_else(Flow::default, |latest| Flow::from(latest).lasting(1.0))
    }

    pub fn forget_level(&mut self) {
        self.latest = None;
    }

    pub fn attempt_rate_since(&self, start: Millis) -> f64 {
        let rates = self.scrapes().rev().take_while(|one| one.end > start).filter_map(|one| one.attempt_rate);
        let (sum, count) = rates.fold((0.0, 0.0), |(sum, count), rate| (sum + rate, count + 1.0));
        if count > 0.0 { sum / count } else { self.level().attempts }
    }

    pub fn has_traffic(&self) -> bool {
        self.scrapes().rev().any(|one| one.attempt_rate != Some(0.0))
    }

    pub fn last_seen(&self) -> Millis {
        if self.scrapes.is_empty() { Millis::MIN } else { self.newest_end }
    }

    pub fn scrape_interval(&self) -> Millis {
        let recent = self.scrapes().rev().take(INTERVALS_FOR_SCHEDULE);
        recent.map(|scrape| scrape.length_millis as Millis).min().unwrap_or(0)
    }

    /// Whether it has reported too briefly for one that it replaced to have been missed yet.
    pub fn is_new(&self) -> bool {
        self.scrapes.len() as f64 <= LATE_AFTER_INTERVALS.ceil()
    }

    /// Lateness is judged against the newest sample of any instance, since the whole store may be behind.
    pub fn is_late(&self, newest_sample: Millis) -> bool {
        seconds(newest_sample.saturating_sub(self.last_seen())) > LATE_AFTER_INTERVALS * seconds(self.scrape_interval())
    }
}
