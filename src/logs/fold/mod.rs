//! Single requests, put in order and folded into the engine's steps.
//!
//! Requests count in the step in which they ended, as they do in a gateway's metrics, so a row uses no line that was
//! written after its time. A route's instances are added up here, where nothing is out of phase.

mod roster;
mod slice;
mod stream;

use std::sync::Arc;

use self::roster::Roster;
use crate::engine::{Engine, Tuning};
use crate::ingest::Catalog;
use crate::model::time::{MICROS_PER_MILLI, Micros, SECOND, floor_to, seconds, to_text};
use crate::model::words::{count, duration};
use crate::model::{Batch, Millis, Request, Snapshot, Span};

/// Lines may be out of order by nearly this many. It is 16 MB.
const MOST_HELD: usize = 500_000;
/// Few enough to be judged before the reading thread has filled its queue and must wait.
const RELEASED_AT_ONCE: usize = 50_000;
/// The engine is given slices of a step, at most this long, in place of scrapes. Shorter ones would show no more.
const LONGEST_SLICE: Millis = 5 * SECOND;
/// When the whole log is silent for this many of its mean gaps, a piece of it is missing.
const HOLE_GAPS: f64 = 1000.0;
/// A shorter silence may be real, so it counts, but is pointed out from this many. Steady traffic never has one.
const SUSPECT_GAPS: f64 = 100.0;

/// What did not go into the figures.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    pub late: u64,
    pub over_route_limit: u64,
    pub holes: u64,
    pub hole_seconds: f64,
    /// The longest silence that may be a hole, and was not taken as one.
    pub silence: Option<Span>,
}

impl Losses {
    pub fn in_words(&self) -> Vec<String> {
        let lines = |lines: u64| count(lines as usize, "line");
        let all = [
            (self.late, format!("{} came after their time had been judged, and are left out", lines(self.late))),
            (
                self.over_route_limit,
                format!(
                    "{} are left out, of rare routes beyond the limit of {}",
                    lines(self.over_route_limit),
                    Roster::MOST_ROUTES
                ),
            ),
            (
                self.holes,
                format!(
                    "{} with no line at all are taken as missing, not as gaps between arrivals",
                    duration(self.hole_seconds)
                ),
            ),
        ];
        let silence = self.silence.map(|span| {
            format!(
                "no line ended for {} from {}; if some are missing there, Ca² and E[T] are too high",
                duration(seconds(span.length())),
                to_text(span.start)
            )
        });
        all.into_iter().filter(|(how_many, _)| *how_many > 0).map(|(_, text)| text).chain(silence).collect()
    }
}

pub struct LogPipeline {
    engine: Engine,
    pub tuning: Tuning,
    roster: Roster,
    /// Requests that wait to be put in order.
    held: Vec<Request>,
    /// The slice that is being filled, once there is one. It takes what ends from its start to just before its end.
    slice: Option<Span>,
    /// The end of the first request since the start or the last hole, that of the last, and how many there were.
    run: (Micros, Micros, u64),
    /// The latest that any request began. A log in that order is not whole after it.
    newest_start: Micros,
    has_stepped: bool,
    pub folded: u64,
    pub losses: Losses,
}

impl LogPipeline {
    pub fn new(tuning: Tuning) -> Self {
        Self {
            engine: Engine::new(tuning),
            tuning,
            roster: Roster::default(),
            held: Vec::new(),
            slice: None,
            run: (0, 0, 0),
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
    pub fn forget_idle_routes(&mut self) {
        let waiting: std::collections::HashSet<u32> = self.held.iter().map(|request| request.route).collect();
        self.roster.retain(|number, stream| stream.is_awake || waiting.contains(&number));
    }

    pub fn newest_time(&self) -> Option<Millis> {
        (self.folded > 0).then_some(self.run.1 / MICROS_PER_MILLI)
    }

    /// Takes in a batch, and as many steps as it must to stay within its memory.
    pub fn accept(&mut self, batch: Batch, emit: &mut dyn FnMut(Snapshot)) {
        let engine = &mut self.engine;
        self.losses.over_route_limit += self.roster.enrol(batch, &mut self.held, |id| engine.forget(id));
        if self.held.len() >= MOST_HELD {
            self.held.sort_by_key(|request| request.end);
            self.release(self.held.len() - MOST_HELD + RELEASED_AT_ONCE, emit);
        }
    }

    /// Takes every step up to `time`, before which no more lines are expected.
    pub fn advance_to(&mut self, time: Millis, emit: &mut dyn FnMut(Snapshot)) {
        self.held.sort_by_key(|request| request.end);
        self.release(self.held.partition_point(|request| request.end < time * MICROS_PER_MILLI), emit);
        self.close_slices_until(time, emit);
    }

    /// Takes the remaining steps, and returns a row for each route over the whole input.
    pub fn finish(mut self, emit: &mut dyn FnMut(Snapshot)) -> (Snapshot, Losses) {
        self.held.sort_by_key(|request| request.end);
        let last_start = self.held.iter().map(Request::start).fold(self.newest_start, Micros::max);
        self.release(self.held.partition_point(|request| request.end <= last_start), emit);
        // These count for the whole input. In steps of their own they would look like traffic dying away.
        for request in std::mem::take(&mut self.held) {
            self.slice.get_or_insert(self.slice_around(last_start / MICROS_PER_MILLI));
            if let Some(stream) = self.roster.stream(request.route) {
                stream.take(&request, None);
            }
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

    fn release(&mut self, how_many: usize, emit: &mut dyn FnMut(Snapshot)) {
        let mut held = std::mem::take(&mut self.held);
        held.drain(..how_many).for_each(|request| self.fold(&request, emit));
        self.held = held;
    }

    fn fold(&mut self, request: &Request, emit: &mut dyn FnMut(Snapshot)) {
        let time = request.end / MICROS_PER_MILLI;
        match self.slice {
            Some(slice) if time < slice.start => return self.losses.late += 1,
            Some(slice) if time < slice.end => {}
            Some(_) => {
                self.note_any_hole(request.end);
                self.close_slices_until(time, emit);
            }
            None => self.slice = Some(self.slice_around(time)),
        }
        let Some(stream) = self.roster.stream(request.route) else { return };
        stream.take(request, self.slice);
        let (first, last, requests) = self.run;
        self.run = (if requests == 0 { request.end } else { first }, last.max(request.end), requests + 1);
        self.newest_start = self.newest_start.max(request.start());
        self.folded += 1;
    }

    fn note_any_hole(&mut self, end: Micros) {
        let (first, last, requests) = self.run;
        let is_long = end - last > self.tuning.expire_after * MICROS_PER_MILLI;
        let gaps = if requests > 1 { (end - last) as f64 * (requests - 1) as f64 / (last - first) as f64 } else { 0.0 };
        let silence = Span::new(last / MICROS_PER_MILLI, end / MICROS_PER_MILLI);
        if is_long && gaps > HOLE_GAPS {
            self.losses.holes += 1;
            self.losses.hole_seconds += (end - last) as f64 / 1e6;
            self.roster.streams().for_each(|stream| stream.interrupt());
            self.run = (end, end, 0);
        } else if gaps > SUSPECT_GAPS && silence.length() > self.losses.silence.map_or(LONGEST_SLICE, Span::length) {
            self.losses.silence = Some(silence);
        }
    }

    fn slice_around(&self, time: Millis) -> Span {
        let lengths = (1..=LONGEST_SLICE / SECOND).rev().map(|seconds| seconds * SECOND);
        let length = lengths.into_iter().find(|length| self.tuning.step % length == 0).unwrap_or(SECOND);
        Span::new(floor_to(time, length), floor_to(time, length) + length)
    }

    fn close_slices_until(&mut self, time: Millis, emit: &mut dyn FnMut(Snapshot)) {
        while let Some(slice) = self.slice.filter(|slice| slice.end <= time) {
            // The log began somewhere inside its first slice, which would read too low.
            if self.run.2 > 0 && self.run.0 > slice.start * MICROS_PER_MILLI {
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
        let snapshot = self.engine.step(time);
        self.has_stepped |= !snapshot.rows.is_empty();
        self.roster.note(&snapshot);
        snapshot
    }
}
