//! Settings and counts that the data contradicts, or that cannot be used.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// Latency is `steadiness` times steadier than a queue of the configured size allows.
    SizeTooSmall {
        present: f64,
        steadiness: f64,
        most_steadiness: f64,
    },
    SizeTooLarge {
        workers: f64,
        shown_workers: f64,
        most_workers: f64,
    },
    /// `workers_query` has no answer, or `per_replica` no replicas.
    WorkersUnknown {
        is_query: bool,
    },
    PoolIncomplete,
    /// Aborts pile up at another wait.
    OtherTimeout {
        configured_seconds: f64,
        shown_seconds: f64,
    },
    /// Replies overrun it, and too few clients leave.
    UnheededTimeout {
        configured_seconds: f64,
        overdue_share: f64,
        left: f64,
        least_left: f64,
    },
    /// No reply has ever met it.
    TimeoutNeverMet {
        configured_seconds: f64,
        latency_seconds: f64,
    },
    TooManyAttempts {
        configured: f64,
        rise: f64,
        most_rise: f64,
    },
    GoodputOverCapacity {
        goodput_rate: f64,
        capacity_rate: f64,
        most_rate: f64,
    },
    /// The gateway does not show how this share of the requests went.
    OutcomesUnseen {
        share: f64,
        most_share: f64,
    },
    /// Successes are too quick to be the backend's.
    GoodputTooQuick {
        success_rate: f64,
        latency_seconds: f64,
        usual_seconds: f64,
    },
}
