//! The scrape intervals that were not believed, and why.

use std::collections::BTreeSet;

use super::check::{Check, Level, route_names};
use crate::ingest::{Doubt, Sighting};
use crate::model::words::count;

/// Restarts and new series are worth a word once they cost this share of the intervals.
const NOTABLE_SHARE: f64 = 0.1;

pub fn examine(routes: &[&Sighting]) -> Vec<Check> {
    let doubts: BTreeSet<Doubt> = routes.iter().flat_map(|seen| seen.doubts.keys().copied()).collect();
    let check = |doubt: Doubt| {
        let hit = || routes.iter().filter(|seen| seen.doubts.contains_key(&doubt));
        let left_out: usize = hit().map(|seen| seen.doubts[&doubt]).sum();
        let all: usize = hit().map(|seen| seen.intervals + seen.doubts.values().sum::<usize>()).sum();
        let finding = format!(
            "Left out {left_out} of {} for {}, as {}.",
            count(all, "scrape interval"),
            route_names(hit()),
            doubt.cause()
        );
        let is_notable = !doubt.is_routine() || left_out as f64 >= NOTABLE_SHARE * all as f64;
        is_notable.then(|| Check::new(Level::Warn, finding).fixed_by(doubt.fix()))
    };
    doubts.into_iter().filter_map(check).collect()
}
