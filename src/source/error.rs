//! Why a source could not be read.

use std::collections::BTreeSet;

/// Sorted by what the caller does next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SourceError {
    /// Asking again later may work.
    #[error("{0}")]
    Unavailable(String),
    /// Asking for less may work.
    #[error("{0}")]
    TooLarge(String),
    /// All was read but the series with these labels and values, each too many even when asked for alone.
    #[error("{0}")]
    Incomplete(String, BTreeSet<(String, String)>),
    /// Someone has to mend it.
    #[error("{0}")]
    Invalid(String),
}
