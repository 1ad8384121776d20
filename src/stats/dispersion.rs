//! Ca², the burstiness of arrivals, from counts per scrape.
//!
//! For a renewal stream, variance over mean of the counts tends to Ca². The variance is taken from differences
//! between scrapes k apart, `V(k) = E[(r[i+k] − r[i])²] / (r · (1/Δ[i] + 1/Δ[i+k]))`, so that slow drift drops out.
//! Two things inflate V(1), and each shows in V(2):
//!
//! - Demand that wanders adds a term in `k − 1/3`, so V(2) > V(1) and Ca² = V(1) − ⅔ (V(2) − V(1)).
//! - Scrape jitter moves counts between neighbours, so V(2) < V(1) and Ca² = V(1) − 3 (V(1) − V(2)).
//!
//! A correction is made only when the two differ by more than chance. Steps in demand are trimmed as outliers.
//! Thin data gives `None`.

use super::order::median;
use crate::model::Estimate;

/// With fewer differences the standard error exceeds half the value.
const MIN_DIFFERENCES: usize = 10;
/// With fewer than two requests per scrape, give or take rounding, the counts say nothing about gaps.
const MIN_MEAN_COUNT: f64 = 1.99;
/// The median of χ² with one degree of freedom.
const CHI_SQUARED_MEDIAN: f64 = 0.455;
/// Four standard deviations: chance exceeds it once in 16,000.
const OUTLIER: f64 = 16.0;
/// Standard errors by which V(2) must differ from V(1).
const CORRECTION_Z: f64 = 2.5;
/// A correction is noisy, so it never removes more than this share.
const MAX_CORRECTION: f64 = 0.8;

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub count: f64,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dispersion {
    pub value: f64,
    pub standard_error: f64,
}

impl Dispersion {
    /// The interval is the data's alone. The value is drawn towards 1 by as much as noise could explain its distance
    /// from there, since the traffic of many independent users is Poisson.
    pub fn estimate(self) -> Estimate {
        let (distance, error) = (self.value.ln(), self.standard_error / self.value);
        let value = (distance.powi(3) / (distance.powi(2) + error.powi(2))).exp();
        if self.value > 0.0 {
            Estimate { value, ..Estimate::inferred(self.value).within(error) }
        } else {
            Estimate::inferred(0.0)
        }
    }
}

/// `counts` are one instance's consecutive intervals, with `None` where one is missing.
pub fn of_counts(counts: &[Option<Count>]) -> Option<Dispersion> {
    let known = || counts.iter().flatten().map(|interval| interval.count);
    let is_busy = known().all(|count| count >= MIN_MEAN_COUNT) || median(known())? >= MIN_MEAN_COUNT;
    let (near, differences) = variogram(counts, 1).filter(|_| is_busy)?;
    let (far, _) = variogram(counts, 2).unwrap_or((near, 0.0));
    // For independent counts, V(1) has a relative variance of 3/n, and V(2) − V(1) of 2/n.
    let (error, gap, gap_error) = (near * (3.0 / differences).sqrt(), far - near, near * (2.0 / differences).sqrt());
    let weight = match gap / gap_error {
        z if z > CORRECTION_Z => 2.0 / 3.0,
        z if z < -CORRECTION_Z => 3.0,
        _ => 0.0,
    };
    let value = near - (weight * gap.abs()).min(MAX_CORRECTION * near);
    Some(Dispersion { value, standard_error: error.hypot(weight * gap_error) })
}

/// V(lag), and the number of differences behind it.
fn variogram(counts: &[Option<Count>], lag: usize) -> Option<(f64, f64)> {
    let scaled_square = |pair: &[Option<Count>]| {
        let (a, b) = (pair[0]?, pair[lag]?);
        let scale = (a.count + b.count) * a.seconds * b.seconds;
        Some(if scale > 0.0 { (b.count * a.seconds - a.count * b.seconds).powi(2) / scale } else { 0.0 })
    };
    let mut squares = Vec::with_capacity(counts.len());
    squares.extend(counts.windows(lag + 1).filter_map(scaled_square));
    // Most often there is no outlier, and counting shows that sooner than a median does.
    let least_median = squares.iter().copied().fold(0.0, f64::max) * CHI_SQUARED_MEDIAN / OUTLIER;
    if 2 * squares.iter().filter(|&&square| square >= least_median).count() <= squares.len() {
        let limit = OUTLIER * median(squares.iter().copied())? / CHI_SQUARED_MEDIAN;
        squares.retain(|&square| square <= limit);
    }
    let kept = squares.len() as f64;
    (squares.len() >= MIN_DIFFERENCES).then(|| (squares.iter().sum::<f64>() / kept, kept))
}

/// The whole stream's dispersion, from each instance's and its share of the traffic.
///
/// Random balancing shows an instance with share p only `1 + p (Ca² − 1)`, so the instances' excesses over 1 add up.
/// So does their noise, which is why the step from their mean to that sum is taken only as far as the data supports.
pub fn merged(instances: &[(Dispersion, f64)]) -> Option<Dispersion> {
    let covered: f64 = instances.iter().map(|(_, share)| share).sum();
    if covered <= 0.0 {
        return None;
    }
    let mean = instances.iter().map(|(one, share)| one.value * share).sum::<f64>() / covered;
    let excess = instances.iter().map(|(one, _)| one.value - 1.0).sum::<f64>() / covered;
    let standard_error = instances.iter().map(|(one, _)| one.standard_error.powi(2)).sum::<f64>().sqrt() / covered;
    // Instances that are each smoother than chance are fed in turn, not at random, and nothing adds up.
    let support = if excess > 0.0 { (1.0 - (standard_error / excess).powi(2)).max(0.0) } else { 0.0 };
    Some(Dispersion { value: mean + support * (1.0 + excess - mean), standard_error })
}

/// The index and dispersion of the burstiest instance.
///
/// The largest of n noisy estimates is high by chance, so it is pulled towards their mean by the share of their
/// spread that noise explains.
pub fn burstiest(instances: &[(Dispersion, f64)]) -> Option<(usize, Dispersion)> {
    let values = || instances.iter().map(|(one, _)| one.value);
    let (index, highest) = values().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let count = instances.len() as f64;
    let mean = values().sum::<f64>() / count;
    let spread = values().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    let noise = instances.iter().map(|(one, _)| one.standard_error.powi(2)).sum::<f64>() / count;
    let real = if spread > noise { 1.0 - noise / spread } else { 0.0 };
    Some((index, Dispersion { value: mean + real * (highest - mean), ..instances[index].0 }))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::{Gamma, StandardNormal};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::testing::assert_near;

    const SCRAPES: usize = 3000;

    /// Counts of a gamma renewal stream, balanced at random. `expected` gives each scrape's mean count.
    fn scraped(scv: f64, instances: usize, mut expected: impl FnMut(&mut Pcg64Mcg) -> f64) -> Vec<Vec<Option<Count>>> {
        let (mut rng, gaps) = (Pcg64Mcg::seed_from_u64(1), Gamma::new(1.0 / scv, scv).unwrap());
        let (mut all, mut next) = (vec![Vec::new(); instances], 0.0);
        for _ in 0..SCRAPES {
            let mut counts = vec![0.0; instances];
            next -= expected(&mut rng);
            while next < 0.0 {
                counts[rng.random_range(0..instances)] += 1.0;
                next += rng.sample(gaps);
            }
            all.iter_mut().zip(counts).for_each(|(one, count)| one.push(Some(Count { count, seconds: 15.0 })));
        }
        all
    }

    #[test]
    fn finds_the_scv_of_renewal_streams() {
        for scv in [0.3, 1.0, 4.0] {
            assert_near(of_counts(&scraped(scv, 1, |_| 300.0)[0]).unwrap().value, scv, 0.1);
        }
    }

    #[test]
    fn steps_wander_and_jitter_are_not_burstiness() {
        let mut scrape = 0;
        let steps = scraped(1.0, 1, |_| {
            scrape += 1;
            if scrape % 40 < 4 { 900.0 } else { 300.0 }
        });
        assert_near(of_counts(&steps[0]).unwrap().value, 1.0, 0.15);

        let mut level = 0.0;
        let wandering = scraped(1.0, 1, |rng| {
            let mut step = |_| {
                level = 0.999 * level + 15.0 * rng.sample::<f64, _>(StandardNormal);
                (1000.0 + level) / 10.0
            };
            (0..10).map(&mut step).sum()
        });
        assert!(variogram(&wandering[0], 1).unwrap().0 > 1.6);
        assert_near(of_counts(&wandering[0]).unwrap().value, 1.0, 0.2);

        let mut late = 0.0;
        let jittered = scraped(1.0, 1, |rng| {
            let earlier = std::mem::replace(&mut late, 12.0 * rng.sample::<f64, _>(StandardNormal));
            300.0 + late - earlier
        });
        assert!(variogram(&jittered[0], 1).unwrap().0 > 2.0);
        assert_near(of_counts(&jittered[0]).unwrap().value, 1.0, 0.3);
    }

    #[test]
    fn balancing_hides_bursts_from_instances_but_not_from_the_merge() {
        let each: Vec<_> = scraped(5.0, 4, |_| 400.0).iter().map(|one| (of_counts(one).unwrap(), 0.25)).collect();
        assert_near(each[0].0.value, 2.0, 0.1);
        assert_near(merged(&each).unwrap().value, 5.0, 0.1);
    }

    #[test]
    fn the_burstiest_instance_must_stand_out_from_the_noise() {
        let noisy = |value: f64| (Dispersion { value, standard_error: 0.22 * value }, 0.2);
        assert_near(burstiest(&[0.8, 1.0, 1.25, 0.9, 1.05].map(noisy)).unwrap().1.value, 1.0, 0.01);
        let (index, found) = burstiest(&[0.8, 1.0, 8.0, 0.9, 1.05].map(noisy)).unwrap();
        assert_eq!(index, 2);
        assert_near(found.value, 8.0, 0.1);
    }

    #[test]
    fn thin_data_gives_no_answer() {
        assert_eq!(of_counts(&scraped(1.0, 1, |_| 300.0)[0][..8]), None);
        assert_eq!(of_counts(&scraped(1.0, 1, |_| 0.5)[0]), None);
    }
}
