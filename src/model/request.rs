//! One line of an access log, reduced to what a queue cares about.

use std::sync::Arc;

use super::time::Micros;
use super::{Outcome, RouteProfile};

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// Its start, if the log has no duration.
    pub end: Micros,
    /// NaN where the log has none, which keeps half a million requests in 20 MB.
    pub service_seconds: f32,
    /// An index into the batch's origins, and later a number for its route.
    pub route: u32,
    pub instance: u16,
    /// Earlier attempts that the gateway made, and how many of them timed out.
    pub retries: u8,
    pub retried_timeouts: u8,
    pub duration_micros: Option<u32>,
    /// `None` where the log has no status that we know. `Unknown` is a reply whose status hides how the call went.
    pub outcome: Option<Outcome>,
    /// A hash of its line, and whether the line before was the same and may still be of another request.
    pub fingerprint: u32,
    pub is_twin: bool,
    /// The decimal places that its stamp is seen to have.
    pub stamp_digits: u8,
    /// Whether it has the id of an attempt that went badly.
    pub is_repeat: bool,
    /// Whether it waited in the gateway's own queue. `Some` means that `service_seconds` may hide another queue.
    pub was_queued: Option<bool>,
}

impl Request {
    pub fn start(&self) -> Micros {
        self.end - Micros::from(self.duration_micros.unwrap_or(0))
    }

    /// The step of its log's clock, as far as its own stamp shows.
    pub fn tick(&self) -> Micros {
        [1_000_000, 100_000, 10_000, 1000, 100, 10, 1][usize::from(self.stamp_digits.min(6))]
    }

    pub fn latency_seconds(&self) -> Option<f64> {
        self.duration_micros.map(|micros| f64::from(micros) / 1e6)
    }

    pub fn is_outcome_unknown(&self) -> bool {
        self.outcome.is_none_or(|outcome| outcome == Outcome::Unknown)
    }

    /// In a log with no status, any may have.
    pub fn may_have_succeeded(&self) -> bool {
        self.outcome.is_none_or(|outcome| outcome.is_success() || outcome == Outcome::Unknown)
    }
}

#[derive(Debug)]
pub struct Origin {
    pub profile: Arc<RouteProfile>,
    pub instance: Arc<str>,
}

/// Requests in the order of their lines.
#[derive(Debug, Default)]
pub struct Batch {
    pub origins: Vec<Arc<Origin>>,
    pub requests: Vec<Request>,
}

impl Batch {
    /// When its middle request began: a time that the log has surely reached.
    pub fn middle_time(&self) -> Option<Micros> {
        self.requests.get(self.requests.len() / 2).map(Request::start)
    }
}
