//! `separatrix recover`: the one command that changes traffic.

mod journal;
mod lookout;
mod session;
mod switch;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use self::journal::Journal;
use self::lookout::{Lookout, Wanted};
use self::session::{Pilot, Session};
use self::switch::Switch;
use super::failure::Failure;
use super::settings::{LogArgs, Source, SourceArgs, connect};
use crate::config::Config;
use crate::daemon::{self, Feed, LogFeed, PrometheusFeed, ScrapeFeed};
use crate::engine::{Controller, Drill, Refusal};
use crate::model::time::{MINUTE, Period};
use crate::model::words::{percent, rate};
use crate::model::{Millis, Row, State};
use crate::view::{diagnosis, prose, recovery};

/// A larger cut is no rehearsal.
const MOST_CUT: f64 = 0.5;
/// Without `--wait`, a verdict or a limit that is about to come is waited for this long.
const PATIENCE: Millis = 6 * MINUTE;

#[derive(clap::Args)]
#[command(mut_arg("gateway", |flag| flag.help("Only this gateway, where several have the route").help_heading(None)))]
pub struct Args {
    /// The route's whole name
    route: String,
    #[command(flatten)]
    source: SourceArgs,
    /// Only this cluster, where the store has several
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
    /// A shell command that sets the limit to $ADMIT_RATE, or lifts it if that is empty [default: you are told what to set]
    #[arg(long, value_name = "COMMAND")]
    apply: Option<String>,
    /// How long that command may take
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    apply_timeout: Period,
    /// Wait for the route to fail first
    #[arg(long, conflicts_with = "drill")]
    wait: bool,
    /// Do not ask before the first limit
    #[arg(long)]
    yes: bool,
    /// Rehearse on a healthy route, with a limit above its traffic, or with --drill=10% a cut of that size
    #[arg(long, value_name = "CUT", num_args = 0..=1, require_equals = true, default_missing_value = "0%", value_parser = parse_cut)]
    drill: Option<f64>,
    /// Stop this long after the first limit, leaving the last one that helped
    #[arg(long, value_name = "DURATION", default_value = "2h")]
    time_limit: Period,
    /// Also add what is printed to this file, for the post-mortem
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    logs: LogArgs,
}

fn parse_cut(text: &str) -> Result<f64, String> {
    let share =
        text.trim().strip_suffix('%').and_then(|percent| percent.trim().parse::<f64>().ok()).map(|all| all / 100.0);
    share
        .filter(|share| (0.0..=MOST_CUT).contains(share))
        .ok_or(format!("expected up to {}, as in 10%", percent(MOST_CUT)))
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let mut config = args.source.settings(args.logs.flags()).start()?;
    // A daemon's file may name a shard, but this route may be in any.
    config.shard = Default::default();
    if args.apply.as_ref().is_some_and(|command| command.trim().is_empty()) {
        return Err(Failure::Usage("--apply is empty; give a command, or leave it out to be told what to set".into()));
    }
    if args.apply.is_some() && !args.yes && !io::stdin().is_terminal() {
        return Err(Failure::Usage("there is no terminal to ask on; give --yes to act without asking".into()));
    }
    match args.source.choose(&config)? {
        Source::Prometheus => recover(&args, &config, PrometheusFeed::new(connect(&config).await?, &config)).await,
        Source::Scrape => recover(&args, &config, ScrapeFeed::new(&config, daemon::now())?).await,
        Source::Logs => recover(&args, &config, LogFeed::new(&config)).await,
    }
}

async fn recover(args: &Args, config: &Config, feed: impl Feed) -> Result<(), Failure> {
    let mut journal = Journal::open(args.timeline.as_deref())?;
    let wanted = Wanted { route: &args.route, gateway: args.logs.gateway(), scope: args.scope.as_deref() };
    let mut lookout = Lookout::new(feed, wanted);
    let (mut row, mut pilot) = wait_for_start(args, config, &mut lookout, &mut journal).await?;

    journal.say(&format!("{}: {}", row.profile.id, prose::summary(&row)));
    row.diagnosis.iter().for_each(|found| journal.say(&diagnosis::sentence(found)));
    journal.say(&match &pilot {
        Pilot::Recovery(controller) => recovery::plan(controller.limit(), controller.last_limit()),
        Pilot::Drill(drill) => format!("The drill: admit {}, watch, and lift the limit.", rate(drill.limit())),
    });
    if args.apply.is_some() && !args.yes {
        ask().await?;
        // The answer may have been long in coming.
        (row, pilot) = wait_for_start(args, config, &mut lookout, &mut journal).await?;
    }
    let switch = Switch::new(args.apply.clone(), args.apply_timeout.0, &row);
    let switch = if args.drill == Some(0.0) { switch.undivided() } else { switch };
    Session { lookout, journal, switch, pilot }.run(&row, args.time_limit.0).await
}

async fn wait_for_start(
    args: &Args,
    config: &Config,
    lookout: &mut Lookout<'_, impl Feed>,
    journal: &mut Journal,
) -> Result<(Row, Pilot), Failure> {
    let (deadline, mut told) = (lookout.now() + config.tuning.paced(PATIENCE), String::new());
    loop {
        let row = lookout.next().await?;
        let (news, refusal) = match row.as_ref().map(|row| (row, start(args, config, row))) {
            Some((row, Ok(pilot))) => return Ok((row.clone(), pilot)),
            Some((row, Err(refusal))) => (format!("{} is {}", row.profile.id, row.state.name()), refusal),
            None => ("The route has no data".to_owned(), Start::NotYet(lookout.absence())),
        };
        match refusal {
            Start::Never(failure) => return Err(failure),
            Start::NotYet(_) if args.wait => {}
            Start::NotYet(failure) if lookout.now() > deadline || lookout.is_hopeless() => return Err(failure),
            Start::NotYet(_) => {}
        }
        if std::mem::replace(&mut told, news) != told {
            journal.say(&format!("{told}. Waiting for {}.", if args.wait { "it to fail" } else { "more data" }));
        }
    }
}

enum Start {
    NotYet(Failure),
    Never(Failure),
}

fn start(args: &Args, config: &Config, row: &Row) -> Result<Pilot, Start> {
    let because = |why: &str| format!("{}: {} {why}", row.profile.id, prose::summary(row));
    let untouched = |why: &str| Failure::Impossible(because(&format!("{why} No limit was set.")));
    let is_settled = row.state != State::Unknown && row.pulse.is_some() && !args.wait;
    let unless_settled = |failure| if is_settled { Start::Never(failure) } else { Start::NotYet(failure) };
    if let Some(cut) = args.drill {
        return Drill::begin(row, config.tuning, cut).map(Pilot::Drill).map_err(|least_cut| match least_cut {
            Some(least) => {
                Start::Never(untouched(&format!("At its traffic, a cut under {} is lost in chance.", percent(least))))
            }
            None => unless_settled(untouched("A drill is for a healthy route.")),
        });
    }
    let controller = Controller::begin(row, config.tuning, args.apply.is_none());
    controller.map(|controller| Pilot::Recovery(Box::new(controller))).map_err(|refusal| match refusal {
        Refusal::NotFailing => unless_settled(untouched("Only a failing route is limited; --wait waits for that.")),
        Refusal::Starved => Start::Never(untouched("Recover that route first.")),
        Refusal::Futile(cause) => {
            let why = format!("Confirmed: {}. Limiting would not help, so no limit was set.", diagnosis::title(cause));
            Start::Never(Failure::CheckFailed(because(&why)))
        }
        Refusal::NoLimit => Start::NotYet(untouched("The data gives no limit that would help.")),
    })
}

async fn ask() -> Result<(), Failure> {
    eprint!("Go ahead? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.map_err(io::Error::other)?;
    match answer.transpose()?.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::Impossible("no limit was set".to_owned())),
    }
}
