//! Ordinary operations and odd failures that a careless rule gets wrong.

use super::lab::{MINUTE, ORIGIN, Rows, Spec, pipeline};
use crate::model::State::*;
use crate::model::{Figure, Provenance, Sample, Series, Sink};
use crate::pipeline::Pipeline;
use crate::simulate::{Backend, Clients, Conditions};
use crate::testing::assert_near;

fn calm() -> Conditions {
    Conditions::at_load(0.6)
}

fn without_retries() -> Spec {
    Spec { clients: Clients { attempts: 1, ..Spec::typical().clients }, ..Spec::typical() }
}

/// Sets a label to whatever `rename` makes of the instance's name, and drops the series if that is nothing.
struct Rename<'a, F>(&'a mut Pipeline, &'static str, F);

impl<F: Fn(&str) -> Option<String>> Sink for Rename<'_, F> {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let Some(name) = (self.2)(series.label("instance").unwrap()) else { return false };
        let mut series = series.clone();
        series.labels.retain(|(label, _)| label != self.1);
        series.labels.push((self.1.into(), name.into()));
        self.0.ingest.accept(&series, samples)
    }
}

/// Twenty calm minutes. `rename` is told whether the first ten have passed.
fn renamed(spec: Spec, yaml: &str, label: &'static str, rename: impl Fn(&str, bool) -> Option<String>) -> Rows {
    let (mut route, mut pipeline, mut rows) = (spec.route("cart"), pipeline(yaml, ORIGIN), Vec::new());
    for second in 0..20 * MINUTE {
        route.run_second(&calm(), &mut Rename(&mut pipeline, label, |name: &str| rename(name, second > 10 * MINUTE)));
        rows.extend(
            pipeline.steps_until(route.time()).flat_map(|snapshot| snapshot.rows).filter(|_| second > 5 * MINUTE),
        );
    }
    Rows(rows)
}

#[test]
fn a_replaced_pod_is_not_counted_beside_its_successor() {
    // The successor starts on its own schedule while the other's last rates still stand.
    let spec = Spec { instances: 1, ..Spec::typical() };
    let (mut old, mut new) = (spec.route("cart"), Spec { seed: 2, ..spec }.route("cart"));
    new.scrape_seconds = 5;
    let (mut pipeline, mut rows) = (pipeline(&spec.true_config(), ORIGIN), Rows::default());
    for second in 0..20 * MINUTE {
        let has_moved = second >= 10 * MINUTE + 3;
        old.run_second(&calm(), &mut Rename(&mut pipeline, "instance", |_: &str| (!has_moved).then(|| "old".into())));
        new.run_second(&calm(), &mut Rename(&mut pipeline, "instance", |_: &str| has_moved.then(|| "new".into())));
        rows.0.extend(
            pipeline.steps_until(old.time()).flat_map(|snapshot| snapshot.rows).filter(|_| second > 5 * MINUTE),
        );
    }
    assert_eq!(rows.story(), [Healthy]);
    rows.0.iter().for_each(|row| assert_near(row.figures.value(Figure::ArrivalRate).unwrap(), 48.0, 0.04));
}

#[test]
fn an_instance_that_is_no_longer_scraped_lowers_coverage_and_not_traffic() {
    let rows =
        renamed(Spec::typical(), "", "instance", |name, later| (!later || name == "edge-0").then(|| name.into()));
    assert_eq!(rows.story(), [Healthy]);
    assert_near(rows.figure(Figure::ArrivalRate), 48.0, 0.08);
    assert_near(rows.figure(Figure::Coverage), 0.5, 0.15);
    assert_eq!(rows.last().figures.get(Figure::ArrivalRate).unwrap().provenance, Provenance::Inferred);
}

#[test]
fn an_instance_that_is_no_longer_scraped_keeps_its_part_of_the_limit() {
    let (mut route, mut pipeline, mut rows) = (Spec::typical().route("cart"), pipeline("", ORIGIN), Rows::default());
    for second in 0..16 * MINUTE {
        let conditions = Conditions { slowdown: if second / 15 == 40 { 8.0 } else { 1.0 }, ..calm() };
        let scraped = |name: &str| (second < 13 * MINUTE || name == "edge-0").then(|| name.into());
        route.run_second(&conditions, &mut Rename(&mut pipeline, "instance", scraped));
        rows.0.extend(pipeline.steps_until(route.time()).flat_map(|snapshot| snapshot.rows));
    }
    assert_near(rows.figure(Figure::AdmitRatePerInstance), rows.figure(Figure::AdmitRate) / 2.0, 1e-3);
}

const POOLED: &str = "routes: [{pool: cart, workers: 4}]";

#[test]
fn a_pool_adds_up_its_routes_across_gateways_but_never_across_scopes() {
    let [by_gateway, by_scope] = ["controller_class", "cluster"]
        .map(|label| renamed(Spec::typical(), POOLED, label, |name, _| Some(name.into())));
    assert_near(by_gateway.figure(Figure::ArrivalRate), 24.0, 0.05);
    assert_near(by_gateway.figure(Figure::Utilization), 0.6, 0.04);
    assert!(by_scope.figure(Figure::Utilization) < 0.4);
}

#[test]
fn a_pool_with_a_stale_member_has_no_utilization() {
    let rows = renamed(Spec::typical(), POOLED, "controller_class", |name, later| {
        (!later || name == "edge-1").then(|| name.into())
    });
    assert!(rows.last().state == Healthy && rows.says("pool_incomplete"));
    assert_eq!(rows.last().figures.get(Figure::Utilization), None);
}

#[test]
fn a_crash_loop_is_degraded_although_no_single_spell_lasts() {
    let mut lab = without_retries().lab();
    lab.run(10 * MINUTE, calm());
    let crashing = |second, _: &mut _| Conditions { error_share: f64::from(second % 60 < 10), ..calm() };
    lab.run_with(3 * MINUTE, crashing);
    assert_eq!(lab.run_with(15 * MINUTE, crashing).map(|rows| rows.story()), [[Degraded]; 2]);
    assert_eq!(lab.run(5 * MINUTE, calm()).map(|rows| rows.story()), [[Degraded, Healthy]; 2]);
}

#[test]
fn a_route_with_some_chronic_errors_comes_back_from_an_outage() {
    let (mut lab, flawed) = (without_retries().lab(), Conditions { error_share: 0.07, ..calm() });
    lab.run(10 * MINUTE, flawed);
    lab.run(MINUTE, Conditions { error_share: 1.0, ..calm() });
    assert_eq!(lab.run(5 * MINUTE, flawed).map(|rows| rows.story()), [[Degraded, Healthy]; 2]);
}

#[test]
fn neither_demand_nor_a_failure_is_carried_across_an_idle_spell() {
    let mut lab = without_retries().lab_with([""]);
    lab.run(10 * MINUTE, Conditions::at_load(0.1));
    lab.run(30 * MINUTE, Conditions::at_load(0.0));
    assert_eq!(lab.run(5 * MINUTE, Conditions::at_load(1.5))[0].story(), [Unknown, Degraded]);
    lab.run(30 * MINUTE, Conditions::at_load(0.0));
    assert_eq!(lab.run(5 * MINUTE, calm())[0].story(), [Unknown, Healthy]);
}

#[test]
fn a_herd_that_returns_after_a_blackout_is_a_storm() {
    let mut lab = Spec::typical().lab();
    lab.run(10 * MINUTE, calm());
    lab.run(10 * MINUTE, Conditions::at_load(0.0));
    lab.run(10, Conditions::at_load(3.0));
    let [configured, bare] = lab.run(5 * MINUTE, calm());
    assert_eq!([configured.last().state, bare.last().state], [SustainingFailure; 2]);
    assert_near(configured.figure(Figure::AdmitRate), 0.65 * 80.0, 0.1);
}

#[test]
fn a_window_too_short_for_the_scrapes_says_so() {
    let mut lab = Spec { instances: 1, ..Spec::typical() }.lab_with(["window: 1m"]);
    lab.route.scrape_seconds = 60;
    assert!(lab.run(10 * MINUTE, calm())[0].says("too_few_scrapes"));
}

#[test]
fn a_storm_that_follows_a_lull_is_measured_against_the_demand_before_it() {
    for lull in [0.0, 0.01] {
        let mut lab = Spec::typical().lab_with([""]);
        lab.run(20 * MINUTE, calm());
        lab.run(10 * MINUTE, Conditions::at_load(lull));
        lab.run(15, Conditions { slowdown: 8.0, ..calm() });
        let [rows] = lab.run(3 * MINUTE, calm());
        assert_eq!(rows.last().state, SustainingFailure);
        assert_near(rows.figure(Figure::Amplification), 4.0, 0.15);
    }
}

#[test]
fn a_few_steady_errors_on_a_quiet_route_are_no_failure_but_a_fifth_is() {
    let spec = without_retries();
    for seed in 0..20 {
        let mut lab = Spec { seed, ..spec }.lab_with([""]);
        let quiet = |error_share| Conditions { error_share, ..Conditions::at_load(2.0 / 80.0) };
        assert_eq!(lab.run(120 * MINUTE, quiet(0.05))[0].story(), [Unknown, Healthy], "seed {seed}");
        assert_eq!(lab.run(6 * MINUTE, quiet(0.2))[0].story()[..2], [Healthy, Degraded], "seed {seed}");
    }
}

#[test]
fn a_storm_leaves_no_trace_in_the_burstiness_or_the_configured_size() {
    for seed in 0..6 {
        let spec = Spec {
            cluster: None,
            backend: Backend::plain(4, 0.4, 0.05, 100),
            clients: Clients::plain(2.0, 3, 0.1),
            seed,
            instances: 1,
        };
        let mut lab = spec.lab_with([&spec.true_config()]);
        let usual = lab.run(20 * MINUTE, calm())[0].figure(Figure::ArrivalScv);
        lab.run(30, Conditions { slowdown: 8.0, ..calm() });
        assert_eq!(lab.run(4 * MINUTE, calm())[0].last().state, SustainingFailure);
        lab.run(3 * MINUTE, Conditions { admit_rate: Some(4.0), ..calm() });
        let [rows] = lab.run(20 * MINUTE, calm());
        for row in rows.0.iter().filter(|row| row.state == Healthy) {
            assert!(row.figures.value(Figure::ArrivalScv).unwrap() < 2.0 * usual.max(1.0), "seed {seed}: {row:#?}");
            assert_near(row.figures.value(Figure::CapacityRate).unwrap(), 10.0, 0.15);
        }
        assert_eq!(rows.last().state, Healthy);
    }
}

#[test]
fn a_storm_on_a_slowed_backend_does_not_overrule_the_configured_size() {
    let spec = Spec::typical();
    let (mut lab, demand) = (spec.lab_with([&spec.true_config()]), Conditions::at_load(0.35));
    lab.start_storm(demand.load);
    assert_eq!(lab.run(5 * MINUTE, Conditions { slowdown: 2.0, ..demand })[0].last().state, SustainingFailure);
    lab.run(2 * MINUTE, Conditions::at_load(0.05));
    assert_near(lab.run(10 * MINUTE, demand)[0].figure(Figure::CapacityRate), 80.0, 0.05);
}

#[test]
fn a_hung_backend_gets_a_hold_of_minutes() {
    let mut lab = Spec::typical().lab();
    lab.run(10 * MINUTE, calm());
    for rows in lab.run(10 * MINUTE, Conditions { slowdown: 500.0, ..calm() }) {
        let holds: Vec<_> = rows.0.iter().filter_map(|row| row.figures.value(Figure::Hold)).collect();
        assert!(!holds.is_empty() && holds.iter().all(|&hold| hold <= 120.0), "{holds:?}");
    }
}

#[test]
fn a_failure_keeps_its_age_across_a_gap_in_the_data() {
    let (mut route, mut pipeline, mut rows) = (without_retries().route("cart"), pipeline("", ORIGIN), Rows::default());
    for second in 0..25 * MINUTE {
        let is_scraped = !(17 * MINUTE..20 * MINUTE).contains(&second);
        let conditions = Conditions { error_share: f64::from(second > 10 * MINUTE), ..calm() };
        route.run_second(
            &conditions,
            &mut Rename(&mut pipeline, "instance", |name: &str| is_scraped.then(|| name.into())),
        );
        rows.0.extend(pipeline.steps_until(route.time()).flat_map(|snapshot| snapshot.rows));
    }
    assert_eq!(rows.story(), [Unknown, Healthy, Degraded, Unknown, Degraded]);
    let first = rows.0.iter().find(|row| row.state == Degraded).unwrap();
    assert_eq!((rows.last().state_since, rows.last().state_may_be_older), (first.time, false));
}

#[test]
fn a_route_whose_counters_are_not_believed_stays_in_view_and_says_why() {
    let (mut route, mut pipeline, mut rows) = (Spec::typical().route("cart"), pipeline("", ORIGIN), Rows::default());
    // From the tenth minute, the two processes answer at one address in turn. One of them is the younger.
    for second in 0..40 * MINUTE {
        if second == 9 * MINUTE {
            route.exporters[1] = Default::default();
        }
        let address = |name: &str| Some(if second < 10 * MINUTE { name } else { "balancer" }.to_owned());
        route.run_second(&calm(), &mut Rename(&mut pipeline, "instance", address));
        rows.0.extend(pipeline.steps_until(route.time()).flat_map(|snapshot| snapshot.rows));
    }
    assert_eq!((rows.last().time, rows.last().state, rows.last().stale), (route.time(), Unknown, true));
    assert!(rows.says("counters_doubted"), "{:#?}", rows.last());
}
