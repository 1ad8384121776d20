//! Follows a store through time, for replays and live runs alike.

use std::collections::HashMap;
use std::sync::Arc;

use super::look_back::last_good_periods;
use super::read::LeftOut;
use super::reader::{Reach, Reader};
use super::steps::Pipeline;
use crate::engine::Tuning;
use crate::ingest::Catalog;
use crate::model::time::HOUR;
use crate::model::words::count;
use crate::model::{Lesson, Millis, RouteId, Selector, Snapshot, Span};
use crate::source::{History, SourceError};

/// More would make the queries that name them too long.
const ROUTES_PER_SEARCH: usize = 250;

/// Lessons survive if the daemon was down for less than this.
const RECALL: Millis = 24 * HOUR;

pub struct Follower<H> {
    store: H,
    reader: Reader,
    reach: Reach,
    /// The routes that want history and have had their search, each with when it may have another.
    searched: HashMap<RouteId, Millis>,
}

impl<H: History> Follower<H> {
    pub fn new(store: H, pipeline: Pipeline, reach: Reach) -> Self {
        Self { store, reader: Reader::new(pipeline, reach.most_raw_histograms), reach, searched: HashMap::new() }
    }

    /// Goes on from the same step, as [`Pipeline::reconfigure`] does.
    pub fn reconfigure(&mut self, store: H, catalog: Arc<Catalog>, tuning: Tuning, reach: Reach) {
        (self.store, self.reach, self.reader.most_raw_histograms) = (store, reach, reach.most_raw_histograms);
        self.reader.reconfigure(catalog, tuning);
    }

    pub fn store(&self) -> &H {
        &self.store
    }

    /// Whether some shard has routes, though this one may have none.
    pub fn has_seen_fleet(&self) -> bool {
        self.reader.has_seen_fleet()
    }

    /// Whether the store refuses some route's series even when they are asked for alone.
    pub fn is_incomplete(&self) -> bool {
        self.reader.left_out.series.is_some()
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.reader.pipeline
    }

    /// Each `workers_query` that failed when it was last asked, and why.
    pub fn failing_queries(&self) -> impl Iterator<Item = (&String, &SourceError)> {
        self.reader.workers_queries.failing()
    }

    /// What is being left out, and why.
    pub fn hints(&self) -> Vec<String> {
        let queries = self.failing_queries().map(|(query, error)| format!("workers_query {query:?} failed: {error}"));
        self.pipeline().hints().into_iter().chain(queries).chain(self.left_out()).collect()
    }

    /// What the store refused in the last read.
    pub fn left_out(&self) -> impl Iterator<Item = String> {
        let LeftOut { series, sums, .. } = self.reader.left_out.clone();
        series.into_iter().chain(sums.map(|(said, _)| said))
    }

    pub fn into_pipeline(self) -> Pipeline {
        self.reader.pipeline
    }

    /// Reads back what earlier runs had learned by `time`. Without it those lessons are only learned again.
    pub async fn recall(&mut self, time: Millis) -> Result<(), SourceError> {
        let pipeline = &mut self.reader.pipeline;
        let selectors: Vec<_> = Lesson::metrics().map(|metric| Selector::Last { metric }).collect();
        self.store.fetch(&selectors, Span::new(time - RECALL, time), pipeline.tuning.step, &mut pipeline.ingest).await
    }

    /// After a long outage, catching up on more than a fresh start would read is only a delay.
    /// And after a clock has been set far back, waiting for it would be blindness.
    pub fn limit_backlog(&mut self, until: Millis) {
        let Pipeline { ingest, tuning, time, .. } = self.pipeline();
        if time - until > tuning.window {
            let fresh = Pipeline::new(ingest.catalog().clone(), ingest.focus().clone(), *tuning, 0);
            self.reader = Reader::new(fresh, self.reach.most_raw_histograms);
        }
        self.reader.skip_to(until - self.reach.backfill);
    }

    /// Leaves out the steps up to `time`, and the samples too.
    pub fn skip_to(&mut self, time: Millis) {
        self.reader.skip_to(time);
    }

    /// The next step's snapshot, or `None` if that is after `until`.
    pub async fn next(&mut self, until: Millis) -> Result<Option<Snapshot>, SourceError> {
        let snapshot = self.reader.next(&self.store, until).await?;
        if snapshot.is_some() {
            self.look_back().await;
        }
        Ok(snapshot)
    }

    /// Until a search succeeds the route stays `degraded`, and says that it knows no good period.
    async fn look_back(&mut self) {
        let Pipeline { engine, time: now, tuning, .. } = &self.reader.pipeline;
        self.searched.retain(|route, again| {
            now < again && engine.memory(route).is_some_and(|memory| !memory.knows_a_good_period())
        });
        let wanting = engine.wants_history().filter(|route| !self.searched.contains_key(route));
        let due: Vec<RouteId> = wanting.take(ROUTES_PER_SEARCH).cloned().collect();
        let again = match last_good_periods(&self.store, &self.reader.pipeline, &due, self.reach).await {
            Ok(found) => {
                found.into_iter().for_each(|(route, memory)| self.reader.pipeline.engine.adopt(&route, memory));
                Millis::MAX
            }
            Err(error) => {
                tracing::warn!("cannot look back for a good period of {}: {error}", count(due.len(), "route"));
                now + tuning.window
            }
        };
        self.searched.extend(due.into_iter().map(|route| (route, again)));
    }
}
