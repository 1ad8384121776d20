//! How long a series has been at its present level.
//!
//! Of all ways to cut the series in two, the one is taken whose parts differ by the most standard errors:
//!
//! z = |newer mean − older mean| / (σ √(1/k + 1/(n − k)))
//!
//! σ comes from successive differences, so a ramp hardly raises it, and one step cannot hide itself. If the cut is
//! beyond doubt and large enough to matter, the newer part is examined again. So a ramp leaves the stretch over which
//! it is too small to see. With fewer than four values there is no cut.

/// More than for a single test, as every cut is tried.
const CUT_Z: f64 = 4.0;
/// One value alone may be a burst.
const SHORTEST: usize = 2;

/// The length of the newest stretch of `values`, which are newest first. `least_deviation` is a floor for σ, and
/// `least_change` the share by which two levels must differ.
pub fn newest_stretch(values: &[f64], least_deviation: f64, least_change: f64) -> usize {
    let (count, total) = (values.len() as f64, values.iter().sum::<f64>());
    let squares: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    let variance = (squares / (2.0 * (count - 1.0))).max(least_deviation.powi(2));
    let (mut newer_sum, mut best) = (0.0, (CUT_Z * CUT_Z * variance, values.len()));
    for (value, length) in values.iter().zip(1..=values.len().saturating_sub(SHORTEST)) {
        newer_sum += value;
        let (newer, older) = (length as f64, count - length as f64);
        let older_mean = (total - newer_sum) / older;
        let change = newer_sum / newer - older_mean;
        let weight = change * change * newer * older / count;
        if length >= SHORTEST && weight > best.0 && change.abs() >= least_change * older_mean {
            best = (weight, length);
        }
    }
    if best.1 < values.len() { newest_stretch(&values[..best.1], least_deviation, least_change) } else { best.1 }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn a_step_is_cut_where_it_is_unless_it_is_too_small_to_matter() {
        let step = |newer: usize, to: f64| [vec![to; newer], vec![100.0; 20 - newer]].concat();
        for newer in 2..=18 {
            assert_eq!(newest_stretch(&step(newer, 55.0), 1.0, 0.03), newer);
            assert_eq!(newest_stretch(&step(newer, 102.0), 0.01, 0.03), 20);
        }
        assert_eq!([0, 1, 3].map(|count| newest_stretch(&[9.0, 1.0, 1.0][..count], 0.0, 0.03)), [0, 1, 3]);
    }

    #[test]
    fn noise_is_seldom_cut() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut noisy = || (0..20).map(|_| 100.0 + 10.0 * rng.sample::<f64, _>(StandardNormal)).collect::<Vec<_>>();
        let cuts = (0..5000).filter(|_| newest_stretch(&noisy(), 10.0, 0.03) < 20).count();
        assert!(cuts <= 10, "{cuts}");
    }
}
