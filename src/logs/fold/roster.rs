//! The routes and instances that a log has named, within limits. A `Host` header is anyone's to choose.

use std::sync::Arc;

use foldhash::HashMap;

use super::stream::Stream;
use crate::engine::{Engine, Tuning};
use crate::model::{Batch, Millis, Request, RouteId, RouteProfile, Snapshot};

/// Later ones are taken together.
const MOST_INSTANCES: usize = 1000;
/// A route with fewer lines could have no verdict, and makes room when the roster is full.
const RARE_LINES: u64 = 20;

#[derive(Default)]
pub struct Roster {
    numbers: HashMap<RouteId, u32>,
    streams: HashMap<u32, Stream>,
    next_number: u32,
    instances: Vec<Arc<str>>,
    instance_numbers: HashMap<Arc<str>, u16>,
}

impl Roster {
    pub const MOST_ROUTES: usize = 5000;

    /// Gives each request its route's and its instance's number, and returns how many lines that cost.
    pub fn enrol(&mut self, batch: Batch, held: &mut Vec<Request>, forget: impl FnMut(&RouteId)) -> u64 {
        let is_crowded = self.streams.len() + batch.origins.len() > Self::MOST_ROUTES;
        let has_newcomer = || batch.origins.iter().any(|origin| !self.numbers.contains_key(&origin.profile.id));
        let mut lost = if is_crowded && has_newcomer() { self.make_room(forget) } else { 0 };
        let mut lines = vec![0; batch.origins.len()];
        batch.requests.iter().for_each(|request| lines[request.route as usize] += 1);
        let places: Vec<_> = (batch.origins.iter().zip(lines))
            .map(|(origin, lines)| {
                Some((self.route_number(&origin.profile, lines)?, self.instance_number(&origin.instance)))
            })
            .collect();
        for request in batch.requests {
            match places[request.route as usize] {
                Some((route, instance)) => held.push(Request { route, instance, ..request }),
                None => lost += 1,
            }
        }
        lost
    }

    fn route_number(&mut self, profile: &Arc<RouteProfile>, lines: u64) -> Option<u32> {
        let number = match self.numbers.get(&profile.id) {
            Some(&number) => number,
            None if self.streams.len() >= Self::MOST_ROUTES => return None,
            None => {
                self.next_number = self.next_number.wrapping_add(1);
                self.numbers.insert(profile.id.clone(), self.next_number);
                self.next_number
            }
        };
        self.streams.entry(number).or_insert_with(|| Stream::new(profile.clone())).lines += lines;
        Some(number)
    }

    fn instance_number(&mut self, name: &Arc<str>) -> u16 {
        if let Some(&number) = self.instance_numbers.get(name) {
            return number;
        }
        if self.instances.len() < MOST_INSTANCES {
            self.instance_numbers.insert(name.clone(), self.instances.len() as u16);
            self.instances.push(name.clone());
            return self.instances.len() as u16 - 1;
        }
        MOST_INSTANCES as u16
    }

    /// Drops the rarest routes, up to half of all, and returns how many lines they had.
    fn make_room(&mut self, mut forget: impl FnMut(&RouteId)) -> u64 {
        let mut rare: Vec<_> = self
            .streams
            .iter()
            .map(|(&number, stream)| (stream.lines, number))
            .filter(|&(lines, _)| lines < RARE_LINES)
            .collect();
        rare.sort_unstable();
        rare.truncate(Self::MOST_ROUTES / 2);
        for stream in rare.iter().filter_map(|(_, number)| self.streams.remove(number)) {
            self.numbers.remove(&stream.profile.id);
            forget(&stream.profile.id);
        }
        rare.iter().map(|(lines, _)| lines).sum()
    }

    pub fn stream(&mut self, number: u32) -> Option<&mut Stream> {
        self.streams.get_mut(&number)
    }

    pub fn streams(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.streams.values_mut()
    }

    /// Keeps the routes that `revise` gives a profile.
    pub fn revise(&mut self, revise: impl Fn(&RouteProfile) -> Option<RouteProfile>) {
        self.retain(|_, stream| revise(&stream.profile).map(|profile| stream.profile = Arc::new(profile)).is_some());
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(u32, &mut Stream) -> bool) {
        self.streams.retain(|&number, stream| is_kept(number, stream));
        self.numbers.retain(|_, number| self.streams.contains_key(number));
    }

    pub fn close_step(&mut self, time: Millis, is_last: bool, tuning: &Tuning, engine: &mut Engine) {
        let name =
            |number: u16| self.instances.get(usize::from(number)).cloned().unwrap_or_else(|| "(the others)".into());
        for stream in self.streams.values_mut().filter(|stream| stream.is_awake) {
            stream.close_step(time, is_last, name, tuning, engine);
        }
    }

    pub fn note(&mut self, snapshot: &Snapshot) {
        for row in &snapshot.rows {
            if let Some(stream) = self.numbers.get(&row.profile.id).and_then(|number| self.streams.get_mut(number)) {
                stream.whole.note(row);
            }
        }
    }

    pub fn whole(&self) -> Snapshot {
        let mut rows: Vec<_> = self.streams.values().filter_map(|stream| stream.whole.row()).collect();
        rows.sort_by(|one, other| one.profile.id.cmp(&other.profile.id));
        let time = rows.iter().map(|row| row.time).max().unwrap_or_default();
        rows.iter_mut().for_each(|row| row.time = time);
        Snapshot { time, rows }
    }
}
