//! What a rule under `routes` says about one alert.

use serde::Deserialize;

use crate::model::time::Period;
use crate::model::{AlertKind, AlertPolicy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct AlertName(pub AlertKind);

impl TryFrom<String> for AlertName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let kind = AlertKind::ALL.into_iter().find(|kind| kind.name() == name);
        let names = || AlertKind::ALL.map(AlertKind::name).join(", ");
        kind.map(Self).ok_or_else(|| format!("no route alert is called {name:?}; expected one of {}", names()))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlertRule {
    enabled: Option<bool>,
    #[serde(rename = "for")]
    delay: Option<Period>,
    severity: Option<Severity>,
}

/// Helm reads `off` as a Boolean, and passes it on as `false`.
impl TryFrom<String> for AlertRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "off" | "false" => Ok(Self { enabled: Some(false), ..Self::default() }),
            "on" | "true" => Ok(Self { enabled: Some(true), ..Self::default() }),
            _ => Err(format!("expected off, on, or a table such as {{for: 10m, severity: warning}}, found {text:?}")),
        }
    }
}

impl AlertRule {
    pub fn apply(&self, policy: &mut AlertPolicy) {
        policy.is_off = self.enabled.map_or(policy.is_off, |enabled| !enabled);
        policy.delay = self.delay.map(|delay| delay.0).or(policy.delay);
        policy.severity = self.severity.as_ref().map(|severity| severity.0.as_str().into()).or(policy.severity.take());
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Severity(String);

impl TryFrom<String> for Severity {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // An empty label is no label, and routing would pass such an alert by.
        if text.trim().is_empty() { Err("expected a word such as critical, warning or ticket") } else { Ok(Self(text)) }
    }
}
