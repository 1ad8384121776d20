//! The second half of a route's step: from its reading and its pool to a verdict.

use super::beliefs::Beliefs;
use super::exact::Details;
use super::feedback::Case;
use super::incident::Stage;
use super::memory::Memory;
use super::pool::Pool;
use super::reading::Reading;
use super::split::Split;
use super::timeline::Timeline;
use super::tuning::Tuning;
use super::warning::Warning;
use super::{advice, backends, distance, explain, figures};
use crate::model::{Advice, Estimate, Evidence, Figure, Figures, Millis, RouteProfile, State, Trigger};

/// Instances' shares of the traffic are taken over this long, so that they follow a rollout.
const SPLIT_WINDOW: Millis = crate::model::time::MINUTE;

pub struct Verdict {
    pub state: State,
    pub trigger: Option<Trigger>,
    pub evidence: Vec<Evidence>,
    pub advice: Option<Advice>,
    pub figures: Figures,
}

impl Verdict {
    fn new(state: State, evidence: Vec<Evidence>) -> Self {
        Self { state, trigger: None, evidence, advice: None, figures: Figures::default() }
    }

    /// For a route that has demand and no healthy backend, while too little is counted for any other verdict.
    pub fn without_backends(stage: &Stage) -> Self {
        let mut verdict = match stage {
            Stage::Sustained(_, found) => {
                Self::new(State::SustainingFailure, vec![found.clone(), backends::evidence()])
            }
            _ => Self { trigger: Some(Trigger::Ongoing), ..Self::new(State::Degraded, vec![backends::evidence()]) },
        };
        verdict.trigger.get_or_insert(Trigger::Unknown);
        verdict.figures.set(Figure::GoodputRate, Estimate::inferred(0.0));
        verdict
    }

    pub fn unknown(reason: Evidence) -> Self {
        Self::new(State::Unknown, vec![reason])
    }
}

/// One route at one step.
pub struct Judge<'a> {
    pub now: Millis,
    pub tuning: &'a Tuning,
    pub profile: &'a RouteProfile,
    pub timeline: &'a Timeline,
    pub reading: &'a Reading,
    /// What a log shows of the window.
    pub details: Option<&'a Details>,
}

impl Judge<'_> {
    /// `timed_scv` is Cs² by an application's own timer.
    pub fn verdict(&self, pool: &Pool, timed_scv: Option<f64>, memory: &mut Memory, warning: &mut Warning) -> Verdict {
        let beliefs = Beliefs::weigh(self, pool, memory);
        memory.capacity_rate = beliefs.pool.capacity().map(|capacity| capacity.rate);
        let mut verdict = self.failure(&beliefs, memory).unwrap_or_else(|| self.margin(&beliefs, memory, warning));
        if matches!(verdict.state, State::SustainingFailure | State::Recovering) {
            *warning = Warning::default();
        }
        let is_steady = matches!(verdict.state, State::Healthy | State::NearSeparatrix | State::Recovering);
        figures::traffic(self, memory, &mut verdict.figures);
        figures::service(self, &beliefs, memory.calm.as_ref(), timed_scv, is_steady, &mut verdict.figures);
        verdict.evidence.extend(distance::measure(&beliefs, memory, verdict.state, &mut verdict.figures));
        verdict.evidence.extend(beliefs.doubts);
        if verdict.state == State::Unknown {
            verdict.figures.set(Figure::GoodputRate, None);
        }
        verdict
    }

    /// `None` if there is no incident, or it has just ended.
    fn failure(&self, beliefs: &Beliefs, memory: &mut Memory) -> Option<Verdict> {
        let reading = self.reading;
        let before = memory.incident.take()?;
        let case = Case {
            now: self.now,
            incident: &before,
            beats: &reading.beats,
            symptoms: &reading.recent,
            pressure: beliefs.pool.total.pressure,
            capacity: beliefs.pool.capacity(),
            usual: memory.usual(),
            settings: &self.profile.settings,
            tuning: self.tuning,
        };
        let mut incident = before.clone();
        let goes_on = !reading.has_new_data
            || incident.advance(
                self.now,
                &reading.beats,
                case.find_loop(),
                case.usual,
                self.profile.hides_refusals,
                self.tuning,
            );
        if let Some(window) = reading.bursts.filter(|_| incident.stage == Stage::Failing) {
            memory.incident = Some(incident);
            return Some(Verdict {
                trigger: Some(Trigger::Ongoing),
                ..Verdict::new(State::Degraded, explain::bursts(&window))
            });
        }
        if !goes_on {
            return None;
        }
        let case = Case { incident: &incident, ..case };
        let state = match incident.stage {
            Stage::Sustained(..) => State::SustainingFailure,
            Stage::Failing => State::Degraded,
            Stage::Recovering => State::Recovering,
        };
        let mut verdict = Verdict::new(state, explain::incident(&case));
        if let Some(reason) = explain::only_late(&case).or_else(|| explain::too_good(&case)) {
            verdict = Verdict::unknown(reason);
        } else {
            verdict.trigger = (state != State::Recovering).then(|| case.trigger());
            let limit = advice::limit(&case);
            verdict.advice = advice::advise(&case, limit, beliefs, &self.split(), &mut verdict.figures);
            verdict.evidence.extend(incident.no_backends.length(self.now).map(|_| backends::evidence()));
            figures::failure(&case, &mut verdict.figures);
            incident.limit = limit;
        }
        memory.incident = Some(incident);
        Some(verdict)
    }

    fn split(&self) -> Split {
        match self.details.filter(|details| !details.instances.is_empty()) {
            Some(details) => Split::of(details.instances.iter().map(|(_, detail)| detail.gaps.count())),
            None => Split::of(self.timeline.instance_rates(self.now - self.tuning.paced(SPLIT_WINDOW))),
        }
    }

    fn margin(&self, beliefs: &Beliefs, memory: &Memory, warning: &mut Warning) -> Verdict {
        // A healthy route keeps its state through one bad beat, but none becomes healthy on one.
        if !memory.had_a_verdict() && self.reading.beats[0].is_failing() {
            return Verdict::unknown(Evidence::stated(
                "warming_up",
                "The latest attempts are failing, but too briefly to judge.",
            ));
        }
        // Room for what it serves, and how far the edge is.
        let mut verdict = Verdict::new(State::Healthy, Vec::with_capacity(2));
        if let Some(signal) = warning.update(self, beliefs, memory) {
            verdict = Verdict::new(State::NearSeparatrix, signal.evidence.clone());
            verdict.figures.set(Figure::TimeToEdge, signal.seconds_left);
        }
        verdict.evidence.push(explain::serving(&self.reading.shown));
        verdict
    }
}
