//! `separatrix doctor`

use std::io::{self, Write};

use super::failure::Failure;
use super::settings::{Source, SourceArgs, connect};
use crate::config::Config;
use crate::daemon::{self, now};
use crate::doctor::{self, Check, Level, Look, Section, Signs};
use crate::ingest::{Focus, Ingest, Survey};
use crate::model::time::{MINUTE, seconds, to_duration};
use crate::model::words::{count, duration};
use crate::model::{Choice, Millis, Sample, Selector, Series, Sink, Snapshot, Span};
use crate::notify;
use crate::pipeline::{Follower, Pipeline};
use crate::source::{History, Scraper};

/// Enough for a verdict, and for two scrapes of the rarest usual kind.
const LOOK: Millis = 15 * MINUTE;
const LOOK_FOR_SIGNS: Millis = 2 * MINUTE;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Check only the configuration, and connect to nothing
    #[arg(long)]
    offline: bool,
}

/// Prints each section as it is known.
#[derive(Default)]
struct Report(Vec<Level>);

impl Report {
    fn add(&mut self, section: Section) {
        // The exit status must stand even if the reader has left.
        let _ = writeln!(io::stdout(), "{section}");
        self.0.extend(section.checks.iter().map(|check| check.level));
    }

    fn conclude(self) -> Result<(), Failure> {
        let tally = |level| self.0.iter().filter(|&&other| other == level).count();
        let warnings = count(tally(Level::Warn), "warning");
        match tally(Level::Fail) {
            0 => Ok(writeln!(io::stdout(), "Nothing failed, with {warnings}.")?),
            failed => Err(Failure::CheckFailed(format!("{} failed, with {warnings}", count(failed, "check")))),
        }
    }
}

fn section(title: impl Into<String>, checks: impl IntoIterator<Item = Check>) -> Section {
    Section { title: title.into(), checks: checks.into_iter().collect() }
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let (config, mut report) = (args.source.settings([]).start()?, Report::default());
    let valid = format!("Valid, with {} under `routes`.", count(config.catalog.rules().len(), "rule"));
    report.add(section("Configuration", [Check::new(Level::Ok, valid)].into_iter().chain(doctor::ownership(&config))));
    if args.offline {
        return report.conclude();
    }
    let source = args.source.choose(&config).map_err(|failure| Failure::Usage(format!("{failure}, or --offline")))?;
    let look = match source {
        Source::Prometheus => look_at_prometheus(&config, &mut report).await?,
        Source::Scrape => look_at_pages(&config, &mut report).await?,
        Source::Logs => {
            return Err(Failure::Usage(
                "doctor checks metrics; `separatrix analyze LOG` says what a log lacks".to_owned(),
            ));
        }
    };
    doctor::examine(&config, &look).into_iter().for_each(|section| report.add(section));
    if !config.alerting.urls.is_empty() {
        let outcomes = notify::probe(&config.alerting.urls).await;
        let check = |(peer, outcome)| match outcome {
            Ok(()) => Check::new(Level::Ok, format!("{peer} takes alerts.")),
            Err(error) => Check::new(Level::Fail, format!("{peer}: {error}.")),
        };
        report.add(section("Alertmanager", outcomes.into_iter().map(check)));
    }
    report.conclude()
}

fn surveying(config: &Config, start: Millis) -> Pipeline {
    let mut pipeline = Pipeline::new(config.catalog.clone(), Focus::EvenIgnored, config.tuning, start);
    pipeline.survey = Some(Survey::default());
    pipeline
}

fn look(pipeline: Pipeline, signs: Signs, snapshot: Option<Snapshot>) -> Look {
    let unreadable = pipeline.ingest.omissions().unreadable().collect();
    Look { survey: pipeline.survey.unwrap_or_default(), signs, signals: pipeline.ingest.signals, unreadable, snapshot }
}

async fn look_at_prometheus(config: &Config, report: &mut Report) -> Result<Look, Failure> {
    let store = connect(config).await?;
    let offset = store.clock_offset(now).await.unwrap_or(0);
    let until = now() + offset - config.delay;
    let mut follower = Follower::new(&store, surveying(config, until - LOOK), config.reach);
    let mut last = Snapshot::default();
    while let Some(snapshot) = follower.next(until).await? {
        last = snapshot;
    }
    let mut signs = Signs::new(config.catalog.clone());
    let selectors: Vec<_> =
        signs.metrics().into_iter().map(|metric| Selector::Raw(Choice { metric, ..Choice::default() })).collect();
    let own = match store
        .fetch(&selectors, Span::new(until - LOOK_FOR_SIGNS, now() + offset), config.tuning.step, &mut signs)
        .await
    {
        Err(error) => Check::new(Level::Warn, format!("Cannot look for gateways whose metrics are off: {error}.")),
        Ok(()) if signs.has_own_metrics => Check::new(Level::Ok, "It scrapes separatrix."),
        Ok(()) => Check::new(Level::Note, "It does not scrape separatrix, as the alert rules and dashboards need.")
            .fixed_by("Once the daemon runs, add a job or a ServiceMonitor for its /metrics."),
    };
    let mut checks = vec![Check::new(Level::Ok, format!("Read the last {}.", duration(seconds(LOOK)))), own];
    checks.extend(
        follower
            .failing_queries()
            .map(|(query, error)| Check::new(Level::Fail, format!("workers_query {query:?}: {error}"))),
    );
    checks.extend(store.hints().iter().map(|hint| Check::new(Level::Warn, format!("{hint}."))));
    checks.extend(daemon::skew_hint(offset).map(|hint| Check::new(Level::Warn, format!("{hint}."))));
    checks.extend(follower.left_out().map(|hint| Check::new(Level::Warn, format!("{hint}."))));
    report.add(section(format!("Prometheus at {}", store.endpoint()), checks));
    Ok(look(follower.into_pipeline(), signs, Some(last)))
}

struct Both<'a>(&'a mut Ingest, &'a mut Signs);

impl Sink for Both<'_> {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        self.0.accept(series, samples) | self.1.accept(series, samples)
    }
}

/// Reads each page twice, as it takes two scrapes to show traffic.
async fn look_at_pages(config: &Config, report: &mut Report) -> Result<Look, Failure> {
    let (targets, start, interval) = (config.scrape_targets.len(), now(), config.scrape_interval);
    let scraper = Scraper::new(config.scrape_targets.clone(), interval)?;
    let (mut pipeline, mut signs) = (surveying(config, start), Signs::new(config.catalog.clone()));
    let (sign_metrics, mut errors) = (signs.metrics(), Vec::new());
    for time in [start, start + interval] {
        tokio::time::sleep(to_duration(time - now())).await;
        let wanted = |metric: &str| config.catalog.wants(metric) || sign_metrics.contains(metric);
        errors = scraper.scrape(time, wanted, &mut Both(&mut pipeline.ingest, &mut signs)).await;
    }
    pipeline.steps_until(start + interval + config.tuning.step).for_each(drop);
    let look = look(pipeline, signs, None);
    if let Some(error) = errors.first().filter(|_| errors.len() == targets && look.survey.0.is_empty()) {
        return Err(error.clone().into());
    }
    let read = Check::new(Level::Ok, format!("Read {} of {targets}.", targets - errors.len()));
    report.add(section(
        "Metrics pages",
        [read].into_iter().chain(errors.iter().map(|error| Check::new(Level::Fail, error.to_string()))),
    ));
    Ok(look)
}
