//! An alert's labels and annotations. The labels are those that the shipped rules give.

use super::alert::{Alert, Labels, Phase};
use super::catalog::{Definition, RouteAlert, STANDING_RISK};
use super::peers::AlertmanagerUrl;
use super::risks::Exposure;
use crate::model::time::to_text;
use crate::model::words::{count, printable};
use crate::model::{Certainty, Millis, RouteProfile, Row, Shard, Snapshot, State};
use crate::view::metrics::route_labels;
use crate::view::{diagnosis, evidence, link_to_pool, link_to_route, prose};

#[derive(Clone, Debug, Default)]
pub struct Alerting {
    pub urls: Vec<AlertmanagerUrl>,
    /// Whether pages go out as warnings.
    pub trial: bool,
    pub external_url: String,
    pub runbook_url: String,
}

pub fn owned<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Labels {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl Alerting {
    /// Routes of one pool and one owner have the same labels, and so share an alert.
    pub(super) fn route_labels(&self, definition: &Definition, profile: &RouteProfile) -> Labels {
        let mut own = route_labels(profile);
        own.retain(|(label, _)| profile.settings.pool.is_none() || !matches!(*label, "gateway" | "route"));
        let namespace = profile.namespace.as_deref().map(|namespace| ("namespace", namespace));
        labels(definition, definition.severity_for(profile, self.trial), own.into_iter().chain(namespace))
    }

    /// `routes` holds each one's last verdict, and since when it has had this alert. The text speaks of the worst.
    pub(super) fn route_alert(
        &self,
        kind: &RouteAlert,
        routes: &[(&Row, Millis)],
        was_confirmed: bool,
        current: &Snapshot,
    ) -> Option<Alert> {
        let has_verdict = |row: &Row| current.row(&row.profile.id).is_some_and(|now| now.state != State::Unknown);
        let rows = || routes.iter().map(|&(row, _)| row);
        let worst = rows().min_by_key(|row| row.state)?;
        let (id, definition) = (&worst.profile.id, &kind.definition);
        let (subject, link) = subject_and_link(&worst.profile);
        let sharing = (worst.profile.settings.pool.as_ref())
            .map(|_| format!("This alert stands for {} of the pool; the worst is {id}.", count(routes.len(), "route")));
        let lead = if has_verdict(worst) { prose::summary(worst) } else { silence(worst, current) };
        let runbook =
            worst.diagnosis.as_ref().map(|found| format!("Runbook: {}#{}", self.runbook_url, found.mechanism.name()));
        // A pager shows only the first lines.
        let first_action = prose::actions(worst).into_iter().next();
        let reasons = prose::reasons(worst).into_iter().filter(|reason| Some(reason) != first_action.as_ref());
        let description: Vec<String> =
            sharing.into_iter().chain([lead]).chain(first_action.clone()).chain(reasons).chain(runbook).collect();
        let summary = kind.suspected_summary.filter(|_| !was_confirmed).unwrap_or(definition.summary);
        // The subject goes in last, as it is users' text.
        let summary = summary.replace("$mechanism", &mechanism(kind, worst)).replace("$subject", &subject);
        Some(Alert {
            labels: self.route_labels(definition, &worst.profile),
            annotations: self.annotations(definition, &summary, &description.join("\n"), &link),
            since: routes.iter().map(|&(_, since)| since).min()?,
            last_verdict: rows().map(|row| row.time).max()?,
            phase: if rows().any(has_verdict) { Phase::Confirmed } else { Phase::Held },
        })
    }

    /// Of the routes of one pool and one owner, or of one route.
    pub(super) fn risk_alert(&self, routes: &[&Exposure], now: Millis) -> Option<Alert> {
        let (Exposure { profile, lasting, .. }, spans) =
            (routes.first()?, || routes.iter().flat_map(|route| &route.lasting).map(|one| one.span));
        let ((subject, link), last_verdict) = (subject_and_link(profile), spans().map(|span| span.end).max()?);
        let shown =
            lasting.iter().map(|one| format!("At {}: {}", to_text(one.span.end), evidence::sentence(&one.evidence)));
        let summary = STANDING_RISK.summary.replace("$subject", &subject);
        Some(Alert {
            labels: self.route_labels(&STANDING_RISK, profile),
            annotations: self.annotations(&STANDING_RISK, &summary, &shown.collect::<Vec<_>>().join("\n"), &link),
            since: spans().map(|span| span.start).min()?,
            last_verdict,
            phase: if last_verdict == now { Phase::Confirmed } else { Phase::Held },
        })
    }

    /// Each shard has its own, or one that is well would end another's.
    pub(super) fn daemon_alert(&self, definition: &Definition, fault: &Fault<'_>, now: Millis) -> Alert {
        let shard = fault.shard.label();
        let own = shard.as_deref().map(|index| ("shard", index)).into_iter().chain(fault.subject);
        let cause = fault.cause.map(|cause| format!("\nThe last error: {cause}.")).unwrap_or_default();
        let description = definition.description.to_owned() + &cause;
        let summary = definition.summary.replace("$subject", &printable(fault.subject.unwrap_or_default().1));
        Alert {
            labels: labels(definition, definition.severity, own),
            annotations: self.annotations(definition, &summary, &description, ""),
            since: fault.since,
            last_verdict: now,
            phase: Phase::Confirmed,
        }
    }

    fn annotations(&self, definition: &Definition, summary: &str, description: &str, link: &str) -> Labels {
        owned([
            ("summary", summary),
            ("description", description),
            ("page_url", &format!("{}/{link}", self.external_url)),
            ("runbook_url", &format!("{}#{}", self.runbook_url, definition.name.to_lowercase())),
        ])
    }
}

fn labels<'a>(definition: &Definition, severity: &'a str, own: impl Iterator<Item = (&'a str, &'a str)>) -> Labels {
    owned(own.chain([("alertname", definition.name), ("severity", severity)]))
}

/// What an alert about this route is about, and where the page shows that.
fn subject_and_link(RouteProfile { id, settings, .. }: &RouteProfile) -> (String, String) {
    match &settings.pool {
        Some(pool) => (format!("Pool {}", printable(pool)), link_to_pool(&id.scope, pool)),
        None => (id.to_string(), link_to_route(id)),
    }
}

/// Something that is wrong with the daemon itself.
pub struct Fault<'a> {
    pub since: Millis,
    pub shard: Shard,
    /// The label that says which limit or team, and its value.
    pub subject: Option<(&'a str, &'a str)>,
    pub cause: Option<&'a str>,
}

/// Empty once the route is better than the alert says: a page outlasts its loop.
fn mechanism(kind: &RouteAlert, row: &Row) -> String {
    let Some(found) = row.diagnosis.as_ref().filter(|_| row.state <= kind.fires_on) else { return String::new() };
    let hedge = if found.certainty == Certainty::Suspected { "probably " } else { "" };
    format!(": {hedge}{}", diagnosis::title(found.mechanism))
}

fn silence(last: &Row, current: &Snapshot) -> String {
    let why = current.row(&last.profile.id).and_then(|now| now.evidence.first());
    format!(
        "Last seen {}, with no verdict since {}. {} What follows is from the last verdict.",
        last.state.name(),
        to_text(last.time),
        why.map_or("Its metrics have gone.".to_owned(), evidence::sentence)
    )
}
