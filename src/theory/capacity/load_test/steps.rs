//! The steps of a test that was recorded second by second.
//!
//! Throughput follows a change of load only after a while, and until then looks like a jam.

use crate::theory::capacity::point::Point;

/// With fewer, the rows are more likely steps that were given the times 1, 2, 3.
pub const LEAST_SECONDS: usize = 30;
/// A load that stays this long is a step, and not part of a ramp.
const LEAST_HOLD_SECONDS: usize = 5;
/// As many as a curve needs.
const LEAST_STEPS: usize = 3;
/// A ramp is cut into at most this many parts, none shorter than a hold.
const RAMP_PARTS: usize = 30;

/// `lag_seconds` is how far the tool's throughput trails its load.
pub fn of_seconds(seconds: &[Point], lag_seconds: usize, notes: &mut Vec<String>) -> Vec<Point> {
    let start = seconds.iter().position(|second| second.throughput > 0.0).unwrap_or(0);
    let seconds: Vec<Point> = seconds[start..].iter().copied().filter(|second| second.load > 0.0).collect();
    let holds: Vec<&[Point]> =
        seconds.chunk_by(|one, next| one.load == next.load).filter(|hold| hold.len() >= LEAST_HOLD_SECONDS).collect();
    if holds.len() >= LEAST_STEPS && 2 * holds.iter().map(|hold| hold.len()).sum::<usize>() >= seconds.len() {
        notes.push(format!("Each of its {} steps is the mean of its second half.", holds.len()));
        return holds.iter().map(|hold| mean(&hold[hold.len() / 2..])).collect();
    }
    let aligned =
        seconds.iter().zip(seconds.iter().skip(lag_seconds)).map(|(then, now)| Point { load: then.load, ..*now });
    let (aligned, length): (Vec<Point>, _) = (aligned.collect(), (seconds.len() / RAMP_PARTS).max(LEAST_HOLD_SECONDS));
    notes.push(format!("Its load is a ramp, so each point is the mean of {length} seconds."));
    // The first has the start of the test in it.
    aligned.chunks_exact(length).skip(1).map(mean).collect()
}

/// Latency is that of all the requests in those seconds.
fn mean(seconds: &[Point]) -> Point {
    let plain = |of: fn(&Point) -> f64| seconds.iter().map(of).sum::<f64>() / seconds.len() as f64;
    let by_request = |of: &dyn Fn(&Point) -> Option<f64>| {
        let known = seconds.iter().filter_map(|second| Some((second.throughput * of(second)?, second.throughput)));
        let (sum, weight) = known.fold((0.0, 0.0), |sums, next| (sums.0 + next.0, sums.1 + next.1));
        (weight > 0.0).then(|| sum / weight)
    };
    let latency = by_request(&|second| second.latency_seconds);
    Point {
        load: plain(|second| second.load),
        throughput: plain(|second| second.throughput),
        latency_seconds: latency,
        latency_variance: by_request(&|second| {
            Some(second.latency_variance? + (second.latency_seconds? - latency?).powi(2))
        }),
    }
}
