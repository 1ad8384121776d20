//! Numbers as the what-if answers show them.

use crate::model::words::significant;

pub fn or_dash(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or("-".to_owned(), show)
}

pub fn fine_percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Four digits, for models whose answers are exact.
pub fn precise(value: f64) -> String {
    let rounded = significant(value, 4);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// `count` values from `low` to `high`, both included.
pub fn evenly(low: f64, high: f64, count: u32) -> impl Iterator<Item = f64> {
    (0..count).map(move |index| low + (high - low) * f64::from(index) / f64::from(count - 1))
}
