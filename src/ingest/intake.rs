//! Takes samples as they come, and hands over observations step by step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::{Catalog, PresetId};
use super::counters::{Doubt, Drained, Target};
use super::directory::{self, Directory, Entry, Focus};
use super::exporter::Detail;
use super::fingerprint::{self, hash};
use super::limits::{Limit, Reserved};
use super::loads::Loads;
use super::metric::Role;
use super::omissions::{Lack, Omissions};
use super::recall::Recall;
use super::registry::{Reading, Registry};
use super::signals::Schedule;
use super::sums::{self, Stretch, SumRequest, Summed, Sums};
use super::workers::Answers;
use crate::engine::Tuning;
use crate::model::time::MINUTE;
use crate::model::{
    Histogram, Learned, Matcher, Millis, Observation, RouteId, RouteProfile, Sample, Selector, Series, Signals, Sink,
    Span, Workers,
};

/// A route's fallback series are read once its others have been silent for this long.
const FALL_BACK_AFTER: Millis = 2 * MINUTE;

/// One step's worth of news.
pub enum News<'a> {
    Traffic {
        route: &'a Arc<RouteProfile>,
        /// Each with its instance.
        observations: &'a [(Arc<str>, Observation)],
    },
    /// Its labels have changed, and so perhaps its settings.
    Relabelled {
        route: &'a RouteProfile,
    },
    /// One of an instance's scrape intervals is left out.
    Doubt {
        route: &'a Arc<RouteProfile>,
        instance: &'a Arc<str>,
        doubt: Doubt,
    },
    ServiceTime {
        route: &'a RouteId,
        observation: &'a Observation,
    },
    Workers {
        route: &'a RouteId,
        count: Option<f64>,
    },
    /// Of the successes in `span`, as the store added them up.
    Histogram {
        route: &'a RouteId,
        span: Span,
        histogram: &'a Histogram,
        is_service_time: bool,
    },
    Signals {
        route: &'a RouteId,
        signals: &'a Signals,
    },
    /// Some of its series were refused, so its traffic is withheld.
    TooManySeries {
        route: &'a Arc<RouteProfile>,
    },
    /// What an earlier run had learned.
    Lessons {
        route: &'a RouteId,
        learned: &'a Learned,
    },
}

/// What the applications' own timers have observed, by scope and route.
type Timings = HashMap<(String, String), Vec<Observation>>;

#[derive(Debug)]
pub struct Ingest {
    registry: Registry,
    /// By the end of their span.
    summed: BTreeMap<Millis, Vec<Summed>>,
    answers: Answers,
    recall: Recall,
    pub signals: Schedule,
}

impl Sink for Ingest {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let catalog = self.catalog().clone();
        let readers = catalog.readers(&series.name);
        if readers.is_empty() {
            return self.accept_other(series, samples);
        }
        let (identity, mut taken_by) = (fingerprint::of_series(series), None);
        for &(preset, role) in readers {
            let is_free = taken_by.is_none_or(|other| other == preset) || catalog.is_timer(preset);
            let reading = Reading { series, key: hash((identity, preset, role as u8)), preset, role };
            if is_free && !self.is_renamed(preset, role, readers) && self.registry.give(reading, samples) {
                taken_by.get_or_insert(preset);
            }
        }
        taken_by.is_some()
    }
}

impl Ingest {
    pub fn new(catalog: Arc<Catalog>, focus: Focus) -> Self {
        Self::with(Registry::new(catalog, Directory::new(focus)))
    }

    /// An empty ingest for some of this one's routes.
    pub fn only(&self, ids: &BTreeSet<RouteId>) -> Self {
        Self::with(Registry::new(self.catalog().clone(), self.registry.directory.only(ids)))
    }

    fn with(registry: Registry) -> Self {
        let signals = Schedule::new((!registry.catalog.exporters.all.is_empty()).then(Detail::default));
        Self { registry, summed: BTreeMap::new(), answers: Answers::default(), recall: Recall::default(), signals }
    }

    /// Forgets every series, so that `catalog` binds it anew.
    pub fn restart_with(&mut self, catalog: Arc<Catalog>) {
        let kept = self.registry.directory.entries().filter(|entry| catalog.revise(&entry.profile).is_some());
        let reserved = Reserved::new(kept.map(|entry| (entry.profile.id.clone(), entry.allowance.used)).collect());
        let mut directory = Directory::new(self.focus().clone());
        directory.owners = std::mem::take(&mut self.registry.directory.owners);
        self.registry = Registry::new(catalog, directory);
        self.registry.reserved = reserved;
        self.summed.clear();
        self.signals = Schedule::new((!self.catalog().exporters.all.is_empty()).then(Detail::default));
    }

    /// As [`Catalog::revise`], with the labels from Kubernetes.
    pub fn revise(&self, old: &RouteProfile) -> Option<RouteProfile> {
        Some(self.registry.directory.owners.label(self.catalog().revise(old)?, self.catalog()))
    }

    /// Takes a series that belongs to no route.
    fn accept_other(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let Registry { catalog, starts, omissions, directory, .. } = &mut self.registry;
        if series.name == Selector::WORKERS_METRIC {
            self.answers.push(series, samples);
        } else if Recall::reads(&series.name) {
            self.recall.push(series, samples, directory.focus.shard());
        } else if catalog.holds_labels(&series.name) {
            directory.owners.push(series, samples, catalog);
        } else if catalog.exporters.wants(&series.name) {
            return self.signals.accept(series, samples);
        } else if catalog.is_start_time(&series.name) {
            return starts.push(catalog.process(series), fingerprint::of_series(series), samples);
        } else {
            let preset = catalog.misnamed(&series.name).map(|id| &catalog.presets()[id]);
            let has_traffic = samples.iter().any(|sample| sample.value > 0.0);
            let Some(preset) = preset.filter(|preset| has_traffic && preset.admits(series)) else { return false };
            omissions.note_unreadable(preset, series, Lack::MetricName);
        }
        true
    }

    /// A gauge keeps its name when the counters beside it are renamed, and goes to the preset that has found those.
    fn is_renamed(&self, preset: PresetId, role: Role, readers: &[(PresetId, Role)]) -> bool {
        let (presets, counting) = (self.catalog().presets(), &self.registry.counting);
        let has_found =
            |&(other, _): &(PresetId, Role)| presets[other].name == presets[preset].name && counting.contains(&other);
        readers.len() > 1 && !role.counts_requests() && !counting.contains(&preset) && readers.iter().any(has_found)
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.registry.catalog
    }

    pub fn focus(&self) -> &Focus {
        &self.registry.directory.focus
    }

    /// Matchers that every known route of this preset satisfies. `None` if it has no routes.
    pub fn matchers(&self, preset: PresetId) -> Option<Vec<Matcher>> {
        directory::matchers(self.registry.directory.routes_of(preset))
    }

    /// The `instance` labels of the processes whose start times this preset wants.
    pub fn addresses(&self, preset: PresetId) -> BTreeSet<String> {
        self.registry.starts.addresses(preset)
    }

    pub fn newest_sample(&self) -> Option<Millis> {
        self.registry.targets.iter().filter_map(Target::last_scrape).max()
    }

    pub fn omissions(&self) -> &Omissions {
        &self.registry.omissions
    }

    /// The limits at which something has been refused of late.
    pub fn limits_reached(&self) -> impl Iterator<Item = Limit> {
        [Limit::Routes, Limit::Series].into_iter().filter(|&limit| self.registry.has_reached(limit))
    }

    /// What counts towards the limit on series.
    pub fn series(&self) -> usize {
        self.registry.series()
    }

    /// Lets the store add up the buckets of each preset that has more histograms than this.
    pub fn sum_above(&mut self, histograms: usize) {
        self.registry.most_raw_histograms = histograms;
    }

    pub fn is_summed(&self, preset: PresetId) -> bool {
        self.registry.is_summed(preset)
    }

    /// The metric of responses, and the `_count` that is the same in all but name and so need not be read.
    pub fn twin_counts(&self, id: PresetId) -> Option<(String, String)> {
        let preset =
            Some(&self.catalog().presets()[id]).filter(|_| self.is_summed(id) && self.registry.are_paired(id))?;
        let [responses] = &preset.responses[..] else { return None };
        let pair = [responses.0.clone(), format!("{}_count", preset.latency.as_ref()?.metric.0)];
        pair.iter().all(|name| preset.equal_counts.iter().any(|equal| equal.0 == *name)).then(|| pair.into())
    }

    /// Has these routes' buckets read closely for a while from `now`.
    pub fn attend<'a>(&mut self, routes: impl Iterator<Item = &'a RouteId>, now: Millis) {
        for route in routes {
            self.registry.directory.get_mut(route).into_iter().for_each(|entry| entry.attended_at = now);
        }
    }

    /// As [`sums::requests`].
    pub fn sum_requests(&self, preset: PresetId, reading: Stretch<'_>) -> Vec<SumRequest> {
        sums::requests(&self.registry, preset, reading)
    }

    /// For the gateways that it has seen.
    pub fn loads(&self, span: Span, are_summed: bool) -> Loads {
        Loads::new(&self.registry, span, are_summed)
    }

    pub fn take_sums(&mut self, sums: Sums<'_>, window: Millis) {
        for summed in sums::finish(sums, &mut self.registry, window) {
            self.summed.entry(summed.span.end).or_default().push(summed);
        }
    }

    /// As [`sums::timeout_buckets`].
    pub fn timeout_buckets(&self, preset: PresetId, all: &[Matcher], reading: Stretch<'_>) -> Vec<Vec<Matcher>> {
        sums::timeout_buckets(&self.registry.directory, preset, all, reading)
    }

    /// As [`Registry::withhold`].
    pub fn withhold(&mut self, preset: PresetId, left_out: &BTreeSet<(String, String)>, time: Millis) {
        self.registry.withhold(preset, left_out, time);
    }

    /// Drops what a read that failed has left, which may be any part of a scrape.
    pub fn discard_pending(&mut self) {
        self.registry.targets.discard_pending();
    }

    /// Forgets the series, targets and routes that have had no sample since `time`.
    pub fn forget_before(&mut self, time: Millis) {
        self.registry.forget_before(time);
        self.registry.directory.owners.tidy();
        self.signals.retain(|route| self.registry.directory.get(route).is_some());
    }

    /// Has the signals of each route that is new read from the step at `now`.
    pub fn follow_signals(&mut self, now: Millis, tuning: &Tuning) {
        let Registry { catalog, directory, .. } = &self.registry;
        let routes = directory.entries().filter(|entry| !catalog.is_timer(entry.preset));
        self.signals.follow(routes.map(|entry| &entry.profile), now, tuning);
    }

    /// Hands over everything up to `until`.
    pub fn drain(&mut self, until: Millis, mut deliver: impl FnMut(News<'_>)) {
        self.registry.reserved = Reserved::default();
        for (number, route) in self.registry.directory.relabel(&self.registry.catalog) {
            self.registry.targets.visit(number, |target| target.profile = route.clone());
            self.signals.revise(&route);
            deliver(News::Relabelled { route: &route });
        }
        let timings = self.drain_traffic(until, &mut deliver);
        self.signals.drain(until, |route, signals| deliver(News::Signals { route, signals }));
        let Registry { catalog, directory, .. } = &self.registry;
        let due = self.summed.extract_if(..=until, |_, _| true).flat_map(|(_, all)| all);
        let is_believed =
            |one: &Summed| directory.get(&one.route).is_none_or(|entry| entry.doubted_at <= one.span.start);
        let (timer_sums, sums): (Vec<_>, Vec<_>) = due.filter(is_believed).partition(|summed| summed.is_timer);
        for Summed { route, span, histogram, .. } in &sums {
            deliver(News::Histogram { route, span: *span, histogram, is_service_time: false });
        }
        let joins = self.answers.at(until);
        if timings.is_empty() && timer_sums.is_empty() && catalog.workers_queries().is_empty() {
            return;
        }
        let timings: HashMap<_, _> = timings.iter().map(|((scope, route), all)| ((&**scope, &**route), all)).collect();
        let timer_sums: HashMap<_, _> =
            timer_sums.iter().map(|one| ((&*one.route.scope, &*one.route.route), one)).collect();
        for Entry { profile, facts, .. } in directory.entries().filter(|entry| !catalog.is_timer(entry.preset)) {
            let (route, name) = (&profile.id, (&*profile.id.scope, &*profile.id.route));
            for observation in timings.get(&name).copied().into_iter().flatten() {
                deliver(News::ServiceTime { route, observation });
            }
            if let Some(Summed { span, histogram, .. }) = timer_sums.get(&name) {
                deliver(News::Histogram { route, span: *span, histogram, is_service_time: true });
            }
            if let Some(Workers::Query(query)) = &profile.settings.workers {
                deliver(News::Workers {
                    route,
                    count: joins.get(query.as_str()).and_then(|join| join.workers_for(facts)),
                });
            }
        }
    }

    /// Hands over the gateways' traffic, and returns the timers'.
    fn drain_traffic(&mut self, until: Millis, deliver: &mut impl FnMut(News<'_>)) -> Timings {
        let Registry { catalog, directory, targets, starts, omissions, .. } = &mut self.registry;
        let (mut timings, mut drained, mut observations) = (Timings::default(), Drained::default(), Vec::new());
        for Entry { profile: route, preset, number, allowance, doubted_at, .. } in directory.entries_mut() {
            let (is_timer, mut fallbacks, mut has_others) = (catalog.is_timer(*preset), Vec::new(), false);
            observations.clear();
            targets.visit(*number, |target| {
                target.drain(until, catalog.presets(), starts, &mut drained);
                let is_fallback = target.identity.is_fallback;
                has_others |= !is_fallback && target.last_scrape() > Some(until - FALL_BACK_AFTER);
                let named = drained.observations.drain(..).map(|observation| (target.instance.clone(), observation));
                if is_fallback { &mut fallbacks } else { &mut observations }.extend(named);
                for &(doubt, time) in &drained.doubts {
                    *doubted_at = if doubt.is_routine() { *doubted_at } else { time.max(*doubted_at) };
                    if !is_timer {
                        omissions.note_doubt(&route.id, doubt, time);
                        deliver(News::Doubt { route, instance: &target.instance, doubt });
                    }
                }
            });
            observations.extend(fallbacks.into_iter().filter(|_| !has_others));
            if is_timer {
                let whole = observations.drain(..).filter(|_| !allowance.refusal.stands()).map(|(_, one)| one);
                timings.entry((route.id.scope.clone(), route.id.route.clone())).or_default().extend(whole);
            } else if allowance.refusal.stands() {
                deliver(News::TooManySeries { route });
            } else if !observations.is_empty() {
                deliver(News::Traffic { route, observations: &observations });
                if let Some(learned) = self.recall.take(&route.id, until) {
                    deliver(News::Lessons { route: &route.id, learned: &learned });
                }
            }
        }
        timings
    }
}
