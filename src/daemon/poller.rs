//! The daemon's main loop: poll, publish, and between polls reload.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};

use super::announce::Notices;
use super::clock::now;
use super::feeds::Feed;
use super::reload::{Reloader, Request};
use super::status::Status;
use crate::config::Team;
use crate::model::Snapshot;
use crate::model::time::{floor_to, to_duration};
use crate::model::words::printable;
use crate::notify::{Condition, Heard, Ledger, Outbox};
use crate::view::Trails;

/// A poll that takes longer is dropped for a reload, and begun again after it.
const RELOAD_PATIENCE: Duration = Duration::from_secs(2);

pub struct Poller<F> {
    pub feed: F,
    pub status: watch::Sender<Status>,
    pub trails: Arc<RwLock<Trails>>,
    pub ledger: Ledger,
    pub outbox: watch::Sender<Outbox>,
    pub heard: mpsc::UnboundedReceiver<Heard>,
}

impl<F: Feed> Poller<F> {
    pub async fn run(
        mut self,
        reloader: Option<Reloader>,
        mut requests: mpsc::Receiver<Request>,
        mut announce: impl FnMut(&Snapshot),
    ) {
        let mut notices = Notices::default();
        loop {
            // A reload may be the cure for a poll that hangs.
            let interruption = async {
                tokio::time::sleep(RELOAD_PATIENCE).await;
                requests.recv().await
            };
            let interrupted = tokio::select! {
                () = self.poll(&mut notices) => None,
                Some(request) = interruption => Some(request),
            };
            if let Some(request) = interrupted {
                self.answer(request, reloader.as_ref());
                continue;
            }
            let status = self.status.borrow().clone();
            let current = status.current(status.now());
            current.iter().for_each(|snapshot| announce(snapshot));
            self.publish_alerts(&status, &current.unwrap_or_default());

            let (interval, offset) = self.feed.schedule();
            let time = status.now();
            let next = floor_to(time - offset, interval) + interval + offset;
            let mut due = std::pin::pin!(tokio::time::sleep(to_duration(next - time + 1)));
            loop {
                tokio::select! {
                    () = &mut due => break,
                    Some(request) = requests.recv() => self.answer(request, reloader.as_ref()),
                }
            }
        }
    }

    async fn poll(&mut self, notices: &mut Notices) {
        let (started, mut latest) = (Instant::now(), None);
        let tuning = self.feed.tuning();
        let take = |snapshot| {
            self.trails.write().unwrap_or_else(PoisonError::into_inner).record(&snapshot);
            self.ledger.observe(&snapshot, &tuning);
            latest = Some(snapshot);
        };
        let error = self.feed.poll(now(), take).await.err();
        notices.note(error.as_deref(), self.feed.hints());
        self.status.send_modify(|status| {
            let health = &mut status.health;
            health.polls += 1;
            health.failed_polls += u64::from(error.is_some());
            health.last_poll_seconds = Some(started.elapsed().as_secs_f64());
            health.last_success = error.is_none().then(now).or(health.last_success);
            health.newest_sample = self.feed.newest_sample().or(health.newest_sample);
            health.unreadable_lines = self.feed.unreadable_lines();
            (health.workload, health.clock_offset) = (self.feed.workload(), self.feed.clock_offset());
            health.error = error;
            if let Some(snapshot) = latest {
                status.alarms = Arc::new(self.ledger.alarms(&snapshot, &status.config.alerting));
                status.snapshot = Some(Arc::new(snapshot));
            }
        });
    }

    /// Only after a poll, so that the incidents that a backfill passes through page nobody.
    fn publish_alerts(&mut self, status: &Status, current: &Snapshot) {
        let (alerting, error) = (&status.config.alerting, status.health.error.as_deref());
        let reached = status.health.workload.iter().flat_map(|workload| &workload.limits).filter(|(_, is_so)| *is_so);
        let condition = Condition {
            error,
            shard: status.config.shard,
            set_aside: status.health.set_aside().collect(),
            sees_fleet: self.feed.sees_fleet(),
            limits_reached: reached.map(|(limit, _)| *limit).collect(),
        };
        while let Ok(heard) = self.heard.try_recv() {
            self.ledger.hear(heard, alerting);
        }
        self.ledger.disown(|id, namespace| status.config.catalog.ignores(id, namespace));
        let alerts = self.ledger.alerts(status.now(), current, &condition, &status.config.tuning, alerting);
        self.outbox.send_replace(Outbox { urls: alerting.urls.clone(), time: current.time, alerts: alerts.into() });
    }

    fn answer(&mut self, request: Request, reloader: Option<&Reloader>) {
        let outcome = self.reload(reloader);
        request.map(|reply| reply.send(outcome));
    }

    fn reload(&mut self, reloader: Option<&Reloader>) -> Result<(), String> {
        let reloader = reloader.ok_or("there is nothing to reload")?;
        let running = self.status.borrow().config.clone();
        match reloader.read(&running).and_then(|config| self.feed.reconfigure(&config).map(|()| config)) {
            Ok(config) => {
                (reloader.on_success)(&config);
                if config.alerting.urls.is_empty() && !running.alerting.urls.is_empty() {
                    tracing::warn!("alertmanager.urls is empty now, so this daemon posts no more alerts");
                }
                self.ledger.retain(|profile| config.catalog.revise(profile).is_some());
                config.teams.iter().filter_map(Team::complaint).for_each(|complaint| tracing::warn!("{complaint}"));
                self.status.send_modify(|status| status.reconfigure(config, self.feed.stale_after()));
                tracing::info!("reloaded the configuration");
                Ok(())
            }
            Err(error) => {
                tracing::error!("the new configuration is refused, and the old one stays: {}", printable(&error));
                self.status.send_modify(|status| status.health.reload_error = Some(error.clone()));
                Err(error)
            }
        }
    }
}
