//! The whole way out, as a value.

use super::limit::Limit;
use super::{ladder, levers, refill};
use crate::engine::diagnose::Case;
use crate::engine::tuning::LASTING_TIME;
use crate::engine::window::Split;
use crate::model::evidence::Loop;
use crate::model::{Advice, Diagnosis, Mechanism, Trigger};

#[derive(Debug, Default)]
pub struct RecoveryPlan {
    /// The first cut, while a queue stands.
    pub limit: Option<Limit>,
    /// The refill after it, and the levers.
    pub advice: Advice,
}

impl RecoveryPlan {
    /// For a route that is serving again.
    pub fn refilling(case: &Case<'_>, split: &Split) -> Self {
        // A cache fills only as far as its load takes it, so under a limit its latency may never be the usual.
        let is_well = case.is_speed_back() == Some(true) || (case.is_cache_cold() && !case.has_queue());
        let admitted_rate = case.recent().flow.work_rate();
        // Refused clients retry, so a limit may go on refusing for ever while all the fresh demand is served.
        let lift =
            is_well && case.course.demand_rate.is_some_and(|demand| ladder::is_demand_met(admitted_rate, demand));
        let refill = if is_well && !lift { refill::steps(case, admitted_rate, split) } else { Vec::new() };
        Self { limit: None, advice: Advice { refill, lift, levers: Vec::new() } }
    }

    pub fn new(
        case: &Case<'_>,
        held_by: Option<Loop>,
        (diagnosis, trigger): (&Diagnosis, Trigger),
        timeout_seconds: Option<f64>,
        last_limit: Option<Limit>,
        split: &Split,
    ) -> Self {
        let may_be_a_loop = held_by.is_some() || diagnosis.alternatives.iter().any(|other| other.is_loop());
        let has_queue = case.recent().standing_queue;
        let is_in_fits = may_be_a_loop && case.course.queued_at > Some(case.window.ago(LASTING_TIME));
        if case.recent().is_clear() && !(is_in_fits && case.fails_in_fits()) {
            return Self::default();
        }
        let limit = match last_limit.filter(|last| last.still_stands(case)) {
            _ if !(may_be_a_loop || diagnosis.mechanism == Mechanism::Overload) || !(has_queue || is_in_fits) => None,
            Some(last) => Some(last),
            None => Limit::new(case, held_by, diagnosis, trigger),
        };
        // Refilling a backend that is still broken only brings the queue back.
        let admitted = limit.map(|limit| limit.admit_rate.value).filter(|_| trigger != Trigger::Ongoing);
        let refill = admitted.map(|rate| refill::steps(case, rate, split)).unwrap_or_default();
        Self {
            limit,
            advice: Advice { refill, lift: false, levers: levers::fitting(case, diagnosis, timeout_seconds) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::diagnose::Weighing;
    use crate::engine::fixture::{Failure, abandoned, refused};
    use crate::model::Lever;

    /// For a backend of 40/s that drains 20/s of a storm on a demand of 20/s.
    fn plan(trigger: Trigger) -> RecoveryPlan {
        let failure = Failure::after(8, abandoned(20.0, 1.0).beside(&refused(60.0)));
        let split = Split::of([1.0, 1.0].into_iter());
        let (case, weighing) = (failure.case(Some(40.0)), Weighing::of(&failure.case(Some(40.0))));
        let alongside = (trigger == Trigger::Ongoing).then_some(Mechanism::SlowBackend);
        let diagnosis = Diagnosis { alongside, ..weighing.diagnosis(true, trigger) };
        RecoveryPlan::new(&case, weighing.found(), (&diagnosis, trigger), Some(1.0), None, &split)
    }

    #[test]
    fn it_cuts_below_the_drain_rate_and_refills_to_just_over_demand() {
        let RecoveryPlan { limit, advice } = plan(Trigger::Ended);
        assert_eq!(limit.map(|limit| (limit.admit_rate.value, limit.hold_seconds.value)), Some((13.0, 60.0)));
        let last = advice.refill.last().unwrap();
        assert_eq!((advice.refill.len(), last.admit_rate, last.admit_rate_per_instance), (2, 25.0, 12.5));
        assert_eq!(advice.levers[1], Lever::ShedOnWait { most_wait_seconds: Some(0.5), queue_length: Some(20.0) });
    }

    #[test]
    fn nothing_is_refilled_while_the_cause_lasts() {
        let advice = plan(Trigger::Ongoing).advice;
        assert_eq!((advice.refill, advice.levers[0]), (vec![], Lever::CircuitBreaker));
    }
}
