//! What the poll loop shares with the server.

use std::sync::Arc;

use crate::config::Config;
use crate::model::evidence::NoVerdict;
use crate::model::time::{SECOND, floor_to, seconds};
use crate::model::{Evidence, Millis, Snapshot};
use crate::view::metrics::{Alarms, Health};

#[derive(Clone, Debug)]
pub struct Status {
    pub snapshot: Option<Arc<Snapshot>>,
    /// Those of `snapshot`.
    pub alarms: Arc<Alarms>,
    pub health: Health,
    pub config: Arc<Config>,
    pub stale_after: Millis,
}

impl Status {
    pub fn new(config: Config, stale_after: Millis) -> Self {
        let health = Self::configured(Health::default(), &config);
        Self { snapshot: None, alarms: Arc::default(), health, config: Arc::new(config), stale_after }
    }

    pub fn reconfigure(&mut self, config: Config, stale_after: Millis) {
        self.health = Self::configured(std::mem::take(&mut self.health), &config);
        (self.config, self.stale_after) = (Arc::new(config), stale_after);
    }

    fn configured(health: Health, config: &Config) -> Health {
        Health {
            configured_at: super::clock::now(),
            reload_error: None,
            shard: config.shard,
            teams: config.teams.iter().map(|team| (team.name.clone(), team.fault.clone())).collect(),
            external_url: config.alerting.external_url.clone(),
            runbook_url: config.alerting.runbook_url.clone(),
            ..health
        }
    }

    /// By the source's clock.
    pub fn now(&self) -> Millis {
        super::clock::now() + self.health.clock_offset
    }

    pub fn is_stale(&self, now: Millis) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| (now - snapshot.time).abs() > self.stale_after)
    }

    /// The last snapshot or, once that is too old to stand, its routes as unknown.
    ///
    /// This is decided on reading, so it holds even while a poll hangs or the clock has been set back.
    pub fn current(&self, now: Millis) -> Option<Arc<Snapshot>> {
        let snapshot = self.snapshot.as_ref()?;
        let age = (now - snapshot.time).abs();
        if !self.is_stale(now) {
            return Some(snapshot.clone());
        }
        let cause = self.health.error.as_deref().unwrap_or("the source is slow to answer");
        let (age_seconds, limit_seconds) = (seconds(age), seconds(self.stale_after));
        let reason = Evidence::NoVerdict(NoVerdict::SourceDown { age_seconds, limit_seconds, cause: cause.into() });
        Some(Arc::new(snapshot.blinded((snapshot.time + self.stale_after).min(now), floor_to(now, SECOND), &reason)))
    }
}
