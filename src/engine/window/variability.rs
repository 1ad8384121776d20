//! Second-order statistics of a route, each taken on its instances' own scrapes and then pooled.

use std::sync::Arc;

use super::current::Window;
use super::timeline::Timeline;
use crate::model::time::seconds;
use crate::model::{Estimate, Millis};
use crate::stats::dispersion::{self, Count, Dispersion};
use crate::stats::fluctuation::Fluctuation;

#[derive(Clone, Debug, Default)]
pub struct Variability {
    pub arrival_scv: Option<Estimate>,
    pub burstiest: Option<(Arc<str>, Estimate)>,
    pub latency: Fluctuation,
}

impl Variability {
    /// Works it out again from the calm scrapes, since a storm's swings are not the route's. While too few of those
    /// are in the window, the last figures stand.
    ///
    /// It is the dearest part of a step, and one scrape in sixty hardly moves it. So unless it `is_urgent`, this is
    /// done once in a block, at a step that the route's name picks.
    pub fn refresh(&mut self, Window { now, tuning, profile, timeline }: Window<'_>, is_urgent: bool) {
        let turn = profile.id.route.bytes().map(Millis::from).sum::<Millis>() + now / tuning.step;
        if is_urgent || self.arrival_scv.is_none() || turn % (tuning.block() / tuning.step) == 0 {
            let is_all_calm = timeline.is_calm_since(Millis::MIN);
            let calm = Self::of(timeline, |end| is_all_calm || timeline.was_calm_at(end));
            if is_all_calm || calm.arrival_scv.is_some() {
                *self = calm;
            }
        }
    }

    /// Over the scrapes whose time `counts_at` accepts.
    pub fn of(timeline: &Timeline, counts_at: impl Fn(Millis) -> bool) -> Self {
        let (mut names, mut dispersions, mut latency) = (Vec::new(), Vec::new(), Fluctuation::default());
        let (mut counts, mut points, mut all_attempts) = (Vec::new(), Vec::new(), 0.0);
        for (name, instance) in &timeline.instances {
            counts.clear();
            let count = |rate: f64, seconds: f64| Count { count: rate * seconds, seconds };
            counts.extend(
                instance
                    .scrapes()
                    .map(|one| Some(count(one.attempt_rate.filter(|_| counts_at(one.end))?, one.length_millis / 1e3))),
            );
            let attempts: f64 = counts.iter().flatten().map(|one| one.count).sum();
            all_attempts += attempts;
            if let Some(found) = dispersion::of_counts(&counts) {
                names.push(name);
                dispersions.push((found, attempts));
            }
            points.clear();
            points.reserve(counts.len());
            points.extend(
                instance
                    .scrapes()
                    .filter(|one| counts_at(one.end))
                    .filter_map(|one| Some((seconds(one.end), one.mean_latency()?))),
            );
            latency.add(&points);
        }
        dispersions.iter_mut().for_each(|(_, share)| *share /= all_attempts);
        let arrival_scv = dispersion::merged(&dispersions).map(Dispersion::estimate);
        let burstiest =
            dispersion::burstiest(&dispersions).map(|(index, found)| (names[index].clone(), found.estimate()));
        Self { arrival_scv, burstiest, latency }
    }
}
