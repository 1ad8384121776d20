//! The reasons for a verdict, as facts with their numbers. The engine makes each where it decides; a view words it.

mod doubt;
mod failure;
mod margin;
mod no_verdict;

use std::sync::Arc;

pub use self::doubt::Doubt;
pub use self::failure::{CapacitySource, Ceiling, Clue, Loop, NoLoop, Recovery, Symptom};
pub use self::margin::{Distance, Fragility, NoCapacity, Sign, Stall};
pub use self::no_verdict::NoVerdict;
use super::diagnosis::Mechanism;
use super::route::RouteProfile;
use super::time::Millis;

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    Serving {
        goodput_rate: f64,
        latency_seconds: Option<f64>,
        lost_share: f64,
        failing_share: f64,
        /// Of clients that hung up early, if there are enough to mention.
        given_up_share: Option<f64>,
    },
    Distance(Distance),
    Fragile(Fragility),
    NoCapacity(NoCapacity),
    Warning(Sign),
    Failure(Symptom),
    /// The loop that holds a failure. It may fade from sight before the storm ends, as when load is first shed.
    Loop {
        found: Loop,
        mechanism: Mechanism,
        is_earlier: bool,
    },
    Clue {
        clue: Clue,
        mechanism: Mechanism,
        is_for: bool,
    },
    /// Another route's storm starves this one. That they share a backend is known, or inferred from their onsets.
    HeldBy {
        culprit: Arc<RouteProfile>,
        is_known: bool,
    },
    /// With attempts per fresh request where they are known, and how many would count as retries.
    NoLoop {
        reason: NoLoop,
        amplification: Option<f64>,
        least_amplification: f64,
    },
    Recovery(Recovery),
    NoVerdict(NoVerdict),
    Doubt(Doubt),
    /// In a mesh, it calls nothing that is failing, and this many failing calls lead to it.
    DeepestFailure {
        above: usize,
    },
    /// In a mesh, its failing calls lead down to this route.
    DeeperFailure(Arc<RouteProfile>),
    /// A log's times are too coarse for the gaps between its requests.
    CoarseStamps {
        tick_seconds: f64,
        gap_seconds: f64,
    },
    /// In a row that sums up a whole log, a fact of one moment in it.
    At(Millis, Box<Evidence>),
}
