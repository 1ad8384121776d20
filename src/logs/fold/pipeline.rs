//! Requests in, in nearly any order; the engine's steps out.
//!
//! Requests count in the step in which they ended, as they do in a gateway's metrics, so a row uses no line that was
//! written after its time. A route's instances are added up here, where nothing is out of phase.

use std::ops::Range;
use std::sync::Arc;

use super::copies::Copies;
use super::held::Held;
use super::holes::HoleFinder;
use super::losses::Losses;
use super::roster::Roster;
use crate::engine::{Engine, Tuning};
use crate::ingest::Catalog;
use crate::model::time::{MICROS_PER_MILLI, Micros, SECOND, floor_to};
use crate::model::{Batch, Millis, Request, Snapshot, Span};

/// Lines may be out of order by nearly this many. It is 20 MB.
const MOST_HELD: usize = 500_000;
/// Few enough to be judged before the reading thread has filled its queue and must wait.
const RELEASED_AT_ONCE: usize = 50_000;
/// The engine is given slices of a step, at most this long, in place of scrapes. Shorter ones would show no more.
const LONGEST_SLICE: Millis = 5 * SECOND;

pub struct LogPipeline {
    engine: Engine,
    pub tuning: Tuning,
    roster: Roster,
    held: Held,
    /// The slice that is being filled, once there is one. It takes what ends from its start to just before its end.
    slice: Option<Span>,
    copies: Copies,
    holes: HoleFinder,
    /// The end of the latest hole, or the log's start. A slice that began before it would read too low.
    whole_since: Micros,
    newest_end: Micros,
    /// The latest that any request began. A log in that order is not whole after it.
    newest_start: Micros,
    has_stepped: bool,
    pub folded: u64,
    pub losses: Losses,
}

impl LogPipeline {
    pub const MOST_ROUTES: usize = Roster::MOST_ROUTES;

    pub fn new(tuning: Tuning) -> Self {
        Self {
            engine: Engine::new(tuning),
            tuning,
            roster: Roster::default(),
            held: Held::for_up_to(MOST_HELD),
            slice: None,
            copies: Copies::default(),
            holes: HoleFinder::default(),
            whole_since: 0,
            newest_end: 0,
            newest_start: 0,
            has_stepped: false,
            folded: 0,
            losses: Losses::default(),
        }
    }

    pub fn reconfigure(&mut self, catalog: &Arc<Catalog>, tuning: Tuning) {
        self.engine.reconfigure(tuning, |profile| catalog.revise(profile));
        self.roster.revise(|profile| catalog.revise(profile));
        self.tuning = tuning;
        self.slice = self.slice.map(|slice| Span::new(slice.start, self.slice_around(slice.start).end));
    }

    /// For a run with no end, which will want no rows for the whole input.
    pub fn forget_the_past(&mut self) {
        self.roster.forget_the_past(self.held.all(), self.newest_end - self.tuning.expire_after * MICROS_PER_MILLI);
    }

    pub fn newest_time(&self) -> Option<Millis> {
        (self.folded > 0).then_some(self.newest_end / MICROS_PER_MILLI)
    }

    /// Takes in a batch, and as many steps as it must to stay within its memory.
    pub fn accept(&mut self, batch: Batch, emit: &mut dyn FnMut(Snapshot)) {
        let engine = &mut self.engine;
        self.losses.over_route_limit += self.roster.enrol(batch, &mut self.held, |id| engine.forget(id));
        if let Some(surplus) = self.held.all().len().checked_sub(MOST_HELD) {
            self.held.sort();
            self.release_before(self.held.all()[surplus + RELEASED_AT_ONCE].end + 1, emit);
        }
    }

    /// Takes every step up to `time`, before which no more lines are expected.
    pub fn advance_to(&mut self, time: Millis, emit: &mut dyn FnMut(Snapshot)) {
        self.release_before(time * MICROS_PER_MILLI, emit);
        let held = std::mem::take(&mut self.held);
        self.look_for_hole(held.all());
        self.held = held;
        self.close_slices_until(time, emit);
    }

    /// Takes the remaining steps, and returns a row for each route over the whole input.
    pub fn finish(mut self, emit: &mut dyn FnMut(Snapshot)) -> (Snapshot, Losses) {
        let last_start = self.held.all().iter().map(Request::start).fold(self.newest_start, Micros::max);
        self.release_before(last_start + 1, emit);
        // These count for the whole input. In steps of their own they would look like traffic dying away.
        self.line_up_before(Micros::MAX);
        for request in std::mem::take(&mut self.held).all() {
            self.slice.get_or_insert(self.slice_around(last_start / MICROS_PER_MILLI));
            self.roster.take(request, None);
        }
        if let Some(slice) = self.slice {
            let step = self.tuning.step;
            let (time, has_whole_slice) = (floor_to(slice.end + step - 1, step), slice.start % step != 0);
            let end = (last_start / MICROS_PER_MILLI)
                .clamp(slice.start + if has_whole_slice { 1 } else { SECOND }, slice.end);
            self.observe(Span::new(slice.start, end));
            // A sliver of a step would stand for all of it, so that is shown only if there is nothing else.
            let is_shown = has_whole_slice || !self.has_stepped;
            let last = self.step(time, true);
            if is_shown {
                emit(last);
            }
        }
        (self.roster.whole(), self.losses)
    }

    /// Puts the held requests that end before `time` first, drops their copies, and returns how many are left.
    fn line_up_before(&mut self, time: Micros) -> usize {
        let how_many = self.held.line_up_before(time);
        let surplus = self.copies.find(&self.held.all()[..how_many]);
        self.held.remove(&surplus);
        self.losses.copies += surplus.len() as u64;
        how_many - surplus.len()
    }

    fn release_before(&mut self, time: Micros, emit: &mut dyn FnMut(Snapshot)) {
        let how_many = self.line_up_before(time);
        let mut held = std::mem::take(&mut self.held);
        let all = held.all();
        (0..how_many).for_each(|index| self.fold(&all[index], &all[index..], emit));
        held.remove_first(how_many);
        self.held = held;
    }

    /// `coming` is the request and all that are held after it.
    fn fold(&mut self, request: &Request, coming: &[Request], emit: &mut dyn FnMut(Snapshot)) {
        let time = request.end / MICROS_PER_MILLI;
        match self.slice {
            Some(slice) if time < slice.start => return self.losses.late += 1,
            Some(_) => self.look_for_hole(coming),
            None => (self.slice, self.whole_since) = (Some(self.slice_around(time)), request.end),
        }
        self.close_slices_until(time, emit);
        self.holes.take(request);
        // A hole in the whole log has been counted as that.
        if let Some(hole) = self.roster.look_for_hole(request, coming).filter(|hole| hole.start >= self.whole_since) {
            self.losses.instance_holes.add(in_millis(&hole));
        }
        if self.roster.take(request, self.slice) {
            self.newest_end = self.newest_end.max(request.end);
            self.newest_start = self.newest_start.max(request.start());
            self.folded += 1;
        }
    }

    fn look_for_hole(&mut self, coming: &[Request]) {
        let Some(hole) = self.holes.before(coming.iter()) else { return };
        self.losses.holes.add(in_millis(&hole));
        self.whole_since = hole.end;
        let lost = self.holes.arrivals_in(&hole);
        self.roster.streams().for_each(|stream| stream.skip(&lost));
    }

    fn slice_around(&self, time: Millis) -> Span {
        let lengths = (1..=LONGEST_SLICE / SECOND).rev().map(|seconds| seconds * SECOND);
        let length = lengths.into_iter().find(|length| self.tuning.step % length == 0).unwrap_or(SECOND);
        Span::new(floor_to(time, length), floor_to(time, length) + length)
    }

    fn close_slices_until(&mut self, time: Millis, emit: &mut dyn FnMut(Snapshot)) {
        while let Some(slice) = self.slice.filter(|slice| slice.end <= time) {
            if slice.start * MICROS_PER_MILLI < self.whole_since {
                self.roster.streams().for_each(|stream| stream.discard_slice());
            } else {
                self.observe(slice);
            }
            if slice.end % self.tuning.step == 0 {
                emit(self.step(slice.end, false));
            }
            let is_quiet = !self.roster.streams().any(|stream| stream.is_awake);
            self.slice = Some(self.slice_around(if is_quiet { time } else { slice.end }));
        }
    }

    fn observe(&mut self, span: Span) {
        self.roster
            .streams()
            .filter(|stream| stream.is_awake)
            .for_each(|stream| stream.close_slice(span, &mut self.engine));
    }

    fn step(&mut self, time: Millis, is_last: bool) -> Snapshot {
        self.roster.close_step(time, is_last, &self.tuning, &mut self.engine);
        self.losses.is_over_instance_limit = self.roster.is_over_instance_limit;
        let snapshot = self.engine.step(time);
        self.has_stepped |= !snapshot.rows.is_empty();
        self.roster.note(&snapshot);
        snapshot
    }
}

fn in_millis(micros: &Range<Micros>) -> Span {
    Span::new(micros.start / MICROS_PER_MILLI, micros.end / MICROS_PER_MILLI)
}
