//! Which routes a query string asks for. The page and the API read the same ones.

use std::cmp::Ordering;

use crate::ingest::LabelName;
use crate::model::{Figure, RouteId, Row, Snapshot, State};

const PARAMETERS: &str = "scope, gateway, route, route_namespace, pool, team, state, q, order, offset and limit";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub scope: Option<String>,
    pub gateway: Option<String>,
    pub route: Option<String>,
    pub route_namespace: Option<String>,
    pub pool: Option<String>,
    pub team: Option<String>,
    /// Empty for every state.
    pub states: Vec<State>,
    /// Words that must each be part of a name or a label's value, in any letter case.
    pub search: String,
    pub worst_first: bool,
    /// The fullest first. It outranks `worst_first`.
    pub by_utilization: bool,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Filter {
    /// What could be read, and the first thing that could not.
    pub fn parse(query: &str) -> (Self, Option<String>) {
        let (mut filter, mut fault) = (Self::default(), None);
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            let outcome = filter.set(&key, &value);
            fault = fault.or(outcome.err().map(|expected| format!("{key}={value}: expected {expected}")));
        }
        (filter, fault)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let number = || value.parse().map_err(|_| "a whole number".to_owned());
        match key {
            "scope" => self.scope = Some(value.to_owned()),
            "gateway" => self.gateway = Some(value.to_owned()),
            "route" => self.route = Some(value.to_owned()),
            "route_namespace" => self.route_namespace = Some(value.to_owned()),
            "pool" => self.pool = Some(value.to_owned()),
            "team" => self.team = Some(value.to_owned()),
            "q" => self.search = value.to_owned(),
            "offset" => self.offset = number()?,
            "limit" => self.limit = Some(number()?),
            "order" if matches!(value, "worst" | "name") => self.worst_first = value == "worst",
            "order" if value == "utilization" => self.by_utilization = true,
            "order" => return Err("worst, utilization or name".to_owned()),
            "state" => {
                for name in value.split(',') {
                    let state = State::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(name));
                    self.states
                        .push(state.ok_or_else(|| format!("one of {}", State::ALL.map(State::name).join(", ")))?);
                }
            }
            _ => return Err(format!("a parameter among {PARAMETERS}")),
        }
        Ok(())
    }

    /// The exact names that it asks for, each with its parameter.
    pub fn names(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("scope", &self.scope),
            ("gateway", &self.gateway),
            ("route", &self.route),
            ("route_namespace", &self.route_namespace),
            ("pool", &self.pool),
            ("team", &self.team),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)))
    }

    /// Whether some routes may not pass.
    pub fn narrows(&self) -> bool {
        self.names().next().is_some() || !self.states.is_empty() || !self.search.trim().is_empty()
    }

    /// A link to the page with this filter. It has no path, so it works behind any prefix.
    pub fn link(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.names()).extend_pairs(self.states.iter().map(|state| ("state", state.name())));
        query.extend_pairs((!self.search.is_empty()).then_some(("q", &self.search)));
        query.extend_pairs(self.by_utilization.then_some(("order", "utilization")));
        query.extend_pairs((self.offset > 0).then(|| ("offset", self.offset.to_string())));
        format!("?{}", query.finish())
    }

    /// Every row that passes, in order, whatever the offset and the limit.
    pub fn select<'a>(&self, snapshot: &'a Snapshot) -> Vec<&'a Row> {
        let search = self.search.to_lowercase();
        let words: Vec<&str> = search.split_whitespace().collect();
        let passes = |row: &&Row| {
            let (id, settings) = (&row.profile.id, &row.profile.settings);
            let [namespace, pool] =
                [&row.profile.namespace, &settings.pool].map(|name| name.as_deref().unwrap_or_default());
            let wanted = [&self.scope, &self.gateway, &self.route, &self.route_namespace, &self.pool, &self.team];
            let team = settings.labels.get(LabelName::TEAM).map_or("", String::as_str);
            let names = [&id.scope, &id.gateway, &id.route, namespace, pool, team];
            let texts = || names.into_iter().chain(settings.labels.values().map(String::as_str));
            wanted.iter().zip(names).all(|(wanted, name)| wanted.as_deref().is_none_or(|wanted| wanted == name))
                && (self.states.is_empty() || self.states.contains(&row.state))
                && words.iter().all(|word| texts().any(|text| text.to_lowercase().contains(word)))
        };
        let mut rows: Vec<&Row> = snapshot.rows.iter().filter(passes).collect();
        if self.by_utilization {
            let fullness = |row: &Row| row.figures.value(Figure::Utilization).unwrap_or(-1.0);
            rows.sort_by(|one, other| fullness(other).total_cmp(&fullness(one)));
        } else if self.worst_first {
            rows.sort_by(|one, other| by_concern(one, other));
        }
        rows
    }

    pub fn page_of<'a, T>(&self, rows: &'a [T]) -> &'a [T] {
        let rest = rows.get(self.offset..).unwrap_or_default();
        self.limit.and_then(|limit| rest.get(..limit)).unwrap_or(rest)
    }
}

/// By state, and then the busiest first. A route that has gone dark stays with those in its last state, ahead of them.
///
/// Traffic counts only by its power of two, so that neighbours do not swap places at every refresh.
fn by_concern(one: &Row, other: &Row) -> Ordering {
    let key = |row: &Row| {
        let traffic = row.figures.value(Figure::ArrivalRate).map_or(i32::MIN, |rate| rate.log2().floor() as i32);
        (row.concern(), !row.stale, std::cmp::Reverse(traffic))
    };
    key(one).cmp(&key(other))
}

pub fn link_to_route(id: &RouteId) -> String {
    let [scope, gateway, route] = [&id.scope, &id.gateway, &id.route].map(|name| Some(name.clone()));
    Filter { scope, gateway, route, ..Filter::default() }.link()
}

pub fn link_to_pool(scope: &str, pool: &str) -> String {
    Filter { scope: Some(scope.to_owned()), pool: Some(pool.to_owned()), ..Filter::default() }.link()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::State::*;
    use crate::testing::{row, seeded};

    fn names(query: &str) -> Vec<String> {
        let rows = vec![
            row("chat/idle", Unknown, 0),
            row("shop/Cart", Healthy, 0),
            Row { stale: true, ..row("shop/dark", Unknown, 0) },
            row("shop/pay", SustainingFailure, 0),
        ];
        let (snapshot, (filter, fault)) = (Snapshot { time: 0, rows }, Filter::parse(query));
        assert_eq!(fault, None);
        filter.page_of(&filter.select(&snapshot)).iter().map(|row| row.profile.id.route.clone()).collect()
    }

    #[test]
    fn filters_combine_and_a_dark_route_ranks_above_a_healthy_one() {
        assert_eq!(names("order=worst"), ["shop/pay", "shop/dark", "shop/Cart", "chat/idle"]);
        assert_eq!(names("q=cART+edge"), ["shop/Cart"]);
        assert_eq!(names("state=healthy,unknown&q=shop"), ["shop/Cart", "shop/dark"]);
        assert_eq!(names("scope=&offset=1&limit=2"), ["shop/Cart", "shop/dark"]);
        assert!(names("route=shop").is_empty() && names("offset=9").is_empty());
    }

    #[test]
    fn a_mistake_is_named() {
        for (query, expected) in [("stat=healthy", "a parameter among"), ("state=ok", "one of"), ("limit=-1", "whole")]
        {
            assert!(Filter::parse(query).1.is_some_and(|fault| fault.contains(query) && fault.contains(expected)));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_link_gives_its_filter_back(route in any::<String>(), search in "[&=+%#? a-z]*", offset in 0..3usize) {
            let filter = Filter { route: Some(route), search, offset, states: vec![Degraded], ..Filter::default() };
            prop_assert_eq!(Filter::parse(&filter.link()[1..]), (filter, None));
        }
    }
}
