//! An outage: attempts fail at once, with no queue to wait in.

use super::case::Case;
use super::finding::{Finding, Support};
use crate::model::Check;

pub fn examine(case: &Case<'_>) -> Finding {
    let support = match case.recent().standing_queue {
        true => Support::RuledOut,
        // A full queue, a limit, or replicas that have all just been killed, give the same errors.
        false if case.has_queue() || case.has_queued_lately() => Support::Possible,
        false => Support::Likely,
    };
    Finding::new(support).settled_by(Check::Restarts)
}
