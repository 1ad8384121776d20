//! A restart or ejection loop: overloaded replicas are taken out of service, which overloads the rest.
//!
//! Replicas also cycle when they crash, and when their probes wait on a hung dependency. But those that crash leave no
//! queue, and those that wait serve nobody even when they have just come back.

use super::case::Case;
use super::finding::{Finding, Support};
use super::jam;
use crate::engine::symptoms::CLEAR_SHARE;
use crate::engine::tuning::SETTLING_TIME;
use crate::engine::vitals::{Churn, Pace};
use crate::model::evidence::{Clue, Loop, NoLoop};
use crate::model::time::SECOND;
use crate::model::{Check, Millis};

/// A loop fails in fits, so it is judged over about one of its turns.
const TURN: Millis = 75 * SECOND;
/// With more of the replicas ready on average, those that cycle are not what the route lacks.
const READY_SHARE: f64 = 0.85;
/// A replica that has just come back serves for a moment, which is at least this share of the attempts.
const SERVED_SHARE: f64 = 0.002;

pub fn examine(case: &Case<'_>) -> Finding {
    if !case.has_queued_lately() {
        return jam::without_a_queue(case);
    }
    let Some(Churn { ready, mean_ready, usual_ready, is_cycling, is_steady, is_counted, is_for_memory }) =
        case.vitals.replicas
    else {
        // Errors in fits between spells of queueing are how such a loop looks from the gateway.
        let has_fits = !case.latest.both(|one| one.standing_queue);
        return Finding::new(if has_fits { Support::Possible } else { Support::Remote }).settled_by(Check::Restarts);
    };
    if !is_cycling {
        let clue = (is_steady && ready >= usual_ready).then_some(Clue::ReplicasSteady { ready });
        return Finding::new(if is_steady { Support::RuledOut } else { Support::Possible })
            .given(clue)
            .settled_by(Check::Restarts);
    }
    let flow = case.window.timeline.flow_since(case.window.ago(TURN));
    let is_failing = case.recent().standing_queue || flow.succeeded < (1.0 - CLEAR_SHARE) * flow.ended();
    let is_short = mean_ready <= READY_SHARE * usual_ready;
    // All of them may be backing off for longer than a turn.
    let since = (case.course.since + case.window.tuning.paced(SETTLING_TIME)).min(case.window.ago(TURN));
    let lately = case.window.timeline.flow_since(since.max(case.window.start()));
    let may_be_hung = case.pace() == Some(Pace::Idle) || lately.succeeded < SERVED_SHARE * lately.ended();
    if is_failing && is_short && !may_be_hung {
        return Finding::holds(Loop::Ejection { mean_ready, usual_ready, is_for_memory }, is_counted);
    }
    let finding = if may_be_hung { Finding::needs(NoLoop::BackendWaits) } else { Finding::new(Support::Possible) };
    finding.given(Clue::ReplicasCycle { mean_ready, usual_ready })
}
