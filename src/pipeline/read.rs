//! The queries that one chunk of one gateway takes.

use std::collections::BTreeSet;

use super::census::Census;
use crate::engine::Tuning;
use crate::ingest::{Focus, Ingest, PresetId, Role, Stretch, Sums};
use crate::model::time::{SECOND, to_duration};
use crate::model::{Choice, Matcher, Millis, Sample, Selector, Series, Sink, Span};
use crate::source::{History, SourceError};

/// A read waits for its sums for one part in this many of the time that it covers, and at least this long.
const SUMS_PATIENCE_PARTS: Millis = 3;
const LEAST_SUMS_PATIENCE: Millis = 2 * SECOND;

/// Every exporter has a start time, so the gateway's own are asked for by name. With more instances than this, one
/// restart that goes unseen is too small a part of the traffic to matter.
const MOST_START_TIMES: usize = 200;
/// Enough to find one with traffic.
const MOST_MISNAMED: usize = 10;

/// What a read went on without, and why.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    pub series: Option<String>,
    /// Those series' labels and values.
    pub values: BTreeSet<(String, String)>,
    /// With the time until which none is asked for.
    pub sums: Option<(String, Millis)>,
}

pub struct Read<'a, H> {
    pub store: &'a H,
    pub ingest: &'a mut Ingest,
    pub tuning: &'a Tuning,
    /// The part that has not been read before.
    pub new: Span,
    /// As in [`Stretch`].
    pub is_present: bool,
    /// As [`Ingest::twin_counts`], of the preset that is being read.
    pub twins: Option<(String, String)>,
    pub samples: i64,
    /// Of the preset that is being read.
    pub newest: Option<Millis>,
    pub left_out: LeftOut,
    pub left_out_before: &'a LeftOut,
}

impl<H> Sink for Read<'_, H> {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let is_used = self.ingest.accept(series, samples);
        self.samples += samples.len() as i64;
        if let Some((_, count)) = self.twins.as_ref().filter(|(responses, _)| *responses == series.name) {
            self.ingest.accept(&Series { name: count.into(), labels: series.labels.clone() }, samples);
            self.samples += samples.len() as i64;
        }
        self.newest = self.newest.max(samples.last().filter(|_| is_used).map(|sample| sample.time));
        is_used
    }
}

impl<H: History> Read<'_, H> {
    /// Returns the time of its newest sample. The reading will go on up to `until`.
    ///
    /// The counts of requests come first: they tell whether the gateway is there, and which routes to ask for.
    pub async fn preset(
        &mut self,
        id: PresetId,
        census: &mut Census,
        span: Span,
        until: Millis,
    ) -> Result<Option<Millis>, SourceError> {
        let (catalog, shard) = (self.ingest.catalog().clone(), self.ingest.focus().shard());
        let (preset, metrics) = (&catalog.presets()[id], catalog.presets()[id].metrics());
        let raw = |metric: &String, matchers: Vec<Matcher>| Selector::Raw(catalog.choice(id, metric.clone(), matchers));
        let owned = match self.ingest.focus() {
            Focus::These(_) if !catalog.is_timer(id) => self.ingest.matchers(id),
            _ if shard.is_whole() => Some(Vec::new()),
            _ => {
                let outcome =
                    census.update(self.store, (&catalog, id, shard), Span::new(span.start, until), self.tuning).await;
                self.tolerate(outcome).map(|()| census.matchers())?
            }
        };
        let Some(owned) = owned else { return Ok(None) };

        // A native histogram has the bare name, and so have a summary's quantiles.
        let no_quantile = [Matcher { label: "quantile".to_owned(), values: [String::new()].into() }];
        let native = preset.latency.iter().map(|one| raw(&one.metric.0, [&owned[..], &no_quantile].concat()));
        (self.newest, self.twins) = (None, self.ingest.twin_counts(id));
        let twin = self.twins.clone().map(|(_, count)| count);
        let counts = metrics.iter().filter(|(metric, role)| role.counts_requests() && Some(metric) != twin.as_ref());
        self.fetch(counts.map(|(metric, _)| raw(metric, owned.clone())).chain(native).collect(), span).await?;
        let matchers = match self.ingest.focus() {
            Focus::Named(_) | Focus::These(_) => self.ingest.matchers(id),
            _ => Some(owned),
        };
        let Some(matchers) = matchers.filter(|_| self.newest.is_some()) else { return Ok(None) };

        self.sums(id).await;
        let selectors = metrics.iter().filter(|(_, role)| !role.counts_requests()).flat_map(|(metric, role)| {
            let is_summed = *role == Role::LatencyBucket && self.ingest.is_summed(id);
            let each = if is_summed {
                self.ingest.timeout_buckets(id, &matchers, self.stretch())
            } else {
                vec![matchers.clone()]
            };
            let required = || {
                preset
                    .required_labels(*role)
                    .map(|(label, value)| Matcher { label: label.clone(), values: [value.clone()].into() })
            };
            let spares = *role == Role::LatencySum && self.ingest.is_summed(id);
            let select = |matchers: Vec<Matcher>| {
                let choice = catalog.choice(id, metric.clone(), matchers.into_iter().chain(required()).collect());
                Selector::Raw(Choice {
                    excluded: preset.plain_failures().into_iter().filter(|_| spares).collect(),
                    ..choice
                })
            };
            each.into_iter().map(select).collect::<Vec<_>>()
        });
        self.fetch(selectors.chain(self.start_times(id)).collect(), span).await?;
        self.ingest.withhold(id, &self.left_out.values, span.end);
        Ok(self.newest)
    }

    fn stretch(&self) -> Stretch<'_> {
        Stretch { span: self.new, is_present: self.is_present, tuning: self.tuning }
    }

    fn start_times(&self, id: PresetId) -> Option<Selector> {
        let metric = self.ingest.catalog().presets()[id].start_time.as_ref()?.0.clone();
        let values = Some(self.ingest.addresses(id)).filter(|all| (1..=MOST_START_TIMES).contains(&all.len()))?;
        let matchers = vec![Matcher { label: "instance".to_owned(), values }];
        Some(Selector::Raw(Choice { metric, matchers, ..Choice::default() }))
    }

    /// Shows the ingest some of the metrics that count this preset's requests under a wrong name.
    pub async fn misnamed(&mut self, id: PresetId, span: Span) {
        let Some(misnamed) = self.ingest.catalog().presets()[id].setup.misnamed.clone() else { return };
        let names = self.store.metric_names(misnamed.metrics.text(), span).await.unwrap_or_default();
        let raw = |metric| Selector::Raw(Choice { metric, ..Choice::default() });
        let selectors: Vec<_> =
            names.into_iter().filter(|name| misnamed.metrics.matches(name)).take(MOST_MISNAMED).map(raw).collect();
        // No verdict depends on it, and some stores take no pattern for a name.
        _ = self.store.fetch(&selectors, span, self.tuning.step, self.ingest).await;
    }

    async fn fetch(&mut self, selectors: Vec<Selector>, span: Span) -> Result<(), SourceError> {
        let outcome = self.store.fetch(&selectors, span, self.tuning.step, self).await;
        self.tolerate(outcome)
    }

    /// Series are left out only once they have been refused in a chunk that could be no shorter.
    fn tolerate(&mut self, outcome: Result<(), SourceError>) -> Result<(), SourceError> {
        match outcome {
            Err(SourceError::Incomplete(said, values))
                if self.new.length() <= self.tuning.step || values.is_subset(&self.left_out_before.values) =>
            {
                self.left_out.series = Some(said);
                self.left_out.values.extend(values);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Verdicts can do without these, so a failure costs only the next window's histograms.
    async fn sums(&mut self, id: PresetId) {
        let (catalog, window) = (self.ingest.catalog().clone(), self.tuning.window);
        for request in self.ingest.sum_requests(id, self.stretch()) {
            let mut sums = Sums::new(&request, &catalog);
            if self.left_out.sums.is_none() {
                let patience = (self.new.length() / SUMS_PATIENCE_PARTS).max(LEAST_SUMS_PATIENCE);
                let asked = self.store.fetch(&request.selectors, request.span, window, &mut sums);
                let too_slow = |_| Err(SourceError::Unavailable("the store is slow to add them up".to_owned()));
                match tokio::time::timeout(to_duration(patience), asked).await.unwrap_or_else(too_slow) {
                    Ok(()) | Err(SourceError::Incomplete(..)) => {}
                    Err(error) => {
                        let said = format!("latency histograms are left out for now: {error}");
                        (self.left_out.sums, sums) =
                            (Some((said, self.new.end + window)), Sums::new(&request, &catalog));
                    }
                }
            }
            self.ingest.take_sums(sums, window);
        }
    }
}
