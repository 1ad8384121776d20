//! Which alerts are firing. An alert ends on a better verdict, never on the lack of one.

use std::collections::{BTreeMap, BTreeSet};

use super::alert::{Alert, Heard, Labels, Listed};
use super::catalog::{CRITICAL, LOOP_CONFIRMED, RISK_STANDS_FOR, ROUTE_ALERTS, RouteAlert, STANDING_RISK};
use super::cover::Cover;
use super::endings::Endings;
use super::faults::{Condition, Faults};
use super::risks::{Exposure, Risks};
use super::wording::Alerting;
use crate::engine::Tuning;
use crate::model::time::HOUR;
use crate::model::{Alarm, AlarmStanding, AlertKind, Certainty, Millis, RouteId, RouteProfile, Row, Snapshot, State};
use crate::view::metrics::Alarms;

/// With no verdict for this long, the route is taken to have been deleted.
const LONGEST_SILENCE: Millis = 6 * HOUR;

#[derive(Debug)]
struct Trouble {
    /// The alerts that are due, each since when. Those that are turned off are among them.
    alerts: BTreeMap<&'static RouteAlert, Millis>,
    /// Those last seen due before a gap in the verdicts, during which another replica may have ended them.
    doubted: BTreeSet<AlertKind>,
    /// The last row that had a verdict, with the route's present settings.
    row: Row,
}

#[derive(Debug, Default)]
pub struct Ledger {
    troubles: BTreeMap<RouteId, Trouble>,
    /// Route alerts that were firing before this daemon came, and whose routes it has not judged yet.
    inherited: BTreeMap<Labels, Listed>,
    /// Since when each route that is down has been.
    down_since: BTreeMap<RouteId, Millis>,
    cover: Cover,
    risks: Risks,
    faults: Faults,
    endings: Endings,
}

impl Ledger {
    /// To be shown every step, so that after a restart it knows which recoveries follow a storm.
    pub fn observe(&mut self, snapshot: &Snapshot, tuning: &Tuning) {
        self.cover.observe(snapshot, tuning);
        self.risks.observe(snapshot, tuning);
        let since = |id: &RouteId| (id.clone(), self.down_since.get(id).copied().unwrap_or(snapshot.time));
        self.down_since = snapshot.rows.iter().filter(|row| row.is_down).map(|row| since(&row.profile.id)).collect();
        for row in &snapshot.rows {
            if row.state != State::Unknown {
                self.judge(row, tuning);
            } else if let Some(trouble) = self.troubles.get_mut(&row.profile.id) {
                trouble.row.profile = row.profile.clone();
            }
        }
    }

    fn judge(&mut self, row: &Row, tuning: &Tuning) {
        let (mut alerts, mut doubted) = match self.troubles.remove(&row.profile.id) {
            Some(Trouble { alerts, doubted, row: last }) if row.time - last.time <= tuning.step => (alerts, doubted),
            Some(Trouble { alerts, .. }) => (alerts, AlertKind::ALL.into()),
            None => Default::default(),
        };
        alerts.retain(|kind, _| row.state <= kind.lasts_through);
        for alert in &ROUTE_ALERTS {
            let is_due = |since: &Millis| row.time - since >= alert.definition.delay_for(&row.profile, tuning);
            if let Some(since) = self.cause_since(alert, row).filter(is_due) {
                alerts.entry(alert).or_insert(since);
                doubted.remove(&alert.kind);
            }
        }
        if !alerts.is_empty() {
            self.troubles.insert(row.profile.id.clone(), Trouble { alerts, doubted, row: row.clone() });
        }
    }

    /// Since when the route has given cause for this alert, if it does.
    fn cause_since(&self, alert: &RouteAlert, row: &Row) -> Option<Millis> {
        let found = row.diagnosis.as_deref();
        let since = match alert.kind {
            AlertKind::LoopConfirmed => (found?.certainty == Certainty::Confirmed).then_some(row.state_since),
            AlertKind::Outage => self.down_since.get(&row.profile.id).copied(),
            _ => Some(row.state_since),
        };
        let is_paged_for = alert.kind == AlertKind::Outage && self.cover.covers(row);
        since.filter(|_| self.cover.state_of(row) == alert.fires_on && !is_paged_for)
    }

    /// What the shipped rules are to make of the snapshot that was last observed.
    pub fn alarms(&self, snapshot: &Snapshot, alerting: &Alerting) -> Alarms {
        let of_row = |row: &Row| {
            let (profile, trouble) = (&*row.profile, self.troubles.get(&row.profile.id));
            let fires = |alert: &RouteAlert| {
                trouble.is_some_and(|one| one.alerts.contains_key(alert) && !one.doubted.contains(&alert.kind))
            };
            let standing = |alert: &'static RouteAlert| match fires(alert) {
                true if alert.fires_on == State::SustainingFailure && fires(&LOOP_CONFIRMED) => {
                    AlarmStanding::Confirmed
                }
                true => AlarmStanding::Firing,
                false => AlarmStanding::Tolerated,
            };
            let alerts = ROUTE_ALERTS.iter().filter(|alert| row.state <= alert.lasts_through);
            let risks = self.risks.lasting(&profile.id).iter().filter(|one| one.span.end == row.time);
            let risks = risks.map(|one| AlarmStanding::AtRisk(one.hazard));
            let alarms: Vec<_> = (alerts.map(|alert| (alert.kind, &alert.definition, standing(alert))))
                .chain(risks.map(|standing| (AlertKind::StandingRisk, &STANDING_RISK, standing)))
                .filter(|&(kind, ..)| profile.settings.raises(kind))
                .map(|(kind, definition, standing)| Alarm {
                    kind,
                    severity: definition.severity_for(profile, alerting.trial).into(),
                    standing,
                })
                .collect();
            (!alarms.is_empty()).then(|| (row.profile.clone(), alarms.into()))
        };
        snapshot.rows.iter().filter_map(of_row).collect()
    }

    /// Ends the alerts of routes that the configuration no longer has.
    pub fn retain(&mut self, is_kept: impl Fn(&RouteProfile) -> bool) {
        self.risks.retain(&is_kept);
        self.troubles.retain(|_, trouble| is_kept(&trouble.row.profile));
    }

    /// Ends the inherited alerts of routes that are ignored now, which would otherwise wait hours for a verdict.
    pub fn disown(&mut self, is_ignored: impl Fn(&RouteId, Option<&str>) -> bool) {
        self.inherited.retain(|labels, listed| {
            let namespace = labels.get("route_namespace").map(String::as_str);
            let is_over = labels.contains_key("route") && is_ignored(&route_of(labels), namespace);
            if is_over && listed.is_from_a_daemon {
                self.endings.remember(listed.alert.clone());
            }
            !is_over
        });
    }

    pub fn hear(&mut self, heard: Heard, alerting: &Alerting) {
        match heard {
            Heard::AlreadyFiring(listed) => _ = self.inherited.insert(listed.alert.labels.clone(), listed),
            Heard::EndedElsewhere(alert) => {
                self.inherited.remove(&alert.labels);
                let unseen_since = |trouble: &&mut Trouble| {
                    trouble.row.time <= alert.last_verdict && is_about(&alert.labels, &trouble.row)
                };
                for Trouble { alerts, row, .. } in self.troubles.values_mut().filter(unseen_since) {
                    alerts.retain(|kind, _| alerting.route_labels(&kind.definition, &row.profile) != alert.labels);
                }
            }
        }
    }

    /// Those that are firing, pages first, and then those that have lately ended. `current` is what is being served.
    pub fn alerts(
        &mut self,
        now: Millis,
        current: &Snapshot,
        condition: &Condition<'_>,
        tuning: &Tuning,
        alerting: &Alerting,
    ) -> Vec<Alert> {
        self.troubles.retain(|_, trouble| now - trouble.row.time < LONGEST_SILENCE);
        for (labels, listed) in std::mem::take(&mut self.inherited) {
            let age = now - listed.alert.last_verdict;
            let stands = match labels.get("alertname").is_some_and(|name| name == STANDING_RISK.name) {
                true => age < RISK_STANDS_FOR && self.ticket_stands(&listed, current, alerting),
                false => !self.take_over(&listed, current, alerting) && age < LONGEST_SILENCE,
            };
            if stands {
                self.inherited.insert(labels, listed);
            }
        }
        let mut alerts = self.route_alerts(current, alerting);
        if !alerting.urls.is_empty() {
            alerts.extend(self.risk_alerts(current.time, alerting));
        }
        alerts.extend(self.faults.alerts(now, current, condition, tuning, alerting));
        alerts.sort_by_key(|alert| alert.labels.get("severity").is_none_or(|severity| severity != CRITICAL));
        let ends = self.endings.update(&alerts, now, tuning.step, |labels| seen_well(labels, current));
        alerts.extend(ends);
        alerts
    }

    /// Goes on with an inherited alert, or ends it, once its routes have a verdict. Says whether that is settled.
    fn take_over(&mut self, listed: &Listed, current: &Snapshot, alerting: &Alerting) -> bool {
        let Alert { labels, since, .. } = &listed.alert;
        let Some(kind) = kind_of(labels) else { return true };
        let mut rows = rows_about(labels, current);
        let is_any_stale = rows.iter().any(|row| row.stale);
        rows.retain(|row| row.state != State::Unknown);
        let is_judged = !rows.is_empty() && !is_any_stale;
        rows.retain(|row| alerting.route_labels(&kind.definition, &row.profile) == *labels);
        // With other labels, a daemon's alert is from an earlier configuration. Anyone else's is not ours to end.
        if is_judged && (listed.is_from_a_daemon || !rows.is_empty()) {
            self.endings.remember(listed.alert.clone());
        }
        for row in rows.into_iter().filter(|row| row.state <= kind.lasts_through) {
            let new = || Trouble { alerts: BTreeMap::new(), doubted: BTreeSet::new(), row: row.clone() };
            self.troubles.entry(row.profile.id.clone()).or_insert_with(new).alerts.insert(kind, *since);
        }
        is_judged
    }

    /// Whether an inherited ticket is still to be held: this daemon has none of its own, and would raise one.
    fn ticket_stands(&mut self, listed: &Listed, current: &Snapshot, alerting: &Alerting) -> bool {
        let (labels, rows) = (&listed.alert.labels, rows_about(&listed.alert.labels, current));
        let would_raise = |row: &&&Row| {
            row.profile.settings.raises(AlertKind::StandingRisk)
                && alerting.route_labels(&STANDING_RISK, &row.profile) == *labels
        };
        let has_own = rows.iter().filter(would_raise).any(|row| !self.risks.lasting(&row.profile.id).is_empty());
        let stands = rows.is_empty() || (rows.iter().any(|row| would_raise(&row)) && !has_own);
        if !stands && listed.is_from_a_daemon {
            self.endings.remember(listed.alert.clone());
        }
        stands
    }

    fn risk_alerts(&self, now: Millis, alerting: &Alerting) -> Vec<Alert> {
        let mut groups: BTreeMap<Labels, Vec<&Exposure>> = BTreeMap::new();
        for ticket in self.risks.tickets() {
            groups.entry(alerting.route_labels(&STANDING_RISK, &ticket.profile)).or_default().push(ticket);
        }
        groups.values().filter_map(|tickets| alerting.risk_alert(tickets, now)).collect()
    }

    fn route_alerts(&self, current: &Snapshot, alerting: &Alerting) -> Vec<Alert> {
        let mut groups: BTreeMap<Labels, Vec<(&Row, Millis)>> = BTreeMap::new();
        for Trouble { alerts, row, .. } in self.troubles.values() {
            for (kind, &since) in alerts.iter().filter(|(alert, _)| row.profile.settings.raises(alert.kind)) {
                groups.entry(alerting.route_labels(&kind.definition, &row.profile)).or_default().push((row, since));
            }
        }
        let is_confirmed = |&(row, _): &(&Row, Millis)| {
            self.troubles.get(&row.profile.id).is_some_and(|trouble| trouble.alerts.contains_key(&LOOP_CONFIRMED))
        };
        let own = groups.iter().filter_map(|(labels, routes)| {
            alerting.route_alert(kind_of(labels)?, routes, routes.iter().any(is_confirmed), current)
        });
        let held =
            self.inherited.iter().filter(|(labels, listed)| listed.is_from_a_daemon && !groups.contains_key(*labels));
        own.chain(held.map(|(_, listed)| listed.alert.clone())).collect()
    }
}

fn kind_of(labels: &Labels) -> Option<&'static RouteAlert> {
    ROUTE_ALERTS.iter().find(|kind| labels.get("alertname").is_some_and(|name| name == kind.definition.name))
}

/// The route that an alert names. A pool's alert names only the scope.
fn route_of(labels: &Labels) -> RouteId {
    let label = |name| labels.get(name).cloned().unwrap_or_default();
    RouteId { scope: label("scope"), gateway: label("gateway"), route: label("route") }
}

/// Whoever owns the route.
fn is_about(labels: &Labels, row: &Row) -> bool {
    let (id, label) = (&row.profile.id, |name| labels.get(name).map_or("", String::as_str));
    id.scope == label("scope")
        && match labels.get("pool") {
            Some(pool) => row.profile.settings.pool.as_ref() == Some(pool),
            None => id.gateway == label("gateway") && id.route == label("route"),
        }
}

fn rows_about<'a>(labels: &Labels, current: &'a Snapshot) -> Vec<&'a Row> {
    match labels.contains_key("pool") {
        true => current.rows.iter().filter(|row| is_about(labels, row)).collect(),
        false => current.row(&route_of(labels)).into_iter().collect(),
    }
}

/// The time of the present verdict, if that would end this alert.
fn seen_well(labels: &Labels, current: &Snapshot) -> Option<Millis> {
    let (kind, rows) = (kind_of(labels)?, rows_about(labels, current));
    let worst = rows.iter().map(|row| row.state).min()?;
    (worst > kind.lasts_through && worst != State::Unknown && !rows.iter().any(|row| row.stale)).then_some(current.time)
}

#[cfg(test)]
mod tests;
