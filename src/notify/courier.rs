//! Keeping one Alertmanager up to date. It shares nothing with the others, so it can be as slow as it likes.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use super::alert::{Alert, Heard, Labels, Phase};
use super::peers::{AlertmanagerUrl, Peer};
use super::reconcile::{Action, Reconciler};
use crate::model::Millis;
use crate::model::time::{SECOND, to_duration};

/// As in Prometheus.
const ALERTS_PER_POST: usize = 64;
/// Every alert is posted again at each step, and at least this often. It bounds what a restart or a lost post costs.
const RESEND_INTERVAL: Millis = 15 * SECOND;

#[derive(Clone, Debug, Default)]
pub struct Outbox {
    pub urls: Vec<AlertmanagerUrl>,
    /// Of the step that the alerts come from.
    pub time: Millis,
    /// Pages first.
    pub alerts: Arc<[Alert]>,
}

/// What joins delivery to the rest of the daemon.
#[derive(Clone)]
pub struct Mailroom {
    pub outbox: watch::Receiver<Outbox>,
    pub heard: mpsc::UnboundedSender<Heard>,
    pub now: fn() -> Millis,
}

impl Mailroom {
    /// Runs until the outbox is closed. `report` is told how each round went.
    pub(super) async fn serve(&self, peer: &Peer, report: impl Fn(Result<(), String>)) {
        tokio::select! {
            biased;
            () = self.post_new_alerts(peer) => {}
            () = self.post_rounds(peer, report) => {}
        }
    }

    /// Beside the rounds, so that a new page never waits for one. If this post fails, the next round has it.
    async fn post_new_alerts(&self, peer: &Peer) {
        let (mut outbox, mut tried) = (self.outbox.clone(), BTreeSet::<Labels>::new());
        loop {
            let alerts = outbox.borrow_and_update().alerts.clone();
            let confirmed = alerts.iter().filter(|alert| alert.phase == Phase::Confirmed);
            let (old, mut new): (Vec<&Alert>, Vec<&Alert>) = confirmed.partition(|alert| tried.contains(&alert.labels));
            new.truncate(ALERTS_PER_POST);
            tried = old.iter().chain(&new).map(|alert| alert.labels.clone()).collect();
            if !new.is_empty() {
                _ = peer.post(&new, (self.now)()).await;
            } else if outbox.changed().await.is_err() {
                return;
            }
        }
    }

    async fn post_rounds(&self, peer: &Peer, report: impl Fn(Result<(), String>)) {
        let (mut outbox, mut known, mut has_listed) = (self.outbox.clone(), Reconciler::default(), false);
        loop {
            let Outbox { time, alerts, .. } = outbox.borrow().clone();
            known.keep_only(&alerts);
            let (confirmed, mut doubtful): (Vec<&Alert>, Vec<&Alert>) =
                alerts.iter().partition(|alert| alert.phase == Phase::Confirmed);
            // An empty post shows a dead Alertmanager before it is needed.
            let mut outcome = match confirmed.is_empty() {
                true => peer.post(&[], 0).await,
                false => self.post_all(peer, &confirmed, &mut known).await,
            };

            let list = if has_listed && doubtful.is_empty() { None } else { peer.list().await };
            // After the list, so that a restart which emptied it cannot be missed.
            known.started = peer.started().await;
            if let Some(list) = list.as_ref().filter(|_| !has_listed) {
                has_listed = true;
                list.values().for_each(|listed| _ = self.heard.send(Heard::AlreadyFiring(listed.clone())));
            }
            doubtful.retain(|&alert| {
                let action = known.decide(alert, list.as_ref(), (self.now)());
                if action == Action::Forget {
                    _ = self.heard.send(Heard::EndedElsewhere(alert.clone()));
                }
                action == Action::Post
            });
            outcome = outcome.and(self.post_all(peer, &doubtful, &mut known).await);
            report(outcome);

            let next_step = async { outbox.wait_for(|outbox| outbox.time != time).await.is_ok() };
            if tokio::time::timeout(to_duration(RESEND_INTERVAL), next_step).await == Ok(false) {
                return;
            }
        }
    }

    /// A batch that is refused does not hold back the rest.
    async fn post_all(&self, peer: &Peer, alerts: &[&Alert], known: &mut Reconciler) -> Result<(), String> {
        let mut outcome = Ok(());
        for batch in alerts.chunks(ALERTS_PER_POST) {
            let now = (self.now)();
            let taken = peer.post(batch, now).await;
            batch.iter().filter(|_| taken.is_ok()).for_each(|alert| known.note_taken(alert, now));
            outcome = outcome.and(taken);
        }
        outcome
    }
}
