//! Drives the built binary as a user would.
//!
//! Tests that need another program are ignored by default, and say which: add `-- --include-ignored`.

#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "clippy.toml exempts only #[test] functions"
)]

mod analyze;
mod api;
mod backends;
mod client;
mod dashboards;
mod defences;
mod demo;
mod deploy;
mod doctor;
mod faults;
mod follow;
mod history;
mod imports;
mod limits;
mod listener;
mod live;
mod mesh;
mod model;
mod notify;
mod page;
mod plain_machine;
mod plan;
mod post_mortem;
mod rate_limits;
mod recipes;
mod recordings;
mod recover;
mod reload;
mod rules;
mod save;
mod secrets;
mod shards;
mod simulate;
mod storm;
mod support;
mod usage;
mod workers_query;
