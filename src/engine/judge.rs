//! The second pass of a step: from a route's reading and its pool to its row.

use super::believe::{Beliefs, Pool};
use super::diagnose::{Case, diagnose};
use super::figures;
use super::incident::{Stage, Verdict};
use super::learn::Scene;
use super::margin::{self, Signs, Warning};
use super::measure::Measured;
use super::memory::Memory;
use super::remedy::{Limit, RecoveryPlan};
use super::route::Route;
use super::symptoms::Reading;
use super::tuning::Tuning;
use super::window::{Requests, Split, Window};
use crate::model::evidence::NoVerdict;
use crate::model::{
    Advice, Backend, Certainty, Diagnosis, Estimate, Evidence, Figure, Figures, Mechanism, Millis, Row, State,
};

pub fn judge(route: &mut Route, measured: Measured, pool: &Pool, now: Millis, tuning: &Tuning) -> Row {
    let Measured { reading, has_new_data, details, .. } = measured;
    let Route { profile, timeline, service_timer, requests, memory, warning, limit, learner, signals, .. } = route;
    let (window, mut figures) = (Window { now, tuning, profile, timeline }, Figures::default());

    let (verdict, advice) = match &reading {
        Err(reason) => (without_reading(window, reason, memory, &mut figures), None),
        Ok(reading) => {
            let course = memory.incident.as_ref().map(|incident| &incident.course);
            let beliefs = memory.beliefs.weigh(window, reading, pool, &memory.learned, course);
            let step = Step { window, reading, beliefs: &beliefs, requests: requests.as_ref(), has_new_data };
            let (mut verdict, advice) = match step.failure(memory, limit, &mut figures) {
                Some(failure) => failure,
                None => (step.margin(memory, warning, &mut figures), None),
            };
            if matches!(verdict.state, State::SustainingFailure | State::Recovering) {
                *warning = Warning::default();
            }
            step.add_capacity(memory, service_timer.histograms.scv(), &mut verdict, &mut figures);
            if has_new_data {
                let scene = Scene { window, reading, calm: &memory.calm, pool, incident: memory.incident.as_deref() };
                learner.learn(&scene, &mut memory.learned);
            }
            (verdict, advice)
        }
    };

    let age = memory.tenure.enter(verdict.state, now);
    let burstiest = reading.as_ref().ok().and_then(|reading| reading.variability.burstiest.as_ref());
    let mut row = Row {
        time: now,
        profile: profile.clone(),
        state: verdict.state,
        state_since: age.since,
        state_may_be_older: age.may_be_older,
        stale: reading.as_ref().is_err_and(NoVerdict::is_out_of_sight),
        trigger: verdict.trigger,
        diagnosis: match verdict.state {
            State::SustainingFailure => Some(Mechanism::ClientRetries),
            State::Degraded => Some(Mechanism::SlowBackend),
            _ => None,
        }
        .map(|mechanism| Box::new(Diagnosis::new(mechanism, Certainty::Suspected))),
        backend: signals.as_ref().map(|signals| {
            Box::new(Backend { workload: signals.workload.clone(), replicas: signals.replicas, bottleneck: None })
        }),
        evidence: verdict.evidence,
        advice,
        figures,
        burstiest_instance: burstiest.map(|(name, _)| name.clone()),
        instances: Vec::new(),
        serving_instances: requests.as_ref().map_or(timeline.serving_instances, |log| log.serving_instances),
        learned: memory.learned,
    };
    if let Some((requests, in_window)) = requests.as_ref().zip(details) {
        // The same stretch as the other figures describe.
        let start = reading.map_or(window.start(), |reading| now - (1e3 * reading.shown.flow.seconds) as Millis);
        let details = if start < window.start() + tuning.step { *in_window } else { requests.since(start) };
        figures::exact::add(&details, &mut row, memory.is_failing());
    }
    row
}

fn without_reading(window: Window<'_>, reason: &NoVerdict, memory: &Memory, figures: &mut Figures) -> Verdict {
    if let Some(incident) = memory.incident.as_ref().filter(|one| one.lacks_backends())
        && reason.is_for_want_of_traffic()
    {
        figures.set(Figure::GoodputRate, Estimate::inferred(0.0));
        return Verdict::without_backends(incident.stage);
    }
    if !reason.is_out_of_sight() {
        figures::traffic::arrivals(&window.flow(), 1.0, figures);
    }
    Verdict::unknown(reason.clone())
}

/// One route that has a reading, at one step.
#[derive(Clone, Copy)]
struct Step<'a> {
    window: Window<'a>,
    reading: &'a Reading,
    beliefs: &'a Beliefs,
    requests: Option<&'a Requests>,
    has_new_data: bool,
}

impl Step<'_> {
    /// Diagnoses the incident, moves it on, and plans the way out. `None` if there is none, or it has just ended.
    fn failure(
        &self,
        memory: &mut Memory,
        limit: &mut Option<Limit>,
        figures: &mut Figures,
    ) -> Option<(Verdict, Option<Advice>)> {
        let (Self { window, reading, beliefs, .. }, incident) = (*self, memory.incident.as_mut()?);
        let case = Case {
            window,
            course: incident.course,
            latest: &reading.latest,
            baseline: memory.calm.baseline(),
            pressure: beliefs.pool.total.pressure,
            capacity: beliefs.pool.capacity(),
        };
        let finding = diagnose(&case);
        if self.has_new_data && !incident.advance(&case, finding.found(), reading.bursts.is_some()) {
            memory.incident = None;
            return None;
        }

        figures::traffic::add(window, reading, true, figures);
        if let Some(bursts) = reading.bursts.filter(|_| incident.stage == Stage::Failing) {
            return Some((Verdict::in_bursts(&bursts, case.least_amplification()), None));
        }
        let verdict = Verdict::in_incident(incident, &case, finding);
        if verdict.state == State::Unknown {
            figures.set(Figure::GoodputRate, None);
            return Some((verdict, None));
        }
        if incident.stage != Stage::Recovering {
            figures::failure::add(&case, figures);
        }

        let (split, timeout) = (Split::of_route(window, self.requests), beliefs.client_timeout.map(|one| one.value));
        let plan = RecoveryPlan::new(&case, incident.stage, verdict.trigger, timeout, *limit, &split);
        *limit = plan.limit;
        if let Some(limit) = limit {
            figures::failure::add_limit(limit, case.recent().flow.attempt_rate(), &split, figures);
        }
        Some((verdict, Some(plan.advice).filter(|advice| *advice != Advice::default())))
    }

    fn margin(&self, memory: &Memory, warning: &mut Warning, figures: &mut Figures) -> Verdict {
        let Self { window, reading, beliefs, .. } = *self;
        figures::traffic::add(window, reading, false, figures);
        if let Some(verdict) = Verdict::unproven(reading, memory.tenure.had_a_verdict()) {
            figures.set(Figure::GoodputRate, None);
            return verdict;
        }
        let signs = Signs { window, reading, calm: &memory.calm, beliefs, is_warned: warning.stands() };
        let signal = warning.update(&signs);
        figures.set(Figure::TimeToEdge, signal.and_then(|signal| signal.seconds_left));
        Verdict::serving(&reading.shown, signal.map_or(&[], |signal| &signal.signs))
    }

    /// Adds what follows from the route's size, and the doubts about its settings.
    fn add_capacity(&self, memory: &Memory, timed_scv: Option<f64>, verdict: &mut Verdict, figures: &mut Figures) {
        let is_steady = matches!(verdict.state, State::Healthy | State::NearSeparatrix | State::Recovering);
        let seconds = self.reading.shown.flow.seconds;
        figures::service::add(self.beliefs, memory.calm.load.as_ref(), timed_scv, seconds, is_steady, figures);
        let distance = margin::measure(self.beliefs, &memory.learned, verdict.state, figures);
        let doubts = self.beliefs.doubts.iter().copied().map(Evidence::Doubt);
        let more = distance.map(Evidence::Distance).into_iter().chain(doubts);
        // A fleet's rows are kept until the next step, so they take no spare room.
        verdict.evidence.reserve_exact(more.size_hint().0);
        verdict.evidence.extend(more);
    }
}
