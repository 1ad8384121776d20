//! Numbers as people write them in a question. Each kind refuses, by name, what it cannot mean.
//!
//! They are meant for `#[serde(deserialize_with)]`. The bounds are far beyond real use, and keep products finite.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::words::excerpt;

const DAY_SECONDS: f64 = 86_400.0;

/// A field that can hold a checked number.
pub trait Field {
    fn of(value: f64) -> Self;
}

impl Field for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

impl Field for usize {
    fn of(value: f64) -> Self {
        value as usize
    }
}

impl Field for u8 {
    fn of(value: f64) -> Self {
        value as u8
    }
}

impl<T: Field> Field for Option<T> {
    fn of(value: f64) -> Self {
        Some(T::of(value))
    }
}

/// In seconds. It needs its unit, unless it is 0.
pub fn parse_time(text: &str) -> Option<f64> {
    // `M` is a month to the parser, and a minute to anyone who types it.
    humantime::parse_duration(&text.trim().to_lowercase()).ok().map(|duration| duration.as_secs_f64())
}

/// As YAML writes it. It may end in `%` or `/s`.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim().trim_end_matches("/s");
    if let Some((digits, radix)) =
        [("0x", 16), ("0o", 8)].iter().find_map(|&(mark, radix)| Some((text.strip_prefix(mark)?, radix)))
    {
        return u64::from_str_radix(digits, radix).ok().map(|number| number as f64);
    }
    let (digits, divisor) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    digits.trim().parse::<f64>().ok().map(|number| number / divisor).filter(|number| number.is_finite())
}

fn parse_whole(text: &str) -> Option<f64> {
    parse_number(text).filter(|number| number.fract() == 0.0)
}

macro_rules! kinds {
    ($($name:ident, $parse:ident, $range:expr, $expected:literal;)*) => {$(
        pub fn $name<'de, D: Deserializer<'de>, T: Field>(deserializer: D) -> Result<T, D::Error> {
            let text = String::deserialize(deserializer)?;
            let value = $parse(&text).filter(|value| $range.contains(value));
            value.map(T::of).ok_or_else(|| D::Error::custom(format!("expected {}, found \"{}\"", $expected, excerpt(&text))))
        }
    )*};
}

kinds! {
    time, parse_time, 0.0..=DAY_SECONDS, "a time with its unit, from 0s to 24h, such as 250ms";
    positive_time, parse_time, 1e-6..=DAY_SECONDS, "a time with its unit, from 1us to 24h, such as 250ms";
    positive, parse_number, 1e-9..=1e9, "a number above 0, up to 1e9";
    not_negative, parse_number, 0.0..=1e9, "a number from 0 to 1e9";
    factor, parse_number, 1.0..=1e6, "a number from 1 to 1e6";
    exponent, parse_number, 0.0..=10.0, "a number from 0 to 10";
    share, parse_number, 0.0..=1.0, "a share from 0 to 1, or from 0% to 100%";
    kept, parse_number, 1e-6..=5.0, "a share of the traffic such as 0.6 or 60%, up to 500%";
    scv, parse_number, 0.0..=100.0, "a squared coefficient of variation, from 0 to 100";
    count, parse_whole, 1.0..=1e7, "a whole number from 1 to 10000000";
    count_or_zero, parse_whole, 0.0..=1e7, "a whole number from 0 to 10000000";
    attempts, parse_whole, 1.0..=100.0, "a whole number from 1 to 100, the first attempt included";
}

/// For `#[serde(default)]`.
pub fn one<T: Field>() -> T {
    T::of(1.0)
}

pub fn yes() -> bool {
    true
}

/// A time as it can be read back.
pub fn time_text(seconds: f64) -> String {
    format!("{:.0}ns", seconds * 1e9)
}
