//! Matching labels and building names from them.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::model::{Matcher, Series};

/// A regular expression that must match the whole text, as in Prometheus.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let build = |source: &str| RegexBuilder::new(source).dot_matches_new_line(true).build();
        // Alone first, so that a stray parenthesis cannot pair with those that anchor it.
        build(&text).and_then(|_| build(&format!("^(?:{text})$"))).map(Self).map_err(|error| {
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("expected a regular expression such as \"shop/.*\", but {text:?} is none: {cause}")
        })
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// All that it matches, if it is only plain words between bars.
    fn words(&self) -> Option<BTreeSet<String>> {
        let is_plain = self.text().chars().all(|c| c.is_ascii_alphanumeric() || "_-|".contains(c));
        is_plain.then(|| self.text().split('|').map(str::to_owned).collect())
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        let anchored = self.0.as_str();
        anchored.strip_prefix("^(?:").and_then(|rest| rest.strip_suffix(")$")).unwrap_or(anchored)
    }
}

/// A label's real name and its value.
///
/// Prometheus renames a gateway's label to `exported_<name>` when the scrape target has one of that name, so that
/// form comes first.
pub fn find_label<'a>(series: &'a Series<'_>, name: &str) -> Option<(&'a str, &'a str)> {
    let set = || {
        series.labels.iter().map(|(key, value)| (key.as_ref(), value.as_ref())).filter(|(_, value)| !value.is_empty())
    };
    set().find(|(key, _)| key.strip_prefix("exported_") == Some(name)).or_else(|| set().find(|(key, _)| *key == name))
}

/// Each name as [`find_label`] may find it, in order and once.
pub fn spellings<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let all: BTreeSet<_> = names.flat_map(|name| [name.to_owned(), format!("exported_{name}")]).collect();
    all.into_iter().collect()
}

/// A missing label is an empty one.
pub fn label<'a>(series: &'a Series<'_>, name: &str) -> &'a str {
    find_label(series, name).map_or("", |(_, value)| value)
}

/// A pattern for each of some labels.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Conditions(BTreeMap<String, Pattern>);

impl Conditions {
    pub fn all_match(&self, series: &Series<'_>) -> bool {
        self.0.iter().all(|(name, pattern)| pattern.matches(label(series, name)))
    }

    pub fn any_matches(&self, series: &Series<'_>) -> bool {
        self.0.iter().any(|(name, pattern)| pattern.matches(label(series, name)))
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Those of them that a store can be asked for by value.
    pub fn matchers(&self) -> impl Iterator<Item = Matcher> {
        self.0.iter().filter_map(|(label, pattern)| Some(Matcher { label: label.clone(), values: pattern.words()? }))
    }

    /// Whether `name` stands for a part of a label, and not for a label.
    pub fn has_group(&self, name: &str) -> bool {
        self.0.values().any(|pattern| pattern.0.capture_names().any(|group| group == Some(name)))
    }

    fn capture<'a>(&self, series: &'a Series<'_>, group: &str) -> Option<&'a str> {
        let captured =
            |(name, pattern): (&String, &Pattern)| Some(pattern.0.captures(label(series, name))?.name(group)?.as_str());
        self.0.iter().find_map(captured)
    }
}

/// Text with `{label}` placeholders. Without any, it is the name of one label.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    /// Each placeholder, with the text before it.
    pieces: Vec<(String, String)>,
    tail: String,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let malformed =
            || format!("expected a label's name or a template such as \"{{namespace}}/{{service}}\", found {text:?}");
        let braced = if text.contains(['{', '}']) { text.clone() } else { format!("{{{text}}}") };
        let (mut pieces, mut rest) = (Vec::new(), braced.as_str());
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or_else(malformed)?;
            if name.is_empty() || name.contains(['{', '/', ',', ' ']) || before.contains('}') {
                return Err(malformed());
            }
            pieces.push((before.to_owned(), name.to_owned()));
            rest = after;
        }
        if rest.contains('}') { Err(malformed()) } else { Ok(Self { pieces, tail: rest.to_owned() }) }
    }
}

/// A template that, without placeholders, stands for itself.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(pub Template);

impl TryFrom<String> for Text {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self(if text.contains(['{', '}']) { text.try_into()? } else { Template { pieces: Vec::new(), tail: text } }))
    }
}

impl Template {
    /// `None` unless every placeholder has a value: a named group in `conditions`, or else a label.
    pub fn fill(&self, series: &Series<'_>, conditions: &Conditions) -> Option<String> {
        let mut text = String::new();
        for (before, name) in &self.pieces {
            let value = conditions.capture(series, name).unwrap_or_else(|| label(series, name));
            text.extend([before, Some(value).filter(|value| !value.is_empty())?]);
        }
        Some(text + &self.tail)
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().map(|(_, name)| name.as_str())
    }

    /// The first placeholder, if the template is of the form `{namespace}/…`.
    pub fn namespace(&self) -> Option<Template> {
        match self.pieces.as_slice() {
            [(before, name), (between, _), ..]
                if before.is_empty() && between == "/" && name.ends_with("namespace") =>
            {
                Some(Self { pieces: vec![(String::new(), name.clone())], tail: String::new() })
            }
            _ => None,
        }
    }
}
