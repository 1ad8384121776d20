//! What one series says at each step of a round, using only its samples up to that step.
//!
//! A gauge gives its last value, and a counter its rate between its last two samples. Either stands until the next
//! sample is overdue. So a step's value is the same however the time is cut into rounds.

use std::ops::Range;

use crate::model::time::{SECOND, seconds};
use crate::model::{Millis, Sample};

/// Samples further apart give no rate: a failure is told from its twin within a couple of minutes, or not at all.
const LONGEST_INTERVAL: Millis = 90 * SECOND;
/// Beyond a quarter of the interval, for exporters that stamp their own samples.
const JITTER: Millis = 5 * SECOND;

/// The steps `first`, `first + step` and so on.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub first: Millis,
    pub step: Millis,
    pub count: usize,
}

/// What one sample says.
pub struct Reading {
    pub slots: Range<usize>,
    pub value: f64,
    /// Since the sample before. 0 if that is unknown.
    pub interval: Millis,
}

fn lifetime(interval: Millis) -> Millis {
    interval + interval / 4 + JITTER
}

/// How far before a step its samples may lie, if none are further apart than this.
pub fn reach(interval: Option<Millis>) -> Millis {
    let interval = interval.unwrap_or(LONGEST_INTERVAL);
    interval + lifetime(interval)
}

impl Slots {
    /// So that a set of them fits in a word.
    pub const MOST: usize = 64;

    pub fn time(self, slot: usize) -> Millis {
        self.first + self.step * slot as Millis
    }

    /// The first that is not before `time`.
    fn from(self, time: Millis) -> usize {
        ((time - self.first + self.step - 1).div_euclid(self.step).max(0) as usize).min(self.count)
    }

    pub fn gauge(self, samples: &[Sample]) -> impl Iterator<Item = Reading> {
        self.each(samples).map(|(before, sample, slots)| Reading {
            slots,
            value: sample.value,
            interval: before.map_or(0, |before| sample.time - before.time),
        })
    }

    /// Per second. A counter that has fallen was reset at an unknown time, and gives none.
    pub fn rates(self, samples: &[Sample]) -> impl Iterator<Item = Reading> {
        self.each(samples).filter_map(|(before, sample, slots)| {
            let (rise, interval) = before.map(|before| (sample.value - before.value, sample.time - before.time))?;
            Some(Reading { slots, value: rise / seconds(interval), interval })
        })
    }

    /// Each rise, at the one step at which it shows.
    pub fn events(self, samples: &[Sample]) -> impl Iterator<Item = Reading> {
        self.each(samples).filter_map(move |(before, sample, slots)| {
            let slot = self.from(sample.time);
            let is_own = sample.time > self.first - self.step && slot < self.count;
            let value = sample.value - before?.value;
            (is_own && value > 0.0).then_some(Reading { slots: slots.start..slot + 1, value, interval: 0 })
        })
    }

    /// Each sample with the one before it, if that is near enough, and the steps for which it stands.
    fn each(self, samples: &[Sample]) -> impl Iterator<Item = (Option<Sample>, Sample, Range<usize>)> {
        samples.iter().enumerate().map(move |(index, &sample)| {
            let before = index.checked_sub(1).map(|before| samples[before]);
            let before = before.filter(|before| (1..=LONGEST_INTERVAL).contains(&(sample.time - before.time)));
            let overdue = sample.time + before.map_or(LONGEST_INTERVAL, |before| lifetime(sample.time - before.time));
            let until = samples.get(index + 1).map_or(overdue, |next| next.time.min(overdue));
            (before, sample, self.from(sample.time)..self.from(until))
        })
    }
}
