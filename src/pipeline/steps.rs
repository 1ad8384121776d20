//! Takes samples through the ingest and the engine, one step at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::engine::{Engine, Tuning};
use crate::ingest::{Catalog, Focus, Ingest, Limit, Limits, News, Survey, When};
use crate::model::time::floor_to;
use crate::model::{Millis, Snapshot};

#[derive(Debug)]
pub struct Pipeline {
    pub ingest: Ingest,
    pub(super) engine: Engine,
    pub tuning: Tuning,
    /// The time of the last step.
    pub(super) time: Millis,
    /// The engine has seen the samples up to here, but the ingest has been restarted since.
    reconfigured_at: Option<Millis>,
    /// If set, it is shown every observation.
    pub survey: Option<Survey>,
    /// What the engine took for the last step.
    pub engine_seconds: Option<f64>,
}

impl Pipeline {
    /// Its first step is the first after `start`.
    pub fn new(catalog: Arc<Catalog>, focus: Focus, tuning: Tuning, start: Millis) -> Self {
        Self::with(Ingest::new(catalog, focus), tuning, start)
    }

    pub(super) fn with(ingest: Ingest, tuning: Tuning, start: Millis) -> Self {
        Self {
            ingest,
            engine: Engine::new(tuning),
            tuning,
            time: floor_to(start, tuning.step),
            reconfigured_at: None,
            survey: None,
            engine_seconds: None,
        }
    }

    /// Goes on with other settings, and keeps the windows of every route that keeps its name.
    pub fn reconfigure(&mut self, catalog: Arc<Catalog>, tuning: Tuning) {
        self.ingest.restart_with(catalog);
        self.engine.reconfigure(tuning, |profile| self.ingest.revise(profile));
        self.reconfigured_at.get_or_insert(self.time);
        (self.tuning, self.time) = (tuning, floor_to(self.time, tuning.step));
    }

    pub fn next_step(&self) -> Millis {
        self.time + self.tuning.step
    }

    /// Leaves out the steps up to `time`.
    pub fn skip_to(&mut self, time: Millis) {
        self.time = self.time.max(floor_to(time, self.tuning.step));
    }

    /// Takes the next step, using the samples up to its time and no later.
    pub fn step(&mut self) -> Snapshot {
        self.time = self.next_step();
        if let Some(time) = self.reconfigured_at.take() {
            self.ingest.drain(time, |news| {
                if let News::Relabelled { route } = news {
                    self.engine.revise(route);
                }
            });
        }
        self.ingest.follow_signals(self.time, &self.tuning);
        let catalog = &self.ingest.catalog().clone();
        self.ingest.signals.read_held(When { now: self.time, horizon: self.time, catalog, tuning: &self.tuning });
        let (engine, survey, mut observing) = (&mut self.engine, &mut self.survey, Duration::ZERO);
        self.ingest.drain(self.time, |news| match news {
            News::Traffic { route, observations } => {
                let (all, started) = (observations.iter().map(|(instance, one)| (instance, one)), Instant::now());
                engine.observe_all(route, all.clone());
                observing += started.elapsed();
                survey
                    .iter_mut()
                    .for_each(|survey| all.clone().for_each(|(instance, one)| survey.observe(route, instance, one)));
            }
            News::Doubt { route, instance, doubt } => {
                survey.iter_mut().for_each(|one| one.doubt(route, instance, doubt));
                if !doubt.is_routine() {
                    engine.note_rejection(route, self.time, doubt.cause());
                }
            }
            News::ServiceTime { route, observation } => engine.observe_service(route, observation),
            News::Histogram { route, span, histogram, is_service_time } => {
                survey.iter_mut().filter(|_| !is_service_time).for_each(|one| one.observe_histogram(route, histogram));
                engine.observe_histogram(route, span, histogram, is_service_time);
            }
            News::Signals { route, signals } => {
                survey.iter_mut().for_each(|survey| survey.observe_signals(route, signals));
                engine.observe_signals(route, signals);
            }
            News::Relabelled { route } => engine.revise(route),
            News::TooManySeries { route } => engine.withhold(route),
            News::Lessons { route, learned } => engine.recall(route, learned),
            News::Workers { route, count } => engine.set_queried_workers(route, count),
        });
        if self.time % self.tuning.window < self.tuning.step {
            self.ingest.forget_before(self.time - self.tuning.expire_after);
        }
        let started = Instant::now();
        let snapshot = self.engine.step(self.time);
        self.engine_seconds = Some((observing + started.elapsed()).as_secs_f64());
        snapshot
    }

    /// What is being left out, and why.
    pub fn hints(&self) -> Vec<String> {
        let Limits { routes, series } = self.ingest.catalog().limits;
        let explain = |limit| {
            let (key, most) = if limit == Limit::Routes { ("routes", routes) } else { ("series", series) };
            format!(
                "limits.{key} ({most}) is reached, so routes are left out; drop the label that has exploded, \
                 ignore its routes, raise the limit, or shard"
            )
        };
        let omissions = self.ingest.omissions();
        let left_out =
            omissions.unreadable().chain(omissions.doubted()).chain(self.ingest.limits_reached().map(explain));
        left_out.chain(self.ingest.signals.failure.iter().map(|(said, _)| said.clone())).collect()
    }

    /// Takes every step up to `time`.
    pub fn steps_until(&mut self, time: Millis) -> impl Iterator<Item = Snapshot> {
        std::iter::from_fn(move || (self.next_step() <= time).then(|| self.step()))
    }
}
