//! The description of an exporter behind the gateway. Built-in presets and users' own have this one form.

use foldhash::HashMap;
use serde::Deserialize;

use super::forms::{List, Short};
use super::metric::{MetricName, Unit};
use super::pattern::Conditions;
use crate::model::{Bottleneck, Series};

pub const BUILT_IN_EXPORTERS: &str = include_str!("../../config/exporters.yaml");

/// The metrics of kube-state-metrics that lead from a Service to its workload.
pub const PODS: &str = "kube_pod_info";
pub const ENDPOINTS: &str = "kube_endpoint_address";
pub const SLICES: &str = "kube_endpointslice_endpoints";
pub const AUTOSCALERS: &str = "kube_horizontalpodautoscaler_info";
pub const TOPOLOGY: [&str; 4] = [PODS, ENDPOINTS, SLICES, AUTOSCALERS];
/// The metrics that hold objects' labels, the most telling first, each with the label that names an object.
pub const LABELLED: [(&str, &str); 3] =
    [("kube_service_labels", "service"), ("kube_deployment_labels", "deployment"), ("kube_namespace_labels", "")];

/// The labels by which an application's series usually name their service, the most telling first.
const SERVICE_LABELS: [&str; 6] = ["service", "app", "app_kubernetes_io_name", "application", "service_name", "job"];

/// One metric, or those of its series that have some labels.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub metric: MetricName,
    #[serde(default, rename = "where")]
    pub only: Conditions,
    #[serde(default)]
    pub unless: Conditions,
    /// Of a time. Seconds by default.
    pub unit: Option<Unit>,
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(Self { metric: name.try_into()?, only: Conditions::default(), unless: Conditions::default(), unit: None })
    }
}

impl Source {
    pub fn admits(&self, series: &Series<'_>) -> bool {
        self.only.all_match(series) && !self.unless.any_matches(series)
    }
}

macro_rules! exporter {
    ($($(#[$doc:meta])* $key:ident: $role:ident,)*) => {
        /// What a metric measures.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Measure { $($(#[$doc])* $role),* }

        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields, default)]
        pub struct Exporter {
            pub enabled: Option<bool>,
            /// What its `size`, `in_use` and the like are of.
            pub resource: Option<Bottleneck>,
            /// The labels that tell its pools or containers apart.
            pub name: List<String>,
            /// The label that names a Kubernetes workload, if its series are of the whole workload.
            pub workload: Option<String>,
            /// The labels that may name the route's service.
            service: Option<List<String>>,
            /// Whether it usually runs apart from the pods that it serves.
            pub shared: bool,
            $($key: List<Short<Source>>,)*
        }

        impl Exporter {
            pub fn sources(&self) -> impl Iterator<Item = (Measure, &Source)> {
                [$((Measure::$role, &self.$key)),*].into_iter().flat_map(|(role, all)| all.iter().map(move |one| (role, &one.0)))
            }
        }
    };
}

exporter! {
    /// A counter of the time for which the resource was in use.
    busy_seconds: BusySeconds,
    in_use: InUse,
    /// Instead of `in_use`.
    free: Free,
    size: Size,
    releases: Releases,
    waiting: Waiting,
    /// A counter, instead of `waiting`.
    waited_seconds: WaitedSeconds,
    periods: Periods,
    throttled_periods: ThrottledPeriods,
    hits: Hits,
    misses: Misses,
    ready: Ready,
    wanted: Wanted,
    /// A rollout is under way while fewer replicas are `updated` than are `existing`.
    updated: Updated,
    existing: Existing,
    restarts: Restarts,
    /// 1 for each container whose last end was for memory.
    out_of_memory: OutOfMemory,
    most_replicas: MostReplicas,
    /// An autoscaler's target, as a percentage of the `requested` cores.
    target_percent: TargetPercent,
    requested: Requested,
}

/// How much of the signals to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// What gives the capacity, and what is usual.
    Calm,
    /// What tells failures apart, too.
    #[default]
    Close,
    /// And the autoscaler's target.
    Planning,
}

impl Measure {
    pub fn is_counter(self) -> bool {
        use Measure::*;
        matches!(self, BusySeconds | Releases | WaitedSeconds | Periods | ThrottledPeriods | Hits | Misses | Restarts)
    }
}

impl Exporter {
    /// Says what a description lacks.
    pub fn check(&self) -> Result<(), &'static str> {
        let measures_use = self.has(Measure::BusySeconds) || self.has(Measure::InUse) || self.has(Measure::Free);
        let faults = [
            (self.sources().next().is_none(), "expected a metric, under a key such as `in_use`, `size` or `hits`"),
            (measures_use && self.resource.is_none(), "expected `resource`: cpu, connection_pool or workers"),
            (self.has(Measure::Free) && !self.has(Measure::Size), "expected `size`, which `free` is taken from"),
            (self.has(Measure::Hits) != self.has(Measure::Misses), "expected both `hits` and `misses`"),
        ];
        faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map_or(Ok(()), |(_, message)| Err(message))
    }

    fn has(&self, measure: Measure) -> bool {
        self.sources().any(|(other, _)| other == measure)
    }

    /// The metric by which it is known to be there. A gauge of use is there even where timers are off.
    pub fn lead(&self) -> Option<&str> {
        let gauge = self.sources().find(|&(measure, _)| measure == Measure::InUse);
        gauge.or_else(|| self.sources().next()).map(|(_, source)| source.metric.0.as_str())
    }

    /// The least detail at which a measure is read.
    pub fn detail_of(&self, measure: Measure) -> Detail {
        use Measure::*;
        match measure {
            TargetPercent | Requested => Detail::Planning,
            Waiting | WaitedSeconds | Periods | ThrottledPeriods | Restarts | OutOfMemory => Detail::Close,
            _ => Detail::Calm,
        }
    }

    pub fn service_labels(&self) -> impl Iterator<Item = &str> {
        let usual = SERVICE_LABELS.into_iter().filter(|_| self.service.is_none());
        self.service.iter().flat_map(|labels| labels.iter().map(String::as_str)).chain(usual)
    }
}

/// All that are enabled.
#[derive(Debug, Default)]
pub struct Exporters {
    pub all: Vec<Exporter>,
    /// For each metric, the places of its exporters, with what they take from it.
    readers: HashMap<String, Vec<(usize, Measure, Source)>>,
}

impl Exporters {
    pub fn new(all: Vec<Exporter>) -> Self {
        let mut readers: HashMap<_, Vec<_>> = HashMap::default();
        for (place, exporter) in all.iter().enumerate() {
            for (measure, source) in exporter.sources() {
                readers.entry(source.metric.0.clone()).or_default().push((place, measure, source.clone()));
            }
        }
        Self { all, readers }
    }

    pub fn readers(&self, metric: &str) -> &[(usize, Measure, Source)] {
        self.readers.get(metric).map_or(&[], Vec::as_slice)
    }

    pub fn wants(&self, metric: &str) -> bool {
        self.readers.contains_key(metric) || (!self.all.is_empty() && TOPOLOGY.contains(&metric))
    }
}
