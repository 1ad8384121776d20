//! Latency histograms that the store has added up, for fleets whose buckets are too many to read one by one.
//!
//! A histogram's shape changes slowly, so each route's is asked for once in a window, and the routes take turns.
//! What cannot wait is the share of replies that came after the client's timeout. For that, the one or two buckets
//! next to the timeout are still read at every scrape.
//!
//! A store's cost goes by the series that it touches, and hardly by their samples. So in the present, a route that is
//! at ease has its turn only once in a variability window, and no bucket read besides.

use std::collections::{BTreeMap, BTreeSet};

use super::buckets::Buckets;
use super::catalog::{Catalog, PresetId};
use super::directory::{self, Directory, Entry};
use super::fingerprint::{self, bucket_bound};
use super::metric::Role;
use super::pattern::spellings;
use super::registry::Registry;
use crate::engine::Tuning;
use crate::model::{Histogram, Matcher, Millis, Outcome, RouteId, Sample, Selector, Series, Sink, Span};

/// So that no query takes the store more than a second or two.
const ROUTES_PER_REQUEST: usize = 500;
/// Naming this many of the routes costs more than reading the others too.
const NEARLY_ALL_PERCENT: usize = 90;

/// The time that is being read for the first time.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub span: Span,
    /// Whether it is the newest step alone, so that the engine has seen all before it.
    pub is_present: bool,
    pub tuning: &'a Tuning,
}

impl Stretch<'_> {
    fn passes_over(&self, route: &Entry) -> bool {
        self.is_present && route.attended_at < self.span.end - self.tuning.window
    }
}

/// Queries for some routes' histograms, each of a window that ends at the span's end or whole windows before.
pub struct SumRequest {
    pub selectors: Vec<Selector>,
    pub span: Span,
    preset: PresetId,
    routes: BTreeSet<RouteId>,
}

#[derive(Debug)]
pub struct Summed {
    pub route: RouteId,
    pub span: Span,
    pub histogram: Histogram,
    pub is_timer: bool,
}

/// The answers to one request, as they come in.
pub struct Sums<'a> {
    request: &'a SumRequest,
    catalog: &'a Catalog,
    /// By route, time and copy.
    parts: BTreeMap<(RouteId, Millis), BTreeMap<u64, Totals>>,
    /// A histogram that is both classic and native gives some series twice.
    seen: BTreeSet<u64>,
}

#[derive(Default)]
struct Totals {
    sum: f64,
    buckets: Buckets,
    /// The `le` of each bound, by its bits.
    spellings: BTreeMap<u64, Box<str>>,
}

impl Totals {
    fn count(&self) -> f64 {
        self.buckets.total().unwrap_or(0.0)
    }

    /// The `le` of the bound at the timeout, or else of those on either side of it.
    fn bounds_next_to(&self, timeout_seconds: f64, unit_seconds: f64) -> Vec<Box<str>> {
        let finite = self.buckets.bounds().filter(|bound| bound.is_finite());
        let below = finite.clone().filter(|bound| bound * unit_seconds <= timeout_seconds).last();
        let above = finite.clone().find(|bound| bound * unit_seconds >= timeout_seconds);
        let bounds = below.into_iter().chain(above.filter(|&above| Some(above) != below));
        bounds.filter_map(|bound| self.spellings.get(&bound.to_bits()).cloned()).collect()
    }
}

impl<'a> Sums<'a> {
    pub fn new(request: &'a SumRequest, catalog: &'a Catalog) -> Self {
        Self { request, catalog, parts: BTreeMap::new(), seen: BTreeSet::new() }
    }
}

impl Sink for Sums<'_> {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let (id, bound) = (self.request.preset, bucket_bound(series).zip(series.label("le")));
        let preset = &self.catalog.presets()[id];
        let is_wanted = (bound.is_some() || series.name.ends_with("_sum"))
            && preset.admits(series)
            && preset.outcome_of(Role::LatencyBucket, series).is_none_or(Outcome::is_success);
        let naming = self.catalog.name(id, series).filter(|naming| self.request.routes.contains(&naming.id));
        let Some(naming) = naming.filter(|_| is_wanted && self.seen.insert(fingerprint::of_series(series))) else {
            return false;
        };
        let view = self.catalog.view(id, series);
        for sample in samples.iter().filter(|sample| sample.value.is_finite()) {
            let totals = self.parts.entry((naming.id.clone(), sample.time)).or_default().entry(view).or_default();
            match bound {
                Some((bound, le)) => {
                    totals.buckets.add(bound, sample.value);
                    totals.spellings.entry(bound.to_bits()).or_insert_with(|| le.into());
                }
                None => totals.sum += sample.value,
            }
        }
        true
    }
}

pub fn requests(registry: &Registry, id: PresetId, reading: Stretch<'_>) -> Vec<SumRequest> {
    let (Span { start, end }, &Tuning { step, window, variability_window, .. }) = (reading.span, reading.tuning);
    let preset = &registry.catalog.presets()[id];
    let Some(latency) = preset.latency.as_ref().filter(|_| registry.is_summed(id)) else { return Vec::new() };
    let is_due = |entry: &&Entry| {
        let period = if reading.passes_over(entry) { variability_window } else { window };
        let turns = period / step;
        let has_turn = end - start == step && i64::from(entry.number) % turns == end / step % turns;
        has_turn || entry.summed_until.is_none_or(|time| end - time >= period)
    };
    let due: Vec<_> = directory::by_naming(registry.directory.routes_of(id).filter(is_due)).collect();
    let own = registry.copy_labels.iter().cloned().chain(["le".to_owned()]);
    let by: BTreeSet<String> =
        own.chain(registry.catalog.placing_labels(id)).chain(spellings(preset.outcome_labels())).collect();
    let request = |routes: &[&Entry]| {
        let matchers = directory::matchers(routes.iter().copied())?;
        let selector = |suffix| Selector::Increase {
            of: registry.catalog.choice(id, format!("{}{suffix}", latency.metric.0), matchers.clone()),
            by: by.iter().cloned().collect(),
        };
        Some(SumRequest {
            selectors: ["_bucket", "_sum", ""].map(selector).into(),
            span: Span::new(start, end),
            preset: id,
            routes: routes.iter().map(|entry| entry.profile.id.clone()).collect(),
        })
    };
    due.iter().flat_map(|alike| alike.chunks(ROUTES_PER_REQUEST)).filter_map(request).collect()
}

/// Gives the histograms, and tells the routes which buckets to read at every scrape.
pub fn finish(Sums { request, parts, catalog, .. }: Sums<'_>, registry: &mut Registry, window: Millis) -> Vec<Summed> {
    let mut summed = Vec::new();
    let unit_seconds = catalog.presets()[request.preset].latency.as_ref().map_or(1.0, |one| one.unit.seconds);
    for route in &request.routes {
        registry.directory.get_mut(route).into_iter().for_each(|entry| entry.summed_until = Some(request.span.end));
    }
    for ((route, time), copies) in parts {
        let fullest = copies.into_values().max_by(|a, b| a.count().total_cmp(&b.count()));
        let Some((entry, totals)) = registry.directory.get_mut(&route).zip(fullest) else { continue };
        let timeout = entry.profile.settings.client_timeout_seconds;
        let bounds = timeout.map(|timeout| totals.bounds_next_to(timeout, unit_seconds)).unwrap_or_default();
        if std::mem::replace(&mut entry.timeout_bounds, bounds) != entry.timeout_bounds {
            registry.reconsider_unwanted();
        }
        let (span, is_timer) = (Span::new(time - window, time), catalog.is_timer(request.preset));
        let histogram = totals.buckets.histogram(totals.sum * unit_seconds, unit_seconds, &mut Default::default());
        let histogram = histogram.filter(|_| totals.count() > 0.0);
        summed.extend(histogram.map(|histogram| Summed { route, span, histogram, is_timer }));
    }
    summed
}

/// For each set of bounds, the matchers that find them on the routes that need them. `all` find every route.
pub fn timeout_buckets(
    directory: &Directory,
    id: PresetId,
    all: &[Matcher],
    reading: Stretch<'_>,
) -> Vec<Vec<Matcher>> {
    let mut groups: BTreeMap<&[Box<str>], Vec<&Entry>> = BTreeMap::new();
    for entry in directory.routes_of(id) {
        groups.entry(if reading.passes_over(entry) { &[] } else { &entry.timeout_bounds }).or_default().push(entry);
    }
    let routes: usize = groups.values().map(Vec::len).sum();
    let find = |(bounds, group): (&[Box<str>], Vec<&Entry>)| {
        // Prometheus 3 stores the bound 1 as 1.0, so across an upgrade there are both.
        let spelled = |le: &str| [le.to_owned(), le.strip_suffix(".0").map_or(format!("{le}.0"), str::to_owned)];
        let le = Matcher { label: "le".to_owned(), values: bounds.iter().flat_map(|le| spelled(le)).collect() };
        let named = match 100 * group.len() >= NEARLY_ALL_PERCENT * routes {
            true => vec![all.to_vec()],
            false => directory::by_naming(group.into_iter())
                .filter_map(|alike| directory::matchers(alike.into_iter()))
                .collect(),
        };
        named.into_iter().map(move |named| named.into_iter().chain([le.clone()]).collect())
    };
    groups.into_iter().filter(|(bounds, _)| !bounds.is_empty()).flat_map(find).collect()
}
