//! `separatrix plan`

use std::io::{self, Write};
use std::path::PathBuf;

use super::failure::Failure;
use super::past::{self, DESCRIBE_IT};
use super::progress::Progress;
use super::save::{Kind, SaveFile};
use super::settings::{Settings, flag};
use super::time_range::TimeRange;
use crate::config::Config;
use crate::daemon;
use crate::ingest::{Loads, Pattern};
use crate::model::time::{HOUR, to_text};
use crate::model::words::printable;
use crate::model::{Millis, Span};
use crate::pipeline::{self, Plan};
use crate::source::History;
use crate::view::page;
use crate::view::plan::Sheet;

/// Most traffic repeats itself by the week.
const WEEK: Millis = 7 * 24 * HOUR;
/// No capacity that was measured today holds at more.
const MOST_GROWTH: f64 = 1000.0;

#[derive(clap::Args)]
pub struct Args {
    /// The Prometheus that holds the history; the last week is read unless --from is given
    #[arg(long, value_name = "URL", conflicts_with = "input")]
    prometheus: Option<String>,
    /// Or a recording, as `replay` takes it
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
    /// A YAML file, or a folder of them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The multiple of each route's peak to plan for
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = parse_growth)]
    growth: f64,
    /// Only the routes whose whole name matches
    #[arg(long, value_name = "REGEX", value_parser = |text: &str| Pattern::try_from(text.to_owned()))]
    route: Option<Pattern>,
    #[arg(long, value_enum, default_value_t)]
    output: Output,
    /// Also write a page with each route's load against its capacity
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Exit 3 if a route falls short, and 1 if none has a known capacity
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Output {
    /// A table, and what to set
    #[default]
    Text,
    /// One JSON object per route
    Jsonl,
}

fn parse_growth(text: &str) -> Result<f64, String> {
    let factor = text.trim().trim_end_matches(['x', 'X', '×']).parse().ok();
    let expected =
        || format!("expected a factor above 0 and up to {MOST_GROWTH}, such as 3, or 1.5 for half as much again");
    factor.filter(|&factor| factor > 0.0 && factor <= MOST_GROWTH).ok_or_else(expected)
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let flags = [flag("--prometheus", "prometheus.url", args.prometheus.clone())];
    let config = Settings::new(args.config.clone(), flags).start()?;
    args.range.check_order()?;
    let create = |path| SaveFile::create(path, Kind::Report)?.apart_from(&args.input);
    let report = args.report.clone().map(create).transpose()?;
    let Plan { span, mut outlooks, hints } = match (&args.input, config.prometheus.urls.first()) {
        (Some(path), _) => {
            let (recording, data) = past::read_recording(path, &config)?;
            read(&recording, args.range.in_recording(data)?, &config, args.growth).await?
        }
        (None, Some(_)) => {
            let span = args.range.in_store(daemon::now(), config.delay, Some(WEEK))?;
            read(&past::connect_and_warn(&config).await?, span, &config, args.growth).await?
        }
        (None, None) => {
            return Err(Failure::Usage("nothing to plan from: give --prometheus URL or --input FILE".to_owned()));
        }
    };
    hints.iter().for_each(|hint| tracing::warn!("{}", printable(hint)));
    outlooks.retain(|outlook| args.route.as_ref().is_none_or(|route| route.matches(&outlook.profile.id.route)));
    if outlooks.is_empty() {
        let hint = if args.route.is_some() { "--route must match a whole name, as in 'shop/.*'" } else { DESCRIBE_IT };
        return Err(Failure::Impossible(format!("no route has data in the day before {}; {hint}", to_text(span.end))));
    }

    let sheet = Sheet { span, growth: args.growth, outlooks: &outlooks };
    if let Some(file) = report {
        file.write(|out| out.write_all(page::plan_report(sheet, &hints).as_bytes()))?;
    }
    let text = match args.output {
        Output::Text => sheet.text(),
        Output::Jsonl => outlooks.iter().map(|outlook| format!("{}\n", sheet.json(outlook))).collect(),
    };
    // A reader that has left must not turn a failed check into a pass.
    let printed = io::stdout().write_all(text.as_bytes());
    match (sheet.short(), sheet.sized()) {
        (1.., _) if args.check => Err(Failure::CheckFailed(sheet.headline())),
        (_, 0) if args.check => Err(Failure::Impossible("no route has a known capacity to check".to_owned())),
        _ => Ok(printed?),
    }
}

async fn read(store: &impl History, span: Span, config: &Config, growth: f64) -> Result<Plan, Failure> {
    const PARTS: f64 = 1000.0;
    if span.length() < Loads::STEP {
        return Err(Failure::Impossible(
            "a peak is the busiest five minutes, and the range is shorter; give more".into(),
        ));
    }
    let mut progress = Progress::new("planning", PARTS as u64);
    let settings = (config.catalog.clone(), config.tuning, config.reach);
    Ok(pipeline::plan(store, settings, span, growth, |done| progress.set((done * PARTS) as u64)).await?)
}
