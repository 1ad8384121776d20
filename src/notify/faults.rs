//! The alerts about the daemon itself.

use std::collections::BTreeMap;

use super::alert::Alert;
use super::catalog::{BLIND, LIMIT_REACHED};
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
}

#[derive(Debug, Default)]
pub struct Faults {
    blind_since: Option<Millis>,
    limited_since: BTreeMap<&'static str, Millis>,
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
        self.limited_since.retain(|limit, _| condition.limits_reached.contains(limit));
        condition.limits_reached.iter().for_each(|limit| _ = self.limited_since.entry(limit).or_insert(now));

        let fault = |since, limit, cause| Fault { since, shard: condition.shard, limit, cause };
        let blind = self.blind_since.map(|since| (&BLIND, fault(since, None, condition.error)));
        let limits =
            self.limited_since.iter().map(|(&limit, &since)| (&LIMIT_REACHED, fault(since, Some(limit), None)));
        let due = limits.chain(blind).filter(|(definition, fault)| now - fault.since >= tuning.paced(definition.delay));
        due.map(|(definition, fault)| alerting.daemon_alert(definition, &fault, now)).collect()
    }
}
