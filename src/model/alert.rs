//! The alerts that a route can raise, and what its owners may say about each.

use std::sync::Arc;

use super::time::Millis;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlertKind {
    SustainingFailure,
    LoopConfirmed,
    Outage,
    Degraded,
    NearEdge,
    StandingRisk,
}

impl AlertKind {
    pub const ALL: [Self; 6] = [
        Self::SustainingFailure,
        Self::LoopConfirmed,
        Self::Outage,
        Self::Degraded,
        Self::NearEdge,
        Self::StandingRisk,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::SustainingFailure => "SeparatrixSustainingFailure",
            Self::LoopConfirmed => "SeparatrixLoopConfirmed",
            Self::Outage => "SeparatrixOutage",
            Self::Degraded => "SeparatrixDegraded",
            Self::NearEdge => "SeparatrixNearEdge",
            Self::StandingRisk => "SeparatrixStandingRisk",
        }
    }
}

/// Where one of a route's alerts departs from the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AlertPolicy {
    pub is_off: bool,
    pub delay: Option<Millis>,
    pub severity: Option<Arc<str>>,
}

/// An ordinary mishap that a route which is serving would not survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    ShortStall,
    LostReplica,
    ColdCache,
}

impl Hazard {
    pub fn name(self) -> &'static str {
        match self {
            Self::ShortStall => "short_stall",
            Self::LostReplica => "lost_replica",
            Self::ColdCache => "cold_cache",
        }
    }
}

/// What the daemon tells the Prometheus rules about one alert of one route.
#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    pub kind: AlertKind,
    pub severity: Arc<str>,
    pub standing: AlarmStanding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlarmStanding {
    /// It may go on if it is firing, but is not to start.
    Tolerated,
    Firing,
    /// Firing, for a loop that has been confirmed.
    Confirmed,
    AtRisk(Hazard),
}
