//! What a fleet's metrics and a configuration lack, and the setting that would supply it.

mod buckets;
mod check;
mod counters;
mod gateways;
mod rules;
mod signals;
mod signs;

pub use self::check::{Check, Level, Section};
pub use self::rules::ownership;
pub use self::signs::Signs;
use crate::config::Config;
use crate::ingest::{Schedule, Sighting, Survey};
use crate::model::Snapshot;

/// What a short look at the source has shown.
pub struct Look {
    /// With the routes that the configuration ignores.
    pub survey: Survey,
    pub signs: Signs,
    pub signals: Schedule,
    pub unreadable: Vec<String>,
    /// `None` if there was no history to give verdicts from.
    pub snapshot: Option<Snapshot>,
}

pub fn examine(config: &Config, look: &Look) -> Vec<Section> {
    let watched: Vec<&Sighting> = look.survey.0.values().filter(|seen| !seen.profile.settings.ignore).collect();
    let mut sections = gateways::examine(config, &watched, look.snapshot.as_ref());
    let mut missing = look.signs.without_routes(&look.survey);
    missing.extend(look.unreadable.iter().map(|hint| Check::new(Level::Warn, format!("Some {hint}."))));
    if watched.is_empty() {
        missing.push(match look.survey.0.is_empty() {
            true => Check::new(Level::Fail, "No known gateway's request metrics have two recent samples.").fixed_by(
                "Switch on and scrape your gateway's metrics, or describe it under `gateways`. See docs/gateways.md.",
            ),
            false => Check::new(Level::Fail, "The configuration ignores every route."),
        });
    }
    sections.push(Section { title: "Signals".to_owned(), checks: signals::examine(&watched, &look.signals) });
    sections.push(Section { title: "Not found".to_owned(), checks: missing });
    sections.push(Section {
        title: "Route settings".to_owned(),
        checks: rules::examine(config, &look.survey, look.snapshot.as_ref()),
    });
    sections.retain(|section| !section.checks.is_empty());
    sections
}
