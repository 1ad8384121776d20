//! Whether a count is more than chance.

/// Standard errors that count as beyond doubt, for a test that is made on every route at every step.
pub const BEYOND_DOUBT_Z: f64 = 3.0;
/// The normal law's tail past that, for counts too small to follow it.
pub const BEYOND_DOUBT_CHANCE: f64 = 0.00135;
/// Standard errors that show a rise, where other tests must agree before anything follows from it.
pub const RISEN_Z: f64 = 2.5;
/// With fewer requests, their count or their mean is off by a fifth or more.
pub const MIN_COUNT: f64 = 30.0;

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

#[cfg(test)]
mod tests {
    use super::*;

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
