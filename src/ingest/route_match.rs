//! Which routes a rule or a team has.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::pattern::Pattern;
use crate::model::RouteId;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteMatch {
    scope: Option<Pattern>,
    gateway: Option<Pattern>,
    pub(super) route: Option<Pattern>,
    route_namespace: Option<Pattern>,
    #[serde(default)]
    labels: BTreeMap<String, Pattern>,
}

impl RouteMatch {
    pub fn namespace(pattern: Pattern) -> Self {
        Self { route_namespace: Some(pattern), ..Self::default() }
    }

    pub fn uses_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.names().iter().all(|(_, pattern)| pattern.is_none()) && !self.uses_labels()
    }

    fn names(&self) -> [(&'static str, &Option<Pattern>); 4] {
        let Self { scope, gateway, route, route_namespace, .. } = self;
        [("scope", scope), ("gateway", gateway), ("route", route), ("route_namespace", route_namespace)]
    }

    /// A label that the route lacks is an empty one.
    pub(super) fn matches(&self, id: &RouteId, namespace: &str, labels: &BTreeMap<String, String>) -> bool {
        let mut names = self.names().into_iter().zip([&id.scope, &id.gateway, &id.route, namespace]);
        names.all(|((_, pattern), text)| pattern.as_ref().is_none_or(|pattern| pattern.matches(text)))
            && self.labels.iter().all(|(name, pattern)| pattern.matches(labels.get(name).map_or("", String::as_str)))
    }

    /// As it could be written.
    pub(super) fn text(&self) -> String {
        let entry = |key: &str, pattern: &Pattern| format!("{key}: '{}'", pattern.text());
        let labels: Vec<_> = self.labels.iter().map(|(name, pattern)| entry(name, pattern)).collect();
        let names = self.names().into_iter().filter_map(|(key, pattern)| Some(entry(key, pattern.as_ref()?)));
        let labels = self.uses_labels().then(|| format!("labels: {{{}}}", labels.join(", ")));
        format!("{{{}}}", names.chain(labels).collect::<Vec<_>>().join(", "))
    }
}

/// The routes that a team owns: those that satisfy any of `matches`.
#[derive(Debug)]
pub struct Territory {
    pub team: String,
    pub matches: Vec<RouteMatch>,
}

impl Territory {
    /// Its matches have no labels.
    pub(super) fn has_route(&self, id: &RouteId, namespace: &str) -> bool {
        self.matches.iter().any(|one| one.matches(id, namespace, &BTreeMap::new()))
    }

    pub(super) fn has_namespace(&self, namespace: &str) -> bool {
        self.matches.iter().filter_map(|one| one.route_namespace.as_ref()).any(|pattern| pattern.matches(namespace))
    }

    /// Pools of one name share their workers, so a team's have names that no other can give.
    pub(super) fn pool(&self, name: &str) -> String {
        if name.is_empty() || self.has_pool(name) { name.to_owned() } else { format!("{}/{name}", self.team) }
    }

    pub(super) fn has_pool(&self, name: &str) -> bool {
        name.split_once('/').is_some_and(|(team, _)| team == self.team)
    }
}
