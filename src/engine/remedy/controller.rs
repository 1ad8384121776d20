//! Walks a route out of its failure: cut, drain, raise, go back on a relapse, lift.
//!
//! It goes by what gets through, as many gateways do not count what a limit refuses. So demand is known to be met only
//! when a higher limit lets no more in. A limit is judged on data from wholly after it took effect, and a jam on any.
//!
//! The climb is quickened by Little's law. A backend that has held `rate × latency` requests at once can hold as many
//! again, so it takes that over its present latency. One that is well gets all its load back at once, and one whose
//! cache is filling gets it as fast as the hits bring latency down. Each relapse makes it less bold.

use super::ladder::{self, CAREFUL_GROWTH, GROWTH};
use crate::engine::tuning::{LASTING_TIME, SETTLING_TIME, Tuning};
use crate::model::recovery::{Ending, Move, Note, Pulse, Reason};
use crate::model::time::{MINUTE, SECOND};
use crate::model::{Certainty, Figure, Mechanism, Millis, Row, State};

/// A jam that outlasts this gets a deeper cut, to this share, but never below this share of the earlier load.
const CUT_TIME: Millis = 30 * SECOND;
const DEEPER_SHARE: f64 = 0.25;
const LOWEST_SHARE: f64 = 0.03;
/// Longer than Kubernetes keeps a replica down, and than most backlogs take to drain.
const DRAIN_TIME: Millis = 8 * MINUTE;
/// A limit must bite by now. A person who sets it is given longer.
const BITE_TIME: Millis = 3 * MINUTE;
const BITE_TIME_BY_HAND: Millis = 15 * MINUTE;
/// It bites once no more than this many times the limit gets in, or no more than this share of what did.
const BITING_FACTOR: f64 = 1.25;
const BITTEN_SHARE: f64 = 0.7;
/// No rounding or burst lets this many times the limit in.
const LEAKING_FACTOR: f64 = 3.0;
/// A backend that serves less than this share of the limit, and loses more than this share, fails at once.
const SERVING_SHARE: f64 = 0.5;
const ERRING_SHARE: f64 = 0.2;
/// Latency against the usual, or the lowest under the limit: from here a rate is not counted on, and from here it is
/// too high.
const RISEN_LATENCIES: f64 = 2.0;
const STRAINED_LATENCIES: f64 = 3.5;
/// A backend is given this many times the requests at once that it has held, and this share of that after a relapse.
const BOLDNESS: f64 = 1.3;
const CHASTENED_SHARE: f64 = 0.6;
/// Latency this many times the usual, with no queue, is a backend that is still cold. Of the requests that it held at
/// once when warm, only this share are counted on to have been at work.
const COLD_LATENCIES: f64 = 2.0;
const WORKING_SHARE: f64 = 0.5;
/// A raise has taken effect once goodput has followed it this far.
const FOLLOWED_SHARE: f64 = 0.95;
/// After a relapse the climb goes on from this share of the last good rate.
const BACK_SHARE: f64 = 0.8;
/// Two relapses within this factor are at the same rate.
const SAME_RATE_FACTOR: f64 = 1.2;
/// A route that is short of capacity is tried a rung higher after this long, and then ever more seldom.
const PROBE_TIMES: (Millis, Millis) = (2 * MINUTE, 10 * MINUTE);
/// It must stay up for this long without the limit.
const WATCH_TIME: Millis = 2 * SETTLING_TIME;
/// Goodput this far over the earlier load was a crowd.
const CROWD_FACTOR: f64 = 1.2;
/// Counts are taken to be off by up to this many of their standard errors.
const CHANCE_Z: f64 = 2.0;

/// Why a route is not to be limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFailing,
    /// Another route's failure holds it.
    Starved,
    /// Its cause is outside, beyond doubt.
    Futile(Mechanism),
    /// The data gives no limit, or none yet.
    NoLimit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Draining {
        since: Millis,
    },
    Climbing,
    /// At the best rate of a route that is short of capacity.
    Holding,
    Lifted,
}

/// A rate that the route has coped with.
#[derive(Clone, Copy, Debug)]
struct Rung {
    limit: f64,
    goodput_rate: f64,
}

#[derive(Clone, Debug)]
pub struct Controller {
    tuning: Tuning,
    is_by_hand: bool,
    /// Whether a jam lowers the capacity, so that going back one rung does not drain it.
    needs_deep_cuts: bool,
    phase: Phase,
    /// The last one ordered, even if it has been lifted.
    limit: f64,
    set_at: Millis,
    heard_at: Millis,
    /// What got in before the first cut, until that is seen to bite. Then how late limits take effect.
    unbitten_rate: Option<f64>,
    lag: Millis,
    earlier_rate: Option<f64>,
    lowest_rate: f64,
    /// The highest limit that it has been seen to cope with since it last failed.
    coped_rate: Option<f64>,
    good: Option<Rung>,
    first_limit: f64,
    /// The requests at once that the first limit makes while the backend is cold.
    cold_concurrency: Option<f64>,
    boldness: f64,
    best_rate: f64,
    failed_rate: Option<f64>,
    /// Once the route has been found short of capacity.
    probe_time: Option<Millis>,
    lowest_latency_seconds: Option<f64>,
    /// Why the limit was last changed, and whether that was a leap.
    reason: Reason,
    has_leapt: bool,
    /// Whether the last pulse showed the demand to be met.
    was_met: bool,
    is_waiting_for_replicas: bool,
}

impl Controller {
    /// Its first move is to set [`Self::limit`].
    pub fn begin(row: &Row, tuning: Tuning, is_by_hand: bool) -> Result<Self, Refusal> {
        let found = row.diagnosis.as_deref().ok_or(Refusal::NotFailing)?;
        let is_outside = matches!(found.mechanism, Mechanism::SlowBackend | Mechanism::Outage);
        if found.held_by.is_some() {
            return Err(Refusal::Starved);
        } else if is_outside && found.certainty == Certainty::Confirmed {
            return Err(Refusal::Futile(found.mechanism));
        }
        let (limit, pulse) = row.figures.value(Figure::AdmitRate).zip(row.pulse).ok_or(Refusal::NoLimit)?;
        let load = pulse.usual_rate.or(row.figures.value(Figure::ArrivalRate)).unwrap_or(limit);
        Ok(Self {
            tuning,
            is_by_hand,
            needs_deep_cuts: matches!(found.mechanism, Mechanism::Contention | Mechanism::Ejection) || is_outside,
            phase: Phase::Draining { since: row.time },
            limit,
            set_at: row.time,
            heard_at: row.time,
            unbitten_rate: Some(pulse.admitted_rate),
            lag: 0,
            earlier_rate: pulse.usual_rate,
            lowest_rate: limit.min((LOWEST_SHARE * load).max(1.0)),
            coped_rate: None,
            good: None,
            first_limit: limit,
            cold_concurrency: None,
            // A replica that is overloaded again may be down for minutes.
            boldness: BOLDNESS * if found.mechanism == Mechanism::Ejection { CHASTENED_SHARE } else { 1.0 },
            best_rate: 0.0,
            failed_rate: None,
            probe_time: None,
            lowest_latency_seconds: None,
            reason: Reason::FirstCut,
            has_leapt: false,
            was_met: false,
            is_waiting_for_replicas: false,
        })
    }

    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// The limit that will be lifted, if the demand is what it was.
    pub fn last_limit(&self) -> Option<f64> {
        ladder::rungs(self.limit, self.earlier_rate?, GROWTH).last()
    }

    /// Says when the last move was carried out.
    pub fn note_set(&mut self, time: Millis) {
        self.set_at = time;
    }

    /// What to leave in force if it must stop now: a limit that has been seen to help, or else none.
    pub fn safe_limit(&self) -> Option<f64> {
        match self.phase {
            Phase::Lifted => None,
            Phase::Draining { .. } => self.coped_rate.map(|coped| coped.min(self.first_limit)),
            Phase::Climbing | Phase::Holding => self.coped_rate.map(|coped| coped.min(self.limit)),
        }
    }

    /// Takes in the route's row at one step, if it has one.
    pub fn observe(&mut self, now: Millis, row: Option<&Row>) -> Vec<Move> {
        // A deep cut may leave too few requests for a pulse, and draining has a time limit of its own.
        let is_draining = matches!(self.phase, Phase::Draining { .. });
        let Some(row) = row.filter(|row| !row.stale && (is_draining || row.pulse.is_some())) else {
            let is_lost = now - self.heard_at > self.paced(LASTING_TIME);
            return is_lost.then_some(Move::End(Ending::DataLost)).into_iter().collect();
        };
        self.heard_at = now;
        let pulse = row.pulse.filter(|pulse| pulse.span.end > self.set_at);
        pulse.iter().filter(|_| !is_draining).for_each(|pulse| self.note_coping(pulse));
        match (self.phase, pulse) {
            (Phase::Draining { since }, _) => self.drain(now, since, pulse, row),
            (_, None) => Vec::new(),
            (_, Some(pulse)) if pulse.is_jammed || (self.is_erring(&pulse) && self.is_telling(&pulse)) => {
                self.relapse(now)
            }
            (Phase::Climbing, Some(pulse)) if let Some(good) = self.outrun(&pulse) => {
                self.best_rate = self.best_rate.max(pulse.goodput_rate);
                self.step_back(now, good.limit, Reason::Strained)
            }
            (Phase::Climbing, Some(pulse)) if let Some(leap) = self.leap(now, &pulse, row) => vec![leap],
            (_, Some(pulse)) if !self.is_telling(&pulse) => Vec::new(),
            (Phase::Lifted, Some(pulse)) => self.watch(&pulse),
            (Phase::Climbing | Phase::Holding, Some(pulse)) => self.climb(now, &pulse, row),
        }
    }

    fn note_coping(&mut self, pulse: &Pulse) {
        if !pulse.is_jammed && !self.is_erring(pulse) && self.latency_rise(pulse) <= RISEN_LATENCIES {
            let rate = if self.is_telling(pulse) { self.limit } else { self.limit.min(pulse.goodput_rate) };
            self.coped_rate = Some(self.coped_rate.unwrap_or(0.0).max(rate));
        }
    }

    /// Whether far more gets in than the limit allows, as when it reaches only some instances.
    fn leaks(&self, pulse: &Pulse) -> bool {
        pulse.admitted_rate > LEAKING_FACTOR * self.limit + CHANCE_Z * (pulse.admitted_rate / pulse.seconds).sqrt()
    }

    /// Whether it shows the present limit at work.
    fn is_telling(&self, pulse: &Pulse) -> bool {
        let has_followed = |good: Rung| {
            good.limit < self.limit
                && pulse.goodput_rate / good.goodput_rate >= FOLLOWED_SHARE * self.limit / good.limit
        };
        pulse.span.start >= self.set_at + self.lag
            || (self.phase == Phase::Climbing && self.good.is_some_and(has_followed))
    }

    /// The last good rung, if a queue is building up above it.
    fn outrun(&self, pulse: &Pulse) -> Option<Rung> {
        self.good.filter(|good| good.limit < self.limit && self.latency_rise(pulse) > STRAINED_LATENCIES)
    }

    /// To the rate that its latency allows, if that is a rung or more away.
    fn leap(&mut self, now: Millis, pulse: &Pulse, row: &Row) -> Option<Move> {
        let (earlier_rate, usual_seconds) = self.earlier_rate.zip(pulse.usual_latency_seconds)?;
        let (latency_seconds, warm) = (pulse.latency_seconds?, earlier_rate * usual_seconds);
        let concurrency = match is_cold(pulse) {
            // Later, latency like that is a queue's.
            true if self.cold_concurrency.is_none() && self.good.is_some() => return None,
            true => self.cold_concurrency.get_or_insert(self.first_limit * latency_seconds).max(WORKING_SHARE * warm),
            false => warm,
        };
        let ceiling = self.replica_ceiling(row).unwrap_or(f64::MAX).min(self.boldness * earlier_rate);
        let rate = (self.boldness * concurrency / latency_seconds).min(ceiling);
        if rate < CAREFUL_GROWTH * self.limit {
            return None;
        }
        if self.good.is_none() || self.is_telling(pulse) {
            self.good = Some(Rung { limit: self.limit, goodput_rate: pulse.goodput_rate });
        }
        let leap = self.set(now, rate, Reason::Coping);
        self.has_leapt = true;
        Some(leap)
    }

    fn paced(&self, time: Millis) -> Millis {
        self.tuning.paced(time).max(3 * self.tuning.interval())
    }

    fn set(&mut self, now: Millis, limit: f64, reason: Reason) -> Move {
        (self.limit, self.set_at, self.reason) = (limit, now, reason);
        (self.has_leapt, self.was_met) = (false, false);
        Move::Set(Some(limit), reason)
    }

    /// Whether most of what is let in fails at once, as when the replicas are down.
    fn is_erring(&self, pulse: &Pulse) -> bool {
        let wanted = self.limit.min(self.earlier_rate.unwrap_or(f64::MAX));
        let expected = self.good.map_or(wanted, |good| wanted.min(good.goodput_rate));
        most_goodput(pulse) < SERVING_SHARE * expected && pulse.lost_share > ERRING_SHARE
    }

    fn drain(&mut self, now: Millis, since: Millis, pulse: Option<Pulse>, row: &Row) -> Vec<Move> {
        let is_coping = pulse.is_some_and(|pulse| !pulse.is_jammed && !self.is_erring(&pulse));
        let mut moves = Vec::new();
        if let Some(before) = self.unbitten_rate {
            let most = (BITING_FACTOR * self.limit).max(BITTEN_SHARE * before);
            let Some(pulse) = pulse.filter(|pulse| pulse.admitted_rate <= most) else {
                let patience = if self.is_by_hand { BITE_TIME_BY_HAND } else { self.paced(BITE_TIME) };
                let admitted_rate = pulse.map_or(before, |pulse| pulse.admitted_rate);
                return match row.state {
                    State::Healthy | State::NearSeparatrix | State::Recovering => {
                        vec![Move::End(Ending::CameBackAlone)]
                    }
                    _ if now - self.set_at < patience => Vec::new(),
                    _ => vec![Move::End(Ending::LimitDoesNotBite { limit: self.limit, admitted_rate })],
                };
            };
            moves.push(Move::Note(Note::Bites { after: pulse.span.end - self.set_at }));
            // A person's next change may come sooner or later, and is waited for.
            self.lag = if self.is_by_hand { 0 } else { (pulse.span.start - self.set_at).max(0) };
            (self.unbitten_rate, self.phase) = (None, Phase::Draining { since: now });
            if self.is_by_hand {
                self.set_at = self.set_at.max(pulse.span.start);
            }
        } else if !is_coping && now - since > self.paced(DRAIN_TIME) {
            let leak = pulse.filter(|pulse| self.leaks(pulse)).map(|pulse| pulse.admitted_rate);
            let ending = leak.map(|admitted_rate| Ending::LimitDoesNotBite { limit: self.limit, admitted_rate });
            return vec![Move::End(ending.unwrap_or(Ending::LimitDoesNotHelp { lowest_rate: self.limit }))];
        }

        let is_overdue = pulse.is_some_and(|pulse| {
            moves.is_empty()
                && self.is_telling(&pulse)
                && !self.leaks(&pulse)
                && now - since.max(self.set_at) >= self.tuning.paced(CUT_TIME)
        });
        if let Some(pulse) = pulse.filter(|_| is_coping) {
            (self.phase, self.coped_rate) = (Phase::Climbing, Some(self.limit));
            moves.push(Move::Note(Note::Drained));
            // The last of the queue may be in this latency, and would pass for the cold backend's own.
            moves.extend(self.resume(now, row).or_else(|| (!is_cold(&pulse)).then(|| self.leap(now, &pulse, row))?));
        } else if is_overdue && self.limit > self.lowest_rate && pulse.is_some_and(is_stuck) {
            moves.push(self.set(now, (DEEPER_SHARE * self.limit).max(self.lowest_rate), Reason::StillJammed));
        }
        moves
    }

    /// After a relapse, the rungs that were good need not be climbed one by one.
    fn resume(&mut self, now: Millis, row: &Row) -> Option<Move> {
        let limit = self.good?.limit.min(self.replica_ceiling(row).unwrap_or(f64::MAX));
        if self.probe_time.is_some() {
            self.phase = Phase::Holding;
        }
        let next = if self.probe_time.is_some() { limit } else { BACK_SHARE * limit };
        (next > self.limit).then(|| self.set(now, next, Reason::Coping))
    }

    /// While replicas are missing, those that are there take only their share of the earlier load.
    fn replica_ceiling(&self, row: &Row) -> Option<f64> {
        let replicas = row.backend.as_ref()?.replicas.filter(|_| self.needs_deep_cuts)?;
        let wanted = replicas.wanted.filter(|&wanted| replicas.ready < wanted)?;
        Some(self.earlier_rate? * replicas.ready / wanted)
    }

    fn climb(&mut self, now: Millis, pulse: &Pulse, row: &Row) -> Vec<Move> {
        let waited = now - self.set_at;
        // A queue may still be draining after a step back. Latency that stays up is how the backend is now.
        if self.latency_rise(pulse) > STRAINED_LATENCIES {
            if waited < self.lag + self.paced(WATCH_TIME) {
                return Vec::new();
            }
            self.lowest_latency_seconds = None;
        }
        self.lowest_latency_seconds =
            self.lowest_latency_seconds.into_iter().chain(pulse.latency_seconds).reduce(f64::min);
        let has_risen = self.latency_rise(pulse) > RISEN_LATENCIES;

        let is_met = self.earlier_rate.is_some_and(|earlier| ladder::is_demand_met(most_goodput(pulse), earlier));
        // Some gateways take only whole requests a second, so each instance may let up to one fewer in.
        let least_limit = self.limit - row.serving_instances as f64;
        let is_clear = ladder::is_clear_of(least_limit, pulse.goodput_rate) && most_goodput(pulse) < least_limit;
        // Goodput that has not followed a raise means that demand is met, or that the raise is late.
        let is_where_it_was = self.good.is_some_and(|good| {
            good.limit < self.limit && (pulse.goodput_rate / good.limit - 1.0).abs() < (CAREFUL_GROWTH - 1.0) / 2.0
        });
        let is_awaited = self.is_by_hand && is_where_it_was;
        let patience = if is_awaited { BITE_TIME_BY_HAND } else { self.lag + self.paced(WATCH_TIME) };
        if (is_where_it_was || is_clear) && !is_met && waited < patience {
            return Vec::new();
        }
        if is_clear {
            let is_sure = std::mem::replace(&mut self.was_met, true);
            (self.phase, self.set_at) = if is_sure { (Phase::Lifted, now) } else { (self.phase, self.set_at) };
            return is_sure.then_some(Move::Set(None, Reason::DemandMet)).into_iter().collect();
        }
        self.was_met = false;

        self.best_rate = self.best_rate.max(pulse.goodput_rate.min(self.limit));
        self.failed_rate.take_if(|failed| pulse.goodput_rate > SAME_RATE_FACTOR * *failed);
        // Hits that come back hide a rise in the latency of the misses.
        let is_filling = is_cold(pulse) && self.limit > self.first_limit;
        let growth = if has_risen || is_filling { CAREFUL_GROWTH } else { GROWTH };
        let below_failure = self.failed_rate.map_or(f64::MAX, |failed| BACK_SHARE * failed);
        let next = (growth * self.limit).min(below_failure).max(CAREFUL_GROWTH * self.limit);
        let reason = match (self.phase, self.probe_time) {
            (Phase::Holding, Some(time)) if waited < self.paced(time) => None,
            (Phase::Holding, _) => Some(Reason::Probe),
            _ => Some(Reason::Coping),
        };
        if self.replica_ceiling(row).is_some_and(|ceiling| next > ceiling) && waited < self.paced(DRAIN_TIME) {
            let is_news = !std::mem::replace(&mut self.is_waiting_for_replicas, true);
            let replicas = row.backend.as_ref().and_then(|backend| backend.replicas).filter(|_| is_news);
            let note = replicas.and_then(|all| Some(Note::WaitsForReplicas { ready: all.ready, wanted: all.wanted? }));
            return note.map(Move::Note).into_iter().collect();
        }
        self.is_waiting_for_replicas = false;
        if !has_risen || self.good.is_none_or(|good| good.limit > self.limit) {
            self.good = Some(Rung { limit: self.limit, goodput_rate: pulse.goodput_rate });
        }
        let raise = |reason| {
            self.phase = Phase::Climbing;
            self.set(now, next, reason)
        };
        reason.map(raise).into_iter().collect()
    }

    /// A cache that is filling takes more with every minute. A backend that is merely slow does not.
    fn is_warming(&self) -> bool {
        let first_seconds = self.cold_concurrency.map(|concurrency| concurrency / self.first_limit);
        first_seconds.zip(self.lowest_latency_seconds).is_some_and(|(first, lowest)| lowest < BACK_SHARE * first)
    }

    fn latency_rise(&self, pulse: &Pulse) -> f64 {
        let reference =
            self.lowest_latency_seconds.map(|lowest| lowest.max(pulse.usual_latency_seconds.unwrap_or(0.0)));
        pulse.latency_seconds.zip(reference).map_or(1.0, |(latency, reference)| latency / reference)
    }

    fn relapse(&mut self, now: Millis) -> Vec<Move> {
        let good_rate = self.good.map_or(self.limit, |good| good.limit.min(self.limit));
        let back = BACK_SHARE * good_rate.max(self.first_limit.min(self.limit));
        let limit = if self.needs_deep_cuts { back.min(self.first_limit) } else { back };
        // A step back that came too late is no second failure.
        let is_counted = self.reason == Reason::Strained && now - self.set_at <= self.lag + self.paced(SETTLING_TIME);
        let moves = match is_counted {
            true => vec![self.set(now, limit, Reason::Relapse)],
            false => self.step_back(now, limit, Reason::Relapse),
        };
        self.phase = Phase::Draining { since: now };
        moves
    }

    fn step_back(&mut self, now: Millis, limit: f64, reason: Reason) -> Vec<Move> {
        self.boldness *= CHASTENED_SHARE;
        // Far above what was ever served, a limit says little of where it failed. With none, nothing does.
        let rate = self.limit.min(SAME_RATE_FACTOR * self.best_rate.max(self.first_limit));
        let is_measured = self.phase != Phase::Lifted && !self.has_leapt;
        let failed_before = is_measured.then(|| self.failed_rate.replace(rate)).flatten();
        let is_at_same_rate = failed_before
            .is_some_and(|before| rate.max(before) < SAME_RATE_FACTOR * rate.min(before))
            && !self.is_warming();
        let is_news = is_at_same_rate && self.probe_time.is_none();
        if let Some(good) = self.good.as_mut().filter(|good| good.limit >= self.limit) {
            good.limit = BACK_SHARE * self.limit;
        }
        let later = self.probe_time.map_or(PROBE_TIMES.0, |time| (2 * time).min(PROBE_TIMES.1));
        self.probe_time = is_at_same_rate.then_some(later);
        self.phase = if is_at_same_rate { Phase::Holding } else { Phase::Climbing };
        let best_rate = self.good.map_or(limit, |good| good.limit);
        let note = is_news.then_some(Move::Note(Note::ShortOfCapacity { best_rate }));
        [self.set(now, limit.max(self.lowest_rate), reason)].into_iter().chain(note).collect()
    }

    fn watch(&mut self, pulse: &Pulse) -> Vec<Move> {
        let least_best = self.best_rate - CHANCE_Z * (self.best_rate / pulse.seconds).sqrt();
        let was_a_crowd = self.earlier_rate.is_some_and(|earlier| least_best > CROWD_FACTOR * earlier)
            && least_best > pulse.goodput_rate;
        let is_short = self.probe_time.is_some() && self.failed_rate.is_some();
        let ending = match was_a_crowd || is_short {
            true => Ending::WasShortOfCapacity { best_rate: self.best_rate },
            false => Ending::HeldByALoop,
        };
        let has_stayed_up = pulse.span.end - self.set_at - self.lag >= self.paced(WATCH_TIME);
        has_stayed_up.then_some(Move::End(ending)).into_iter().collect()
    }
}

/// A queue that lets much through is about to be gone.
fn is_stuck(pulse: Pulse) -> bool {
    pulse.is_jammed && pulse.goodput_rate < SERVING_SHARE * pulse.admitted_rate
}

fn is_cold(pulse: &Pulse) -> bool {
    pulse.latency_seconds.zip(pulse.usual_latency_seconds).is_some_and(|(now, usual)| now > COLD_LATENCIES * usual)
}

fn most_goodput(pulse: &Pulse) -> f64 {
    pulse.goodput_rate + CHANCE_Z * (pulse.goodput_rate / pulse.seconds).sqrt()
}
