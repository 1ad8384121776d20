//! Which route this is, and what its owners have said about it.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::alert::{AlertKind, AlertPolicy};
use super::handle::ConfigHandle;
use super::sample::Series;
use super::words::printable;

#[derive(Clone, Debug, Default, Eq)]
pub struct RouteId {
    /// The cluster, or empty. Scopes are never added together.
    pub scope: String,
    pub gateway: String,
    pub route: String,
}

/// As it would be derived, except that empty scopes are kept from `memcmp`. With AVX-512, that stalls on an empty
/// string's dangling pointer for as long as fifty comparisons take, and most fleets have no scopes.
impl Ord for RouteId {
    fn cmp(&self, other: &Self) -> Ordering {
        let scopes = match self.scope.is_empty() || other.scope.is_empty() {
            true => self.scope.len().cmp(&other.scope.len()),
            false => self.scope.cmp(&other.scope),
        };
        scopes.then_with(|| (&self.gateway, &self.route).cmp(&(&other.gateway, &other.route)))
    }
}

impl PartialOrd for RouteId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RouteId {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Hash for RouteId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.scope, &self.gateway, &self.route).hash(state);
    }
}

impl fmt::Display for RouteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", printable(&self.route), printable(&self.gateway))?;
        if self.scope.is_empty() { Ok(()) } else { write!(f, " in {}", printable(&self.scope)) }
    }
}

/// How many requests the backend serves at once, over all replicas.
#[derive(Clone, Debug, PartialEq)]
pub enum Workers {
    Fixed(f64),
    /// Times the number of healthy backends that the gateway exports.
    PerReplica(f64),
    /// The answer to this PromQL query.
    Query(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RouteSettings {
    pub workers: Option<Workers>,
    pub capacity_rate: Option<f64>,
    pub client_timeout_seconds: Option<f64>,
    /// The first attempt included.
    pub client_attempts: Option<f64>,
    pub pool: Option<String>,
    /// `namespace/name`, or empty for none. It overrides the one that is found.
    pub workload: Option<String>,
    /// The names of a cache or a pooler outside its pods whose signals count for it.
    pub uses: Vec<String>,
    pub labels: BTreeMap<String, String>,
    pub alerts: BTreeMap<AlertKind, AlertPolicy>,
    pub ignore: bool,
}

impl RouteSettings {
    pub fn raises(&self, kind: AlertKind) -> bool {
        self.alerts.get(&kind).is_none_or(|policy| !policy.is_off)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RouteProfile {
    pub id: RouteId,
    pub namespace: Option<String>,
    /// Whether the gateway may count a reply as a success when its client has already left.
    pub hides_aborts: bool,
    /// Whether a rate limit shows only as less load.
    pub hides_refusals: bool,
    /// Whether it is one call of a service mesh.
    pub is_mesh_call: bool,
    /// `None` if nothing in the gateway's configuration can pick it out.
    pub config_handle: Option<ConfigHandle>,
    pub settings: RouteSettings,
    /// The preset that found the route, and the first series that it found it by.
    pub preset: String,
    pub first_series: Series<'static>,
}

impl RouteProfile {
    /// The route's name without its namespace.
    pub fn short_name(&self) -> &str {
        let strip = |namespace: &str| self.id.route.strip_prefix(namespace)?.strip_prefix('/');
        self.namespace.as_deref().and_then(strip).unwrap_or(&self.id.route)
    }
}
