//! Where an increasing function crosses zero.

/// Of a root, as a share of the range that is searched.
const TOLERANCE: f64 = 1e-6;

/// As [`root`], and sooner if `guess` is close and the slope there is about `first_slope`: by the secant method, as long as
/// that stays in the range and settles fast.
pub fn root_near(guess: f64, first_slope: f64, [low, high]: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
    const MAX_ROUNDS: usize = 5;
    let (tolerance, mut slope, mut x, mut y) = (TOLERANCE * (high - low), first_slope, guess, function(guess));
    for _ in 0..MAX_ROUNDS {
        let next = x - y / slope;
        if !(slope > 0.0 && (low..=high).contains(&next)) {
            break;
        }
        // A chord across a steep stretch gives a short step far from the root, so the value must be small too.
        if (next - x).abs() <= tolerance && y.abs() <= 10.0 * tolerance * first_slope {
            return next;
        }
        let next_y = function(next);
        (slope, x, y) = ((next_y - y) / (next - x), next, next_y);
    }
    root(low, high, function)
}

/// Where the increasing `function` crosses zero, or the nearer end of the range if it does not.
///
/// Ridders' method: the range halves each round, as in bisection, but a smooth function needs only a few rounds.
pub fn root(low: f64, high: f64, function: impl Fn(f64) -> f64) -> f64 {
    /// Enough halvings to reach the tolerance.
    const MAX_ROUNDS: usize = 20;
    let tolerance = TOLERANCE * (high - low);
    let point = |x: f64| (x, function(x));
    let (mut below, mut above) = (point(low), point(high));
    if below.1 >= 0.0 || above.1 <= 0.0 {
        return if below.1 >= 0.0 { low } else { high };
    }
    let mut guess = f64::INFINITY;
    for _ in 0..MAX_ROUNDS {
        let middle = point(below.0.midpoint(above.0));
        let next = point(middle.0 - (middle.0 - below.0) * middle.1 / (middle.1.powi(2) - below.1 * above.1).sqrt());
        // A guess that has stopped moving may be stuck, so it is trusted only once the sign changes right beside it.
        let has_settled = (std::mem::replace(&mut guess, next.0) - next.0).abs() <= 100.0 * tolerance;
        let beside = has_settled.then(|| point(next.0 + if next.1 < 0.0 { tolerance } else { -tolerance }));
        for tried in [middle, next].into_iter().chain(beside) {
            if tried.0 > below.0 && tried.0 < above.0 {
                *(if tried.1 < 0.0 { &mut below } else { &mut above }) = tried;
            }
        }
        if above.0 - below.0 <= 2.0 * tolerance {
            break;
        }
    }
    below.0.midpoint(above.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        /// x / (1 − x) has the pole that a queue has.
        #[test]
        fn a_bad_guess_still_finds_the_root(guess in 0.0..0.9999, slope in 0.1..100.0, level in 0.0..500.0_f64) {
            let found = root_near(guess, slope, [0.0, 0.9999], |x| x / (1.0 - x) - level);
            prop_assert!((found - level / (1.0 + level)).abs() < 1e-4);
        }
    }
}
