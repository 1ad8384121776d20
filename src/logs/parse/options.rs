//! The `logs` section of the configuration.

use std::collections::BTreeMap;

use jiff::tz::{Offset, TimeZone};
use serde::Deserialize;

use super::dialect::BUILT_IN;
use super::field::{Field, unit_named};
use super::template::Template;
use crate::ingest::List;
use crate::model::time::Period;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {follow: [/var/log/nginx/access.log]}")]
pub struct LogOptions {
    /// Paths or patterns, for `run`.
    pub follow: List<String>,
    /// How long a line may take to reach its file or stream.
    pub delay: Option<Period>,
    pub gateway: Option<String>,
    pub(super) format: Option<FormatChoice>,
    pub(super) fields: BTreeMap<Field, FieldChoice>,
    pub(super) timezone: Option<Zone>,
    pub(super) route_by: RouteBy,
    /// They show where to split a name such as `my-team-my-app-80`.
    pub(super) namespaces: List<String>,
}

impl LogOptions {
    pub(super) fn reads_like(&self, other: &Self) -> bool {
        (&self.format, &self.fields, &self.timezone) == (&other.format, &other.fields, &other.timezone)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum FormatChoice {
    Named(String),
    Template(Template),
}

impl TryFrom<String> for FormatChoice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains('$') {
            return Template::from_nginx(&text).map(Self::Template);
        }
        let mut names: Vec<&str> = BUILT_IN.iter().map(|(name, ..)| *name).chain(["json", "csv"]).collect();
        names.dedup();
        match names.iter().find(|name| name.eq_ignore_ascii_case(text.trim())) {
            Some(name) => Ok(Self::Named((*name).to_owned())),
            None => Err(format!("expected an nginx log_format string or one of {}, found {text:?}", names.join(", "))),
        }
    }
}

/// `NAME`, or `NAME:UNIT`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct FieldChoice {
    pub name: String,
    pub unit_seconds: Option<f64>,
}

impl From<String> for FieldChoice {
    fn from(text: String) -> Self {
        let split = text.rsplit_once(':').and_then(|(name, unit)| Some((name, Some(unit_named(unit)?))));
        let (name, unit_seconds) = split.unwrap_or((&text, None));
        Self { name: name.to_owned(), unit_seconds }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let fixed =
            super::stamp::offset_seconds(text.as_bytes()).and_then(|seconds| Offset::from_seconds(seconds).ok());
        fixed.map(TimeZone::fixed).or_else(|| TimeZone::get(&text).ok()).map(Self).ok_or_else(|| {
            format!("expected an offset such as +02:00, or a zone that this system knows, such as Europe/Berlin, found {text:?}")
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum RouteBy {
    /// Or the host, where the log names no backend.
    #[default]
    Backend,
    Host,
    /// Its first segment.
    Path,
}

impl TryFrom<String> for RouteBy {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_str() {
            "backend" => Ok(Self::Backend),
            "host" => Ok(Self::Host),
            "path" => Ok(Self::Path),
            _ => Err(format!("expected backend, host or path, found {text:?}")),
        }
    }
}
