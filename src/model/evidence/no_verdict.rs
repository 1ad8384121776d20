//! Why a route is `unknown`.

#[derive(Clone, Debug, PartialEq)]
pub enum NoVerdict {
    OneScrape,
    WarmingUp {
        known_seconds: f64,
        needed_seconds: f64,
    },
    /// Its first attempts to be judged are failing, but too briefly.
    JustBegunToFail,
    Stale {
        age_seconds: f64,
        limit_seconds: f64,
    },
    /// The daemon itself has had no data.
    SourceDown {
        age_seconds: f64,
        limit_seconds: f64,
        cause: Box<str>,
    },
    LowCoverage {
        coverage: f64,
        least: f64,
    },
    /// Samples still come, but their increments cannot be believed. The cause follows "as".
    CountersDoubted {
        cause: &'static str,
    },
    TooManySeries,
    Idle {
        seconds: f64,
    },
    TrafficStopped {
        silent_seconds: f64,
        earlier_rate: f64,
    },
    /// One of the two before, with no healthy backend. No demand was seen when those went.
    NoBackends(Box<NoVerdict>),
    NoOutcomes,
    TooFewRequests {
        count: f64,
        least: f64,
        seconds: f64,
    },
    TooFewScrapes {
        interval_seconds: f64,
        window_seconds: f64,
    },
}

impl NoVerdict {
    /// Whether it is the monitoring that has failed.
    pub fn is_out_of_sight(&self) -> bool {
        matches!(
            self,
            Self::Stale { .. }
                | Self::SourceDown { .. }
                | Self::LowCoverage { .. }
                | Self::CountersDoubted { .. }
                | Self::TooManySeries
        )
    }

    /// Whether the data is fresh and long enough, but too little is counted in it.
    pub fn is_for_want_of_traffic(&self) -> bool {
        !self.may_hide_load() || matches!(self, Self::TrafficStopped { .. } | Self::NoBackends(_))
    }

    /// Whether the route may be busy all the same.
    pub fn may_hide_load(&self) -> bool {
        !matches!(self, Self::Idle { .. } | Self::TooFewRequests { .. })
    }
}
