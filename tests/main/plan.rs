//! `plan`, and the capacity that it rests on.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::clients::Clients;
use crate::support::daemon::Daemon;
use crate::support::haproxy::Haproxy;
use crate::support::postgres::PooledService;
use crate::support::process::run;
use crate::support::prometheus::Prometheus;
use crate::support::recording::{self, DEMO, DEMO_CONFIG, HOSTILE_NAME};
use crate::support::rows::{parse, range_flags, replay};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_for};
use crate::support::{assert_contains, http};

fn plan(flags: &[&str]) -> Vec<Value> {
    parse(&run(&[&["plan", "--config", DEMO_CONFIG, "--growth=3", "--output=jsonl"], flags].concat()).success())
}

#[track_caller]
fn assert_within(found: &Value, expected: f64, share: f64) {
    assert!(found.as_f64().is_some_and(|found| (found / expected - 1.0).abs() <= share), "{found}, not {expected}");
}

#[test]
fn it_says_what_breaks_first_and_what_to_set() {
    let scratch = Scratch::new();
    let (demo, report) = (scratch.write("demo.om", &*DEMO), scratch.path("plan.html"));
    let lines = plan(&["--input", &demo]);
    assert_eq!((&lines[0]["route"], &lines[0]["bottleneck"]), (&"shop/search".into(), &"connection_pool".into()));
    // 16 connections that are held for 80 ms, and a load that creeps up to 0.9 for a moment.
    assert_within(&lines[0]["capacity_rate"], 200.0, 0.05);
    assert_within(&lines[0]["peak_rate"], 170.0, 0.06);

    let checked = run(&["plan", "--input", &demo, "--growth=3x", "--check", "--report", &report]);
    assert_eq!(checked.code, Some(3), "{}", checked.stderr);
    assert_contains(&checked.stdout, "shop/search on edge\n  Raise its replicas from 4 to 1");
    assert_contains(&checked.stdout, "would not survive losing its cache");
    assert_contains(&scratch.read("plan.html"), "Raise its replicas from 4 to 1");
    let roomy = run(&["plan", "--input", &demo, "--growth=1.5", "--check", "--route=shop/catalog"]).success();
    assert_contains(&roomy, "none of 1 route falls short");
}

#[test]
fn a_check_with_no_capacity_to_check_does_not_pass_and_names_stay_text() {
    let scratch = Scratch::new();
    let (input, report) = (scratch.write("bare.om", recording::calm(HOSTILE_NAME)), scratch.path("plan.html"));
    let outcome = run(&["plan", "--input", &input, "--check", "--report", &report]);

    assert_eq!(outcome.code, Some(1), "{}", outcome.stderr);
    assert_contains(&outcome.stdout, "no metrics of its workload are found");
    assert!(!outcome.stdout.contains('\u{1b}') && !scratch.read("plan.html").contains("<b>"));
    assert_contains(&run(&["plan", "--input", &input, "--growth=300%"]).failure(2), "expected a factor");
    assert_contains(&run(&["plan", "--input", &input, "--route=cart"]).failure(1), "must match a whole name");
}

#[test]
#[ignore = "needs prometheus"]
fn the_stores_sums_give_the_files_plan() {
    let (scratch, prometheus) = (Scratch::new(), Prometheus::holding(&DEMO));
    let demo = scratch.write("demo.om", &*DEMO);
    let [from, to] = range_flags(&replay(&["--input", &demo]));
    let (by_file, by_store) =
        (plan(&["--input", &demo, &from, &to]), plan(&["--prometheus", &prometheus.url(), &from, &to]));

    let week = run(&["plan", "--prometheus", &prometheus.url()]).success();
    let start = week.split("five minutes from ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(unix_seconds() - start.parse::<jiff::Timestamp>().unwrap().as_second() < 7200, "an hour is all there is");
    assert!(!week.contains("shares its capacity"), "{week}");
    assert_eq!(by_file.len(), by_store.len());
    for expected in &by_file {
        let found = by_store.iter().find(|line| line["route"] == expected["route"]).unwrap();
        assert_eq!(
            (&found["capacity_rate"], &found["bottleneck"]),
            (&expected["capacity_rate"], &expected["bottleneck"])
        );
        assert_within(&found["peak_rate"], expected["peak_rate"].as_f64().unwrap(), 0.02);
    }
}

#[test]
#[ignore = "needs postgres and haproxy"]
fn the_capacity_that_is_inferred_at_low_load_is_what_a_load_test_finds() {
    const RATE: u32 = 30;
    let (scratch, service) = (Scratch::new(), PooledService::start(4));
    let haproxy = Haproxy::start("orders", service.server.address);
    let clients = Clients::start(haproxy.traffic, RATE, Duration::from_secs(5), 1);
    let pages =
        [format!("edge=http://{}/metrics", haproxy.metrics), format!("orders={}/metrics", service.server.url())];
    let config = scratch.write("config.yaml", "step: 1s\nwindow: 40s\nscrape: {interval: 1s}");
    let daemon = Daemon::start(&["run", "--config", &config, "--scrape", &pages[0], &pages[1]]);
    let row = wait_for("a capacity", || daemon.row("orders").filter(|row| row["capacity_rate"].is_number()));
    drop(clients);

    let (started, gateway) = (Instant::now(), haproxy.traffic);
    let press = move || (0..40).filter(|_| http::answers_ok(gateway, "/")).count();
    let served: usize = [(); 16].map(|()| std::thread::spawn(press)).into_iter().map(|one| one.join().unwrap()).sum();
    let found_rate = served as f64 / started.elapsed().as_secs_f64();
    println!("inferred {}/s at {RATE}/s; the load test found {found_rate:.1}/s", row["capacity_rate"]);

    assert!(f64::from(RATE) < found_rate / 2.0, "{found_rate}");
    assert_eq!(row["bottleneck"], "connection_pool");
    assert_within(&row["capacity_rate"], found_rate, 0.15);
}
