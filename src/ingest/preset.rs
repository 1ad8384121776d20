//! The description of a gateway's metrics. Built-in presets and users' own have this one form.

use serde::Deserialize;

use super::forms::{List, Short};
use super::metric::{AverageLatency, Latency, MetricName, Proxied, Renaming, Role, Unit};
use super::outcome::OutcomeRule;
use super::pattern::{Conditions, Template, label};
use super::setup::Setup;
use super::snippet_rule::SnippetRule;
use crate::model::{Matcher, Outcome, Series};

macro_rules! built_in {
    ($($name:literal),*) => {
        /// Each preset's name and YAML.
        pub const BUILT_IN: &[(&str, &str)] =
            &[$(($name, include_str!(concat!("../../config/presets/", $name, ".yaml")))),*];
    };
}

built_in!(
    "apisix",
    "caddy",
    "envoy",
    "haproxy",
    "ingress-nginx",
    "istio",
    "kong",
    "linkerd",
    "opentelemetry",
    "opentelemetry-utf8",
    "spring",
    "traefik"
);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Preset {
    #[serde(skip)]
    pub name: String,
    pub enabled: Option<bool>,
    pub gateway: List<Template>,
    pub instance: List<Template>,
    /// Those at which one process serves the same metrics.
    pub ports: Vec<u16>,
    pub route: List<Short<RouteName>>,
    /// Whether its routes are the calls of a service mesh.
    pub mesh: bool,
    #[serde(rename = "where")]
    pub only: Conditions,
    pub unless: Conditions,
    /// Series that are read only while their route has no others.
    pub fallback: Option<Conditions>,
    /// Series that differ in these labels count the same requests.
    pub overlapping: List<String>,
    pub outcomes: List<OutcomeRule>,
    pub aborts: Aborts,
    /// Whether what its rate limits refuse is counted nowhere in these metrics.
    pub hides_refusals: bool,
    /// Whether its own denials are among the responses, though not among the arrivals nor in the latency metric.
    pub counts_denials: bool,
    pub responses: List<MetricName>,
    pub proxied: Option<Proxied>,
    pub latency: Option<Latency>,
    /// Metrics that move together, series by series. If `responses` and the latency's `_count` are among them, a large
    /// fleet reads only one.
    pub equal_counts: List<MetricName>,
    pub average_latency: Option<AverageLatency>,
    pub arrivals: List<MetricName>,
    pub retries: List<MetricName>,
    /// Whether the attempts that it repeated are among the responses.
    pub counts_retried: bool,
    pub retried_timeouts: List<MetricName>,
    pub ejections: List<MetricName>,
    pub client_aborts: List<MetricName>,
    pub denied: List<MetricName>,
    pub in_flight: List<MetricName>,
    pub queue_depth: List<MetricName>,
    pub replicas: List<MetricName>,
    pub replicas_up: List<MetricName>,
    /// A gauge of when the process started, in Unix seconds.
    pub start_time: Option<MetricName>,
    pub renamed: List<Renaming>,
    pub snippets: List<SnippetRule>,
    pub setup: Setup,
}

/// Where a request shows whose client gave up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Aborts {
    /// Under a status of its own.
    #[default]
    Status,
    /// Among the arrivals, but not the responses.
    Unanswered,
    /// Among the successes, but not in the latency metric.
    Untimed,
    /// Nowhere, or not always: it may pass for a success.
    Hidden,
}

impl TryFrom<String> for Aborts {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(match name.as_str() {
            "status" => Self::Status,
            "unanswered" => Self::Unanswered,
            "untimed" => Self::Untimed,
            "hidden" => Self::Hidden,
            _ => return Err(format!("expected status, unanswered, untimed or hidden, found {name:?}")),
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteName {
    #[serde(default)]
    when: Conditions,
    name: Template,
    namespace: Option<Template>,
}

impl TryFrom<String> for RouteName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self { when: Conditions::default(), name: text.try_into()?, namespace: None })
    }
}

impl RouteName {
    /// The route's name and namespace, if this rule fits the series.
    pub fn apply(&self, series: &Series<'_>) -> Option<(String, Option<String>)> {
        let name = self.when.all_match(series).then(|| self.name.fill(series, &self.when))??;
        let namespace = self.namespace.clone().or_else(|| self.name.namespace());
        Some((name, namespace.and_then(|template| template.fill(series, &self.when))))
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.when.labels().chain(self.name.labels())
    }

    /// Those that series have: without the named groups, and with the namespace's.
    fn real_labels(&self) -> impl Iterator<Item = &str> {
        let placeholders = self.name.labels().chain(self.namespace.iter().flat_map(Template::labels));
        self.when.labels().chain(placeholders.filter(|name| !self.when.has_group(name)))
    }
}

/// An application's own timer, as the queue-free service time of the routes that it names.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceTime {
    metric: MetricName,
    unit: Unit,
    route: List<Short<RouteName>>,
    #[serde(default, rename = "where")]
    only: Conditions,
    #[serde(default)]
    unless: Conditions,
}

impl From<ServiceTime> for Preset {
    fn from(ServiceTime { metric, unit, route, only, unless }: ServiceTime) -> Self {
        Self {
            name: metric.0.clone(),
            route,
            only,
            unless,
            latency: Some(Latency { metric, unit, includes_own_replies: false }),
            ..Self::default()
        }
    }
}

impl Preset {
    /// Says what a gateway's description lacks.
    pub fn check(&self) -> Result<(), &'static str> {
        let faults = [
            (self.route.is_empty(), "expected `route`: the label or template that names a route"),
            (
                self.responses.is_empty() && self.latency.is_none(),
                "expected `responses` or `latency`: a metric that counts requests",
            ),
            (
                self.outcomes.is_empty(),
                "expected `outcomes`, such as {http: code}: without them every request would pass for a success",
            ),
            (
                !self.outcomes.iter().all(OutcomeRule::has_one_answer),
                "expected exactly one of `is`, `http` and `grpc` in each of `outcomes`",
            ),
            (
                self.aborts == Aborts::Unanswered && self.arrivals.is_empty(),
                "expected `arrivals`, which `aborts: unanswered` needs",
            ),
            (self.counts_denials && self.arrivals.is_empty(), "expected `arrivals`, which `counts_denials` needs"),
            (
                self.aborts == Aborts::Untimed && (self.responses.is_empty() || self.latency.is_none()),
                "expected both `responses` and `latency`, which `aborts: untimed` compares",
            ),
        ];
        faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map_or(Ok(()), |(_, message)| Err(message))
    }

    pub fn metrics(&self) -> Vec<(String, Role)> {
        let none = List::default();
        let lists = [
            (&self.responses, Role::Responses),
            (&self.arrivals, Role::Arrivals),
            (&self.retries, Role::Retries),
            (&self.retried_timeouts, Role::RetriedTimeouts),
            (&self.ejections, Role::Ejections),
            (&self.client_aborts, Role::ClientAborts),
            (&self.denied, Role::Denied),
            (self.average_latency.as_ref().map_or(&none, |average| &average.metrics), Role::AverageLatency),
            (&self.in_flight, Role::InFlight),
            (&self.queue_depth, Role::QueueDepth),
            (&self.replicas, Role::Replicas),
            (&self.replicas_up, Role::ReplicasUp),
        ];
        let plain = lists.into_iter().flat_map(|(names, role)| names.iter().map(move |name| (name.0.clone(), role)));
        let parts = [("count", Role::LatencyCount), ("sum", Role::LatencySum), ("bucket", Role::LatencyBucket)];
        let family = self
            .latency
            .iter()
            .flat_map(|latency| parts.map(|(part, role)| (format!("{}_{part}", latency.metric.0), role)));
        let proxied = self.proxied.iter().map(|proxied| (proxied.metric.0.clone(), Role::Proxied));
        let counter = self.responses.first().or(self.latency.as_ref().map(|latency| &latency.metric));
        let stem = counter.map(|name| name.0.trim_end_matches("_total").trim_end_matches("_count"));
        plain.chain(family).chain(proxied).chain(stem.map(|stem| (format!("{stem}_created"), Role::Created))).collect()
    }

    /// This preset, and then a copy of it for each other way in which its metrics may be named.
    pub fn with_renamed(self) -> Vec<Self> {
        let copies: Vec<_> = self.renamed.iter().map(|renaming| self.rename(renaming)).collect();
        let differs = |copy: &Self| copy.metrics() != self.metrics();
        let copies: Vec<_> = copies.into_iter().filter(differs).collect();
        std::iter::once(self).chain(copies).collect()
    }

    fn rename(&self, renaming: &Renaming) -> Self {
        let mut copy = Self { setup: self.setup.without_signs(), ..self.clone() };
        copy.latency = renaming.latency.clone().or(copy.latency);
        let lists = [
            &mut copy.responses,
            &mut copy.arrivals,
            &mut copy.retries,
            &mut copy.retried_timeouts,
            &mut copy.ejections,
            &mut copy.client_aborts,
            &mut copy.denied,
        ];
        let names = (lists.into_iter().chain(copy.average_latency.as_mut().map(|average| &mut average.metrics)))
            .flat_map(|list| list.iter_mut())
            .chain(copy.latency.as_mut().map(|latency| &mut latency.metric))
            .chain(copy.proxied.as_mut().map(|proxied| &mut proxied.metric))
            .chain(&mut copy.start_time);
        for MetricName(name) in names {
            renaming.without.iter().for_each(|part| *name = name.replace(part, ""));
        }
        copy
    }

    /// Whether the outcomes would be miscounted without one of the series of this role.
    pub fn counts_outcomes(&self, role: Role) -> bool {
        role == Role::Responses
            || (role == Role::LatencyCount && (self.responses.is_empty() || self.aborts == Aborts::Untimed))
    }

    /// The labels and values that a series of this role must have to be of use.
    pub fn required_labels(&self, role: Role) -> impl Iterator<Item = (&String, &String)> {
        self.proxied.iter().filter(move |_| role == Role::Proxied).flat_map(|proxied| &proxied.labels)
    }

    /// The labels that name a route.
    pub fn route_labels(&self) -> impl Iterator<Item = &str> {
        self.route.iter().flat_map(|rule| rule.real_labels())
    }

    /// The labels that decide whether a series is read, and for which route of which gateway.
    pub fn placing_labels(&self) -> impl Iterator<Item = &str> {
        let gateway = self.gateway.iter().flat_map(Template::labels).chain(["job"]);
        let conditions = [&self.only, &self.unless].into_iter().chain(&self.fallback);
        self.route_labels().chain(gateway).chain(conditions.flat_map(Conditions::labels))
    }

    pub fn outcome_labels(&self) -> impl Iterator<Item = &str> {
        self.outcomes.iter().flat_map(OutcomeRule::labels)
    }

    pub fn admits(&self, series: &Series<'_>) -> bool {
        self.only.all_match(series) && !self.unless.any_matches(series)
    }

    pub fn is_fallback(&self, series: &Series<'_>) -> bool {
        self.fallback.as_ref().is_some_and(|fallback| fallback.all_match(series))
    }

    pub fn gateway_of(&self, series: &Series<'_>) -> String {
        first_filled(&self.gateway, series).or_else(|| filled(series, "job")).unwrap_or_else(|| self.name.clone())
    }

    /// By the preset's own labels, and not by its address.
    pub fn own_instance_name(&self, series: &Series<'_>) -> Option<String> {
        first_filled(&self.instance, series)
    }

    pub fn instance_of(&self, series: &Series<'_>) -> String {
        self.own_instance_name(series).or_else(|| filled(series, "instance")).unwrap_or_else(|| self.gateway_of(series))
    }

    /// What the rules make of the series, if any of them applies.
    pub fn stated_outcome(&self, series: &Series<'_>) -> Option<Outcome> {
        self.outcomes.iter().find_map(|rule| rule.apply(series))
    }

    /// Series of errors and refusals, whose latency tells nothing. `None` unless one label settles the outcome.
    pub fn plain_failures(&self) -> Option<Matcher> {
        const COMMON_STATUSES: [&str; 5] = ["429", "500", "501", "502", "503"];
        let mut labels = self.outcomes.iter().flat_map(OutcomeRule::labels);
        let label = labels.next().filter(|&first| labels.all(|other| other == first))?;
        let is_plain_failure = |status: &&str| {
            let series = Series { name: "".into(), labels: vec![(label.into(), (*status).into())] };
            matches!(self.stated_outcome(&series), Some(Outcome::Failed | Outcome::Refused))
        };
        let values = COMMON_STATUSES.into_iter().filter(is_plain_failure).map(str::to_owned).collect();
        Some(Matcher { label: label.to_owned(), values }).filter(|matcher| !matcher.values.is_empty())
    }

    /// `None` if the metric is one that need not have a status, and has none.
    pub fn outcome_of(&self, role: Role, series: &Series<'_>) -> Option<Outcome> {
        let needs_status = || role == Role::Responses || (self.responses.is_empty() && !self.outcomes.is_empty());
        let has_status = || self.outcomes.iter().any(|rule| rule.finds_status(series));
        self.stated_outcome(series).or_else(|| (needs_status() || has_status()).then_some(Outcome::Unknown))
    }
}

fn first_filled(templates: &[Template], series: &Series<'_>) -> Option<String> {
    templates.iter().find_map(|template| template.fill(series, &Conditions::default()))
}

fn filled(series: &Series<'_>, name: &str) -> Option<String> {
    Some(label(series, name).to_owned()).filter(|value| !value.is_empty())
}
