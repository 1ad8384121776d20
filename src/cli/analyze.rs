//! `separatrix analyze`

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::failure::Failure;
use super::progress::Progress;
use super::review::{Output, Review, ReviewArgs};
use super::settings::{LogArgs, Settings, flag};
use crate::config::{Config, Layer};
use crate::engine::COARSE_STAMPS;
use crate::logs::{LogFiles, LogPipeline, Reading, Tally, finer_stamps};
use crate::model::time::{MICROS_PER_MILLI, Period, SECOND};
use crate::model::words::{count, printable};
use crate::model::{Millis, Snapshot};
use crate::view::text;

/// Batches that the reading thread may be ahead by.
const BATCHES_AHEAD: usize = 64;
/// A stream is judged as far as it has come this often. A small file that is piped in ends sooner, and so may be in any
/// order.
const STREAM_INTERVAL: Duration = Duration::from_secs(2);
/// How far it has come is the earliest of this many batches, which one wild line cannot move.
const BATCHES_FOR_CLOCK: usize = 4;
/// The lines that are lost may be just the failures. Fewer than this share cannot hide a failing route for long.
const MOST_LOST_SHARE: f64 = 0.01;

#[derive(clap::Args)]
pub struct Args {
    /// Access logs, plain or in gzip or zstd, each of one gateway instance; - for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// A YAML file, or a folder of them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The sliding window, or `all` for one row per route over the whole input [default: 5m]
    #[arg(long, value_name = "DURATION|all")]
    window: Option<String>,
    #[command(flatten)]
    review: ReviewArgs,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let is_whole = args.window.as_deref().is_some_and(|window| window.eq_ignore_ascii_case("all"));
    let config = configure(args, args.window.clone().filter(|_| !is_whole))?;
    let files = LogFiles::new(&args.logs, config.logs.clone(), config.catalog.clone())?;
    let mut run = Run {
        review: Review::new(&args.review, &config.tuning, &args.logs)?,
        progress: Progress::new("reading", files.total_bytes),
        prints_steps: !is_whole,
        printed: Ok(()),
        caveats: Vec::new(),
        formats: BTreeSet::new(),
        refusals: Vec::new(),
        requests: 0,
        unreadable: 0,
        is_cut_short: false,
    };
    let is_stream = args.logs.iter().any(|path| path == Path::new("-") || !path.is_file());
    let pipeline = run.read(files, &config, is_stream)?;
    let (mut whole, losses) = pipeline.finish(&mut |snapshot| run.take(snapshot));
    let Run {
        mut review, printed, mut caveats, formats, refusals, requests, unreadable, is_cut_short, progress, ..
    } = run;
    drop(progress);
    printed?;

    let mut warnings = losses.in_words();
    if whole.rows.iter().flat_map(|row| &row.evidence).any(|evidence| evidence.id == COARSE_STAMPS) {
        let advice = |format| {
            format!(
                "the times are too coarse for gaps, so Ca² and T_min are inferred from counts; {}",
                finer_stamps(format)
            )
        };
        warnings.extend(formats.into_iter().map(advice));
    }
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    caveats.extend(warnings);
    if 2 * losses.late > requests {
        return Err(Failure::Impossible("most lines are far out of order; sort the log by time, oldest first, or give each instance a file of its own".to_owned()));
    }
    let lost = unreadable + losses.late + losses.over_route_limit;
    if is_cut_short {
        review.doubt("A log is cut short.".to_owned());
    } else if lost as f64 > MOST_LOST_SHARE * requests as f64 {
        review.doubt(format!("{} could not be used, and may be the failures.", count(lost as usize, "line")));
    }
    let had_routes = !whole.rows.is_empty();
    review.narrow(&mut whole);
    let mut summary = Vec::new();
    match args.review.output {
        _ if whole.rows.is_empty() => {}
        Output::Jsonl if is_whole => summary = review.lines(&whole)?,
        Output::Jsonl => {}
        Output::Text => text::whole_input(&mut summary, &whole.rows, is_whole)?,
    }
    review.print(&summary)?;
    // The other logs' results stand, but no contract is ruled on with one missing.
    match refusals.join("\n") {
        refused if !refused.is_empty() => Err(Failure::Impossible(refused)),
        _ if whole.rows.is_empty() && had_routes => {
            Err(Failure::Impossible("no route matches; --route must match a whole name, as in 'shop/.*'".to_owned()))
        }
        _ if whole.rows.is_empty() => Err(Failure::Impossible("the input holds no request to any route; left out are websockets, durations of over an hour, ignored routes, Istio's inbound lines, and what the gateway answered itself".to_owned())),
        _ => review.conclude(&caveats),
    }
}

/// A short window brings a step that fits it, unless one is set.
fn configure(args: &Args, window: Option<String>) -> Result<Config, Failure> {
    const STEPS_PER_SHORT_WINDOW: Millis = 4;
    let longest_step =
        window.as_deref().and_then(|text| text.parse::<Period>().ok()).map(|window| window.0 / STEPS_PER_SHORT_WINDOW);
    let flags = args.log.flags().into_iter().chain([flag("--window", "window", window)]);
    let settings = Settings::new(args.config.clone(), flags);
    Ok(match longest_step.filter(|&step| step < crate::engine::Tuning::default().step) {
        Some(step) => settings.over(Layer::setting("--window", "step", format!("{}s", (step / SECOND).max(1)))),
        None => settings,
    }
    .start()?)
}

struct Run<'a> {
    review: Review<'a>,
    progress: Progress,
    prints_steps: bool,
    printed: io::Result<()>,
    caveats: Vec<String>,
    formats: BTreeSet<&'static str>,
    /// Why each log that could not be used was not.
    refusals: Vec<String>,
    requests: u64,
    unreadable: u64,
    is_cut_short: bool,
}

impl Run<'_> {
    /// Parses on another thread, while this one judges.
    fn read(&mut self, mut files: LogFiles, config: &Config, is_stream: bool) -> Result<LogPipeline, Failure> {
        let (bytes_read, (sender, readings)) = (files.bytes_read.clone(), mpsc::sync_channel(BATCHES_AHEAD));
        let reader = std::thread::Builder::new()
            .spawn(move || std::iter::from_fn(|| files.next()).all(|reading| sender.send(reading).is_ok()))?;
        let (mut pipeline, mut clocks, mut judged_at) =
            (LogPipeline::new(config.tuning), VecDeque::new(), Instant::now());
        loop {
            match readings.recv_timeout(STREAM_INTERVAL) {
                Ok(Ok(Reading::Batch(batch))) => {
                    clocks.extend(batch.middle_time());
                    clocks.drain(..clocks.len().saturating_sub(BATCHES_FOR_CLOCK));
                    self.requests += batch.requests.len() as u64;
                    pipeline.accept(batch, &mut |snapshot| self.take(snapshot));
                }
                Ok(Ok(Reading::Done(name, tally))) => self.account_for(&printable(&name), &tally),
                Ok(Err(error)) => self.refusals.push(error.to_string()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if !is_stream {
                self.progress.set(bytes_read.load(Ordering::Relaxed));
            } else if let Some(clock) =
                clocks.iter().min().filter(|_| self.prints_steps && judged_at.elapsed() >= STREAM_INTERVAL)
            {
                pipeline.advance_to(clock / MICROS_PER_MILLI - config.log_delay, &mut |snapshot| self.take(snapshot));
                judged_at = Instant::now();
            }
            std::mem::replace(&mut self.printed, Ok(()))?;
        }
        reader.join().map_err(|_| Failure::Impossible("reading stopped short".to_owned()))?;
        Ok(pipeline)
    }

    fn take(&mut self, mut snapshot: Snapshot) {
        self.review.narrow(&mut snapshot);
        self.review.observe(&snapshot);
        if self.prints_steps && self.printed.is_ok() {
            let lines = self.review.lines(&snapshot);
            self.printed = lines.and_then(|lines| {
                if lines.is_empty() { Ok(()) } else { self.progress.aside(|| self.review.print(&lines)) }
            });
        }
    }

    fn account_for(&mut self, name: &str, tally: &Tally) {
        if let Some(failure) = tally.failure() {
            return self.refusals.push(format!("{name}: {failure}"));
        }
        self.unreadable += tally.unreadable;
        self.is_cut_short |= tally.is_cut_short;
        let complaints = tally.complaints().into_iter().map(|complaint| format!("{name}: {complaint}"));
        let complaints: Vec<String> =
            complaints.chain((tally.read == 0).then(|| format!("{name}: it is empty"))).collect();
        self.progress.aside(|| {
            if let Some((_, title)) = &tally.format {
                let left_out = (tally.left_out > 0)
                    .then(|| format!(", of which {} are streams, ignored or of no route", tally.left_out));
                tracing::info!(
                    "{name}: read {} as {title}{}",
                    count(tally.read as usize, "line"),
                    left_out.unwrap_or_default()
                );
            }
            tally.notes.iter().for_each(|note| tracing::info!("{name}: {note}"));
            complaints.iter().for_each(|complaint| tracing::warn!("{complaint}"));
        });
        self.formats.extend(tally.format.iter().map(|(name, _)| *name));
        // A report is passed around, so it says how many lines were lost and quotes none.
        self.caveats.extend(
            complaints.into_iter().filter(|complaint| !tally.examples.iter().any(|line| complaint.ends_with(line))),
        );
    }
}
