//! Raw samples in, observations out. What differs between gateways is data: see [`Preset`].
//!
//! The [`registry`] binds a series, once, to a route in the [`directory`] and to one of its [`targets`]. Samples wait
//! there until their step, when the [`counters`] are differenced and judged, and each [`tally`] that is believed
//! becomes an observation of the backend's [`attempts`]. In a large fleet the histograms travel apart, as [`sums`].
//! What lies behind the gateway is read apart too, as [`signals`].

mod alert_rule;
mod attempts;
mod buckets;
mod catalog;
mod counters;
mod directory;
mod exporter;
mod fingerprint;
mod forms;
mod intake;
mod limits;
mod loads;
mod metric;
mod omissions;
mod outcome;
mod owners;
mod pattern;
mod preset;
mod recall;
mod registry;
mod route_match;
mod rules;
mod setup;
mod signals;
mod snippet_rule;
mod sums;
mod survey;
mod tally;
mod targets;
#[cfg(test)]
mod tests;
mod workers;

pub use self::catalog::{Catalog, PresetId};
pub use self::counters::Doubt;
pub use self::directory::Focus;
pub use self::exporter::{BUILT_IN_EXPORTERS, Detail, Exporter, Exporters};
pub use self::forms::List;
pub use self::intake::{Ingest, News};
pub use self::limits::{Limit, Limits};
pub use self::loads::Loads;
pub use self::metric::Role;
pub use self::owners::Owners;
pub use self::pattern::Pattern;
pub use self::preset::{BUILT_IN, Preset, ServiceTime};
pub use self::route_match::{RouteMatch, Territory};
pub use self::rules::{LabelName, RouteRule};
pub use self::signals::{Round, Schedule, Tie, When};
pub use self::sums::{Stretch, Sums};
pub use self::survey::{Sighting, Survey};
