//! The `routes` section of the configuration: what owners say about the routes that they match.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::forms::{List, Short};
use super::pattern::Pattern;
use crate::model::time::{Period, seconds};
use crate::model::{RouteId, RouteProfile, RouteSettings, Workers};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteRule {
    #[serde(default, rename = "match")]
    matching: RouteMatch,
    workers: Option<Short<WorkerCount>>,
    workers_query: Option<String>,
    capacity_rate: Option<Positive>,
    client_timeout: Option<Period>,
    client_attempts: Option<Attempts>,
    pool: Option<String>,
    workload: Option<String>,
    uses: Option<List<String>>,
    #[serde(default)]
    labels: BTreeMap<LabelName, String>,
    ignore: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RouteMatch {
    scope: Option<Pattern>,
    gateway: Option<Pattern>,
    route: Option<Pattern>,
    route_namespace: Option<Pattern>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Positive(f64);

impl TryFrom<f64> for Positive {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        /// Far above any real queue or rate, and far below where the formulas lose their digits.
        const LARGEST: f64 = 1e9;
        if value > 0.0 && value <= LARGEST {
            Ok(Self(value))
        } else {
            Err(format!("expected a number above 0, up to {LARGEST}, found {value}"))
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Attempts(f64);

impl TryFrom<f64> for Attempts {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        let is_count = value >= 1.0 && value.fract() == 0.0;
        if is_count {
            Ok(Self(value))
        } else {
            Err(format!("expected a whole number from 1, as the first attempt counts, found {value}"))
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WorkerCount {
    #[serde(rename = "per_replica")]
    count: Positive,
    /// Written as a bare number.
    #[serde(skip)]
    is_total: bool,
}

impl TryFrom<String> for WorkerCount {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let count = text.parse::<f64>().ok().filter(|&count| count >= 1.0);
        let count = count.ok_or_else(|| format!("expected a number from 1, or {{per_replica: N}}, found {text:?}"))?;
        Ok(Self { count: count.try_into()?, is_total: true })
    }
}

/// A label that can be added to the daemon's own metrics.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct LabelName(pub String);

impl TryFrom<String> for LabelName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        const TAKEN: &[&str] = &[
            "scope",
            "gateway",
            "route",
            "route_namespace",
            "pool",
            "state",
            "lesson",
            "trigger",
            "lever",
            "job",
            "instance",
            "le",
            "quantile",
        ];
        let is_legal = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && !name.starts_with("__")
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match name.as_str() {
            _ if !is_legal => Err(format!("expected a label name of letters, digits and underscores, found {name:?}")),
            taken if TAKEN.contains(&taken) => {
                Err(format!("the label {name:?} is reserved; expected none of {}", TAKEN.join(", ")))
            }
            _ => Ok(Self(name)),
        }
    }
}

impl RouteRule {
    pub fn applies_to(&self, profile: &RouteProfile) -> bool {
        self.matches(&profile.id, profile.namespace.as_deref().unwrap_or_default())
    }

    /// Empty if it has none.
    pub fn route_pattern(&self) -> &str {
        self.matching.route.as_ref().map_or("", Pattern::text)
    }

    /// Its `match`, as it could be written.
    pub fn match_text(&self) -> String {
        let RouteMatch { scope, gateway, route, route_namespace } = &self.matching;
        let keys = [("scope", scope), ("gateway", gateway), ("route", route), ("route_namespace", route_namespace)];
        let written = keys.iter().filter_map(|(key, pattern)| Some(format!("{key}: '{}'", pattern.as_ref()?.text())));
        format!("{{{}}}", written.collect::<Vec<_>>().join(", "))
    }

    pub fn check(&self) -> Result<(), &'static str> {
        let sizes = [self.workers.is_some(), self.workers_query.is_some()];
        if sizes == [true, true] { Err("expected `workers` or `workers_query`, not both") } else { Ok(()) }
    }

    pub fn workers_query(&self) -> Option<&str> {
        self.workers_query.as_deref()
    }

    fn matches(&self, id: &RouteId, namespace: &str) -> bool {
        let RouteMatch { scope, gateway, route, route_namespace } = &self.matching;
        let tests =
            [(scope, id.scope.as_str()), (gateway, &id.gateway), (route, &id.route), (route_namespace, namespace)];
        tests.into_iter().all(|(pattern, text)| pattern.as_ref().is_none_or(|pattern| pattern.matches(text)))
    }

    fn apply(&self, settings: &mut RouteSettings) {
        let counted = self.workers.as_ref().map(|workers| match workers.is_total {
            true => Workers::Fixed(workers.count.0),
            false => Workers::PerReplica(workers.count.0),
        });
        let workers = counted.or(self.workers_query.clone().map(Workers::Query));
        // These are three ways to give one size, so a later one replaces an earlier one of another kind too.
        if workers.is_some() || self.capacity_rate.is_some() {
            (settings.workers, settings.capacity_rate) = (workers, self.capacity_rate.map(|rate| rate.0));
        }
        settings.client_timeout_seconds =
            self.client_timeout.map(|timeout| seconds(timeout.0)).or(settings.client_timeout_seconds);
        settings.client_attempts = self.client_attempts.map(|attempts| attempts.0).or(settings.client_attempts);
        settings.pool = self.pool.clone().or(settings.pool.take()).filter(|pool| !pool.is_empty());
        settings.workload = self.workload.clone().or(settings.workload.take());
        self.uses.iter().for_each(|names| settings.uses = names.to_vec());
        settings.labels.extend(self.labels.iter().map(|(name, value)| (name.0.clone(), value.clone())));
        settings.ignore = self.ignore.unwrap_or(settings.ignore);
    }
}

/// Applies every matching rule to `settings`. A later one wins, key by key.
pub fn resolve(
    rules: &[RouteRule],
    id: &RouteId,
    namespace: Option<&str>,
    mut settings: RouteSettings,
) -> RouteSettings {
    rules
        .iter()
        .filter(|rule| rule.matches(id, namespace.unwrap_or_default()))
        .for_each(|rule| rule.apply(&mut settings));
    settings
}
