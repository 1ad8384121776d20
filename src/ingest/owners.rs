//! The labels that Kubernetes has on a route's Service, Deployment and namespace, as kube-state-metrics shows them.
//!
//! They are part of an alert's identity, so a label is dropped only while others of its cluster are still being seen.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::catalog::Catalog;
use super::exporter::LABELLED;
use super::fingerprint::hash;
use super::pattern::label;
use super::rules::LabelName;
use super::signals::{Key, Place, services};
use crate::model::time::MINUTE;
use crate::model::{Choice, Matcher, Millis, RouteProfile, Sample, Selector, Series};

const PREFIX: &str = "label_";
/// Longer than a shard of kube-state-metrics takes to come back.
const KEPT_FOR: Millis = 30 * MINUTE;

/// The object's place in [`LABELLED`], the object, and a hash of the label's name.
type LabelKey = (usize, Key, u64);

#[derive(Clone, Debug)]
struct Seen {
    value: Box<str>,
    time: Millis,
    scope_hash: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Owners {
    labels: HashMap<LabelKey, Seen>,
    /// By the hash of a scope.
    newest: HashMap<u64, Millis>,
    has_changed: bool,
}

impl Owners {
    pub fn selectors(names: &[LabelName]) -> Vec<Selector> {
        let having = |metric: &str, name: &LabelName| {
            let unset = Matcher { label: format!("{PREFIX}{}", name.0), values: [String::new()].into() };
            Selector::Raw(Choice { metric: metric.to_owned(), excluded: vec![unset], ..Choice::default() })
        };
        names.iter().flat_map(|name| LABELLED.map(|(metric, _)| having(metric, name))).collect()
    }

    pub fn push(&mut self, series: &Series<'_>, samples: &[Sample], catalog: &Catalog) {
        let kind = LABELLED.iter().position(|(metric, _)| *metric == series.name);
        let Some((kind, &Sample { time, .. })) = kind.zip(samples.last()) else { return };
        let place = Place::of(series, &catalog.scope_label);
        let (object, scope_hash) = (place.key(label(series, LABELLED[kind].1)), hash(place.scope));
        self.newest.entry(scope_hash).and_modify(|newest| *newest = time.max(*newest)).or_insert(time);
        for LabelName(name) in &catalog.kubernetes_labels {
            let Some(value) = series.label(&format!("{PREFIX}{name}")).filter(|value| !value.is_empty()) else {
                continue;
            };
            let key = (kind, object, hash(name));
            if self.labels.get(&key).is_none_or(|seen| seen.time < time) {
                let before = self.labels.insert(key, Seen { value: value.into(), time, scope_hash });
                self.has_changed |= before.is_none_or(|before| *before.value != *value);
            }
        }
    }

    /// Whether any label has come, gone or changed since this was last asked.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// Forgets the labels that have been taken off.
    pub fn tidy(&mut self) {
        let is_off =
            |seen: &Seen| self.newest.get(&seen.scope_hash).is_some_and(|newest| newest - seen.time > KEPT_FOR);
        self.has_changed |= self.labels.extract_if(|_, seen| is_off(seen)).count() > 0;
    }

    /// The route with the settings that its present labels give it.
    pub fn label(&self, profile: RouteProfile, catalog: &Catalog) -> RouteProfile {
        let (id, labels) = (&profile.id, self.labels_of(&profile, &catalog.kubernetes_labels));
        let settings = catalog.settings(id, profile.namespace.as_deref(), &profile.first_series, labels);
        RouteProfile { settings, ..profile }
    }

    /// None if the route's name may stand for Services in several namespaces that have labels.
    fn labels_of(&self, profile: &RouteProfile, names: &[LabelName]) -> BTreeMap<String, String> {
        let of_service = |(namespace, service): (&str, &str)| {
            let place = Place { scope: &profile.id.scope, namespace };
            let objects = [service, service, ""].map(|name| place.key(name));
            let value = |name: &String| {
                let seen =
                    objects.iter().enumerate().find_map(|(kind, &key)| self.labels.get(&(kind, key, hash(name))));
                Some((name.clone(), seen?.value.to_string()))
            };
            Some(names.iter().filter_map(|name| value(&name.0)).collect::<BTreeMap<_, _>>())
                .filter(|all| !all.is_empty())
        };
        let mut found = services(profile).into_iter().filter_map(of_service);
        found.next().filter(|_| found.next().is_none()).unwrap_or_default()
    }
}
