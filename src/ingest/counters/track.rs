//! One series of a feed, and the samples that wait for their step.

use crate::ingest::tally::Part;
use crate::model::{Millis, Sample};

/// A hash of a series' name and labels.
pub type SeriesKey = u64;

/// For a track's index, which leaves a time the 47 that it needs.
pub const TRACK_BITS: u32 = 16;

/// There is one for every series, so it is kept to 40 bytes.
#[derive(Debug)]
pub struct Track {
    pub key: SeriesKey,
    pub part: Part,
    /// A hash of the labels that name its Ingress, rule or service. A gateway deletes that object's series together.
    pub object: u16,
    /// At `Millis::MIN` before the first.
    pub last: Sample,
    /// Over its last interval. Gateways drop idle series, but a busy one that vanishes is lost data, and it keeps
    /// its rise for as long as it is missed.
    pub rise: f32,
}

impl Track {
    pub fn new(key: SeriesKey, part: Part, object: u16) -> Self {
        Self { key, part, object, last: Sample { time: Millis::MIN, value: 0.0 }, rise: 0.0 }
    }
}

/// A sample that waits for its step. A backfill holds millions, so its time and track share a word.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    pub place: u64,
    /// NaN if it is no count.
    pub value: f64,
}

impl Pending {
    pub fn new(time: Millis, track: usize, value: f64) -> Self {
        /// Above 2⁵³ a float no longer counts by ones.
        const LARGEST_COUNT: f64 = 9e15;
        let value = if (0.0..LARGEST_COUNT).contains(&value) { value } else { f64::NAN };
        Self { place: time.unsigned_abs() << TRACK_BITS | track as u64, value }
    }

    pub fn time(&self) -> Millis {
        (self.place >> TRACK_BITS) as Millis
    }

    pub fn track(&self) -> usize {
        (self.place % (1 << TRACK_BITS)) as usize
    }
}
