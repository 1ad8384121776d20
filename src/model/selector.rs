//! What to ask a store for. A store may return more than this, never less.

use std::collections::BTreeSet;

use super::Series;

/// A label and the exact values that it may have. The empty one stands for a series without it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matcher {
    pub label: String,
    pub values: BTreeSet<String>,
}

/// Some of one metric's series.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub metric: String,
    pub matchers: Vec<Matcher>,
    /// Series that satisfy any of these are of no use.
    pub excluded: Vec<Matcher>,
    /// The labels that tell routes apart, by one of which a query that is too large can be split.
    pub route_labels: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    /// Samples as they were scraped. A native histogram comes back as the series of a classic one.
    Raw(Choice),
    /// The counters' rise over each step, added up by these labels. The last step ends with the span.
    Increase { of: Choice, by: Vec<String> },
    /// One series for each combination of these labels that has a sample in the span.
    Presence { of: Choice, by: Vec<String> },
    /// A `workers_query`. Its answers come back as series, so that they can be saved and replayed like any other.
    Workers { query: String },
    /// The last value that each series of one of the daemon's own metrics had in the span.
    Last { metric: &'static str },
}

impl Selector {
    /// The name of the series that answer a `workers_query`.
    pub const WORKERS_METRIC: &str = "separatrix_workers_query";
    /// The label that holds the query's text.
    pub const WORKERS_LABEL: &str = "separatrix_query";
    /// The label that tells which of several URLs a series was read from.
    pub const REPLICA_LABEL: &str = "separatrix_replica";

    pub fn choice(&self) -> Option<&Choice> {
        match self {
            Self::Raw(of) | Self::Increase { of, .. } | Self::Presence { of, .. } => Some(of),
            Self::Workers { .. } | Self::Last { .. } => None,
        }
    }

    /// Whether a series of this metric satisfies every matcher.
    pub fn admits(&self, series: &Series<'_>) -> bool {
        let holds = |matcher: &Matcher| matcher.values.contains(series.label(&matcher.label).unwrap_or_default());
        self.choice().is_none_or(|choice| choice.matchers.iter().all(holds) && !choice.excluded.iter().any(holds))
    }

    pub fn metric(&self) -> &str {
        match self {
            Self::Raw(of) | Self::Increase { of, .. } | Self::Presence { of, .. } => &of.metric,
            Self::Last { metric } => metric,
            Self::Workers { .. } => Self::WORKERS_METRIC,
        }
    }
}
