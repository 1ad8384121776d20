//! The variance of single requests' latency, from coarse buckets.
//!
//! Buckets are a factor of 2 or more wide, so their midpoints alone can double a variance. Instead the distribution
//! function is drawn through the bucket edges as straight lines on log-normal paper, which is exact for a log-normal
//! law and close for gamma laws. Mass is then tilted inside each bucket until the mean is the exact one from `_sum`.
//!
//! With fewer than two edges inside the data, or a tail past the last edge, the shape is not in the data: `None`.

use std::f64::consts::SQRT_2;

use statrs::function::erf::{erfc, erfc_inv};

use super::root::root;
use crate::model::Histogram;

/// Fewer requests leave the tail, where most of the variance is, to chance.
const MIN_REQUESTS: f64 = 100.0;
/// Finer slices change the result by under 1%.
const SLICES_PER_BUCKET: usize = 6;
/// The open last bucket is taken to end at this multiple of its lower edge, and may hold this share at most.
const OPEN_BUCKET_REACH: f64 = 4.0;
const OPEN_BUCKET_MAX_SHARE: f64 = 0.02;
/// At this tilt a bucket's mass is at its edge. If that still misses the mean, `_sum` and the buckets disagree.
const MAX_TILT: f64 = 20.0;
const MAX_MEAN_MISMATCH: f64 = 0.05;

struct Bucket {
    share: f64,
    /// Each slice's midpoint in seconds, and its weight before tilting.
    slices: [(f64, f64); SLICES_PER_BUCKET],
}

/// In seconds squared.
pub fn variance(histogram: &Histogram) -> Option<f64> {
    let total = histogram.count();
    if total < MIN_REQUESTS || histogram.counts.last()? / total > OPEN_BUCKET_MAX_SHARE {
        return None;
    }
    let edges = probit_edges(histogram, total);
    let filled = histogram.buckets().filter(|&(_, _, count)| count > 0.0);
    let buckets: Vec<Bucket> =
        filled.map(|(lower, upper, count)| slice(lower, upper, count / total, &edges)).collect::<Option<_>>()?;

    let mean = histogram.sum_seconds / total;
    let tilt = root(-MAX_TILT, MAX_TILT, |tilt| moments(&buckets, tilt).0 - mean);
    let (first, second) = moments(&buckets, tilt);
    ((first / mean - 1.0).abs() <= MAX_MEAN_MISMATCH).then(|| (second - first * first).max(0.0))
}

/// (ln edge, normal quantile of the share below it) for each edge that has requests on both sides.
fn probit_edges(histogram: &Histogram, total: f64) -> Vec<(f64, f64)> {
    let mut below = 0.0;
    let inner_edge = |(_, upper, count): (f64, f64, f64)| {
        below += count;
        (below > 0.0 && below < total && upper > 0.0).then(|| (upper.ln(), -SQRT_2 * erfc_inv(2.0 * below / total)))
    };
    histogram.buckets().filter_map(inner_edge).collect()
}

fn slice(lower: f64, upper: f64, share: f64, edges: &[(f64, f64)]) -> Option<Bucket> {
    let upper = upper.min(if lower > 0.0 { lower * OPEN_BUCKET_REACH } else { f64::MAX });
    // The outermost buckets continue their neighbour's line.
    let first = edges.partition_point(|&(ln_edge, _)| ln_edge <= lower.ln()).saturating_sub(1);
    let first = first.min(edges.len().checked_sub(2)?);
    let ((x0, z0), (x1, z1)) = (edges[first], edges[first + 1]);
    let below = |seconds: f64| 0.5 * erfc(-(z0 + (z1 - z0) * (seconds.max(1e-9).ln() - x0) / (x1 - x0)) / SQRT_2);

    let width = (upper - lower) / SLICES_PER_BUCKET as f64;
    let slices = std::array::from_fn(|index| {
        let start = lower + width * index as f64;
        (start + width / 2.0, (below(start + width) - below(start)).max(1e-12))
    });
    Some(Bucket { share, slices })
}

/// The first two moments, with each bucket's top weighted `exp(tilt)` times its bottom.
fn moments(buckets: &[Bucket], tilt: f64) -> (f64, f64) {
    let growth = (tilt / SLICES_PER_BUCKET as f64).exp();
    buckets.iter().fold((0.0, 0.0), |(first, second), bucket| {
        let (mut factor, mut mass, mut sum, mut squares) = (1.0, 0.0, 0.0, 0.0);
        for &(seconds, weight) in &bucket.slices {
            mass += factor * weight;
            sum += factor * weight * seconds;
            squares += factor * weight * seconds * seconds;
            factor *= growth;
        }
        (first + bucket.share * sum / mass, second + bucket.share * squares / mass)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use statrs::distribution::{ContinuousCDF, Gamma, LogNormal};

    use super::*;
    use crate::testing::{assert_near, seeded};

    const BOUNDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, f64::INFINITY];

    fn bucketed(bounds: &[f64], mean: f64, law: impl ContinuousCDF<f64, f64>) -> Histogram {
        let below: Vec<f64> = [0.0].iter().chain(bounds).map(|&edge| (1e6 * law.cdf(edge)).round()).collect();
        let counts = below.windows(2).map(|pair| pair[1] - pair[0]).collect();
        Histogram { bounds_seconds: bounds.into(), counts, sum_seconds: 1e6 * mean }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn recovers_the_variance_of_known_laws(mean in 0.01..0.3f64, scv in 0.2..1.5f64) {
            let gamma = Gamma::new(1.0 / scv, 1.0 / (scv * mean)).unwrap();
            assert_near(variance(&bucketed(&BOUNDS, mean, gamma)).unwrap(), scv * mean * mean, 0.1);
            let spread = scv.ln_1p();
            let log_normal = LogNormal::new(mean.ln() - spread / 2.0, spread.sqrt()).unwrap();
            assert_near(variance(&bucketed(&BOUNDS, mean, log_normal)).unwrap(), scv * mean * mean, 0.1);
        }
    }

    #[test]
    fn buckets_that_hide_the_shape_give_no_answer() {
        let exponential = |mean: f64| Gamma::new(1.0, 1.0 / mean).unwrap();
        let coarse = [0.1, 0.3, 1.2, 5.0, f64::INFINITY];
        assert_eq!(variance(&bucketed(&coarse, 0.005, exponential(0.005))), None);
        assert_eq!(variance(&bucketed(&coarse, 4.0, exponential(4.0))), None);
        assert_eq!(variance(&bucketed(&BOUNDS, 100.0, exponential(0.1))), None, "a sum in another unit");
    }
}
