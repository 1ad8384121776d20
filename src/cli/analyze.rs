//! `separatrix analyze`

use std::io;
use std::path::PathBuf;

use super::failure::Failure;
use super::progress::Progress;
use super::review::{Output, Review, ReviewArgs};
use super::settings::{LogArgs, Settings, flag};
use crate::config::{Config, Layer};
use crate::logs::{self, Event, Findings, LogFiles, Routes};
use crate::model::time::{Period, SECOND};
use crate::model::{Millis, Snapshot};
use crate::view::text;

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
    let files = LogFiles::new(&args.logs, Routes::new(config.logs.clone(), config.catalog.clone()))
        .map_err(Failure::Impossible)?;
    let (mut review, mut progress) =
        (Review::new(&args.review, &config.tuning, &args.logs)?, Progress::new("reading", files.total_bytes));
    let stream_delay = (files.has_stream() && !is_whole).then_some(config.log_delay);
    let Findings { mut whole, caveats, refusals, doubt } =
        logs::analyze(files, config.tuning, stream_delay, |event| {
            match event {
                Event::Step(snapshot) => show(snapshot, !is_whole, &mut review, &progress)?,
                Event::BytesRead(bytes) => progress.set(bytes),
                Event::Note(note) => progress.aside(|| tracing::info!("{note}")),
                Event::Warning(warning) => progress.aside(|| tracing::warn!("{warning}")),
            }
            Ok(())
        })?;
    drop(progress);
    if let Some(doubt) = doubt {
        review.doubt(doubt);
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
        _ if whole.rows.is_empty() => Err(Failure::Impossible("the input holds no request to any route".to_owned())),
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

fn show(mut snapshot: Snapshot, prints_steps: bool, review: &mut Review<'_>, progress: &Progress) -> io::Result<()> {
    review.narrow(&mut snapshot);
    review.observe(&snapshot);
    let lines = if prints_steps { review.lines(&snapshot)? } else { Vec::new() };
    if lines.is_empty() { Ok(()) } else { progress.aside(|| review.print(&lines)) }
}
