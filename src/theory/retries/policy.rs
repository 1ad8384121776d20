//! A retry policy, as its file declares it.

use serde::{Deserialize, Deserializer};

use crate::model::quantity::{self, one};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    #[serde(default = "one", deserialize_with = "quantity::count")]
    pub(super) logical_requests: f64,
    pub(super) is_idempotent: Option<bool>,
    #[serde(default, rename = "deadline", deserialize_with = "quantity::positive_time")]
    pub(super) deadline_seconds: Option<f64>,
    /// The most calls that the logical requests may turn into.
    #[serde(default, deserialize_with = "quantity::count")]
    pub(super) call_budget: Option<f64>,
    pub(super) fallback: Option<Fallback>,
    /// From the client inwards.
    pub(super) layers: Vec<Layer>,
    #[serde(default, deserialize_with = "quantity::positive")]
    pub capacity_rate: Option<f64>,
    #[serde(default = "one", deserialize_with = "quantity::factor")]
    pub(super) backlog_slowdown: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fallback {
    pub(super) name: Option<String>,
    pub(super) is_cheap: Option<bool>,
    #[serde(default, deserialize_with = "bound")]
    pub(super) attempts: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Layer {
    pub(super) name: String,
    /// The first one included.
    #[serde(default, deserialize_with = "bound")]
    pub(super) attempts: Option<f64>,
    #[serde(default, deserialize_with = "bound")]
    pub(super) fan_out: Option<f64>,
    #[serde(default, deserialize_with = "quantity::count_or_zero")]
    pub(super) hedges: Option<f64>,
    pub(super) retry_on: Option<Vec<String>>,
    pub(super) honours_retry_after: Option<bool>,
    pub(super) shares_deadline: Option<bool>,
    pub(super) checks_budget: Option<bool>,
}

/// A count, or `unlimited`.
fn bound<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match String::deserialize(deserializer)? {
        text if text.eq_ignore_ascii_case("unlimited") => Ok(Some(f64::INFINITY)),
        text => quantity::count(serde::de::value::StringDeserializer::new(text)),
    }
}
