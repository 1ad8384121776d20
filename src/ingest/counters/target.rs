//! One process's traffic for one route, counted once.
//!
//! The same requests can arrive in several feeds: Caddy counts them at each handler that they pass, an application may
//! export two histograms of them, and a pod may be scraped by two jobs or by two replicas of Prometheus. Only the feed
//! that has counted the most is used.

use std::sync::Arc;

use super::feed::{Drained, Feed, Origin};
use super::identity::Identity;
use super::starts::Starts;
use super::track::Track;
use crate::ingest::preset::Preset;
use crate::ingest::tally::Part;
use crate::model::{Millis, RouteProfile};

/// Another feed takes over once it has counted this many times more. Feeds scraped out of phase leapfrog by less.
const TAKEOVER_FACTOR: f32 = 1.2;
/// Far more copies than jobs, replicas and handlers make.
const MAX_FEEDS: usize = 256;

#[derive(Debug)]
pub struct Target {
    pub profile: Arc<RouteProfile>,
    pub identity: Identity,
    pub instance: Arc<str>,
    pub feeds: Vec<Feed>,
    /// The view of the feed that is used.
    chosen: u64,
    observed_until: Millis,
}

impl Target {
    pub fn new(profile: Arc<RouteProfile>, identity: Identity, instance: Arc<str>) -> Self {
        Self { profile, identity, instance, feeds: Vec::new(), chosen: 0, observed_until: Millis::MIN }
    }

    /// Adds a series to the feed of this origin, and gives the indices of both. `None` if there is no room.
    pub fn add(&mut self, origin: Origin, track: Track) -> Option<(usize, usize)> {
        let place = self.feeds.iter().position(|feed| feed.origin == origin).unwrap_or(self.feeds.len());
        if place == self.feeds.len() && place < MAX_FEEDS {
            self.feeds.reserve_exact(1);
            self.feeds.push(Feed::new(origin));
        }
        Some((place, self.feeds.get_mut(place)?.add(track)?))
    }

    pub fn last_scrape(&self) -> Option<Millis> {
        self.feeds.iter().filter_map(Feed::last_scrape).max()
    }

    /// As [`Feed::retain`]. Says whether anything is left.
    pub fn retain(&mut self, time: Millis, is_wanted: impl Fn(Origin, Part) -> bool) -> bool {
        self.feeds.retain_mut(|feed| {
            let origin = feed.origin;
            feed.retain(time, |part| is_wanted(origin, part));
            !feed.tracks().is_empty()
        });
        !self.feeds.is_empty()
    }

    /// Fills `drained` with what became of the intervals that end at or before `until`.
    pub fn drain(&mut self, until: Millis, presets: &[Preset], starts: &Starts, drained: &mut Drained) {
        let drain = |feed: &mut Feed, out: &mut Drained| feed.drain(until, &presets[feed.origin.preset], starts, out);
        drained.observations.clear();
        drained.doubts.clear();
        if let [only] = &mut self.feeds[..] {
            drain(only, drained);
            self.chosen = only.origin.view;
        } else {
            let mut each = vec![Drained::default(); self.feeds.len()];
            self.feeds.iter_mut().zip(&mut each).for_each(|(feed, out)| drain(feed, out));
            *drained = self.choose(each).unwrap_or_default();
        }
        drained.observations.retain(|observation| observation.span.start >= self.observed_until);
        self.observed_until = drained.observations.last().map_or(self.observed_until, |newest| newest.span.end);
    }

    fn choose(&mut self, each: Vec<Drained>) -> Option<Drained> {
        // A feed has fallen silent once another has seen a whole interval that it has not.
        let silent_before = each.iter().filter_map(|one| one.observations.last()).map(|newest| newest.span.start).max();
        let weight = |feed: &Feed| match feed.last_scrape() >= silent_before {
            true if self.chosen == feed.origin.view => feed.lifetime_requests * TAKEOVER_FACTOR,
            true => feed.lifetime_requests,
            false => -1.0,
        };
        // A tie must not depend on which series came first.
        let ranked = self.feeds.iter().zip(each);
        let (feed, best) =
            ranked.max_by(|(a, _), (b, _)| weight(a).total_cmp(&weight(b)).then(a.origin.cmp(&b.origin)))?;
        if silent_before.is_some() {
            self.chosen = feed.origin.view;
        }
        Some(best)
    }
}
