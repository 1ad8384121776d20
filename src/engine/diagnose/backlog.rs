//! A backlog of dead work: the backend is well and the load is as usual, but every request that it gets to has been
//! given up. Such a queue drains only by what the backend has to spare, which may take hours.
//!
//! A job that fills the same pool looks the same, so a stall or a surge must have been seen to end.

use super::case::Case;
use super::finding::{Finding, Support};
use super::jam;
use crate::engine::tuning::LASTING_TIME;
use crate::engine::vitals::Pace;
use crate::model::Check;
use crate::model::evidence::Loop;

pub fn examine(case: &Case<'_>) -> Finding {
    if let Some(objection) = jam::objection(case) {
        return objection;
    }
    let has_cause_ended = case.course.surge_passed.holds() || case.has_stall_ended();
    let support = match case.pace() {
        Some(Pace::Idle) => Support::RuledOut,
        _ if case.has_load_risen() || case.lost_replicas().is_some() => Support::Remote,
        Some(Pace::FullSpeed) if has_cause_ended && case.has_lasted(LASTING_TIME) => {
            let found =
                Loop::Backlog { attempt_rate: case.recent().flow.attempt_rate(), wait_seconds: case.wait_seconds() };
            return Finding::holds(found, false).given(case.effort_clue());
        }
        Some(Pace::FullSpeed) => Support::Possible,
        _ if has_cause_ended => Support::Possible,
        _ => Support::Remote,
    };
    Finding::new(support).settled_by(Check::Experiment)
}
