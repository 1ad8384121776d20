//! The metrics that a preset names, and what each measures.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::forms::List;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct MetricName(pub String);

impl TryFrom<String> for MetricName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_:.-/".contains(c));
        if is_name {
            Ok(Self(name))
        } else {
            Err(format!("expected a metric's name, with any labels under `where`, found {name:?}"))
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Unit {
    pub seconds: f64,
}

impl TryFrom<String> for Unit {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let seconds = match name.as_str() {
            "seconds" | "s" => 1.0,
            "milliseconds" | "ms" => 1e-3,
            "microseconds" | "us" => 1e-6,
            _ => return Err(format!("expected seconds, milliseconds or microseconds, found {name:?}")),
        };
        Ok(Self { seconds })
    }
}

/// A histogram or a summary, named without `_sum`, `_count` or `_bucket`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Latency {
    pub metric: MetricName,
    pub unit: Unit,
    /// Whether it has no status, and times the replies that the gateway makes itself along with the backend's.
    #[serde(default)]
    pub includes_own_replies: bool,
}

/// A counter of the responses that came from the backend, with the labels that `outcomes` reads.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proxied {
    pub metric: MetricName,
    /// Only the series with these very values are read. They must cover the client errors.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

/// Other names under which a gateway's metrics may arrive.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Renaming {
    /// Parts that are taken out of every name.
    pub without: List<String>,
    pub latency: Option<Latency>,
}

/// Gauges that add up to a moving average of latency.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AverageLatency {
    pub metrics: List<MetricName>,
    pub unit: Unit,
    /// Each request replaces one part in this many of the average.
    pub requests: std::num::NonZeroU32,
    /// Each gauge is rounded up to a multiple of this, in `unit`.
    #[serde(default)]
    pub rounded_up_to: f64,
}

/// What a metric measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Responses,
    Proxied,
    LatencyCount,
    LatencySum,
    LatencyBucket,
    Arrivals,
    Retries,
    RetriedTimeouts,
    Ejections,
    ClientAborts,
    Denied,
    AverageLatency,
    InFlight,
    QueueDepth,
    Replicas,
    ReplicasUp,
    /// When a counter started from zero.
    Created,
}

impl Role {
    pub fn is_counter(self) -> bool {
        !matches!(
            self,
            Self::AverageLatency
                | Self::InFlight
                | Self::QueueDepth
                | Self::Replicas
                | Self::ReplicasUp
                | Self::Created
        )
    }

    /// Whether it counts requests, so that a gateway with traffic is sure to export one such metric.
    pub fn counts_requests(self) -> bool {
        matches!(self, Self::Responses | Self::LatencyCount | Self::Arrivals)
    }
}
