//! What a route has learned that its window does not hold. It can be rebuilt from history and handed over.

use super::baseline::{Baseline, Usual};
use super::incident::Incident;
use super::workload::{Load, Size};
use crate::model::{Evidence, Learned, Millis, State};

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub(super) baseline: Baseline,
    /// The last calm load. While requests time out, latency is censored, so this stands.
    pub(super) calm: Option<Load>,
    /// The mean number of workers under that load, where they are configured.
    pub(super) calm_workers: Option<f64>,
    pub(super) learned: Learned,
    /// When the configured size was last contradicted, what it was, and by what.
    pub(super) size_doubt: Option<(Millis, Option<Size>, Evidence)>,
    pub(super) incident: Option<Box<Incident>>,
    /// As it was believed at the last step.
    pub(super) capacity_rate: Option<f64>,
    pub(super) doubts_timeout: bool,
    /// Whether the baseline is so slow that it may be of a failure, which the gateway cannot show.
    pub(super) may_be_jammed: bool,
    tenure: Option<Tenure>,
    unknown_since: Option<Millis>,
}

/// The last state other than `unknown`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tenure {
    state: State,
    pub since: Millis,
    /// Whether it is the route's first, which may have begun before the data does.
    pub may_be_older: bool,
}

impl Memory {
    pub fn knows_a_good_period(&self) -> bool {
        self.usual().is_some() && !self.may_be_jammed
    }

    pub fn is_failing(&self) -> bool {
        self.incident.is_some()
    }

    pub(super) fn usual(&self) -> Option<&Usual> {
        self.baseline.usual()
    }

    pub(super) fn had_a_verdict(&self) -> bool {
        self.tenure.is_some() && self.unknown_since.is_none()
    }

    /// Notes the state at `now`, and returns since when it has held. A failure keeps its age across a gap.
    pub(super) fn enter(&mut self, state: State, now: Millis) -> Tenure {
        if state == State::Unknown {
            return Tenure { state, since: *self.unknown_since.get_or_insert(now), may_be_older: false };
        }
        let is_unbroken = self.unknown_since.take().is_none() || state <= State::Degraded;
        let new = Tenure { state, since: now, may_be_older: self.tenure.is_none() };
        *self.tenure.insert(self.tenure.filter(|last| last.state == state && is_unbroken).unwrap_or(new))
    }
}
