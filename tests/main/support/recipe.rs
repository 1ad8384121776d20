//! The shipped recipes, run as `recover` runs them.

use std::process::Command;

use super::process::{Outcome, Process};

pub fn path(name: &str) -> String {
    format!("{}/recipes/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// An empty `rate` lifts the limit.
#[track_caller]
pub fn run(name: &str, args: &[&str], route: &str, rate: &str, snippet: &str) -> Outcome {
    let environment = [("ROUTE", route), ("ADMIT_RATE", rate), ("SNIPPET", snippet)];
    Process::start(Command::new(path(name)).args(args).envs(environment)).finish()
}
