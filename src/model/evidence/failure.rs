//! What a failure shows, what holds it, and how it ends.

use crate::model::signals::Cache;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symptom {
    AttemptsLost {
        lost_share: f64,
        failing_share: f64,
        goodput_rate: f64,
        attempt_rate: f64,
    },
    GoodputCollapsed {
        goodput_rate: f64,
        collapsed_rate: f64,
        attempt_rate: f64,
        demand_rate: f64,
    },
    /// The gateway counts a reply as a success even if its client has left.
    GoodputHidden,
    StandingQueue {
        queued_rate: f64,
        wait_seconds: Option<f64>,
    },
    Bursts {
        lost_share: f64,
        failing_share: f64,
        window_seconds: f64,
    },
    NoHealthyBackends,
    /// The failure has stopped, but not yet for long.
    Clearing,
}

/// What keeps a failure going.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loop {
    /// Demand with its retries is at least `threshold_rate`, which is the ceiling with a margin.
    Retries {
        demand_rate: f64,
        amplified_rate: f64,
        ceiling: Ceiling,
        threshold_rate: f64,
    },
    /// A surge has passed, and its backlog has had time to drain. So the backlog itself slows the backend.
    Contention {
        peak_rate: f64,
        attempt_rate: f64,
        passed_seconds: f64,
        drain_seconds: f64,
    },
    /// The backend works at full speed under its usual load, and nobody is served.
    Backlog {
        attempt_rate: f64,
        wait_seconds: Option<f64>,
    },
    ColdCache {
        usual: Cache,
        now: Cache,
    },
    Ejection {
        mean_ready: f64,
        usual_ready: f64,
        is_for_memory: bool,
    },
}

/// A fact that speaks for one mechanism, or against it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clue {
    /// Of each replica's busiest container.
    Cpu {
        cores: f64,
        usual_cores: f64,
    },
    /// The pool is full. The time is `None` if nothing is handed back.
    PoolHeld {
        seconds: Option<f64>,
        usual_seconds: f64,
    },
    HitRatio {
        share: f64,
        usual_share: f64,
    },
    ReplicasSteady {
        ready: f64,
    },
    ReplicasLost {
        ready: f64,
        usual_ready: f64,
    },
    ReplicasCycle {
        mean_ready: f64,
        usual_ready: f64,
    },
    GoodputRose {
        goodput_rate: f64,
        earlier_rate: f64,
    },
    DemandOverCapacity {
        demand_rate: f64,
        capacity_rate: f64,
    },
}

/// The best estimate of the attempts per second that a well backend gets through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ceiling {
    pub rate: f64,
    pub source: CapacitySource,
}

/// The most trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CapacitySource {
    Configured,
    /// From a latency knee or an earlier storm.
    Learned,
    /// From a CPU limit or a pool's size. The true capacity may be lower.
    Limits,
    /// What it gets through now, under backlog.
    Drain,
    /// From the most that it has served.
    Guess,
}

/// Why no loop is named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoLoop {
    NoQueue,
    ComesBack,
    StillServed,
    CollapseTooShort,
    NoGoodPeriod,
    TooFewAttempts {
        factor: f64,
    },
    /// The backend would fail even without retries, and its capacity when well is unknown.
    TooSlow {
        drain_rate: f64,
    },
    WithinCapacity {
        amplified_rate: f64,
        ceiling: Ceiling,
    },
    /// Over the ceiling, but by less than the error of the demand.
    TooClose {
        amplified_rate: f64,
        ceiling: Ceiling,
    },
    TooSoon,
    DrainUnsettled {
        earlier_rate: f64,
        newest_rate: f64,
    },
    NoSurge,
    /// The backend is not working on the queue, but waiting for something.
    BackendWaits,
    /// The backend is jammed on a trickle of its usual load.
    Starved,
    MayBeDraining {
        passed_seconds: f64,
        drain_seconds: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    LoadHeldDown {
        refused_share: f64,
        clear_share: f64,
    },
    Refilling {
        attempt_rate: f64,
        earlier_rate: Option<f64>,
    },
    /// Whether latency shows that the backend is well again.
    Speed {
        is_back: bool,
        latency_seconds: f64,
        usual_seconds: f64,
    },
}
