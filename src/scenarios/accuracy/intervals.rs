//! A 90% interval should hold the truth about nine times in ten.

use rand::RngExt;

use super::{sample, share};
use crate::model::{Figure, Row};
use crate::scenarios::lab::{MINUTE, Spec};
use crate::simulate::{Clients, Conditions, Queue, Reply};
use crate::stats::significance::chance_of_at_least;
use crate::stats::{median, quantile};

/// A figure against the truth. `None` if it was not given.
type Mark = (Figure, Option<Judged>);

#[derive(Clone, Copy)]
struct Judged {
    is_covered: bool,
    /// These are shares of the truth. Ca² is drawn towards 1, so a value need not be the centre of its interval.
    error: f64,
    centre_error: f64,
    half_width: f64,
}

fn mark(row: &Row, (figure, truth): (Figure, f64)) -> Mark {
    let judged = row.figures.get(figure).map(|estimate| {
        let [low, high] = estimate.interval.unwrap();
        let (error, half_width) = ((estimate.value / truth - 1.0).abs(), (high - low) / 2.0 / truth);
        let centre_error = ((low * high).sqrt() / truth - 1.0).abs();
        Judged { is_covered: (low..=high).contains(&truth), error, centre_error, half_width }
    });
    (figure, judged)
}

/// An interval that held the truth nine times in ten would fail this test once in 300 runs.
const LEAST_CHANCE: f64 = 0.0033;
/// An exact one is as wide as the error that nine in ten stay within. This allows for twice that.
const MOST_WIDTH_FACTOR: f64 = 2.0;
/// What is learned allows for demand that drifts, as real demand does and the simulator's does not.
const DRIFT_ALLOWANCE: f64 = 0.12;

/// Checks that each figure is given often enough, with an interval that is neither too narrow nor too wide.
/// `allowance` is the half width that it may have besides.
fn check(setting: &str, cases: &[Vec<Mark>], least_given: f64, allowance: f64) {
    let holds = |(index, (figure, _)): (usize, &Mark)| {
        let given: Vec<_> = cases.iter().filter_map(|marks| marks[index].1).collect();
        let error = median(given.iter().map(|one| one.error)).unwrap();
        let most_error = quantile(given.iter().map(|one| one.centre_error), 0.9).unwrap();
        let half_width = median(given.iter().map(|one| one.half_width)).unwrap();
        let what = format!(
            "{} {setting}, given {} of {} times, median error {:.1}%, nine centres in ten within {:.1}%, interval ±{:.1}%, in it",
            figure.name(),
            given.len(),
            cases.len(),
            100.0 * error,
            100.0 * most_error,
            100.0 * half_width,
        );
        let (count, covered) = (given.len() as f64, share(&what, given.iter().map(|one| one.is_covered)));
        count >= least_given * cases.len() as f64
            && chance_of_at_least((count * (1.0 - covered)).round(), count, 0.1) >= LEAST_CHANCE
            && half_width <= MOST_WIDTH_FACTOR * most_error + allowance
    };
    let marks: Vec<_> = cases[0].iter().enumerate().map(holds).collect();
    assert!(marks.iter().all(|&holds| holds), "{setting}: {marks:?}");
}

/// Over a run so long that its own error does not matter.
fn mean_latency_seconds(spec: &Spec, load: f64) -> f64 {
    let (mut count, mut sum) = (0.0, 0.0);
    let mut log = |reply: Reply| {
        if reply.status == 200 {
            (count, sum) = (count + 1.0, sum + reply.latency_seconds);
        }
    };
    Queue::new(spec.backend, spec.clients, !spec.seed).run_until(10_000.0, &Conditions::at_load(load), &mut log);
    sum / count
}

#[test]
fn intervals_of_the_wait_hold_the_simulators() {
    let cases = sample(80, |seed| {
        let (spec, _) = Spec::random(seed);
        let clients = Clients { timeout_seconds: 30.0, ..spec.clients };
        let (spec, load) = (Spec { clients, ..spec }, if spec.backend.workers > 4 { 0.85 } else { 0.6 });
        let [rows] = spec.lab_with([&spec.true_config()]).run(20 * MINUTE, Conditions::at_load(load));
        vec![mark(rows.last(), (Figure::QueueWait, mean_latency_seconds(&spec, load) - spec.backend.service_seconds))]
    });
    check("on a busy route", &cases, 0.9, 0.0);
}

#[test]
fn intervals_of_a_configured_route_hold_the_truth() {
    let cases = sample(100, |seed| {
        let (mut spec, mut rng) = Spec::random(seed);
        spec.clients.arrival_scv = [0.5, 1.0, 1.0, 3.0][if spec.instances == 1 { rng.random_range(0..4) } else { 1 }];
        let (load, backend) = (rng.random_range(0.2..0.6), spec.backend);
        let [rows] = spec.lab_with([&spec.true_config()]).run(20 * MINUTE, Conditions::at_load(load));
        let rate = load * backend.capacity_rate();
        let truths = [
            (Figure::ArrivalRate, rate),
            (Figure::GoodputRate, rate),
            (Figure::ServiceTime, backend.service_seconds),
            (Figure::CapacityRate, backend.capacity_rate()),
            (Figure::Utilization, load),
            (Figure::ArrivalScv, spec.clients.arrival_scv),
            (Figure::ServiceScv, backend.service_scv),
            (Figure::Latency, mean_latency_seconds(&spec, load)),
        ];
        truths.map(|truth| mark(rows.last(), truth)).to_vec()
    });
    check("with workers configured", &cases, 0.9, 0.0);
}

#[test]
fn intervals_of_what_a_storm_teaches_hold_the_truth() {
    let cases = sample(80, |seed| {
        let (spec, mut rng) = Spec::random(seed);
        let (mut lab, load) = (spec.lab_with([""]), rng.random_range(0.45..0.65));
        lab.start_storm(load);
        let [rows] = lab.run(5 * MINUTE, Conditions::at_load(load));
        let truths = [
            (Figure::ClientTimeout, spec.clients.timeout_seconds),
            (Figure::ClientAttempts, spec.clients.attempts.into()),
            (Figure::Amplification, spec.clients.attempts.into()),
            (Figure::CapacityRate, spec.backend.capacity_rate()),
            (Figure::ServiceTime, spec.backend.service_seconds),
        ];
        truths.map(|truth| mark(rows.last(), truth)).to_vec()
    });
    check("learned from a storm", &cases, 0.9, DRIFT_ALLOWANCE);
}

#[test]
fn intervals_of_what_a_knee_teaches_hold_the_truth() {
    let cases = sample(80, |seed| {
        let (spec, _) = Spec::random(seed);
        let mut lab = spec.lab_with([""]);
        lab.run(20 * MINUTE, Conditions::at_load(0.4));
        lab.run(8 * MINUTE, Conditions::at_load(if spec.backend.workers > 4 { 0.88 } else { 0.7 }));
        let [rows] = lab.run(10 * MINUTE, Conditions::at_load(0.4));
        let truths =
            [(Figure::CapacityRate, spec.backend.capacity_rate()), (Figure::ServiceTime, spec.backend.service_seconds)];
        truths.map(|truth| mark(rows.last(), truth)).to_vec()
    });
    check("learned from a knee", &cases, 0.6, DRIFT_ALLOWANCE);
}
