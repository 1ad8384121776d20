//! Finds each series its place, once, and takes the place away when the series is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::{Catalog, Naming, PresetId};
use super::counters::{Identity, Origin, SeriesKey, Starts, Track};
use super::directory::{Directory, Entry, Focus};
use super::fingerprint::{self, bucket_bound, hash};
use super::limits::{Allowance, Limit, Limits, Refusal, Reserved, SERIES_PER_INSTANCE};
use super::metric::Role;
use super::omissions::{Lack, Omissions};
use super::pattern::label;
use super::tally::Part;
use super::targets::{Place, Targets};
use crate::model::{Millis, Outcome, RouteId, Sample, Series};

/// Some 20 MB. Past that, a series that is not wanted is merely looked at again.
const MAX_UNWANTED: usize = 900_000;

/// Why a series has no place.
enum Unbound {
    /// It belongs to a route that is kept.
    NotNeeded,
    NotOurs,
    /// With its route, if that is kept.
    Refused(Limit, Option<RouteId>),
}

/// A series, as one preset reads it.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub series: &'a Series<'a>,
    pub key: SeriesKey,
    pub preset: PresetId,
    pub role: Role,
}

#[derive(Debug)]
pub struct Registry {
    pub catalog: Arc<Catalog>,
    pub directory: Directory,
    pub targets: Targets,
    pub starts: Starts,
    pub omissions: Omissions,
    places: HashMap<SeriesKey, Place>,
    /// Series that have no place, and whether each belongs to a route that is kept.
    unwanted: HashMap<SeriesKey, bool>,
    refusals: [Refusal; 2],
    pub reserved: Reserved,
    /// The presets that have found a count of requests.
    pub counting: BTreeSet<PresetId>,
    /// For each preset, its latency histograms. Once they are too many, the count is not lowered again.
    histograms: BTreeMap<PresetId, usize>,
    pub most_raw_histograms: usize,
    /// For each preset, the hashes of its responses' labels less those of its histograms'. 0 if they pair off.
    unpaired: BTreeMap<PresetId, u64>,
    /// The labels that have been seen to tell copies of a series apart.
    pub copy_labels: BTreeSet<String>,
}

impl Registry {
    pub fn new(catalog: Arc<Catalog>, directory: Directory) -> Self {
        Self {
            catalog,
            directory,
            targets: Targets::default(),
            starts: Starts::default(),
            omissions: Omissions::default(),
            places: HashMap::default(),
            unwanted: HashMap::default(),
            refusals: Default::default(),
            reserved: Reserved::default(),
            counting: BTreeSet::new(),
            histograms: BTreeMap::new(),
            most_raw_histograms: usize::MAX,
            unpaired: BTreeMap::new(),
            copy_labels: BTreeSet::new(),
        }
    }

    /// What counts towards the limit on series.
    pub fn series(&self) -> usize {
        self.places.len() + SERIES_PER_INSTANCE * self.targets.iter().len()
    }

    pub fn has_reached(&self, limit: Limit) -> bool {
        self.refusals[limit as usize].stands()
    }

    pub fn is_summed(&self, preset: PresetId) -> bool {
        self.histograms.get(&preset).is_some_and(|&seen| seen > self.most_raw_histograms)
    }

    /// Whether each series of responses has had a histogram with just its labels.
    pub fn are_paired(&self, preset: PresetId) -> bool {
        self.unpaired.get(&preset) == Some(&0)
    }

    pub fn reconsider_unwanted(&mut self) {
        self.unwanted.clear();
    }

    /// Returns whether the series belongs to a route that is kept, even if it is not needed itself.
    pub fn give(&mut self, reading: Reading<'_>, samples: &[Sample]) -> bool {
        let place = match self.places.get(&reading.key) {
            Some(&place) => place,
            None if let Some(&is_ours) = self.unwanted.get(&reading.key) => return is_ours,
            None => match self.bind(reading) {
                Ok(place) => *self.places.entry(reading.key).or_insert(place),
                Err(reason) => return self.turn_away(reading.key, reason, samples.last().map_or(0, |last| last.time)),
            },
        };
        self.targets.push(place, samples);
        true
    }

    /// Returns whether the series belongs to a route that is kept.
    fn turn_away(&mut self, key: SeriesKey, reason: Unbound, time: Millis) -> bool {
        let is_ours = matches!(reason, Unbound::NotNeeded | Unbound::Refused(_, Some(_)));
        if let Unbound::Refused(limit, route) = reason {
            self.refusals[limit as usize].note(time);
            if let Some(entry) = route.and_then(|id| self.directory.get_mut(&id)) {
                entry.allowance.refusal.note(time);
            }
        } else if self.unwanted.len() < MAX_UNWANTED {
            self.unwanted.insert(key, is_ours);
        }
        is_ours
    }

    fn limits(&self) -> Limits {
        if matches!(self.directory.focus, Focus::Live(_)) { self.catalog.limits } else { Limits::NONE }
    }

    fn bind(&mut self, reading: Reading<'_>) -> Result<Place, Unbound> {
        let catalog = self.catalog.clone();
        let naming = self.name(&catalog, reading).ok_or(Unbound::NotOurs)?;
        self.admit_route(reading, &naming)?;
        let part = self.part(reading, &naming.id).ok_or(Unbound::NotNeeded)?;
        let place = self.place(reading, &naming, part).ok_or(Unbound::Refused(Limit::Series, Some(naming.id)))?;
        self.count(reading);
        Ok(place)
    }

    fn name<'a>(&mut self, catalog: &'a Catalog, reading: Reading<'a>) -> Option<Naming<'a>> {
        let preset = Some(&catalog.presets()[reading.preset]).filter(|preset| preset.admits(reading.series))?;
        let naming = catalog.name(reading.preset, reading.series);
        if naming.is_none() && reading.role.counts_requests() {
            self.omissions.note_unreadable(preset, reading.series, Lack::Route);
        }
        naming
    }

    fn admit_route(&mut self, Reading { series, preset, .. }: Reading<'_>, naming: &Naming<'_>) -> Result<(), Unbound> {
        if self.directory.get(&naming.id).is_some() {
            return Ok(());
        }
        let profile = self.directory.consider(&self.catalog, preset, naming, series).ok_or(Unbound::NotOurs)?;
        let (routes, limits) = (self.directory.entries().len(), self.limits());
        let (earlier, reserved) = (self.reserved.claim(&naming.id), &self.reserved);
        let reached = match earlier {
            Some(_) => [(Limit::Routes, routes >= limits.routes), (Limit::Series, false)],
            None => [
                (Limit::Routes, routes + reserved.routes() >= limits.routes),
                (Limit::Series, self.series() + reserved.series >= limits.series),
            ],
        };
        if let Some((limit, _)) = reached.into_iter().find(|(_, is_reached)| *is_reached) {
            return Err(Unbound::Refused(limit, None));
        }
        self.directory.enter(&self.catalog, preset, naming, profile, Allowance::after_reload(earlier.unwrap_or(0)));
        Ok(())
    }

    /// What the series measures, unless it is not needed.
    fn part(&mut self, Reading { series, preset: id, role, .. }: Reading<'_>, route: &RouteId) -> Option<Part> {
        let preset = &self.catalog.presets()[id];
        let outcome = preset.outcome_of(role, series);
        if outcome == Some(Outcome::Unknown) && preset.counts_outcomes(role) && preset.stated_outcome(series).is_none()
        {
            self.omissions.note_unreadable(preset, series, Lack::Status);
        }
        let is_read = |bound: &f64| {
            let is_next_to_timeout = || self.directory.get(route).is_some_and(|entry| entry.is_next_to_timeout(*bound));
            outcome.is_none_or(Outcome::is_success) && (!self.is_summed(id) || is_next_to_timeout())
        };
        let bound = if role == Role::LatencyBucket { bucket_bound(series).filter(is_read)? } else { 0.0 };
        let is_needed = preset.required_labels(role).all(|(name, value)| series.label(name) == Some(value));
        is_needed.then_some(Part { role, outcome, bound })
    }

    /// `None` if there is no room.
    fn place(
        &mut self,
        Reading { series, key, preset: id, .. }: Reading<'_>,
        naming: &Naming<'_>,
        part: Part,
    ) -> Option<Place> {
        let (preset, is_at_limit) = (&self.catalog.presets()[id], self.series() >= self.limits().series);
        let (entry, identity) = (self.directory.get_mut(&naming.id)?, Identity::of(preset, series));
        let known = self.targets.find(entry.number, identity);
        if !entry.allowance.take(1 + if known.is_some() { 0 } else { SERIES_PER_INSTANCE }, is_at_limit) {
            return None;
        }
        let is_route_label = |name: &str| preset.route_labels().any(|own| own == name.trim_start_matches("exported_"));
        entry.note_series(id, naming, fingerprint::label_hashes(series, is_route_label));
        let address = label(series, "instance");
        let target = known.unwrap_or_else(|| self.targets.add(entry, identity, address, &preset.instance_of(series)));

        let view = hash((self.catalog.view(id, series), address));
        let origin = Origin { view, preset: id, process: self.catalog.process(series) };
        if preset.start_time.is_some() {
            self.starts.follow(origin.process, series.label("instance").unwrap_or_default(), id);
        }
        let object = fingerprint::of_labels(series, is_route_label) as u16;
        self.targets.add_track(target, origin, Track::new(key, part, object))
    }

    fn count(&mut self, Reading { series, preset, role, .. }: Reading<'_>) {
        if role.counts_requests() {
            self.counting.insert(preset);
        }
        if matches!(role, Role::Responses | Role::LatencyCount) {
            let (unpaired, labels) =
                (self.unpaired.entry(preset).or_default(), fingerprint::of_labels(series, |_| true));
            *unpaired = unpaired.wrapping_add(if role == Role::Responses { labels } else { labels.wrapping_neg() });
        }
        if role == Role::LatencyCount {
            *self.histograms.entry(preset).or_default() += 1;
            let copies = series.labels.iter().filter(|(name, _)| self.catalog.tells_copies_apart(preset, name));
            self.copy_labels.extend(copies.map(|(name, _)| name.to_string()));
        }
    }

    /// Gives no verdict on the routes that have series with any of these labels and values, which could not be read.
    pub fn withhold(&mut self, id: PresetId, left_out: &BTreeSet<(String, String)>, time: Millis) {
        for (label, value) in left_out {
            // A value that has never been read may still name a route that is known by another.
            let alone = Series { name: "".into(), labels: vec![(label.into(), value.into())] };
            let (key, named) =
                (hash((&**label, &**value)), self.catalog.name(id, &alone).map(|naming| naming.id.route));
            let is_hit = |entry: &&mut Entry| {
                let lacks_label = value.is_empty() && entry.profile.first_series.label(label).is_none();
                let has_value = lacks_label || entry.split_keys.contains(&key);
                entry.is_read_by(id) && (has_value || named.as_ref() == Some(&entry.profile.id.route))
            };
            self.directory.entries_mut().filter(is_hit).for_each(|entry| entry.allowance.refusal.note(time));
        }
    }

    /// Forgets the series, targets and routes that have had no sample since `time`.
    pub fn forget_before(&mut self, time: Millis) {
        let is_summed: Vec<bool> = (0..self.catalog.presets().len()).map(|id| self.is_summed(id)).collect();
        self.targets.retain(time, |route, origin, part| {
            let is_next_to_timeout =
                || self.directory.get(route).is_none_or(|entry| entry.is_next_to_timeout(part.bound));
            part.role != Role::LatencyBucket || !is_summed[origin.preset] || is_next_to_timeout()
        });
        self.histograms.retain(|&id, _| is_summed[id]);
        self.places.clear();
        for (place, origin, track) in self.targets.tracks() {
            self.places.insert(track.key, place);
            if track.part.role == Role::LatencyCount && !is_summed[origin.preset] {
                *self.histograms.entry(origin.preset).or_default() += 1;
            }
        }
        self.places.shrink_to(2 * self.places.len());
        self.directory.retain(time, |entry| self.targets.series_of(entry.number));
        let feeds = self.targets.iter().flat_map(|target| &target.feeds);
        self.starts.retain(time, &feeds.map(|feed| feed.origin.process).collect());
        self.unwanted = HashMap::default();
        self.refusals.iter_mut().for_each(|refusal| refusal.forget_before(time));
        // A replay tells of its doubts only at its end.
        if matches!(self.directory.focus, Focus::Live(_)) {
            self.omissions.forget_doubts_before(time);
        }
    }
}
