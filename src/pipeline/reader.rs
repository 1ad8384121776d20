//! Feeds a pipeline from a store, a chunk at a time, asking only for the gateways that are there.

use std::sync::Arc;

use super::census::Census;
use super::read::{LeftOut, Read};
use super::signals;
use super::steps::Pipeline;
use super::workers::WorkersQueries;
use crate::engine::Tuning;
use crate::ingest::{Catalog, Focus, Owners};
use crate::model::time::{HOUR, MINUTE, SECOND, floor_to};
use crate::model::words::printable;
use crate::model::{Millis, Snapshot, Span};
use crate::source::{History, SourceError};

/// Chunks start this long, and are resized to hold about this many samples, some 20 MB.
const FIRST_CHUNK: Millis = MINUTE;
const LONGEST_CHUNK: Millis = 2 * HOUR;
const SAMPLES_PER_CHUNK: i64 = 1_200_000;
/// An empty stretch says nothing of the next one's size.
const MOST_GROWTH: i64 = 4;
/// After a refusal, the longest chunk regains one part in this many with each success.
const REGROWTH: i64 = 32;
/// Each read reaches this far behind the newest sample, for scrapes that were stored late.
const OVERLAP: Millis = 30 * SECOND;
/// How often to look for a kind of gateway that is not there, while others are.
const DISCOVERY_INTERVAL: Millis = MINUTE;
const MISNAMED_INTERVAL: Millis = 10 * MINUTE;
/// Labels in Kubernetes seldom change. Each read of them covers a few scrapes of kube-state-metrics.
const OWNERS_INTERVAL: Millis = 5 * MINUTE;
const OWNERS_REACH: Millis = 3 * MINUTE;

/// New settings are applied to this much of the past again, so that each series has a sample to be differenced from.
const REREAD: Millis = 75 * SECOND;

/// How far into the past to read, and how closely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// For every route, before the first verdict.
    pub backfill: Millis,
    /// For the routes that have been failing all that time.
    pub look_back: Millis,
    /// A gateway with more latency histograms than this has the store add their buckets up.
    pub most_raw_histograms: usize,
}

/// How far one preset has been read.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    read_until: Option<Millis>,
    newest_sample: Option<Millis>,
}

#[derive(Debug)]
pub struct Reader {
    pub pipeline: Pipeline,
    cursors: Vec<Cursor>,
    start: Millis,
    read_until: Millis,
    chunk: Millis,
    /// Lowered when the store refuses a chunk.
    longest_chunk: Millis,
    is_mid_read: bool,
    /// Whether the last read came close enough to the present for samples to have been missing from it.
    has_caught_up: bool,
    censuses: Vec<Census>,
    /// When misnamed metrics were last looked for.
    searched_at: Option<Millis>,
    owners_due_at: Millis,
    pub most_raw_histograms: usize,
    /// By the last read.
    pub left_out: LeftOut,
    pub workers_queries: WorkersQueries,
}

impl Reader {
    pub fn new(pipeline: Pipeline, most_raw_histograms: usize) -> Self {
        let (presets, start) = (pipeline.ingest.catalog().presets().len(), pipeline.time);
        Self {
            pipeline,
            cursors: vec![Cursor::default(); presets],
            start,
            read_until: start,
            chunk: FIRST_CHUNK,
            longest_chunk: LONGEST_CHUNK,
            is_mid_read: false,
            has_caught_up: false,
            censuses: vec![Census::default(); presets],
            searched_at: None,
            owners_due_at: Millis::MIN,
            most_raw_histograms,
            left_out: LeftOut::default(),
            workers_queries: WorkersQueries::default(),
        }
    }

    pub fn reconfigure(&mut self, catalog: Arc<Catalog>, tuning: Tuning) {
        self.cursors = vec![Cursor::default(); catalog.presets().len()];
        self.censuses = vec![Census::default(); catalog.presets().len()];
        self.workers_queries = WorkersQueries::default();
        (self.has_caught_up, self.searched_at, self.owners_due_at) = (true, None, Millis::MIN);
        self.pipeline.reconfigure(catalog, tuning);
        (self.start, self.read_until) = (self.pipeline.time - REREAD, self.pipeline.time);
    }

    /// Whether some shard has routes, though this one may have none.
    pub fn has_seen_fleet(&self) -> bool {
        self.censuses.iter().any(Census::has_found_any)
    }

    fn newest_sample(&self) -> Option<Millis> {
        self.cursors.iter().filter_map(|cursor| cursor.newest_sample).max()
    }

    /// Leaves out the steps up to `time`, and the samples too.
    pub fn skip_to(&mut self, time: Millis) {
        self.pipeline.skip_to(time);
        if self.pipeline.time > self.read_until {
            (self.start, self.read_until) = (self.pipeline.time, self.pipeline.time);
            self.pipeline.ingest.signals.skip_to(self.start);
        }
    }

    /// The next step's snapshot, or `None` if that is after `until`. After an error, the same step is tried again.
    pub async fn next(&mut self, store: &impl History, until: Millis) -> Result<Option<Snapshot>, SourceError> {
        let step = self.pipeline.tuning.step;
        let is_between_chunks = self.pipeline.next_step() > self.read_until;
        let is_quiet =
            self.newest_sample().is_none_or(|newest| newest < self.read_until - self.pipeline.tuning.expire_after);
        if is_between_chunks && is_quiet && self.pipeline.engine.is_empty() {
            self.skip_to(store.next_sample(self.read_until).map_or(until, |next| next - 1).min(until));
        }
        if self.pipeline.next_step() > until {
            return Ok(None);
        }
        let mut replicas_left = store.replicas();
        while self.pipeline.next_step() > self.read_until {
            let end = floor_to((self.read_until + self.chunk.max(step)).min(until), step);
            let length = end - self.read_until;
            match self.read(store, end, until).await {
                Ok(samples) => {
                    store.note_read(true);
                    self.longest_chunk = (self.longest_chunk + self.longest_chunk / REGROWTH).min(LONGEST_CHUNK);
                    let fitting = length * SAMPLES_PER_CHUNK / samples.max(1);
                    (self.read_until, self.chunk) = (end, fitting.min(MOST_GROWTH * length).min(self.longest_chunk));
                }
                Err(SourceError::TooLarge(_) | SourceError::Incomplete(..)) if length > step => {
                    (self.chunk, self.longest_chunk) = (length / 2, length / 2);
                }
                // Old data may be out of reach while new data is not.
                Err(error) if matches!(self.pipeline.ingest.focus(), Focus::These(_)) => return Err(error),
                Err(error) => {
                    store.note_read(false);
                    // It may have failed for its size.
                    (self.chunk, replicas_left) = (length / 2, replicas_left - 1);
                    if replicas_left == 0 || !store.fail_over() {
                        return Err(error);
                    }
                    tracing::warn!("turning to the next URL: {}", printable(&error.to_string()));
                }
            }
        }
        signals::read(store, &mut self.pipeline, until).await;
        Ok(Some(self.pipeline.step()))
    }

    /// Reads up to `end`, and returns how many samples that took. It counts whole or not at all, even if dropped.
    async fn read(&mut self, store: &impl History, end: Millis, until: Millis) -> Result<i64, SourceError> {
        let Pipeline { ingest, engine, tuning, .. } = &mut self.pipeline;
        if std::mem::replace(&mut self.is_mid_read, true) {
            ingest.discard_pending();
        }
        ingest.sum_above(if store.evaluates() { self.most_raw_histograms } else { usize::MAX });
        let gone_before = self.read_until - tuning.expire_after;
        let is_there = |cursor: &Cursor| cursor.newest_sample.is_some_and(|newest| newest > gone_before);
        let any_is_there = self.cursors.iter().any(is_there);
        let new = Span::new(self.read_until, end);
        let left_out_before = &self.left_out;
        let left_out =
            LeftOut { sums: left_out_before.sums.clone().filter(|(_, until)| end < *until), ..LeftOut::default() };
        let is_present = self.has_caught_up && new.length() <= tuning.step;
        ingest.attend(engine.wants_buckets(), new.start);
        let mut read = Read {
            store,
            ingest,
            tuning,
            new,
            is_present,
            twins: None,
            samples: 0,
            newest: None,
            left_out,
            left_out_before,
        };
        let overlap = if self.has_caught_up { OVERLAP } else { 0 };
        let mut cursors = self.cursors.clone();
        for (preset, (cursor, census)) in cursors.iter_mut().zip(&mut self.censuses).enumerate() {
            let is_due = cursor.read_until.is_none_or(|time| end - time >= read.tuning.paced(DISCOVERY_INTERVAL));
            if is_there(cursor) || is_due || !any_is_there {
                // A store that fell silent may get the missing samples later.
                let silent_since = cursor.newest_sample.unwrap_or(Millis::MIN).max(new.start - read.tuning.window);
                let span = Span::new((silent_since.min(new.start) - overlap).max(self.start), end);
                let newest = read.preset(preset, census, span, until).await?;
                *cursor = Cursor { read_until: Some(end), newest_sample: cursor.newest_sample.max(newest) };
            }
        }
        let is_looking_back = matches!(read.ingest.focus(), Focus::These(_));
        if !is_looking_back && self.searched_at.is_none_or(|time| end - time >= MISNAMED_INTERVAL) {
            for preset in 0..cursors.len() {
                read.misnamed(preset, Span::new(new.start.max(end - read.tuning.window), end)).await;
            }
            self.searched_at = Some(end);
        }
        let Read { samples, left_out, .. } = read;
        // It was not for their length that the longer chunks were refused.
        if !left_out.values.is_subset(&self.left_out.values) {
            self.longest_chunk = LONGEST_CHUNK;
        }
        self.workers_queries.read(store, &mut self.pipeline, new).await;
        if !is_looking_back {
            self.read_owners(store, end).await;
        }
        (self.cursors, self.left_out, self.is_mid_read) = (cursors, left_out, false);
        self.has_caught_up = until - end < OVERLAP + self.pipeline.tuning.step;
        Ok(samples)
    }

    /// After a failure the routes keep the labels that they have, and it is soon tried again.
    async fn read_owners(&mut self, store: &impl History, end: Millis) {
        let Pipeline { ingest, tuning, .. } = &mut self.pipeline;
        if self.owners_due_at <= end {
            let selectors = Owners::selectors(&ingest.catalog().kubernetes_labels);
            let outcome = store.fetch(&selectors, Span::new(end - OWNERS_REACH, end), tuning.step, ingest).await;
            self.owners_due_at = end + tuning.paced(if outcome.is_ok() { OWNERS_INTERVAL } else { DISCOVERY_INTERVAL });
        }
    }
}
