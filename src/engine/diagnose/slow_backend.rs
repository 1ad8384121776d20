//! A slow backend or dependency: a queue stands because each request takes longer, for a reason that is not the load.

use super::case::{Case, SLOWED_SHARE};
use super::finding::{Finding, Support};
use super::jam;
use crate::engine::believe::OVER_CAPACITY;
use crate::engine::vitals::Pace;
use crate::model::time::MINUTE;
use crate::model::{Check, Millis};

/// A stall that has ended shows in signals for a minute or so afterwards.
const HUNG_TIME: Millis = 2 * MINUTE;

pub fn examine(case: &Case<'_>) -> Finding {
    if !case.has_queue() {
        let finding =
            if case.recent().is_choked { Finding::new(Support::Possible) } else { jam::without_a_queue(case) };
        return finding.settled_by(Check::BackendEffort);
    }
    let drain_share = case.pressure.drain_rate.zip(case.earlier_rate()).map(|(drain, earlier)| drain / earlier);
    let is_as_fast_as_ever = drain_share >= Some(OVER_CAPACITY);
    let support = match case.pace() {
        Some(Pace::Idle) if case.has_lasted(HUNG_TIME) => Support::Shown,
        Some(Pace::Idle | Pace::Slack) => Support::Likely,
        Some(Pace::FullSpeed) => Support::RuledOut,
        // Dearer requests keep it busy too.
        Some(Pace::Busy) if case.has_load_risen() || case.lost_replicas().is_some() => Support::Remote,
        None if case.recent().is_choked => Support::Likely,
        None if is_as_fast_as_ever => Support::Remote,
        None if drain_share.is_some_and(|share| share < SLOWED_SHARE) => Support::Likely,
        Some(Pace::Busy) | None => Support::Possible,
    };
    let check = match case.pace() {
        None => Check::BackendEffort,
        Some(Pace::Idle) => Check::Wait,
        Some(_) => Check::Experiment,
    };
    Finding::new(support).given(case.effort_clue()).settled_by(check)
}
