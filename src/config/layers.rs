//! The places that settings come from, each read into a tree, and the merging of those trees.

use std::path::Path;

use config::{Map, Value, ValueKind};
use serde::de::DeserializeOwned;

use super::error::ConfigError;
use super::files::{Files, read_text};
use super::yaml::{self, AsTyped};

const VARIABLE_PREFIX: &str = "SEPARATRIX_";
/// The keys that a variable can set.
const VARIABLE_KEYS: [&str; 29] = [
    "listen",
    "step",
    "window",
    "variability_window",
    "backfill",
    "look_back",
    "expire_after",
    "scope_label",
    "log_level",
    "log_format",
    "external_url",
    "http_reload",
    "alertmanager.urls",
    "alertmanager.trial",
    "alertmanager.runbook_url",
    "prometheus.url",
    "prometheus.delay",
    "prometheus.timeout",
    "prometheus.dedup",
    "prometheus.max_raw_histograms",
    "shard",
    "limits.routes",
    "limits.series",
    "scrape.interval",
    "logs.delay",
    "logs.gateway",
    "logs.format",
    "logs.timezone",
    "logs.route_by",
];

/// One file, variable or flag.
#[derive(Clone, Debug)]
pub struct Layer {
    pub origin: String,
    pub tree: Value,
}

impl Layer {
    /// A layer that sets one key, with dots between its parts.
    pub fn setting(origin: &str, key: &str, value: impl Into<ValueKind>) -> Self {
        let wrap = |inner: Value, part: &str| Value::new(None, Map::from_iter([(part.to_owned(), inner)]));
        Self { origin: origin.to_owned(), tree: key.rsplit('.').fold(Value::new(None, value), wrap) }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        key.split('.').try_fold(&self.tree, |tree, part| match &tree.kind {
            ValueKind::Table(table) => table.get(part),
            _ => None,
        })
    }

    /// Takes a key out of every rule under `routes`.
    pub fn without_route_key(mut self, key: &str) -> Self {
        if let ValueKind::Table(table) = &mut self.tree.kind
            && let Some(Value { kind: ValueKind::Array(rules), .. }) = table.get_mut("routes")
        {
            for rule in rules {
                if let ValueKind::Table(rule) = &mut rule.kind {
                    rule.shift_remove(key);
                }
            }
        }
        self
    }

    pub fn yaml(origin: &str, text: &str) -> Result<Self, ConfigError> {
        let table = yaml::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| ConfigError::new(origin, format!("expected a YAML table of settings: {cause}")))?;
        Ok(Self { origin: origin.to_owned(), tree: table.into() })
    }

    /// In the order of their names.
    pub fn files(files: &Files) -> Result<Vec<Self>, ConfigError> {
        files.0.iter().map(|(path, text)| Self::yaml(&path.display().to_string(), text)).collect()
    }

    /// The file of a what-if question.
    pub fn file(path: &Path) -> Result<Self, ConfigError> {
        let mut layer = Self::yaml(&path.display().to_string(), &read_text(path)?)?;
        layer.drop_empty_sections();
        Ok(layer)
    }

    /// A section with nothing under it, as when all its lines are commented out, is not set.
    pub(super) fn drop_empty_sections(&mut self) {
        if let ValueKind::Table(table) = &mut self.tree.kind {
            table.retain(|_, value| value.kind != ValueKind::Nil);
        }
    }

    /// `SEPARATRIX_PROMETHEUS_URL` sets `prometheus.url`, and so on.
    pub fn variables(environment: impl Iterator<Item = (String, String)>) -> Result<Vec<Self>, ConfigError> {
        let spelled = |key: &str| format!("{VARIABLE_PREFIX}{}", key.replace('.', "_").to_uppercase());
        let ours = environment
            .filter(|(name, value)| name.starts_with(VARIABLE_PREFIX) && !value.is_empty() && !is_service_link(name));
        let layer = |(name, value): (String, String)| match VARIABLE_KEYS
            .iter()
            .find(|key| spelled(key) == name.replace("__", "_"))
        {
            Some(key) => Ok(Self::setting(&name, key, value)),
            None => Err(ConfigError::new(
                name,
                format!("unknown variable, expected one of {}", VARIABLE_KEYS.map(spelled).join(", ")),
            )),
        };
        ours.map(layer).collect()
    }
}

/// Kubernetes sets such variables in every pod, for any Service whose name starts with `separatrix`.
fn is_service_link(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST") || name.ends_with("_PORT") || name.contains("_PORT_")
}

/// `origin_of` names the layer that is to blame for a key.
pub fn deserialize<'a, T: DeserializeOwned>(
    tree: Value,
    origin_of: impl Fn(&str) -> &'a str,
) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(AsTyped(tree))
        .map_err(|error| ConfigError::at_key(origin_of(&error.path().to_string()), error))
}

/// Lays `over` on `base`. Tables merge key by key, the lists of `service_times` add up, and anything else is replaced.
pub fn merge(base: &mut Value, over: Value) {
    let (ValueKind::Table(table), ValueKind::Table(_)) = (&mut base.kind, &over.kind) else { return *base = over };
    for (key, value) in over.into_table().unwrap_or_default() {
        let is_additive = key == "service_times";
        let slot = table.entry(key).or_default();
        match (&mut slot.kind, &value.kind) {
            (ValueKind::Array(earlier), ValueKind::Array(later)) if is_additive => {
                earlier.extend(later.iter().cloned())
            }
            _ => merge(slot, value),
        }
    }
}
