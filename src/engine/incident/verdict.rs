//! The state that an incident's stage stands for, with the evidence for it.

use super::stage::{Incident, Stage};
use crate::engine::diagnose::{Case, Weighing, trigger};
use crate::engine::symptoms::{CLEAR_SHARE, COLLAPSED_SHARE, FAILING_SHARE, Reading, Symptoms};
use crate::engine::window::Window;
use crate::model::evidence::{Doubt, NoLoop, NoVerdict, Recovery, Symptom};
use crate::model::{Certainty, Check, Diagnosis, Evidence, Mechanism, State, Trigger};

/// With more of the outcomes unknown, the rest are no sample of the whole.
const MOSTLY_UNKNOWN: f64 = 0.5;

pub struct Verdict {
    pub state: State,
    pub trigger: Option<Trigger>,
    pub diagnosis: Option<Box<Diagnosis>>,
    pub evidence: Vec<Evidence>,
}

impl Verdict {
    fn new(state: State, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { state, trigger: None, diagnosis: None, evidence: evidence.into_iter().collect() }
    }

    /// The mechanism gives the state.
    fn failing(diagnosis: Diagnosis, trigger: Trigger, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        let state = if diagnosis.mechanism.is_loop() { State::SustainingFailure } else { State::Degraded };
        Self { trigger: Some(trigger), diagnosis: Some(Box::new(diagnosis)), ..Self::new(state, evidence) }
    }

    pub fn unknown(reason: NoVerdict) -> Self {
        Self::new(State::Unknown, [Evidence::NoVerdict(reason)])
    }

    /// For a route with no incident, if that does not show it to be well.
    pub fn unproven(reading: &Reading, had_a_verdict: bool) -> Option<Self> {
        // A healthy route keeps its state through one bad interval, but none becomes healthy on one.
        if !had_a_verdict && reading.latest.intervals[0].is_failing() {
            return Some(Self::unknown(NoVerdict::JustBegunToFail));
        }
        (reading.shown.flow.unknown_share() > MOSTLY_UNKNOWN).then(|| Self::unknown(NoVerdict::NoOutcomes))
    }

    /// For a route with no incident.
    pub fn serving(shown: &Symptoms, is_warned: bool) -> Self {
        Self::new(if is_warned { State::NearSeparatrix } else { State::Healthy }, [serving(shown)])
    }

    /// For a route that has demand and no healthy backend, while too little is counted for any other verdict.
    pub fn without_backends(incident: &Incident, window: Window<'_>) -> Self {
        let no_backends = Evidence::Failure(Symptom::NoHealthyBackends);
        if let Some((found, diagnosis)) = incident.stage.held_by().zip(incident.diagnosis()) {
            let earlier = Evidence::Loop { found, mechanism: diagnosis.mechanism, is_earlier: true };
            return Self::failing(diagnosis.clone(), Trigger::Unknown, [earlier, no_backends]);
        }
        let diagnosis = match incident.course.has_queued_lately(window) {
            true => Diagnosis {
                alternatives: vec![Mechanism::Ejection, Mechanism::SlowBackend],
                check: Some(Check::Restarts),
                ..Diagnosis::new(Mechanism::Outage, Certainty::Suspected)
            },
            false => Diagnosis::new(Mechanism::Outage, Certainty::Confirmed),
        };
        Self::failing(diagnosis, Trigger::Ongoing, [no_backends])
    }

    /// For a route that fails now and then, and so has no present failure to describe.
    pub fn in_bursts(window: &Symptoms, incident: &Incident, case: &Case<'_>, weighing: &Weighing) -> Self {
        let (lost_share, window_seconds) = (window.lost_share, window.flow.seconds);
        let least_amplification = case.least_amplification();
        let evidence = [
            Evidence::Failure(Symptom::Bursts { lost_share, failing_share: FAILING_SHARE, window_seconds }),
            Evidence::NoLoop { reason: NoLoop::ComesBack, amplification: None, least_amplification },
        ];
        let diagnosis = diagnosis(incident, weighing, Trigger::Ongoing);
        Self::failing(diagnosis, Trigger::Ongoing, evidence.into_iter().chain(weighing.clues()))
    }

    pub fn in_incident(incident: &Incident, case: &Case<'_>, weighing: &Weighing) -> Self {
        if let Some(doubt) = timeout_never_met(case).or_else(|| goodput_too_quick(case)) {
            return Self::new(State::Unknown, [Evidence::Doubt(doubt)]);
        }
        let no_backends = incident.lacks_backends().then_some(Evidence::Failure(Symptom::NoHealthyBackends));
        let trigger = trigger(case, incident.stage.held_by());
        let diagnosis = diagnosis(incident, weighing, trigger);
        let evidence = match incident.stage {
            Stage::Sustained { found, has_faded } => {
                let found = Evidence::Loop { found, mechanism: diagnosis.mechanism, is_earlier: has_faded };
                [Some(found), Some(losses(case)), queue(case)]
            }
            Stage::Failing if case.recent().is_clear() => {
                [Some(Evidence::Failure(Symptom::Clearing)), Some(serving(case.recent())), None]
            }
            Stage::Failing => [Some(losses(case)), queue(case), Some(no_loop(case, weighing))],
            Stage::Recovering => {
                let evidence = [Some(load(case)), speed(case), Some(serving(case.recent())), no_backends];
                return Self::new(State::Recovering, evidence.into_iter().flatten());
            }
        };
        Self::failing(diagnosis, trigger, evidence.into_iter().flatten().chain(no_backends).chain(weighing.clues()))
    }
}

fn diagnosis(incident: &Incident, weighing: &Weighing, trigger: Trigger) -> Diagnosis {
    incident.diagnosis().cloned().unwrap_or_else(|| weighing.diagnosis(incident.stage.held_by().is_some(), trigger))
}

fn serving(&Symptoms { flow, goodput_rate, lost_share, .. }: &Symptoms) -> Evidence {
    Evidence::Serving {
        goodput_rate: goodput_rate.unwrap_or(0.0),
        latency_seconds: flow.mean_latency_seconds(),
        lost_share,
        failing_share: FAILING_SHARE,
        given_up_share: Some(1.0 - lost_share - flow.succeeded / flow.ended()).filter(|&share| share >= CLEAR_SHARE),
    }
}

fn losses(case: &Case<'_>) -> Evidence {
    let (recent, attempt_rate) = (case.recent(), case.recent().flow.attempt_rate());
    Evidence::Failure(match (recent.goodput_rate, case.course.demand_rate.map(|demand| demand.min(attempt_rate))) {
        (None, _) => Symptom::GoodputHidden,
        (Some(goodput_rate), Some(demand_rate)) if case.course.has_collapsed(recent) => {
            let collapsed_rate = COLLAPSED_SHARE * demand_rate;
            Symptom::GoodputCollapsed { goodput_rate, collapsed_rate, attempt_rate, demand_rate }
        }
        (Some(goodput_rate), _) => {
            let lost_share = recent.lost_share;
            Symptom::AttemptsLost { lost_share, failing_share: FAILING_SHARE, goodput_rate, attempt_rate }
        }
    })
}

fn queue(case: &Case<'_>) -> Option<Evidence> {
    let Symptoms { flow, queued_share, standing_queue, .. } = case.recent();
    // More may end in a stretch than arrive in it.
    let queued_rate = flow.per_second((queued_share * flow.ended()).min(flow.attempts));
    let wait_seconds = case.wait_seconds();
    standing_queue.then_some(Evidence::Failure(Symptom::StandingQueue { queued_rate, wait_seconds }))
}

fn no_loop(case: &Case<'_>, weighing: &Weighing) -> Evidence {
    // With no objection, time alone has brought a loop there. The stage follows with the next data.
    let reason = weighing.objection().unwrap_or(NoLoop::TooSoon);
    let amplification = case.amplification().filter(|_| reason != NoLoop::NoQueue);
    Evidence::NoLoop { reason, amplification, least_amplification: case.least_amplification() }
}

fn load(case: &Case<'_>) -> Evidence {
    let recent = case.recent();
    Evidence::Recovery(if recent.lost_share >= CLEAR_SHARE && !recent.is_clear() {
        Recovery::LoadHeldDown { refused_share: recent.lost_share, clear_share: CLEAR_SHARE }
    } else {
        let earlier_rate = case.baseline.map(|baseline| baseline.recent_rate);
        Recovery::Refilling { attempt_rate: recent.flow.attempt_rate(), earlier_rate }
    })
}

fn speed(case: &Case<'_>) -> Option<Evidence> {
    Some(Evidence::Recovery(Recovery::Speed {
        is_back: case.is_speed_back()?,
        latency_seconds: case.newest().flow.mean_latency_seconds()?,
        usual_seconds: case.baseline?.latency_seconds?,
    }))
}

/// Replies have always been slower than the timeout, yet nobody leaves and nothing is refused.
fn timeout_never_met(case: &Case<'_>) -> Option<Doubt> {
    let recent = Some(case.recent()).filter(|recent| recent.is_merely_slow() && recent.late_is_lost)?;
    Some(Doubt::TimeoutNeverMet {
        configured_seconds: case.settings().client_timeout_seconds.filter(|_| case.baseline.is_none())?,
        latency_seconds: recent.flow.mean_latency_seconds()?,
    })
}

fn goodput_too_quick(case: &Case<'_>) -> Option<Doubt> {
    let flow = [case.recent(), case.newest()].into_iter().find(|stretch| stretch.is_too_good)?.flow;
    Some(Doubt::GoodputTooQuick {
        success_rate: flow.per_second(flow.succeeded),
        latency_seconds: flow.latency_seconds / flow.timed,
        usual_seconds: case.baseline?.latency_seconds?,
    })
}
