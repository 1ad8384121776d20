//! What every loop needs first. Errors alone are no storm: goodput must have collapsed behind a standing queue, in both
//! of the last two intervals.

use super::case::Case;
use super::finding::Finding;
use crate::model::evidence::NoLoop;

/// `None` if the route is jammed.
pub fn objection(case: &Case<'_>) -> Option<Finding> {
    if case.latest.both(|interval| interval.standing_queue && case.course.has_collapsed(interval)) {
        None
    } else if !case.recent().standing_queue {
        Some(Finding::RuledOut(NoLoop::NoQueue))
    } else if !case.course.has_collapsed(case.recent()) {
        Some(Finding::RuledOut(NoLoop::StillServed))
    } else {
        Some(Finding::Needs(NoLoop::CollapseTooShort))
    }
}
