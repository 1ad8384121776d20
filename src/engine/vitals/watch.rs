//! What is kept of one route's signals.

use std::collections::VecDeque;
use std::sync::Arc;

use super::effort::Effort;
use super::means::{Mean, Means};
use super::turnover::{Churn, RollCall, Turnover};
use crate::engine::sizing::{Supply, Usage};
use crate::engine::tuning::{LASTING_TIME, SETTLING_TIME};
use crate::engine::window::Window;
use crate::model::evidence::{Clue, NoCapacity};
use crate::model::time::{MINUTE, seconds};
use crate::model::{Cache, Millis, Replicas, Signals};

/// A large fleet's calm workloads are read every five minutes, and one such read may fail.
const SUPPLY_LIFETIME: Millis = 12 * MINUTE;
/// A cache is cold once it misses this many times as often as usual, or has lost half of its hits.
const COLD_MISSES: f64 = 2.0;
const COLD_HITS: f64 = 0.5;
/// Hits go on while their rate is at least this share of the usual.
const GOING_ON_SHARE: f64 = 0.5;

#[derive(Clone, Debug, Default)]
pub struct Watch {
    pub workload: Arc<str>,
    /// The spans of which it is not yet known whether they were calm, and always the newest.
    unlearned: VecDeque<Signals>,
    learned_until: Millis,
    usual: Means,
    usual_rate: Mean,
    pub usage: Usage,
    supply: Option<Result<Supply, NoCapacity>>,
    pub turnover: Turnover,
    cold_since: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CacheState {
    pub usual: Cache,
    pub now: Cache,
    pub cold_since: Option<Millis>,
}

/// What the signals show of a failure. A part is `None` unless it is fresh, and wholly from after the onset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vitals {
    pub effort: Option<Effort>,
    /// Whether the next scrape or two may give that.
    pub is_effort_due: bool,
    pub cache: Option<CacheState>,
    /// How many times more queries than usual the store behind the pool finishes.
    pub store_speedup: Option<f64>,
    pub replicas: Option<Churn>,
    /// How late all this may be.
    pub lag: Millis,
}

impl Watch {
    pub fn observe(&mut self, signals: &Signals) {
        if signals.workload != self.workload {
            *self = Self { workload: signals.workload.clone(), ..Self::default() };
        }
        if self.newest().is_some_and(|newest| signals.span.end <= newest.span.end) {
            return;
        }
        if let Some(Replicas { ready, wanted, is_rolling_out, .. }) = signals.replicas {
            let restarts = signals.restarts.unwrap_or_default();
            let (time, departures, out_of_memory) = (signals.span.end, restarts.count, restarts.out_of_memory);
            self.turnover.note(RollCall { time, ready, wanted, is_rolling_out, departures, out_of_memory });
        }
        if let Some((usual, now)) = self.usual.cache().zip(signals.cache) {
            self.cold_since = is_cold(usual, now).then(|| self.cold_since.unwrap_or(signals.span.end));
        }
        self.unlearned.push_back(signals.clone());
    }

    /// Takes the present from `newer`, and keeps what is usual.
    pub fn catch_up(&mut self, newer: Self) {
        (self.unlearned, self.learned_until) = (newer.unlearned, newer.learned_until);
        self.turnover.catch_up(newer.turnover);
    }

    pub fn newest(&self) -> Option<&Signals> {
        self.unlearned.back()
    }

    /// Learns from each span that is old enough for a failure in it to have shown. `calm_rate` gives the requests a
    /// second that the whole workload had in it, if it was calm.
    pub fn learn(&mut self, window: Window<'_>, mut calm_rate: impl FnMut(&Signals) -> Option<f64>) {
        let ripe = window.ago(SETTLING_TIME).min(window.now - 2 * window.timeline.scrape_interval);
        let mut has_learned = false;
        for signals in self.unlearned.iter().filter(|signals| signals.span.end <= ripe) {
            let is_new = signals.span.end > self.learned_until;
            if let Some(rate) = is_new.then(|| calm_rate(signals)).flatten() {
                self.usual.add(signals, seconds(window.tuning.window));
                self.usual_rate.add(Some(rate), seconds(signals.span.length()), seconds(window.tuning.window));
                self.usage.learn(signals, rate);
                has_learned = true;
            }
            self.learned_until = self.learned_until.max(signals.span.end);
        }
        let old = self.unlearned.iter().take_while(|signals| signals.span.end <= ripe).count();
        self.unlearned.drain(..old.min(self.unlearned.len().saturating_sub(1)));
        self.unlearned.shrink_to(self.unlearned.len() + 1);
        if has_learned {
            self.supply = Some(self.usage.supply());
        }
    }

    /// Unless they have stopped coming.
    pub fn latest(&self, now: Millis) -> Option<&Signals> {
        self.newest().filter(|signals| now - signals.span.end <= SUPPLY_LIFETIME)
    }

    /// As the last calm spans had it.
    pub fn supply(&self, now: Millis) -> Result<&Supply, NoCapacity> {
        self.latest(now).ok_or(NoCapacity::NoSignals)?;
        self.supply.as_ref().ok_or(NoCapacity::TooLittleUse)?.as_ref().map_err(|&reason| reason)
    }

    pub fn usual_replicas(&self) -> Option<f64> {
        self.usual.ready.get().filter(|&ready| ready > 0.0)
    }

    /// For one request a second.
    pub fn usual_cache(&self) -> Option<Cache> {
        let (Cache { hit_rate, miss_rate }, rate) = self.usual.cache().zip(self.usual_rate.get())?;
        (rate > 0.0).then(|| Cache { hit_rate: hit_rate / rate, miss_rate: miss_rate / rate })
    }

    /// For a failure that began at `since`. `by_gateway` is the gateway's own count of the replicas.
    pub fn vitals(&self, window: Window<'_>, since: Millis, by_gateway: Option<Churn>) -> Vitals {
        let fresh_since = window.ago(LASTING_TIME);
        let own = self.turnover.churn(fresh_since);
        let replicas = [own, by_gateway].into_iter().flatten().find(|churn| churn.is_cycling).or(own).or(by_gateway);
        let fresh = || self.unlearned.iter().filter(|one| one.span.end > fresh_since && one.earliest() >= since);
        let now = Means::of(fresh());
        let cache = self.usual.cache().zip(now.cache()).map(|(usual, now)| CacheState {
            usual,
            now,
            cold_since: self.cold_since,
        });
        let do_hits_go_on = cache.is_some_and(|cache| cache.now.hit_rate > GOING_ON_SHARE * cache.usual.hit_rate);
        let is_watched = self.usual.cores.get().or(self.usual.release_rate.get()).is_some();
        // Replicas that are starting or waiting to start burn CPU in ways of their own.
        let is_cycling = replicas.is_some_and(|churn| churn.is_cycling);
        let effort = Effort::of(&self.usual, &now, do_hits_go_on);
        Vitals {
            effort: effort.filter(|effort| !is_cycling || !matches!(effort.clue, Clue::Cpu { .. })),
            is_effort_due: is_watched && self.latest(window.now).is_some() && fresh().next().is_none(),
            cache,
            store_speedup: now.release_rate.get().zip(self.usual.release_rate.get()).map(|(now, usual)| now / usual),
            replicas,
            lag: self.newest().map_or(0, |signals| 2 * signals.scrape_interval),
        }
    }
}

fn is_cold(usual: Cache, now: Cache) -> bool {
    let shares = usual.miss_share().zip(now.miss_share());
    shares.is_some_and(|(usual, now)| now > (COLD_MISSES * usual).min(1.0 - COLD_HITS * (1.0 - usual)))
}
