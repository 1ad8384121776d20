//! The state that an incident's stage stands for, with the evidence for it.

use super::stage::{Incident, Stage};
use crate::engine::diagnose::{Case, Finding, trigger};
use crate::engine::symptoms::{CLEAR_SHARE, COLLAPSED_SHARE, FAILING_SHARE, Reading, Symptoms};
use crate::model::evidence::{Doubt, NoLoop, NoVerdict, Recovery, Sign, Symptom};
use crate::model::{Evidence, State, Trigger};

/// With more of the outcomes unknown, the rest are no sample of the whole.
const MOSTLY_UNKNOWN: f64 = 0.5;

pub struct Verdict {
    pub state: State,
    pub trigger: Option<Trigger>,
    pub evidence: Vec<Evidence>,
}

impl Verdict {
    fn new(state: State, trigger: Option<Trigger>, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { state, trigger, evidence: evidence.into_iter().collect() }
    }

    pub fn unknown(reason: NoVerdict) -> Self {
        Self::new(State::Unknown, None, [Evidence::NoVerdict(reason)])
    }

    /// For a route with no incident, if that does not show it to be well.
    pub fn unproven(reading: &Reading, had_a_verdict: bool) -> Option<Self> {
        // A healthy route keeps its state through one bad interval, but none becomes healthy on one.
        if !had_a_verdict && reading.latest.intervals[0].is_failing() {
            return Some(Self::unknown(NoVerdict::JustBegunToFail));
        }
        (reading.shown.flow.unknown_share() > MOSTLY_UNKNOWN).then(|| Self::unknown(NoVerdict::NoOutcomes))
    }

    /// For a route with no incident. It is near the edge if there are any `signs` of that.
    pub fn serving(shown: &Symptoms, signs: &[Sign]) -> Self {
        let state = if signs.is_empty() { State::Healthy } else { State::NearSeparatrix };
        Self::new(state, None, signs.iter().copied().map(Evidence::Warning).chain([serving(shown)]))
    }

    /// For a route that has demand and no healthy backend, while too little is counted for any other verdict.
    pub fn without_backends(stage: Stage) -> Self {
        let no_backends = Evidence::Failure(Symptom::NoHealthyBackends);
        match stage.held_by() {
            Some(found) => {
                let evidence = [Evidence::Loop { found, is_earlier: true }, no_backends];
                Self::new(State::SustainingFailure, Some(Trigger::Unknown), evidence)
            }
            None => Self::new(State::Degraded, Some(Trigger::Ongoing), [no_backends]),
        }
    }

    /// For a route that fails now and then, and so has no present failure to describe or advise on.
    pub fn in_bursts(window: &Symptoms, least_amplification: f64) -> Self {
        let (lost_share, window_seconds) = (window.lost_share, window.flow.seconds);
        let evidence = [
            Evidence::Failure(Symptom::Bursts { lost_share, failing_share: FAILING_SHARE, window_seconds }),
            Evidence::NoLoop { reason: NoLoop::ComesBack, amplification: None, least_amplification },
        ];
        Self::new(State::Degraded, Some(Trigger::Ongoing), evidence)
    }

    pub fn in_incident(incident: &Incident, case: &Case<'_>, finding: Finding) -> Self {
        if let Some(doubt) = timeout_never_met(case).or_else(|| goodput_too_quick(case)) {
            return Self::new(State::Unknown, None, [Evidence::Doubt(doubt)]);
        }
        let (state, evidence) = match incident.stage {
            Stage::Sustained { found, has_faded } => {
                let found = Evidence::Loop { found, is_earlier: has_faded };
                (State::SustainingFailure, [Some(found), Some(losses(case)), queue(case)])
            }
            Stage::Failing if case.recent().is_clear() => {
                (State::Degraded, [Some(Evidence::Failure(Symptom::Clearing)), Some(serving(case.recent())), None])
            }
            Stage::Failing => (State::Degraded, [Some(losses(case)), queue(case), Some(no_loop(case, finding))]),
            Stage::Recovering => (State::Recovering, [Some(load(case)), speed(case), Some(serving(case.recent()))]),
        };
        let trigger = (state != State::Recovering).then(|| trigger(case, incident.stage.held_by()));
        let no_backends = incident.lacks_backends().then_some(Evidence::Failure(Symptom::NoHealthyBackends));
        Self::new(state, trigger, evidence.into_iter().flatten().chain(no_backends))
    }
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
    let (queued_rate, wait_seconds) = (flow.per_second(queued_share * flow.ended()), case.wait_seconds());
    standing_queue.then_some(Evidence::Failure(Symptom::StandingQueue { queued_rate, wait_seconds }))
}

fn no_loop(case: &Case<'_>, finding: Finding) -> Evidence {
    let reason = match finding {
        Finding::Needs(reason) | Finding::RuledOut(reason) => reason,
        // Time alone has brought it there. The stage follows with the next data.
        Finding::Holds(_) => NoLoop::TooSoon,
    };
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
