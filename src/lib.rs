//! separatrix tells which routes behind a gateway are healthy, which are near the edge, and which are in a failure
//! that sustains itself.
//!
//! The interface is the command line, the HTTP API and the metrics. This library only starts the command.
//!
//! ```text
//! source, simulate  ->  ingest         ->  engine     ->  view
//! raw samples           observations       snapshots      metrics, JSON, page, text
//! ```
//!
//! `pipeline` joins those stages, `daemon` runs them against the clock, `notify` posts its alerts, `doctor` says what
//! the data lacks, `theory` holds the models behind `model`, and `cli` picks which. `model`, `stats`, `theory`,
//! `engine`, `ingest`, `simulate`, `view` and `doctor` use no clock, network or async.

mod cli;
mod config;
mod daemon;
mod doctor;
mod engine;
mod ingest;
mod logs;
mod model;
mod notify;
mod pipeline;
#[cfg(test)]
mod scenarios;
mod simulate;
mod source;
mod stats;
#[cfg(test)]
mod testing;
mod theory;
mod view;

pub use cli::main;
