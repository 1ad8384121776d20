//! The rules under `routes`, from all files, each with where it was written.

use serde::de::DeserializeOwned;

use super::blanks;
use super::error::ConfigError;
use super::layers::{self, Layer};
use crate::ingest::RouteRule;

#[derive(Debug, Default)]
pub struct Rules {
    pub all: Vec<RouteRule>,
    pub origins: Vec<String>,
}

impl Rules {
    pub fn of(written: impl IntoIterator<Item = RouteRule>, layer: &Layer) -> Result<Self, ConfigError> {
        let mut rules = Self::default();
        for (index, rule) in written.into_iter().enumerate() {
            let origin = format!("{}: routes[{index}]", layer.origin);
            rule.check().map_err(|fault| ConfigError::new(&origin, fault))?;
            rules.push(rule, origin);
        }
        Ok(rules)
    }

    pub fn push(&mut self, rule: RouteRule, origin: String) {
        self.all.push(rule);
        self.origins.push(origin);
    }

    pub fn append(&mut self, later: Self) {
        self.all.extend(later.all);
        self.origins.extend(later.origins);
    }
}

/// One layer alone, so that a mistake is blamed on the layer that has it.
pub fn parse_layer<T: DeserializeOwned>(layer: &mut Layer) -> Result<T, ConfigError> {
    if let Some((key, fault)) = blanks::find(&layer.tree) {
        return Err(ConfigError::new(format!("{}: {key}", layer.origin), fault));
    }
    layer.drop_empty_sections();
    layers::deserialize(layer.tree.clone(), |_| &layer.origin)
}
