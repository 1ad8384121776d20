//! Whether one rule of the contract holds.

use serde::Serialize;

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Breach,
    Unknown,
    Holds,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub status: Status,
    pub sentence: String,
}
