//! Replicas leaving and coming back, by the cluster's count or by the gateway's.
//!
//! Replicas that are lost leave once. In a loop they leave again and again, and come back in between. Neither a
//! rollout nor an autoscaler makes a departure.

use super::means::Mean;
use crate::model::Millis;
use crate::model::time::{MINUTE, SECOND, seconds};

/// Two departures may be one loss that two scrapes have caught.
const DEPARTURES: usize = 3;
/// Kubernetes waits up to this long before it starts a container again.
const LONGEST_BACK_OFF: Millis = 5 * MINUTE;
/// A replica that is going to fall again does so within a few probes.
const STEADY_TIME: Millis = 90 * SECOND;
/// The mean of the ready replicas spans a few turns of a loop.
const MEAN_SECONDS: f64 = 120.0;

/// One count of a route's replicas.
#[derive(Clone, Copy, Debug, Default)]
pub struct RollCall {
    pub time: Millis,
    pub ready: f64,
    pub wanted: Option<f64>,
    pub is_rolling_out: bool,
    /// Restarts or ejections since the last one, and those of them that were for memory.
    pub departures: f64,
    pub out_of_memory: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Turnover {
    last: Option<RollCall>,
    usual_ready: f64,
    mean_ready: Mean,
    /// Newest first.
    departed_at: [Option<Millis>; DEPARTURES],
    returned_at: Option<Millis>,
    counted_at: Option<Millis>,
    out_of_memory_at: Option<Millis>,
}

/// How the replicas stand.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Churn {
    pub ready: f64,
    pub usual_ready: f64,
    pub mean_ready: f64,
    pub is_cycling: bool,
    /// Whether none has left for a while.
    pub is_steady: bool,
    /// Whether a counter of restarts or ejections has moved, and not just a gauge.
    pub is_counted: bool,
    pub is_for_memory: bool,
}

impl Turnover {
    pub fn note(&mut self, call: RollCall) {
        let Some(last) = self.last.replace(call) else { return };
        self.mean_ready.add(Some(call.ready), seconds(call.time - last.time).max(0.0), MEAN_SECONDS);
        let is_short = call.ready < last.ready.min(call.wanted.unwrap_or(f64::MAX));
        if call.departures > 0.0 || (is_short && !call.is_rolling_out) {
            self.departed_at.rotate_right(1);
            self.departed_at[0] = Some(call.time);
        }
        let now = |has_happened: bool| has_happened.then_some(call.time);
        // A restart may be counted a scrape after its replica has left, so only more than are missing show a return.
        let missing = (self.usual_ready - call.ready).max(0.0);
        let is_missed = self.departed_at[0] >= Some(call.time - 2 * LONGEST_BACK_OFF);
        self.returned_at =
            now(is_missed && (call.ready > last.ready || call.departures > missing)).or(self.returned_at);
        self.counted_at = now(call.departures > 0.0).or(self.counted_at);
        self.out_of_memory_at = now(call.out_of_memory > 0.0).or(self.out_of_memory_at);
    }

    /// Call it while the route is well. Fewer replicas become the usual number once it has been well on them for long.
    pub fn settle(&mut self, well_since: Option<Millis>) {
        let Some(last) = self.last else { return };
        let has_coped = well_since.is_some_and(|since| self.departed_at[0] < Some(since));
        self.usual_ready = if has_coped { last.ready } else { self.usual_ready.max(last.ready) };
    }

    /// Takes the present from `newer`, and keeps what is usual.
    pub fn catch_up(&mut self, newer: Self) {
        *self = Self { usual_ready: self.usual_ready, ..newer };
    }

    /// `None` unless they have been counted after `fresh_since`.
    pub fn churn(&self, fresh_since: Millis) -> Option<Churn> {
        let RollCall { time, ready, wanted, .. } = self.last.filter(|last| last.time > fresh_since)?;
        let usual_ready = match wanted {
            Some(wanted) if self.usual_ready == 0.0 => wanted,
            _ => self.usual_ready.min(wanted.unwrap_or(f64::MAX)),
        };
        let within = |event: Option<Millis>, length: Millis| event >= Some(time - length);
        let [newest, .., oldest] = self.departed_at;
        let is_steady = !within(newest, STEADY_TIME);
        let may_be_backing_off = ready < usual_ready && within(newest, LONGEST_BACK_OFF);
        Some(Churn {
            ready,
            usual_ready,
            mean_ready: self.mean_ready.get().unwrap_or(ready),
            is_cycling: (!is_steady || may_be_backing_off)
                && within(oldest, 2 * LONGEST_BACK_OFF)
                && (self.returned_at > oldest || within(self.returned_at, LONGEST_BACK_OFF)),
            is_steady,
            is_counted: within(self.counted_at, LONGEST_BACK_OFF),
            is_for_memory: within(self.out_of_memory_at, LONGEST_BACK_OFF),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of four replicas, counted every 30 s.
    fn churn(ready: &[f64], revise: impl Fn(RollCall) -> RollCall) -> Churn {
        let mut turnover = Turnover::default();
        turnover.note(RollCall { ready: 4.0, ..RollCall::default() });
        turnover.settle(None);
        for (&ready, scrape) in ready.iter().zip(1..) {
            turnover.note(revise(RollCall { time: 30_000 * scrape, ready, wanted: Some(4.0), ..RollCall::default() }));
        }
        turnover.churn(0).unwrap()
    }

    #[test]
    fn replicas_cycle_only_if_they_come_back_and_leave_again() {
        let in_turn = [2.0, 3.0, 1.0, 3.0, 2.0];
        assert!(churn(&in_turn, |call| call).is_cycling);
        assert!(!churn(&[3.0, 2.0, 1.0, 1.0], |call| call).is_cycling);
        assert!(!churn(&in_turn, |call| RollCall { is_rolling_out: true, ..call }).is_cycling);
        assert!(!churn(&in_turn, |call| RollCall { wanted: Some(call.ready), ..call }).is_cycling);
    }

    #[test]
    fn restarts_too_quick_for_the_gauge_are_seen_in_their_count() {
        assert!(churn(&[4.0; 3], |call| RollCall { departures: 2.0, ..call }).is_cycling);
    }

    #[test]
    fn a_loop_is_over_once_all_have_stayed_up_but_not_while_some_are_backing_off() {
        let after = |ready: f64| churn(&[2.0, 3.0, 1.0, 3.0, 2.0, ready, ready, ready, ready], |call| call);
        assert_eq!([after(4.0).is_cycling, after(2.0).is_cycling], [false, true]);
    }
}
