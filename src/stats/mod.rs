//! Estimators and queueing formulas. Numbers in, numbers out: nothing here knows about routes.

pub mod dispersion;
pub mod fluctuation;
pub mod moments;
pub mod queueing;
pub mod shape;
pub mod sketch;
pub mod small;
pub mod stall;
pub mod stream;

/// Of a root, as a share of the range that is searched.
const TOLERANCE: f64 = 1e-6;

/// Linear interpolation between order statistics. `None` for no values.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let position = share * values.len().checked_sub(1)? as f64;
    let index = Some(position as usize).filter(|&index| index < values.len())?;
    let (_, &mut below, larger) = values.select_nth_unstable_by(index, f64::total_cmp);
    let part = position - index as f64;
    let above = if part > 0.0 { larger.iter().copied().reduce(f64::min)? } else { below };
    Some(below + (above - below) * part)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The mean without this share of the values at each end.
pub fn trimmed_mean(values: &mut [f64], share: f64) -> Option<f64> {
    let cut = (share * values.len() as f64) as usize;
    // A few passes that each move the least and the most to the ends cost less than a sort.
    let mut kept = values;
    for _ in 0..cut {
        let [least, middle @ .., most] = kept else { return None };
        (*least, *most) = (least.min(*most), least.max(*most));
        for value in middle.iter_mut() {
            (*least, *most, *value) = (least.min(*value), most.max(*value), value.max(*least).min(*most));
        }
        kept = middle;
    }
    (!kept.is_empty()).then(|| kept.iter().sum::<f64>() / kept.len() as f64)
}

/// The lower end of Wilson's score interval for a share seen in `trials`, `z` standard errors wide. 0 for no trials.
pub fn share_at_least(share: f64, trials: f64, z: f64) -> f64 {
    if trials <= 0.0 {
        return 0.0;
    }
    let pull = z * z / trials;
    (share + pull / 2.0 - (pull * (share * (1.0 - share) + pull / 4.0)).sqrt()) / (1.0 + pull)
}

/// The binomial chance of `count` or more in `trials`, if each has the chance `share`. Counts need not be whole.
pub fn chance_of_at_least(count: f64, trials: f64, share: f64) -> f64 {
    statrs::function::beta::checked_beta_reg(count, trials - count + 1.0, share).unwrap_or(1.0)
}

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

        #[test]
        fn a_trimmed_mean_is_that_of_the_sorted_middle(mut values in prop::collection::vec(-9.0..9.0, 1..50)) {
            let (found, cut) = (trimmed_mean(&mut values.clone(), 0.1).unwrap(), values.len() / 10);
            values.sort_by(f64::total_cmp);
            let middle = &values[cut..values.len() - cut];
            prop_assert!((found - middle.iter().sum::<f64>() / middle.len() as f64).abs() < 1e-9);
        }

        /// x / (1 − x) has the pole that a queue has.
        #[test]
        fn a_bad_guess_still_finds_the_root(guess in 0.0..0.9999, slope in 0.1..100.0, level in 0.0..500.0_f64) {
            let found = root_near(guess, slope, [0.0, 0.9999], |x| x / (1.0 - x) - level);
            prop_assert!((found - level / (1.0 + level)).abs() < 1e-4);
        }
    }

    #[test]
    fn quantiles_interpolate() {
        assert_eq!(median([4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(quantile([10.0, 20.0, 30.0], 0.25), Some(15.0));
        assert_eq!(median([]), None);
    }

    #[test]
    fn wilson_bound_matches_the_published_example() {
        // Newcombe 1998: 81 of 263 gives 0.2553 at 95%.
        assert!((share_at_least(81.0 / 263.0, 263.0, 1.96) - 0.2553).abs() < 1e-4);
    }

    #[test]
    fn binomial_tails_match_counting() {
        // 45 + 10 + 1 of the 1,024 ways in which ten coins fall.
        assert!((chance_of_at_least(8.0, 10.0, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
        assert_eq!(chance_of_at_least(0.0, 10.0, 0.5), 1.0);
        assert!(chance_of_at_least(2e5, 1e6, 0.1) < 1e-12 && chance_of_at_least(9e4, 1e6, 0.1) > 0.999);
    }
}
