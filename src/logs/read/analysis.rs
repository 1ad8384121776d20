//! Finished logs or a stream, read to the end and judged.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::files::{LogFiles, Reading};
use crate::engine::Tuning;
use crate::logs::fold::LogPipeline;
use crate::logs::parse::Tally;
use crate::model::time::MICROS_PER_MILLI;
use crate::model::words::{count, printable};
use crate::model::{Evidence, Millis, Snapshot};

/// Batches that the reading thread may be ahead by.
const BATCHES_AHEAD: usize = 64;
/// A stream is judged as far as it has come this often. A small file that is piped in ends sooner, and so may be in any
/// order.
const STREAM_INTERVAL: Duration = Duration::from_secs(2);
/// How far it has come is the earliest of this many batches, which one wild line cannot move.
const BATCHES_FOR_CLOCK: usize = 4;
/// The lines that are lost may be just the failures. Fewer than this share cannot hide a failing route for long.
const MOST_LOST_SHARE: f64 = 0.01;

pub enum Event {
    Step(Snapshot),
    BytesRead(u64),
    Note(String),
    Warning(String),
}

pub struct Findings {
    /// A row for each route over the whole input.
    pub whole: Snapshot,
    /// The warnings that quote no line, as a report is passed around.
    pub caveats: Vec<String>,
    /// Why each log that could not be used was not.
    pub refusals: Vec<String>,
    /// Why failures may be missing from the rows.
    pub doubt: Option<String>,
}

/// Parses on another thread, while this one judges. With `stream_delay`, steps are taken while lines still come, that
/// far behind them. It stops at the first error from `report`.
pub fn analyze(
    mut files: LogFiles,
    tuning: Tuning,
    stream_delay: Option<Millis>,
    report: impl FnMut(Event) -> io::Result<()>,
) -> io::Result<Findings> {
    let (bytes_read, (sender, readings)) = (files.bytes_read.clone(), mpsc::sync_channel(BATCHES_AHEAD));
    let reader = std::thread::Builder::new()
        .spawn(move || std::iter::from_fn(|| files.next()).all(|reading| sender.send(reading).is_ok()))?;
    let (mut pipeline, mut account) = (LogPipeline::new(tuning), Account::new(report));
    let (mut clocks, mut judged_at) = (VecDeque::new(), Instant::now());
    loop {
        match readings.recv_timeout(STREAM_INTERVAL) {
            Ok(Ok(Reading::Batch(batch))) => {
                clocks.extend(batch.middle_time());
                clocks.drain(..clocks.len().saturating_sub(BATCHES_FOR_CLOCK));
                account.requests += batch.requests.len() as u64;
                pipeline.accept(batch, &mut |snapshot| account.tell(Event::Step(snapshot)));
            }
            Ok(Ok(Reading::Done(name, tally))) => account.add(&printable(&name), &tally),
            Ok(Err(refusal)) => account.refusals.push(refusal),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        account.tell(Event::BytesRead(bytes_read.load(Ordering::Relaxed)));
        if let Some((delay, clock)) = stream_delay.zip(clocks.iter().min())
            && judged_at.elapsed() >= STREAM_INTERVAL
        {
            pipeline.advance_to(clock / MICROS_PER_MILLI - delay, &mut |snapshot| account.tell(Event::Step(snapshot)));
            judged_at = Instant::now();
        }
        std::mem::replace(&mut account.reported, Ok(()))?;
    }
    reader.join().map_err(|_| io::Error::other("reading stopped short"))?;
    account.close(pipeline)
}

/// What has become of the logs so far.
struct Account<R> {
    report: R,
    reported: io::Result<()>,
    caveats: Vec<String>,
    refusals: Vec<String>,
    finer_stamps: BTreeSet<&'static str>,
    requests: u64,
    unreadable: u64,
    is_cut_short: bool,
}

impl<R: FnMut(Event) -> io::Result<()>> Account<R> {
    fn new(report: R) -> Self {
        Self {
            report,
            reported: Ok(()),
            caveats: Vec::new(),
            refusals: Vec::new(),
            finer_stamps: BTreeSet::new(),
            requests: 0,
            unreadable: 0,
            is_cut_short: false,
        }
    }

    fn tell(&mut self, event: Event) {
        if self.reported.is_ok() {
            self.reported = (self.report)(event);
        }
    }

    fn caution(&mut self, caveat: String) {
        self.tell(Event::Warning(caveat.clone()));
        self.caveats.push(caveat);
    }

    fn add(&mut self, name: &str, tally: &Tally) {
        if let Some(failure) = tally.failure() {
            return self.refusals.push(format!("{name}: {failure}"));
        }
        self.unreadable += tally.unreadable;
        self.is_cut_short |= tally.is_cut_short;
        self.finer_stamps.extend(tally.finer_stamps);
        tally.summary().iter().chain(&tally.notes).for_each(|note| self.tell(Event::Note(format!("{name}: {note}"))));
        let total = match (tally.read, tally.messages, tally.unreadable) {
            (0, 0, _) => Some("it is empty".to_owned()),
            (0, messages, _) => Some(format!(
                "it has no request, only {}; if those are requests, name their keys with --field time=NAME --field status=NAME",
                count(messages as usize, "other message")
            )),
            (.., 0) => None,
            (.., unreadable) => Some(format!("{} could not be read", count(unreadable as usize, "line"))),
        };
        tally.cautions().chain(&total).for_each(|caveat| self.caution(format!("{name}: {caveat}")));
        tally.examples.iter().for_each(|example| self.tell(Event::Warning(format!("{name}: {example}"))));
    }

    fn close(mut self, pipeline: LogPipeline) -> io::Result<Findings> {
        let (mut whole, losses) = pipeline.finish(&mut |snapshot| self.tell(Event::Step(snapshot)));
        losses.in_words(LogPipeline::MOST_ROUTES).into_iter().for_each(|loss| self.caution(loss));
        if whole.rows.iter().flat_map(|row| &row.evidence).any(|one| matches!(one, Evidence::CoarseStamps { .. })) {
            for advice in std::mem::take(&mut self.finer_stamps) {
                self.caution(format!(
                    "the times are too coarse for gaps, so Ca² and T_min are inferred from counts; {advice}"
                ));
            }
        }
        if 2 * losses.late > self.requests {
            whole.rows.clear();
            self.refusals.push(
                "most lines are far out of order; sort the log by time, oldest first, or give each instance a file of its own"
                    .to_owned(),
            );
        }
        let lost = self.unreadable + losses.late + losses.over_route_limit;
        let doubt = match self.is_cut_short {
            true => Some("A log is cut short.".to_owned()),
            false => (lost as f64 > MOST_LOST_SHARE * self.requests as f64)
                .then(|| format!("{} could not be used, and may be the failures.", count(lost as usize, "line"))),
        };
        self.reported.map(|()| Findings { whole, caveats: self.caveats, refusals: self.refusals, doubt })
    }
}
