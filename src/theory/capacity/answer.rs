//! What the two branches say of the capacity.

use serde::Serialize;

use super::branches::{Branches, split};
use super::point::{LoadKind, Point};
use super::usl::Usl;
use crate::stats::median;

const LEAST_POINTS: usize = 3;
/// At the knee the variance of latency is this many times that at light load, as it is near ρ = 0.75 for one worker.
const KNEE_VARIANCE_FACTOR: f64 = 3.0;
/// With no variance, it is where mean latency has doubled. For one worker that is the best throughput over latency.
const KNEE_LATENCY_FACTOR: f64 = 2.0;
/// A variance that climbs while the mean never rises by this much is not a queue's.
const QUEUEING_LATENCY_FACTOR: f64 = 1.05;
/// At a far lighter load than the peak's, throughput is low in any case.
const COMPARABLE_LOAD_SHARE: f64 = 0.5;
/// Steps of a load test seldom more than double.
const LONE_FACTOR: f64 = 2.5;
/// Where they do, throughput may grow this much faster than load by chance.
const LONE_MARGIN: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Knee {
    pub load: f64,
    pub throughput: f64,
    /// `variance` or `latency`.
    pub found_by: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    pub load_kind: LoadKind,
    /// The best throughput seen.
    pub peak: Point,
    /// Whether throughput ended up growing more slowly than the root of the load. If not, the capacity may be far higher.
    pub has_levelled_off: bool,
    pub knee: Option<Knee>,
    pub usl: Option<Usl>,
    /// Where the law peaks, as concurrency and throughput, if the data reaches that far.
    pub usl_peak: Option<[f64; 2]>,
    /// On the jammed branch, near the peak's load.
    pub jammed_throughput: Option<f64>,
    pub capacity_drop_ratio: Option<f64>,
    /// Of a table: a smaller drop would have been taken for its noise.
    pub least_visible_drop_ratio: Option<f64>,
    pub free_branch: Vec<Point>,
    pub jammed_branch: Vec<Point>,
}

/// Of a load test, whose points do not say which branch they are on.
pub fn of_table(mut points: Vec<Point>, load_kind: LoadKind) -> Result<Answer, String> {
    points.retain(|point| point.load > 0.0);
    points.sort_by(|one, other| one.load.total_cmp(&other.load).then(other.throughput.total_cmp(&one.throughput)));
    let Branches { free, jammed, least_visible_drop } = split(&points);
    // One mistyped row would make all those around it look jammed, or pass for noise and be the best seen.
    if let Some(best) = best_of(&free) {
        points.retain(|point| *point != best);
        let is_far_out =
            |next: Point| best.throughput / next.throughput > LONE_FACTOR.max(LONE_MARGIN * best.load / next.load);
        let jammed_without = || split(&points).jammed.len();
        if best_of(&points).is_some_and(is_far_out) && 2 * jammed_without() <= jammed.len() {
            return Err(format!(
                "the throughput of {} at a load of {} fits no other row; mend it or take it out",
                best.throughput, best.load
            ));
        }
    }
    Ok(Answer { least_visible_drop_ratio: Some(least_visible_drop), ..of_branches(free, jammed, load_kind)? })
}

fn best_of(points: &[Point]) -> Option<Point> {
    points.iter().copied().max_by(|one, other| one.throughput.total_cmp(&other.throughput))
}

/// `free` is in the order of its loads.
pub fn of_branches(free: Vec<Point>, mut jammed: Vec<Point>, load_kind: LoadKind) -> Result<Answer, String> {
    let peak = best_of(&free);
    let Some(peak) = peak.filter(|_| free.len() + jammed.len() >= LEAST_POINTS) else {
        return Err(format!(
            "expected at least {LEAST_POINTS} points with a load above 0, and one with any throughput"
        ));
    };
    jammed.sort_by(|one, other| (one.load - peak.load).abs().total_cmp(&(other.load - peak.load).abs()));
    let jammed_throughput = {
        let comparable = jammed.iter().filter(|point| point.load >= COMPARABLE_LOAD_SHARE * peak.load);
        median(comparable.take(jammed.len().div_ceil(4)).map(|point| point.throughput))
    };
    jammed.sort_by(|one, other| one.load.total_cmp(&other.load));

    let concurrency = |point: &Point| match load_kind {
        LoadKind::Concurrency => Some(point.load),
        LoadKind::OfferedRate => Some(point.throughput * point.latency_seconds?).filter(|&present| present > 0.0),
    };
    let pairs: Vec<[f64; 2]> = free.iter().filter_map(|point| Some([concurrency(point)?, point.throughput])).collect();
    let usl = Usl::fit(&pairs);
    let is_reached = |peak: &f64| pairs.iter().any(|[concurrency, _]| concurrency >= peak);
    let usl_peak =
        usl.and_then(|usl| usl.peak_concurrency().filter(is_reached).map(|peak| [peak, usl.throughput(peak)]));
    let lighter = free.last().and_then(|last| Some((last, free.iter().rfind(|point| point.load <= 0.9 * last.load)?)));
    let has_levelled_off =
        lighter.is_some_and(|(last, lighter)| last.throughput / lighter.throughput < (last.load / lighter.load).sqrt());
    Ok(Answer {
        load_kind,
        peak,
        has_levelled_off,
        knee: knee(&free[..free.partition_point(|point| point.load <= peak.load)], load_kind),
        usl,
        usl_peak,
        jammed_throughput,
        capacity_drop_ratio: jammed_throughput.map(|jammed| 1.0 - jammed / peak.throughput),
        least_visible_drop_ratio: None,
        free_branch: free,
        jammed_branch: jammed,
    })
}

fn knee(free: &[Point], load_kind: LoadKind) -> Option<Knee> {
    let by_little = |point: &Point| (load_kind == LoadKind::Concurrency).then(|| point.load / point.throughput);
    let latency = |point: &Point| point.latency_seconds.or(by_little(point));
    let found = |found_by, factor, measure: &dyn Fn(&Point) -> Option<f64>| {
        climb(free, factor, measure).map(|[load, throughput]| Knee { load, throughput, found_by })
    };
    let is_queueing =
        free.iter().all(|point| latency(point).is_none()) || climb(free, QUEUEING_LATENCY_FACTOR, &latency).is_some();
    let by_variance = found("variance", KNEE_VARIANCE_FACTOR, &|point| point.latency_variance).filter(|_| is_queueing);
    by_variance.or_else(|| found("latency", KNEE_LATENCY_FACTOR, &latency))
}

/// The load and throughput at which `measure` passes `factor` times its value at light load for good.
fn climb(free: &[Point], factor: f64, measure: &dyn Fn(&Point) -> Option<f64>) -> Option<[f64; 2]> {
    let known: Vec<(&Point, f64)> =
        free.iter().filter_map(|point| Some((point, measure(point).filter(|&value| value > 0.0)?))).collect();
    let threshold = factor * median(known.iter().take(known.len().div_ceil(4)).map(|(_, value)| *value))?;
    let last_below = known.iter().rposition(|(_, value)| *value < threshold)?;
    let ((below, low), (above, high)) = (known[last_below], *known.get(last_below + 1)?);
    let share = (threshold / low).ln() / (high / low).ln();
    Some([
        below.load + share * (above.load - below.load),
        below.throughput + share * (above.throughput - below.throughput),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_near;

    fn point(load: f64, throughput: f64) -> Point {
        Point { load, throughput, ..Point::default() }
    }

    #[test]
    fn the_knee_of_one_markovian_worker_is_where_the_formulas_put_it() {
        // Its latency is exponential, with a mean of 1 / (1 − ρ). The lightest quarter has its middle at ρ = 0.14.
        let at = |load: f64| Point {
            latency_seconds: Some((1.0 - load).recip()),
            latency_variance: Some((1.0 - load).powi(-2)),
            ..point(load, load)
        };
        let points: Vec<Point> = (1..=23).map(|step| at(f64::from(step) / 25.0)).collect();
        let light = 1.0 - 0.14;
        assert_near(
            of_table(points.clone(), LoadKind::OfferedRate).unwrap().knee.unwrap().load,
            1.0 - light / 3f64.sqrt(),
            0.01,
        );
        let means_only = points.into_iter().map(|point| Point { latency_variance: None, ..point }).collect();
        let answer = of_table(means_only, LoadKind::OfferedRate).unwrap();
        assert_near(answer.knee.unwrap().load, 1.0 - light / 2.0, 0.01);
        assert!(!answer.has_levelled_off && answer.capacity_drop_ratio.is_none());
    }

    #[test]
    fn a_gentle_decline_is_no_jam_but_a_cliff_and_a_lower_way_back_are() {
        let law = Usl { gamma: 100.0, sigma: 0.05, kappa: 0.01, error_ratio: 0.0 };
        let mut points: Vec<Point> =
            [1.0, 2.0, 4.0, 8.0, 10.0, 16.0, 32.0, 64.0].map(|n| point(n, law.throughput(n))).to_vec();
        let smooth = of_table(points.clone(), LoadKind::Concurrency).unwrap();
        assert!(smooth.jammed_branch.is_empty() && smooth.has_levelled_off);
        assert_near(smooth.usl_peak.unwrap()[0], 95f64.sqrt(), 1e-6);

        points.extend([point(70.0, 20.0), point(10.0, 85.0), point(4.0, 0.0)]);
        let jammed = of_table(points, LoadKind::Concurrency).unwrap();
        assert_eq!((jammed.jammed_branch.len(), jammed.usl), (3, smooth.usl));
        assert_near(jammed.capacity_drop_ratio.unwrap(), 1.0 - 85.0 / law.throughput(10.0), 1e-9);
    }

    #[test]
    fn one_odd_row_makes_no_capacity_drop_and_a_plateau_is_seen() {
        let ask = |rows: &[(f64, f64)]| {
            of_table(rows.iter().map(|&(load, throughput)| point(load, throughput)).collect(), LoadKind::Concurrency)
        };
        let cold_start = ask(&[(1.0, 30.0), (2.0, 84.0), (8.0, 336.0), (32.0, 1344.0)]).unwrap();
        assert_eq!((cold_start.capacity_drop_ratio, cold_start.knee, cold_start.has_levelled_off), (None, None, false));
        assert!(ask(&[(8.0, 300.0), (16.0, 420.0), (32.0, 5120.0), (64.0, 470.0)]).unwrap_err().contains("5120"));
        assert!(ask(&[(50.0, 500.0), (55.0, 500.0), (65.0, 501.0)]).unwrap().has_levelled_off);
    }
}
