//! Verdicts on the past, from a Prometheus, a recording or logs.

use std::io;
use std::path::{Path, PathBuf};

use super::failure::Failure;
use super::progress::Progress;
use super::settings::{Settings, connect, flag};
use super::time_range::TimeRange;
use crate::config::{Config, Layer};
use crate::daemon;
use crate::ingest::{Focus, Pattern};
use crate::logs::{self, Event, LogFiles, Routes};
use crate::model::time::to_text;
use crate::model::words::printable;
use crate::model::{Millis, RouteId, Row, Snapshot, Span};
use crate::pipeline::{Follower, Pipeline};
use crate::source::{History, Prometheus, Recording};

pub const DESCRIBE_IT: &str = "a gateway without a preset is described under `gateways` in the configuration";

/// Reads a recording, and gives the span of steps that it fills.
pub fn read_recording(path: &Path, config: &Config) -> Result<(Recording, Span), Failure> {
    let wanted = |metric: &str| config.catalog.wants(metric);
    let recording = if path == Path::new("-") {
        Recording::read(io::stdin().lock(), "standard input", wanted)?
    } else {
        let file = std::fs::File::open(path)
            .map_err(|error| Failure::Impossible(format!("{}: cannot be read: {error}", path.display())))?;
        let progress = Progress::new("reading", file.metadata()?.len());
        Recording::read(progress.reading(file), &path.display().to_string(), wanted)?
    };
    let no_gateway = || {
        Failure::Impossible(format!(
            "{} is empty, or holds no metric of a known gateway; {DESCRIBE_IT}",
            path.display()
        ))
    };
    let data = recording.span().ok_or_else(no_gateway)?;
    // The step after the last sample is the first to include it.
    Ok((recording, Span::new(data.start, data.end + config.tuning.step - 1)))
}

/// The configured Prometheus, with a warning if a part of it will not be read.
pub async fn connect_and_warn(config: &Config) -> Result<Prometheus, Failure> {
    connect(config).await.inspect(|store| store.hints().iter().for_each(|hint| tracing::warn!("{hint}")))
}

/// Gives `take` the rows from `span.start` to `span.end`, both included.
pub async fn follow(
    store: &impl History,
    span: Span,
    focus: Focus,
    config: &Config,
    mut take: impl FnMut(Snapshot, &Progress) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let start = span.start - config.reach.backfill;
    let mut follower =
        Follower::new(store, Pipeline::new(config.catalog.clone(), focus, config.tuning, start), config.reach);
    // If the store is down, the next read says so.
    if let Err(error) = follower.recall(span.start).await {
        tracing::debug!("cannot read back what the daemon had learned: {error}");
    }
    let mut progress = Progress::new("replaying", span.end.abs_diff(start));
    while let Some(mut snapshot) = follower.next(span.end).await? {
        progress.set(snapshot.time.abs_diff(start));
        snapshot.rows.retain(|row| row.time >= span.start);
        take(snapshot, &progress)?;
    }
    drop(progress);
    follower.hints().iter().for_each(|hint| tracing::warn!("{}", printable(hint)));
    Ok(())
}

/// The flags of the questions that can be put to measured routes.
#[derive(clap::Args)]
#[command(next_help_heading = "Measured routes")]
// clap leaves out of a group the flags of a struct that has another flattened into it.
#[group(args = ["prometheus", "input", "log", "from", "to", "config", "gateway", "scope"])]
pub struct PastArgs {
    /// The Prometheus that holds their history
    #[arg(long, value_name = "URL", conflicts_with_all = ["input", "log"])]
    prometheus: Option<String>,
    /// Or a recording, as `replay` takes it
    #[arg(long, value_name = "FILE", conflicts_with = "log")]
    input: Option<PathBuf>,
    /// Or access logs, as `analyze` takes them
    #[arg(long, value_name = "FILE")]
    log: Vec<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
    /// The daemon's configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only this gateway, where several have the route
    #[arg(long, value_name = "NAME")]
    gateway: Option<String>,
    /// Only this cluster, where the store has several
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
}

impl PastArgs {
    pub fn is_given(&self) -> bool {
        self.prometheus.is_some() || self.input.is_some() || !self.log.is_empty() || self.config.is_some()
    }

    /// `facts` is a last rule for every route.
    pub fn settings(&self, facts: Option<Layer>) -> Settings {
        Settings::new(self.config.clone(), [flag("--prometheus", "prometheus.url", self.prometheus.clone()), facts])
    }

    /// A Prometheus is read for `length` unless `--from` is given.
    pub async fn snapshots(
        &self,
        config: &Config,
        focus: Focus,
        length: Millis,
        mut take: impl FnMut(Snapshot),
    ) -> Result<(), Failure> {
        self.range.check_order()?;
        let is_wanted = |row: &Row| {
            let id = &row.profile.id;
            self.gateway.iter().all(|name| *name == id.gateway)
                && self.scope.iter().all(|name| *name == id.scope)
                && self.range.contains(row.time)
        };
        let mut take = |mut snapshot: Snapshot| {
            snapshot.rows.retain(is_wanted);
            take(snapshot);
        };
        if !self.log.is_empty() {
            return read_logs(&self.log, config, &mut take);
        }
        let take = |snapshot, _: &Progress| {
            take(snapshot);
            Ok(())
        };
        match (&self.input, config.prometheus.urls.first()) {
            (Some(path), _) => {
                let (recording, data) = read_recording(path, config)?;
                follow(&recording, self.range.in_recording(data)?, focus, config, take).await
            }
            (None, Some(_)) => {
                let span = self.range.in_store(daemon::now(), config.delay, Some(length))?;
                follow(&connect_and_warn(config).await?, span, focus, config, take).await
            }
            (None, None) => {
                Err(Failure::Usage("nothing to measure: give --prometheus URL, --input FILE or --log FILE".to_owned()))
            }
        }
    }

    /// Gives `take` each row of the one route with this name, and returns the last.
    pub async fn rows(
        &self,
        route: &str,
        config: &Config,
        length: Millis,
        mut take: impl FnMut(&Row),
    ) -> Result<Row, Failure> {
        let focus = Focus::Named(Pattern::try_from(regex::escape(route)).map_err(Failure::Usage)?);
        let (mut last, mut rival): (Option<Row>, Option<RouteId>) = (None, None);
        let each = |snapshot: Snapshot| {
            for row in snapshot.rows.into_iter().filter(|row| row.profile.id.route == route) {
                if last.as_ref().is_some_and(|last| last.profile.id != row.profile.id) {
                    rival = Some(row.profile.id.clone());
                } else {
                    take(last.insert(row));
                }
            }
        };
        self.snapshots(config, focus, length, each).await?;
        let until = self.range.to.map(|to| format!(" up to {}", to_text(to))).unwrap_or_default();
        match (last, rival) {
            (Some(row), None) => Ok(row),
            (Some(row), Some(rival)) => Err(Failure::Usage(format!(
                "there is {}, and {rival}; choose with --gateway or --scope",
                row.profile.id
            ))),
            (None, _) => Err(Failure::Impossible(format!(
                "no route named {} has data{until}; `separatrix replay` or `analyze` lists their whole names",
                printable(route)
            ))),
        }
    }
}

fn read_logs(paths: &[PathBuf], config: &Config, take: &mut dyn FnMut(Snapshot)) -> Result<(), Failure> {
    let files =
        LogFiles::new(paths, Routes::new(config.logs.clone(), config.catalog.clone())).map_err(Failure::Impossible)?;
    let findings = logs::analyze(files, config.tuning, None, |event| {
        match event {
            Event::Step(snapshot) => take(snapshot),
            Event::Warning(warning) => tracing::warn!("{warning}"),
            Event::Note(_) | Event::BytesRead(_) => {}
        }
        Ok(())
    })?;
    if findings.refusals.is_empty() { Ok(()) } else { Err(Failure::Impossible(findings.refusals.join("\n"))) }
}
