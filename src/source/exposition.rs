//! One line of the Prometheus or OpenMetrics text format.

use std::borrow::Cow;

use crate::model::Series;

/// Stores allow a few dozen. A label takes ten times as much room parsed as written.
const MAX_LABELS: usize = 256;

/// A sample line, split but with its labels still unparsed, since most lines repeat a series or are not wanted.
#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    /// The name and the labels.
    pub head: &'a str,
    pub value: f64,
    pub timestamp: Option<f64>,
}

/// What was expected.
pub type Fault = &'static str;

impl<'a> Line<'a> {
    /// `None` for a comment or a blank line.
    pub fn split(text: &'a str) -> Result<Option<Self>, Fault> {
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.is_empty() || text.starts_with('#') {
            return Ok(None);
        }
        let (head, rest) = text.split_at(head_length(text)?);
        // An exemplar may follow a `#`.
        let mut fields = rest.split('#').next().unwrap_or_default().split_ascii_whitespace();
        let value = fields.next().and_then(|field| field.parse().ok()).ok_or("a number as the value")?;
        let timestamp = fields.next().map(str::parse).transpose().map_err(|_| "a number as the timestamp")?;
        if fields.next().is_some() {
            return Err("nothing after the value and the timestamp");
        }
        Ok(Some(Self { head, value, timestamp }))
    }

    /// Empty if the name is quoted among the labels.
    pub fn plain_name(&self) -> &'a str {
        self.head.split('{').next().unwrap_or_default().trim_ascii_end()
    }

    pub fn series(&self) -> Result<Series<'a>, Fault> {
        let mut series = Series { name: self.plain_name().into(), labels: Vec::new() };
        let mut rest = self.head.split_once('{').map_or("}", |(_, labels)| labels).trim_ascii_start();
        while rest != "}" {
            let (name, after) = match rest.starts_with('"') {
                true => unquote(rest)?,
                false => Some(rest.split_at(name_length(rest)))
                    .filter(|(name, _)| !name.is_empty())
                    .map(|(name, after)| (name.into(), after))
                    .ok_or("a label's name")?,
            };
            rest = match after.trim_ascii_start().strip_prefix('=') {
                Some(after) => {
                    let (value, after) = unquote(after.trim_ascii_start())?;
                    series.labels.push((name, value));
                    after
                }
                None if series.name.is_empty() => {
                    series.name = name;
                    after
                }
                None => return Err("`=` after a label's name"),
            }
            .trim_ascii_start();
            if series.labels.len() > MAX_LABELS {
                return Err("at most 256 labels");
            }
            if rest != "}" {
                rest = rest.strip_prefix(',').ok_or("`,` between labels")?.trim_ascii_start();
            }
        }
        Ok(series)
    }
}

fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':')).count()
}

fn head_length(text: &str) -> Result<usize, Fault> {
    let name = name_length(text);
    let mut rest = &text[name..];
    if !rest.trim_ascii_start().starts_with('{') {
        let is_name = name > 0
            && !text.starts_with(|c: char| c.is_ascii_digit())
            && (rest.is_empty() || rest.starts_with([' ', '\t']));
        return if is_name { Ok(name) } else { Err("a metric's name") };
    }
    loop {
        rest = &rest[memchr::memchr2(b'"', b'}', rest.as_bytes()).ok_or("`}` after the labels")?..];
        match rest.strip_prefix('}') {
            Some(after) => return Ok(text.len() - after.len()),
            None => rest = split_quoted(rest)?.1,
        }
    }
}

/// What is between the quotes at the start of `text`, and what follows.
fn split_quoted(text: &str) -> Result<(&str, &str), Fault> {
    let text = text.strip_prefix('"').ok_or("a label's value in double quotes")?;
    let mut from = 0;
    loop {
        let found = text.as_bytes().get(from..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest));
        let at = from + found.ok_or("a closing quote")?;
        if text.as_bytes()[at] == b'"' {
            return Ok((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}

fn unquote(text: &str) -> Result<(Cow<'_, str>, &str), Fault> {
    let (inside, after) = split_quoted(text)?;
    if !inside.contains('\\') {
        return Ok((inside.into(), after));
    }
    let (mut plain, mut chars) = (String::new(), inside.chars());
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => plain.push(c),
            Some('n') => plain.push('\n'),
            Some(escaped @ ('"' | '\\')) => plain.push(escaped),
            Some(other) => plain.extend([c, other]),
        }
    }
    Ok((plain.into(), after))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn parse(text: &str) -> Result<(String, f64, Option<f64>), Fault> {
        let line = Line::split(text)?.unwrap();
        Ok((line.series()?.to_string(), line.value, line.timestamp))
    }

    #[test]
    fn reads_the_forms_that_exporters_write() {
        assert_eq!(parse("up 1"), Ok(("up".into(), 1.0, None)));
        assert_eq!(parse("m { a = \"}\" , } +Inf\t1.5\r"), Ok((r#"m{a="}"}"#.into(), f64::INFINITY, Some(1.5))));
        assert_eq!(parse(r#"m{a="b"} 2 3 # {trace="x"} 4 5"#), Ok((r#"m{a="b"}"#.into(), 2.0, Some(3.0))));
        assert_eq!(parse(r#"{"a.b","c.d"="e"} 2"#), Ok((r#"{"a.b","c.d"="e"}"#.into(), 2.0, None)));
    }

    #[test]
    fn says_what_a_bad_line_lacks() {
        assert_eq!(parse("<html>"), Err("a metric's name"));
        assert_eq!(parse(r#"m{a="b" 1"#), Err("`}` after the labels"));
        assert_eq!(parse("m{a=b} 1"), Err("a label's value in double quotes"));
        assert_eq!(parse("m 1,5"), Err("a number as the value"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_series_survives_writing_and_reading(name in "(?s).{1,8}", key in "(?s).{1,8}", value in r#"(?s)(.|["\\\n}]){0,12}"#) {
            let series = Series { name: name.into(), labels: vec![(key.into(), value.into())] };
            let text = format!("{series} 1 2");
            prop_assert_eq!(Line::split(&text).unwrap().unwrap().series().unwrap(), series);
        }

        #[test]
        fn a_line_that_is_read_keeps_its_head(text in r#"[a{}"\\=, 1é#]{0,14}"#) {
            if let Ok(Some(line)) = Line::split(&text) {
                prop_assert!(text.trim_ascii().starts_with(line.head));
                prop_assert!(line.series().ok().is_none_or(|series| series.labels.len() <= text.matches('=').count()));
            }
        }
    }
}
