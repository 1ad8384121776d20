//! What a set of counters amounts to, in the few measures by which it is judged.

use crate::ingest::metric::Role;
use crate::ingest::tally::Part;
use crate::model::Outcome;

/// Requests that did not fail, those that did, arrivals, and their time in the gateway's unit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Volume(pub [f32; 4]);

impl Volume {
    pub fn served(self) -> f32 {
        self.0[0]
    }

    pub fn failed(self) -> f32 {
        self.0[1]
    }

    pub fn requests(self) -> f32 {
        (self.served() + self.failed()).max(self.0[2])
    }

    pub fn times(self, factor: f32) -> Self {
        Self(self.0.map(|amount| amount * factor))
    }

    /// Measure by measure.
    pub fn zip(self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self(std::array::from_fn(|measure| combine(self.0[measure], other.0[measure])))
    }
}

/// Adds series up. A counter of responses and a histogram count the same requests, so the larger stands for both.
#[derive(Debug, Default)]
pub struct VolumeSum {
    counted: Volume,
    timed: Volume,
}

impl VolumeSum {
    pub fn add(&mut self, part: Part, amount: f64) {
        let by_outcome = usize::from(part.outcome.is_some_and(Outcome::is_failure));
        *match part.role {
            Role::Responses => &mut self.counted.0[by_outcome],
            Role::LatencyCount => &mut self.timed.0[by_outcome],
            Role::Arrivals => &mut self.counted.0[2],
            Role::LatencySum => &mut self.counted.0[3],
            _ => return,
        } += amount as f32;
    }

    pub fn volume(&self) -> Volume {
        // A histogram with no status files failures among the served, so it counts only where nothing else does.
        let [served, failed, arrivals, time] = self.counted.0;
        let failed = failed.max(self.timed.failed());
        Volume([served.max(self.timed.requests() - failed), failed, arrivals, time])
    }
}
