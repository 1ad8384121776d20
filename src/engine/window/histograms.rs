//! The latency histogram of the latest calm window, kept in blocks.

use std::collections::VecDeque;

use crate::engine::tuning::Tuning;
use crate::model::time::floor_to;
use crate::model::{Histogram, Millis};
use crate::stats::shape;

#[derive(Debug, Default)]
pub struct Histograms {
    open: Option<Histogram>,
    open_since: Millis,
    closed: VecDeque<Histogram>,
    /// A whole window's, and its start.
    given: Option<(Millis, Histogram)>,
    scv: Option<f64>,
}

impl Histograms {
    /// While instances disagree on the bounds, as during a rollout, a block takes those that it saw first.
    pub fn observe(&mut self, histogram: &Histogram) {
        match &mut self.open {
            Some(open) => open.merge(histogram),
            None => self.open = Some(histogram.clone()),
        }
    }

    /// Takes the place of all blocks, if it was calm.
    pub fn observe_window(&mut self, start: Millis, histogram: &Histogram) {
        self.given = Some((start, histogram.clone()));
    }

    /// Closes the open block once its time is up, and keeps it if `calm_since` says that it was calm throughout.
    pub fn advance(&mut self, now: Millis, tuning: &Tuning, calm_since: impl Fn(Millis) -> bool) {
        if let Some((_, whole)) = self.given.take().filter(|(start, _)| calm_since(*start)) {
            *self = Self { scv: scv(&whole), ..Self::default() };
        }
        if floor_to(now, tuning.block()) <= self.open_since {
            return;
        }
        let start = std::mem::replace(&mut self.open_since, now);
        let Some(mut whole) = self.open.take().filter(|_| calm_since(start)) else { return };
        self.closed.retain(|block| block.bounds_seconds == whole.bounds_seconds);
        while self.closed.len() as i64 >= (tuning.window / tuning.block()).max(1) {
            self.closed.pop_front();
        }
        self.closed.push_back(whole.clone());
        self.closed.iter().rev().skip(1).for_each(|block| whole.merge(block));
        self.scv = scv(&whole);
    }

    /// Variance over squared mean, which stays true for longer than either.
    pub fn scv(&self) -> Option<f64> {
        self.scv
    }
}

fn scv(histogram: &Histogram) -> Option<f64> {
    shape::variance(histogram).map(|variance| variance / (histogram.sum_seconds / histogram.count()).powi(2))
}
