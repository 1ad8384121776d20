//! T_min where only Ca² is known, from a gamma law of the gaps between arrivals.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, Gamma};

use super::root::root;
use super::stream::MIN_GAP_QUANTILE;

/// T_min over E[T], if the gaps follow a gamma law with this squared coefficient of variation.
pub fn min_gap(scv: f64) -> f64 {
    /// Outside this range the answer is 1 or 0 for all purposes.
    const SCV_RANGE: (f64, f64) = (1e-4, 50.0);
    /// The quantile is dear, so it is worked out once at each of these many points, evenly spaced in ln scv.
    const KNOTS: usize = 2048;
    static LN_GAPS: [OnceLock<f64>; KNOTS + 1] = [const { OnceLock::new() }; KNOTS + 1];
    let spacing = (SCV_RANGE.1 / SCV_RANGE.0).ln() / KNOTS as f64;
    let work_out = |scv: f64| {
        // For small gaps the distribution function is below gap^(1/scv), which bounds the search.
        let quantile = |law: Gamma| root(-4.0 * scv - 2.0, 0.0, |ln_gap| law.cdf(ln_gap.exp()) - MIN_GAP_QUANTILE);
        Gamma::new(scv.recip(), scv.recip()).map_or(f64::NAN, quantile)
    };
    let at = |knot: usize| *LN_GAPS[knot].get_or_init(|| work_out(SCV_RANGE.0 * (knot as f64 * spacing).exp()));
    let position = (scv.clamp(SCV_RANGE.0, SCV_RANGE.1) / SCV_RANGE.0).ln() / spacing;
    let knot = (position as usize).min(KNOTS - 1);
    (at(knot) + (at(knot + 1) - at(knot)) * (position - knot as f64)).exp()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_near;

    #[test]
    fn the_shortest_gaps_follow_the_gamma_quantiles() {
        assert_near(min_gap(1.0), -(0.95_f64.ln()), 1e-4);
        // χ² tables: the 5% points for 10 degrees of freedom and for 1, over their means.
        assert_near(min_gap(0.2), 3.940 / 10.0, 1e-3);
        assert_near(min_gap(2.0), 0.003932, 1e-3);
    }
}
