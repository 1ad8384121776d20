//! Whether a failure would outlive its cause, and whether that cause is still there.
//!
//! Errors alone are no storm. Goodput must have collapsed behind a standing queue, and then one of two loops must show:
//!
//! - **Retries.** Amplified attempts alone exceed what a well backend gets through. That is taken to be its capacity,
//!   which assumes that it works on requests whose clients have left. Without a known capacity, they must be well above
//!   the most that it has served, and it must not be plainly too slow for fresh demand alone.
//! - **Backlog.** A surge has visibly passed, and the failure has outlasted the time that its backlog needs to drain.

use super::baseline::Usual;
use super::incident::{Incident, Loop, Stage};
use super::pool::Capacity;
use super::symptoms::{FAILING_SHARE, Symptoms};
use super::tuning::Tuning;
use crate::model::time::{MINUTE, SECOND, seconds};
use crate::model::words::{duration, number, rate};
use crate::model::{Evidence, Millis, RouteSettings, Trigger};

/// Attempts must exceed capacity by more than the error of either.
pub const OVER_CAPACITY: f64 = 1.1;
/// With no capacity known, a backend is taken to manage this many times the most that it has served.
pub const ASSUMED_SPARE_FACTOR: f64 = 1.35;
/// A backend that drains this share of fresh demand would cope without the retries.
pub const COPING_SHARE: f64 = 0.9;
/// One that drains less may be slowed by the backlog, or by a cause that would explain it all. Down to this share,
/// that is settled by waiting for longer than most slowdowns last.
const SLOWED_SHARE: f64 = 0.6;
const SLOWED_HOLD: Millis = 90 * SECOND;
/// A queue that refuses nothing may be dropping expired work, and then ends with a short cause. It is given this long.
const SHORT_HOLD: Millis = 45 * SECOND;
/// After this long, a failure is no blip, and less of a margin is enough.
const LONG_HOLD: Millis = 3 * MINUTE;
/// No backlog is known to cut throughput further than to this share. Below it, the cause is outside.
const STALLED_SHARE: f64 = 0.25;
/// A drain rate this far above its low has visibly come back.
const REBOUND_FACTOR: f64 = 1.5;
/// From one beat to the next, chance moves a busy route's drain rate by far less.
const UNSETTLED_FACTOR: f64 = 1.3;

/// With the queue gone, latency within this many times the usual shows that the backend is well.
const WELL_LATENCIES: f64 = 1.5;

/// A backlog is always given this long, and this many of its waits, to drain.
const MIN_DRAIN_TIME: Millis = 2 * MINUTE;
const MIN_DRAIN_WAITS: f64 = 15.0;
/// The least spare capacity that a drain is reckoned with, as a share of the present load.
const MIN_SPARE_SHARE: f64 = 0.25;

/// The load on a queue right now. A pool's is the sum of its routes'.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pressure {
    pub attempt_rate: f64,
    /// Fresh demand, and the attempts that it and its retries account for.
    pub demand_rate: f64,
    pub amplified_rate: f64,
    /// The most that was served in a calm period.
    pub served_rate: f64,
    pub drain_rate: Option<f64>,
}

impl Pressure {
    pub fn plus(self, other: Pressure) -> Pressure {
        Pressure {
            attempt_rate: self.attempt_rate + other.attempt_rate,
            demand_rate: self.demand_rate + other.demand_rate,
            amplified_rate: self.amplified_rate + other.amplified_rate,
            served_rate: self.served_rate + other.served_rate,
            drain_rate: self.drain_rate.into_iter().chain(other.drain_rate).reduce(|a, b| a + b),
        }
    }
}

/// Everything that bears on one failing route at one step.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub now: Millis,
    pub incident: &'a Incident,
    /// The last two beats, each and together.
    pub beats: &'a [Symptoms; 2],
    pub symptoms: &'a Symptoms,
    pub pressure: Pressure,
    pub capacity: Option<Capacity>,
    pub usual: Option<&'a Usual>,
    pub settings: &'a RouteSettings,
    pub tuning: &'a Tuning,
}

impl Case<'_> {
    pub fn find_loop(&self) -> Option<(Loop, Evidence)> {
        let retries = || Some((Loop::Retries, self.retry_loop()?));
        self.is_jammed().then(|| retries().or_else(|| Some((Loop::Backlog, self.backlog_loop()?))))?
    }

    pub fn is_jammed(&self) -> bool {
        self.beats.iter().all(|beat| beat.standing_queue && self.incident.has_collapsed(beat))
    }

    /// How long attempts wait. Little's law gives any length once next to nothing comes out, but none has waited for
    /// longer than the failure has lasted.
    pub fn wait_seconds(&self) -> Option<f64> {
        let longest = if self.incident.was_onset_seen { seconds(self.now - self.incident.since) } else { f64::MAX };
        let timed =
            self.symptoms.flow.mean_latency_seconds().into_iter().chain(self.symptoms.flow.mean_expired_wait_seconds());
        self.symptoms.wait_seconds.map(|wait| wait.min(timed.fold(longest, f64::max)))
    }

    pub fn is_amplified(&self) -> bool {
        let Pressure { demand_rate, amplified_rate, .. } = self.pressure;
        demand_rate > 0.0 && amplified_rate >= demand_rate * Incident::amplified_from(self.symptoms, self.settings)
    }

    /// Attempts that retries do not account for are new demand.
    pub fn is_overloaded(&self) -> bool {
        let Pressure { attempt_rate, demand_rate, amplified_rate, .. } = self.pressure;
        let fresh_rate = demand_rate + (attempt_rate - amplified_rate) * demand_rate / amplified_rate;
        self.capacity.is_some_and(|capacity| fresh_rate > OVER_CAPACITY * capacity.rate)
    }

    /// Whether the backend serves at its usual speed, as far as that shows with the queue gone. More than the usual
    /// load may take longer in proportion, as some of it waits.
    pub fn capacity_is_back(&self) -> Option<bool> {
        let (flow, usual) = (self.beats[0].flow, self.usual?);
        let allowance = WELL_LATENCIES * (flow.work_rate() / usual.rate).max(1.0);
        Some(flow.mean_latency_seconds()? <= allowance * usual.latency_seconds?)
    }

    /// The rate that retries must exceed to hold a well backend down, and what it is in words.
    pub fn retry_limit(&self) -> (f64, &'static str) {
        let drain = self.beats[0].drain_rate.unwrap_or(0.0);
        let assumed = ASSUMED_SPARE_FACTOR * self.pressure.served_rate;
        // A backend that has long been fast enough for fresh demand may have shrunk since its size was learned.
        let may_have_shrunk = drain >= self.pressure.demand_rate && self.has_lasted(LONG_HOLD);
        match self.capacity {
            Some(capacity) if !capacity.is_learned => (capacity.rate, "its capacity"),
            Some(learned) if learned.least_rate() > drain && !may_have_shrunk => {
                (learned.least_rate().max(self.pressure.served_rate), "its inferred capacity")
            }
            _ if drain >= assumed => (drain, "what it gets through"),
            _ => (assumed, "a guess at its capacity from the most that it has served"),
        }
    }

    fn has_lasted(&self, hold: Millis) -> bool {
        self.now - self.incident.since >= self.tuning.paced(hold)
    }

    fn has_rebounded(&self) -> bool {
        self.incident
            .lowest_drain_rate
            .zip(self.pressure.drain_rate)
            .is_some_and(|(low, now)| now >= REBOUND_FACTOR * low)
    }

    /// It has not while the queue is still filling, or a trigger has just ended. Neither shows what the backend can do.
    fn has_drain_settled(&self) -> bool {
        let [newest, earlier] = self.beats.each_ref().map(|beat| beat.drain_rate);
        newest.zip(earlier).is_none_or(|(newest, earlier)| newest.max(earlier) < UNSETTLED_FACTOR * newest.min(earlier))
    }

    /// By what factor retries must exceed the limit. `None` while no excess would be convincing.
    fn retry_margin(&self, limit: f64) -> Option<f64> {
        let is_sure = self.capacity.is_some_and(|capacity| !capacity.is_learned);
        // With no earlier demand, only a capacity that today's would fit in shows that retries are to blame.
        let fits = is_sure && self.pressure.demand_rate < limit;
        if self.incident.demand_rate.is_none() && !fits {
            return None;
        }
        match self.pressure.drain_rate {
            None if is_sure && self.has_lasted(LONG_HOLD) => Some(1.0),
            None => self.has_lasted(SHORT_HOLD).then_some(OVER_CAPACITY),
            // A backend at full speed whose queue stays full needs no margin: the loop is there to see.
            Some(drain) if is_sure && drain >= COPING_SHARE * limit && self.has_lasted(SHORT_HOLD) => {
                Some(COPING_SHARE)
            }
            Some(_) if is_sure => Some(OVER_CAPACITY),
            Some(drain) => {
                let may_be_backlog = self.has_lasted(SLOWED_HOLD) || self.has_rebounded();
                let least_share = if may_be_backlog { SLOWED_SHARE } else { COPING_SHARE };
                // A limit above the drain is a guess, which a route with more to spare soon proves wrong.
                let is_shown = self.has_drain_settled() && (drain >= limit || self.has_lasted(SHORT_HOLD));
                (drain >= least_share * self.pressure.demand_rate && is_shown).then_some(OVER_CAPACITY)
            }
        }
    }

    fn retry_loop(&self) -> Option<Evidence> {
        let Pressure { demand_rate, amplified_rate, .. } = self.pressure;
        let factor = self.is_amplified().then_some(amplified_rate / demand_rate)?;
        let (limit, limit_in_words) = self.retry_limit();
        let margin = self.retry_margin(limit)?;
        (limit > 0.0 && amplified_rate >= margin * limit).then(|| {
            let sentence = format!(
                "Retries turn {} of fresh demand into {} ({}×), against {limit_in_words}, {}. \
                 That keeps the queue full by itself, unless the backend drops expired work cheaply.",
                rate(demand_rate),
                rate(amplified_rate),
                number(factor),
                rate(limit),
            );
            Evidence::compared("retry_loop", amplified_rate, margin * limit, sentence)
        })
    }

    fn backlog_loop(&self) -> Option<Evidence> {
        let passed_seconds = seconds(self.incident.surge_passed.length(self.now)?);
        let drain_seconds = self.drain_time_seconds();
        (passed_seconds >= drain_seconds).then(|| {
            let sentence = format!(
                "A surge to {} passed {} ago, yet the queue still stands at {}, a load that the route used to serve. \
                 The backlog itself is slowing the backend.",
                rate(self.incident.peak_rate),
                duration(passed_seconds),
                rate(self.symptoms.flow.attempt_rate()),
            );
            Evidence::compared("outlived_surge", passed_seconds, drain_seconds, sentence)
        })
    }

    /// A queue that still refuses requests has not begun to drain. Any other may hold the whole excess.
    fn drain_time_seconds(&self) -> f64 {
        let (flow, load) = (self.symptoms.flow, self.pressure.attempt_rate);
        let spare_rate =
            (self.capacity.map_or(self.pressure.served_rate, Capacity::least_rate) - load).max(MIN_SPARE_SHARE * load);
        let backlog = if flow.failed >= FAILING_SHARE * flow.ended() { 0.0 } else { self.incident.excess_attempts };
        let by_waits = MIN_DRAIN_WAITS * self.symptoms.wait_seconds.unwrap_or(0.0);
        seconds(self.tuning.paced(MIN_DRAIN_TIME)).max(by_waits).max(backlog / spare_rate)
    }

    pub fn trigger(&self) -> Trigger {
        let sustained = match &self.incident.stage {
            Stage::Sustained(Loop::Backlog, _) => return Trigger::Ended,
            stage => matches!(stage, Stage::Sustained(..)),
        };
        let newest = &self.beats[0];
        if self.is_overloaded() || (!sustained && newest.is_failing() && !newest.standing_queue) {
            return Trigger::Ongoing;
        }
        let Some(drain) = self.pressure.drain_rate else { return Trigger::Unknown };
        let share = drain / self.capacity.map_or(self.pressure.demand_rate, |capacity| capacity.rate);
        // A backend at full speed may still be under a surge, unless the attempts are known to be retries.
        let is_explained = self.capacity.is_some() && self.settings.client_attempts.is_some();
        match sustained {
            true if share >= COPING_SHARE && (is_explained || self.has_rebounded()) => Trigger::Ended,
            true if share < STALLED_SHARE => Trigger::Ongoing,
            false if share < SLOWED_SHARE => Trigger::Ongoing,
            _ => Trigger::Unknown,
        }
    }
}
