//! The routes that have been discovered, and the labels by which each was known.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::catalog::{Catalog, Naming, PresetId};
use super::limits::Allowance;
use super::owners::Owners;
use super::pattern::Pattern;
use super::workers::Facts;
use crate::model::{Matcher, Millis, RouteId, RouteProfile, Series, Shard, Workers};

/// Which routes to keep.
#[derive(Clone, Debug, Default)]
pub enum Focus {
    #[default]
    All,
    /// A daemon's own, up to the limits.
    Live(Shard),
    /// Those that the configuration ignores too.
    EvenIgnored,
    /// Those whose name matches, and all in pools, since a pool's figures need every member.
    Named(Pattern),
    These(BTreeSet<RouteId>),
}

impl Focus {
    pub fn shard(&self) -> Shard {
        if let Self::Live(shard) = self { *shard } else { Shard::default() }
    }

    fn keeps(&self, catalog: &Catalog, preset: PresetId, profile: &RouteProfile) -> bool {
        let is_timer = catalog.is_timer(preset);
        match self {
            Self::EvenIgnored => true,
            _ if profile.settings.ignore => false,
            Self::All => true,
            Self::Live(shard) => catalog.is_for(*shard, preset, profile),
            Self::Named(pattern) => is_timer || pattern.matches(&profile.id.route) || profile.settings.pool.is_some(),
            Self::These(ids) if is_timer => {
                ids.iter().any(|id| (&id.scope, &id.route) == (&profile.id.scope, &profile.id.route))
            }
            Self::These(ids) => ids.contains(&profile.id),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub profile: Arc<RouteProfile>,
    /// The one that found it, and any others that have since.
    pub preset: PresetId,
    other_presets: Vec<PresetId>,
    /// In the order of discovery.
    pub number: u32,
    /// Only if it has a `workers_query`.
    pub facts: Facts,
    pub allowance: Allowance,
    /// Where the store adds its buckets up: how far it has, and the `le` of the bounds next to the client's timeout.
    pub summed_until: Option<Millis>,
    pub timeout_bounds: Vec<Box<str>>,
    /// When the engine last asked for its buckets to be read closely.
    pub attended_at: Millis,
    /// The end of the last interval in which a sum by the store would have been wrong.
    pub doubted_at: Millis,
    /// Each naming label under its real name, with each value that it has had. Sorted.
    label_values: Vec<(Box<str>, Box<str>)>,
    /// A hash of each pair of a label and a value by which a query for it could be split. Sorted.
    pub split_keys: Vec<u64>,
}

/// `named_by` are the labels that its preset named it by.
fn facts<'a>(
    catalog: &'a Catalog,
    profile: &'a RouteProfile,
    named_by: impl Iterator<Item = (&'a str, &'a str)>,
) -> Facts {
    if !matches!(profile.settings.workers, Some(Workers::Query(_))) {
        return Facts::new();
    }
    let (id, namespace) = (&profile.id, profile.namespace.as_deref());
    let own = [
        ("service", Some(profile.short_name())),
        ("namespace", namespace),
        ("route_namespace", namespace),
        ("route", Some(&id.route)),
        ("gateway", Some(&id.gateway)),
        ("scope", Some(&id.scope)),
        (&catalog.scope_label, Some(&id.scope)),
        ("pool", profile.settings.pool.as_deref()),
    ];
    let added = profile.settings.labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let known = own.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
    added.chain(named_by).chain(known).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl Entry {
    pub fn is_read_by(&self, preset: PresetId) -> bool {
        self.preset == preset || self.other_presets.contains(&preset)
    }

    /// Remembers how to ask for one more of its series. `split_keys` are the hashes of that one's route labels.
    pub fn note_series(&mut self, preset: PresetId, naming: &Naming<'_>, split_keys: impl Iterator<Item = u64>) {
        if !self.is_read_by(preset) {
            self.other_presets.push(preset);
        }
        for key in split_keys {
            if let Err(place) = self.split_keys.binary_search(&key) {
                self.split_keys.insert(place, key);
            }
        }
        for &(_, name, value) in &naming.labels {
            if let Err(place) = self.label_values.binary_search_by_key(&(name, value), |(name, value)| (name, value)) {
                self.label_values.insert(place, (name.into(), value.into()));
            }
        }
    }

    pub fn is_next_to_timeout(&self, bound: f64) -> bool {
        self.timeout_bounds.iter().any(|le| le.parse() == Ok(bound))
    }
}

/// The routes in groups that are named by the same labels, as only those have matchers in common.
pub fn by_naming<'a>(routes: impl Iterator<Item = &'a Entry>) -> impl Iterator<Item = Vec<&'a Entry>> {
    let mut groups: BTreeMap<BTreeSet<&str>, Vec<_>> = BTreeMap::new();
    routes.for_each(|entry| {
        groups.entry(entry.label_values.iter().map(|(name, _)| &**name).collect()).or_default().push(entry)
    });
    groups.into_values()
}

/// Matchers that all these routes satisfy. `None` if there are none.
pub fn matchers<'a>(routes: impl Iterator<Item = &'a Entry> + Clone) -> Option<Vec<Matcher>> {
    let common = |label: &str| {
        let of_label = |entry: &'a Entry| {
            entry.label_values.iter().filter(move |(name, _)| **name == *label).map(|(_, value)| value.to_string())
        };
        let is_common = routes.clone().all(|entry| of_label(entry).next().is_some());
        is_common.then(|| Matcher { label: label.to_owned(), values: routes.clone().flat_map(of_label).collect() })
    };
    let labels: BTreeSet<&str> = routes.clone().next()?.label_values.iter().map(|(name, _)| &**name).collect();
    Some(labels.into_iter().filter_map(common).collect())
}

#[derive(Clone, Debug, Default)]
pub struct Directory {
    pub focus: Focus,
    pub owners: Owners,
    entries: BTreeMap<RouteId, Box<Entry>>,
    numbered: u32,
}

impl Directory {
    pub fn new(focus: Focus) -> Self {
        Self { focus, ..Self::default() }
    }

    /// A directory that keeps these routes, and already knows how to ask for them.
    pub fn only(&self, ids: &BTreeSet<RouteId>) -> Self {
        let known = |id: &RouteId| {
            let entry = self.get(id)?.clone();
            Some((
                id.clone(),
                Box::new(Entry {
                    allowance: Allowance::default(),
                    summed_until: None,
                    doubted_at: Millis::MIN,
                    ..entry
                }),
            ))
        };
        let (entries, owners) = (ids.iter().filter_map(known).collect(), self.owners.clone());
        Self { focus: Focus::These(ids.clone()), owners, entries, numbered: self.numbered }
    }

    /// The profile of a route that is new, unless it is ignored or out of focus.
    pub fn consider(
        &self,
        catalog: &Catalog,
        preset: PresetId,
        naming: &Naming<'_>,
        series: &Series<'_>,
    ) -> Option<RouteProfile> {
        let profile =
            Some(catalog.profile(preset, naming, series)).filter(|one| self.focus.keeps(catalog, preset, one))?;
        Some(if catalog.is_timer(preset) { profile } else { self.owners.label(profile, catalog) })
    }

    /// Gives each route the labels that Kubernetes has now, and returns each that this changes, with its number.
    pub fn relabel(&mut self, catalog: &Catalog) -> Vec<(u32, Arc<RouteProfile>)> {
        let (has_changed, owners) = (self.owners.take_change(), &self.owners);
        let revise = |entry: &mut Entry| {
            let profile = owners.label(RouteProfile::clone(&entry.profile), catalog);
            (profile != *entry.profile).then(|| {
                let named_by =
                    entry.label_values.iter().map(|(name, value)| (name.trim_start_matches("exported_"), &**value));
                (entry.facts, entry.profile) = (facts(catalog, &profile, named_by), Arc::new(profile));
                (entry.number, entry.profile.clone())
            })
        };
        let routes = self.entries.values_mut().map(Box::as_mut).take_while(|_| has_changed);
        routes.filter(|entry| !catalog.is_timer(entry.preset)).filter_map(revise).collect()
    }

    pub fn enter(
        &mut self,
        catalog: &Catalog,
        preset: PresetId,
        naming: &Naming<'_>,
        profile: RouteProfile,
        allowance: Allowance,
    ) {
        self.numbered = self.numbered.wrapping_add(1);
        let entry = Entry {
            facts: facts(catalog, &profile, naming.labels.iter().map(|&(name, _, value)| (name, value))),
            profile: Arc::new(profile),
            preset,
            other_presets: Vec::new(),
            doubted_at: Millis::MIN,
            number: self.numbered,
            allowance,
            summed_until: None,
            timeout_bounds: Vec::new(),
            attended_at: Millis::MIN,
            label_values: Vec::new(),
            split_keys: Vec::new(),
        };
        self.entries.insert(naming.id.clone(), Box::new(entry));
    }

    pub fn get(&self, id: &RouteId) -> Option<&Entry> {
        self.entries.get(id).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, id: &RouteId) -> Option<&mut Entry> {
        self.entries.get_mut(id).map(Box::as_mut)
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> + Clone {
        self.entries.values().map(Box::as_ref)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.values_mut().map(Box::as_mut)
    }

    pub fn routes_of(&self, preset: PresetId) -> impl Iterator<Item = &Entry> + Clone {
        self.entries().filter(move |entry| entry.is_read_by(preset))
    }

    /// Forgets the routes that have no series left. `used` gives what a route's take.
    pub fn retain(&mut self, time: Millis, used: impl Fn(&Entry) -> usize) {
        let is_sought = matches!(self.focus, Focus::These(_));
        self.entries.retain(|_, entry| {
            entry.allowance.used = used(entry);
            entry.allowance.refusal.forget_before(time);
            is_sought || entry.allowance.used > 0
        });
    }
}
