//! The rate at which each of a workload's resources would run out.

use std::sync::Arc;

use crate::model::Bottleneck;

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub kind: Bottleneck,
    pub name: Arc<str>,
    /// Requests per second for each replica, or in all if it `is_shared`.
    pub rate: f64,
    /// The standard error of that, as a share.
    pub error: f64,
    pub is_shared: bool,
    /// The cores, connections or workers that give that rate, and how many of them are used with no requests.
    pub allowed: f64,
    pub idle: f64,
}

impl Bound {
    pub fn rate_at(&self, replicas: f64) -> f64 {
        if self.is_shared { self.rate } else { self.rate * replicas }
    }

    /// The core-seconds that a request burns, or how long it holds a connection or a worker.
    pub fn seconds_per_request(&self) -> f64 {
        (self.allowed - self.idle) / self.rate
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Supply {
    /// Never empty.
    pub bounds: Vec<Bound>,
    /// The replicas that were serving when it was last measured.
    pub replicas: f64,
}

impl Supply {
    /// The one that runs out first.
    pub fn tightest(&self, replicas: f64) -> Option<&Bound> {
        self.bounds.iter().min_by(|one, other| one.rate_at(replicas).total_cmp(&other.rate_at(replicas)))
    }
}

/// What a pod burns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpuUse {
    pub idle_cores: f64,
    pub seconds_per_request: f64,
}

impl CpuUse {
    pub fn cores_at(self, rate: f64) -> f64 {
        self.idle_cores + self.seconds_per_request * rate
    }

    pub fn rate_at(self, cores: f64) -> f64 {
        (cores - self.idle_cores) / self.seconds_per_request
    }
}
