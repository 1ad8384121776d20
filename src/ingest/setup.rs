//! What a preset knows of its gateway's own settings, for `doctor` to pass on.

use serde::Deserialize;

use super::forms::List;
use super::metric::MetricName;
use super::pattern::{Conditions, Pattern};
use crate::model::Series;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Setup {
    /// Series that show that the gateway is there, even with its request metrics off.
    pub signs: List<Sign>,
    /// Metrics that count the gateway's requests under names that cannot be read.
    pub misnamed: Option<Misnamed>,
    /// How to switch each on. `latency` falls back to `requests`.
    pub requests: Option<String>,
    pub latency: Option<String>,
    pub replicas: Option<String>,
    /// How to set the histogram's bounds, which stand in for `{buckets}`. `None` if they are fixed.
    pub buckets: Option<String>,
}

impl Setup {
    /// For a copy of a preset, so that its gateway is not reported twice.
    pub fn without_signs(&self) -> Self {
        Self { signs: List::default(), misnamed: None, ..self.clone() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Misnamed {
    pub metrics: Pattern,
    /// Why, and what to do.
    pub cause: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    pub metric: MetricName,
    #[serde(default, rename = "where")]
    only: Conditions,
}

impl Sign {
    pub fn fits(&self, series: &Series<'_>) -> bool {
        series.name == self.metric.0 && self.only.all_match(series)
    }
}
