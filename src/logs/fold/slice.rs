//! A few seconds of one route's requests, added up as a gateway's metrics would have them.

use std::sync::{Arc, LazyLock};

use crate::model::{Histogram, Observation, Outcome, Outcomes, Request, Span, Timing};
use crate::stats::sketch::{log_bucket, log_bucket_start};

/// Four buckets to each doubling, from half a millisecond to four minutes.
const BITS_PER_DOUBLING: u32 = 2;
const LEAST_SECONDS: f64 = 1.0 / 2048.0;
const BUCKETS: usize = 77;

static BOUNDS: LazyLock<Arc<[f64]>> = LazyLock::new(|| {
    (1..BUCKETS)
        .map(|bucket| log_bucket_start(bucket, LEAST_SECONDS, BITS_PER_DOUBLING))
        .chain([f64::INFINITY])
        .collect()
});

#[derive(Debug, Default)]
pub struct Slice {
    attempts: f64,
    retries: f64,
    outcomes: Outcomes,
    latency: Timing,
    buckets: Vec<f64>,
    expired_wait: Timing,
    pub service: Timing,
}

impl Slice {
    pub fn add(&mut self, request: &Request) {
        self.attempts += 1.0 + f64::from(request.retries);
        self.retries += f64::from(request.retries) + f64::from(request.is_repeat);
        self.outcomes.timed_out += f64::from(request.retried_timeouts);
        self.outcomes.failed += f64::from(request.retries - request.retried_timeouts);
        self.outcomes.unknown += f64::from(request.is_outcome_unknown());
        let (count, timing) = match request.outcome {
            Some(Outcome::Failed | Outcome::Refused) => (&mut self.outcomes.failed, None),
            Some(Outcome::TimedOut) => (&mut self.outcomes.timed_out, Some(&mut self.expired_wait)),
            Some(Outcome::Abandoned) => (&mut self.outcomes.abandoned, Some(&mut self.expired_wait)),
            _ => (&mut self.outcomes.succeeded, Some(&mut self.latency)),
        };
        *count += 1.0;
        let Some((timing, seconds)) = timing.zip(request.latency_seconds()) else { return };
        timing.add(Timing { count: 1.0, sum_seconds: seconds });
        if request.may_have_succeeded() {
            self.buckets.resize(BUCKETS, 0.0);
            self.buckets[log_bucket(seconds, LEAST_SECONDS, BITS_PER_DOUBLING).min(BUCKETS - 1)] += 1.0;
        }
    }

    pub fn into_observation(self, span: Span, has_outcomes: bool) -> Observation {
        let histogram =
            Histogram { bounds_seconds: BOUNDS.clone(), counts: self.buckets, sum_seconds: self.latency.sum_seconds };
        Observation {
            span,
            // With outcomes, what ended stands in: to the engine, arrivals that differ from it are hanging.
            arrivals: (!has_outcomes).then_some(self.attempts),
            outcomes: has_outcomes.then_some(self.outcomes),
            retries: Some(self.retries),
            latency: Some(self.latency),
            histogram: Some(histogram).filter(|histogram| !histogram.counts.is_empty()),
            expired_wait: Some(self.expired_wait),
            ..Observation::default()
        }
    }
}
