//! Samples held in memory, read from and written to OpenMetrics text with timestamps.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::bufread::MultiGzDecoder;

use super::error::SourceError;
use super::exposition::{Fault, Line};
use super::history::History;
use super::lines::Lines;
use crate::model::time::{SECOND, from_unix_seconds};
use crate::model::words::excerpt;
use crate::model::{Millis, Sample, Selector, Series, Sink, Span};

/// Two hours of 10,000 routes take about half as much.
const MAX_HELD_BYTES: u64 = 4 << 30;
/// Two strings, and their blocks on the heap.
const LABEL_OVERHEAD_BYTES: usize = 100;

#[derive(Debug, Default)]
pub struct Recording {
    /// Each series' samples are in time order, one to a millisecond.
    series: BTreeMap<Series<'static>, Vec<Sample>>,
}

impl Recording {
    /// Reads plain or gzipped text, keeping the metrics that are `wanted`. Errors begin with `name`.
    pub fn read(input: impl Read, name: &str, wanted: impl Fn(&str) -> bool) -> Result<Self, SourceError> {
        let mut input = BufReader::with_capacity(1 << 16, input);
        let fault = |text: String| SourceError::Invalid(format!("{name}: {text}"));
        let (recording, is_whole) =
            match input.fill_buf().map_err(|error| fault(format!("cannot be read: {error}")))? {
                [0x1f, 0x8b, ..] => {
                    Self::read_lines(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(input)), wanted)
                }
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                    Err("expected UTF-8 text, found UTF-16; save the file as UTF-8".to_owned())
                }
                _ => Self::read_lines(input, wanted),
            }
            .map_err(fault)?;
        if !is_whole {
            tracing::warn!("{name} does not end with `# EOF`, so it may have been cut short");
        }
        Ok(recording)
    }

    /// Whether `start` is the start of a recording, plain or gzipped.
    pub fn begins(start: impl Read) -> bool {
        let mut start = BufReader::new(start);
        let text: Box<dyn BufRead> = match start.fill_buf() {
            Ok([0x1f, 0x8b, ..]) => Box::new(BufReader::new(MultiGzDecoder::new(start))),
            _ => Box::new(start),
        };
        let is_sample = |text: String| match Line::split(&text) {
            Ok(line) => line.map(|line| line.head.ends_with('}') && line.timestamp.is_some()),
            Err(_) => Some(false),
        };
        text.lines().map_while(Result::ok).find_map(is_sample).unwrap_or(false)
    }

    fn read_lines(mut input: impl BufRead, wanted: impl Fn(&str) -> bool) -> Result<(Self, bool), String> {
        let (mut loader, mut lines, mut is_whole) = (Loader::default(), Lines::default(), false);
        let mut take = |number, bytes: &[u8]| {
            let text = std::str::from_utf8(bytes)
                .map_err(|_| format!("line {number}: expected OpenMetrics text in UTF-8, plain or gzipped"))?;
            is_whole = text.trim_ascii() == "# EOF" || (is_whole && text.trim_ascii().is_empty());
            loader
                .take(text, &wanted)
                .map_err(|expected| format!("line {number}: expected {expected}, in `{}`", excerpt(text)))
        };
        loop {
            let damaged = |error| format!("line {}: the file is damaged or cut short: {error}", lines.number());
            let length = match input.fill_buf().map_err(damaged)? {
                [] => break,
                chunk => lines.push(chunk, &mut take).map(|()| chunk.len())?,
            };
            input.consume(length);
        }
        lines.finish(&mut take)?;
        let mut recording = Self::default();
        for (series, samples) in loader.series {
            recording.accept(&series, &samples);
        }
        Ok((recording, is_whole))
    }

    pub fn give_all(&self, sink: &mut dyn Sink) {
        self.series.iter().for_each(|(series, samples)| _ = sink.accept(series, samples));
    }

    /// Gives `sink` the selected samples in `span`.
    pub fn select(&self, selectors: &[Selector], span: Span, sink: &mut dyn Sink) {
        for selector in selectors {
            let first = Series { name: selector.metric().to_owned().into(), labels: Vec::new() };
            for (series, samples) in
                self.series.range(first..).take_while(|(series, _)| series.name == selector.metric())
            {
                let [start, end] =
                    [span.start, span.end].map(|time| samples.partition_point(|sample| sample.time <= time));
                if start < end && selector.admits(series) {
                    sink.accept(series, &samples[start..end]);
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub fn forget_before(&mut self, time: Millis) {
        self.series.retain(|_, samples| {
            samples.drain(..samples.partition_point(|sample| sample.time < time));
            !samples.is_empty()
        });
    }

    /// From just before the first sample to the last.
    pub fn span(&self) -> Option<Span> {
        let first = self.series.values().filter_map(|samples| samples.first()).map(|sample| sample.time).min()?;
        let last = self.series.values().filter_map(|samples| samples.last()).map(|sample| sample.time).max()?;
        Some(Span::new(first - 1, last))
    }

    /// Every series is written as a metric of unknown type, which `promtool` takes as it is.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (series, samples) in &self.series {
            let head = series.to_string();
            for Sample { time, value } in samples {
                let sign = if *value == f64::INFINITY { "+" } else { "" };
                let value = if value.is_infinite() { value.to_string().replace('i', "I") } else { value.to_string() };
                writeln!(out, "{head} {sign}{value} {}.{:03}", time / SECOND, time % SECOND)?;
            }
        }
        writeln!(out, "# EOF")
    }
}

impl Sink for Recording {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let all = self.series.entry(series.to_canonical()).or_default();
        // Only the part that the new samples overlap is put in order again.
        let earliest = samples.iter().map(|sample| sample.time).min().unwrap_or(Millis::MAX);
        let mut tail = all.split_off(all.partition_point(|sample| sample.time < earliest));
        tail.extend(samples);
        put_in_order(&mut tail);
        all.append(&mut tail);
        true
    }
}

impl History for Recording {
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        _step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        self.select(selectors, span, sink);
        Ok(())
    }

    async fn metric_names(&self, _: &str, _: Span) -> Result<BTreeSet<String>, SourceError> {
        Ok(self
            .series
            .keys()
            .map(|series| &*series.name)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(str::to_owned)
            .collect())
    }

    fn next_sample(&self, after: Millis) -> Option<Millis> {
        let next =
            |samples: &Vec<Sample>| Some(samples.get(samples.partition_point(|sample| sample.time <= after))?.time);
        self.series.values().filter_map(next).min()
    }
}

/// Parses each series' labels once, however many lines repeat them, and keeps nothing of what is not wanted.
#[derive(Default)]
struct Loader {
    places: HashMap<String, usize, foldhash::fast::RandomState>,
    series: Vec<(Series<'static>, Vec<Sample>)>,
    /// The lines of one series usually follow each other.
    last_unwanted: String,
    held_bytes: u64,
}

impl Loader {
    fn take(&mut self, text: &str, wanted: impl Fn(&str) -> bool) -> Result<(), Fault> {
        let Some(line) = Line::split(text)? else { return Ok(()) };
        let timestamp =
            line.timestamp.ok_or("a timestamp after the value (one scrape of a metrics page is not a recording)")?;
        let time = from_unix_seconds(timestamp).ok_or("a timestamp in Unix seconds, not milliseconds")?;
        let Some(place) = self.place(&line, wanted)? else { return Ok(()) };
        let samples = &mut self.series[place].1;
        // Before it grows, so that repeated lines take no room.
        if samples.len() == samples.capacity() {
            let room_before = samples.capacity();
            put_in_order(samples);
            samples.reserve(samples.len());
            self.held_bytes += ((samples.capacity() - room_before) * size_of::<Sample>()) as u64;
        }
        samples.push(Sample { time, value: line.value });
        match self.held_bytes {
            ..=MAX_HELD_BYTES => Ok(()),
            _ => Err("a recording that takes under 4 GiB of memory; save a shorter time or fewer routes"),
        }
    }

    /// Where the line's series is kept, if it is wanted.
    fn place(&mut self, line: &Line<'_>, wanted: impl Fn(&str) -> bool) -> Result<Option<usize>, Fault> {
        let known = self.places.get(line.head).copied();
        if known.is_some() || line.head == self.last_unwanted {
            return Ok(known);
        }
        let series = line.series()?;
        if !wanted(&series.name) {
            line.head.clone_into(&mut self.last_unwanted);
            return Ok(None);
        }
        self.held_bytes += (2 * line.head.len() + (1 + series.labels.len()) * LABEL_OVERHEAD_BYTES) as u64;
        self.series.push((series.to_canonical(), Vec::new()));
        Ok(Some(*self.places.entry(line.head.to_owned()).or_insert(self.series.len() - 1)))
    }
}

/// Of several samples in one millisecond, the first stays.
fn put_in_order(samples: &mut Vec<Sample>) {
    samples.sort_by_key(|sample| sample.time);
    samples.dedup_by_key(|sample| sample.time);
}

/// A store that keeps a copy of whatever was of use to those who asked it. It adds nothing up, so the copy is raw.
pub struct Saving<H> {
    store: H,
    copy: RefCell<Recording>,
}

impl<H> Saving<H> {
    pub fn new(store: H) -> Self {
        Self { store, copy: RefCell::default() }
    }

    pub fn into_recording(self) -> Recording {
        self.copy.into_inner()
    }
}

impl<H: History> History for Saving<H> {
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        struct Tee<'a>(&'a mut dyn Sink, &'a RefCell<Recording>);
        impl Sink for Tee<'_> {
            fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
                self.0.accept(series, samples) && self.1.borrow_mut().accept(series, samples)
            }
        }
        self.store.fetch(selectors, span, step, &mut Tee(sink, &self.copy)).await
    }

    async fn metric_names(&self, pattern: &str, span: Span) -> Result<BTreeSet<String>, SourceError> {
        self.store.metric_names(pattern, span).await
    }

    fn replicas(&self) -> usize {
        self.store.replicas()
    }

    fn note_read(&self, has_succeeded: bool) {
        self.store.note_read(has_succeeded);
    }

    fn fail_over(&self) -> bool {
        self.store.fail_over()
    }

    fn next_sample(&self, after: Millis) -> Option<Millis> {
        self.store.next_sample(after)
    }
}
