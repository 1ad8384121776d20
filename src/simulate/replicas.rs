//! The replicas that share the workers, and the liveness probes that restart them as the kubelet does.
//!
//! A probe waits in the same queue as the requests, so it fails when they wait for longer than its timeout.

use serde::{Deserialize, Serialize};

use crate::model::quantity;

/// The kubelet's: the first restart is at once, and then the delay doubles, until a container has run for ten minutes.
const FIRST_BACK_OFF_SECONDS: f64 = 10.0;
const LONGEST_BACK_OFF_SECONDS: f64 = 300.0;
const FORGIVEN_AFTER_SECONDS: f64 = 600.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Probes {
    #[serde(rename = "interval", deserialize_with = "quantity::positive_time")]
    pub interval_seconds: f64,
    #[serde(rename = "timeout", deserialize_with = "quantity::positive_time")]
    pub timeout_seconds: f64,
    /// How many in a row must fail.
    #[serde(deserialize_with = "quantity::count")]
    pub failures: usize,
    /// From a restart until the replica is ready.
    #[serde(rename = "start_time", deserialize_with = "quantity::time")]
    pub start_seconds: f64,
    /// How many times slower it then serves, and for how long.
    #[serde(deserialize_with = "quantity::factor")]
    pub cold_slowdown: f64,
    #[serde(rename = "cold_time", deserialize_with = "quantity::time")]
    pub cold_seconds: f64,
}

/// Kubernetes' defaults, and the start of a runtime that compiles as it goes.
impl Default for Probes {
    fn default() -> Self {
        Self {
            interval_seconds: 10.0,
            timeout_seconds: 1.0,
            failures: 3,
            start_seconds: 30.0,
            cold_slowdown: 2.0,
            cold_seconds: 60.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Replica {
    pub restarts: u32,
    is_lost: bool,
    is_starting: bool,
    ready_at: f64,
    failed_probes: usize,
    back_off_seconds: f64,
}

impl Replica {
    pub fn is_ready(&self) -> bool {
        !self.is_lost && !self.is_starting
    }
}

#[derive(Clone, Debug, Default)]
pub struct Replicas {
    pub all: Vec<Replica>,
    pub ready: usize,
    /// What the cold ones among them add to the mean service time, as a share.
    pub coldness: f64,
    /// They are probed in turn.
    probes_made: usize,
}

impl Replicas {
    /// There are now `count`, of which the first `lost` are out of reach.
    pub fn set(&mut self, count: usize, lost: usize) {
        self.all.resize(count, Replica::default());
        self.all.iter_mut().enumerate().for_each(|(place, replica)| replica.is_lost = place < lost);
        self.ready = self.all.iter().filter(|replica| replica.is_ready()).count();
    }

    /// Probes the next replica, and says whether that killed it.
    pub fn probe(&mut self, probes: Probes, now: f64, wait_seconds: f64) -> bool {
        let place = self.probes_made % self.all.len();
        self.probes_made += 1;
        let replica = &mut self.all[place];
        let was_ready = replica.is_ready();
        replica.failed_probes =
            if was_ready && wait_seconds > probes.timeout_seconds { replica.failed_probes + 1 } else { 0 };
        let is_killed = replica.failed_probes >= probes.failures;
        if is_killed {
            let is_forgiven = now - replica.ready_at > FORGIVEN_AFTER_SECONDS;
            let delay = if is_forgiven { 0.0 } else { replica.back_off_seconds };
            replica.back_off_seconds = (2.0 * delay).clamp(FIRST_BACK_OFF_SECONDS, LONGEST_BACK_OFF_SECONDS);
            replica.ready_at = now + delay + probes.start_seconds;
            replica.restarts += 1;
        }
        replica.is_starting = is_killed || now < replica.ready_at;
        self.ready = self.ready + usize::from(replica.is_ready()) - usize::from(was_ready);
        let is_cold = |one: &&Replica| one.is_ready() && one.restarts > 0 && now < one.ready_at + probes.cold_seconds;
        let cold_share = self.all.iter().filter(is_cold).count() as f64 / self.ready.max(1) as f64;
        self.coldness = 1.0 / (1.0 - cold_share * (1.0 - 1.0 / probes.cold_slowdown)) - 1.0;
        is_killed
    }
}
