//! The routes and instances that a log has named, within limits. A `Host` header is anyone's to choose.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::held::Held;
use super::holes::HoleFinder;
use super::stream::Stream;
use crate::engine::{Engine, LogSummary, Tuning};
use crate::model::time::Micros;
use crate::model::{Batch, Millis, Request, RouteId, RouteProfile, Snapshot, Span};

/// Later ones are taken together.
const MOST_INSTANCES: usize = 1000;
/// Of pairs of a route and an instance that have figures of their own. Each costs up to 15 kB.
const MOST_PAIRS: usize = 8000;
/// A route with fewer lines could have no verdict, and makes room when the roster is full.
const RARE_LINES: u64 = 20;
/// Any other gives way to a route with this many times its lines, so that equals do not take turns.
const BUSIER_FACTOR: u64 = 2;
/// The lines of this many routes that are left out are counted, in case one proves busy.
const MOST_WAITING: usize = 20_000;

struct Instance {
    name: Arc<str>,
    holes: HoleFinder,
    last_end: Micros,
}

#[derive(Default)]
pub struct Roster {
    numbers: HashMap<RouteId, u32>,
    streams: HashMap<u32, Stream>,
    next_number: u32,
    waiting: HashMap<RouteId, u64>,
    /// By their numbers. One that has gone leaves its place to the next.
    instances: Vec<Option<Instance>>,
    instance_numbers: HashMap<Arc<str>, u16>,
    pairs: usize,
    pub is_over_instance_limit: bool,
}

impl Roster {
    pub const MOST_ROUTES: usize = 5000;

    /// Gives each request its route's and its instance's number, and returns how many lines that cost.
    pub fn enrol(&mut self, batch: Batch, held: &mut Held, forget: impl FnMut(&RouteId)) -> u64 {
        let mut lines = vec![0; batch.origins.len()];
        batch.requests.iter().for_each(|request| lines[request.route as usize] += 1);
        let mut newcomers = Vec::new();
        for (origin, &lines) in batch.origins.iter().zip(&lines) {
            match self.numbers.get(&origin.profile.id).and_then(|number| self.streams.get_mut(number)) {
                Some(stream) => stream.lines += lines,
                None => {
                    *self.waiting.entry(origin.profile.id.clone()).or_default() += lines;
                    newcomers.push(&origin.profile);
                }
            }
        }
        let mut lost = self.admit(newcomers, forget);
        let places: Vec<_> = (batch.origins.iter().zip(lines))
            .map(|(origin, lines)| {
                let route = *self.numbers.get(&origin.profile.id)?;
                self.streams.get_mut(&route)?.lines_taken += lines;
                Some((route, self.instance_number(&origin.instance)))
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

    /// Lets in the busiest newcomers in place of the rarest routes, and returns how many lines those had.
    fn admit(&mut self, mut newcomers: Vec<&Arc<RouteProfile>>, mut forget: impl FnMut(&RouteId)) -> u64 {
        newcomers.sort_by_cached_key(|profile| Reverse(self.waiting.get(&profile.id).copied()));
        let (mut rarest_last, mut lost) = (Vec::new(), 0);
        if self.streams.len() + newcomers.len() > Self::MOST_ROUTES {
            rarest_last.extend(self.streams.iter().map(|(&number, stream)| (stream.lines, number)));
            rarest_last.sort_unstable_by_key(|&rank| Reverse(rank));
        }
        for profile in newcomers {
            let Some(&lines) = self.waiting.get(&profile.id) else { continue };
            if self.streams.len() >= Self::MOST_ROUTES {
                let gives_way =
                    |&mut (theirs, _): &mut (u64, u32)| theirs < RARE_LINES || lines > BUSIER_FACTOR * theirs;
                let Some(stream) = rarest_last.pop_if(gives_way).and_then(|(_, number)| self.streams.remove(&number))
                else {
                    break;
                };
                self.numbers.remove(&stream.profile.id);
                forget(&stream.profile.id);
                (lost, self.pairs) = (lost + stream.lines_taken, self.pairs - stream.pairs());
            }
            self.waiting.remove(&profile.id);
            self.next_number = self.next_number.wrapping_add(1);
            self.numbers.insert(profile.id.clone(), self.next_number);
            self.streams.insert(self.next_number, Stream::new(profile.clone(), lines));
        }
        // Each pays a line, so those that come seldom drop out.
        while self.waiting.len() > MOST_WAITING {
            self.waiting.retain(|_, lines| {
                *lines -= 1.min(*lines);
                *lines > 0
            });
        }
        lost
    }

    fn instance_number(&mut self, name: &Arc<str>) -> u16 {
        if let Some(&number) = self.instance_numbers.get(name) {
            return number;
        }
        if self.instance_numbers.len() == MOST_INSTANCES {
            return MOST_INSTANCES as u16;
        }
        let number = self.instances.iter().position(Option::is_none).unwrap_or_else(|| {
            self.instances.push(None);
            self.instances.len() - 1
        });
        self.instances[number] = Some(Instance { name: name.clone(), holes: HoleFinder::default(), last_end: 0 });
        self.instance_numbers.insert(name.clone(), number as u16);
        number as u16
    }

    /// Any hole before this request in its instance's own log. `coming` is the request and all after it.
    pub fn look_for_hole(&mut self, request: &Request, coming: &[Request]) -> Option<Range<Micros>> {
        /// With more instances, each looks less far ahead, so that together they cost no more than this many would.
        const FARSIGHTED_INSTANCES: usize = 16;
        let reach = coming.len().div_ceil(self.instances.len().div_ceil(FARSIGHTED_INSTANCES).max(1));
        let instance = self.instances.get_mut(usize::from(request.instance))?.as_mut()?;
        let hole = instance.holes.before(coming[..reach].iter().filter(|other| other.instance == request.instance));
        if let Some(lost) = hole.as_ref().map(|hole| instance.holes.arrivals_in(hole)) {
            self.streams.values_mut().for_each(|stream| stream.skip_for(request.instance, &lost));
        }
        instance.holes.take(request);
        instance.last_end = request.end;
        hole
    }

    /// Hands a request to its route, and says whether that is still listed.
    pub fn take(&mut self, request: &Request, slice: Option<Span>) -> bool {
        let Some(stream) = self.streams.get_mut(&request.route) else { return false };
        let (before, has_room) = (stream.pairs(), self.pairs < MOST_PAIRS);
        self.is_over_instance_limit |= !stream.take(request, slice, has_room);
        self.pairs += stream.pairs() - before;
        true
    }

    pub fn streams(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.streams.values_mut()
    }

    /// Keeps the routes that `revise` gives a profile.
    pub fn revise(&mut self, revise: impl Fn(&RouteProfile) -> Option<RouteProfile>) {
        self.retain(|_, stream| revise(&stream.profile).map(|profile| stream.profile = Arc::new(profile)).is_some());
    }

    /// Drops what only a row for the whole input needs, and the routes and instances that have gone.
    pub fn forget_the_past(&mut self, held: &[Request], gone_since: Micros) {
        let (routes, instances): (HashSet<u32>, HashSet<u16>) =
            held.iter().map(|request| (request.route, request.instance)).unzip();
        for (number, place) in (0..).zip(&mut self.instances) {
            if let Some(gone) = place.take_if(|one| one.last_end < gone_since && !instances.contains(&number)) {
                self.instance_numbers.remove(&gone.name);
            }
        }
        self.retain(|number, stream| {
            stream.whole = LogSummary::default();
            stream.forget_instances(gone_since);
            stream.is_awake || routes.contains(&number)
        });
    }

    fn retain(&mut self, mut is_kept: impl FnMut(u32, &mut Stream) -> bool) {
        self.streams.retain(|&number, stream| is_kept(number, stream));
        self.numbers.retain(|_, number| self.streams.contains_key(number));
        self.pairs = self.streams.values().map(Stream::pairs).sum();
    }

    pub fn close_step(&mut self, time: Millis, is_last: bool, tuning: &Tuning, engine: &mut Engine) {
        let name = |number: u16| {
            let instance = self.instances.get(usize::from(number)).and_then(Option::as_ref);
            instance.map_or_else(|| "(the others)".into(), |instance| instance.name.clone())
        };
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
