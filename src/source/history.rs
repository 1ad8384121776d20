//! What is asked of a store.

use std::collections::BTreeSet;

use super::error::SourceError;
use crate::model::{Millis, Selector, Sink, Span};

/// A store that can be asked about the past.
pub trait History {
    /// Gives `sink` at least the selected samples in `span`. Queries are evaluated every `step`. After an error it may
    /// have been given any part of them.
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError>;

    /// The values that `label` has on `metric` in `span`, and perhaps others. Only if it [`Self::evaluates`].
    async fn label_values(&self, _metric: &str, _label: &str, _span: Span) -> Result<BTreeSet<String>, SourceError> {
        Ok(BTreeSet::new())
    }

    /// The names of the metrics in `span` that match this regular expression, and perhaps others.
    async fn metric_names(&self, _pattern: &str, _span: Span) -> Result<BTreeSet<String>, SourceError> {
        Ok(BTreeSet::new())
    }

    /// Whether it answers the selectors that add series up.
    fn evaluates(&self) -> bool {
        false
    }

    /// How many copies of the data there are to turn to.
    fn replicas(&self) -> usize {
        1
    }

    /// Says how a whole round of queries has gone, which sets how long the replica is then left alone.
    fn note_read(&self, _has_succeeded: bool) {}

    /// Turns to another replica, and says whether there was one that may be asked.
    fn fail_over(&self) -> bool {
        false
    }

    /// A time before which there is no sample later than `after`. `None` if there is no such sample at all.
    fn next_sample(&self, after: Millis) -> Option<Millis> {
        Some(after)
    }
}

impl<H: History> History for &H {
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        (*self).fetch(selectors, span, step, sink).await
    }

    async fn label_values(&self, metric: &str, label: &str, span: Span) -> Result<BTreeSet<String>, SourceError> {
        (*self).label_values(metric, label, span).await
    }

    async fn metric_names(&self, pattern: &str, span: Span) -> Result<BTreeSet<String>, SourceError> {
        (*self).metric_names(pattern, span).await
    }

    fn evaluates(&self) -> bool {
        (*self).evaluates()
    }

    fn replicas(&self) -> usize {
        (*self).replicas()
    }

    fn note_read(&self, has_succeeded: bool) {
        (*self).note_read(has_succeeded);
    }

    fn fail_over(&self) -> bool {
        (*self).fail_over()
    }

    fn next_sample(&self, after: Millis) -> Option<Millis> {
        (*self).next_sample(after)
    }
}
