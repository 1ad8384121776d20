//! A question for `simulate` or `model`: layers of keys, of which later ones win.

use config::{Map, Value, ValueKind};
use serde::de::DeserializeOwned;

use super::error::ConfigError;
use super::layers::{Layer, deserialize, merge};

#[derive(Clone, Debug, Default)]
pub struct Question {
    layers: Vec<Layer>,
}

impl Question {
    pub fn with(mut self, layers: impl IntoIterator<Item = Layer>) -> Self {
        self.layers.extend(layers);
        self
    }

    /// These only fill in what it lacks.
    pub fn over(self, layers: impl IntoIterator<Item = Layer>) -> Self {
        Self::default().with(layers).with(self.layers)
    }

    /// The layer that has the last word on a key, with dots between its parts.
    pub fn origin_of(&self, key: &str) -> Option<&str> {
        self.layers.iter().rfind(|layer| layer.get(key).is_some()).map(|layer| layer.origin.as_str())
    }

    pub fn text_of(&self, key: &str) -> Option<String> {
        self.layers.iter().rev().find_map(|layer| layer.get(key))?.clone().into_string().ok()
    }

    /// Takes out the table under `key`, and gives each of its entries as a layer with that name.
    pub fn take_named(&mut self, key: &str) -> Result<Vec<(String, Layer)>, ConfigError> {
        let mut named = Vec::new();
        for layer in &mut self.layers {
            let ValueKind::Table(table) = &mut layer.tree.kind else { continue };
            let Some(entries) = table.shift_remove(key) else { continue };
            let wrong = || {
                ConfigError::new(&layer.origin, format!("{key}: expected names, each with the keys that it changes"))
            };
            for (name, tree) in entries.into_table().map_err(|_| wrong())? {
                let tree = Value::new(None, tree.into_table().map_err(|_| wrong())?);
                named.push((
                    name.clone(),
                    Layer { origin: format!("{}: {key}.{}", layer.origin, crate::model::words::excerpt(&name)), tree },
                ));
            }
        }
        Ok(named)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let mut tree = Value::new(None, Map::<String, Value>::new());
        self.layers.iter().for_each(|layer| merge(&mut tree, layer.tree.clone()));
        drop_empty(&mut tree);
        let first = self.layers.first().map_or("the question", |layer| &layer.origin);
        deserialize(tree, |key| self.origin_of(key.split('[').next().unwrap_or_default()).unwrap_or(first))
    }
}

/// A key with nothing after it is not set.
fn drop_empty(tree: &mut Value) {
    match &mut tree.kind {
        ValueKind::Table(table) => {
            table.retain(|_, value| value.kind != ValueKind::Nil);
            table.values_mut().for_each(drop_empty);
        }
        ValueKind::Array(values) => values.iter_mut().for_each(drop_empty),
        _ => {}
    }
}
