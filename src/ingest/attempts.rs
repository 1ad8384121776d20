//! From what a gateway counted in one interval to the attempts that its backend was given, and how they ended.
//!
//! Gateways file some requests under a status that is not their own: an abort as a 200 or as nothing, their own denial
//! as the backend's 403. Each is found by comparing two counters that would otherwise agree.

use std::ops::{Index, IndexMut};

use super::preset::{Aborts, Preset};
use crate::model::{Outcome, Outcomes};

/// With no gauge to bound them, early replies are remembered up to this share of one scrape's attempts.
const UNGAUGED_EARLY_SHARE: f64 = 0.25;
/// A histogram that moves only at each flush runs ahead of the counters by less than this much traffic.
const FLUSH_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct ByOutcome([f64; Outcome::COUNT]);

impl Index<Outcome> for ByOutcome {
    type Output = f64;

    fn index(&self, outcome: Outcome) -> &f64 {
        &self.0[outcome as usize]
    }
}

impl IndexMut<Outcome> for ByOutcome {
    fn index_mut(&mut self, outcome: Outcome) -> &mut f64 {
        &mut self.0[outcome as usize]
    }
}

impl ByOutcome {
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn successes(&self) -> f64 {
        self[Outcome::Success] + self[Outcome::ClientError]
    }

    /// Returns how many there were to move.
    fn refile(&mut self, from: Outcome, to: Outcome, most: f64) -> f64 {
        let moved = most.min(self[from]).max(0.0);
        self[from] -= moved;
        self[to] += moved;
        moved
    }
}

/// One interval's counts. Those that the gateway does not export are `None`.
#[derive(Debug, Default)]
pub struct Counts {
    pub responses: Option<ByOutcome>,
    /// Those of the responses that came from the backend.
    pub proxied: Option<ByOutcome>,
    pub timed: Option<ByOutcome>,
    pub arrivals: Option<f64>,
    pub retries: Option<f64>,
    pub retried_timeouts: Option<f64>,
    pub client_aborts: Option<f64>,
    pub denied: Option<f64>,
    /// At its end.
    pub in_flight: Option<f64>,
}

/// What one interval leaves unsettled for the next.
#[derive(Clone, Debug, Default)]
pub struct Balance {
    in_flight: Option<f64>,
    /// Replies counted before their request left the gateway, as a stream's are.
    early_replies: f64,
    /// Replies that the histogram has counted beyond the counters.
    timed_ahead: f32,
}

impl Balance {
    pub fn restart(&mut self, in_flight: Option<f64>) {
        // Any of those in flight may be a stream that was answered before this scrape.
        (self.in_flight, self.early_replies) = (in_flight, in_flight.unwrap_or(0.0));
    }

    /// Of the requests that lack a reply, those that had none in an earlier interval either.
    fn settle(&mut self, missing: f64, most_early: f64) -> f64 {
        let owed = missing - self.early_replies;
        self.early_replies = (-owed).clamp(0.0, most_early);
        owed.max(0.0)
    }
}

#[derive(Debug, Default)]
pub struct Attempts {
    pub arrivals: Option<f64>,
    pub outcomes: Option<Outcomes>,
    /// Replies that the gateway made itself, and those of them that it had filed as the backend's.
    pub own_replies: f64,
    pub misfiled_own_replies: f64,
    pub refused: f64,
}

impl Counts {
    /// `ended` is whichever metric counts requests by outcome.
    pub fn attempts(&self, mut ended: ByOutcome, seconds: f64, preset: &Preset, balance: &mut Balance) -> Attempts {
        if !preset.counts_retried {
            self.add_retries(&mut ended);
        }
        let mut arrivals = self.arrivals;
        if preset.counts_denials {
            arrivals = arrivals.map(|arrivals| arrivals + self.find_denials(&mut ended, arrivals, seconds, balance));
        }
        self.find_aborts(&mut ended, arrivals, preset.aborts, balance);
        let misfiled_own_replies = self.find_own_replies(&mut ended);
        balance.in_flight = self.in_flight;

        let outcomes = Outcomes {
            succeeded: ended.successes() + ended[Outcome::Unknown],
            unknown: ended[Outcome::Unknown],
            failed: ended[Outcome::Failed] + ended[Outcome::Refused],
            timed_out: ended[Outcome::TimedOut],
            abandoned: ended[Outcome::Abandoned],
        };
        let arrivals = arrivals.map(|arrivals| (arrivals - ended[Outcome::Ignored] - ended[Outcome::Local]).max(0.0));
        Attempts {
            arrivals,
            outcomes: Some(outcomes),
            own_replies: ended[Outcome::Local] + ended[Outcome::Refused],
            misfiled_own_replies,
            refused: ended[Outcome::Refused],
        }
    }

    /// An attempt that the gateway repeated had failed, but is not among the responses.
    fn add_retries(&self, ended: &mut ByOutcome) {
        let retries = self.retries.unwrap_or(0.0);
        // The last try's timeout is not retried, and is among them already.
        let timeouts = (self.retried_timeouts.unwrap_or(0.0) - ended[Outcome::TimedOut]).clamp(0.0, retries);
        ended[Outcome::TimedOut] += timeouts;
        ended[Outcome::Failed] += retries - timeouts;
    }

    /// Denials and refusals that are among the responses, but neither arrived nor were timed. Returns their number.
    fn find_denials(&self, ended: &mut ByOutcome, arrivals: f64, seconds: f64, balance: &mut Balance) -> f64 {
        let unarrived = ended.total() - arrivals - balance.in_flight.unwrap_or(0.0);
        // In a storm the requests that get no response cancel those out, and only the histogram tells.
        let untimed =
            self.timed.map_or(0.0, |timed| ended.successes() - timed.total()) - f64::from(balance.timed_ahead);
        balance.timed_ahead = (-untimed).clamp(0.0, FLUSH_SECONDS * ended.total() / seconds) as f32;
        let denied = ended.refile(Outcome::ClientError, Outcome::Local, unarrived.max(untimed));
        denied + ended.refile(Outcome::Failed, Outcome::Refused, unarrived - denied)
    }

    fn find_aborts(&self, ended: &mut ByOutcome, arrivals: Option<f64>, aborts: Aborts, balance: &mut Balance) {
        let most_early = self.in_flight.unwrap_or(UNGAUGED_EARLY_SHARE * ended.total());
        match (aborts, arrivals) {
            (Aborts::Unanswered, Some(arrivals)) => {
                let newly_in_flight = self.in_flight.zip(balance.in_flight).map_or(0.0, |(now, before)| now - before);
                ended[Outcome::Abandoned] += balance.settle(arrivals - ended.total() - newly_in_flight, most_early);
            }
            (Aborts::Untimed, _) => {
                let untimed = ended.successes() - self.timed.map_or(0.0, |timed| timed.successes());
                ended.refile(Outcome::Success, Outcome::Abandoned, balance.settle(untimed, most_early));
            }
            _ => {}
        }
        let mut misfiled = self.client_aborts.unwrap_or(0.0);
        for filed_under in [Outcome::ClientError, Outcome::Failed, Outcome::Success] {
            misfiled -= ended.refile(filed_under, Outcome::Abandoned, misfiled);
        }
    }

    /// Returns how many of the client errors were the gateway's own.
    fn find_own_replies(&self, ended: &mut ByOutcome) -> f64 {
        let denied = self.denied.unwrap_or(0.0);
        let own = self.proxied.map_or(denied, |proxied| ended[Outcome::ClientError] - proxied[Outcome::ClientError]);
        let local = ended.refile(Outcome::ClientError, Outcome::Local, own);
        ended.refile(Outcome::Failed, Outcome::Refused, denied - local);
        local
    }
}
