//! Cumulative buckets from several series, added up into one histogram.

use std::sync::Arc;

use crate::model::Histogram;

/// A sum of rates is rounded differently for each bucket, by about this share.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
struct Bucket {
    bound: f64,
    /// Cumulative.
    count: f64,
    /// How many series gave it.
    series: usize,
}

/// By ascending bound, in the gateway's unit.
#[derive(Clone, Debug, Default)]
pub struct Buckets(Vec<Bucket>);

impl Buckets {
    pub fn add(&mut self, bound: f64, count: f64) {
        let place = self.0.partition_point(|bucket| bucket.bound < bound);
        if self.0.get(place).is_none_or(|bucket| bucket.bound != bound) {
            self.0.insert(place, Bucket { bound, count: 0.0, series: 0 });
        }
        self.0[place].count += count;
        self.0[place].series += 1;
    }

    /// The count of the open bucket, if that was read.
    pub fn total(&self) -> Option<f64> {
        self.0.last().filter(|last| last.bound == f64::INFINITY).map(|open| open.count)
    }

    /// Lets the count of this many series stand in for an open bucket that was not read.
    pub fn close(&mut self, count: f64, series: usize) {
        if !self.0.is_empty() && self.total().is_none() {
            self.0.push(Bucket { bound: f64::INFINITY, count, series });
        }
    }

    pub fn remove_fastest(&mut self, requests: f64) {
        self.0.iter_mut().for_each(|bucket| bucket.count = (bucket.count - requests).max(0.0));
    }

    /// A bound that some series lack is left out, or their requests would all pass for slower than it.
    fn shared(&self) -> impl Iterator<Item = &Bucket> + Clone {
        let all = self.total().and(self.0.last()).map(|open| open.series);
        self.0.iter().filter(move |bucket| Some(bucket.series) == all)
    }

    pub fn bounds(&self) -> impl Iterator<Item = f64> + Clone {
        self.shared().map(|bucket| bucket.bound)
    }

    /// `None` if the buckets do not add up, as while instances disagree on the bounds. `bounds_seconds` are those of
    /// the last histogram, which are shared with it while they stay the same.
    pub fn histogram(&self, sum_seconds: f64, unit_seconds: f64, bounds_seconds: &mut Arc<[f64]>) -> Option<Histogram> {
        let (mut below, slack) = (0.0, ROUNDING * self.total()?);
        let own = self.shared().map(|bucket| bucket.count - std::mem::replace(&mut below, bucket.count));
        let counts = own.map(|count| (count >= -slack).then_some(if count > slack { count } else { 0.0 }));
        let counts = counts.collect::<Option<_>>()?;
        let bounds = self.bounds().map(|bound| bound * unit_seconds);
        if !bounds.clone().eq(bounds_seconds.iter().copied()) {
            *bounds_seconds = bounds.collect();
        }
        Some(Histogram { bounds_seconds: bounds_seconds.clone(), counts, sum_seconds })
    }
}
