//! `separatrix model`, but for a mesh's graph.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::support::assert_contains;
use crate::support::recording::{DEMO, DEMO_CONFIG};
use crate::support::scratch::Scratch;
use crate::support::what_if::{answer, ask, assert_within, entry};

#[test]
fn every_example_gives_its_answer_and_its_figure() {
    let scratch = Scratch::new();
    for (command, said, drawn) in [
        ("kingman kingman.yaml", "At ρ = 0.81", "red zone"),
        ("fold fold.yaml", "a backlog of over 0.5774 does not come back", "Trajectories"),
        ("capacity capacity.csv", "Plan for the knee", "jammed"),
        ("cycles cycles.yaml", "orders → stock → pricing → orders", "stock"),
        ("retries retries.yaml", "the retry contract holds", "gateway"),
    ] {
        let text = ask(&format!("model {command} --plot"), &[&scratch.path("plot.svg")]).success();
        assert_contains(&text, said);
        assert_contains(&text, drawn);
        assert_contains(&scratch.read("plot.svg"), &format!(">{drawn}</text>"));
        assert!(!scratch.read("plot.svg").contains("NaN") && answer(&format!("model {command}"), &[]).is_object());
    }
}

#[test]
fn a_refusal_says_why_and_its_status_says_whose_fault_it_is() {
    let scratch = Scratch::new();
    let graph = |yaml| scratch.write("graph.yaml", yaml);
    for (outcome, status, said) in [
        (ask("model kingman --rate 80 --service-time 13ms", &[]), 1, "void at ρ = 1.04"),
        (ask("model kingman --rate 80 --service-time -1ms", &[]), 2, "--service-time: service_time: expected a time"),
        (ask("model fold fold.yaml --load inf", &[]), 2, "--load: load: expected a number"),
        (ask("model fold absent.yaml", &[]), 2, "absent.yaml: cannot be read"),
        (ask("model capacity fold.yaml", &[]), 2, "expected a header"),
        (
            ask("model cycles", &[&graph("{services: [{name: a}], calls: [{from: a, to: b, rate: 1}]}")]),
            2,
            "calls[0]: `b` is not among",
        ),
        (ask("model cycles", &[&graph("services: [{name: a, rate: .nan}]")]), 2, "services[0].rate: expected a number"),
        (ask("model cycles", &[&graph("services: [{name: a, rate: 5, service_time: 1s}]")]), 1, "unknown: a."),
        (ask("model retries retries.yaml --set deadline=", &[]), 3, "cannot be shown to hold: one_deadline"),
        (ask("model retries retries.yaml --set call_budget=1", &[]), 3, "breached: budget"),
    ] {
        assert_eq!(outcome.code, Some(status), "{}", outcome.stderr);
        assert_contains(&outcome.stderr, said);
    }
}

#[test]
fn what_an_answer_says_that_it_assumed_is_what_it_did_assume() {
    for command in [
        "simulate --rate 8 --service-time 60ms --client-timeout 1s --runs 1 --defence none",
        "model kingman --rate 8 --service-time 60ms",
        "model fold --load 0.5",
        "model retries retries.yaml --set logical_requests= --set backlog_slowdown=",
    ] {
        let (mut silent, text) = (answer(command, &[]), ask(command, &[]).success());
        let assumed = silent["assumptions"].take();
        let setting = |one: &serde_json::Value| {
            let [key, value, meaning] = ["key", "value", "meaning"].map(|field| one[field].as_str().unwrap());
            assert!(text.lines().any(|line| line.starts_with(key) && line.ends_with(meaning)), "{key}: {text}");
            format!(" --set {key}={value}")
        };
        let settings: String = assumed.as_array().unwrap().iter().map(setting).collect();
        let mut explicit = answer(&format!("{command}{settings}"), &[]);
        assert_ne!(explicit["assumptions"].take(), assumed);
        assert_eq!(explicit, silent, "{command}");
    }
    assert_contains(&ask("model kingman --rate 80 --service-time 60ms", &[]).failure(1), "assumed: workers 1,");
}

#[test]
fn a_services_name_stays_text() {
    let scratch = Scratch::new();
    let graph =
        scratch.write("graph.yaml", r#"services: [{name: "<script>\e[2J", rate: 5, service_time: 1s, workers: 2}]"#);
    let text = ask("model cycles", &[&graph, "--plot", &scratch.path("plot.svg")]).success();
    assert!(!text.contains('\u{1b}') && !scratch.read("plot.svg").contains(['\u{1b}']));
    assert_contains(&scratch.read("plot.svg"), "&lt;script&gt;");
}

/// The mean flow on Nagel and Schreckenberg's ring, where a stopped car is slow to start.
fn ring_flow(cars: usize, from_one_jam: bool) -> f64 {
    const CELLS: usize = 500;
    const STEPS: usize = 10_000;
    const TOP_SPEED: usize = 5;
    let mut rng = Pcg64Mcg::seed_from_u64(cars as u64);
    let start = |car| if from_one_jam { (car, 0) } else { (car * CELLS / cars, TOP_SPEED) };
    let (mut places, mut speeds): (Vec<usize>, Vec<usize>) = (0..cars).map(start).unzip();
    let mut moved = 0;
    for _ in 0..STEPS {
        for (car, speed) in speeds.iter_mut().enumerate() {
            let gap = (places[(car + 1) % cars] + CELLS - places[car] - 1) % CELLS;
            let brakes = rng.random_bool(if *speed == 0 { 0.75 } else { 1.0 / 64.0 });
            *speed = (*speed + 1).min(TOP_SPEED).min(gap).saturating_sub(brakes.into());
        }
        places.iter_mut().zip(&speeds).for_each(|(place, speed)| *place = (*place + speed) % CELLS);
        moved += speeds.iter().sum::<usize>();
    }
    moved as f64 / (STEPS * CELLS) as f64
}

#[test]
fn a_jam_costs_the_ring_nearly_three_quarters_of_its_capacity() {
    let line = |cars| format!("{0},{1}\n{0},{2}\n", cars as f64 / 500.0, ring_flow(cars, false), ring_flow(cars, true));
    let (table, scratch): (String, _) = ((10..=150).step_by(10).map(line).collect(), Scratch::new());
    let found = answer("model capacity", &[&scratch.write("ring.csv", format!("density,flow\n{table}"))]);
    assert_eq!(found["peak"]["load"], 0.16);
    assert_within(&found["peak"]["throughput"], 0.77..=0.8);
    assert_within(&found["jammed_throughput"], 0.195..=0.225);
    assert_within(&found["capacity_drop_ratio"], 0.71..=0.75);
}

#[test]
fn a_routes_history_shows_its_knee_and_its_jam() {
    let scratch = Scratch::new();
    let source = ["--input", &scratch.write("demo.om", &*DEMO), "--config", DEMO_CONFIG];
    // It serves 200/s at most, and its load creeps from half of that to nine tenths.
    let creep = answer("model capacity --route shop/search", &source);
    assert_within(&creep["knee"]["load"], 130.0..=180.0);
    assert!(creep["capacity_drop_ratio"].is_null());
    assert_within(&answer("model capacity --route shop/checkout", &source)["capacity_drop_ratio"], 0.95..=1.0);
    assert_contains(&ask("model capacity --route shop/catalog", &source).failure(1), "hardly varied");
}

#[test]
fn a_storm_exposes_a_layer_of_retries_that_nobody_declared() {
    let scratch = Scratch::new();
    // The demo's clients make three attempts. The configuration repeats the policy's mistake.
    let config = scratch.write("config.yaml", "routes: [{client_attempts: 1}]");
    let recording = scratch.write("demo.om", &*DEMO);
    let check = |route, attempts: u8| {
        let policy =
            include_str!("../../config/what-if/retries.yaml").replace("attempts: 2", &format!("attempts: {attempts}"));
        let more =
            [&scratch.write("policy.yaml", policy), "--route", route, "--input", &recording, "--config", &config];
        let outcome = ask("model retries --output json --set call_budget=3", &more);
        let found: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_within(&found["observed_attempts"], if route == "shop/checkout" { 2.8..=3.2 } else { 1.0..=1.05 });
        (outcome.code.unwrap(), entry(&found["findings"], "rule", "no_hidden_layer")["sentence"].to_string())
    };
    for (route, attempts, status, said) in [
        ("shop/checkout", 1, 3, "a hidden layer multiplies them"),
        ("shop/checkout", 3, 0, "the policy allows 3"),
        ("shop/catalog", 1, 0, "would not have shown"),
    ] {
        let (code, sentence) = check(route, attempts);
        assert_eq!(code, status, "{sentence}");
        assert_contains(&sentence, said);
    }
}
