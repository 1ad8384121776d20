//! Stretches of a log that are missing, as after `copytruncate`, a full disk or a shipper's restart.
//!
//! One hole taken for a gap between arrivals would multiply Ca². A silence is a hole if it is far too long for the
//! traffic before it, unless it has another cause: the backend stalled, or the traffic comes in bursts.

use std::collections::VecDeque;
use std::ops::Range;

use crate::model::Request;
use crate::model::time::{MICROS_PER_SECOND, Micros};

/// In mean gaps. Steady traffic has a silence of the first length once in 22,000 gaps, and of the second never.
const NOTABLE_GAPS: f64 = 10.0;
const HOLE_GAPS: f64 = 30.0;
/// The mean gap and the usual duration are those of about this many lines, and are first trusted after the second.
const RECENT_LINES: f64 = 200.0;
const LEAST_LINES: f64 = 30.0;
/// Anything shorter is the gateway's own scheduling.
const SHORTEST_HOLE: Micros = MICROS_PER_SECOND / 10;

/// Silences are the traffic's own if this many others, of at least this share of the length, lie near: within ten
/// minutes, or twenty times the length.
const RECURRING_SILENCES: usize = 5;
/// Rotation loses seconds. A longer silence that comes again is likelier the pause between two batches.
const LONG_SILENCE: Micros = 60 * MICROS_PER_SECOND;
const RECURRING_LONG_SILENCES: usize = 2;
const COMPARABLE_SHARE: f64 = 0.25;
const NEAR: Micros = 600 * MICROS_PER_SECOND;
const NEAR_LENGTHS: Micros = 20;
const SILENCES_KEPT: usize = 64;

/// After a stall, this many of the first lines are looked at.
const LINES_AFTER_STALL: usize = 8;

/// Watches the ends of a log's requests, or those of one instance.
#[derive(Debug, Default)]
pub struct HoleFinder {
    last_end: Option<Micros>,
    lines: f64,
    mean_gap_micros: f64,
    usual_micros: f64,
    /// Of the log's clock.
    tick: Micros,
    silences: VecDeque<Range<Micros>>,
    /// Whether the silence since the last line has been judged, and was a hole.
    verdict: Option<bool>,
}

impl HoleFinder {
    /// The hole before the first of the coming requests, if there is one that has not been reported.
    #[inline]
    pub fn before<'a>(&mut self, coming: impl Iterator<Item = &'a Request> + Clone) -> Option<Range<Micros>> {
        let silence = self.last_end?..coming.clone().next()?.end;
        let (length, mean_gap) = (self.length(&silence), self.mean_gap_micros);
        if length as f64 <= NOTABLE_GAPS * mean_gap || self.lines < LEAST_LINES || self.verdict.is_some() {
            return None;
        }
        let is_long = length as f64 >= HOLE_GAPS * mean_gap && length > SHORTEST_HOLE.max(self.tick);
        let is_hole = is_long && !self.is_stall(&silence, coming.clone()) && !self.recurs(&silence, coming);
        self.verdict = Some(is_hole);
        if self.silences.len() == SILENCES_KEPT {
            self.silences.pop_front();
        }
        self.silences.push_back(silence.clone());
        is_hole.then_some(silence)
    }

    /// The arrivals that a hole has taken, which began before their lines would have been written.
    pub fn arrivals_in(&self, hole: &Range<Micros>) -> Range<Micros> {
        hole.start - 2 * self.usual_micros as Micros..hole.end
    }

    #[inline]
    pub fn take(&mut self, request: &Request) {
        let gap = self.last_end.map(|last| (request.end - last).max(0));
        self.tick = if gap.is_some() { self.tick.min(request.tick()) } else { request.tick() };
        self.last_end = self.last_end.max(Some(request.end));
        let follows_hole = self.verdict.take() == Some(true);
        let Some(gap) = gap.filter(|_| !follows_hole) else { return };
        self.lines = RECENT_LINES.min(self.lines + 1.0);
        let weight = self.lines.recip();
        self.mean_gap_micros += weight * (gap as f64 - self.mean_gap_micros);
        self.usual_micros += weight * (f64::from(request.duration_micros.unwrap_or(0)) - self.usual_micros);
    }

    /// What it surely lasted. In whole seconds, even the busiest log seems silent for one at a time.
    fn length(&self, silence: &Range<Micros>) -> Micros {
        silence.end - silence.start - self.tick
    }

    /// Nothing ended, but requests were waiting meanwhile, and their lines come next.
    fn is_stall<'a>(&self, silence: &Range<Micros>, coming: impl Iterator<Item = &'a Request>) -> bool {
        let length = self.length(silence);
        let extra = |request: &Request| request.end - request.start() - 2 * self.usual_micros as Micros;
        let extras: Vec<Micros> = coming.take(LINES_AFTER_STALL).map(extra).collect();
        extras.first().is_some_and(|&first| 4 * first >= 3 * length)
            || 2 * extras.iter().filter(|&&extra| 4 * extra >= length).count() >= extras.len()
    }

    fn recurs<'a>(&self, silence: &Range<Micros>, coming: impl Iterator<Item = &'a Request> + Clone) -> bool {
        let length = self.length(silence);
        let least = (COMPARABLE_SHARE * length as f64).max(NOTABLE_GAPS * self.mean_gap_micros) as Micros;
        let others = if length < LONG_SILENCE { RECURRING_SILENCES } else { RECURRING_LONG_SILENCES };
        let near = NEAR.max(NEAR_LENGTHS * length);
        let earlier = self.silences.iter().filter(|other| other.end >= silence.start - near).cloned();
        let later = coming.clone().zip(coming.skip(1)).map(|(one, next)| one.end..next.end);
        let all = earlier.chain(later.take_while(|other| other.start <= silence.end + near));
        all.filter(|other| self.length(other) >= least).nth(others - 1).is_some()
    }
}
