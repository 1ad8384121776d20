//! One scrape's increments and gauges, and the observation that they amount to.

use std::sync::Arc;

use super::attempts::{Attempts, Balance, ByOutcome, Counts};
use super::buckets::Buckets;
use super::metric::{AverageLatency, Role};
use super::preset::{Aborts, Preset};
use crate::model::time::seconds;
use crate::model::{Observation, Outcome, Span, Timing};

/// The gateway's own replies are taken to be instant. When they are this many times the rest, they are not.
const MOST_OWN_REPLIES: f64 = 20.0;

/// What one series measures.
#[derive(Clone, Copy, Debug, PartialEq)]
// There is one for every series.
#[repr(Rust, packed(2))]
pub struct Part {
    pub role: Role,
    /// `None` if it has no status.
    pub outcome: Option<Outcome>,
    /// A bucket's upper bound, in the gateway's unit.
    pub bound: f64,
}

#[derive(Debug, Default)]
pub struct Tally {
    counts: Counts,
    time_sums: Option<ByOutcome>,
    /// Latency without a status passes for that of successes, but cannot stand in for a count of them.
    has_unsorted_times: bool,
    buckets: Buckets,
    /// The series that count the latency of successes, and those that sum it. Each should have one of the other, and
    /// one for every bound.
    timed_series: usize,
    summed_series: usize,
    averages: Vec<f64>,
    queue_depth: Option<f64>,
    replicas: Option<f64>,
    ejections: Option<f64>,
}

/// What one scrape leaves for the next.
#[derive(Clone, Debug, Default)]
pub struct Carry {
    balance: Balance,
    average_seconds: Option<f64>,
    bounds_seconds: Arc<[f64]>,
}

impl Tally {
    pub fn add(&mut self, part: Part, amount: f64) {
        let (outcome, counts) = (part.outcome.unwrap_or(Outcome::Success), &mut self.counts);
        let slot = match part.role {
            Role::Responses => &mut counts.responses.get_or_insert_default()[outcome],
            Role::Proxied => &mut counts.proxied.get_or_insert_default()[outcome],
            Role::LatencyCount => {
                self.has_unsorted_times |= part.outcome.is_none();
                self.timed_series += usize::from(outcome.is_success());
                &mut counts.timed.get_or_insert_default()[outcome]
            }
            Role::LatencySum => {
                self.summed_series += usize::from(outcome.is_success());
                &mut self.time_sums.get_or_insert_default()[outcome]
            }
            Role::LatencyBucket => return self.buckets.add(part.bound, amount),
            Role::Arrivals => counts.arrivals.get_or_insert_default(),
            Role::Retries => counts.retries.get_or_insert_default(),
            Role::RetriedTimeouts => counts.retried_timeouts.get_or_insert_default(),
            Role::Ejections => self.ejections.get_or_insert_default(),
            Role::ClientAborts => counts.client_aborts.get_or_insert_default(),
            Role::Denied => counts.denied.get_or_insert_default(),
            Role::InFlight => counts.in_flight.get_or_insert_default(),
            Role::QueueDepth => self.queue_depth.get_or_insert_default(),
            Role::ReplicasUp => self.replicas.get_or_insert_default(),
            Role::Replicas => return self.replicas = Some(amount.max(self.replicas.unwrap_or(0.0))),
            Role::AverageLatency => return self.averages.push(amount),
            Role::Created => return,
        };
        *slot += amount;
    }

    /// Takes this scrape's gauges as the starting point, with no observation.
    pub fn restart(&self, preset: &Preset, carry: &mut Carry) {
        carry.balance.restart(self.counts.in_flight);
        carry.average_seconds = self.average_seconds(preset);
    }

    pub fn observation(mut self, span: Span, preset: &Preset, carry: &mut Carry) -> Observation {
        let counts = &self.counts;
        let ended =
            counts.responses.or(counts.timed.filter(|_| !self.has_unsorted_times && preset.aborts != Aborts::Untimed));
        let attempts = match ended {
            Some(ended) => counts.attempts(ended, seconds(span.length()), preset, &mut carry.balance),
            None => {
                carry.balance.restart(counts.in_flight);
                Attempts { arrivals: counts.arrivals, ..Attempts::default() }
            }
        };
        let unit = preset.latency.as_ref().map_or(1.0, |latency| latency.unit.seconds);
        let expired_wait = self.timing(unit, |all| all[Outcome::Abandoned] + all[Outcome::TimedOut]);
        let is_whole = self.buckets.total().is_some();
        let latency = self.backend_latency(&attempts, preset, unit);
        // The buckets differ from the count when some have just appeared or were dropped.
        let histogram = latency
            .filter(|latency| self.buckets.total() == Some(latency.count))
            .and_then(|latency| self.buckets.histogram(latency.sum_seconds, unit, &mut carry.bounds_seconds));
        let (histogram, near_timeout) = if is_whole { (histogram, None) } else { (None, histogram) };
        let latency = latency.or_else(|| self.unaveraged(&attempts, preset, carry));
        carry.average_seconds = self.average_seconds(preset);
        Observation {
            span,
            uncertain: false,
            arrivals: attempts.arrivals,
            outcomes: attempts.outcomes,
            retries: self.counts.retries,
            ejections: self.ejections,
            in_flight: self.counts.in_flight,
            queue_depth: self.queue_depth,
            replicas: self.replicas,
            latency,
            histogram,
            near_timeout,
            expired_wait,
        }
    }

    fn timing(&self, unit_seconds: f64, pick: impl Fn(&ByOutcome) -> f64) -> Option<Timing> {
        Some(Timing { count: pick(&self.counts.timed?), sum_seconds: pick(&self.time_sums?) * unit_seconds })
    }

    /// Of successes, without those that the gateway made itself. They are taken out of the buckets too.
    fn backend_latency(&mut self, attempts: &Attempts, preset: &Preset, unit_seconds: f64) -> Option<Timing> {
        let all =
            self.timing(unit_seconds, ByOutcome::successes).filter(|_| self.summed_series == self.timed_series)?;
        let (own, own_seconds) = if self.has_unsorted_times {
            (if preset.latency.as_ref()?.includes_own_replies { attempts.own_replies } else { 0.0 }, 0.0)
        } else {
            let errors = self.timing(unit_seconds, |all| all[Outcome::ClientError])?;
            let own = attempts.misfiled_own_replies.min(errors.count);
            (own, own * errors.mean_seconds().unwrap_or(0.0))
        };
        self.buckets.close(all.count, self.timed_series);
        self.buckets.remove_fastest(own);
        let rest = Timing { count: (all.count - own).max(0.0), sum_seconds: (all.sum_seconds - own_seconds).max(0.0) };
        (!self.has_unsorted_times || own <= MOST_OWN_REPLIES * rest.count).then_some(rest)
    }

    fn average_seconds(&self, preset: &Preset) -> Option<f64> {
        let AverageLatency { unit, rounded_up_to, .. } = preset.average_latency.as_ref()?;
        self.averages.iter().map(|gauge| (gauge - rounded_up_to / 2.0).max(0.0) * unit.seconds).reduce(|a, b| a + b)
    }

    /// The mean latency that would move the average from its last value to this one.
    ///
    /// The average itself remembers a storm for thousands of requests, which at a shed load is many minutes.
    fn unaveraged(&self, attempts: &Attempts, preset: &Preset, carry: &Carry) -> Option<Timing> {
        let count = attempts.outcomes.filter(|ended| ended.succeeded > 0.0)?.total() - attempts.refused;
        let kept = (1.0 - 1.0 / f64::from(preset.average_latency.as_ref()?.requests.get())).powf(count);
        let mean = (self.average_seconds(preset)? - kept * carry.average_seconds?) / (1.0 - kept);
        (count > 0.0).then(|| Timing { count, sum_seconds: count * mean.max(0.0) })
    }
}
