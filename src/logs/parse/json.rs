//! JSON Lines. A nested key is named by its path, as in `request.host`.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// Deeper keys are not looked for.
const MAX_DEPTH: usize = 4;

/// Each value in a line that is no object, with its path. Nothing, if the line is no object.
pub fn leaves(line: &[u8]) -> Vec<(String, Value)> {
    fn walk(value: Value, path: &str, depth: usize, leaves: &mut Vec<(String, Value)>) {
        let Value::Object(object) = value else { return };
        for (key, inner) in object {
            if inner.is_object() && depth < MAX_DEPTH {
                walk(inner, &format!("{path}{key}."), depth + 1, leaves);
            } else {
                leaves.push((format!("{path}{key}"), inner));
            }
        }
    }
    let mut leaves = Vec::new();
    walk(serde_json::from_str(&String::from_utf8_lossy(line)).unwrap_or_default(), "", 1, &mut leaves);
    leaves
}

/// Gives `found` the JSON text at each of the paths that a line has. `None` if the line is no object.
pub fn pick<'a, T: Copy>(line: &'a [u8], paths: &[(String, T)], mut found: impl FnMut(T, &'a str)) -> Option<()> {
    let mut reader = serde_json::Deserializer::from_slice(line);
    reader.deserialize_map(Picker { prefix: "", paths, found: &mut found }).ok()?;
    reader.end().ok()
}

/// A value without its quotes, or the brackets of a list. A string keeps its escapes, which only names need undone.
pub fn bare(text: &str) -> &[u8] {
    let text = text.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(text);
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).as_bytes()
}

pub fn unescaped(text: &str) -> Cow<'_, str> {
    let undone = text.contains('\\').then(|| serde_json::from_str(&format!("\"{text}\"")).ok()).flatten();
    undone.map_or(text.into(), Cow::Owned)
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Picker<'b, T, F> {
    prefix: &'b str,
    paths: &'b [(String, T)],
    found: &'b mut F,
}

impl<'a, T: Copy, F: FnMut(T, &'a str)> Visitor<'a> for Picker<'_, T, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            let length = self.prefix.len() + key.len();
            let leads_to = |(path, _): &&(String, T)| {
                path.as_bytes().get(length).is_none_or(|&next| next == b'.')
                    && path.get(self.prefix.len()..length) == Some(&key)
                    && path.starts_with(self.prefix)
            };
            let Some((path, tag)) = self.paths.iter().find(leads_to) else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            let text = map.next_value::<&RawValue>()?.get();
            if let Some(prefix) = path.get(..=length) {
                let inner = Picker { prefix, paths: self.paths, found: &mut *self.found };
                // Where it is no object, its fields are simply not there.
                let _ = serde_json::Deserializer::from_str(text).deserialize_map(inner);
            } else {
                (self.found)(*tag, text);
            }
        }
        Ok(())
    }
}
