//! Hashes that stand for a series, or for some of its labels.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use crate::model::Series;

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

pub fn bucket_bound(series: &Series<'_>) -> Option<f64> {
    series.label("le")?.parse().ok().filter(|&bound: &f64| bound >= 0.0)
}

/// One hash for each of the chosen labels that is set.
pub fn label_hashes(series: &Series<'_>, is_chosen: impl Fn(&str) -> bool) -> impl Iterator<Item = u64> {
    let labels = series.labels.iter().map(|(name, value)| (&**name, &**value));
    labels.filter(move |(name, value)| !value.is_empty() && is_chosen(name)).map(hash)
}

/// The same whatever the order of the labels.
pub fn of_labels(series: &Series<'_>, is_chosen: impl Fn(&str) -> bool) -> u64 {
    label_hashes(series, is_chosen).fold(0, u64::wrapping_add)
}

/// The same for `le="1"` as for `le="1.0"`.
pub fn of_series(series: &Series<'_>) -> u64 {
    hash((&series.name, bucket_bound(series).map(f64::to_bits), of_labels(series, |name| name != "le")))
}
