//! JSON Lines. A nested key is named by its path, as in `request.host`.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::field::{Field, Values};

/// Deeper keys are not looked for, nor more of them.
const MAX_DEPTH: usize = 4;
const MAX_NAMES: usize = 1000;

/// Adds the paths in a line that are not among `names` yet.
pub fn collect_names(line: &[u8], names: &mut Vec<String>) {
    fn walk(value: &Value, path: &str, depth: usize, names: &mut Vec<String>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            let path = format!("{path}{key}");
            if inner.is_object() && depth < MAX_DEPTH {
                walk(inner, &(path + "."), depth + 1, names);
            } else if names.len() < MAX_NAMES && !names.contains(&path) {
                names.push(path);
            }
        }
    }
    if let Ok(value) = serde_json::from_str(&String::from_utf8_lossy(line)) {
        walk(&value, "", 1, names);
    }
}

/// Strings keep their escapes, which only names need undone.
pub fn cut<'a>(line: &'a [u8], paths: &[(String, Field)], values: &mut Values<'a>) -> Option<()> {
    let mut reader = serde_json::Deserializer::from_slice(line);
    reader.deserialize_map(Picker { prefix: "", paths, values }).ok()?;
    reader.end().ok()
}

pub fn unescaped(text: &str) -> Cow<'_, str> {
    let undone = text.contains('\\').then(|| serde_json::from_str(&format!("\"{text}\"")).ok()).flatten();
    undone.map_or(text.into(), Cow::Owned)
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Picker<'a, 'b> {
    prefix: &'b str,
    paths: &'b [(String, Field)],
    values: &'b mut Values<'a>,
}

impl<'a> Visitor<'a> for Picker<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            let length = self.prefix.len() + key.len();
            let leads_to = |(path, _): &&(String, Field)| {
                path.as_bytes().get(length).is_none_or(|&next| next == b'.')
                    && path.get(self.prefix.len()..length) == Some(&key)
                    && path.starts_with(self.prefix)
            };
            let Some((path, field)) = self.paths.iter().find(leads_to) else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            let text = map.next_value::<&RawValue>()?.get();
            if let Some(prefix) = path.get(..=length) {
                let inner = Picker { prefix, paths: self.paths, values: &mut *self.values };
                // Where it is no object, its fields are simply not there.
                let _ = serde_json::Deserializer::from_str(text).deserialize_map(inner);
            } else if text == "null" {
                self.values[*field] = if *field == Field::Status { b"-" } else { b"" };
            } else {
                let text = text.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(text);
                self.values[*field] =
                    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).as_bytes();
            }
        }
        Ok(())
    }
}
