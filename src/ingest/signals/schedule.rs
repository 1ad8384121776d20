//! When each route's signals are read, and those that wait for their step.
//!
//! Signals are several times as many series as the gateway's, but say little while a route is well. So calm routes are
//! read seldom, many steps at a time and a namespace at a time, and a route in trouble at every step. The past of a
//! small fleet is read ahead, which gives the same signals in far fewer queries.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::join::{self, Join};
use super::round::{Form, Member, Round};
use super::slots::{self, Slots};
use crate::engine::Tuning;
use crate::ingest::catalog::Catalog;
use crate::ingest::exporter::{Detail, ENDPOINTS, SLICES};
use crate::model::time::{MINUTE, SECOND};
use crate::model::{Millis, RouteId, RouteProfile, Sample, Series, Signals, Sink};
use crate::source::Recording;

/// A calm route is read less often the more routes there are, within these bounds.
const PERIOD_PER_ROUTE: Millis = 300;
const PERIODS: (Millis, Millis) = (MINUTE, 5 * MINUTE);
/// A round of this many takes Prometheus a second or two.
const MOST_CALM_ROUTES: usize = 1000;
/// When more are in trouble they take turns, as Prometheus has enough to do in an outage.
const MOST_TROUBLED_ROUTES: usize = 100;
/// A larger fleet is not read ahead, nor in detail while it is calm.
const SMALL_FLEET: usize = 200;
/// How often to look for exporters that were not there.
const DISCOVERY_INTERVAL: Millis = 10 * MINUTE;
/// A round must cover more steps than it takes, or it would never catch up.
const FEWEST_SLOTS: usize = 4;
/// After a failure, the store is left alone for this long.
const REST: Millis = 30 * SECOND;

#[derive(Debug)]
struct Track {
    profile: Arc<RouteProfile>,
    read_until: Millis,
    discovered_at: Option<Millis>,
    join: Option<Join>,
    waiting: VecDeque<Arc<Signals>>,
}

#[derive(Debug, Default)]
pub struct Schedule {
    tracks: BTreeMap<RouteId, Track>,
    /// What rounds have found, and the longest interval in it since the last discovery.
    forms: BTreeSet<Form>,
    longest_interval: Millis,
    /// How many times a round has been halved, as the store found it too large.
    halvings: u32,
    /// `None` to read no signals.
    pub detail: Option<Detail>,
    /// Samples that came unasked, from pages that are scraped.
    held: Recording,
    /// Why the last round failed, and until when there is no other.
    pub failure: Option<(String, Millis)>,
}

impl Sink for Schedule {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        self.held.accept(series, samples)
    }
}

impl Schedule {
    pub fn new(detail: Option<Detail>) -> Self {
        Self { detail, ..Self::default() }
    }

    /// Follows these routes, from the step at `now` if they are new.
    pub fn follow<'a>(&mut self, routes: impl Iterator<Item = &'a Arc<RouteProfile>>, now: Millis, tuning: &Tuning) {
        for profile in routes {
            if !self.tracks.contains_key(&profile.id) {
                let (profile, read_until, waiting) = (profile.clone(), now - tuning.step, VecDeque::new());
                self.tracks.insert(
                    profile.id.clone(),
                    Track { profile, read_until, discovered_at: None, join: None, waiting },
                );
            }
        }
    }

    pub fn revise(&mut self, profile: &Arc<RouteProfile>) {
        self.tracks.get_mut(&profile.id).into_iter().for_each(|track| track.profile = profile.clone());
    }

    pub fn skip_to(&mut self, time: Millis) {
        self.tracks.values_mut().for_each(|track| track.read_until = track.read_until.max(time));
    }

    pub fn retain(&mut self, is_kept: impl Fn(&RouteId) -> bool) {
        self.tracks.retain(|id, _| is_kept(id));
    }

    pub fn join(&self, route: &RouteId) -> Option<&Join> {
        self.tracks.get(route)?.join.as_ref()
    }

    pub fn has_found_endpoints(&self) -> bool {
        self.forms.iter().any(|(metric, _)| [ENDPOINTS, SLICES].contains(&metric.as_str()))
    }

    /// A round for those of `troubled` that are behind the step at `now`.
    pub fn close_round<'a>(&self, troubled: impl Iterator<Item = &'a RouteId>, when: When<'_>) -> Option<Round> {
        let mut due: Vec<_> =
            troubled.filter_map(|id| self.tracks.get(id)).filter(|track| track.read_until < when.now).collect();
        due.sort_by_key(|track| track.read_until);
        due.truncate(MOST_TROUBLED_ROUTES);
        self.round(due, Detail::Close, when.horizon, when)
    }

    /// A round for the namespaces that have waited longest, if they are due.
    pub fn calm_round(&self, when: When<'_>) -> Option<Round> {
        let (is_small, tuning) = (self.tracks.len() <= SMALL_FLEET || self.detail > Some(Detail::Close), when.tuning);
        let horizon = if is_small { when.horizon } else { when.now };
        let period = tuning.paced((PERIOD_PER_ROUTE * self.tracks.len() as Millis).clamp(PERIODS.0, PERIODS.1));
        let period = period.min(tuning.step * Slots::MOST as Millis / 2);
        let behind = || self.tracks.values().filter(|track| track.read_until < when.now);
        behind().find(|track| horizon - track.read_until >= period)?;
        // Those that are nearly due come along, so that a fleet does not fall into many small rounds.
        let mut due: Vec<_> = behind().filter(|track| is_small || 2 * (horizon - track.read_until) >= period).collect();
        due.sort_by_cached_key(|track| (track.read_until, join::namespaces(&track.profile)));
        due.truncate(MOST_CALM_ROUTES);
        self.round(due, if is_small { Detail::Close } else { Detail::Calm }, horizon, when)
    }

    fn round(&self, due: Vec<&Track>, detail: Detail, horizon: Millis, when: When<'_>) -> Option<Round> {
        let When { now, catalog, tuning, .. } = when;
        let wanted = self.detail.filter(|_| self.failure.as_ref().is_none_or(|&(_, until)| now >= until))?;
        let oldest = now - tuning.step * (Slots::MOST as Millis - 1);
        let first = (due.iter().map(|track| track.read_until).min()? + tuning.step).max(oldest);
        let count = usize::try_from((horizon - first) / tuning.step + 1).ok()?.clamp(1, Slots::MOST >> self.halvings);
        let is_known = |track: &&Track| track.discovered_at > Some(now - tuning.paced(DISCOVERY_INTERVAL));
        let known = due.iter().all(is_known).then(|| (self.forms.clone(), self.longest_interval));
        let members = due.iter().map(|track| Member { profile: track.profile.clone(), join: track.join.clone() });
        let detail = if wanted > Detail::Close { wanted } else { detail };
        let slots = Slots { first, step: tuning.step, count };
        Some(Round::new(catalog.clone(), members.collect(), slots, detail, known))
    }

    pub fn finish(&mut self, mut round: Round) {
        let (end, is_discovery) = (round.slots.time(round.slots.count - 1), round.is_discovery());
        self.forms.append(&mut round.found);
        let is_whole = is_discovery && round.members.len() == self.tracks.len();
        self.longest_interval = round.longest_interval.max(if is_whole { 0 } else { self.longest_interval });
        self.failure = None;
        for (Member { profile, join }, signals) in round.finish() {
            let Some(track) = self.tracks.get_mut(&profile.id) else { continue };
            track.waiting.extend(signals.into_iter().filter(|one| one.span.end > track.read_until));
            (track.join, track.read_until) = (join, track.read_until.max(end));
            track.discovered_at = is_discovery.then_some(end).or(track.discovered_at);
        }
    }

    /// Makes rounds shorter from now on, and says whether it could.
    pub fn shorten(&mut self) -> bool {
        let can = Slots::MOST >> self.halvings > FEWEST_SLOTS;
        self.halvings += u32::from(can);
        can
    }

    pub fn fail(&mut self, error: String, now: Millis) {
        self.failure = Some((error, now + REST));
    }

    /// Reads every route from the samples that came unasked, if any did.
    pub fn read_held(&mut self, when: When<'_>) {
        let behind = self.tracks.values().filter(|track| !self.held.is_empty() && track.read_until < when.now);
        let Some(mut round) = self.round(behind.collect(), Detail::Close, when.now, when) else { return };
        while let Some((selectors, span)) = round.ask() {
            self.held.select(&selectors, span, &mut round);
        }
        self.finish(round);
        self.held.forget_before(when.now - slots::reach(None));
    }

    pub fn drain(&mut self, until: Millis, mut deliver: impl FnMut(&RouteId, &Signals)) {
        for (id, track) in self.tracks.iter_mut().filter(|(_, track)| !track.waiting.is_empty()) {
            while let Some(signals) = track.waiting.pop_front_if(|signals| signals.span.end <= until) {
                deliver(id, &signals);
            }
            if track.waiting.is_empty() {
                track.waiting = VecDeque::new();
            }
        }
    }
}

/// The step that is about to be taken.
#[derive(Clone, Copy)]
pub struct When<'a> {
    pub now: Millis,
    /// Signals can be read up to here.
    pub horizon: Millis,
    pub catalog: &'a Arc<Catalog>,
    pub tuning: &'a Tuning,
}
