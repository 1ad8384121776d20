//! The alerts about the daemon itself.

use std::collections::BTreeMap;

use super::alert::Alert;
use super::catalog::{BLIND, LIMIT_REACHED, SET_ASIDE};
use super::wording::{Alerting, Fault};
use crate::engine::Tuning;
use crate::model::{Millis, Shard, Snapshot};

/// How the daemon itself is doing.
#[derive(Debug, Default)]
pub struct Condition<'a> {
    /// Why the last poll failed.
    pub error: Option<&'a str>,
    pub shard: Shard,
    /// Whether other shards have routes, so that having none is no fault.
    pub sees_fleet: bool,
    pub limits_reached: Vec<&'static str>,
    /// Each team whose files are set aside, and why.
    pub set_aside: Vec<(&'a str, &'a str)>,
}

#[derive(Debug, Default)]
pub struct Faults {
    blind_since: Option<Millis>,
    limited_since: BTreeMap<String, Millis>,
    set_aside_since: BTreeMap<String, Millis>,
}

impl Faults {
    pub fn alerts(
        &mut self,
        now: Millis,
        current: &Snapshot,
        condition: &Condition<'_>,
        tuning: &Tuning,
        alerting: &Alerting,
    ) -> Vec<Alert> {
        let is_idle_shard = current.rows.is_empty() && condition.sees_fleet && condition.error.is_none();
        let is_blind = current.rows.iter().all(|row| row.stale) && !is_idle_shard;
        self.blind_since = is_blind.then(|| self.blind_since.unwrap_or(now));
        keep_dated(&mut self.limited_since, condition.limits_reached.iter().copied(), now);
        keep_dated(&mut self.set_aside_since, condition.set_aside.iter().map(|&(team, _)| team), now);

        let fault = |since, subject, cause| Fault { since, shard: condition.shard, subject, cause };
        let blind = self.blind_since.map(|since| (&BLIND, fault(since, None, condition.error)));
        let limits = self
            .limited_since
            .iter()
            .map(|(limit, &since)| (&LIMIT_REACHED, fault(since, Some(("limit", limit)), None)));
        // Every shard reads the same files.
        let teams = condition.set_aside.iter().filter_map(|&(team, cause)| {
            let own = fault(*self.set_aside_since.get(team)?, Some(("team", team)), Some(cause));
            Some((&SET_ASIDE, Fault { shard: Shard::default(), ..own }))
        });
        let due = limits
            .chain(blind)
            .chain(teams)
            .filter(|(definition, fault)| now - fault.since >= tuning.paced(definition.delay));
        due.map(|(definition, fault)| alerting.daemon_alert(definition, &fault, now)).collect()
    }
}

/// Leaves just the `present` names, each with the time since which it has been.
fn keep_dated<'a>(dates: &mut BTreeMap<String, Millis>, present: impl Iterator<Item = &'a str>, now: Millis) {
    *dates = present.map(|name| (name.to_owned(), dates.get(name).copied().unwrap_or(now))).collect();
}
