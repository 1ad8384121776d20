//! The `logs` section of the configuration.

use jiff::tz::TimeZone;
use serde::Deserialize;

use super::columns::Choices;
use super::dialect::BUILT_IN;
use super::stamp::fixed_zone;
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
    pub(super) fields: Choices,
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
        let mut names: Vec<&str> = BUILT_IN.iter().map(|format| format.name).chain(["json", "csv"]).collect();
        names.dedup();
        match names.iter().find(|name| name.eq_ignore_ascii_case(text.trim())) {
            Some(name) => Ok(Self::Named((*name).to_owned())),
            None => Err(format!("expected an nginx log_format string or one of {}, found {text:?}", names.join(", "))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        fixed_zone(text.as_bytes()).or_else(|| TimeZone::get(&text).ok()).map(Self).ok_or_else(|| {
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
