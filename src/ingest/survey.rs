//! What each route's observations have held, and so what they lack.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::counters::Doubt;
use crate::model::{Histogram, Millis, Observation, RouteId, RouteProfile, Signals};

/// Enough for a median that a lost or a hurried scrape does not move.
const INTERVALS_KEPT: usize = 14;

#[derive(Debug, Default)]
pub struct Survey(pub BTreeMap<RouteId, Sighting>);

#[derive(Debug, Default)]
pub struct Sighting {
    pub profile: Arc<RouteProfile>,
    pub instances: BTreeSet<Arc<str>>,
    /// The latest few.
    pub scrape_intervals: VecDeque<Millis>,
    /// How many scrape intervals were believed, and how many were left out for each reason.
    pub intervals: usize,
    pub doubts: BTreeMap<Doubt, usize>,
    pub requests: f64,
    /// Those that ended in a way that the gateway does not show.
    pub without_outcome: f64,
    pub successes: f64,
    pub has_latency: bool,
    pub has_replicas: bool,
    pub histogram: Option<Histogram>,
    /// The latest.
    pub signals: Option<Signals>,
}

impl Survey {
    pub fn observe_histogram(&mut self, route: &RouteId, histogram: &Histogram) {
        self.0.get_mut(route).into_iter().for_each(|seen| seen.add(histogram));
    }

    pub fn observe_signals(&mut self, route: &RouteId, signals: &Signals) {
        self.0.get_mut(route).into_iter().for_each(|seen| seen.signals = Some(signals.clone()));
    }

    fn sighting(&mut self, profile: &Arc<RouteProfile>, instance: &Arc<str>) -> &mut Sighting {
        let new = || Sighting { profile: profile.clone(), ..Sighting::default() };
        let seen = self.0.entry(profile.id.clone()).or_insert_with(new);
        seen.instances.insert(instance.clone());
        seen
    }

    pub fn doubt(&mut self, profile: &Arc<RouteProfile>, instance: &Arc<str>, doubt: Doubt) {
        *self.sighting(profile, instance).doubts.entry(doubt).or_default() += 1;
    }

    pub fn observe(&mut self, profile: &Arc<RouteProfile>, instance: &Arc<str>, observation: &Observation) {
        let (seen, interval) = (self.sighting(profile, instance), observation.span.length());
        seen.intervals += 1;
        seen.scrape_intervals.truncate(INTERVALS_KEPT);
        seen.scrape_intervals.push_front(interval);
        seen.requests += observation.arrivals.or(observation.outcomes.map(|outcomes| outcomes.total())).unwrap_or(0.0);
        seen.without_outcome += observation.outcomes.map(|ended| ended.unknown).or(observation.arrivals).unwrap_or(0.0);
        seen.successes += observation.outcomes.map_or(0.0, |outcomes| outcomes.succeeded);
        seen.has_latency |= observation.latency.is_some();
        seen.has_replicas |= observation.replicas.is_some();
        observation.histogram.iter().for_each(|histogram| seen.add(histogram));
    }
}

impl Sighting {
    fn add(&mut self, part: &Histogram) {
        match &mut self.histogram {
            Some(whole) if whole.bounds_seconds == part.bounds_seconds => whole.merge(part),
            // The bounds may have just been mended.
            whole => *whole = Some(part.clone()),
        }
    }
}
