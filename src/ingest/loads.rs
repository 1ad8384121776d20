//! Each route's served load over days, from sums that the store makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::catalog::{Catalog, PresetId};
use super::fingerprint;
use super::metric::Role;
use super::pattern::spellings;
use super::registry::Registry;
use crate::model::time::{MINUTE, seconds};
use crate::model::{LoadCurve, Millis, Outcome, RouteId, RouteProfile, Sample, Selector, Series, Sink, Span};

/// A week of steps. Over a longer time, each point of a curve is the busiest of several.
const MOST_POINTS: Millis = 2016;

#[derive(Debug)]
pub struct Loads {
    catalog: Arc<Catalog>,
    /// The presets that are there, each with the role of the metrics that count its replies.
    presets: Vec<(PresetId, Role)>,
    copy_labels: Vec<String>,
    are_summed: bool,
    blank: LoadCurve,
    curves: BTreeMap<RouteId, (Arc<RouteProfile>, LoadCurve)>,
    chunk: Span,
    /// The chunk's requests in each step, for each copy of a route's series.
    counts: HashMap<(RouteId, u64), Vec<f64>>,
    seen: HashSet<u64>,
}

impl Loads {
    /// A peak is the busiest stretch of this length.
    pub const STEP: Millis = 5 * MINUTE;

    /// For the gateways that `registry` has seen, over a whole number of steps.
    pub(super) fn new(registry: &Registry, span: Span, are_summed: bool) -> Self {
        let catalog = registry.catalog.clone();
        let is_there = |&id: &PresetId| !catalog.is_timer(id) && registry.directory.routes_of(id).next().is_some();
        let role = |id: PresetId| match catalog.presets()[id].responses.is_empty() {
            true => (id, Role::LatencyCount),
            false => (id, Role::Responses),
        };
        let spacing = Self::STEP * ((span.length() - 1) / (Self::STEP * MOST_POINTS) + 1);
        let rates = vec![f32::NAN; ((span.length() + spacing - 1) / spacing) as usize];
        Self {
            presets: (0..catalog.presets().len()).filter(is_there).map(role).collect(),
            catalog,
            copy_labels: registry.copy_labels.iter().cloned().collect(),
            are_summed,
            blank: LoadCurve { start: span.start, spacing, rates },
            curves: BTreeMap::new(),
            chunk: Span::default(),
            counts: HashMap::default(),
            seen: HashSet::default(),
        }
    }

    /// Begins on a whole number of steps, and says what to give it for them.
    pub fn ask(&mut self, chunk: Span) -> (Vec<Selector>, Span) {
        (self.chunk, self.counts, self.seen) = (chunk, HashMap::default(), HashSet::default());
        let of_preset = |&(id, role): &(PresetId, Role)| {
            let preset = &self.catalog.presets()[id];
            let labels = self.catalog.placing_labels(id).into_iter().chain(spellings(preset.outcome_labels()));
            let by: BTreeSet<String> = labels.chain(self.copy_labels.iter().cloned()).collect();
            let counters = preset.metrics().into_iter().filter(|&(_, own)| own == role).map(|(metric, _)| metric);
            // A native histogram has the bare name.
            let native = preset.latency.iter().filter(|_| role == Role::LatencyCount).map(|one| one.metric.0.clone());
            let select = |metric| match self.catalog.choice(id, metric, Vec::new()) {
                of if self.are_summed => Selector::Increase { of, by: by.iter().cloned().collect() },
                of => Selector::Raw(of),
            };
            counters.chain(native).map(select).collect::<Vec<_>>()
        };
        // A rise is known only from the samples on both sides of it.
        let reach = if self.are_summed { 0 } else { Self::STEP };
        (self.presets.iter().flat_map(of_preset).collect(), Span::new(chunk.start - reach, chunk.end + reach))
    }

    /// Once the chunk is whole. Of several copies, the fullest counts.
    pub fn close_chunk(&mut self) {
        for ((route, _), counts) in self.counts.drain() {
            let Some((_, curve)) = self.curves.get_mut(&route) else { continue };
            for (count, step) in counts.into_iter().zip(0..) {
                let place = (self.chunk.start + step * Self::STEP - curve.start) / curve.spacing;
                let rate = (count / seconds(Self::STEP)) as f32;
                curve.rates.get_mut(place as usize).into_iter().for_each(|most| *most = most.max(rate));
            }
        }
    }

    /// The curves all begin where the first of them has data.
    pub fn finish(self) -> Vec<(Arc<RouteProfile>, LoadCurve)> {
        let mut all: Vec<_> = self.curves.into_values().filter(|(_, curve)| curve.peak().is_some()).collect();
        let first_known = |curve: &LoadCurve| curve.rates.iter().position(|rate| rate.is_finite());
        let empty = all.iter().filter_map(|(_, curve)| first_known(curve)).min().unwrap_or(0);
        for (_, curve) in &mut all {
            curve.rates.drain(..empty);
            curve.start += empty as Millis * curve.spacing;
        }
        all
    }

    /// Each stretch of time with the requests in it.
    fn rises(&self, samples: &[Sample]) -> Vec<(Span, f64)> {
        let rise = |pair: &[Sample]| {
            let since_reset = if pair[1].value < pair[0].value { 0.0 } else { pair[0].value };
            (Span::new(pair[0].time, pair[1].time), pair[1].value - since_reset)
        };
        match self.are_summed {
            true => samples.iter().map(|sum| (Span::new(sum.time - Self::STEP, sum.time), sum.value)).collect(),
            false => samples.windows(2).map(rise).filter(|(span, _)| span.length() <= Self::STEP).collect(),
        }
    }
}

impl Sink for Loads {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let (catalog, chunk) = (self.catalog.clone(), self.chunk);
        let readers = catalog.readers(&series.name).iter().filter(|reader| self.presets.contains(reader));
        let mut readers = readers.filter(|&&(id, _)| catalog.presets()[id].admits(series));
        let Some((id, role, naming)) = readers.find_map(|&(id, role)| Some((id, role, catalog.name(id, series)?)))
        else {
            return false;
        };
        let is_left_out = catalog.ignores(&naming.id, naming.namespace.as_deref())
            || (self.curves.len() >= catalog.limits.routes && !self.curves.contains_key(&naming.id));
        // A histogram that is both classic and native gives its count twice.
        if is_left_out || !self.seen.insert(fingerprint::of_series(series)) {
            return false;
        }
        let new = || (Arc::new(catalog.profile(id, &naming, series)), self.blank.clone());
        self.curves.entry(naming.id.clone()).or_insert_with(new);

        let outcome = catalog.presets()[id].outcome_of(role, series);
        let is_served = outcome.is_none_or(|outcome| outcome.is_success() || outcome == Outcome::Unknown);
        let (rises, steps) = (self.rises(samples), chunk.length() / Self::STEP);
        let counts = self.counts.entry((naming.id, catalog.view(id, series)));
        let counts = counts.or_insert_with(|| vec![f64::NAN; steps as usize]);
        for (span, rise) in rises.into_iter().filter(|(span, rise)| span.length() > 0 && *rise >= 0.0) {
            let [first, last] = [span.start, span.end - 1].map(|time| (time - chunk.start).div_euclid(Self::STEP));
            for step in first.max(0)..=last.min(steps - 1) {
                let start = chunk.start + step * Self::STEP;
                let share = (span.end.min(start + Self::STEP) - span.start.max(start)) as f64 / span.length() as f64;
                let count = &mut counts[step as usize];
                *count = count.max(0.0) + if is_served { share * rise } else { 0.0 };
            }
        }
        true
    }
}
