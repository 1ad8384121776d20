//! The whole way out, as a value.

use super::limit::Limit;
use super::{levers, refill};
use crate::engine::diagnose::Case;
use crate::engine::incident::Stage;
use crate::engine::window::Split;
use crate::model::{Advice, Trigger};

#[derive(Debug, Default)]
pub struct RecoveryPlan {
    /// The first cut, while a queue stands.
    pub limit: Option<Limit>,
    /// The refill after it, and the levers.
    pub advice: Advice,
}

impl RecoveryPlan {
    pub fn new(
        case: &Case<'_>,
        stage: Stage,
        trigger: Option<Trigger>,
        timeout_seconds: Option<f64>,
        last_limit: Option<Limit>,
        split: &Split,
    ) -> Self {
        let refill_from = |rate: Option<f64>| rate.map(|rate| refill::steps(case, rate, split)).unwrap_or_default();
        if stage == Stage::Recovering {
            let admitted = Some(case.recent().flow.work_rate()).filter(|_| case.is_speed_back() == Some(true));
            return Self { limit: None, advice: Advice { refill: refill_from(admitted), levers: Vec::new() } };
        }
        if case.recent().is_clear() {
            return Self::default();
        }
        let limit = || last_limit.filter(|last| last.still_stands(case)).or_else(|| Limit::new(case, trigger));
        let limit = case.recent().standing_queue.then(limit).flatten();
        // Refilling a backend that is still broken only brings the queue back.
        let admitted = limit.map(|limit| limit.admit_rate.value).filter(|_| trigger != Some(Trigger::Ongoing));
        let levers = levers::fitting(case, stage.held_by(), trigger, timeout_seconds);
        Self { limit, advice: Advice { refill: refill_from(admitted), levers } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Failure, abandoned, refused};
    use crate::model::Lever;

    /// For a backend of 40/s that drains 20/s of a storm on a demand of 20/s.
    fn plan(trigger: Trigger) -> RecoveryPlan {
        let failure = Failure::after(8, abandoned(20.0, 1.0).beside(&refused(60.0)));
        let split = Split::of([1.0, 1.0].into_iter());
        RecoveryPlan::new(&failure.case(Some(40.0)), Stage::Failing, Some(trigger), Some(1.0), None, &split)
    }

    #[test]
    fn it_cuts_below_the_drain_rate_and_refills_to_just_over_demand() {
        let RecoveryPlan { limit, advice } = plan(Trigger::Ended);
        assert_eq!(limit.map(|limit| (limit.admit_rate.value, limit.hold_seconds.value)), Some((13.0, 60.0)));
        let last = advice.refill.last().unwrap();
        assert_eq!((advice.refill.len(), last.admit_rate, last.admit_rate_per_instance), (3, 23.0, 11.5));
        assert_eq!(advice.levers[1], Lever::ShedOnWait { most_wait_seconds: Some(0.5), queue_length: Some(20.0) });
    }

    #[test]
    fn nothing_is_refilled_while_the_cause_lasts() {
        let advice = plan(Trigger::Ongoing).advice;
        assert_eq!((advice.refill, advice.levers[0]), (vec![], Lever::CircuitBreaker));
    }
}
