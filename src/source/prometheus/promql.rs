//! Selectors as PromQL. Each query names one metric, which every compatible store accepts.

use crate::model::time::{SECOND, floor_to};
use crate::model::{Matcher, Millis, Selector, Span, is_plain_name};

#[derive(Debug, PartialEq)]
pub struct Query {
    pub text: String,
    pub time: Time,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Any part of the answer is true, so it can be asked for again.
    Raw,
    /// A part of the data gives a wrong answer.
    Computed,
    /// So would replicas that Thanos has not merged.
    Merged,
}

/// In Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    /// By the server's clock.
    Now,
    At(i64),
    Range {
        start: i64,
        end: i64,
        step: i64,
    },
}

impl Query {
    /// `matchers` stand in for the selector's own.
    pub fn new(selector: &Selector, matchers: &[Matcher], span: Span, step: Millis) -> Self {
        let series = series(selector.metric(), matchers, selector.choice().map_or(&[], |of| &of.excluded));
        let (start, end) = (span.start.div_euclid(SECOND), (span.end + SECOND - 1).div_euclid(SECOND));
        let (length, step_seconds) = (end - start, step / SECOND);
        let names = |labels: &[String]| labels.iter().map(|label| name(label)).collect::<Vec<_>>().join(",");
        let (text, time) = match selector {
            // Only a bare range selector returns samples as they were scraped.
            Selector::Raw(_) => (format!("{series}[{length}s]"), Time::At(end)),
            Selector::Increase { by, .. } => {
                let start = end - (length / step_seconds - 1).max(0) * step_seconds;
                let text = format!("sum by ({}) (increase({series}[{step_seconds}s]))", names(by));
                (text, if start == end { Time::At(end) } else { Time::Range { start, end, step: step_seconds } })
            }
            Selector::Presence { by, .. } => {
                (format!("count by ({}) (count_over_time({series}[{length}s]))", names(by)), Time::At(end))
            }
            Selector::Last { .. } => (format!("last_over_time({series}[{length}s])"), Time::At(span.end / SECOND)),
            Selector::Workers { query } => {
                let [start, end] = [span.start, span.end].map(|time| floor_to(time, step) / SECOND);
                (query.clone(), Time::Range { start, end, step: step_seconds })
            }
        };
        let kind = match selector {
            Selector::Raw(_) | Selector::Last { .. } | Selector::Presence { .. } => Kind::Raw,
            Selector::Increase { .. } => Kind::Computed,
            Selector::Workers { .. } => Kind::Merged,
        };
        Self { text, time, kind }
    }
}

/// Label values stay text: they are escaped for the regular expression, and that for the string.
fn series(metric: &str, matchers: &[Matcher], excluded: &[Matcher]) -> String {
    let literal = |value: &String| -> String {
        value.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    let test = |Matcher { label, values }: &Matcher| match values.first() {
        Some(only) if values.len() == 1 => format!(",{}={}", name(label), quoted(only)),
        _ => format!(",{}=~{}", name(label), quoted(&values.iter().map(literal).collect::<Vec<_>>().join("|"))),
    };
    let exclude = |Matcher { label, values }: &Matcher| -> String {
        values.iter().map(|value| format!(",{}!={}", name(label), quoted(value))).collect()
    };
    let tests: String = matchers.iter().map(test).chain(excluded.iter().map(exclude)).collect();
    format!("{{__name__={}{tests}}}", quoted(metric))
}

/// Only Prometheus 3 takes a name in quotes, and only there can a label need them.
fn name(label: &str) -> String {
    if is_plain_name(label) && !label.contains(':') { label.to_owned() } else { quoted(label) }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Choice;

    #[test]
    fn label_values_cannot_escape_their_matcher() {
        let matcher = Matcher { label: "host".into(), values: ["a.b".into(), "z\"} or up{\n".into()].into() };
        assert_eq!(series("m", &[matcher], &[]), r#"{__name__="m",host=~"a\\.b|z\"\\} or up\\{\n"}"#);
    }

    #[test]
    fn increases_end_with_the_span_and_do_not_overlap() {
        let of = Choice { metric: "m".into(), ..Choice::default() };
        let selector = Selector::Increase { of, by: vec!["le".into(), "http.route".into()] };
        let query = |start| Query::new(&selector, &[], Span::new(start, 1_000_000), 300_000);
        assert_eq!(query(0).text, r#"sum by (le,"http.route") (increase({__name__="m"}[300s]))"#);
        assert_eq!(query(0).time, Time::Range { start: 400, end: 1000, step: 300 });
        assert_eq!(query(900_000).time, Time::At(1000));
    }
}
