//! An alert, and its form in Alertmanager's API.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::Millis;
use crate::model::time::{MINUTE, to_text};

/// An alert outlives its last post by this long, so that a restart or a rollout of the daemon does not resolve it.
pub const LIFETIME: Millis = 15 * MINUTE;
/// The annotation by which daemons tell whose knowledge of an alert is the newer.
const LAST_VERDICT: &str = "last_verdict";

/// An alert's identity.
pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub labels: Labels,
    pub annotations: BTreeMap<String, String>,
    pub since: Millis,
    /// When the trouble was last seen.
    pub last_verdict: Millis,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// It rests on a present verdict.
    Confirmed,
    /// It goes on only because there is no verdict to end it.
    Held,
    /// `seen_well` is the newest verdict that the route is well, if there has been one.
    Ended { at: Millis, seen_well: Option<Millis> },
}

/// An alert that is firing on an Alertmanager.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub alert: Alert,
    pub lapses_at: Millis,
    /// If not, it comes from a rule or a person.
    pub is_from_a_daemon: bool,
}

/// What the Alertmanagers have told of other daemons, and of this one before it was restarted.
#[derive(Debug, PartialEq)]
pub enum Heard {
    AlreadyFiring(Listed),
    EndedElsewhere(Alert),
}

impl Alert {
    pub fn to_json(&self, now: Millis) -> Value {
        let end = match self.phase {
            Phase::Ended { at, .. } => at.min(now),
            Phase::Confirmed | Phase::Held => now + LIFETIME,
        };
        let mut annotations = self.annotations.clone();
        annotations.insert(LAST_VERDICT.to_owned(), to_text(self.last_verdict));
        json!({
            "labels": self.labels,
            "annotations": annotations,
            "startsAt": to_text(self.since.min(end)),
            "endsAt": to_text(end),
            "generatorURL": self.annotations.get("page_url"),
        })
    }
}

impl Listed {
    /// From the reply to `GET /api/v2/alerts`.
    pub fn parse_all(body: &[u8]) -> Option<BTreeMap<Labels, Self>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Json {
            labels: Labels,
            #[serde(default)]
            annotations: BTreeMap<String, String>,
            starts_at: String,
            ends_at: String,
        }
        let time = |text: &str| Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond());
        let listed = |Json { labels, mut annotations, starts_at, ends_at }| {
            let (since, verdict) = (time(&starts_at)?, annotations.remove(LAST_VERDICT).and_then(|text| time(&text)));
            let alert =
                Alert { labels, annotations, since, last_verdict: verdict.unwrap_or(since), phase: Phase::Held };
            Some((
                alert.labels.clone(),
                Self { alert, lapses_at: time(&ends_at)?, is_from_a_daemon: verdict.is_some() },
            ))
        };
        serde_json::from_slice::<Vec<Json>>(body).ok()?.into_iter().map(listed).collect()
    }
}

#[cfg(test)]
pub fn example(last_verdict: Millis, phase: Phase) -> Alert {
    let labels = [("route".to_owned(), "cart".to_owned())].into();
    Alert { labels, annotations: BTreeMap::new(), since: 0, last_verdict, phase }
}
