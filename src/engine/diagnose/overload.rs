//! Overload: fresh demand exceeds the capacity that is there, because the one has risen or the other has fallen.

use super::case::Case;
use super::finding::{Finding, Support};
use crate::engine::believe::OVER_CAPACITY;
use crate::engine::symptoms::Symptoms;
use crate::engine::vitals::Pace;
use crate::model::Check;
use crate::model::evidence::Clue;
use crate::stats::significance::BEYOND_DOUBT_Z;

pub fn examine(case: &Case<'_>) -> Finding {
    if let Some(clue) = goodput_rose(case) {
        return Finding::new(Support::Shown).given(clue);
    }
    if case.pace() == Some(Pace::Idle) {
        return Finding::new(Support::RuledOut);
    }
    if let Some(capacity) = case.capacity.filter(|_| case.is_overloaded()) {
        let clue = Clue::DemandOverCapacity { demand_rate: case.fresh_rate(), capacity_rate: capacity.rate };
        return Finding::new(if capacity.is_configured() { Support::Shown } else { Support::Likely }).given(clue);
    }
    if let Some(churn) = case.lost_replicas().filter(|churn| churn.ready > 0.0) {
        let is_shown = churn.is_steady && case.recent().standing_queue && case.pace() != Some(Pace::Slack);
        let clue = Clue::ReplicasLost { ready: churn.ready, usual_ready: churn.usual_ready };
        let finding = Finding::new(if is_shown { Support::Shown } else { Support::Likely });
        return finding.given(clue).settled_by(Check::Restarts);
    }
    // A backend that refuses its excess at once goes on serving what it did before.
    let has_served_less =
        case.earlier_rate().is_some_and(|earlier| case.recent().goodput_rate < Some(earlier / OVER_CAPACITY));
    if !case.has_queued_lately() && has_served_less {
        Finding::new(Support::Remote)
    } else if case.has_load_risen() {
        let is_new_demand = !case.is_amplified() || !case.has_queued_lately();
        Finding::new(if is_new_demand { Support::Likely } else { Support::Possible })
            .settled_by(Check::SourceOfAttempts)
    } else {
        Finding::new(if case.vitals.replicas.is_some() { Support::Remote } else { Support::Possible })
    }
}

/// Only a fresh request can succeed, and only once. So more successes than before prove more demand.
fn goodput_rose(case: &Case<'_>) -> Option<Clue> {
    let earlier_rate = case.baseline?.recent_rate;
    let has_risen = |one: &Symptoms| {
        let least = OVER_CAPACITY * earlier_rate * one.flow.seconds;
        one.goodput_rate.is_some_and(|rate| rate * one.flow.seconds > least + BEYOND_DOUBT_Z * least.sqrt())
    };
    case.latest.both(has_risen).then_some(Clue::GoodputRose { goodput_rate: case.recent().goodput_rate?, earlier_rate })
}
