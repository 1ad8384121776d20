//! `separatrix replay`

use std::path::PathBuf;

use super::failure::Failure;
use super::past::{self, DESCRIBE_IT};
use super::review::{Output, Review, ReviewArgs};
use super::save::{Kind, SaveFile};
use super::settings::{Settings, flag};
use super::time_range::TimeRange;
use crate::config::Config;
use crate::daemon;
use crate::ingest::Focus;
use crate::model::Span;
use crate::model::time::to_text;
use crate::source::{History, Saving};
use crate::view::text;

#[derive(clap::Args)]
pub struct Args {
    /// The Prometheus that holds the history
    #[arg(long, value_name = "URL", conflicts_with = "input")]
    prometheus: Option<String>,
    /// OpenMetrics text with timestamps, plain or gzipped; - for standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
    /// A YAML file, or a folder of them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    review: ReviewArgs,
    /// Also write the samples that were read, as OpenMetrics; gzipped if FILE ends in .gz
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let flags = [flag("--prometheus", "prometheus.url", args.prometheus.clone())];
    let config = Settings::new(args.config.clone(), flags).start()?;
    args.range.check_order()?;
    let files: Vec<PathBuf> = args.input.iter().chain(&args.save).cloned().collect();
    let review = Review::new(&args.review, &config.tuning, &files)?;
    let create = |path| SaveFile::create(path, Kind::Recording)?.apart_from(&args.input);
    let file = args.save.clone().map(create).transpose()?;
    match (&args.input, config.prometheus.urls.first()) {
        (Some(path), _) => {
            let (recording, data) = past::read_recording(path, &config)?;
            replay_and_save(recording, args.range.in_recording(data)?, &args, &config, review, file).await
        }
        (None, Some(_)) => {
            let span = args.range.in_store(daemon::now(), config.delay, None)?;
            replay_and_save(past::connect_and_warn(&config).await?, span, &args, &config, review, file).await
        }
        (None, None) => {
            Err(Failure::Usage("nothing to replay: give --prometheus URL --from TIME, or --input FILE".to_owned()))
        }
    }
}

async fn replay_and_save(
    store: impl History,
    span: Span,
    args: &Args,
    config: &Config,
    mut review: Review<'_>,
    file: Option<SaveFile>,
) -> Result<(), Failure> {
    review.check_trigger(span.start)?;
    let Some((path, file)) = args.save.as_ref().zip(file) else {
        replay(&store, span, &args.review, config, &mut review).await?;
        return review.conclude(&[]);
    };
    let store = Saving::new(store);
    // Exiting quietly, as for any closed pipe, would pass for having saved.
    let unsaved = |failure| Failure::Impossible(format!("{failure}; {} was not written", path.display()));
    replay(&store, span, &args.review, config, &mut review).await.map_err(unsaved)?;
    file.write(|out| store.into_recording().write(out))?;
    review.conclude(&[])
}

/// Prints the rows from `span.start` to `span.end`, both included.
async fn replay(
    store: &impl History,
    span: Span,
    args: &ReviewArgs,
    config: &Config,
    review: &mut Review<'_>,
) -> Result<(), Failure> {
    let (focus, mut last) = (args.route.clone().map_or(Focus::All, Focus::Named), None);
    past::follow(store, span, focus, config, |mut snapshot, progress| {
        review.narrow(&mut snapshot);
        review.observe(&snapshot);
        let lines = review.lines(&snapshot)?;
        if !lines.is_empty() {
            progress.aside(|| review.print(&lines))?;
        }
        last = Some(snapshot).filter(|snapshot| !snapshot.rows.is_empty()).or(last.take());
        Ok(())
    })
    .await?;

    let Some(last) = last else {
        let hint = if args.route.is_some() { "--route must match a whole name, as in 'shop/.*'" } else { DESCRIBE_IT };
        return Err(Failure::Impossible(format!(
            "no route has data from {} to {}; {hint}",
            to_text(span.start),
            to_text(span.end)
        )));
    };
    if args.output == Output::Text {
        let mut table = format!("\nAt {}:\n", to_text(last.time)).into_bytes();
        text::table(&mut table, &last.rows)?;
        review.print(&table)?;
    }
    Ok(())
}
