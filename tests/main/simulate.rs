//! `separatrix simulate`

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::Value;

use crate::support::assert_contains;
use crate::support::prometheus::Prometheus;
use crate::support::recording::{DEMO, DEMO_CONFIG, HOSTILE_NAME, Traffic, calm, generate};
use crate::support::scratch::Scratch;
use crate::support::time::unix_seconds;
use crate::support::what_if::{answer, ask, assert_within, entry, number};

fn defence<'a>(answer: &'a Value, name: &str) -> &'a Value {
    entry(&answer["defences"], "name", name)
}

#[test]
fn reproduces_the_published_table_of_defences() {
    let table = answer("simulate lindley.yaml", &[]);
    let [none, backoff, shedding] = ["none", "backoff", "shedding"].map(|name| defence(&table, name));
    assert_eq!([none, backoff, shedding].map(|one| number(&one["recovery_share"])), [0.0, 1.0, 1.0]);
    assert_within(&none["tail_attempt_rate"], 81.0..=85.0);
    assert_within(&none["tail_goodput_ratio"], 0.0..=0.01);
    assert_within(&backoff["abandoned_requests"], 40.0..=65.0);
    assert_within(&backoff["median_recovery_seconds"], 0.5..=1.5);
    assert_within(&shedding["median_recovery_seconds"], 0.0..=0.2);
    [backoff, shedding].iter().for_each(|one| assert_within(&one["tail_goodput_ratio"], 0.99..=1.0));
}

#[test]
fn the_cost_of_dropping_decides_it() {
    let sweep = answer("simulate lindley.yaml --defence none --sweep backend.drop_cost=0s..20ms:5", &[]);
    for (step, shares) in [1.0..=1.0, 1.0..=1.0, 1.0..=1.0, 0.0..=0.2, 0.0..=0.0].into_iter().enumerate() {
        assert_within(&sweep["results"][step]["recovery_share"], shares);
    }
    // The fluid edge is (1 − p) E[T] = 12 ms, and luck lets a little more through.
    let edge =
        &answer("simulate lindley.yaml --defence none --find-edge backend.drop_cost=0s..20ms", &[])["results"][0];
    assert_within(&edge["recovers_at"], 0.012..=0.0145);
}

#[test]
fn with_poisson_arrivals_it_needs_no_fault_and_shedding_has_a_price() {
    let table = answer("simulate lindley.yaml --set clients.arrival_scv=1 --set trigger.lasts=0", &[]);
    assert_eq!(defence(&table, "none")["recovery_share"], 0.0);
    assert_within(&defence(&table, "shedding")["calm_goodput_ratio"], 0.6..=0.95);
}

#[test]
fn the_smallest_stall_that_sustains_is_the_fluid_models() {
    // At half load and with four attempts, that is one and a half timeouts.
    let question = "simulate --rate 200 --service-time 20ms --workers 8 --client-timeout 1s --client-attempts 4 --runs 10 \
                    --set watch_for=1m --set trigger.at=5s --defence one-retry,retry-budget --find-edge trigger.lasts=0s..8s";
    let edges = &answer(question, &[])["results"];
    assert_within(&entry(edges, "name", "none")["sustains_at"], 1.4..=1.65);
    assert_eq!(entry(edges, "name", "retry-budget")["sustains_at"], Value::Null);
}

#[test]
fn recovery_is_back_to_its_own_calm_and_leaves_no_backlog() {
    let said = |flags: &str| {
        ask(&format!("simulate simulate.yaml --runs 3 --defence none {flags}"), &[]).success().replace('\n', " ")
    };
    // One attempt in seven times out on its service alone, and is retried.
    assert_contains(&said("--client-timeout 120ms --set backend.drop_cost=0s --growth 0.5"), "it recovers");
    let long_queue = "--set backend.queue_limit=100000";
    assert_contains(&said(&format!("{long_queue} --client-timeout 1h --growth 2.1")), "stays down");
    assert_contains(
        &said(&format!("{long_queue} --client-attempts 1 --stall 150s")),
        "only a backlog that outlasts watch_for",
    );
}

#[test]
fn threads_change_nothing_and_the_seed_does() {
    let with = |flags| {
        ask(&format!("simulate simulate.yaml --runs 7 --set watch_for=1m --output json {flags}"), &[]).success()
    };
    let alone = with("--threads 1");
    assert!(alone == with("--threads 3") && alone == with("--threads 64"));
    assert_ne!(alone, with("--seed 2"));
}

#[test]
fn a_surge_tips_a_backend_that_a_backlog_slows_even_with_no_retries() {
    let question = "simulate simulate.yaml --runs 5 --defence none --client-attempts 1 --set trigger.load=3";
    let share = |more| number(&answer(question, more)["defences"][0]["recovery_share"]);
    assert_eq!([share(&[]), share(&["--set=backend.backlog_slowdown=2"])], [1.0, 0.0]);
}

#[test]
fn a_measured_route_gives_its_parameters_its_ranking_and_its_setting() {
    let scratch = Scratch::new();
    let (recording, plot) = (scratch.write("demo.om", &*DEMO), scratch.path("plot.svg"));
    let question = "simulate --route shop/checkout --growth 1.2 --stall 10s --runs 10";
    let source = ["--input", &recording, "--config", DEMO_CONFIG];
    let found = answer(question, &source);
    let parameter = |key| entry(&found["parameters"], "key", key);
    // The demo's own: 60% of 8 workers at 60 ms, with Poisson arrivals. Its storm must not show in them.
    assert_within(&parameter("rate")["value"], 77.0..=83.0);
    assert_within(&parameter("backend.service_time")["value"], 0.058..=0.062);
    assert_within(&parameter("clients.arrival_scv")["value"], 0.6..=1.5);
    let origins = ["rate", "backend.service_time", "backend.workers", "backend.queue_limit"]
        .map(|key| &parameter(key)["provenance"]);
    assert_eq!(origins, ["measured", "inferred", "inferred", "assumed"]);
    assert_eq!([&found["defences"][0], defence(&found, "none")].map(|one| number(&one["recovery_share"])), [1.0, 0.0]);

    let text = ask(&format!("{question} --defence in-flight-limit --plot {plot}"), &source).success();
    assert_contains(&text, "each of 2 instances of ingress-nginx");
    assert_contains(&text, "\"~^shop/checkout$\" all;");
    assert_contains(&scratch.read("plot.svg"), ">in-flight-limit</text>");
}

#[test]
fn what_a_route_does_not_show_is_asked_for_and_its_name_stays_text() {
    let scratch = Scratch::new();
    let (recording, route) = (scratch.write("calm.om", calm(HOSTILE_NAME)), format!("shop/{HOSTILE_NAME}"));
    let source = ["--input", &recording, "--route", &route];
    assert_contains(
        &ask("simulate", &source).failure(1),
        "give --workers N --client-timeout DURATION --client-attempts N",
    );
    let text = ask("simulate --workers 8 --client-timeout 1s --client-attempts 3 --runs 1", &source).success();
    assert!(
        text.contains("backend.workers       8")
            && !text.contains(['\u{1b}', '\u{202e}'])
            && !text.contains("\nFORGED"),
        "{text}"
    );
    assert_contains(&ask("simulate --route shop/typo --input", &[&recording]).failure(1), "no route named shop/typo");
}

#[test]
fn nonsense_is_refused_by_name() {
    for (flags, named) in [
        ("--stall -5s", "--stall: trigger.lasts: expected a time"),
        ("--service-time 25", "backend.service_time: expected a time with its unit"),
        ("--rate NaN", "--rate: rate: expected a number above 0"),
        ("--workers 2.5", "backend.workers: expected a whole number"),
        ("--set clients.retry_share=1.5", "clients.retry_share: expected a share"),
        ("--set backend.wokers=2", "did you mean `workers`?"),
        ("--set guards.codel.target=1s", "interval"),
        ("--sweep clients.timout=1s,2s", "did you mean `timeout`?"),
        ("--find-edge growth=-1..2", "--find-edge: growth"),
        ("--defence prayer", "`prayer` is unknown"),
        ("--rate 1e8", "this could take"),
        ("--rate 1e5 --client-timeout 5m --runs 1", "could be in memory"),
        ("--rate 0.01", "watch_for: too few requests"),
        ("--input absent.om", "--route NAME"),
    ] {
        assert_contains(&ask(&format!("simulate simulate.yaml {flags}"), &[]).failure(2), named);
    }
    assert_contains(&ask("simulate", &[]).failure(2), "--service-time");
}

/// The storms of four real gateways, each foreseen from the calm before it, and the same trigger with no retries.
#[test]
fn calibrated_on_calm_it_foresees_the_recorded_storms() {
    for (recording, route, workers, slowdown, lasts) in [
        ("caddy", "profile.lab.test", 2, 3.0, 40),
        ("envoy", "search", 5, 3.5, 35),
        ("haproxy", "search", 3, 4.0, 30),
        ("traefik", "orders@file", 4, 3.5, 35),
    ] {
        let file = format!("{}/tests/presets/fixtures/{recording}-storm.om.gz", env!("CARGO_MANIFEST_DIR"));
        let rows = crate::support::rows::replay(&["--input", &file]);
        let calm_until = crate::support::rows::time(&rows[0]) + 435;
        let share = |attempts| {
            let question = format!(
                "simulate --route {route} --to {calm_until} --workers {workers} --client-timeout 1s --client-attempts {attempts} \
                 --set trigger.slowdown={slowdown} --set trigger.lasts={lasts}s --defence none --runs 10"
            );
            number(&answer(&question, &["--input", &file])["defences"][0]["recovery_share"])
        };
        assert_eq!([share(4), share(1)], [0.0, 1.0], "{recording}");
    }
}

#[test]
#[ignore = "needs prometheus"]
fn a_live_route_is_measured_from_the_calm_before_its_storm() {
    let now = unix_seconds();
    let traffic = |time| if time < now - 600 { Traffic::CALM } else { Traffic::STORM };
    let prometheus = Prometheus::holding(&generate("cart", now - 3600..now + 900, 15, traffic));
    let question =
        "simulate --route shop/cart --workers 8 --client-timeout 1.5s --client-attempts 3 --defence none --runs 3";
    let found = answer(question, &["--prometheus", &prometheus.url()]);
    assert_within(&entry(&found["parameters"], "key", "rate")["value"], 79.0..=81.0);
    assert_eq!(found["defences"][0]["recovery_share"], 0.0);
}

#[test]
fn a_large_route_is_not_saved_by_the_queue_that_was_assumed() {
    let question = "simulate --rate 4000 --workers 400 --service-time 60ms --client-timeout 1.5s --client-attempts 3 \
                    --runs 1 --defence none --set trigger.at=1s --set watch_for=20s";
    let found = answer(question, &[]);
    assert_eq!(found["defences"][0]["recovery_share"], 0.0);
    assert_eq!(entry(&found["assumptions"], "key", "backend.queue_limit")["value"], "50000");
}

#[test]
fn clients_that_retry_a_429_make_more_attempts() {
    let question = "simulate simulate.yaml --runs 1 --defence none --stall 0s --set guards.rate_limit=40";
    let attempts = |more| answer(question, more)["defences"][0]["tail_attempt_rate"].clone();
    assert_within(&attempts(&[]), 80.0..=88.0);
    // Of 84/s, 40/s get through. That is 172/s if all do so at once, and 206/s if every attempt has the same chance.
    assert_within(&attempts(&["--set=clients.retry_rate_limited=true"]), 172.0..=206.0);
}

#[test]
fn an_edge_is_where_set_finds_it_whatever_is_varied_and_whatever_the_defence() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let ranges = [
        ("backend.workers", "1..40", ""),
        ("growth", "0.2..3", ""),
        ("trigger.lasts", "0s..20s", "s"),
        ("clients.timeout", "200ms..20s", "s"),
        ("backend.service_time", "10ms..300ms", "s"),
        ("guards.max_in_flight", "1..5000", ""),
    ];
    let mut brackets = 0;
    for (key, range, unit) in ranges {
        let question = format!(
            "simulate --rate {} --workers 4 --service-time 100ms --client-timeout 1s --client-attempts {} --stall 5s \
             --runs 3 --seed {} --set trigger.at=10s --set watch_for=1m --defence one-retry,rate-limit",
            rng.random_range(20..32),
            rng.random_range(3..6),
            rng.random::<u16>(),
        );
        for edge in answer(&question, &["--find-edge", &format!("{key}={range}")])["results"].as_array().unwrap() {
            brackets += usize::from(edge["recovers_at"].is_number() && edge["sustains_at"].is_number());
            for side in ["recovers_at", "sustains_at"].into_iter().filter(|side| edge[side].is_number()) {
                let again = answer(&question, &["--set", &format!("{key}={}{unit}", edge[side])]);
                let share = number(&defence(&again, edge["name"].as_str().unwrap())["recovery_share"]);
                assert_eq!(share > 0.5, side == "recovers_at", "{question}: {key}, {edge}");
            }
        }
    }
    assert!(brackets >= 2 * ranges.len(), "{brackets}");
}
