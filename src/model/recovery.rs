//! What `recover` sees of a route, and what it decides.

use super::{Millis, Span};

/// A route's newest interval, with nothing older blended in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pulse {
    /// Its counts are from no earlier and no later.
    pub span: Span,
    pub seconds: f64,
    /// Attempts that were not refused or failed at once.
    pub admitted_rate: f64,
    /// 0 where the gateway hides it behind a queue.
    pub goodput_rate: f64,
    /// The share of the attempts that were lost, refusals included where the gateway counts them.
    pub lost_share: f64,
    /// Whether attempts wait in vain.
    pub is_jammed: bool,
    pub latency_seconds: Option<f64>,
    /// These two are from before any failure.
    pub usual_rate: Option<f64>,
    pub usual_latency_seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    /// Requests a second over all the gateway's instances, or no limit.
    Set(Option<f64>, Reason),
    Note(Note),
    End(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    FirstCut,
    StillJammed,
    Coping,
    /// Latency says that the last step was too far, though nothing is lost yet.
    Strained,
    Relapse,
    /// To see whether capacity has been added.
    Probe,
    DemandMet,
    Drill,
    DrillDone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Note {
    Bites { after: Millis },
    Drained,
    WaitsForReplicas { ready: f64, wanted: f64 },
    ShortOfCapacity { best_rate: f64 },
}

/// What the experiment has shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    HeldByALoop,
    /// It could not serve its demand until that fell, or capacity came.
    WasShortOfCapacity {
        best_rate: f64,
    },
    /// It came back before the limit was seen to act.
    CameBackAlone,
    LimitDoesNotHelp {
        lowest_rate: f64,
    },
    LimitDoesNotBite {
        limit: f64,
        admitted_rate: f64,
    },
    DataLost,
    /// With how long a cut took to bite, if there was one.
    Rehearsed {
        bit_after: Option<Millis>,
    },
    /// After a drill, no more gets in than under its cut.
    LimitStays {
        admitted_rate: f64,
    },
    CutTooDeep {
        limit: f64,
        admitted_rate: f64,
    },
    FailedInTheDrill,
}
