//! One route, step by step: first its [`Reading`], and then, with its pool, its [`Judge`]ment.

use std::sync::Arc;

use super::exact::{Details, Exact};
use super::histograms::Histograms;
use super::judge::{Judge, Verdict};
use super::lessons::Student;
use super::memory::Memory;
use super::pool::{Pool, Share};
use super::reading::{Reader, Reading};
use super::service_timer::ServiceTimer;
use super::timeline::Timeline;
use super::tuning::Tuning;
use super::variability::Variability;
use super::warning::Warning;
use super::workload::Size;
use super::{blindness, figures};
use crate::model::{Evidence, Millis, Observation, RouteProfile, Row, Workers};

#[derive(Debug)]
pub struct Route {
    pub profile: Arc<RouteProfile>,
    pub memory: Memory,
    pub service_timer: ServiceTimer,
    pub queried_workers: Option<f64>,
    /// Whether the setting for workers has changed, and the past has yet to be told.
    is_resized: bool,
    /// Whether it has too many series for this step to be judged.
    pub is_withheld: bool,
    pub exact: Option<Exact>,
    timeline: Timeline,
    variability: Variability,
    student: Student,
    warning: Warning,
    /// Whether it has enough fresh data for a verdict.
    is_warm: bool,
}

/// What the first half of a step leaves for the second.
pub struct Halfway {
    /// The route's part in its pool.
    pub share: Share,
    /// Or why there is none.
    reading: Result<Reading, Evidence>,
    /// The window of what single requests have shown.
    details: Option<Box<Details>>,
}

impl Route {
    pub fn new(profile: Arc<RouteProfile>) -> Self {
        Self {
            profile,
            memory: Memory::default(),
            service_timer: ServiceTimer::default(),
            queried_workers: None,
            is_resized: false,
            is_withheld: false,
            exact: None,
            timeline: Timeline::default(),
            variability: Variability::default(),
            student: Student::default(),
            warning: Warning::default(),
            is_warm: false,
        }
    }

    pub fn revise(&mut self, profile: RouteProfile) {
        if profile.settings.workers != self.profile.settings.workers {
            (self.is_resized, self.queried_workers, self.memory.calm_workers) = (true, None, None);
            self.timeline.restate_workers(0.0);
        }
        self.profile = Arc::new(profile);
    }

    pub fn observe(&mut self, instance: &Arc<str>, observation: &Observation) {
        self.timeline.observe(instance, observation, self.profile.settings.client_timeout_seconds);
    }

    pub fn histograms(&mut self, is_service_time: bool) -> &mut Histograms {
        if is_service_time { &mut self.service_timer.histograms } else { &mut self.timeline.histograms }
    }

    pub fn last_seen(&self) -> Option<Millis> {
        self.timeline.seen.map(|seen| seen.end)
    }

    /// Whether the route is failing, or may be, and has never been seen well.
    pub fn needs_history(&self) -> bool {
        let is_suspect =
            self.memory.is_failing() || self.memory.may_be_jammed || self.timeline.no_replicas_since.is_some();
        self.is_warm && is_suspect && !self.memory.knows_a_good_period()
    }

    fn workers(&self) -> Option<f64> {
        let workers = match self.profile.settings.workers.as_ref()? {
            Workers::Fixed(workers) => Some(*workers),
            Workers::PerReplica(each) => self.timeline.replicas().map(|replicas| each * replicas),
            Workers::Query(_) => self.queried_workers,
        };
        workers.filter(|&workers| workers >= 1.0)
    }

    pub fn read(&mut self, now: Millis, tuning: &Tuning) -> Halfway {
        let workers = self.workers();
        // A new setting holds for the past too, as it would after a restart. So it helps even in mid-storm.
        if let Some(workers) = workers.filter(|_| std::mem::take(&mut self.is_resized)) {
            self.timeline.restate_workers(workers);
            self.memory.calm_workers = Some(workers);
        }
        let details = self.exact.as_ref().map(|exact| Box::new(exact.since(now - tuning.window)));
        // After a failure, only the gaps since then.
        let disturbed = self.timeline.since(now - tuning.window).rfind(|tick| !tick.calm).map(|tick| tick.time);
        let gap_scv = match self.exact.as_ref().zip(disturbed.filter(|_| !self.memory.is_failing())) {
            Some((exact, time)) => exact.since(time).route.gap_scv(),
            None => details.as_ref().and_then(|details| details.route.gap_scv()),
        };
        let Self { profile, memory, service_timer, timeline, exact, variability, .. } = self;
        let mut reading =
            Reader { now, tuning, profile, timeline, service_timer, memory, variability }.read(workers, gap_scv);
        if std::mem::take(&mut self.is_withheld) {
            reading = Err(blindness::too_many_series());
        }
        timeline.serving_instances = exact.as_ref().map_or(timeline.serving_instances, |exact| exact.serving_instances);

        let size_with = |workers: Option<f64>| {
            profile.settings.capacity_rate.map(Size::CapacityRate).or(workers.map(Size::Workers))
        };
        let size = size_with(workers);
        self.is_warm = reading.as_ref().err().is_none_or(blindness::is_for_want_of_traffic);
        let share = match &reading {
            Ok(reading) => Share {
                arrival_rate: reading.shown.flow.attempt_rate(),
                pressure: reading.pressure,
                levels: reading.levels,
                calm: memory.calm,
                is_partial: false,
                size,
                calm_size: size_with(memory.calm_workers),
            },
            Err(reason) => Share { size, is_partial: blindness::hides_load(reason), ..Share::default() },
        };
        Halfway { share, reading, details }
    }

    pub fn judge(
        &mut self,
        now: Millis,
        Halfway { reading, details, .. }: Halfway,
        pool: &Pool,
        tuning: &Tuning,
    ) -> Row {
        let without_backends = self.memory.incident.as_ref().filter(|one| one.no_backends.length(now).is_some());
        let verdict = match &reading {
            Err(reason)
                if blindness::is_for_want_of_traffic(reason)
                    && let Some(incident) = without_backends =>
            {
                Verdict::without_backends(&incident.stage)
            }
            Err(reason) if blindness::is_out_of_sight(reason) => Verdict::unknown(reason.clone()),
            Err(reason) => {
                let mut verdict = Verdict::unknown(reason.clone());
                figures::arrivals(&self.timeline.flow_since(now - tuning.window), 1.0, &mut verdict.figures);
                verdict
            }
            Ok(reading) => {
                let judge = Judge {
                    now,
                    tuning,
                    profile: &self.profile,
                    timeline: &self.timeline,
                    reading,
                    details: details.as_deref(),
                };
                let verdict =
                    judge.verdict(pool, self.service_timer.histograms.scv(), &mut self.memory, &mut self.warning);
                self.student.study(&judge, pool, &mut self.memory);
                verdict
            }
        };
        let burstiest = reading.as_ref().ok().and_then(|reading| reading.variability.burstiest.as_ref());
        let tenure = self.memory.enter(verdict.state, now);
        let mut row = Row {
            time: now,
            profile: self.profile.clone(),
            state: verdict.state,
            state_since: tenure.since,
            state_may_be_older: tenure.may_be_older,
            stale: verdict.evidence.iter().any(blindness::is_out_of_sight),
            trigger: verdict.trigger,
            evidence: verdict.evidence,
            advice: verdict.advice,
            figures: verdict.figures,
            burstiest_instance: burstiest.map(|(name, _)| name.clone()),
            instances: Vec::new(),
            serving_instances: self.timeline.serving_instances,
            learned: self.memory.learned,
        };
        if let Some((exact, window)) = self.exact.as_ref().zip(details) {
            // The same stretch as the other figures describe.
            let start = reading
                .as_ref()
                .map_or(now - tuning.window, |reading| now - (1e3 * reading.shown.flow.seconds) as Millis);
            let details = if start < now - tuning.window + tuning.step { *window } else { exact.since(start) };
            details.describe(&mut row, self.memory.is_failing());
        }
        row
    }
}
