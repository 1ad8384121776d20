//! One route in each kind of failure: what is named, how sure that is, and what is advised.

use super::lab::{Lab, MINUTE, Rows, Spec};
use crate::model::Certainty::*;
use crate::model::Mechanism::*;
use crate::model::State::*;
use crate::model::{Check, Figure};
use crate::simulate::{Backend, Cache, Clients, Conditions, Probes, Workers};
use crate::testing::assert_near;
use crate::view::prose;

/// It serves 80/s on four replicas. The first watcher has only the gateway's metrics.
fn calm_lab(change: impl FnOnce(&mut Spec), load: f64) -> Lab<2> {
    let typical = Spec::typical();
    let (backend, clients) = (Backend { replicas: 4, ..typical.backend }, Clients { attempts: 1, ..typical.clients });
    let mut spec = Spec { backend, clients, cluster: Some(Workers::Connections), ..typical };
    change(&mut spec);
    let mut lab = spec.lab_with(["signals: false", ""]);
    lab.run(15 * MINUTE, Conditions::at_load(load));
    lab
}

fn with_cache(spec: &mut Spec) {
    spec.backend.cache = Some(Cache { hit_ratio: 0.85, ttl_seconds: 200.0 });
}

fn first_step(rows: &Rows) -> String {
    prose::actions(rows.last()).swap_remove(0)
}

#[test]
fn a_cold_cache_is_confirmed_by_its_hits_and_the_limit_is_what_the_store_takes() {
    let (mut lab, calm) = (calm_lab(with_cache, 0.5), Conditions::at_load(0.5));
    assert!(lab.run(MINUTE, calm)[1].says("needs_its_cache"));
    lab.run(1, Conditions { is_flushing: true, ..calm });
    let [blind, seeing] = lab.run(4 * MINUTE, calm);

    assert_eq!((blind.last().state, blind.diagnosis().certainty), (Degraded, Suspected));
    assert!(blind.diagnosis().alternatives.contains(&ColdCache));
    assert!(!prose::reasons(blind.last()).concat().contains("will come back"));
    assert_eq!((seeing.diagnosis().mechanism, seeing.diagnosis().certainty), (ColdCache, Confirmed));
    assert_eq!(seeing.levers()[0], "coalesce_misses");
    let admit_rate = seeing.figure(Figure::AdmitRate);
    assert!((20.0..80.0).contains(&admit_rate), "{admit_rate}");
    let [_, limited] = lab.run(3 * MINUTE, Conditions { admit_rate: Some(admit_rate), ..calm });
    assert_eq!(limited.last().state, Recovering);
}

#[test]
fn a_hung_store_behind_a_warm_cache_is_no_cold_cache() {
    let warm = |spec: &mut Spec| spec.backend.cache = Some(Cache { hit_ratio: 0.7, ttl_seconds: 5000.0 });
    let [_, rows] = calm_lab(warm, 0.3).run(5 * MINUTE, Conditions { slowdown: 40.0, ..Conditions::at_load(0.3) });

    assert_eq!((rows.diagnosis().mechanism, rows.diagnosis().certainty), (SlowBackend, Confirmed));
    assert_eq!(rows.count(SustainingFailure), 0);
}

#[test]
fn a_hung_dependency_is_no_outage_when_its_full_queue_refuses_nearly_everything() {
    let mut lab = calm_lab(|spec| spec.clients.attempts = 3, 0.2);
    let [blind, seeing] = lab.run(8 * MINUTE, Conditions { slowdown: 60.0, ..Conditions::at_load(0.2) });

    assert_eq!((blind.diagnosis().mechanism, blind.diagnosis().certainty), (SlowBackend, Suspected));
    assert_eq!((seeing.diagnosis().mechanism, seeing.diagnosis().certainty), (SlowBackend, Confirmed));
    assert!(first_step(&seeing).starts_with("Find what the backend is waiting for"));
    assert_eq!(seeing.count(SustainingFailure), 0);
}

#[test]
fn a_hung_dependency_under_retries_that_would_outlive_it_needs_a_limit_first() {
    let mut lab = calm_lab(|spec| spec.clients.attempts = 4, 0.6);
    let [_, rows] = lab.run(5 * MINUTE, Conditions { slowdown: 6.0, ..Conditions::at_load(0.6) });

    assert_eq!((rows.diagnosis().mechanism, rows.diagnosis().alongside), (ClientRetries, Some(SlowBackend)));
    assert!(prose::actions(rows.last()).iter().any(|step| step.starts_with("Limit first, then mend")));
}

#[test]
fn replicas_that_cycle_are_a_loop_and_replicas_that_are_lost_are_not() {
    let (calm, halved) = (Conditions::at_load(0.7), Conditions { lost_replicas: 2, ..Conditions::at_load(0.7) });
    let mut probed = calm_lab(|spec| spec.backend.probes = Some(Probes::default()), 0.7);
    probed.run(150, halved);
    let [_, looping] = probed.run(4 * MINUTE, calm);
    let [_, short] = calm_lab(|_| (), 0.7).run(5 * MINUTE, halved);

    assert_eq!((looping.diagnosis().mechanism, looping.diagnosis().certainty), (Ejection, Confirmed));
    assert!(looping.figure(Figure::AdmitRate) < 40.0);
    assert_eq!((short.diagnosis().mechanism, short.diagnosis().certainty), (Overload, Confirmed));
    assert_eq!(short.count(SustainingFailure), 0);
}

#[test]
fn contention_after_a_stall_stays_a_suspicion_and_names_the_experiment() {
    let slows_down = |spec: &mut Spec| (spec.backend.backlog_slowdown, spec.cluster) = (2.5, Some(Workers::Cores));
    let mut lab = calm_lab(slows_down, 0.6);
    lab.run(30, Conditions { slowdown: 8.0, ..Conditions::at_load(0.6) });
    let [_, rows] = lab.run(5 * MINUTE, Conditions::at_load(0.6));

    assert_eq!((rows.diagnosis().certainty, rows.diagnosis().check), (Suspected, Some(Check::Experiment)));
    assert_eq!(rows.diagnosis().alternatives[0], Contention);
}

#[test]
fn signals_that_stop_leave_the_gateways_verdict_with_less_certainty() {
    let mut lab = calm_lab(|_| (), 0.2);
    lab.route.cluster = None;
    let [blind, stale] = lab.run(5 * MINUTE, Conditions { slowdown: 20.0, ..Conditions::at_load(0.2) });

    assert_eq!(stale.story(), blind.story());
    assert_eq!((stale.diagnosis().mechanism, stale.diagnosis().certainty), (SlowBackend, Suspected));
}

#[test]
fn capacity_comes_from_the_limit_follows_the_replicas_and_is_not_made_up() {
    for workers in [Workers::Connections, Workers::Cores] {
        let mut lab = calm_lab(|spec| spec.cluster = Some(workers), 0.7);
        let [_, rows] = lab.run(10 * MINUTE, Conditions::at_load(0.7));
        assert_eq!(rows.story(), [Healthy]);
        assert_near(rows.figure(Figure::CapacityRate), 80.0, 0.08);
        assert_near(rows.figure(Figure::Utilization), 0.7, 0.08);

        (lab.route.queue.backend.workers, lab.route.queue.backend.replicas) = (6, 6);
        let [_, rows] = lab.run(2 * MINUTE, Conditions::at_load(0.7 * 4.0 / 6.0));
        assert_near(rows.figure(Figure::CapacityRate), 120.0, 0.08);
    }
    let [_, rows] = calm_lab(|spec| spec.cluster = Some(Workers::Unseen), 0.5).run(MINUTE, Conditions::at_load(0.5));
    assert_eq!((rows.last().figures.get(Figure::CapacityRate), rows.says("no_capacity")), (None, true));
}
