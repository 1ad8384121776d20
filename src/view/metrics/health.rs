//! The daemon's own health.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;

use super::encode::{Labels, gauge, write};
use crate::model::time::seconds;
use crate::model::{Millis, Shard};

/// How the daemon itself is doing.
#[derive(Clone, Debug, Default)]
pub struct Health {
    pub polls: u64,
    pub failed_polls: u64,
    pub last_poll_seconds: Option<f64>,
    pub last_success: Option<Millis>,
    pub newest_sample: Option<Millis>,
    /// Why the last poll failed, if it did.
    pub error: Option<String>,
    pub unreadable_lines: Option<u64>,
    /// When the running configuration was read.
    pub configured_at: Millis,
    /// Why the last reload failed, if it did.
    pub reload_error: Option<String>,
    /// The address of each Alertmanager, and whether it took the last post.
    pub alertmanagers: BTreeMap<String, bool>,
    /// Each team that has files of its own, and why they are set aside, if they are.
    pub teams: Vec<(String, Option<String>)>,
    /// Where alerts link to.
    pub external_url: String,
    pub runbook_url: String,
    pub shard: Shard,
    pub workload: Option<Workload>,
    /// How far the source's clock is ahead of this machine's.
    pub clock_offset: Millis,
}

impl Health {
    /// Each team whose files are set aside, and why.
    pub fn set_aside(&self) -> impl Iterator<Item = (&str, &str)> {
        self.teams.iter().filter_map(|(team, fault)| Some((team.as_str(), fault.as_deref()?)))
    }
}

/// What a source of metrics has to carry.
#[derive(Clone, Debug)]
pub struct Workload {
    pub series: usize,
    pub engine_seconds: Option<f64>,
    /// Each limit, and whether something is being left out for it.
    pub limits: Vec<(&'static str, bool)>,
}

/// `now` is by the source's clock.
pub fn write_health(out: &mut impl fmt::Write, health: Health, routes: usize, now: Millis) -> fmt::Result {
    write(out, HealthPage { health, routes, now })
}

#[derive(Debug)]
struct HealthPage {
    health: Health,
    routes: usize,
    now: Millis,
}

impl Collector for HealthPage {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (encoder, health, shard) = (&mut encoder, &self.health, self.health.shard.label());
        let own: Labels<'_> = shard.iter().map(|index| ("shard", index.as_str())).collect();
        let with = |label| [&own[..], &[label]].concat();
        let version = [(with(("version", env!("CARGO_PKG_VERSION"))), 1.0)];
        gauge(encoder, "build_info", "Always 1, with the version as a label", version)?;
        let workload = health.workload.as_ref();
        let limits = workload.iter().flat_map(|workload| &workload.limits);
        let limits = limits.map(|&(limit, is_reached)| (with(("limit", limit)), f64::from(is_reached)));
        gauge(encoder, "limit_reached", "1 while routes or series are left out for this limit", limits)?;
        let gauges = [
            ("routes", "Routes that are being watched", Some(self.routes as f64)),
            ("series", "Series that are being read, as the limit counts them", workload.map(|all| all.series as f64)),
            ("shards", "Daemons that share the routes", shard.as_ref().map(|_| f64::from(health.shard.count))),
            (
                "engine_duration_seconds",
                "How long the engine took for the last step",
                workload.and_then(|all| all.engine_seconds),
            ),
            (
                "clock_offset_seconds",
                "How far the source's clock is taken to be ahead",
                Some(seconds(health.clock_offset)),
            ),
            (
                "source_up",
                "1 if the last poll succeeded",
                (health.polls > 0).then(|| f64::from(health.error.is_none())),
            ),
            ("poll_duration_seconds", "How long the last poll took, evaluation included", health.last_poll_seconds),
            ("last_success_timestamp_seconds", "When a poll last succeeded", health.last_success.map(seconds)),
            (
                "data_age_seconds",
                "Age of the newest sample from any gateway",
                health.newest_sample.map(|time| seconds(self.now - time)),
            ),
            (
                "config_last_reload_successful",
                "0 while the configuration on disk has been refused",
                Some(f64::from(health.reload_error.is_none())),
            ),
            (
                "config_last_reload_success_timestamp_seconds",
                "When the running configuration was read",
                Some(seconds(health.configured_at)),
            ),
        ];
        for (name, help, value) in gauges {
            gauge(encoder, name, help, value.map(|value| (own.clone(), value)))?;
        }
        let peers =
            health.alertmanagers.iter().map(|(peer, &is_up)| (vec![("alertmanager", &**peer)], f64::from(is_up)));
        gauge(encoder, "alertmanager_up", "1 if this Alertmanager took the last post", peers)?;
        let teams = health.teams.iter().map(|(team, fault)| (vec![("team", &**team)], f64::from(fault.is_none())));
        gauge(encoder, "team_config_valid", "0 while the team's own configuration is set aside", teams)?;
        let links = vec![("external_url", &*health.external_url), ("runbook_url", &health.runbook_url)];
        gauge(encoder, "links_info", "Always 1, with where alerts link to as labels", [(links, 1.0)])?;
        let counters = [
            ("separatrix_polls", "Polls of the source", health.polls),
            ("separatrix_poll_errors", "Polls that failed in whole or in part", health.failed_polls),
        ];
        let lines =
            health.unreadable_lines.map(|count| ("separatrix_unreadable_log_lines", "Lines that fit no format", count));
        counters.into_iter().chain(lines).try_for_each(|(name, help, count)| {
            ConstCounter::new(count).encode(encoder.encode_descriptor(name, help, None, MetricType::Counter)?)
        })
    }
}
