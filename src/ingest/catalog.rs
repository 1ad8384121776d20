//! Everything that is known before any data: which metrics matter, and how their labels name a route.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::exporter::{Exporters, LABELLED};
use super::fingerprint;
use super::limits::Limits;
use super::metric::Role;
use super::pattern::{find_label, spellings};
use super::preset::{Aborts, Preset, ServiceTime};
use super::recall::Recall;
use super::rules::{self, LabelName, RouteRule};
use super::snippet_rule;
use crate::model::{
    Choice, ConfigHandle, GatewayKind, Matcher, RouteId, RouteProfile, RouteSettings, Selector, Series, Shard,
    is_replica_label,
};

/// An index into the catalog's gateways, followed by its service timers.
pub type PresetId = usize;

#[derive(Debug)]
pub struct Catalog {
    presets: Vec<Preset>,
    gateway_count: usize,
    readers: HashMap<String, Vec<(PresetId, Role)>>,
    start_times: BTreeSet<String>,
    rules: Vec<RouteRule>,
    pub scope_label: String,
    pass_labels: Vec<LabelName>,
    pub kubernetes_labels: Vec<LabelName>,
    replica_labels: Vec<String>,
    pub limits: Limits,
    pub exporters: Exporters,
}

/// The route that a series belongs to.
pub struct Naming<'a> {
    pub id: RouteId,
    pub namespace: Option<String>,
    /// The labels that gave it that name: as the preset calls each, as the series does, and its value.
    pub labels: Vec<(&'a str, &'a str, &'a str)>,
}

impl Catalog {
    /// Where two gateways could read one series, the earlier gets it.
    pub fn new(
        gateways: Vec<Preset>,
        service_times: Vec<ServiceTime>,
        rules: Vec<RouteRule>,
        scope_label: String,
        pass_labels: Vec<LabelName>,
    ) -> Self {
        let gateways: Vec<Preset> = gateways.into_iter().flat_map(Preset::with_renamed).collect();
        let gateway_count = gateways.len();
        let presets: Vec<Preset> = gateways.into_iter().chain(service_times.into_iter().map(Preset::from)).collect();
        let mut readers: HashMap<_, Vec<_>> = HashMap::default();
        for (id, preset) in presets.iter().enumerate() {
            preset.metrics().into_iter().for_each(|(metric, role)| readers.entry(metric).or_default().push((id, role)));
        }
        let start_times = presets.iter().filter_map(|preset| Some(preset.start_time.as_ref()?.0.clone())).collect();
        let (replica_labels, limits) = (Vec::new(), Limits::default());
        let exporters = Exporters::default();
        Self {
            presets,
            gateway_count,
            readers,
            start_times,
            rules,
            scope_label,
            pass_labels,
            kubernetes_labels: Vec::new(),
            replica_labels,
            limits,
            exporters,
        }
    }

    pub fn with(self, replica_labels: Vec<String>, limits: Limits) -> Self {
        Self { replica_labels, limits, ..self }
    }

    /// What to read of the cluster behind the gateways.
    pub fn behind(self, exporters: Exporters, kubernetes_labels: Vec<LabelName>) -> Self {
        Self { exporters, kubernetes_labels, ..self }
    }

    pub fn holds_labels(&self, metric: &str) -> bool {
        !self.kubernetes_labels.is_empty() && LABELLED.iter().any(|(name, _)| *name == metric)
    }

    /// Whether series that differ in this label count the same requests.
    pub fn tells_copies_apart(&self, id: PresetId, label: &str) -> bool {
        self.tells_scrapers_apart(label) || self.presets[id].overlapping.iter().any(|name| name == label)
    }

    pub fn tells_scrapers_apart(&self, label: &str) -> bool {
        matches!(label, "job" | "prometheus")
            || is_replica_label(label)
            || self.replica_labels.iter().any(|name| name == label)
    }

    /// The same for series that are no copies of each other.
    pub fn view(&self, id: PresetId, series: &Series<'_>) -> u64 {
        let labels = fingerprint::of_labels(series, |name| self.tells_copies_apart(id, name));
        fingerprint::hash((id, labels, self.presets[id].is_fallback(series)))
    }

    /// The same for all the series that one job scrapes from one address.
    pub fn process(&self, series: &Series<'_>) -> u64 {
        fingerprint::of_labels(series, |name| {
            name == "instance" || name == self.scope_label || self.tells_scrapers_apart(name)
        })
    }

    pub fn is_start_time(&self, metric: &str) -> bool {
        self.start_times.contains(metric)
    }

    /// The preset whose requests this metric counts under a name that cannot be read.
    pub fn misnamed(&self, metric: &str) -> Option<PresetId> {
        let fits = |preset: &Preset| preset.setup.misnamed.as_ref().is_some_and(|one| one.metrics.matches(metric));
        self.presets.iter().position(fits)
    }

    /// Some of a metric's series, which may be split by the labels that name this preset's routes.
    pub fn choice(&self, id: PresetId, metric: String, matchers: Vec<Matcher>) -> Choice {
        Choice { metric, matchers, route_labels: spellings(self.presets[id].route_labels()), ..Choice::default() }
    }

    /// The labels that a sum over series must keep for its route to be known.
    pub fn placing_labels(&self, id: PresetId) -> Vec<String> {
        spellings(self.presets[id].placing_labels().chain([&*self.scope_label]))
    }

    pub fn presets(&self) -> &[Preset] {
        &self.presets
    }

    pub fn rules(&self) -> &[RouteRule] {
        &self.rules
    }

    pub fn is_timer(&self, preset: PresetId) -> bool {
        preset >= self.gateway_count
    }

    /// Whether the shard reads this route. A timer may serve one in a pool or a mesh, which its scope's shard has.
    pub fn is_for(&self, shard: Shard, preset: PresetId, profile: &RouteProfile) -> bool {
        !profile.settings.ignore
            && (shard.owns(profile) || (self.is_timer(preset) && shard.owns_name(&profile.id.scope)))
    }

    pub fn readers(&self, metric: &str) -> &[(PresetId, Role)] {
        self.readers.get(metric).map_or(&[], Vec::as_slice)
    }

    pub fn wants(&self, metric: &str) -> bool {
        self.readers.contains_key(metric)
            || metric == Selector::WORKERS_METRIC
            || self.exporters.wants(metric)
            || self.holds_labels(metric)
            || Recall::reads(metric)
            || self.is_start_time(metric)
            || self.misnamed(metric).is_some()
    }

    pub fn workers_queries(&self) -> BTreeSet<&str> {
        self.rules.iter().filter_map(RouteRule::workers_query).collect()
    }

    /// A service timer's routes have no gateway: it serves routes of that name on any.
    pub fn name<'a>(&'a self, id: PresetId, series: &'a Series<'_>) -> Option<Naming<'a>> {
        let preset = &self.presets[id];
        let (rule, (route, namespace)) = preset.route.iter().find_map(|rule| Some((rule, rule.apply(series)?)))?;
        let scope = series.label(&self.scope_label).unwrap_or_default().to_owned();
        let gateway = if self.is_timer(id) { String::new() } else { preset.gateway_of(series) };
        let used = |name| find_label(series, name).map(|(real_name, value)| (name, real_name, value));
        Some(Naming {
            id: RouteId { scope, gateway, route },
            namespace,
            labels: rule.labels().filter_map(used).collect(),
        })
    }

    pub fn profile(&self, id: PresetId, naming: &Naming<'_>, series: &Series<'_>) -> RouteProfile {
        let (namespace, is_timer) = (naming.namespace.as_deref(), self.is_timer(id));
        let settings = (!is_timer).then(|| self.settings(&naming.id, namespace, series, BTreeMap::new()));
        let profile = RouteProfile {
            id: naming.id.clone(),
            config_handle: None,
            namespace: naming.namespace.clone(),
            hides_aborts: self.presets[id].aborts == Aborts::Hidden,
            hides_refusals: self.presets[id].hides_refusals,
            is_mesh_call: self.presets[id].mesh,
            settings: settings.unwrap_or_default(),
            preset: self.presets[id].name.clone(),
            first_series: series.to_canonical(),
        };
        RouteProfile {
            config_handle: snippet_rule::handle(&self.presets[id].snippets, series, profile.short_name()),
            ..profile
        }
    }

    /// `labels` are those from Kubernetes. The series' own come over them, and the rules' over both.
    pub fn settings(
        &self,
        id: &RouteId,
        namespace: Option<&str>,
        series: &Series<'_>,
        mut labels: BTreeMap<String, String>,
    ) -> RouteSettings {
        let passed = |name: &LabelName| Some((name.0.clone(), find_label(series, &name.0)?.1.to_owned()));
        labels.extend(self.pass_labels.iter().filter_map(passed));
        rules::resolve(&self.rules, id, namespace, RouteSettings { labels, ..RouteSettings::default() })
    }

    pub fn ignores(&self, id: &RouteId, namespace: Option<&str>) -> bool {
        rules::resolve(&self.rules, id, namespace, RouteSettings::default()).ignore
    }

    /// What this catalog makes of a route that another one found. `None` if it renames or ignores it.
    pub fn revise(&self, old: &RouteProfile) -> Option<RouteProfile> {
        let new = if old.preset.is_empty() { self.logged(&old.first_series) } else { self.read(&old.first_series) };
        new.filter(|new| new.id == old.id)
    }

    /// The route of a series that stands for lines of a log. If no preset can name it, its `route` label does.
    pub fn logged(&self, series: &Series<'_>) -> Option<RouteProfile> {
        let is_named =
            |&(id, _): &(PresetId, Role)| !self.presets[id].admits(series) || self.name(id, series).is_some();
        if self.readers(&series.name).iter().any(is_named) {
            return self.read(series);
        }
        let (name, namespace) = (series.label("route")?, series.label("namespace"));
        let route = namespace.map_or(name.to_owned(), |namespace| format!("{namespace}/{name}"));
        let id = RouteId { scope: String::new(), gateway: series.label("job")?.to_owned(), route };
        let profile = RouteProfile {
            settings: rules::resolve(&self.rules, &id, namespace, RouteSettings::default()),
            id,
            namespace: namespace.map(str::to_owned),
            hides_aborts: series.label("aborts").is_some(),
            hides_refusals: false,
            is_mesh_call: false,
            // Plain nginx has logs, but no metrics and so no preset.
            config_handle: (series.label("job") == Some("nginx"))
                .then(|| ConfigHandle { kind: GatewayKind::Nginx, names: Box::default() }),
            preset: String::new(),
            first_series: series.to_canonical(),
        };
        Some(profile).filter(|profile| !profile.settings.ignore)
    }

    /// `None` if no gateway reads the series, or its route is ignored.
    pub fn read(&self, series: &Series<'_>) -> Option<RouteProfile> {
        let reads = |&(id, _): &(PresetId, Role)| {
            let naming = self.name(id, series).filter(|_| !self.is_timer(id) && self.presets[id].admits(series))?;
            Some(self.profile(id, &naming, series))
        };
        self.readers(&series.name).iter().find_map(reads).filter(|profile| !profile.settings.ignore)
    }
}
