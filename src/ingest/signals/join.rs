//! From a route to its workload. A wrong join is worse than none, so a name that fits two things joins neither.

use std::sync::Arc;

use super::places::Place;
use super::topology::Topology;
use crate::model::RouteProfile;

/// How a route was tied to its workload or, for the last two, why only series that name its service are read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tie {
    Configured,
    /// Through the endpoints of this Service.
    Service(String),
    NoService,
    /// Its name fits several Services, or its Service leads to several workloads. These are they.
    Ambiguous(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Join {
    /// Empty outside Kubernetes.
    pub namespace: String,
    pub name: String,
    pub tie: Tie,
}

impl Join {
    /// `None` if the configuration says that it has none. `earlier` stands while a Service has no pods at all.
    pub fn of(profile: &RouteProfile, topology: &Topology, earlier: Option<&Join>) -> Option<Self> {
        let new = |(namespace, name): (&str, &str), tie| Self { namespace: namespace.into(), name: name.into(), tie };
        if let Some(configured) = profile.settings.workload.as_deref() {
            return (!configured.is_empty()).then(|| new(qualified(profile, configured), Tie::Configured));
        }
        let key = |(namespace, name)| Place { scope: &profile.id.scope, namespace }.key(name);
        let named = |(namespace, name): (&str, &str)| format!("{namespace}/{name}");
        let own = (profile.namespace.as_deref().unwrap_or_default(), without_provider(profile.short_name()));
        let found: Vec<_> = services(profile).into_iter().filter(|&one| topology.has_service(key(one))).collect();
        let owners =
            found.iter().flat_map(|&one| topology.behind(key(one)).into_iter().map(move |owner| (one.0, owner)));
        Some(match (found.as_slice(), owners.collect::<Vec<_>>().as_slice()) {
            (&[service], &[workload]) => new(workload, Tie::Service(named(service))),
            (_, []) if let Some(earlier) = earlier.filter(|earlier| earlier.has_pods()) => earlier.clone(),
            ([] | [_], []) => new(own, Tie::NoService),
            (&[service], workloads) => new(service, Tie::Ambiguous(workloads.iter().copied().map(named).collect())),
            (services, _) => new(own, Tie::Ambiguous(services.iter().copied().map(named).collect())),
        })
    }

    /// Whether its name is that of a Kubernetes workload, and not just a label's value.
    pub fn has_pods(&self) -> bool {
        matches!(self.tie, Tie::Configured | Tie::Service(_))
    }

    pub fn workload(&self) -> Arc<str> {
        if self.namespace.is_empty() {
            self.name.as_str().into()
        } else {
            format!("{}/{}", self.namespace, self.name).into()
        }
    }

    /// The namespaces and names by which series outside the workload's pods count for it.
    pub fn aliases<'a>(&'a self, profile: &'a RouteProfile) -> impl Iterator<Item = (&'a str, &'a str)> {
        let service = if let Tie::Service(service) = &self.tie { service.split_once('/') } else { None };
        let used = profile.settings.uses.iter().map(|name| name.split_once('/').unwrap_or((&self.namespace, name)));
        [service.unwrap_or((&self.namespace, &self.name))].into_iter().chain(used)
    }
}

/// The namespaces in which a route's signals may be. The empty one stands for series that have none.
pub fn namespaces(profile: &RouteProfile) -> Vec<&str> {
    let mut all: Vec<&str> = match profile.settings.workload.as_deref() {
        Some(configured) => vec![qualified(profile, configured).0],
        None => services(profile).into_iter().map(|(namespace, _)| namespace).collect(),
    };
    all.extend((profile.namespace.is_none() && profile.settings.workload.is_none()).then_some(""));
    all.extend(profile.settings.uses.iter().filter_map(|name| Some(name.split_once('/')?.0)));
    all.dedup();
    all
}

fn qualified<'a>(profile: &'a RouteProfile, name: &'a str) -> (&'a str, &'a str) {
    name.split_once('/').unwrap_or((profile.namespace.as_deref().unwrap_or_default(), name))
}

/// Traefik ends each name with where it was configured, as in `cart@file`.
fn without_provider(name: &str) -> &str {
    name.split('@').next().unwrap_or(name)
}

/// The Services that a route's name may stand for, each with its namespace.
pub fn services(profile: &RouteProfile) -> Vec<(&str, &str)> {
    /// Kubernetes allows 63 characters in each of a namespace, a Service and a port.
    const LONGEST_NAME: usize = 200;
    if let Some(namespace) = &profile.namespace {
        return vec![(namespace, profile.short_name())];
    }
    // Traefik joins namespace, Service and port with dashes, and HAProxy's ingress controllers with underscores.
    let (route, name) = (&profile.id.route, without_provider(&profile.id.route));
    match name.rsplit_once('-') {
        _ if name.len() > LONGEST_NAME => Vec::new(),
        Some((both, _port)) if route.contains("@kubernetes") => {
            both.match_indices('-').map(|(dash, _)| (&both[..dash], &both[dash + 1..])).collect()
        }
        _ => match name.split('_').collect::<Vec<_>>()[..] {
            [namespace, service, _] | [namespace, "svc", service, _] => vec![(namespace, service)],
            _ => Vec::new(),
        },
    }
}
