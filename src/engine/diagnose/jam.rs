//! What most loops need first. Errors alone are no storm: goodput must have collapsed behind a standing queue, in both
//! of the last two intervals.

use super::case::Case;
use super::finding::{Finding, Support};
use crate::model::Check;
use crate::model::evidence::NoLoop;

/// `None` if the route is jammed.
pub fn objection(case: &Case<'_>) -> Option<Finding> {
    if case.latest.both(|interval| interval.standing_queue && case.course.has_collapsed(interval)) {
        None
    } else if !case.recent().standing_queue {
        Some(without_a_queue(case))
    } else if !case.course.has_collapsed(case.recent()) {
        Some(Finding::new(Support::Remote).because(NoLoop::StillServed))
    } else {
        Some(Finding::needs(NoLoop::CollapseTooShort).settled_by(Check::Wait))
    }
}

/// A queue that stood a moment ago may have been cut off by a limit or a restart, and be back when that ends.
pub fn without_a_queue(case: &Case<'_>) -> Finding {
    let support = if case.has_queue() || case.has_queued_lately() { Support::Remote } else { Support::RuledOut };
    Finding::new(support).because(if case.has_queue() { NoLoop::Starved } else { NoLoop::NoQueue })
}
