//! The second pass of a step: from a route's reading and its pool to its row.

use super::believe::{Beliefs, Limits, Pool};
use super::diagnose::{Case, Weighing};
use super::figures;
use super::incident::{Stage, Verdict};
use super::learn::Scene;
use super::margin::{self, Signal, Signs, Warning};
use super::measure::Measured;
use super::memory::Memory;
use super::remedy::{Limit, RecoveryPlan};
use super::route::Route;
use super::symptoms::Reading;
use super::tuning::{LASTING_TIME, Tuning};
use super::vitals::Watch;
use super::window::{Requests, Split, Window};
use crate::model::evidence::{NoCapacity, NoVerdict};
use crate::model::{Advice, Backend, Estimate, Evidence, Figure, Figures, Mechanism, Millis, Row, State};

/// A route that serves no more than this share is down. Health checks and cached replies may still pass.
const DOWN_SHARE: f64 = 0.05;

pub fn judge(route: &mut Route, measured: Measured, pool: &Pool, now: Millis, tuning: &Tuning) -> Row {
    let Measured { reading, has_new_data, pulse, details, .. } = measured;
    let Route { profile, timeline, service_timer, requests, memory, warning, limit, learner, .. } = route;
    let (window, mut figures) = (Window { now, tuning, profile, timeline }, Figures::default());

    let replicas = memory.watch.as_ref().and_then(|watch| watch.latest(now)?.replicas);
    if !memory.is_failing() && timeline.is_calm_since(window.ago(LASTING_TIME)) {
        learner.rescale(replicas.map(|replicas| replicas.ready).or(timeline.replicas()), &mut memory.learned);
    }

    let mut bottleneck = None;
    let (verdict, advice) = match &reading {
        Err(reason) => (without_reading(window, reason, memory, &mut figures), None),
        Ok(reading) => {
            let course = memory.incident.as_ref().map(|incident| &incident.course);
            let limits = memory.watch.as_ref().and_then(|watch| limits(watch, now, memory.is_failing()));
            let beliefs = memory.beliefs.weigh(window, reading, pool, &memory.learned, limits, course);
            bottleneck = beliefs.pool.bottleneck;
            let step = Step { window, reading, beliefs: &beliefs, requests: requests.as_ref(), has_new_data };
            let (mut verdict, advice, signal) = match step.failure(memory, limit, &mut figures) {
                Some((verdict, advice)) => (verdict, advice, None),
                None => {
                    let (verdict, signal) = step.margin(memory, warning, &mut figures);
                    (verdict, None, signal)
                }
            };
            if matches!(verdict.state, State::SustainingFailure | State::Recovering) {
                *warning = Warning::default();
            }
            step.add_capacity(memory, service_timer.histograms.scv(), signal.as_ref(), &mut verdict, &mut figures);
            if has_new_data {
                let scene = Scene { window, reading, calm: &memory.calm, pool, incident: memory.incident.as_deref() };
                learner.learn(&scene, &mut memory.learned);
            }
            (verdict, advice)
        }
    };

    let age = memory.tenure.enter(verdict.state, now);
    let burstiest = reading.as_ref().ok().and_then(|reading| reading.variability.burstiest.as_ref());
    let stretch = reading.as_ref().map_or(tuning.window, |reading| (1e3 * reading.shown.flow.seconds) as Millis);
    let is_held_over = figures.value(Figure::ServiceTime).is_some()
        && now - memory.calm.until > 2 * tuning.interval().max(timeline.scrape_interval);
    let mut row = Row {
        time: now,
        profile: profile.clone(),
        state: verdict.state,
        state_since: age.since,
        state_may_be_older: age.may_be_older,
        last_verdict: memory.tenure.last_verdict(),
        stale: reading.as_ref().is_err_and(NoVerdict::is_out_of_sight),
        is_down: verdict.state <= State::Degraded && serves_nothing(&figures, memory),
        trigger: verdict.trigger,
        diagnosis: verdict.diagnosis,
        backend: (memory.watch.as_ref().and_then(|watch| watch.latest(now)))
            .map(|signals| Box::new(Backend { workload: signals.workload.clone(), replicas, bottleneck })),
        evidence: verdict.evidence,
        advice,
        rates_over: figures.value(Figure::ArrivalRate).map(|_| stretch),
        service_as_of: is_held_over.then_some(memory.calm.until),
        figures,
        pulse,
        burstiest_instance: burstiest.map(|(name, _)| name.clone()),
        instances: Vec::new(),
        serving_instances: requests.as_ref().map_or(timeline.serving_instances, |log| log.serving_instances),
        learned: memory.learned,
    };
    if let Some((requests, in_window)) = requests.as_ref().zip(details) {
        // The same stretch as the other figures describe.
        let start = now - stretch;
        let details = if start < window.start() + tuning.step { *in_window } else { requests.since(start) };
        figures::exact::add(&details, &mut row, memory.is_failing());
    }
    row
}

/// Against its usual load too, or a flood of requests that are refused would pass for an outage.
fn serves_nothing(figures: &Figures, memory: &Memory) -> bool {
    let Some((goodput, usual)) = figures.value(Figure::GoodputRate).zip(memory.calm.baseline()) else { return false };
    goodput <= DOWN_SHARE * figures.value(Figure::ArrivalRate).unwrap_or(f64::MAX).min(usual.recent_rate)
}

/// A failure is judged by what the backend could do with the replicas that it has lost, too.
fn limits(watch: &Watch, now: Millis, is_failing: bool) -> Option<Limits> {
    let supply = watch.supply(now).ok()?;
    let ready = watch.latest(now)?.replicas.map_or(supply.replicas, |replicas| replicas.ready);
    let calm_replicas = supply.replicas.max(watch.usual_replicas().map_or(0.0, f64::round));
    let replicas = if is_failing || ready < 1.0 { ready.max(calm_replicas) } else { ready };
    let bound = supply.tightest(replicas)?;
    let (rate, calm_rate) = (bound.rate_at(replicas), supply.rate_at(watch.usual_replicas().unwrap_or(replicas)));
    Some(Limits { rate, calm_rate, error: bound.error, bottleneck: bound.kind })
}

fn without_reading(window: Window<'_>, reason: &NoVerdict, memory: &Memory, figures: &mut Figures) -> Verdict {
    if let Some(incident) = memory.incident.as_ref().filter(|one| one.lacks_backends())
        && reason.is_for_want_of_traffic()
    {
        figures.set(Figure::GoodputRate, Estimate::inferred(0.0));
        return Verdict::without_backends(incident, window);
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
        let by_gateway = memory.turnover.churn(window.ago(LASTING_TIME));
        let case = Case {
            window,
            course: incident.course,
            latest: &reading.latest,
            baseline: memory.calm.baseline(),
            pressure: beliefs.pool.total.pressure,
            capacity: beliefs.pool.capacity(),
            vitals: memory.watch.as_deref().unwrap_or(&Watch::default()).vitals(
                window,
                incident.course.since,
                by_gateway,
            ),
        };
        let weighing = Weighing::of(&case);
        if self.has_new_data && !incident.advance(&case, &weighing, reading.bursts.is_some()) {
            memory.incident = None;
            return None;
        }

        figures::traffic::add(window, reading, true, figures);
        let bursts = reading.bursts.filter(|_| incident.stage == Stage::Failing);
        let verdict = match &bursts {
            Some(bursts) => Verdict::in_bursts(bursts, incident, &case, &weighing),
            None => Verdict::in_incident(incident, &case, &weighing),
        };
        if verdict.state == State::Unknown {
            figures.set(Figure::GoodputRate, None);
            return Some((verdict, None));
        }
        if incident.stage != Stage::Recovering && bursts.is_none() {
            figures::failure::add(&case, figures);
        }

        let (split, timeout) = (Split::of_route(window, self.requests), beliefs.client_timeout.map(|one| one.value));
        let plan = match verdict.diagnosis.as_deref().zip(verdict.trigger) {
            Some(found) => RecoveryPlan::new(&case, incident.stage.held_by(), found, timeout, *limit, &split),
            None => RecoveryPlan::refilling(&case, &split),
        };
        *limit = plan.limit;
        if let Some(limit) = limit {
            figures::failure::add_limit(limit, case.recent().flow.attempt_rate(), &split, figures);
        }
        Some((verdict, Some(plan.advice).filter(|advice| *advice != Advice::default())))
    }

    fn margin(&self, memory: &Memory, warning: &mut Warning, figures: &mut Figures) -> (Verdict, Option<Signal>) {
        let Self { window, reading, beliefs, .. } = *self;
        figures::traffic::add(window, reading, false, figures);
        if let Some(verdict) = Verdict::unproven(reading, memory.tenure.had_a_verdict()) {
            figures.set(Figure::GoodputRate, None);
            return (verdict, None);
        }
        let replicas = memory.watch.as_ref().and_then(|watch| watch.latest(window.now)?.replicas);
        let can_grow = replicas.is_some_and(|now| now.autoscaler.is_some_and(|one| now.ready < one.most_replicas));
        let signs = Signs { window, reading, calm: &memory.calm, beliefs, is_warned: warning.stands(), can_grow };
        let signal = warning.update(&signs);
        (Verdict::serving(&reading.shown, signal.is_some()), signal)
    }

    /// Adds what follows from the route's size, and the doubts about its settings.
    fn add_capacity(
        &self,
        memory: &Memory,
        timed_scv: Option<f64>,
        signal: Option<&Signal>,
        verdict: &mut Verdict,
        figures: &mut Figures,
    ) {
        let is_steady = matches!(verdict.state, State::Healthy | State::NearSeparatrix | State::Recovering);
        let seconds = self.reading.shown.flow.seconds;
        figures::service::add(self.beliefs, memory.calm.load.as_ref(), timed_scv, seconds, is_steady, figures);
        // The capacity is that of a warm cache and of all the replicas, and says nothing of how full the route is now.
        if verdict
            .diagnosis
            .as_ref()
            .is_some_and(|one| matches!(one.mechanism, Mechanism::ColdCache | Mechanism::Ejection))
        {
            figures.set(Figure::Utilization, None);
        }
        if let Some((signs, seconds_left)) = signal.map(|signal| signal.in_terms_of(figures.value(Figure::Utilization)))
        {
            verdict.evidence.splice(..0, signs.into_iter().map(Evidence::Warning));
            figures.set(Figure::TimeToEdge, seconds_left);
        }
        let distance = margin::measure(self.beliefs, &memory.learned, verdict.state, signal, figures);
        let doubts = self.beliefs.doubts.iter().copied().map(Evidence::Doubt);
        verdict.evidence.extend(distance.map(Evidence::Distance));
        if matches!(verdict.state, State::Healthy | State::NearSeparatrix) {
            verdict.evidence.extend(self.sizing_facts(memory.watch.as_deref()));
        }
        verdict.evidence.extend(doubts);
        // A fleet's rows are kept until the next step, so they take no spare room.
        verdict.evidence.shrink_to_fit();
    }

    /// What it would not survive or, if nothing gives its size, what would.
    fn sizing_facts(&self, watch: Option<&Watch>) -> impl Iterator<Item = Evidence> {
        let (now, pool) = (self.window.now, &self.beliefs.pool);
        let reason = watch.map_or(Some(NoCapacity::NoSignals), |watch| watch.supply(now).err());
        let is_unsized = pool.total.size.is_none() && self.beliefs.doubts.is_empty() && self.requests.is_none();
        let fragilities = watch.into_iter().flat_map(move |watch| margin::fragilities(self.beliefs, watch, now));
        fragilities.map(Evidence::Fragile).chain(reason.filter(|_| is_unsized).map(Evidence::NoCapacity))
    }
}
