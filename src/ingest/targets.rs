//! Every route's targets, and the place of each series among them.

use std::collections::BTreeSet;

use super::counters::{Identity, Origin, Target, Track};
use super::directory::Entry;
use super::limits::SERIES_PER_INSTANCE;
use super::tally::Part;
use crate::model::{Millis, RouteId, Sample};

/// The indices of a series' target, and of its feed and track there.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    target: u32,
    feed: u16,
    track: u16,
}

#[derive(Debug, Default)]
pub struct Targets {
    all: Vec<Target>,
    /// Each route's number, with the index of each of its targets.
    by_route: BTreeSet<(u32, u32)>,
}

fn indices(by_route: &BTreeSet<(u32, u32)>, route: u32) -> impl Iterator<Item = usize> {
    by_route.range((route, 0)..=(route, u32::MAX)).map(|&(_, index)| index as usize)
}

impl Targets {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Target> {
        self.all.iter()
    }

    pub fn of_route(&self, route: u32) -> impl Iterator<Item = &Target> {
        indices(&self.by_route, route).map(|index| &self.all[index])
    }

    pub fn visit(&mut self, route: u32, mut visit: impl FnMut(&mut Target)) {
        indices(&self.by_route, route).for_each(|index| visit(&mut self.all[index]));
    }

    /// The index of the route's target for this process.
    pub fn find(&self, route: u32, identity: Identity) -> Option<usize> {
        indices(&self.by_route, route).find(|&index| self.all[index].identity.is_same_process(identity))
    }

    /// Returns its index. Two targets never share a name, or their traffic would be one's history.
    pub fn add(&mut self, route: &Entry, identity: Identity, address: &str, name: &str) -> usize {
        let is_free = |name: &String| self.of_route(route.number).all(|target| *target.instance != **name);
        let numbered = (2..).map(|number| format!("{name} ({address}, {number})"));
        let name = [name.to_owned(), format!("{name} ({address})")].into_iter().chain(numbered).find(is_free);
        self.by_route.insert((route.number, self.all.len() as u32));
        self.all.push(Target::new(route.profile.clone(), identity, name.unwrap_or_default().into()));
        self.all.len() - 1
    }

    /// `None` if there is no room.
    pub fn add_track(&mut self, target: usize, origin: Origin, track: Track) -> Option<Place> {
        let (feed, track) = self.all[target].add(origin, track)?;
        Some(Place { target: target as u32, feed: feed as u16, track: track as u16 })
    }

    pub fn push(&mut self, place: Place, samples: &[Sample]) {
        self.all[place.target as usize].feeds[place.feed as usize].push(place.track as usize, samples);
    }

    pub fn discard_pending(&mut self) {
        self.all.iter_mut().flat_map(|target| &mut target.feeds).for_each(|feed| feed.discard_pending());
    }

    pub fn tracks(&self) -> impl Iterator<Item = (Place, Origin, &Track)> {
        self.all.iter().zip(0..).flat_map(|(one, target)| {
            one.feeds.iter().zip(0..).flat_map(move |(one, feed)| {
                let tracks = one.tracks().iter().zip(0..=u16::MAX);
                tracks.map(move |(series, track)| (Place { target, feed, track }, one.origin, series))
            })
        })
    }

    /// What the route counts for towards the limit on series.
    pub fn series_of(&self, route: u32) -> usize {
        let tracks = |target: &Target| target.feeds.iter().map(|feed| feed.tracks().len()).sum::<usize>();
        self.of_route(route).map(|target| SERIES_PER_INSTANCE + tracks(target)).sum()
    }

    /// As [`Target::retain`]. Every place changes.
    pub fn retain(&mut self, time: Millis, is_wanted: impl Fn(&RouteId, Origin, Part) -> bool) {
        let (mut new_indices, mut next) = (Vec::with_capacity(self.all.len()), 0..);
        self.all.retain_mut(|target| {
            let profile = target.profile.clone();
            let is_kept = target.retain(time, |origin, part| is_wanted(&profile.id, origin, part));
            new_indices.push(is_kept.then(|| next.next()).flatten());
            is_kept
        });
        let moved = |&(route, index): &(u32, u32)| Some((route, new_indices[index as usize]?));
        self.by_route = self.by_route.iter().filter_map(moved).collect();
    }
}
