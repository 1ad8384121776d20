//! What the configuration changes, and what happens when it is wrong.

use super::lab::{Lab, MINUTE, Spec, config};
use crate::model::State::*;
use crate::model::{Figure, Provenance, Sample, Series, Sink};
use crate::simulate::{Clients, Conditions};
use crate::testing::assert_near;

#[test]
fn a_wrong_setting_is_reported_and_raises_no_alarm() {
    let wrong =
        ["routes: [{workers: 2}]", "routes: [{capacity_rate: 40}]", "routes: [{workers: 4, client_timeout: 80ms}]"];
    let mut lab = Spec::typical().lab_with(wrong);
    let all = lab.run(30 * MINUTE, Conditions::at_load(0.6));
    for (rows, id) in all.iter().zip(["size_contradicted", "size_contradicted", "timeout_contradicted"]) {
        assert_eq!(rows.story(), [Unknown, Healthy], "{id}");
        assert!(rows.says(id), "{:#?}", rows.last());
    }
    assert_eq!(all[0].last().figures.get(Figure::Utilization), None);
}

#[test]
fn a_timeout_that_no_reply_has_ever_met_is_no_verdict() {
    let [rows] =
        Spec::typical().lab_with(["routes: [{client_timeout: 5ms}]"]).run(10 * MINUTE, Conditions::at_load(0.6));
    assert!(rows.story() == [Unknown] && rows.says("timeout_contradicted"));
}

#[test]
fn a_storm_corrects_the_timeout_and_questions_the_attempts() {
    let mut lab = Spec::typical().lab_with(["routes: [{client_timeout: 10s, client_attempts: 2}]"]);
    lab.start_storm(0.6);
    let [rows] = lab.run(3 * MINUTE, Conditions::at_load(0.6));
    assert!(rows.says("timeout_contradicted") && rows.says("attempts_contradicted"));
    assert_near(rows.figure(Figure::ClientTimeout), 1.0, 0.01);
}

#[test]
fn a_load_tested_capacity_gives_the_workers_and_the_service_time() {
    let [rows] = Spec::typical().lab_with(["routes: [{capacity_rate: 80}]"]).run(10 * MINUTE, Conditions::at_load(0.6));
    assert_eq!(rows.last().figures.get(Figure::CapacityRate).unwrap().provenance, Provenance::Configured);
    assert_near(rows.figure(Figure::Workers), 4.0, 0.04);
    assert_near(rows.figure(Figure::ServiceTime), 0.05, 0.04);
}

#[test]
fn an_applications_own_timer_is_the_service_time() {
    let mut lab = Spec::typical().lab_with(["service_times: [{metric: work_ms, unit: ms, route: 'shop/{app}'}]"]);
    let [rows] = lab.run_with(10 * MINUTE, |second, lab| {
        for (name, each) in
            [("work_ms_count", 48.0), ("work_ms_sum", 48.0 * 50.0)].into_iter().filter(|_| second % 30 == 0)
        {
            let series = Series { name: name.into(), labels: vec![("app".into(), "cart".into())] };
            lab.watchers.accept(&series, &[Sample { time: lab.route.time() + 1, value: each * second as f64 }]);
        }
        Conditions::at_load(0.6)
    });
    let service = rows.last().figures.get(Figure::ServiceTime).unwrap();
    assert_eq!((service.value, service.provenance), (0.05, Provenance::Measured));
}

fn reconfigure(lab: &mut Lab<2>, watcher: usize, yaml: &str) {
    let config = config(yaml);
    lab.watchers.0[watcher].reconfigure(config.catalog, config.tuning);
}

#[test]
fn settings_given_in_mid_storm_count_as_if_they_had_always_been_there() {
    let spec = Spec::typical();
    let mut lab = spec.lab();
    lab.start_storm(0.6);
    let [_, bare] = lab.run(MINUTE, Conditions::at_load(0.6));
    reconfigure(&mut lab, 1, &spec.true_config());
    let [always, reloaded] = lab.run(MINUTE, Conditions::at_load(0.6));
    assert_eq!((reloaded.story(), reloaded.last().state_since), (vec![SustainingFailure], bare.last().state_since));
    assert_eq!(reloaded.figure(Figure::CapacityRate), always.figure(Figure::CapacityRate));
}

#[test]
fn a_reload_changes_timescales_without_a_new_warm_up_and_drops_what_it_renames_or_ignores() {
    let mut lab = Spec::typical().lab();
    lab.run(10 * MINUTE, Conditions::at_load(0.5));
    reconfigure(&mut lab, 0, "{step: 10s, window: 10m}");
    reconfigure(&mut lab, 1, "gateways: {ingress-nginx: {route: service}}");
    let [retimed, renamed] = lab.run(10 * MINUTE, Conditions::at_load(0.5));
    assert_eq!((retimed.story(), retimed.0.len()), (vec![Healthy], 60));
    assert!(renamed.story() == [Unknown, Healthy] && renamed.0.iter().all(|row| row.profile.id.route == "cart"));

    reconfigure(&mut lab, 0, "routes: [{ignore: true}]");
    assert!(lab.run(MINUTE, Conditions::at_load(0.5))[0].0.is_empty());
}

#[test]
fn behind_a_limit_that_cannot_be_seen_the_advice_stands_and_the_route_is_not_called_healthy() {
    let spec = Spec::typical();
    let hiding = format!("{}\ngateways: {{ingress-nginx: {{hides_refusals: true}}}}", spec.true_config());
    let mut lab = spec.lab_with([&hiding, &spec.true_config()]);
    lab.start_storm(0.6);
    let advised = lab.run(2 * MINUTE, Conditions::at_load(0.6))[0].figure(Figure::AdmitRate);
    // With retries, that is about the advised limit.
    let [cut, _] = lab.run(MINUTE, Conditions::at_load(0.15));
    let storming: Vec<_> = cut.0.iter().filter(|row| row.state == SustainingFailure).collect();
    assert!(storming.len() >= 2);
    storming.iter().for_each(|row| assert_near(row.figures.value(Figure::AdmitRate).unwrap(), advised, 0.1));
    let [hidden, seen] = lab.run(10 * MINUTE, Conditions::at_load(0.51));
    assert_eq!((hidden.story(), seen.last().state), (vec![Recovering], Healthy));
    assert_eq!(lab.run(4 * MINUTE, Conditions::at_load(0.6))[0].last().state, Healthy);
}

#[test]
fn a_timeout_that_is_set_aside_makes_no_reply_late() {
    let spec = Spec { clients: Clients { timeout_seconds: 30.0, ..Spec::typical().clients }, ..Spec::typical() };
    let mut lab = spec.lab_with(["routes: [{client_timeout: 50ms}]"]);
    assert!(lab.run(10 * MINUTE, Conditions::at_load(0.1))[0].says("timeout_contradicted"));
    let [rows] = lab.run(10 * MINUTE, Conditions { slowdown: 6.0, ..Conditions::at_load(0.1) });
    assert!(rows.count(Degraded) == 0 && rows.says("timeout_contradicted"));
}
