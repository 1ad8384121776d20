//! `separatrix model`

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use serde::Serialize;

use super::answer::AnswerArgs;
use super::question::{QuestionArgs, assumed};
use crate::cli::failure::Failure;
use crate::cli::past::PastArgs;
use crate::cli::settings::Settings;
use crate::ingest::Focus;
use crate::model::time::{HOUR, MINUTE};
use crate::model::words::excerpt;
use crate::model::{Millis, Snapshot};
use crate::theory::cycles::mesh::meshes;
use crate::theory::cycles::{Cut, Graph};
use crate::theory::{capacity, cycles, fold, kingman, retries};
use crate::view::what_if::{self as view, assumptions};

/// A day has its quiet and its busy hours, and with luck a failure.
const HISTORY: Millis = 24 * HOUR;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    model: Model,
}

#[derive(clap::Subcommand)]
enum Model {
    /// The wait in one queue, and how far it is from the red zone
    Kingman(Kingman),
    /// A backlog with retries: its equilibria, its hysteresis, and the load at which it escapes
    Fold(Fold),
    /// The knee, a scalability law and the capacity drop, from a load test or a route's history
    Capacity(Capacity),
    /// The loop of services that limits a call graph, from a file or a mesh's metrics
    Cycles(Cycles),
    /// Hold a retry policy to the retry contract. Exits 3 on a breach or an unknown
    Retries(Retries),
}

pub async fn run(args: &Args) -> Result<(), Failure> {
    match &args.model {
        Model::Kingman(args) => args.run(),
        Model::Fold(args) => args.run(),
        Model::Capacity(args) => args.run().await,
        Model::Cycles(args) => args.run().await,
        Model::Retries(args) => args.run().await,
    }
}

#[derive(clap::Args)]
struct Kingman {
    #[command(flatten)]
    question: QuestionArgs,
    /// Requests a second
    #[arg(long, value_name = "N", allow_hyphen_values = true, required_unless_present_any = ["file", "set"])]
    rate: Option<String>,
    /// The mean, without queueing
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, required_unless_present_any = ["file", "set"])]
    service_time: Option<String>,
    /// Requests served at once [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    workers: Option<String>,
    /// Ca² [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    arrival_scv: Option<String>,
    /// Cs² [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    service_scv: Option<String>,
    /// How long clients wait for one attempt
    #[arg(long, value_name = "DURATION", alias = "client-timeout", allow_hyphen_values = true)]
    timeout: Option<String>,
    /// The first included [default: 1]
    #[arg(long, value_name = "N", alias = "client-attempts", allow_hyphen_values = true)]
    attempts: Option<String>,
    #[command(flatten)]
    answer: AnswerArgs,
}

impl Kingman {
    fn run(&self) -> Result<(), Failure> {
        let flags = [
            ("--rate", "rate", self.rate.as_deref()),
            ("--service-time", "service_time", self.service_time.as_deref()),
            ("--workers", "workers", self.workers.as_deref()),
            ("--arrival-scv", "arrival_scv", self.arrival_scv.as_deref()),
            ("--service-scv", "service_scv", self.service_scv.as_deref()),
            ("--timeout", "timeout", self.timeout.as_deref()),
            ("--attempts", "attempts", self.attempts.as_deref()),
        ];
        let asked = self.question.question(flags)?;
        let (question, assumed): (kingman::Question, _) = (asked.parse()?, assumed(&asked, assumptions::KINGMAN));
        let answer = question.answer().map_err(|why| Failure::Impossible(assumptions::append_to(why, &assumed)))?;
        self.answer.printer()?.show_assuming(&answer, view::kingman::sheet(&question, &answer), &assumed)
    }
}

#[derive(clap::Args)]
struct Fold {
    #[command(flatten)]
    question: QuestionArgs,
    /// Fresh load, λ₀
    #[arg(long, value_name = "N", allow_hyphen_values = true, required_unless_present_any = ["file", "set"])]
    load: Option<String>,
    #[command(flatten)]
    answer: AnswerArgs,
}

impl Fold {
    fn run(&self) -> Result<(), Failure> {
        let asked = self.question.question([("--load", "load", self.load.as_deref())])?;
        let (question, assumed): (fold::Question, _) = (asked.parse()?, assumed(&asked, assumptions::FOLD));
        let answer = question.answer().map_err(Failure::Usage)?;
        self.answer.printer()?.show_assuming(&answer, view::fold::sheet(&question, &answer), &assumed)
    }
}

#[derive(clap::Args)]
struct Capacity {
    /// A load test: a table of load and throughput, Locust's stats_history.csv, k6's CSV output, or wrk's reports
    #[arg(required_unless_present = "route", conflicts_with_all = ["route", "PastArgs"])]
    table: Option<PathBuf>,
    /// Or this route's history, by default its last day
    #[arg(long, value_name = "NAME")]
    route: Option<String>,
    #[command(flatten)]
    past: PastArgs,
    #[command(flatten)]
    answer: AnswerArgs,
}

impl Capacity {
    async fn run(&self) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct Json {
            #[serde(flatten)]
            answer: capacity::Answer,
            notes: Vec<String>,
        }
        let printer = self.answer.printer()?;
        let (answer, notes) = if let Some(path) = &self.table {
            Settings::new(None, []).start()?;
            let at = |fault: String| Failure::Usage(format!("{}: {fault}", path.display()));
            let file = File::open(path).map_err(|error| at(format!("cannot be read: {error}")))?;
            let test = capacity::read_load_test(BufReader::new(file)).map_err(at)?;
            test.unread.in_words().inspect(|said| tracing::warn!("{said}"));
            (capacity::of_table(test.points, test.load_kind).map_err(at)?, test.notes)
        } else {
            let (mut history, config) = (capacity::History::default(), self.past.settings(None).start()?);
            let row = self
                .past
                .rows(self.route.as_deref().unwrap_or_default(), &config, HISTORY, |row| history.observe(row))
                .await?;
            (history.answer().map_err(|why| Failure::Impossible(format!("{}: {why}", row.profile.id)))?, Vec::new())
        };
        let sheet = view::capacity::sheet(&answer, &notes);
        printer.show(&Json { answer, notes }, &sheet)
    }
}

#[derive(clap::Args)]
struct Cycles {
    #[command(flatten)]
    question: QuestionArgs,
    /// A share of all traffic to try keeping, as in 60%
    #[arg(long, value_name = "SHARE", allow_hyphen_values = true)]
    keep: Option<String>,
    /// A backlog for that share to drain
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    backlog: Option<String>,
    #[command(flatten)]
    past: PastArgs,
    #[command(flatten)]
    answer: AnswerArgs,
}

impl Cycles {
    async fn run(&self) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct Json {
            #[serde(flatten)]
            answer: cycles::Answer,
            cut: Option<Cut>,
        }
        let flags = [("--keep", "keep", self.keep.as_deref()), ("--backlog", "backlog", self.backlog.as_deref())];
        let (question, printer): (cycles::Question, _) =
            (self.question.question(flags)?.parse()?, self.answer.printer()?);
        let graph = match (question.has_services(), self.past.is_given()) {
            (true, true) => {
                return Err(Failure::Usage("expected a graph in a file or a mesh's metrics, not both".to_owned()));
            }
            (false, is_measured) if is_measured || self.question.file.is_none() => self.mesh().await?,
            _ => question.graph().map_err(Failure::Usage)?,
        };
        let answer = graph.answer().ok_or_else(|| match &graph.unknown_services()[..] {
            [] => Failure::Impossible("no service receives any calls".to_owned()),
            unknown => Failure::Impossible(format!("{} Give each its `workers`.", view::cycles::unknown(unknown))),
        })?;
        let keep = question.keep.or(question.backlog_seconds.map(|_| 1.0));
        let cut = keep.and_then(|keep| graph.keeping(keep, question.backlog_seconds));
        let sheet = view::cycles::sheet(&graph, &answer, cut.as_ref());
        printer.show(&Json { answer, cut }, &sheet)
    }

    async fn mesh(&self) -> Result<Graph, Failure> {
        let (mut last, config) = (Snapshot::default(), self.past.settings(None).start()?);
        let keep_last = |snapshot: Snapshot| {
            if !snapshot.rows.is_empty() {
                last = snapshot;
            }
        };
        self.past.snapshots(&config, Focus::All, MINUTE, keep_last).await?;
        match &meshes(&last.rows)[..] {
            [mesh] => Ok(mesh.graph.clone()),
            [] => Err(Failure::Impossible("the data holds no calls of Istio or Linkerd".to_owned())),
            [one, other, ..] => Err(Failure::Usage(format!(
                "there are meshes in `{}` and `{}`; choose with --scope",
                excerpt(one.scope),
                excerpt(other.scope)
            ))),
        }
    }
}

#[derive(clap::Args)]
#[command(mut_arg("file", |file| file.required(true)))]
struct Retries {
    #[command(flatten)]
    question: QuestionArgs,
    /// Compare it with the attempts that this route was seen to get, by default in its last day
    #[arg(long, value_name = "NAME")]
    route: Option<String>,
    #[command(flatten)]
    past: PastArgs,
    #[command(flatten)]
    answer: AnswerArgs,
}

impl Retries {
    async fn run(&self) -> Result<(), Failure> {
        let asked = self.question.question([])?;
        let (policy, printer): (retries::Policy, _) = (asked.parse()?, self.answer.printer()?);
        let mut answer = policy.answer(None).map_err(Failure::Usage)?;
        if let Some(route) = &self.route {
            let (mut observed, mut settings) = (retries::Observed::default(), self.past.settings(None));
            // The engine would hold what it sees to that, which is the very claim in doubt.
            settings.ignored_route_key = "client_attempts";
            self.past.rows(route, &settings.start()?, HISTORY, |row| observed.observe(row)).await?;
            answer = policy.answer(Some(&observed)).map_err(Failure::Usage)?;
        } else if self.past.is_given() {
            return Err(Failure::Usage("expected --route NAME, to say which route to measure".to_owned()));
        }
        let shown =
            printer.show_assuming(&answer, view::retries::sheet(&answer), &assumed(&asked, assumptions::RETRIES));
        // A reader that has left must not turn a breach into a pass.
        if answer.status == retries::Status::Holds {
            shown
        } else {
            Err(Failure::CheckFailed(view::retries::headline(&answer)))
        }
    }
}
