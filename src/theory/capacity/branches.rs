//! Which points of a load test are jammed.
//!
//! On one smooth branch, throughput per unit of load never rises with load, and throughput falls no faster than one over
//! the load. A point is jammed if it is short of what another implies under those two rules, by more than the table's
//! own noise explains. So the order of a table does not matter, and a gentle decline past the peak is no jam.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::point::Point;

/// A smaller drop is not called a jam, however clean the table.
const LEAST_DROP: f64 = 0.25;
/// The chance that noise alone takes any point of a table for jammed.
const FALSE_JAM_CHANCE: f64 = 0.001;
/// A few rows say little of their noise, so it is pooled with this many imagined ones of the usual relative size.
const PRIOR_ROWS: f64 = 6.0;
const USUAL_NOISE: f64 = 0.05;
/// Noise is measured this far past the threshold. Cut off at it, heavy noise would look light.
const NOISE_REACH: f64 = 1.15;
/// The threshold only grows, and settles in a few rounds.
const MOST_ROUNDS: usize = 20;

pub struct Branches {
    pub free: Vec<Point>,
    pub jammed: Vec<Point>,
    /// A drop of less than this share would have been taken for noise.
    pub least_visible_drop: f64,
}

/// `points` are in the order of their loads. One that is low by itself, with none of its kind, is on neither branch.
pub fn split(points: &[Point]) -> Branches {
    let shortfalls = shortfalls(points);
    let side = |is_wanted: &dyn Fn(f64) -> bool| -> Vec<Point> {
        points.iter().zip(&shortfalls).filter(|(_, short)| is_wanted(**short)).map(|(point, _)| *point).collect()
    };
    let mut threshold = -(1.0 - LEAST_DROP).ln();
    for _ in 0..MOST_ROUNDS {
        threshold = threshold.max(chance_shortfall(&side(&|short| short < NOISE_REACH * threshold), points.len()));
    }
    let (free, mut jammed) = (side(&|short| short < threshold), side(&|short| short >= threshold));
    if let [lone] = jammed[..]
        && free.iter().any(|point| point.load > lone.load && (1.0 - LEAST_DROP) * point.throughput > lone.throughput)
    {
        jammed.clear();
    }
    Branches { free, jammed, least_visible_drop: 1.0 - (-threshold).exp() }
}

/// For each point, the logarithm of the most that any other implies for it, over its own throughput.
fn shortfalls(points: &[Point]) -> Vec<f64> {
    let (mut implied, mut best_yield, mut best_product) = (vec![0.0; points.len()], 0.0_f64, 0.0_f64);
    for (point, implied) in points.iter().zip(&mut implied).rev() {
        best_yield = best_yield.max(point.throughput / point.load);
        *implied = best_yield * point.load;
    }
    let shortfall = |(point, implied): (&Point, f64)| {
        best_product = best_product.max(point.throughput * point.load);
        let most = implied.max(best_product / point.load);
        if point.throughput > 0.0 { (most / point.throughput).ln() } else { f64::INFINITY }
    };
    points.iter().zip(implied).map(shortfall).collect()
}

/// The shortfall that noise hardly ever gives any of `rows` points. The noise is the scatter of the logarithms of
/// `free`: among repeats of one load, and of each load about the line through its neighbours.
fn chance_shortfall(free: &[Point], rows: usize) -> f64 {
    let (mut squares, mut freedom, mut levels) = (PRIOR_ROWS * USUAL_NOISE.powi(2), PRIOR_ROWS, Vec::new());
    for repeats in free.chunk_by(|one, other| one.load.ln() == other.load.ln()) {
        let (logs, count) = (repeats.iter().map(|point| point.throughput.ln()), repeats.len() as f64);
        let mean = logs.clone().sum::<f64>() / count;
        squares += logs.map(|log| (log - mean).powi(2)).sum::<f64>();
        freedom += count - 1.0;
        levels.push((repeats[0].load.ln(), mean, count));
    }
    for &[(left, before, count_before), (middle, mean, count), (right, after, count_after)] in levels.array_windows() {
        let share = (middle - left) / (right - left);
        let variance_factor = count.recip() + (1.0 - share).powi(2) / count_before + share.powi(2) / count_after;
        squares += (mean - before - share * (after - before)).powi(2) / variance_factor;
        freedom += 1.0;
    }
    let chance = FALSE_JAM_CHANCE / rows.max(1) as f64;
    let deviations = StudentsT::new(0.0, 1.0, freedom).map_or(0.0, |law| law.inverse_cdf(1.0 - chance));
    // A shortfall is the difference of two noisy points.
    deviations * (2.0 * squares / freedom).sqrt()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64Mcg;

    use super::*;

    /// A test of a random server, up and then down the same steps. On the way down the top half is `jammed_to` of itself.
    fn table(rng: &mut Pcg64Mcg, noise: f64, jammed_to: f64) -> Vec<Point> {
        let (sigma, kappa) = (rng.random_range(0.0..0.2), rng.random_range(0.0..0.002));
        let (steps, is_doubling) = (rng.random_range(6..30), rng.random_bool(0.3));
        let load =
            |step: u32| if is_doubling { 128f64.powf(f64::from(step) / f64::from(steps)) } else { f64::from(4 * step) };
        let up = (1..=steps).map(|step| (step, 1.0));
        let down = (steps / 2..=steps).filter(|_| jammed_to < 1.0 || steps % 2 == 0).map(|step| (step, jammed_to));
        let measure = |(step, factor): (u32, f64)| {
            let (load, luck) = (load(step), (noise * rng.sample::<f64, _>(StandardNormal)).exp());
            let throughput = factor * luck * 40.0 * load / (1.0 + (load - 1.0) * (sigma + kappa * load));
            Point { load, throughput, ..Point::default() }
        };
        let mut points: Vec<Point> = up.chain(down).map(measure).collect();
        points.sort_by(|one, other| one.load.total_cmp(&other.load).then(other.throughput.total_cmp(&one.throughput)));
        points
    }

    fn jams_in_500(noise: f64, jammed_to: f64) -> usize {
        let mut rng = Pcg64Mcg::seed_from_u64(1);
        (0..500).filter(|_| !split(&table(&mut rng, noise, jammed_to)).jammed.is_empty()).count()
    }

    #[test]
    fn noise_is_no_jam_and_hides_no_deep_one() {
        assert_eq!([0.0, 0.03, 0.1].map(|noise| jams_in_500(noise, 1.0)), [0; 3]);
        for noise in [0.2, 0.3] {
            assert!(jams_in_500(noise, 1.0) <= 5, "{} at {noise}", jams_in_500(noise, 1.0));
        }
        for (noise, jammed_to) in [(0.03, 0.5), (0.1, 0.25)] {
            assert!(jams_in_500(noise, jammed_to) >= 490, "{} at {noise}", jams_in_500(noise, jammed_to));
        }
    }
}
