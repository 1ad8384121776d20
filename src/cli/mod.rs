//! The command line: results to standard output, logs and progress to standard error.

mod analyze;
mod demo;
mod doctor;
mod failure;
mod logging;
mod past;
mod plan;
mod progress;
mod recover;
mod replay;
mod review;
mod run;
mod save;
mod settings;
mod time_range;
mod what_if;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use self::failure::Failure;
use crate::model::words::without_urls;

/// Tells which routes behind your gateways are healthy, near the edge, or in a failure that sustains itself.
#[derive(Parser)]
#[command(
    name = "separatrix",
    version,
    after_help = "Try `separatrix demo`, then `separatrix run --prometheus http://localhost:9090`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch live gateways, and serve verdicts as a page, metrics and JSON
    Run(run::Args),
    /// Walk a route out of its failure: cut load, refill in steps, and lift the limit
    Recover(Box<recover::Args>),
    /// Watch a simulated fleet, with nothing else installed
    Demo(demo::Args),
    /// Show what would have been said about the past
    Replay(replay::Args),
    /// At more traffic, what breaks first, and how many replicas does it need?
    Plan(plan::Args),
    /// Exact figures and the same verdicts, from access logs
    Analyze(analyze::Args),
    /// Would a route survive a stall or a surge, and which defence is worth adding?
    Simulate(Box<what_if::simulate::Args>),
    /// Queueing models: the wait, the fold, capacity, loops between services, and retry policies
    Model(what_if::model::Args),
    /// Check the configuration and the connection, and say what each gateway's metrics lack
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions { shell: Shell },
}

/// Runs the command in the process's arguments. The status is 0 if it was done, 1 if it could not be, 2 for wrong
/// usage or configuration, and 3 if a check that was asked for failed.
pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        // The parser quotes an argument that is out of place, and a URL may hold a password.
        Err(error) if error.use_stderr() && without_urls(&error.to_string()) != error.to_string() => {
            let _ = write!(io::stderr(), "{}", without_urls(&error.to_string()));
            return ExitCode::from(2);
        }
        Err(error) => error.exit(),
    };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let result = runtime.map_err(Failure::from).and_then(|runtime| {
        let result = runtime.block_on(async {
            match command {
                Command::Run(args) => run::run(args).await,
                Command::Recover(args) => recover::run(*args).await,
                Command::Demo(args) => demo::run(args).await,
                Command::Replay(args) => replay::run(args).await,
                Command::Plan(args) => plan::run(args).await,
                Command::Analyze(args) => analyze::run(&args),
                Command::Simulate(args) => what_if::simulate::run(&args).await,
                Command::Model(args) => what_if::model::run(&args).await,
                Command::Doctor(args) => doctor::run(args).await,
                Command::Completions { shell } => completions(shell),
            }
        });
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(Failure::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            let _ = writeln!(io::stderr(), "error: {}", without_urls(&failure.to_string()));
            ExitCode::from(failure.exit_status())
        }
    }
}

fn completions(shell: Shell) -> Result<(), Failure> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "separatrix", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
