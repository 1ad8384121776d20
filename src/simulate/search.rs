//! Where, along one parameter, a route goes from recovering to staying down.
//!
//! Bisection between two values that differ. Every try uses the same seeds, so luck does not blur the edge.

use serde::Serialize;

use crate::model::words::significant;

/// The search ends once its two values are this share apart.
const PRECISION: f64 = 0.02;
/// Values are tried as they are printed, so that asking again with one gives the same answer.
const DIGITS: usize = 3;
/// For one edge. One that is near zero would never get to that precision.
pub const MOST_TRIES: usize = 18;
/// Where the ends agree, the range is cut into this many equal parts, and as many of equal ratio.
const PARTS: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Edge {
    /// The nearest values tried on each side. One is `None` if every value tried is on the other.
    pub recovers_at: Option<f64>,
    pub sustains_at: Option<f64>,
}

/// One edge, or two where the inside of the range differs from both ends, as a limit that is too low or too high does.
pub fn find<E>(
    [low, high]: [f64; 2],
    is_whole: bool,
    mut sustains: impl FnMut(f64) -> Result<bool, E>,
) -> Result<Vec<Edge>, E> {
    let round = |value: f64| if is_whole { value.round() } else { significant(value, DIGITS) };
    let (at_low, at_high) = (sustains(low)?, sustains(high)?);
    if at_low != at_high {
        return Ok(vec![bisect(if at_low { [high, low] } else { [low, high] }, round, &mut sustains)?]);
    }
    let shares = (1..PARTS).map(|part| f64::from(part) / f64::from(PARTS));
    let spread = shares.flat_map(|share| [low + share * (high - low), low * (high / low).powf(share)]);
    let mut inside: Vec<f64> = spread.map(round).filter(|&value| low < value && value < high).collect();
    inside.sort_by(f64::total_cmp);
    inside.dedup();
    for value in inside {
        if sustains(value)? != at_low {
            let towards = |end| bisect(if at_low { [value, end] } else { [end, value] }, round, &mut sustains);
            return [low, high].into_iter().map(towards).collect();
        }
    }
    Ok(vec![Edge { recovers_at: (!at_low).then_some(high), sustains_at: at_low.then_some(low) }])
}

fn bisect<E>(
    [mut good, mut bad]: [f64; 2],
    round: impl Fn(f64) -> f64,
    sustains: &mut impl FnMut(f64) -> Result<bool, E>,
) -> Result<Edge, E> {
    for _ in 2..MOST_TRIES {
        let middle = round(good.midpoint(bad));
        if (good - bad).abs() <= PRECISION * middle || middle == good || middle == bad {
            break;
        }
        *(if sustains(middle)? { &mut bad } else { &mut good }) = middle;
    }
    Ok(Edge { recovers_at: Some(good), sustains_at: Some(bad) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edges(range: [f64; 2], is_whole: bool, sustains: fn(f64) -> bool) -> Vec<[Option<f64>; 2]> {
        let edges = find(range, is_whole, |value| Ok::<_, ()>(sustains(value))).unwrap();
        edges.iter().map(|edge| [edge.recovers_at, edge.sustains_at]).collect()
    }

    #[test]
    fn brackets_an_edge_from_either_side_or_says_that_there_is_none() {
        let [good, bad] = edges([0.0, 300.0], false, |stall| stall > 1.5)[0].map(Option::unwrap);
        assert!(good <= 1.5 && bad > 1.5 && bad / good < 1.021);
        assert_eq!(edges([1.0, 64.0], true, |workers| workers < 12.0), [[Some(12.0), Some(11.0)]]);
        assert_eq!(edges([0.0, 2.0], false, |_| false), [[Some(2.0), None]]);
        assert_eq!(edges([1.0, 2.0], false, |_| true), [[None, Some(1.0)]]);
    }

    #[test]
    fn finds_a_window_between_two_ends_that_agree() {
        let found = edges([1.0, 10_000.0], true, |limit| !(8.0..=40.0).contains(&limit));
        assert_eq!(found, [[Some(8.0), Some(7.0)], [Some(40.0), Some(41.0)]]);
    }
}
