//! Asks each `workers_query`. One that fails or is slow costs its routes their utilization, and nothing more.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use tokio::time::{Instant, timeout_at};

use super::steps::Pipeline;
use crate::model::time::seconds;
use crate::model::words::duration;
use crate::model::{Selector, Span};
use crate::source::{History, Recording, SourceError};

/// Together the queries may take this share of the time that they cover, so that the verdicts never fall behind.
const TIME_SHARE: f64 = 2.0 / 3.0;
const LEAST_SECONDS: f64 = 5.0;
const CONCURRENT_QUERIES: usize = 4;
/// One that has failed is left alone for this many times as long as it took, which spares the store and the others.
const REST_FACTOR: u32 = 10;

#[derive(Debug, Default)]
pub struct WorkersQueries {
    /// Each with why, and when to ask it again.
    failing: BTreeMap<String, (SourceError, Instant)>,
}

impl WorkersQueries {
    pub fn failing(&self) -> impl Iterator<Item = (&String, &SourceError)> {
        self.failing.iter().map(|(query, (error, _))| (query, error))
    }

    pub async fn read(&mut self, store: &impl History, pipeline: &mut Pipeline, span: Span) {
        let (catalog, step, now) = (pipeline.ingest.catalog().clone(), pipeline.tuning.step, Instant::now());
        let allowed_seconds = (TIME_SHARE * seconds(span.length())).max(LEAST_SECONDS);
        let deadline = now + Duration::from_secs_f64(allowed_seconds);
        let too_slow = |_| SourceError::Unavailable(format!("no answer within {}", duration(allowed_seconds)));
        let ask = async |query| {
            let (selectors, asked_at) = ([Selector::Workers { query: str::to_owned(query) }], Instant::now());
            // A reply says only at its end whether it was whole.
            let mut answer = Recording::default();
            let fetch = store.fetch(&selectors, span, step, &mut answer);
            let outcome = match store.evaluates() {
                true => timeout_at(deadline, fetch).await.map_err(too_slow).flatten(),
                false => fetch.await,
            };
            (query, outcome.map(|()| answer), asked_at.elapsed())
        };
        let mut due = catalog.workers_queries();
        due.retain(|&query| self.failing.get(query).is_none_or(|(_, rests_until)| *rests_until <= now));
        let mut answers = stream::iter(due).map(ask).buffer_unordered(CONCURRENT_QUERIES);
        while let Some((query, outcome, taken)) = answers.next().await {
            match outcome {
                Ok(answer) => {
                    answer.give_all(&mut pipeline.ingest);
                    self.failing.remove(query);
                }
                Err(error) => _ = self.failing.insert(query.to_owned(), (error, Instant::now() + REST_FACTOR * taken)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::config::{Config, Layer};
    use crate::ingest::Focus;
    use crate::model::{Millis, Sink};

    /// Never answers the query `hang`.
    #[derive(Default)]
    struct Store {
        asked: RefCell<Vec<String>>,
    }

    impl History for Store {
        async fn fetch(&self, selectors: &[Selector], _: Span, _: Millis, _: &mut dyn Sink) -> Result<(), SourceError> {
            let [Selector::Workers { query }] = selectors else { panic!("{selectors:?}") };
            self.asked.borrow_mut().push(query.clone());
            if query == "hang" { std::future::pending().await } else { Ok(()) }
        }

        fn evaluates(&self) -> bool {
            true
        }
    }

    #[tokio::test]
    async fn a_query_that_hangs_is_cut_off_and_left_alone_while_the_others_go_on() {
        let layer = Layer::yaml("test", "routes: [{workers_query: hang}, {workers_query: up}]").unwrap();
        let config = Config::from_layers(vec![layer]).unwrap();
        let mut pipeline = Pipeline::new(config.catalog, Focus::All, config.tuning, 0);
        let (store, mut queries) = (Store::default(), WorkersQueries::default());
        for _ in 0..2 {
            queries.read(&store, &mut pipeline, Span::new(0, 1000)).await;
        }
        assert_eq!(*store.asked.borrow(), ["hang", "up", "up"]);
        let failing: Vec<_> = queries.failing().map(|(query, error)| format!("{query}: {error}")).collect();
        assert_eq!(failing, ["hang: no answer within 5 s"]);
    }
}
