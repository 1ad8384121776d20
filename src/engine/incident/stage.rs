//! An open incident, and how it moves from stage to stage.

use crate::engine::diagnose::{Case, Weighing, trigger};
use crate::engine::streak::Streak;
use crate::engine::symptoms::{Course, DEMAND_ERROR, Symptoms};
use crate::engine::tuning::{LASTING_TIME, SETTLING_TIME};
use crate::engine::vitals::Pace;
use crate::engine::window::Window;
use crate::model::evidence::Loop;
use crate::model::time::{HOUR, MINUTE, seconds};
use crate::model::{Certainty, Diagnosis, Mechanism, Millis};
use crate::stats::significance::RISEN_Z;

/// A storm is over only when goodput is back above this share of fresh demand, or the queue has gone.
const RESTORED_SHARE: f64 = 0.8;
/// A limit that lets less than this share of demand succeed cannot be told from an outage.
const SERVING_SHARE: f64 = 0.02;
/// Load has returned at this share of the usual low, and must stay for this long.
const RETURNED_SHARE: f64 = 0.7;
const RETURNED_HOLD: Millis = 2 * MINUTE;
/// The weight of each step in the average of the load that has returned.
const STEP_WEIGHT: f64 = 0.25;
/// Load that stays away this long, with nothing refused, is the new level and not a limit.
const MAX_QUIET_RECOVERY: Millis = HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Failing,
    /// With the loop as it was last seen. It may fade, as when the operator starts to shed, before the storm ends.
    Sustained {
        found: Loop,
        has_faded: bool,
    },
    Recovering,
}

impl Stage {
    pub fn held_by(self) -> Option<Loop> {
        if let Self::Sustained { found, .. } = self { Some(found) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Incident {
    pub course: Course,
    pub stage: Stage,
    /// From the last step at which the failure showed what it is.
    diagnosis: Option<Diagnosis>,
    pub(super) no_backends: Streak,
    /// These two are for a change of speed that may prove to be the route's new one.
    pub(super) merely_slow: Streak,
    pub(super) too_good: Streak,
    clear: Streak,
    starved: Streak,
    idle: Streak,
    returned: Streak,
    /// The average rate since load began to return.
    returned_rate: f64,
}

impl Incident {
    pub(super) fn new(course: Course) -> Box<Self> {
        Box::new(Self { course, ..Self::default() })
    }

    pub fn lacks_backends(&self) -> bool {
        self.no_backends.holds()
    }

    /// The last diagnosis, if it fits the stage.
    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.diagnosis.as_ref().filter(|last| last.mechanism.is_loop() == self.stage.held_by().is_some())
    }

    /// Moves to the next stage. Returns `false` once the incident is over.
    pub fn advance(&mut self, case: &Case<'_>, weighing: &Weighing, fails_in_bursts: bool) -> bool {
        let (Window { now, tuning, .. }, found) = (case.window, weighing.found());
        let [newest, before] = &case.latest.intervals;
        let jammed = |one: &Symptoms| one.standing_queue && case.course.goodput_is_below(RESTORED_SHARE, one);
        // With slow scrapes, one interval is as long as two should be.
        let is_long = newest.flow.seconds >= seconds(2 * tuning.interval());
        let is_still_jammed = jammed(newest) || (jammed(before) && !is_long);
        // Behind a limit some are refused and the rest are served. In an outage next to none are.
        let is_serving = case.latest.intervals.iter().any(|Symptoms { flow, .. }| {
            flow.succeeded
                > SERVING_SHARE * flow.ended().min(case.course.demand_rate.unwrap_or(f64::MAX) * flow.seconds)
        });

        let clear = self.clear.update(newest.is_clear(), now);
        let has_load_returned = self.has_load_returned(case);
        // A backend that goes on failing on so little of its old load is broken, not overloaded.
        let is_starved = found.is_none() && is_still_jammed && case.is_starved();
        let is_idle = found.is_none() && case.pace() == Some(Pace::Idle);
        self.course.has_idled |= case.pace() == Some(Pace::Idle);
        let is_broken = tuning.has_held(self.starved.update(is_starved, now), LASTING_TIME)
            | tuning.has_held(self.idle.update(is_idle, now), SETTLING_TIME);

        self.stage = match (self.stage, found) {
            (_, Some(found)) => Stage::Sustained { found, has_faded: false },
            (Stage::Failing, None) if tuning.has_held(clear, SETTLING_TIME) && !fails_in_bursts => return false,
            (Stage::Sustained { found, .. }, None) if (is_still_jammed && !is_broken) || self.lacks_backends() => {
                Stage::Sustained { found, has_faded: true }
            }
            (Stage::Sustained { .. }, None) if !is_still_jammed && is_serving => Stage::Recovering,
            (Stage::Recovering, None) if is_serving && !case.latest.both(jammed) => {
                return !(has_load_returned || tuning.has_held(clear, MAX_QUIET_RECOVERY));
            }
            _ => Stage::Failing,
        };
        self.revise_diagnosis(case, weighing);
        true
    }

    /// A failure hides what it is while a limit takes hold, and while it clears. And proof, once seen, stands.
    fn revise_diagnosis(&mut self, case: &Case<'_>, weighing: &Weighing) {
        let is_hidden = match self.stage {
            Stage::Sustained { has_faded, .. } => has_faded,
            _ => case.recent().is_clear() || (case.has_queued_lately() && !case.has_queue()),
        };
        let held_by = self.stage.held_by();
        let new = weighing.diagnosis(held_by.is_some(), trigger(case, held_by));
        self.diagnosis = match self.diagnosis() {
            Some(_) if is_hidden => return,
            Some(last)
                if held_by.is_some() && last.mechanism == new.mechanism && last.certainty == Certainty::Confirmed =>
            {
                let stands = |other: &Mechanism| other.is_loop() || Some(*other) == new.alongside;
                let alternatives = new.alternatives.iter().copied().filter(stands).collect();
                let restated = Diagnosis { alternatives, alongside: new.alongside, ..last.clone() };
                Some(if new.certainty == Certainty::Confirmed { new } else { restated })
            }
            _ => Some(new),
        };
    }

    fn has_load_returned(&mut self, case: &Case<'_>) -> bool {
        let (Window { now, tuning, profile, .. }, rate) = (case.window, case.newest().flow.attempt_rate());
        let weight = if self.returned.holds() { STEP_WEIGHT } else { 1.0 };
        self.returned_rate += weight * (rate - self.returned_rate);
        let returned = self.returned.update(self.clear.holds() && rate >= RETURNED_SHARE * case.normal_rate(), now);
        // Where a limit shows only as less load, all the demand must be back, as closely as that is known.
        let chance = (self.returned_rate / seconds(tuning.step) * STEP_WEIGHT / (2.0 - STEP_WEIGHT)).sqrt();
        let most_rate = self.returned_rate + RISEN_Z * chance;
        let is_short = case.baseline.is_some_and(|usual| most_rate < (1.0 - DEMAND_ERROR) * usual.recent_rate);
        tuning.has_held(returned, RETURNED_HOLD) && !(profile.hides_refusals && is_short)
    }

    /// A storm is taken to go on through an ejection of all its backends, unless they stay away.
    pub(super) fn note_no_backends(&mut self, Window { now, tuning, .. }: Window<'_>) {
        let stay_away = tuning.has_held(self.no_backends.update(true, now), LASTING_TIME);
        self.stage = match self.stage {
            Stage::Sustained { found, .. } if !stay_away => Stage::Sustained { found, has_faded: true },
            _ => Stage::Failing,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Failure, abandoned, refused, served};
    use crate::engine::window::Flow;

    /// The stage after a storm of two minutes and then each of these spells, or `None` once the incident is over.
    fn stages<const N: usize>(spells: [(usize, Flow); N]) -> [Option<&'static str>; N] {
        let (mut failure, mut incident) = (Failure::after(8, abandoned(80.0, 1.0)), Incident::default());
        let mut advance = |failure: &Failure| {
            let case = failure.case(Some(40.0));
            incident.advance(&case, &Weighing::of(&case), false).then_some(match incident.stage {
                Stage::Failing => "failing",
                Stage::Sustained { has_faded: false, .. } => "sustained",
                Stage::Sustained { has_faded: true, .. } => "faded",
                Stage::Recovering => "recovering",
            })
        };
        assert_eq!(advance(&failure), Some("sustained"));
        spells.map(|(steps, flow)| {
            let step = |_| {
                failure.run(1, flow);
                advance(&failure)
            };
            (0..steps).map(step).collect::<Option<Vec<_>>>()?.pop()
        })
    }

    #[test]
    fn a_storm_is_held_until_its_queue_has_gone_and_is_over_once_its_load_is_back() {
        let limited = served(10.0, 0.05).beside(&refused(10.0));
        let spells = [(4, abandoned(15.0, 1.0)), (40, limited), (8, served(20.0, 0.05)), (1, served(20.0, 0.05))];
        assert_eq!(stages(spells), [Some("faded"), Some("recovering"), Some("recovering"), None]);
    }

    #[test]
    fn a_backend_that_stays_jammed_on_a_trickle_is_broken() {
        assert_eq!(stages([(10, abandoned(4.0, 1.0)), (6, abandoned(4.0, 1.0))]), [Some("faded"), Some("failing")]);
    }
}
