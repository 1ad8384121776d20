//! All that the engine keeps of one route, and what can be done to it between steps.

use std::sync::Arc;

use super::learn::Learner;
use super::margin::Warning;
use super::memory::Memory;
use super::remedy::Limit;
use super::window::{Requests, ServiceTimer, Timeline, Variability};
use crate::model::{Millis, Observation, RouteProfile, Workers};

#[derive(Debug, Default)]
pub struct Route {
    pub profile: Arc<RouteProfile>,
    pub timeline: Timeline,
    pub service_timer: ServiceTimer,
    /// Where the source is a log.
    pub requests: Option<Requests>,
    /// Backends that the gateway has taken out of service since the last step.
    pub ejections: f64,
    /// As it was last worked out.
    pub variability: Variability,
    pub memory: Memory,
    pub warning: Warning,
    /// As it was last advised.
    pub limit: Option<Limit>,
    pub learner: Learner,
    pub queried_workers: Option<f64>,
    /// When an increment of its counters was last rejected, and why.
    pub rejection: Option<(Millis, &'static str)>,
    /// Whether it has too many series for this step to be judged.
    pub is_withheld: bool,
    /// Whether the last step had enough fresh data to judge any traffic that there was.
    pub is_warm: bool,
    /// Whether the setting for workers has changed, and the past has yet to be told.
    is_resized: bool,
}

impl Route {
    pub fn new(profile: Arc<RouteProfile>) -> Self {
        Self { profile, ..Self::default() }
    }

    pub fn revise(&mut self, profile: RouteProfile) {
        if profile.settings.workers != self.profile.settings.workers {
            (self.is_resized, self.queried_workers, self.memory.calm.workers) = (true, None, None);
            self.timeline.restate_workers(0.0);
        }
        self.profile = Arc::new(profile);
    }

    pub fn observe(&mut self, instance: &Arc<str>, observation: &Observation) {
        self.ejections += observation.ejections.unwrap_or(0.0);
        self.timeline.observe(instance, observation, self.profile.settings.client_timeout_seconds);
    }

    pub fn last_seen(&self) -> Option<Millis> {
        self.timeline.seen.map(|seen| seen.end).max(self.rejection.map(|(time, _)| time))
    }

    pub fn is_troubled(&self) -> bool {
        self.memory.is_failing()
            || self.warning.stands()
            || self.timeline.ticks.back().is_some_and(|tick| tick.failing || !tick.calm)
    }

    /// Whether its newest replies are slower than usual, or not far inside the client's timeout.
    pub fn is_slow(&self) -> bool {
        /// Late replies count as lost only from twice the usual latency.
        const SLOWER: f64 = 1.5;
        /// With a mean below this share of the timeout, about one reply in fifty overruns it.
        const TIMEOUT_SHARE: f64 = 0.25;
        let usual = self.memory.calm.baseline().and_then(|baseline| baseline.latency_seconds).unwrap_or(0.0);
        let least =
            (SLOWER * usual).min(TIMEOUT_SHARE * self.profile.settings.client_timeout_seconds.unwrap_or(f64::MAX));
        self.timeline.ticks.back().and_then(|tick| tick.flow().mean_latency_seconds()) >= Some(least)
    }

    /// Whether the route is failing, or may be, and has never been seen well.
    pub fn needs_history(&self) -> bool {
        let is_suspect =
            self.memory.is_failing() || self.memory.calm.may_be_jammed || self.timeline.no_replicas_since.is_some();
        self.is_warm && is_suspect && !self.memory.knows_a_good_period()
    }

    /// Takes what another engine learned from its history. Its own baseline is the newer one, and stays unless it
    /// turns out to be of a failure.
    pub fn adopt(&mut self, memory: Memory) {
        if memory.is_failing() || self.memory.calm.baseline().is_none() {
            let own = std::mem::replace(&mut self.memory, memory);
            self.memory.learned.update_from(&own.learned);
            self.memory.turnover.catch_up(own.turnover);
            match (&mut self.memory.watch, own.watch) {
                (Some(earlier), Some(own)) if earlier.workload == own.workload => earlier.catch_up(*own),
                (watch, own) => *watch = own,
            }
        }
    }

    /// The configured workers. A new setting holds for the past too, as it would after a restart, so it helps even in
    /// mid-storm.
    pub fn settle_workers(&mut self) -> Option<f64> {
        let workers = match self.profile.settings.workers.as_ref()? {
            Workers::Fixed(workers) => Some(*workers),
            Workers::PerReplica(each) => self.timeline.replicas().map(|replicas| each * replicas),
            Workers::Query(_) => self.queried_workers,
        };
        let workers = workers.filter(|&workers| workers >= 1.0)?;
        if std::mem::take(&mut self.is_resized) {
            self.timeline.restate_workers(workers);
            self.memory.calm.workers = Some(workers);
        }
        Some(workers)
    }
}
