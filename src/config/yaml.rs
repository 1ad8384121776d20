//! YAML as it was typed.
//!
//! YAML's own rules turn `007` into 7 before anyone knows whether a number is wanted there. So a scalar that they
//! retype keeps its spelling, as the origin of its [`Value`], and [`AsTyped`] gives that wherever text is wanted.

use std::collections::HashMap;

use config::{ConfigError, Map, Value, ValueKind};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::TScalarStyle;

/// The schema is six deep.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 2_000_000;
/// What a value takes in memory, besides its text.
const VALUE_BYTES: usize = 128;
/// Aliases let a small file stand for a huge tree. They may copy this much, and so much more for each byte of the file.
/// That is room for every rule of a file to merge in twenty keys.
const COPIED_BYTES: usize = 8 << 20;
const COPIED_BYTES_PER_BYTE: usize = 100;
const MERGE_KEY: &str = "<<";

/// The one document in `text`, which is empty if there is none. Errors quote no value, as it may be a secret.
pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    // The parser would take a NUL for the end, and a crash can leave a file full of them.
    if let Some(at) = text.find('\0') {
        return Err(format!("line {}: found a NUL byte; the file is damaged", 1 + text[..at].matches('\n').count()));
    }
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        line: 1,
        anchors: HashMap::new(),
        values: 0,
        spare_bytes: COPIED_BYTES + COPIED_BYTES_PER_BYTE * text.len(),
    };
    reader.document().map_err(|cause| format!("line {}: {cause}", reader.line))
}

/// Whether nothing at all was written after its key.
pub fn is_blank(value: &Value) -> bool {
    value.kind == ValueKind::Nil && value.origin().is_none()
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    line: usize,
    anchors: HashMap<usize, Value>,
    values: usize,
    /// What anchors and aliases may still copy.
    spare_bytes: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Event, String> {
        let token = self.parser.next_token();
        self.line = token.as_ref().map_or_else(|error| error.marker().line(), |(_, place)| place.line());
        token.map(|(event, _)| event).map_err(|error| format!("column {}: {}", error.marker().col() + 1, error.info()))
    }

    fn document(&mut self) -> Result<Map<String, Value>, String> {
        let mut table = None;
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(table.unwrap_or_default()),
                Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
                Event::MappingStart(..) if table.is_some() => return Err("found a second document".to_owned()),
                first => match self.value(first, 0)?.kind {
                    ValueKind::Nil => {}
                    ValueKind::Table(found) => table = Some(found),
                    _ => return Err("found a list or a single value".to_owned()),
                },
            }
        }
    }

    fn value(&mut self, first: Event, depth: usize) -> Result<Value, String> {
        self.values += 1;
        if depth > MAX_DEPTH || self.values > MAX_VALUES {
            return Err(too_large());
        }
        let (value, anchor) = match first {
            Event::Scalar(text, style, anchor, tag) => (scalar(text, style, tag)?, anchor),
            Event::SequenceStart(anchor, _) => (self.list(depth + 1)?.into(), anchor),
            Event::MappingStart(anchor, _) => (self.table(depth + 1)?.into(), anchor),
            Event::Alias(anchor) => {
                let anchored = self.anchors.get(&anchor).ok_or("an alias stands within its own anchor")?;
                return copy(anchored, depth, &mut self.spare_bytes);
            }
            _ => return Err("expected a value".to_owned()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&value, depth, &mut self.spare_bytes)?);
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items),
                first => items.push(self.value(first, depth)?),
            }
        }
    }

    fn table(&mut self, depth: usize) -> Result<Map<String, Value>, String> {
        let (mut table, mut merged) = (Map::new(), Vec::new());
        loop {
            let first = match self.next()? {
                Event::MappingEnd => break,
                first => first,
            };
            let is_merge = matches!(&first, Event::Scalar(key, TScalarStyle::Plain, ..) if key == MERGE_KEY);
            let key = AsTyped(self.value(first, depth)?).into_text().map_err(|_| "expected a name as the key")?;
            if table.contains_key(&key) {
                return Err("this key is duplicated in its table".to_owned());
            }
            let value = self.next().and_then(|first| self.value(first, depth))?;
            match value.kind {
                ValueKind::Array(tables) if is_merge => merged.extend(tables),
                _ if is_merge => merged.push(value),
                _ => drop(table.insert(key, value)),
            }
        }
        // A table's own keys win, and then those of the earlier of the tables that are merged in.
        for other in merged {
            for (key, value) in other.into_table().map_err(|_| "expected a table, or a list of them, after `<<`")? {
                table.entry(key).or_insert(value);
            }
        }
        Ok(table)
    }
}

fn too_large() -> String {
    format!("nested more than {MAX_DEPTH} deep, more than {MAX_VALUES} values, or far larger with its aliases")
}

/// Takes the copy's size out of `spare_bytes` before making it.
fn copy(value: &Value, depth: usize, spare_bytes: &mut usize) -> Result<Value, String> {
    fn size_bytes(value: &Value, depth: usize) -> Option<usize> {
        let within = match &value.kind {
            _ if depth > MAX_DEPTH => None,
            ValueKind::String(text) => Some(text.len()),
            ValueKind::Array(items) => items.iter().map(|item| size_bytes(item, depth + 1)).sum(),
            ValueKind::Table(table) => {
                table.iter().map(|(key, value)| Some(key.len() + size_bytes(value, depth + 1)?)).sum()
            }
            _ => Some(value.origin().map_or(0, str::len)),
        };
        Some(VALUE_BYTES + within?)
    }
    *spare_bytes = size_bytes(value, depth).and_then(|size| spare_bytes.checked_sub(size)).ok_or_else(too_large)?;
    Ok(value.clone())
}

fn scalar(text: String, style: TScalarStyle, tag: Option<Tag>) -> Result<Value, String> {
    let is_plain = style == TScalarStyle::Plain;
    let kind = match (tag.as_ref().map(|tag| tag.suffix.as_str()), Yaml::from_str(&text)) {
        (Some("int" | "float" | "bool" | "null") | None, read) if is_plain => match read {
            Yaml::Null if text.is_empty() => return Ok(Value::default()),
            Yaml::Null => Some(ValueKind::Nil),
            Yaml::Boolean(truth) => Some(truth.into()),
            Yaml::Integer(number) => Some(number.into()),
            // `.nan` and `.inf` stay text, which no key takes for a number.
            Yaml::Real(_) => text.parse::<f64>().ok().map(Into::into),
            _ => None,
        },
        (Some(tag), _) if is_plain && text.is_empty() && tag != "str" => {
            return Err("a value that starts with `!` needs quotes".to_owned());
        }
        _ => None,
    };
    Ok(match kind {
        Some(kind) => Value::new(Some(&text), kind),
        None => text.into(),
    })
}

/// Deserializes as its [`Value`] does, except that text is never made from a number, a truth value or a null.
pub struct AsTyped(pub Value);

impl AsTyped {
    fn into_text(self) -> Result<String, ConfigError> {
        self.0.origin().map(str::to_owned).map_or_else(|| self.0.into_string(), Ok)
    }

    /// Without the spelling, which an error would give as the name of a file.
    fn into_value(self) -> Value {
        Value::new(None, self.0.kind)
    }
}

impl IntoDeserializer<'_, ConfigError> for AsTyped {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! forward_to_value {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
            self.into_value().$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for AsTyped {
    type Error = ConfigError;

    /// The short forms ask this way, and read their numbers from text, as they do a flag's.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        let is_decimal = self.0.origin().is_some_and(|spelling| spelling.parse::<f64>().is_ok());
        match self.0.kind {
            ValueKind::Array(items) => SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor),
            ValueKind::Table(table) => {
                let entries = table.into_iter().map(|(key, value)| (Self(key.into()), Self(value)));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
            _ if is_decimal => self.deserialize_string(visitor),
            ValueKind::Boolean(_) => self.deserialize_string(visitor),
            _ => self.into_value().deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        visitor.visit_string(self.into_text()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        self.deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        if self.0.kind == ValueKind::Nil { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, ConfigError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        self.into_value().deserialize_enum(name, variants, visitor)
    }

    forward_to_value! {
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    serde::forward_to_deserialize_any! {
        char seq bytes byte_buf map struct unit identifier ignored_any unit_struct tuple_struct tuple
    }
}
