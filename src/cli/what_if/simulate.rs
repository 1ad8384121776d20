//! `separatrix simulate`

use std::num::NonZeroUsize;

use super::answer::AnswerArgs;
use super::lab::{Lab, scenario};
use super::live::Live;
use super::question::{QuestionArgs, assumed};
use super::range::Range;
use crate::cli::failure::Failure;
use crate::cli::past::PastArgs;
use crate::config::{Layer, Question};
use crate::simulate::Scenario;
use crate::view::GatewayKind;
use crate::view::defence::Site;
use crate::view::what_if::simulation::{self, Comparison};
use crate::view::what_if::study::{self, Study};
use crate::view::what_if::{Premise, assumptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: QuestionArgs,
    /// Take the parameters from this measured route
    #[arg(long, value_name = "NAME")]
    route: Option<String>,
    /// Fresh requests a second
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    rate: Option<String>,
    /// The mean, without queueing
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    service_time: Option<String>,
    /// Requests served at once today, over all replicas
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    workers: Option<String>,
    /// How long clients wait for one attempt today
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    client_timeout: Option<String>,
    /// The attempts that they make today, the first included
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    client_attempts: Option<String>,
    /// Multiply the traffic, as in 1.3
    #[arg(long, value_name = "FACTOR", allow_hyphen_values = true)]
    growth: Option<String>,
    /// The trigger is a full stall of this length [default: 10s]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    stall: Option<String>,
    /// Try only this defence, and print its setting. May be repeated
    #[arg(long, value_name = "NAME", alias = "defense", value_delimiter = ',')]
    defence: Vec<String>,
    /// Vary one key: growth=1..2, trigger.lasts=1s..9s:5 or backend.workers=4,8
    #[arg(long, value_name = "KEY=VALUES", value_parser = Range::parse, conflicts_with = "find_edge")]
    sweep: Option<Range>,
    /// Search for the smallest trigger that sustains, or along another key [default: trigger.lasts=0s..2m]
    #[arg(long, value_name = "KEY=LOW..HIGH", value_parser = Range::parse, num_args = 0..=1, default_missing_value = "trigger.lasts=0s..2m")]
    find_edge: Option<Range>,
    /// Print settings for this kind of gateway [default: the route's]
    #[arg(long, value_name = "GATEWAY", value_enum, conflicts_with_all = ["sweep", "find_edge"])]
    setting_for: Option<GatewayKind>,
    /// The gateway instances that share a limit [default: the route's, or 1]
    #[arg(long, value_name = "N")]
    instances: Option<NonZeroUsize>,
    /// For each defence [default: from 10 to 100, by their size]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    runs: Option<String>,
    /// The same seed gives the same result [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    seed: Option<String>,
    /// They change nothing in the result [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    past: PastArgs,
    #[command(flatten)]
    answer: AnswerArgs,
}

impl Args {
    fn facts(&self) -> [(&str, &str, Option<&str>); 3] {
        [
            ("--workers", "backend.workers", self.workers.as_deref()),
            ("--client-timeout", "clients.timeout", self.client_timeout.as_deref()),
            ("--client-attempts", "clients.attempts", self.client_attempts.as_deref()),
        ]
    }

    fn asked(&self) -> Result<Question, Failure> {
        let unset = self.stall.as_ref().map(|_| "");
        let others = [
            ("--rate", "rate", self.rate.as_deref()),
            ("--service-time", "backend.service_time", self.service_time.as_deref()),
            ("--growth", "growth", self.growth.as_deref()),
            ("--stall", "trigger.lasts", self.stall.as_deref()),
            ("--stall", "trigger.load", unset),
            ("--stall", "trigger.slowdown", unset),
            ("--runs", "runs", self.runs.as_deref()),
            ("--seed", "seed", self.seed.as_deref()),
        ];
        self.question.question(self.facts().into_iter().chain(others))
    }

    fn site(&self, live: Option<&Live>) -> Option<Site> {
        let profile = live.map(|live| (*live.row.profile).clone()).unwrap_or_default();
        let instances =
            self.instances.map(usize::from).or(live.map(|live| live.row.serving_instances)).unwrap_or(1).max(1);
        Some(Site { gateway: self.setting_for.or(GatewayKind::of(&profile))?, profile, instances })
    }
}

pub async fn run(args: &Args) -> Result<(), Failure> {
    let (mut asked, printer) = (args.asked()?, args.answer.printer()?);
    let own = asked.take_named("defences")?;
    // Nonsense is refused before any history is read.
    let stand_in = Layer::yaml("", "{rate: 1, backend: {service_time: 1s}, clients: {timeout: 1s}}")?;
    asked.clone().over([stand_in]).parse::<Scenario>()?;
    let live = match &args.route {
        Some(route) => {
            let facts = QuestionArgs::default().question(args.facts())?;
            Some(Live::measure(&args.past, route, &facts, asked.clone()).await?)
        }
        None if args.past.is_given() => {
            return Err(Failure::Usage("expected --route NAME, to say which route to measure".to_owned()));
        }
        None => None,
    };
    let question = live.as_ref().map_or(asked, Live::question);
    if ["rate", "backend.service_time", "clients.timeout"].iter().any(|key| question.text_of(key).is_none()) {
        return Err(Failure::Usage("expected a file with rate, backend.service_time and clients.timeout, or --rate, --service-time and --client-timeout, or --route".to_owned()));
    }
    let varied = args.sweep.as_ref().or(args.find_edge.as_ref());
    let premise = premise(&question, live.as_ref(), varied)?;
    let lab = Lab::new(question, own, &args.defence, varied.is_some(), args.threads)?;
    if let Some(range) = &args.sweep {
        let study = Study { premise, key: range.key.clone(), is_time: range.is_time, results: lab.sweep(range)? };
        printer.show(&study, &study::sweep(&study))
    } else if let Some(range) = &args.find_edge {
        let study = Study { premise, key: range.key.clone(), is_time: range.is_time, results: lab.find_edges(range)? };
        printer.show(&study, &study::edges(&study))
    } else {
        let site = args.site(live.as_ref());
        let comparison = Comparison::new(premise, lab.compare()?, site.as_ref(), !args.defence.is_empty());
        printer.show(&comparison, &simulation::sheet(&comparison, site.as_ref()))
    }
}

fn premise(question: &Question, live: Option<&Live>, varied: Option<&Range>) -> Result<Premise, Failure> {
    let (base, mut assumed) = (scenario(question)?, assumed(question, assumptions::SIMULATE));
    assumed.retain(|one| varied.is_none_or(|range| range.key != one.key));
    if let Some(queue) = assumed.iter_mut().find(|one| one.key == assumptions::QUEUE_LIMIT) {
        queue.value = base.backend.queue_limit.to_string().into();
    }
    Ok(Premise { base, provenance: live.map(|live| live.provenance(&base)), assumptions: assumed })
}
