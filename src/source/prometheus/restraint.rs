//! What keeps this client from being a retry storm of its own.
//!
//! A query that fails quickly is tried again, but only from a budget that successes fill, so retries stay under a
//! tenth of the load. Once a read has failed, the server is left alone for a time that doubles, is jittered so that
//! daemons fall out of step, and is never shorter than the server asked for.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

/// The retries that can be saved up, and what each success adds to them.
const MOST_RETRIES: f64 = 3.0;
const RETRY_PER_SUCCESS: f64 = 0.1;
/// Longer than a connection takes to be replaced, and short beside a step.
const RETRY_DELAY: Duration = Duration::from_millis(400);
/// In steps. A server that is back is noticed within a minute.
const LONGEST_REST: u32 = 4;
/// A server that asks for more is asked again all the same: blindness has its price too.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub struct Restraint {
    step: Duration,
    retries: f64,
    failed_reads: u32,
    rest_until: Option<Instant>,
    /// The part of that rest that the server asked for.
    told_until: Option<Instant>,
}

impl Restraint {
    pub fn new(step: Duration) -> Self {
        Self { step, retries: MOST_RETRIES, failed_reads: 0, rest_until: None, told_until: None }
    }

    pub fn note_answer(&mut self) {
        self.retries = (self.retries + RETRY_PER_SUCCESS).min(MOST_RETRIES);
    }

    /// How long to wait before a query is tried again. `None` if it must not be.
    pub fn spend_retry(&mut self) -> Option<Duration> {
        (self.retries >= 1.0 && self.failed_reads == 0).then(|| {
            self.retries -= 1.0;
            jittered(RETRY_DELAY)
        })
    }

    /// `header` is a count of seconds, or a date.
    pub fn note_retry_after(&mut self, header: &str, now: Instant) {
        let until_date = || httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok();
        let wait = header.trim().parse().ok().map(Duration::from_secs).or_else(until_date);
        self.told_until = self.told_until.max(wait.map(|wait| now + wait.min(LONGEST_RETRY_AFTER)));
        self.rest_until = self.rest_until.max(self.told_until);
    }

    pub fn is_told_to_wait(&self, now: Instant) -> bool {
        self.told_until.is_some_and(|until| until > now)
    }

    pub fn note_read(&mut self, has_succeeded: bool, now: Instant) {
        self.failed_reads = if has_succeeded { 0 } else { self.failed_reads.saturating_add(1) };
        if let Some(doublings) = self.failed_reads.checked_sub(1) {
            let rest = jittered(self.step * 2u32.saturating_pow(doublings).min(LONGEST_REST));
            self.rest_until = self.rest_until.max(Some(now + rest));
        }
    }

    /// Until when the server is to be left alone, if it is.
    pub fn rest_until(&self, now: Instant) -> Option<Instant> {
        self.rest_until.filter(|&until| until > now)
    }
}

/// Between half of it and all.
fn jittered(length: Duration) -> Duration {
    length.mul_f64(0.5 + 0.5 * RandomState::new().hash_one(()) as f64 / u64::MAX as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: Duration = Duration::from_secs(15);

    #[test]
    fn retries_stay_under_a_tenth_of_the_successes() {
        let mut restraint = Restraint::new(STEP);
        let retries = (0..1000).filter_map(|_| {
            restraint.note_answer();
            restraint.spend_retry()
        });
        assert!((100..=103).contains(&retries.count()));
    }

    #[test]
    fn rests_double_up_to_a_limit_and_differ_between_daemons() {
        let (now, mut restraint) = (Instant::now(), Restraint::new(STEP));
        let mut rests = Vec::new();
        for (round, steps) in (0..).zip([1, 2, 4, 4, 4]) {
            let now = now + 10 * round * STEP;
            restraint.note_read(false, now);
            let rest = restraint.rest_until(now).unwrap() - now;
            assert!((STEP * steps / 2..=STEP * steps).contains(&rest), "{rest:?}");
            rests.push(rest);
        }
        assert_ne!(rests[3], rests[4]);
        assert_eq!(restraint.spend_retry(), None, "a server that is down gets no second tries");
    }

    #[test]
    fn retry_after_is_obeyed_within_reason() {
        let now = Instant::now();
        let rest = |header: &str| {
            let mut restraint = Restraint::new(STEP);
            restraint.note_retry_after(header, now);
            restraint.rest_until(now).map(|until| (until - now).as_secs())
        };
        let headers = ["90", "18446744073709551615", "Fri, 31 Dec 9999 23:59:59 GMT", "soon"];
        assert_eq!(headers.map(rest), [Some(90), Some(300), Some(300), None]);
    }
}
