//! Durations and their units, as logs write them.

use super::number::{fraction, whole};

/// Each in seconds.
const UNITS: [(&str, f64); 15] = [
    ("milliseconds", 1e-3),
    ("microseconds", 1e-6),
    ("nanoseconds", 1e-9),
    ("seconds", 1.0),
    ("millis", 1e-3),
    ("micros", 1e-6),
    ("nanos", 1e-9),
    ("msec", 1e-3),
    ("secs", 1.0),
    ("sec", 1.0),
    ("ms", 1e-3),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ns", 1e-9),
    ("s", 1.0),
];

/// In seconds.
pub fn unit_named(name: &str) -> Option<f64> {
    UNITS.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|&(_, seconds)| seconds)
}

/// The unit that a name such as `took_ms`, `tookMs` or `Took (ms)` ends in.
pub fn unit_in(name: &str) -> Option<f64> {
    let name = name.trim_end_matches([')', ']', ' ']);
    let last_word = name.rsplit(|c: char| !c.is_alphanumeric()).next().filter(|word| word.len() < name.len());
    last_word.and_then(unit_named).or_else(|| {
        unit_named(&name[name.rfind(char::is_uppercase).filter(|&at| at > 0)?..])
            .filter(|_| name.contains(char::is_lowercase))
    })
}

/// A unit in the text, as in `12ms` or `1m30s`, wins over `unit_seconds`.
pub fn seconds(text: &[u8], unit_seconds: Option<f64>) -> Option<f64> {
    const PARTS: i64 = 1_000_000_000_000;
    // HAProxy marks a time that it logged early with a plus.
    let text = text.strip_prefix(b"+").unwrap_or(text);
    let (number, rest) = whole(text).or((text.first() == Some(&b'.')).then_some((0, text)))?;
    let (parts, rest) = fraction(rest, PARTS);
    let number = number as f64 + parts as f64 / PARTS as f64;
    if rest.is_empty() {
        return Some(number * unit_seconds?);
    }
    let (text, unit) = (str::from_utf8(text).ok()?, str::from_utf8(rest).ok()?);
    let scientific = || Some(text.parse::<f64>().ok()? * unit_seconds?);
    let compound = || Some(humantime::parse_duration(text).ok()?.as_secs_f64());
    unit_named(unit.trim_start()).map(|unit| number * unit).or_else(scientific).or_else(compound)
}

/// Whether it is a number that does not say its unit.
pub fn is_bare(text: &[u8]) -> bool {
    seconds(text, None).is_none() && seconds(text, Some(1.0)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_near;

    #[test]
    fn a_duration_takes_its_own_unit_or_else_the_columns() {
        for (text, expected) in [
            ("250", 0.25),
            ("+250", 0.25),
            ("0,5", 5e-4),
            ("2.5e2", 0.25),
            ("1.5 s", 1.5),
            ("12µs", 12e-6),
            ("1m30s", 90.0),
        ] {
            assert_near(seconds(text.as_bytes(), Some(1e-3)).unwrap(), expected, 1e-9);
        }
        assert_eq!([seconds(b"250", None), seconds(b"-1", Some(1.0)), seconds(b"1,234.5", Some(1.0))], [None; 3]);
    }
}
