//! What holds a failure, and how sure that is.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::RouteProfile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mechanism {
    ClientRetries,
    GatewayRetries,
    Backlog,
    ColdCache,
    Ejection,
    Contention,
    SlowBackend,
    Overload,
    Outage,
}

impl Mechanism {
    #[cfg(test)]
    pub const ALL: [Mechanism; 9] = [
        Self::ClientRetries,
        Self::GatewayRetries,
        Self::Backlog,
        Self::ColdCache,
        Self::Ejection,
        Self::Contention,
        Self::SlowBackend,
        Self::Overload,
        Self::Outage,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClientRetries => "client_retries",
            Self::GatewayRetries => "gateway_retries",
            Self::Backlog => "backlog",
            Self::ColdCache => "cold_cache",
            Self::Ejection => "ejection",
            Self::Contention => "contention",
            Self::SlowBackend => "slow_backend",
            Self::Overload => "overload",
            Self::Outage => "outage",
        }
    }

    /// Whether it keeps a route down by itself, with no outside cause.
    pub fn is_loop(self) -> bool {
        !matches!(self, Self::SlowBackend | Self::Overload | Self::Outage)
    }
}

impl Serialize for Mechanism {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// The data rules out every look-alike that would give the other state.
    Confirmed,
    Suspected,
}

impl Certainty {
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Suspected => "suspected",
        }
    }
}

/// The one thing to look at that would settle a suspicion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// Cut load and refill: nothing that can be watched tells the twins apart.
    Experiment,
    /// Whether the backend works flat out or idles.
    BackendEffort,
    /// Whether the extra attempts are retries or new demand.
    SourceOfAttempts,
    HitRatio,
    Restarts,
    /// The next few steps will tell.
    Wait,
}

impl Check {
    /// Stable: programs may match on it.
    pub fn id(self) -> &'static str {
        match self {
            Self::Experiment => "cut_and_refill",
            Self::BackendEffort => "backend_effort",
            Self::SourceOfAttempts => "source_of_attempts",
            Self::HitRatio => "hit_ratio",
            Self::Restarts => "restarts",
            Self::Wait => "wait",
        }
    }
}

/// Every row that is `degraded` or `sustaining_failure` has one, and no other does.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// A loop if the state is `sustaining_failure`, and else an outside cause.
    pub mechanism: Mechanism,
    /// The others that are not ruled out, likeliest first.
    pub alternatives: Vec<Mechanism>,
    /// An outside cause that is at work beside the loop. Both must be dealt with, the loop first.
    pub alongside: Option<Mechanism>,
    pub certainty: Certainty,
    /// While it is suspected.
    pub check: Option<Check>,
    /// The route whose failure starves this one. That route's page covers both.
    pub held_by: Option<Arc<RouteProfile>>,
    /// The routes that are held by this one.
    pub starves: Vec<Arc<RouteProfile>>,
}

impl Diagnosis {
    /// With no alternative and no other route in it.
    pub fn new(mechanism: Mechanism, certainty: Certainty) -> Self {
        let (alternatives, starves) = (Vec::new(), Vec::new());
        Self { mechanism, alternatives, alongside: None, certainty, check: None, held_by: None, starves }
    }
}
