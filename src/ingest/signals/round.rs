//! One read of some routes' signals: what to ask for next, and where each series that comes back belongs.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::join::{self, Join};
use super::places::{self, Key, NAMESPACE, POD, Place};
use super::slots::{self, Reading, Slots};
use super::tally::Tally;
use super::topology::Topology;
use crate::ingest::catalog::Catalog;
use crate::ingest::exporter::{Detail, Exporter, Measure, Source, TOPOLOGY};
use crate::ingest::fingerprint::{hash, of_labels};
use crate::ingest::pattern::label;
use crate::model::{Choice, Matcher, Millis, RouteProfile, Sample, Selector, Series, Signals, Sink, Span};

/// The labels that a scrape adds, and those that change when a container restarts. Copies of a series differ in them.
const NOT_ITS_OWN: [&str; 12] = [
    "instance",
    "endpoint",
    "service",
    "metrics_path",
    "node",
    "namespace",
    "pod",
    "container",
    "uid",
    "id",
    "name",
    "image",
];

/// What tells series apart that are not of one pod, so that a query for them can be split too.
const OBJECTS: [&str; 3] = ["endpointslice", "endpoint", "deployment"];

/// A metric, and whether Prometheus has renamed its labels for clashing with its exporter's own.
pub type Form = (String, bool);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Start,
    Topology,
    /// One metric of each exporter shows whether it is there.
    Discovery,
    Series,
}

#[derive(Debug)]
pub struct Member {
    pub profile: Arc<RouteProfile>,
    /// From the last round, until this one has made its own.
    pub join: Option<Join>,
}

#[derive(Debug)]
pub struct Round {
    catalog: Arc<Catalog>,
    pub(super) members: Vec<Member>,
    pub(super) slots: Slots,
    detail: Detail,
    /// The forms that earlier rounds have found. `None` if all are to be looked for.
    known: Option<BTreeSet<Form>>,
    pub(super) found: BTreeSet<Form>,
    pub(super) longest_interval: Millis,
    span: Span,
    phase: Phase,
    topology: Topology,
    tallies: Vec<Tally>,
    /// The places in `tallies`: by workload, by those of them that have pods, and by the names that lead to them.
    workloads: HashMap<Key, usize>,
    owners: HashMap<Key, usize>,
    aliases: HashMap<Key, BTreeSet<usize>>,
    filled: HashMap<u64, u64>,
}

impl Round {
    /// `known` is what earlier rounds have found, with the longest interval between their samples.
    pub(super) fn new(
        catalog: Arc<Catalog>,
        members: Vec<Member>,
        slots: Slots,
        detail: Detail,
        known: Option<(BTreeSet<Form>, Millis)>,
    ) -> Self {
        let reach = slots::reach(known.as_ref().map(|&(_, interval)| interval).filter(|&interval| interval > 0));
        Self {
            catalog,
            members,
            slots,
            detail,
            known: known.map(|(forms, _)| forms),
            found: BTreeSet::new(),
            longest_interval: 0,
            span: Span::new(slots.first - reach.max(slots.step), slots.time(slots.count - 1)),
            phase: Phase::Start,
            topology: Topology::default(),
            tallies: Vec::new(),
            workloads: HashMap::default(),
            owners: HashMap::default(),
            aliases: HashMap::default(),
            filled: HashMap::default(),
        }
    }

    pub(super) fn is_discovery(&self) -> bool {
        self.known.is_none()
    }

    /// What to give it next, or `None` once it is whole.
    pub fn ask(&mut self) -> Option<(Vec<Selector>, Span)> {
        self.phase = match self.phase {
            Phase::Start => Phase::Topology,
            Phase::Topology if self.is_discovery() => Phase::Discovery,
            Phase::Topology | Phase::Discovery => Phase::Series,
            Phase::Series => return None,
        };
        if self.phase == Phase::Topology {
            let namespaces = self.members.iter().flat_map(|member| join::namespaces(&member.profile));
            let namespaces: BTreeSet<_> = namespaces.filter(|name| !name.is_empty()).map(str::to_owned).collect();
            let sources = TOPOLOGY.into_iter().filter_map(|metric| Source::try_from(metric.to_owned()).ok());
            let all = sources.flat_map(|source| self.selectors(&source, &namespaces, None)).collect();
            return Some((all, self.span));
        }
        if self.tallies.is_empty() {
            self.join();
        }
        Some((self.series_selectors(), self.span))
    }

    fn join(&mut self) {
        for Member { profile, join } in &mut self.members {
            *join = Join::of(profile, &self.topology, join.as_ref());
            let Some(join) = join else { continue };
            let key = |(namespace, name)| Place { scope: &profile.id.scope, namespace }.key(name);
            let workload = key((&join.namespace, &join.name));
            let place = *self.workloads.entry(workload).or_insert_with(|| {
                self.tallies.push(Tally::new(join.workload(), self.slots));
                self.tallies.len() - 1
            });
            self.owners.extend(join.has_pods().then_some((workload, place)));
            join.aliases(profile).for_each(|alias| _ = self.aliases.entry(key(alias)).or_default().insert(place));
        }
    }

    fn series_selectors(&self) -> Vec<Selector> {
        let joins = || self.members.iter().filter_map(|member| Some((&member.profile, member.join.as_ref()?)));
        let mut namespaces: BTreeSet<String> = joins()
            .flat_map(|(profile, join)| join.aliases(profile))
            .map(|(namespace, _)| namespace.to_owned())
            .collect();
        // Some scrape configurations put an application's namespace in another label.
        let in_cluster = namespaces.iter().filter(|name| !name.is_empty()).cloned().collect();
        namespaces.extend(joins().next().map(|_| String::new()));
        let own_pods = || self.topology.pods.values().filter(|pod| self.owners.contains_key(&pod.workload));
        // Naming pods costs the store more than reading a few too many.
        let are_few = 2 * own_pods().count() < self.topology.pods.len();
        let pods = are_few.then(|| own_pods().map(|pod| pod.name.to_string()).chain([String::new()]).collect());
        let have_all_pods = joins()
            .all(|(profile, join)| matches!(join.tie, join::Tie::Service(_)) && profile.settings.uses.is_empty());

        let of_exporter = |exporter: &Exporter| {
            let is_by_pod_alone = exporter.service_labels().next().is_none();
            let is_of_cluster = is_by_pod_alone || exporter.workload.is_some();
            let is_by_pod = is_by_pod_alone || (have_all_pods && !exporter.shared && exporter.workload.is_none());
            let wanted = exporter.sources().filter(|&(measure, _)| exporter.detail_of(measure) <= self.detail);
            let sources: Vec<_> = wanted.filter(|_| !is_of_cluster || !self.owners.is_empty()).collect();
            let lead = exporter.lead();
            let is_there = self.found.iter().any(|(metric, _)| Some(metric.as_str()) == lead);
            let is_due = |source: &Source| match Some(source.metric.0.as_str()) == lead {
                _ if !self.is_discovery() => true,
                is_lead if self.phase == Phase::Discovery => is_lead,
                is_lead => !is_lead && is_there,
            };
            let (namespaces, pods) =
                (if is_of_cluster { &in_cluster } else { &namespaces }, pods.as_ref().filter(|_| is_by_pod));
            let due = sources.iter().filter(|(_, source)| is_due(source));
            due.flat_map(|(_, source)| self.selectors(source, namespaces, pods)).collect::<Vec<_>>()
        };
        self.catalog.exporters.all.iter().flat_map(of_exporter).collect()
    }

    /// One for each form of the source that is worth asking for.
    fn selectors(
        &self,
        source: &Source,
        namespaces: &BTreeSet<String>,
        pods: Option<&BTreeSet<String>>,
    ) -> Vec<Selector> {
        let ask = |is_renamed: bool| {
            let form = (source.metric.0.clone(), is_renamed);
            let named = |label: &str| if is_renamed { format!("exported_{label}") } else { label.to_owned() };
            let values: BTreeSet<_> =
                namespaces.iter().filter(|name| !is_renamed || !name.is_empty()).cloned().collect();
            let is_worth_it = !values.is_empty() && self.known.as_ref().is_none_or(|known| known.contains(&form));
            // An exporter that is scraped without its pod's name has no label of that name renamed.
            let by_pod = pods.map(|pods| Matcher { label: named(POD[0]), values: pods.clone() });
            let matchers = [Matcher { label: named(NAMESPACE[0]), values }].into_iter().chain(by_pod);
            is_worth_it.then(|| {
                Selector::Raw(Choice {
                    metric: form.0,
                    matchers: matchers.chain(source.only.matchers()).collect(),
                    excluded: source.unless.matchers().collect(),
                    route_labels: [NAMESPACE[0], POD[0]]
                        .map(named)
                        .into_iter()
                        .chain(OBJECTS.map(str::to_owned))
                        .collect(),
                })
            })
        };
        [false, true].into_iter().filter_map(ask).collect()
    }

    /// The tallies that a series counts for, and whether it is from one of their own pods.
    fn holders(&self, exporter: &Exporter, series: &Series<'_>, place: Place<'_>) -> (Vec<usize>, bool) {
        if let Some(name) = &exporter.workload {
            let key = place.key(label(series, name));
            let scaled = self.topology.autoscalers.get(&key).filter(|_| name == "horizontalpodautoscaler");
            return (self.owners.get(scaled.unwrap_or(&key)).copied().into_iter().collect(), true);
        }
        let pod = self.topology.pods.get(&place.key(places::first(series, POD)));
        if let Some(&own) = pod.and_then(|pod| self.owners.get(&pod.workload)) {
            return (vec![own], true);
        }
        // OpenTelemetry writes `job` as namespace/name.
        let names = exporter.service_labels().map(|name| label(series, name)).filter(|name| !name.is_empty());
        let mut keys = names.map(|name| {
            name.split_once('/').map_or(place.key(name), |(namespace, name)| Place { namespace, ..place }.key(name))
        });
        (keys.find_map(|key| self.aliases.get(&key)).into_iter().flatten().copied().collect(), false)
    }

    /// The same for a series and its copies.
    fn identity(&self, exporter: &Exporter, series: &Series<'_>, name: &str) -> u64 {
        let own = of_labels(series, |label| {
            !NOT_ITS_OWN.contains(&label.trim_start_matches("exported_")) && !self.catalog.tells_scrapers_apart(label)
        });
        let process =
            places::first(series, POD.into_iter().chain(["instance"]).filter(|_| exporter.workload.is_none()));
        hash((own, name, process, exporter.workload.is_none().then(|| label(series, "container"))))
    }

    /// Each member with its workload's signals, step by step.
    pub(super) fn finish(self) -> impl Iterator<Item = (Member, Vec<Arc<Signals>>)> {
        let Self { catalog, members, tallies, workloads, .. } = self;
        let all: Vec<_> = tallies.into_iter().map(|tally| tally.finish(&catalog.exporters.all)).collect();
        members.into_iter().map(move |member| {
            let key =
                |join: &Join| Place { scope: &member.profile.id.scope, namespace: &join.namespace }.key(&join.name);
            let signals = member.join.as_ref().and_then(|join| all.get(*workloads.get(&key(join))?)).cloned();
            (member, signals.unwrap_or_default())
        })
    }
}

impl Sink for Round {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let (catalog, Some(last)) = (self.catalog.clone(), samples.last()) else { return false };
        let (place, is_renamed) =
            (Place::of(series, &catalog.scope_label), series.label("exported_namespace").is_some());
        if !self.found.iter().any(|(metric, renamed)| *renamed == is_renamed && *metric == series.name) {
            self.found.insert((series.name.to_string(), is_renamed));
        }
        let interval = samples.windows(2).map(|pair| pair[1].time - pair[0].time).next_back();
        self.longest_interval = self.longest_interval.max(interval.unwrap_or(0));
        if self.phase == Phase::Topology {
            self.topology.add(series, place, last.time);
            return true;
        }
        let mut is_used = false;
        for (number, measure, source) in
            catalog.exporters.readers(&series.name).iter().filter(|(.., one)| one.admits(series))
        {
            let exporter = &catalog.exporters.all[*number];
            let ((holders, is_own), name) = (
                self.holders(exporter, series, place),
                places::first(series, exporter.name.iter().map(String::as_str)),
            );
            let (identity, unit) =
                (self.identity(exporter, series, name), source.unit.map_or(1.0, |unit| unit.seconds));
            for holder in holders {
                let filled = self.filled.entry(hash((holder, number, measure, identity))).or_default();
                let mut add = |readings: &mut dyn Iterator<Item = Reading>| {
                    let scaled = readings.map(|one| Reading { value: one.value * unit, ..one });
                    self.tallies[holder].add((*number, name, exporter.shared && !is_own), *measure, scaled, filled);
                };
                match measure {
                    Measure::Restarts => add(&mut self.slots.events(samples)),
                    _ if measure.is_counter() => add(&mut self.slots.rates(samples)),
                    _ => add(&mut self.slots.gauge(samples)),
                }
                is_used = true;
            }
        }
        is_used
    }
}
