//! Quantiles of durations, from counts that can be added.
//!
//! Each doubling from 1 µs to over an hour is cut into 32 buckets, so a quantile is off by 3% at the very most, and by
//! far less where the values are spread through the bucket.

use crate::model::{Estimate, Z_90};

const BITS_PER_DOUBLING: u32 = 5;
const BUCKETS: usize = 1024;
const LEAST_SECONDS: f64 = 1.0 / (1 << 20) as f64;

/// Which of the buckets that cut each doubling into 2^`bits` a value lies in, counted from the one that `least` begins.
///
/// A float's bits are its logarithm, near enough.
pub fn log_bucket(value: f64, least: f64, bits: u32) -> usize {
    (value.to_bits().saturating_sub(least.to_bits()) >> (f64::MANTISSA_DIGITS - 1 - bits)) as usize
}

/// Where that bucket begins.
pub fn log_bucket_start(bucket: usize, least: f64, bits: u32) -> f64 {
    f64::from_bits(least.to_bits() + ((bucket as u64) << (f64::MANTISSA_DIGITS - 1 - bits)))
}

fn bucket_of(value: f64) -> u16 {
    log_bucket(value, LEAST_SECONDS, BITS_PER_DOUBLING).min(BUCKETS - 1) as u16
}

#[derive(Clone, Debug, Default)]
pub struct Sketch {
    /// The buckets that are not empty, in order.
    counts: Vec<(u16, u32)>,
    /// The least and the greatest value, which make a constant's quantiles exact.
    range: Option<(f64, f64)>,
}

impl Sketch {
    pub fn of(values: &[f32]) -> Self {
        let values = || values.iter().map(|&value| f64::from(value));
        Self::from(values().map(|value| (bucket_of(value), 1)), values().map(|value| (value, value)))
    }

    pub fn sum<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self::from(parts.clone().flat_map(|part| part.counts.iter().copied()), parts.filter_map(|part| part.range))
    }

    fn from(counts: impl Iterator<Item = (u16, u32)>, ranges: impl Iterator<Item = (f64, f64)>) -> Self {
        let Some(range) = ranges.reduce(|(a, b), (c, d)| (a.min(c), b.max(d))) else { return Self::default() };
        let mut all = [0_u32; BUCKETS];
        counts.for_each(|(bucket, count)| all[usize::from(bucket)] = all[usize::from(bucket)].saturating_add(count));
        let mut counts = vec![(0, 0); all.iter().filter(|&&count| count > 0).count()];
        // Whether a bucket is empty cannot be foreseen, so each is written and the empty ones are written over.
        let mut filled = 0;
        for bucket in (0..).zip(all) {
            let Some(place) = counts.get_mut(filled) else { break };
            (*place, filled) = (bucket, filled + usize::from(bucket.1 > 0));
        }
        Self { counts, range: Some(range) }
    }

    /// The share of values in the buckets that begin at or below `value`.
    pub fn share_up_to(&self, value: f64) -> f64 {
        let last = log_bucket(value, LEAST_SECONDS, BITS_PER_DOUBLING);
        let up_to = |last: usize| {
            self.counts
                .iter()
                .filter(|(bucket, _)| usize::from(*bucket) <= last)
                .map(|&(_, count)| f64::from(count))
                .sum::<f64>()
        };
        up_to(last) / up_to(BUCKETS)
    }

    /// With the interval between the ranks that chance could have put there. `None` unless a value lies below it.
    pub fn quantile(&self, share: f64) -> Option<Estimate> {
        let total: f64 = self.counts.iter().map(|&(_, count)| f64::from(count)).sum();
        let (rank, margin) = (share * total, Z_90 * (total * share * (1.0 - share)).sqrt());
        let (least, most) = self.range.filter(|_| rank >= 1.0)?;
        let at = |mut rank: f64| {
            for &(bucket, count) in &self.counts {
                if rank <= f64::from(count) {
                    let [start, end] =
                        [bucket, bucket + 1].map(|one| log_bucket_start(one.into(), LEAST_SECONDS, BITS_PER_DOUBLING));
                    return if bucket == 0 {
                        least
                    } else {
                        (start + (end - start) * rank / f64::from(count)).max(least).min(most)
                    };
                }
                rank -= f64::from(count);
            }
            most
        };
        Some(Estimate::measured(at(rank)).between(at((rank - margin).max(0.0)), at(rank + margin)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_quantile_is_within_a_bucket_of_the_sorted_value_however_the_values_are_split(
            exponents in prop::collection::vec(-5.5..3.0f32, 20..400), share in 0.05..0.95f64, cut in 0..20usize,
        ) {
            let mut values: Vec<f32> = exponents.iter().map(|&exponent| 10f32.powf(exponent)).collect();
            let parts = [Sketch::of(&values[..cut]), Sketch::of(&values[cut..])];
            let found = Sketch::sum(parts.iter()).quantile(share).unwrap().value;
            values.sort_by(f32::total_cmp);
            let sorted = f64::from(values[(share * values.len() as f64).ceil() as usize - 1]);
            prop_assert!((found / sorted - 1.0).abs() <= 1.0 / 32.0, "{found} against {sorted}");
        }
    }
}
