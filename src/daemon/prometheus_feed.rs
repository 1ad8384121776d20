//! A Prometheus as the daemon's source.

use super::clock::now;
use super::feeds::{Feed, pipeline, workload};
use crate::config::Config;
use crate::engine::Tuning;
use crate::model::time::{SECOND, seconds};
use crate::model::words::duration;
use crate::model::{Millis, Snapshot};
use crate::pipeline::Follower;
use crate::source::{History, Prometheus, SourceError};
use crate::view::metrics::Workload;

/// Clocks that differ by less are taken to agree: `prometheus.delay` covers it, and a reading is no finer.
const CLOCK_TOLERANCE: Millis = 2 * SECOND;
/// A store that answers everything else is asked for earlier lessons this many times.
const RECALL_ATTEMPTS: u32 = 3;
/// The present moves on during a long backfill. A store that is too slow to catch it must still end the poll.
const CATCH_UP_ROUNDS: usize = 3;

pub struct PrometheusFeed {
    follower: Follower<Prometheus>,
    delay: Millis,
    clock_offset: Millis,
    recalls_left: u32,
    /// Whether the last step had no fresh data for any route.
    is_blind: bool,
    error: Option<String>,
}

pub fn skew_hint(offset: Millis) -> Option<String> {
    let (length, side) = (duration(seconds(offset.abs())), if offset > 0 { "ahead of" } else { "behind" });
    (offset.abs() > CLOCK_TOLERANCE)
        .then(|| format!("Prometheus's clock is {length} {side} this machine's, and rows go by it; check NTP on both"))
}

impl PrometheusFeed {
    pub fn new(store: Prometheus, config: &Config) -> Self {
        Self {
            // The first poll moves it on to where the backfill starts, by the server's clock.
            follower: Follower::new(store, pipeline(config, 0), config.reach),
            delay: config.delay,
            clock_offset: 0,
            recalls_left: RECALL_ATTEMPTS,
            is_blind: false,
            error: None,
        }
    }

    fn readable_until(&self) -> Millis {
        now() + self.clock_offset - self.delay
    }

    /// A step is taken only once its samples have been read, so the steps missed in an outage are taken afterwards.
    async fn read(&mut self, mut take: impl FnMut(Snapshot)) -> Result<(), SourceError> {
        let measured = self.follower.store().clock_offset(now).await;
        let measured = measured.map(|offset| if offset.abs() > CLOCK_TOLERANCE { offset } else { 0 });
        let has_moved = |offset: &Millis| *offset == 0 || (offset - self.clock_offset).abs() > CLOCK_TOLERANCE;
        self.clock_offset = measured.filter(has_moved).unwrap_or(self.clock_offset);
        let until = self.readable_until();
        self.follower.limit_backlog(until);

        // It is the heaviest query, so a store that is struggling is spared it.
        let may_recall = self.recalls_left > 0 && self.error.is_none();
        let recall = if may_recall { Some(self.follower.recall(until).await) } else { None };
        for _ in 0..CATCH_UP_ROUNDS {
            let until = self.readable_until();
            while let Some(snapshot) = self.follower.next(until).await? {
                let is_idle_shard = snapshot.rows.is_empty() && self.follower.has_seen_fleet();
                self.is_blind = snapshot.rows.iter().all(|row| row.stale) && !is_idle_shard;
                take(snapshot);
                // Lets a signal in during a long backfill.
                tokio::task::yield_now().await;
            }
            if self.readable_until() - until < 2 * self.tuning().step {
                break;
            }
        }
        match recall {
            Some(Err(SourceError::Unavailable(_))) if self.recalls_left > 1 => self.recalls_left -= 1,
            Some(outcome) => {
                outcome.unwrap_or_else(|error| tracing::warn!("cannot read back what earlier runs learned: {error}"));
                self.recalls_left = 0;
            }
            None => {}
        }
        Ok(())
    }
}

impl Feed for PrometheusFeed {
    async fn poll(&mut self, _now: Millis, take: impl FnMut(Snapshot)) -> Result<(), String> {
        let store = self.follower.store();
        store.look_up().await;
        // A replica that answers may still have stopped scraping.
        if std::mem::take(&mut self.is_blind) && self.error.is_none() && store.fail_over() {
            tracing::debug!("no fresh samples, so turning to {}", store.endpoint());
        }
        if store.find_rested() {
            self.error = self.read(take).await.err().map(|error| error.to_string());
        } else {
            self.error.get_or_insert_with(|| format!("{} has asked to be left alone for now", store.endpoint()));
        }
        self.error.clone().map_or(Ok(()), Err)
    }

    fn reconfigure(&mut self, config: &Config) -> Result<(), String> {
        self.follower.reconfigure(
            Prometheus::new(&config.prometheus)?,
            config.catalog.clone(),
            config.tuning,
            config.reach,
        );
        self.delay = config.delay;
        Ok(())
    }

    fn tuning(&self) -> Tuning {
        self.follower.pipeline().tuning
    }

    fn newest_sample(&self) -> Option<Millis> {
        self.follower.pipeline().ingest.newest_sample()
    }

    fn hints(&self) -> Vec<String> {
        self.follower
            .hints()
            .into_iter()
            .chain(self.follower.store().hints())
            .chain(skew_hint(self.clock_offset))
            .collect()
    }

    fn workload(&self) -> Option<Workload> {
        let mut workload = workload(self.follower.pipeline());
        workload.limits.push(("query_size", self.follower.is_incomplete()));
        Some(workload)
    }

    fn clock_offset(&self) -> Millis {
        self.clock_offset
    }

    fn sees_fleet(&self) -> bool {
        self.follower.has_seen_fleet()
    }

    fn schedule(&self) -> (Millis, Millis) {
        (self.tuning().step, self.delay)
    }
}
