//! Stamps that are far from those of the lines around them. One would make a gap of years, or move the clock there.

use crate::model::Request;
use crate::model::time::{MICROS_PER_SECOND, Micros};

/// How far outside the middle four fifths of its batch a line must lie: at least this long, and this many of their spans.
type Margin = (Micros, Micros);

/// Between sound lines, it is also out of order.
const AMONG_OTHERS: Margin = (300 * MICROS_PER_SECOND, 3);
/// At a batch's edge, the log may really have gone on much later. It has, if more than a few lines do.
const AT_AN_EDGE: Margin = (3600 * MICROS_PER_SECOND, 100);
const LONGEST_RUN_AT_AN_EDGE: usize = 3;

/// The indices of the wild ones, in order.
pub fn find(requests: &[Request]) -> Vec<usize> {
    let ends = || requests.iter().map(|request| request.end);
    if ends().max().zip(ends().min()).is_none_or(|(latest, earliest)| latest - earliest < AMONG_OTHERS.0) {
        return Vec::new();
    }
    let mut sorted: Vec<Micros> = ends().collect();
    sorted.sort_unstable();
    let cut = sorted.len().div_ceil(10).min((sorted.len() - 1) / 2);
    let (low, high) = (sorted[cut], sorted[sorted.len() - 1 - cut]);
    let is_outside = |index: usize, (least, spans): Margin| {
        let margin = least.max(spans * (high - low));
        requests[index].end < low - margin || requests[index].start() > high + margin
    };
    let outside: Vec<usize> = (0..requests.len()).filter(|&index| is_outside(index, AMONG_OTHERS)).collect();
    let is_wild = |run: &&[usize]| {
        let is_at_an_edge = run.contains(&0) || run.contains(&(requests.len() - 1));
        !is_at_an_edge
            || (run.len() <= LONGEST_RUN_AT_AN_EDGE && run.iter().all(|&index| is_outside(index, AT_AN_EDGE)))
    };
    outside.chunk_by(|one, next| one + 1 == *next).filter(is_wild).flatten().copied().collect()
}
