//! One measurement of throughput against load.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Point {
    /// Concurrency or offered rate.
    pub load: f64,
    pub throughput: f64,
    pub latency_seconds: Option<f64>,
    pub latency_variance: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LoadKind {
    Concurrency,
    OfferedRate,
}
