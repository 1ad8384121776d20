//! The `routes` section of the configuration: what owners say about the routes that they match.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::alert_rule::{AlertName, AlertRule};
use super::forms::{List, Short};
use super::pattern::Pattern;
use super::route_match::{RouteMatch, Territory};
use crate::model::time::{Period, seconds};
use crate::model::{RouteId, RouteProfile, RouteSettings, Workers};

#[derive(Clone, Debug, Default, Deserialize)]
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
    #[serde(default)]
    alerts: BTreeMap<AlertName, Short<AlertRule>>,
    ignore: Option<bool>,
    /// A team's rule reaches no route outside this.
    #[serde(skip)]
    territory: Option<Arc<Territory>>,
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

impl LabelName {
    /// Names a route's owner.
    pub const TEAM: &str = "team";
}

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
    /// The rule that gives a team's routes its name.
    pub fn naming(territory: &Arc<Territory>) -> Self {
        let labels = [(LabelName(LabelName::TEAM.to_owned()), territory.team.clone())].into();
        Self { labels, ..Self::default() }.within(territory)
    }

    pub fn within(self, territory: &Arc<Territory>) -> Self {
        let pool = self.pool.as_deref().map(|name| territory.pool(name));
        Self { pool, territory: Some(territory.clone()), ..self }
    }

    pub fn names_pool_of(&self, territory: &Territory) -> bool {
        self.pool.as_deref().is_some_and(|name| territory.has_pool(name))
    }

    pub fn applies_to(&self, profile: &RouteProfile) -> bool {
        let namespace = profile.namespace.as_deref().unwrap_or_default();
        self.matching.matches(&profile.id, namespace, &profile.settings.labels)
            && self.territory.as_ref().is_none_or(|own| own.has_route(&profile.id, namespace))
    }

    /// Whether it names or drops every route there is, which one team's file among many seldom means to.
    pub fn claims_every_route(&self) -> bool {
        let claims = self.labels.keys().any(|name| name.0 == LabelName::TEAM) || self.ignore == Some(true);
        claims && self.matching.is_empty() && self.territory.is_none()
    }

    /// Empty if it has none.
    pub fn route_pattern(&self) -> &str {
        self.matching.route.as_ref().map_or("", Pattern::text)
    }

    /// The routes that it is for, in words.
    pub fn match_text(&self) -> String {
        let owned =
            |territory: &Territory| territory.matches.iter().map(RouteMatch::text).collect::<Vec<_>>().join(" or ");
        match self.territory.as_deref() {
            Some(territory) if self.matching.is_empty() => owned(territory),
            Some(territory) => format!("{} within {}", self.matching.text(), owned(territory)),
            None => self.matching.text(),
        }
    }

    pub fn check(&self) -> Result<(), &'static str> {
        if self.workers.is_some() && self.workers_query.is_some() {
            return Err("expected `workers` or `workers_query`, not both");
        }
        if self.matching.uses_labels() && (self.pool.is_some() || self.ignore.is_some()) {
            return Err(
                "`pool` and `ignore` are settled before a route's labels are known; match by name or namespace",
            );
        }
        // Routes of one workload share a pool.
        let workload = self.workload.as_deref().and_then(|name| name.split_once('/'));
        if self.territory.as_ref().zip(workload).is_some_and(|(own, (namespace, _))| !own.has_namespace(namespace)) {
            return Err("`workload` is outside the team's `namespaces`; only the main configuration can name it");
        }
        Ok(())
    }

    pub fn workers_query(&self) -> Option<&str> {
        self.workers_query.as_deref()
    }

    fn apply(&self, settings: &mut RouteSettings) {
        // Each member's load and size count for the whole pool, and so for others' routes.
        let is_shared =
            self.territory.as_ref().zip(settings.pool.as_ref()).is_some_and(|(own, pool)| !own.has_pool(pool));
        if !is_shared {
            self.apply_to_queue(settings);
        }
        settings.client_timeout_seconds =
            self.client_timeout.map(|timeout| seconds(timeout.0)).or(settings.client_timeout_seconds);
        settings.client_attempts = self.client_attempts.map(|attempts| attempts.0).or(settings.client_attempts);
        settings.labels.extend(self.labels.iter().map(|(name, value)| (name.0.clone(), value.clone())));
        self.alerts.iter().for_each(|(name, rule)| rule.apply(settings.alerts.entry(name.0).or_default()));
    }

    fn apply_to_queue(&self, settings: &mut RouteSettings) {
        let counted = self.workers.as_ref().map(|workers| match workers.is_total {
            true => Workers::Fixed(workers.count.0),
            false => Workers::PerReplica(workers.count.0),
        });
        let workers = counted.or(self.workers_query.clone().map(Workers::Query));
        // These are three ways to give one size, so a later one replaces an earlier one of another kind too.
        if workers.is_some() || self.capacity_rate.is_some() {
            (settings.workers, settings.capacity_rate) = (workers, self.capacity_rate.map(|rate| rate.0));
        }
        settings.pool = self.pool.clone().or(settings.pool.take()).filter(|pool| !pool.is_empty());
        settings.workload = self.workload.clone().or(settings.workload.take());
        self.uses.iter().for_each(|names| settings.uses = names.to_vec());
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
    let (namespace, mut is_dropped) = (namespace.unwrap_or_default(), false);
    // Of teams that overlap, the first has the route to itself.
    let owner = rules.iter().filter_map(|rule| rule.territory.as_ref()).find(|own| own.has_route(id, namespace));
    for rule in rules {
        let may_apply = rule.territory.as_ref().is_none_or(|own| owner.is_some_and(|owner| Arc::ptr_eq(own, owner)));
        if may_apply && rule.matching.matches(id, namespace, &settings.labels) {
            rule.apply(&mut settings);
            is_dropped = if rule.territory.is_none() { settings.ignore } else { is_dropped };
        }
    }
    // Routes count towards limits that all teams share, so none can bring back what the main configuration ignores.
    settings.ignore |= is_dropped;
    settings
}
