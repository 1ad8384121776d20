//! What the exporters behind a route say: the engine's second input, beside the gateway's observations.

use std::sync::Arc;

use super::{Millis, Span};

/// One workload during `span`, added up over its pods. A part that nothing exports, or that is stale, is absent.
///
/// A workload's spans come in order, one for each step, though in a large fleet minutes late while its routes are well.
/// Levels are the latest at the span's end, and rates are those between each counter's last two scrapes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signals {
    pub span: Span,
    /// The longest among its counters.
    pub scrape_interval: Millis,
    /// `namespace/name`, or outside Kubernetes the name in its series. Routes of a scope with the same one share it.
    pub workload: Arc<str>,
    pub replicas: Option<Replicas>,
    pub restarts: Option<Restarts>,
    pub cache: Option<Cache>,
    pub resources: Vec<Resource>,
}

impl Signals {
    /// The time that its rates describe, on average.
    pub fn described(&self) -> Span {
        let lag = (self.scrape_interval - self.span.length()).max(0);
        Span::new(self.span.start - lag, self.span.end - lag)
    }

    /// None of its rates reaches further back.
    pub fn earliest(&self) -> Millis {
        self.span.start.min(self.span.end - 2 * self.scrape_interval)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Replicas {
    pub ready: f64,
    /// How many there should be. An autoscaler changes this too, and a lost replica does not.
    pub wanted: Option<f64>,
    pub is_rolling_out: bool,
    pub autoscaler: Option<Autoscaler>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Autoscaler {
    pub most_replicas: f64,
    /// The CPU that a pod uses when another is added, if that is what it goes by.
    pub target_cores: Option<f64>,
}

/// Of containers, during the span.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Restarts {
    pub count: f64,
    /// Those of them that followed a kill for memory.
    pub out_of_memory: f64,
}

/// Look-ups per second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cache {
    pub hit_rate: f64,
    pub miss_rate: f64,
}

impl Cache {
    pub fn miss_share(self) -> Option<f64> {
        let all = self.hit_rate + self.miss_rate;
        (all > 0.0).then(|| self.miss_rate / all)
    }
}

/// A kind of resource that can run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    Cpu,
    ConnectionPool,
    Workers,
}

impl Bottleneck {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::ConnectionPool => "connection_pool",
            Self::Workers => "workers",
        }
    }
}

/// One container's CPU, or one pool. Amounts are in cores, connections or workers, over all the holders.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub kind: Bottleneck,
    /// The container's or the pool's, or empty.
    pub name: Arc<str>,
    /// The pods or processes that `used` and `allowed` are added up over. At least 1.
    pub holders: f64,
    /// The mean amount in use.
    pub used: f64,
    /// Whether that is from readings of a gauge, which are far noisier than a counter of time in use.
    pub is_sampled: bool,
    /// By the gauge, where `used` is by a timer. That moves only on release, and so misses what hangs.
    pub in_use: Option<f64>,
    /// `None` unless every holder has a limit.
    pub allowed: Option<f64>,
    /// Uses that ended per second, as when a connection is handed back.
    pub release_rate: Option<f64>,
    /// The mean number of requests that wait for it.
    pub waiting: Option<f64>,
    /// The share of scheduling periods in which its CPU was throttled.
    pub throttled_share: Option<f64>,
    /// Whether it lies outside the workload's pods, as PgBouncer does, so that more replicas give no more of it.
    pub is_shared: bool,
}

impl Resource {
    /// With nothing known but how much of it is used.
    pub fn new(kind: Bottleneck, name: Arc<str>, holders: f64, used: f64) -> Self {
        let (allowed, release_rate, waiting, throttled_share) = (None, None, None, None);
        Self {
            kind,
            name,
            holders,
            used,
            is_sampled: false,
            in_use: None,
            allowed,
            release_rate,
            waiting,
            throttled_share,
            is_shared: false,
        }
    }
}

/// What a row says of the workload behind its route.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backend {
    pub workload: Arc<str>,
    pub replicas: Option<Replicas>,
    /// The resource that sets the row's capacity, if one does.
    pub bottleneck: Option<Bottleneck>,
}
