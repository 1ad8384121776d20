use std::ops::Range;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_pcg::Pcg64Mcg;

use super::LogPipeline;
use super::losses::Losses;
use crate::engine::Tuning;
use crate::model::time::{MICROS_PER_MILLI, Micros};
use crate::model::{Batch, Figure, Origin, Outcome, Request, RouteId, RouteProfile, Row, State};
use crate::testing::assert_near;

const T0: Micros = 1_772_373_600_000_000;

/// In seconds from `T0`.
fn request(start: f64, duration: f64) -> Request {
    let end = T0 + ((start + duration) * 1e6) as Micros;
    Request {
        end,
        duration_micros: Some((duration * 1e6) as u32),
        service_seconds: f32::NAN,
        outcome: Some(Outcome::Success),
        stamp_digits: 6,
        fingerprint: start.to_bits() as u32,
        ..Request::default()
    }
}

fn poisson(rate: f64, seconds: f64, seed: u64) -> Vec<f64> {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let times = std::iter::successors(Some(0.0), |time| Some(time + rng.sample::<f64, _>(Exp1) / rate));
    times.skip(1).take_while(|&time| time < seconds).collect()
}

fn steady(rate: f64, seed: u64) -> Vec<Request> {
    poisson(rate, 600.0, seed).into_iter().map(|start| request(start, 0.05)).collect()
}

fn without(requests: &[Request], hole: Range<f64>) -> Vec<Request> {
    requests.iter().copied().filter(|request| !hole.contains(&((request.end - T0) as f64 / 1e6))).collect()
}

fn batch(route: &str, instance: &str, requests: Vec<Request>) -> Batch {
    let profile = RouteProfile { id: RouteId { route: route.into(), ..RouteId::default() }, ..RouteProfile::default() };
    Batch { origins: vec![Arc::new(Origin { profile: profile.into(), instance: instance.into() })], requests }
}

fn whole(batches: impl IntoIterator<Item = Batch>) -> (Vec<Row>, Losses) {
    let mut pipeline = LogPipeline::new(Tuning::default());
    batches.into_iter().for_each(|batch| pipeline.accept(batch, &mut drop));
    let (snapshot, losses) = pipeline.finish(&mut drop);
    (snapshot.rows, losses)
}

/// Of one route, with a log for each instance.
fn of_logs(logs: impl IntoIterator<Item = Vec<Request>>) -> (Row, Losses) {
    let (mut rows, losses) = whole((0..).zip(logs).map(|(number, log)| batch("cart", &format!("pod-{number}"), log)));
    (rows.remove(0), losses)
}

fn figure(row: &Row, figure: Figure) -> f64 {
    row.figures.value(figure).unwrap()
}

#[test]
fn holes_of_any_length_leave_poisson_arrivals_as_they_were() {
    for (rate, seconds) in [(10.0, 5.0), (10.0, 120.0), (200.0, 0.5), (50.0, 20.0)] {
        let log = without(&without(&steady(rate, 1), 200.0..200.0 + seconds), 400.0..400.0 + seconds);
        let (row, losses) = of_logs([log]);
        assert_eq!((losses.holes.count, losses.instance_holes.count, row.state), (2, 0, State::Healthy));
        assert_near(figure(&row, Figure::ArrivalScv), 1.0, 0.08);
        assert_near(figure(&row, Figure::ArrivalRate), rate, 0.04);
    }
}

#[test]
fn a_hole_in_one_instances_log_does_not_make_it_the_burstiest() {
    let (row, losses) = of_logs([steady(20.0, 1), without(&steady(20.0, 2), 300.0..330.0)]);
    assert_eq!((losses.holes.count, losses.instance_holes.count), (0, 1));
    assert_near(figure(&row, Figure::BurstiestInstanceScv), 1.0, 0.08);
}

#[test]
fn a_hole_spoils_no_row_of_a_log_that_is_followed() {
    // As after `copytruncate`: the lines between a poll and the truncation are lost.
    let (mut pipeline, mut log) = (LogPipeline::new(Tuning::default()), without(&steady(50.0, 1), 312.0..322.0));
    let mut rows = Vec::new();
    for poll in (12..600).step_by(15) {
        let now = T0 + poll * 1_000_000;
        let new = log.drain(..log.partition_point(|request| request.end < now)).collect();
        pipeline.accept(batch("cart", "pod", new), &mut drop);
        pipeline.advance_to(now / MICROS_PER_MILLI - 12_000, &mut |snapshot| rows.extend(snapshot.rows));
        pipeline.forget_the_past();
    }
    for row in &rows[rows.len() - 20..] {
        assert_eq!(row.state, State::Healthy);
        assert_near(figure(row, Figure::ArrivalScv), 1.0, 0.08);
        assert_near(figure(row, Figure::ArrivalRate), 50.0, 0.04);
    }
}

#[test]
fn bursts_and_stalls_are_no_holes() {
    let starts: Vec<f64> = poisson(50.0, 900.0, 1).into_iter().filter(|start| start % 60.0 < 10.0).collect();
    let gaps: Vec<f64> = starts.array_windows().map(|[one, next]| next - one).collect();
    let moment = |power| gaps.iter().map(|gap| gap.powi(power)).sum::<f64>() / gaps.len() as f64;
    let (row, losses) = of_logs([starts.iter().map(|&start| request(start, 0.05)).collect()]);
    assert_eq!(losses.holes.count + losses.instance_holes.count, 0);
    assert_near(figure(&row, Figure::ArrivalScv), moment(2) / moment(1).powi(2) - 1.0, 1e-3);

    let batches = poisson(20.0, 510.0, 1).into_iter().filter(|start| start % 150.0 < 60.0);
    assert_eq!(of_logs([batches.map(|start| request(start, 0.05)).collect()]).1.holes.count, 0);

    let stalled = |start: f64| request(start, if (300.0..320.0).contains(&start) { 320.0 - start } else { 0.0 } + 0.05);
    assert_eq!(of_logs([poisson(50.0, 600.0, 1).into_iter().map(stalled).collect()]).1.holes.count, 0);
}

/// As the combined format has them under a load test: in whole seconds, and alike but for that.
fn coarse(starts: impl IntoIterator<Item = f64>) -> Vec<Request> {
    let mut last = f64::NAN;
    let line = |start: f64| Request {
        is_twin: std::mem::replace(&mut last, start.floor()) == start.floor(),
        stamp_digits: 0,
        ..request(start.floor(), 0.0)
    };
    starts.into_iter().map(line).collect()
}

#[test]
fn a_short_hole_shows_in_whole_seconds_too() {
    let (row, losses) = of_logs([without(&coarse(poisson(300.0, 300.0, 1)), 200.0..203.0)]);
    assert_eq!(losses.holes.count, 1);
    assert_near(figure(&row, Figure::ArrivalScv), 1.0, 0.25);
}

#[test]
fn copies_are_counted_once_wherever_they_are() {
    for log in [steady(10.0, 1), coarse(poisson(10.0, 600.0, 1))] {
        let (lines, other) = (log.len() as u64, steady(10.0, 2));
        let cut = |near: usize| (near..).find(|&index| !log[index].is_twin).unwrap();
        let (first, second) = (log[..cut(4000)].to_vec(), log[cut(3000)..].to_vec());
        let overlap = (cut(4000) - cut(3000)) as u64;
        let cases = [
            (vec![log.clone(), other.clone(), log.clone()], lines),
            (vec![log.repeat(3), other], 2 * lines),
            (vec![[&*first, &second].concat()], overlap),
            (vec![first, second], overlap),
        ];
        for (case, (logs, copies)) in cases.into_iter().enumerate() {
            assert_eq!(of_logs(logs).1.copies, copies, "case {case}");
        }
    }
}

#[test]
fn real_requests_that_look_alike_are_no_copies() {
    let in_turn = |starts: Vec<f64>| [0, 1].map(|turn| coarse(starts.iter().copied().skip(turn).step_by(2))).to_vec();
    let in_tens =
        steady(2.0, 1).into_iter().flat_map(|one| (0..10).map(move |nth| Request { is_twin: nth > 0, ..one }));
    let cases = [
        in_turn(poisson(20.0, 600.0, 1)),
        in_turn(poisson(2.0, 600.0, 1)),
        in_turn((0..12_000).map(|nth| f64::from(nth) / 20.0).collect()),
        vec![in_tens.collect()],
    ];
    for (case, logs) in cases.into_iter().enumerate() {
        assert_eq!(of_logs(logs).1.copies, 0, "case {case}");
    }
}

#[test]
fn unknown_outcomes_are_neither_failures_nor_successes() {
    for outcome in [None, Some(Outcome::Unknown)] {
        for (one_in, state) in [(4, State::Healthy), (1, State::Unknown)] {
            let mut log = steady(10.0, 1);
            log.iter_mut().step_by(one_in).for_each(|request| request.outcome = outcome);
            let (row, _) = of_logs([log]);
            assert_eq!((row.state, row.figures.value(Figure::GoodputRate)), (state, None));
            assert_near(figure(&row, Figure::ArrivalRate), 10.0, 0.04);
        }
    }
}

#[test]
fn a_busy_route_is_let_in_however_late_and_thinly_it_comes() {
    let lines = |from: f64, lines: u32| (0..lines).map(|nth| request(from + f64::from(nth) / 100.0, 0.0)).collect();
    let junk =
        (0..LogPipeline::MOST_ROUTES).map(|nth| batch(&format!("junk-{nth}"), "pod", lines(nth as f64 / 1e6, 25)));
    let busy = (0..20).map(|nth| batch("cart", "pod", lines(1.0 + f64::from(nth) / 10.0, 10)));
    let (rows, losses) = whole(junk.chain(busy));
    assert_eq!((rows.len(), &*rows[0].profile.id.route), (LogPipeline::MOST_ROUTES, "cart"));
    assert_eq!(losses.over_route_limit, 25 + 50);
}

#[test]
fn beyond_the_limit_on_pairs_instances_are_still_counted() {
    let line = |nth: u32| vec![request(f64::from(nth) / 1000.0, 0.0)];
    let (rows, losses) =
        whole((0..10_000).map(|nth| batch(&format!("r{}", nth % 20), &format!("p{}", nth / 20), line(nth))));
    assert!(losses.is_over_instance_limit);
    for row in rows {
        assert_eq!(row.serving_instances, 500);
        assert_near(figure(&row, Figure::ArrivalRate), 50.0, 1e-3);
    }
}
