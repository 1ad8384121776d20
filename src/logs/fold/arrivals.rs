//! The exact statistics of one stream of requests, with no gap counted across a hole in the log.

use std::collections::VecDeque;
use std::ops::Range;

use crate::model::time::Micros;
use crate::stats::stream::Gatherer;

/// Beyond this many with no arrival between them, holes are taken as one.
const MOST_HOLES: usize = 8;

#[derive(Default)]
pub struct Arrivals {
    pub gatherer: Gatherer,
    /// Those that the arrivals have not got past, in order.
    holes: VecDeque<Range<Micros>>,
}

impl Arrivals {
    pub fn skip(&mut self, hole: &Range<Micros>) {
        let merged = (self.holes.len() == MOST_HOLES).then(|| self.holes.pop_back()).flatten();
        self.holes.push_back(merged.map_or(hole.start, |earlier| earlier.start)..hole.end);
    }

    pub fn arrive(&mut self, start: Micros) {
        if self.holes.front().is_some_and(|hole| hole.start < start) {
            self.gatherer.interrupt();
            while self.holes.pop_front_if(|hole| hole.end <= start).is_some() {}
        }
        self.gatherer.arrive(start);
    }
}
