use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_distr::Poisson;
use rand_pcg::Pcg64Mcg;

use super::{Bound, Usage};
use crate::model::Bottleneck::{self, ConnectionPool, Cpu, Workers};
use crate::model::evidence::NoCapacity;
use crate::model::time::MINUTE;
use crate::model::{Estimate, Replicas, Resource, Signals, Span};
use crate::testing::{assert_near, seeded};

/// `used` and `allowed` are each holder's.
fn resource(kind: Bottleneck, name: &str, holders: f64, used: f64, allowed: Option<f64>) -> Resource {
    let allowed = allowed.map(|each| each * holders);
    Resource { allowed, ..Resource::new(kind, name.into(), holders, used * holders) }
}

fn minute(ready: f64, resources: Vec<Resource>) -> Signals {
    let replicas = Some(Replicas { ready, ..Replicas::default() });
    Signals { span: Span::new(0, MINUTE), replicas, resources, ..Signals::default() }
}

/// The load swings by half either way in two hours.
fn swing(usage: &mut Usage, minutes: u32, mean_rate: f64, mut signals: impl FnMut(f64) -> Signals) {
    for time in 0..minutes {
        let rate = mean_rate * (1.0 + 0.5 * (f64::from(time) / 20.0).sin());
        usage.learn(&signals(rate), rate);
    }
}

fn after(minutes: u32, mean_rate: f64, signals: impl FnMut(f64) -> Signals) -> Usage {
    let mut usage = Usage::default();
    swing(&mut usage, minutes, mean_rate, signals);
    usage
}

fn tightest(usage: &Usage, replicas: f64) -> Bound {
    usage.supply().unwrap().tightest(replicas).unwrap().clone()
}

/// Two pods of one core, which idle at a tenth of it.
fn burning(seconds_per_request: f64) -> impl Fn(f64) -> Signals {
    move |rate| minute(2.0, vec![resource(Cpu, "app", 2.0, 0.1 + seconds_per_request * rate / 2.0, Some(1.0))])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_capacity_of_an_autoscaled_workload_is_found_whatever_it_idles_at(
        cores in 0.5..4.0f64, idle_share in 0.0..0.3f64, cost in 0.002..0.05f64, load in 0.1..0.6f64,
    ) {
        let each = cores * (1.0 - idle_share) / cost;
        let usage = after(180, 3.0 * load * each, |rate| {
            let pods = (rate / (load * each)).ceil();
            minute(pods, vec![resource(Cpu, "app", pods, cores * idle_share + cost * rate / pods, Some(cores))])
        });
        assert_near(tightest(&usage, 7.0).rate_at(7.0), 7.0 * each, 1e-3);
        assert_near(usage.cpu_use().unwrap().rate_at(cores), each, 1e-3);
    }

    #[test]
    fn any_signals_give_a_finite_bound_or_none(
        spans in prop::collection::vec(prop::array::uniform5(prop_oneof![0.0..9.0, prop::num::f64::ANY]), 1..20),
    ) {
        let mut usage = Usage::default();
        for [ready, holders, used, allowed, rate] in spans {
            usage.learn(&minute(ready, vec![resource(Cpu, "app", holders, used, Some(allowed))]), rate);
            for bound in [usage.supply(), usage.usual_supply()].into_iter().flatten().flat_map(|one| one.bounds) {
                prop_assert!(bound.rate > 0.0 && bound.rate.is_finite() && bound.error.is_finite(), "{bound:?}");
            }
        }
    }
}

#[test]
fn the_interval_from_a_gauge_holds_the_truth_nine_times_in_ten() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut holds_truth = || {
        // The connections in use in an M/G/∞ queue are a Poisson count. 10 held for 50 ms serve 200 a second.
        let usage = after(30, 50.0, |rate| {
            let used = (0..2).map(|_| random.sample(Poisson::new(0.05 * rate).unwrap())).sum::<f64>() / 2.0;
            minute(1.0, vec![Resource { is_sampled: true, ..resource(ConnectionPool, "db", 1.0, used, Some(10.0)) }])
        });
        let Ok(supply) = usage.supply() else { return None };
        let [low, high] = Estimate::inferred(supply.bounds[0].rate).within(supply.bounds[0].error).interval?;
        Some((low..high).contains(&200.0))
    };
    let outcomes: Vec<_> = (0..300).map(|_| holds_truth()).collect();
    let [right, wrong] = [true, false].map(|outcome| outcomes.iter().filter(|&&one| one == Some(outcome)).count());
    assert!(right >= 255 && wrong <= 30, "{right} right, {wrong} wrong");
}

#[test]
fn more_replicas_raise_the_capacity_only_up_to_a_shared_pool() {
    let usage = after(60, 50.0, |rate| {
        let mut signals = burning(0.01)(rate);
        // Another workload holds 10 of the 40 connections.
        let pool = resource(ConnectionPool, "pgbouncer", 1.0, 10.0 + 0.1 * rate, Some(40.0));
        signals.resources.push(Resource { is_shared: true, ..pool });
        signals
    });
    for (replicas, kind, rate) in [(2.0, Cpu, 180.0), (4.0, ConnectionPool, 300.0), (40.0, ConnectionPool, 300.0)] {
        assert_eq!(tightest(&usage, replicas).kind, kind);
        assert_near(tightest(&usage, replicas).rate_at(replicas), rate, 1e-6);
    }
}

#[test]
fn processes_in_a_pod_add_up_and_pods_that_are_not_ready_or_not_scraped_change_nothing() {
    for (kind, ready, holders, loaded) in [(Workers, 3.0, 12.0, 1.0), (Cpu, 2.0, 3.0, 2.0 / 3.0), (Cpu, 3.0, 2.0, 1.0)]
    {
        let per_pod = if kind == Workers { 4.0 } else { 1.0 };
        let usage = after(60, 60.0, |rate| {
            minute(ready, vec![resource(kind, "", holders, loaded * 0.02 * rate / ready / per_pod, Some(2.0))])
        });
        assert_near(tightest(&usage, 1.0).rate, 100.0 * per_pod, 1e-6);
        assert_near(tightest(&usage, 1.0).seconds_per_request(), 0.02, 1e-6);
    }
}

#[test]
fn a_costlier_release_shows_within_minutes_and_does_not_pass_for_idle_use() {
    let mut usage = after(240, 40.0, burning(0.01));
    let mut rollout = burning(0.02)(40.0);
    rollout.replicas.as_mut().unwrap().is_rolling_out = true;
    usage.learn(&rollout, 40.0);
    swing(&mut usage, 12, 20.0, burning(0.02));
    assert_near(tightest(&usage, 1.0).rate, 45.0, 0.03);
    swing(&mut usage, 120, 20.0, burning(0.02));
    assert_near(usage.usual_supply().unwrap().bounds[0].rate, 45.0, 0.01);
}

#[test]
fn a_night_with_no_load_leaves_the_capacity_known() {
    let mut usage = after(240, 40.0, burning(0.01));
    swing(&mut usage, 240, 0.0, burning(0.01));
    assert_near(tightest(&usage, 1.0).rate, 90.0, 1e-3);
}

#[test]
fn with_no_limit_or_too_little_use_there_is_no_capacity() {
    let unlimited = after(60, 50.0, |rate| {
        let sidecar = resource(Cpu, "proxy", 1.0, 0.001 * rate, Some(0.2));
        minute(1.0, vec![resource(Cpu, "app", 1.0, 0.01 * rate, None), sidecar])
    });
    assert_eq!(unlimited.supply(), Err(NoCapacity::NoLimit));
    assert_eq!(after(1, 50.0, burning(0.01)).supply(), Err(NoCapacity::TooLittleUse));
    assert_eq!(after(60, 0.5, burning(0.01)).supply(), Err(NoCapacity::TooLittleUse));
}

#[test]
fn a_pool_outlasts_a_missed_scrape_but_not_its_removal() {
    let mut usage = after(60, 50.0, |rate| {
        let mut signals = burning(0.01)(rate);
        signals.resources.push(resource(ConnectionPool, "db", 2.0, 0.05 * rate, Some(5.0)));
        signals
    });
    for (minutes, kind) in [(3, ConnectionPool), (10, Cpu)] {
        swing(&mut usage, minutes, 50.0, burning(0.01));
        assert_eq!(tightest(&usage, 2.0).kind, kind);
    }
}
