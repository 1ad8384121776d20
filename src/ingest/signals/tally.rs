//! One workload's series, added up step by step, and the signals that they amount to.

use std::sync::Arc;

use super::slots::{Reading, Slots};
use crate::ingest::exporter::{Exporter, Measure};
use crate::model::{Autoscaler, Bottleneck, Cache, Millis, Replicas, Resource, Restarts, Signals, Span};

/// A pod has a few containers and pools. Past this many lines, a label that names them has exploded.
const MOST_LINES: usize = 256;

/// One pool or container of one exporter.
#[derive(Clone, Debug, PartialEq)]
struct Part {
    exporter: usize,
    name: Arc<str>,
    is_shared: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    sum: f32,
    series: u32,
}

#[derive(Debug)]
struct Line {
    part: Part,
    measure: Measure,
    cells: Vec<Cell>,
}

#[derive(Debug)]
pub struct Tally {
    workload: Arc<str>,
    slots: Slots,
    lines: Vec<Line>,
    /// For each step, the longest among its counters.
    intervals: Vec<Millis>,
}

impl Tally {
    pub fn new(workload: Arc<str>, slots: Slots) -> Self {
        Self { workload, slots, lines: Vec::new(), intervals: vec![0; slots.count] }
    }

    /// `filled` has a bit for each step that a copy of the series has already given.
    pub fn add(
        &mut self,
        (exporter, name, is_shared): (usize, &str, bool),
        measure: Measure,
        readings: impl Iterator<Item = Reading>,
        filled: &mut u64,
    ) {
        let is_own = |line: &Line| {
            (line.measure, line.part.exporter, &*line.part.name, line.part.is_shared)
                == (measure, exporter, name, is_shared)
        };
        let place = self.lines.iter().position(is_own).unwrap_or(self.lines.len());
        if place == self.lines.len() && place < MOST_LINES {
            let part = Part { exporter, name: name.into(), is_shared };
            self.lines.push(Line { part, measure, cells: vec![Cell::default(); self.slots.count] });
        }
        let (Some(line), taken) = (self.lines.get_mut(place), *filled) else { return };
        // Exporters write -1 for what they cannot tell, and a size of 0 for no limit.
        let least = if measure == Measure::Size { f64::MIN_POSITIVE } else { 0.0 };
        for Reading { slots, value, interval } in
            readings.filter(|one| (least..f64::from(f32::MAX)).contains(&one.value))
        {
            for slot in slots.filter(|slot| taken >> slot & 1 == 0) {
                *filled |= 1 << slot;
                line.cells[slot] =
                    Cell { sum: line.cells[slot].sum + value as f32, series: line.cells[slot].series + 1 };
                self.intervals[slot] = self.intervals[slot].max(if measure.is_counter() { interval } else { 0 });
            }
        }
    }

    /// For each step at which anything is known.
    pub fn finish(mut self, exporters: &[Exporter]) -> Vec<Arc<Signals>> {
        // Replies come in any order.
        self.lines.sort_by(|a, b| (a.part.exporter, &a.part.name).cmp(&(b.part.exporter, &b.part.name)));
        (0..self.slots.count).filter_map(|slot| Step { tally: &self, slot }.signals(exporters)).map(Arc::new).collect()
    }
}

#[derive(Clone, Copy)]
struct Step<'a> {
    tally: &'a Tally,
    slot: usize,
}

impl<'a> Step<'a> {
    fn cells(self, measure: Measure) -> impl Iterator<Item = (&'a Part, Cell)> {
        let lines = self.tally.lines.iter().filter(move |line| line.measure == measure);
        lines.map(move |line| (&line.part, line.cells[self.slot])).filter(|(_, cell)| cell.series > 0)
    }

    fn total(self, measure: Measure) -> Option<f64> {
        self.cells(measure).map(|(_, cell)| f64::from(cell.sum)).reduce(|a, b| a + b)
    }

    fn signals(self, exporters: &[Exporter]) -> Option<Signals> {
        let (Tally { workload, slots, intervals, lines }, slot) = (self.tally, self.slot);
        let count = self.total(Measure::Restarts).unwrap_or(0.0);
        let out_of_memory = self.total(Measure::OutOfMemory).unwrap_or(0.0).min(count);
        let mut parts: Vec<&Part> = lines.iter().map(|line| &line.part).collect();
        parts.dedup();
        let resource = |part: &&Part| self.resource(part, exporters[part.exporter].resource?);
        let mut resources: Vec<_> = parts.iter().filter_map(resource).collect();
        // A round holds twenty steps of a thousand workloads.
        resources.shrink_to_fit();
        let signals = Signals {
            span: Span::new(slots.time(slot) - slots.step, slots.time(slot)),
            scrape_interval: intervals[slot],
            workload: workload.clone(),
            replicas: self.replicas(),
            restarts: lines
                .iter()
                .any(|line| line.measure == Measure::Restarts)
                .then_some(Restarts { count, out_of_memory }),
            cache: self.cache(),
            resources,
        };
        (signals.replicas.is_some() || signals.cache.is_some() || !signals.resources.is_empty()).then_some(signals)
    }

    fn replicas(self) -> Option<Replicas> {
        let requested = self.cells(Measure::Requested).map(|(_, cell)| mean(cell)).reduce(|a, b| a + b);
        let target_cores =
            requested.zip(self.total(Measure::TargetPercent)).map(|(cores, percent)| cores * percent / 100.0);
        Some(Replicas {
            ready: self.total(Measure::Ready)?,
            wanted: self.total(Measure::Wanted),
            is_rolling_out: self
                .total(Measure::Updated)
                .is_some_and(|updated| Some(updated) < self.total(Measure::Existing)),
            autoscaler: self
                .total(Measure::MostReplicas)
                .map(|most_replicas| Autoscaler { most_replicas, target_cores }),
        })
    }

    /// Some caches count only their hits, and would make the others' ratio look better.
    fn cache(self) -> Option<Cache> {
        let counts_misses = |part: &Part| self.cells(Measure::Misses).any(|(other, _)| other == part);
        let hits = self.cells(Measure::Hits).filter(|(part, _)| counts_misses(part));
        let hit_rate = hits.map(|(_, cell)| f64::from(cell.sum)).reduce(|a, b| a + b)?;
        Some(Cache { hit_rate, miss_rate: self.total(Measure::Misses)? })
    }

    fn resource(self, part: &Part, kind: Bottleneck) -> Option<Resource> {
        let cell = |measure| self.cells(measure).find(|(other, _)| *other == part).map(|(_, cell)| cell);
        let (timer, gauge, size) = (cell(Measure::BusySeconds), cell(Measure::InUse), cell(Measure::Size));
        let series = timer.or(gauge).or(cell(Measure::Free))?.series;
        // A pod that has just come or gone is in one metric and not yet in another, so each is scaled to the same pods.
        let over_all = |cell: Cell| mean(cell) * f64::from(series);
        let allowed = size.filter(|size| 2 * size.series > series).map(over_all);
        let in_use = gauge.map(over_all).or_else(|| Some((allowed? - over_all(cell(Measure::Free)?)).max(0.0)));
        let throttled = cell(Measure::ThrottledPeriods).zip(cell(Measure::Periods).filter(|all| all.sum > 0.0));
        Some(Resource {
            is_sampled: timer.is_none(),
            in_use: timer.and(in_use),
            allowed,
            release_rate: cell(Measure::Releases).map(over_all),
            waiting: cell(Measure::Waiting).or(cell(Measure::WaitedSeconds)).map(over_all),
            throttled_share: throttled.map(|(throttled, all)| f64::from(throttled.sum / all.sum)),
            is_shared: part.is_shared,
            ..Resource::new(kind, part.name.clone(), series.into(), timer.map(over_all).or(in_use)?)
        })
    }
}

fn mean(cell: Cell) -> f64 {
    f64::from(cell.sum) / f64::from(cell.series)
}
