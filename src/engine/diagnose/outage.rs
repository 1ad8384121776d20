//! An outage: attempts fail at once, with no queue to wait in.

use super::case::Case;
use super::finding::{Finding, Support};
use crate::model::Check;

pub fn examine(case: &Case<'_>) -> Finding {
    let support = match (case.recent().standing_queue, case.has_queued_lately()) {
        (true, _) => Support::RuledOut,
        // A limit, or replicas that have all just been killed, give the same errors.
        (false, true) => Support::Possible,
        (false, false) => Support::Likely,
    };
    Finding::new(support).settled_by(Check::Restarts)
}
