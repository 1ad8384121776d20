//! Following the Alertmanagers as the configuration and DNS change, and saying how each is doing.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Mutex, PoisonError};

use futures_util::future::join_all;

use super::courier::Mailroom;
use super::peers::{AlertmanagerUrl, Replica};
use crate::model::Millis;
use crate::model::time::{SECOND, to_duration};

/// A new replica has no alerts until it is found, and others have them meanwhile.
const LOOKUP_INTERVAL: Millis = 15 * SECOND;

/// `report` is told, for each replica's address, whether its last round went well.
pub async fn deliver_forever(mailroom: Mailroom, report: impl Fn(BTreeMap<String, bool>) + Sync) {
    let mut outbox = mailroom.outbox.clone();
    loop {
        let urls = outbox.borrow().urls.clone();
        let outcomes = Outcomes { latest: Mutex::default(), report: &report };
        report(BTreeMap::new());
        let serving = async {
            join_all(urls.iter().enumerate().map(|(index, url)| follow(url, index, &mailroom, &outcomes))).await;
            pending().await
        };
        let is_open = tokio::select! {
            is_open = async { outbox.wait_for(|outbox| outbox.urls != urls).await.is_ok() } => is_open,
            never = serving => never,
        };
        if !is_open {
            return;
        }
    }
}

/// Serves every replica behind a URL. When a lookup fails, those that were found before are kept.
async fn follow(url: &AlertmanagerUrl, index: usize, mailroom: &Mailroom, outcomes: &Outcomes<'_>) {
    let serve = |replica: Replica| async move {
        let note = |outcome| outcomes.note(index, &replica.name, outcome);
        match url.connect(&replica) {
            Ok(peer) => mailroom.serve(&peer, note).await,
            Err(error) => note(Err(error)),
        }
    };
    let mut found = url.replicas().await;
    loop {
        outcomes.forget(index);
        let replicas = found.inspect_err(|error| outcomes.note(index, &url.name(), Err(error.clone()))).ok();
        let serving = async {
            join_all(replicas.iter().flatten().cloned().map(serve)).await;
            pending().await
        };
        let change = async {
            loop {
                tokio::time::sleep(to_duration(LOOKUP_INTERVAL)).await;
                match url.replicas().await {
                    Ok(latest) if Some(&latest) != replicas.as_ref() => return latest,
                    _ => {}
                }
            }
        };
        found = Ok(tokio::select! { latest = change => latest, never = serving => never });
    }
}

/// By the URL's place in the configuration, and the replica's address.
type Latest = BTreeMap<(usize, String), Result<(), String>>;

struct Outcomes<'a> {
    latest: Mutex<Latest>,
    report: &'a (dyn Fn(BTreeMap<String, bool>) + Sync),
}

impl Outcomes<'_> {
    fn note(&self, index: usize, name: &str, outcome: Result<(), String>) {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.insert((index, name.to_owned()), outcome.clone()).as_ref() == Some(&outcome) {
            return;
        }
        match outcome {
            Ok(()) => tracing::info!("posting alerts to {name}"),
            Err(error) => tracing::warn!("cannot post alerts to {name}: {error}"),
        }
        // Replicas behind one address differ in their path, and the one that fails must show.
        let mut is_up = BTreeMap::new();
        latest.iter().for_each(|((_, name), outcome)| *is_up.entry(name.clone()).or_insert(true) &= outcome.is_ok());
        (self.report)(is_up);
    }

    fn forget(&self, index: usize) {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).retain(|(url, _), _| *url != index);
    }
}
