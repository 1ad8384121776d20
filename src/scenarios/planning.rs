//! `plan` on simulated routes, and its advice put to the simulator.

use rand::RngExt;

use super::lab::{MINUTE, ORIGIN, Spec, config};
use crate::model::time::SECOND;
use crate::model::{Bottleneck, Outlook, Provenance, Risk, Span};
use crate::pipeline;
use crate::simulate::{Backend, Cache, Conditions, Queue, Reply, Workers};
use crate::source::Recording;
use crate::testing::assert_near;

const HOUR: i64 = 60 * MINUTE;

/// The load rises to `peak_load` in the middle of the hour.
fn record(spec: Spec, name: &str, peak_load: f64, recording: &mut Recording) {
    let mut route = spec.route(name);
    for second in 0..HOUR {
        let share = if (20 * MINUTE..40 * MINUTE).contains(&second) { 1.0 } else { 0.5 };
        route.run_second(&Conditions::at_load(share * peak_load), recording);
    }
}

fn plan(recording: &Recording, yaml: &str, growth: f64) -> Vec<Outlook> {
    let (config, span) = (config(yaml), Span::new(ORIGIN, ORIGIN + HOUR * SECOND));
    let planning = pipeline::plan(recording, (config.catalog, config.tuning, config.reach), span, growth, |_| {});
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(planning).unwrap().outlooks
}

fn plan_one(spec: Spec, peak_load: f64, yaml: &str, growth: f64) -> Outlook {
    let mut recording = Recording::default();
    record(spec, "cart", peak_load, &mut recording);
    plan(&recording, yaml, growth).remove(0)
}

/// 80/s on four replicas.
fn typical(workers: Workers) -> Spec {
    let spec = Spec::typical();
    Spec { backend: Backend { replicas: 4, ..spec.backend }, cluster: Some(workers), ..spec }
}

#[test]
fn the_replicas_that_it_asks_for_serve_the_grown_peak_and_half_as_many_do_not() {
    for seed in 0..12 {
        let (mut spec, mut rng) = Spec::random(seed);
        spec.backend.replicas = spec.backend.workers.min(4);
        spec.cluster = Some(if seed % 2 == 0 { Workers::Cores } else { Workers::Connections });
        let (peak_load, growth) = (rng.random_range(0.3..0.6), rng.random_range(3.0..6.0));
        let timeout = format!("routes: [{{client_timeout: {:.0}ms}}]", 1e3 * spec.clients.timeout_seconds);
        let outlook = plan_one(spec, peak_load, &timeout, growth);
        assert_near(outlook.load.peak().unwrap().0, peak_load * spec.backend.capacity_rate(), 0.06);
        let needed = outlook.prospect.unwrap().replicas_needed.unwrap();

        // Behind a balancer each replica is a queue of its own, and here its clients retry.
        let lost_share = |replicas: f64| {
            let one = Backend { workers: spec.backend.workers / spec.backend.replicas, replicas: 1, ..spec.backend };
            let load = growth * peak_load * spec.backend.replicas as f64 / replicas;
            let (mut lost, mut all) = (0, 0);
            Queue::new(one, spec.clients, seed).run_until(1800.0, &Conditions::at_load(load), &mut |reply| {
                (lost, all) = (lost + u32::from(reply.status != Reply::SERVED), all + 1);
            });
            f64::from(lost) / f64::from(all)
        };
        assert!(lost_share(needed) < 0.005, "seed {seed}: {needed} replicas lose {}", lost_share(needed));
        assert!(lost_share((needed / 2.0).floor()) > 0.1, "seed {seed}: {needed} replicas are far too many");
    }
}

#[test]
fn routes_come_worst_first_with_their_bottleneck_and_none_is_made_up() {
    let mut recording = Recording::default();
    record(typical(Workers::Unseen), "a-unlimited", 0.5, &mut recording);
    record(typical(Workers::Cores), "b-roomy", 0.2, &mut recording);
    record(typical(Workers::Connections), "c-tight", 0.6, &mut recording);
    let all = plan(&recording, "", 2.0);

    let names: Vec<_> = all.iter().map(|outlook| outlook.profile.id.route.as_str()).collect();
    assert_eq!(names, ["shop/c-tight", "shop/b-roomy", "shop/a-unlimited"]);
    let [tight, roomy] = [0, 1].map(|place| all[place].prospect.clone().unwrap());
    assert_eq!((tight.falls_short(), tight.bottleneck.unwrap().0), (true, Bottleneck::ConnectionPool));
    assert_eq!((roomy.falls_short(), roomy.bottleneck.unwrap().0), (false, Bottleneck::Cpu));
    assert!(all[2].prospect.is_err() && !all.iter().any(Outlook::is_shared));
}

#[test]
fn a_storm_does_not_count_as_the_peak() {
    let (mut route, mut recording) = (typical(Workers::Cores).route("cart"), Recording::default());
    for second in 0..HOUR {
        let slowdown = if (40 * MINUTE..41 * MINUTE).contains(&second) { 8.0 } else { 1.0 };
        route.run_second(&Conditions { slowdown, ..Conditions::at_load(0.6) }, &mut recording);
    }
    let outlook = plan(&recording, "", 1.0).remove(0);

    assert_near(outlook.load.peak().unwrap().0, 48.0, 0.05);
    assert_near(outlook.prospect.unwrap().capacity.value, 80.0, 0.1);
}

#[test]
fn it_says_which_losses_the_peak_would_not_survive() {
    let survives = |spec, load| {
        let prospect = plan_one(spec, load, "", 1.0).prospect.unwrap();
        (prospect.survives_replica_loss, prospect.survives_cache_loss)
    };
    let (plain, mut cached) = (typical(Workers::Connections), typical(Workers::Connections));
    cached.backend.cache = Some(Cache { hit_ratio: 0.7, ttl_seconds: 3000.0 });

    assert_eq!(survives(plain, 0.75), (Some(false), None));
    assert_eq!(survives(cached, 0.4), (Some(true), Some(false)));
    assert_eq!(survives(cached, 0.1), (Some(true), Some(true)));
}

#[test]
fn a_configured_size_is_planned_in_workers_and_a_pool_by_all_its_routes() {
    let mut recording = Recording::default();
    ["cart", "till"].into_iter().for_each(|name| record(Spec::typical(), name, 0.25, &mut recording));
    let all = plan(&recording, "routes: [{pool: app, workers: 4, client_timeout: 1s}]", 3.0);
    let prospect = all[0].prospect.clone().unwrap();

    assert_near(all[0].shared_load.peak().unwrap().0, 2.0 * all[0].load.peak().unwrap().0, 0.02);
    assert_eq!((prospect.capacity.provenance, prospect.replicas_needed), (Provenance::Inferred, None));
    assert!(matches!(prospect.risks[..], [Risk::TooSmall { needed_workers: Some(7.0..=8.0), .. }]), "{prospect:?}");
}

#[test]
fn a_configured_total_does_not_grow_with_the_replicas_and_a_doubted_one_is_reported() {
    let planned = |rate| plan_one(typical(Workers::Cores), 0.3, &format!("routes: [{{capacity_rate: {rate}}}]"), 4.0);
    let prospect = planned(80).prospect.unwrap();

    assert_eq!((prospect.capacity.value, prospect.replicas_needed), (80.0, None));
    assert!(matches!(prospect.risks[..], [Risk::TooSmall { .. }]), "{prospect:?}");
    assert_eq!((planned(80).doubts.len(), planned(10).doubts.len()), (0, 1));
}
