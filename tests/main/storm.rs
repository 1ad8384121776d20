//! A real retry storm through a real HAProxy: watched through Prometheus and directly, paged for, and then replayed.

use std::net::SocketAddr;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

use crate::rate_limits::{advised_limit, assert_haproxy_limits};
use crate::rules::alerting_in_haste;
use crate::support::alertmanager::Alertmanager;
use crate::support::assert_contains;
use crate::support::backend::Backend;
use crate::support::clients::Clients;
use crate::support::daemon::Daemon;
use crate::support::haproxy::Haproxy;
use crate::support::http::free_address;
use crate::support::process::{Process, separatrix};
use crate::support::prometheus::{assert_promtool_accepts, scrape_job};
use crate::support::rows::{self, evidence, range_flags, replay, state, story, time};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_for, wait_until};

const ROUTE: &str = "orders";
const PAGE: &str = "SeparatrixSustainingFailure";

/// The backend serves 80/s, and a full queue is 3 s long.
const WORKERS: usize = 4;
const SERVICE_TIME: Duration = Duration::from_millis(50);
const QUEUE_LIMIT: usize = 240;

/// Half the capacity, and twice it with retries: both calm and storm are stable.
const FRESH_RATE: u32 = 40;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(1);
const CLIENT_ATTEMPTS: u32 = 4;
/// Half the capacity even with retries.
const SHED_RATE: u32 = 10;

const SLOWDOWN: u32 = 10;
/// The storm must outlast its trigger by several times what a full queue would need to drain.
const STORM_SECONDS: i64 = 20;
const STEP_SECONDS: i64 = 1;

fn config() -> String {
    format!(
        "step: {STEP_SECONDS}s\n\
         window: 40s\n\
         prometheus: {{delay: 2s}}\n\
         routes: [{{workers: {WORKERS}, client_timeout: {CLIENT_TIMEOUT:?}, client_attempts: {CLIENT_ATTEMPTS}}}, \
                  {{labels: {{team: payments}}}}]\n"
    )
}

/// A daemon, and each row that it has been seen to serve.
struct Witness {
    daemon: Daemon,
    rows: Vec<Value>,
}

impl Witness {
    fn start(address: SocketAddr, config: &str, source: [&str; 2]) -> Self {
        let mut command = separatrix(&["run", "--config", config, "--listen", &address.to_string()]);
        Self { daemon: Daemon::once_ready(Process::start(command.args(source))), rows: Vec::new() }
    }

    fn look(&mut self) {
        let row = self.daemon.row(ROUTE);
        self.rows.extend(row.filter(|row| self.rows.last().is_none_or(|last| time(last) < time(row))));
    }
}

/// Whether it holds for every witness's newest row.
fn all_see(witnesses: &mut [Witness], holds: impl Fn(&Value) -> bool) -> bool {
    witnesses.iter_mut().for_each(Witness::look);
    witnesses.iter().all(|witness| witness.rows.last().is_some_and(&holds))
}

#[track_caller]
fn wait_for_state(witnesses: &mut [Witness], wanted: &str) {
    wait_until(wanted, || all_see(witnesses, |row| state(row) == wanted));
}

#[test]
#[ignore = "needs haproxy, prometheus and alertmanager"]
fn a_storm_is_named_after_its_trigger_has_gone_and_ends_with_shedding() {
    let scratch = Scratch::new();
    let config = scratch.write("config.yaml", config());
    let backend = Backend::start(WORKERS, SERVICE_TIME, QUEUE_LIMIT);
    let haproxy = Haproxy::start(ROUTE, backend.address());
    let (alertmanager, replicas) = (Alertmanager::start(), [free_address(), free_address()]);
    let jobs = [scrape_job("edge", &[haproxy.metrics]), scrape_job("separatrix", &replicas)];
    let prometheus = alerting_in_haste(&jobs, alertmanager.address, &scratch);
    let clients = Clients::start(haproxy.traffic, FRESH_RATE, CLIENT_TIMEOUT, CLIENT_ATTEMPTS);
    let mut witnesses = [
        Witness::start(replicas[0], &config, ["--prometheus", &prometheus.url()]),
        Witness::start(replicas[1], &config, ["--scrape", &format!("edge=http://{}/metrics", haproxy.metrics)]),
    ];
    wait_for_state(&mut witnesses, "healthy");
    assert_eq!(alertmanager.notifications(PAGE), [Value::Null; 0]);

    let triggered_at = unix_seconds();
    backend.set_slowdown(SLOWDOWN);
    wait_until("a client to give up", || {
        witnesses.iter_mut().for_each(Witness::look);
        clients.gave_up() > 0
    });
    backend.set_slowdown(1);

    let (well_at, served_before) = (unix_seconds(), clients.served());
    wait_for_state(&mut witnesses, "sustaining_failure");
    wait_until("the trigger to be long gone", || all_see(&mut witnesses, |row| time(row) >= well_at + STORM_SECONDS));
    assert!(clients.served() - served_before < FRESH_RATE, "clients are being served, so this is no storm");
    witnesses.iter().for_each(assert_names_the_storm);
    let limit = advised_limit(&witnesses[0].daemon, ROUTE);
    assert_says_what_to_do(&wait_for("the page", || alertmanager.notifications(PAGE).into_iter().next()));

    clients.set_fresh_rate(SHED_RATE);
    wait_for_state(&mut witnesses, "recovering");
    wait_until("the rules to see the recovery", || {
        witnesses.iter_mut().for_each(Witness::look);
        prometheus.query("min_over_time(separatrix_route_state{state='recovering'}[4s]) == 1").len() == replicas.len()
    });
    assert_eq!(prometheus.query(&format!("ALERTS{{alertname='{PAGE}', alertstate='firing'}}")).len(), 1);
    assert_eq!(page_story(&alertmanager), ["firing"]);
    clients.set_fresh_rate(FRESH_RATE);
    wait_for_state(&mut witnesses, "healthy");
    wait_until("the page to resolve", || page_story(&alertmanager).len() > 1);
    drop(clients);
    assert_haproxy_limits(ROUTE, limit);

    let [live, _] = witnesses.map(|Witness { daemon, rows }| {
        assert_tells_the_story(&rows, triggered_at);
        assert_logs_the_storm(&daemon.terminate());
        rows
    });

    let ([from, to], saved) = (range_flags(&live), scratch.path("storm.om"));
    let replayed = replay(&["--config", &config, &from, &to, "--prometheus", &prometheus.url(), "--save", &saved]);
    rows::assert_same(&replay(&["--config", &config, &from, &to, "--input", &saved]), &replayed);
    assert_tells_the_story(&replayed, triggered_at);
    assert_agree_within_a_step(&live, &replayed);
    assert_eq!(page_story(&alertmanager), ["firing", "resolved"]);

    let long_after = replayed.iter().filter(|row| time(row) >= well_at + STORM_SECONDS / 2);
    for row in long_after.filter(|row| state(row) == "sustaining_failure") {
        assert_ne!(row["trigger"], "ongoing", "the slowdown ended {} s before {row}", time(row) - well_at);
    }
}

fn assert_names_the_storm(Witness { daemon, rows }: &Witness) {
    let row = rows.last().unwrap();
    assert_eq!((state(row), &row["gateway"]), ("sustaining_failure", &"edge".into()), "{row}");
    assert_contains(evidence(row, "retry_loop"), "Retries turn");
    // HAProxy counts twice as many 2xx as in the calm.
    assert!(row["goodput_rate"].as_f64().unwrap() < f64::from(FRESH_RATE) / 2.0, "{row}");
    assert!(row["amplification"].as_f64().unwrap() > 2.0, "{row}");
    let capacity_rate = WORKERS as f64 / SERVICE_TIME.as_secs_f64();
    assert!(row["admit_rate"].as_f64().unwrap() < capacity_rate, "this limit would not drain the queue: {row}");

    assert_eq!(daemon.value("separatrix_route_state", &[("route", ROUTE), ("state", "sustaining_failure")]), 1.0);
    assert_eq!(daemon.value("separatrix_gateway_state", &[("gateway", "edge"), ("state", "sustaining_failure")]), 1.0);
    assert_promtool_accepts(&daemon.page("/metrics"));
}

fn page_story(alertmanager: &Alertmanager) -> Vec<Value> {
    alertmanager.notifications(PAGE).iter().map(|page| page["status"].clone()).collect()
}

fn assert_says_what_to_do(page: &Value) {
    let labels =
        json!({"alertname": PAGE, "severity": "critical", "gateway": "edge", "route": ROUTE, "team": "payments"});
    assert_eq!(page["labels"], labels);
    let annotation = |name: &str| page["annotations"][name].as_str().unwrap();
    for figure in ["Attempts: ", "Goodput: ", "Capacity: ", "^Admit at most "] {
        let is_given = Regex::new(&format!("{figure}[0-9.]+/s")).unwrap().is_match(annotation("description"));
        assert!(is_given, "no {figure:?} in {page}");
    }
    assert_contains(annotation("page_url"), "/?scope=&gateway=edge&route=orders");
}

fn assert_tells_the_story(rows: &[Value], triggered_at: i64) {
    let whole = story(rows);
    let storm_starts = rows.iter().position(|row| state(row) == "sustaining_failure").expect("a storm");
    let (before, after) = rows.split_at(storm_starts);
    assert!(story(before).contains(&"healthy"), "{whole:?}");
    assert!(time(&after[0]) > triggered_at, "a storm before its trigger: {}", after[0]);
    assert_eq!(story(after), ["sustaining_failure", "recovering", "healthy"], "{whole:?}");
}

fn assert_logs_the_storm(log: &str) {
    let change = log.lines().find(|line| line.contains("-> sustaining_failure")).expect(log);
    for part in ["WARN", "orders on edge", "Retries turn", "To drain the queue"] {
        assert_contains(change, part);
    }
    assert_contains(log, "recovering -> healthy");
}

fn assert_agree_within_a_step(live: &[Value], replayed: &[Value]) {
    for row in live {
        let near = replayed.iter().filter(|other| (time(other) - time(row)).abs() <= STEP_SECONDS);
        let states: Vec<_> = near.map(state).collect();
        assert!(states.contains(&state(row)), "the replay has {states:?} around the live row {row}");
    }
}
