//! How far a serving route is from the edge.

/// A sign that the edge is near.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    /// Each has the row's own utilization, unless it rests on a size that only latency suggests.
    ThinMargin {
        utilization: Option<f64>,
        edge: f64,
        threshold: f64,
    },
    RisingUtilization {
        utilization: Option<f64>,
        edge: f64,
        seconds_left: f64,
        horizon_seconds: f64,
    },
    /// No sign shows now, and the warning stands on earlier ones.
    Earlier {
        age_seconds: f64,
        has_load_fallen: bool,
    },
    Choking {
        latency_seconds: f64,
        usual_seconds: f64,
        threshold_seconds: f64,
        served_rate: f64,
        usual_rate: f64,
    },
    /// Both are factors over the baseline.
    LatencySwings {
        slowdown: f64,
        variance_factor: f64,
    },
    SlowingDown {
        autocorrelation: f64,
        usual: f64,
    },
    /// All are shares of growth.
    LatencyBends {
        bend: f64,
        least_bend: f64,
        load_growth: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distance {
    /// The share by which traffic can grow.
    pub headroom: f64,
    pub stall: Option<Stall>,
    pub storm_free_rate: Option<f64>,
    /// Until it has been, that rate is an upper bound.
    pub was_backlog_slowdown_seen: bool,
}

/// Which full stalls would start a storm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stall {
    Never,
    OverSeconds(f64),
}

/// A loss that the route would not survive at its present load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fragility {
    Replica { replicas: f64, utilization_after: f64 },
    Cache { hit_share: f64, utilization_after: f64 },
}

/// Why the signals give no capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoCapacity {
    /// No workload is found for the route, or its exporters are silent.
    NoSignals,
    /// No CPU limit is set on the container that does the work, and no pool's size is exported.
    NoLimit,
    /// What it uses is too little, or has been watched too briefly, to tell from idling.
    TooLittleUse,
}
