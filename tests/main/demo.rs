//! `demo`, and through it what every daemon serves.

use crate::support::daemon::Daemon;
use crate::support::process::{Process, separatrix};
use crate::support::prometheus::assert_promtool_accepts;
use crate::support::rows::state;
use crate::support::{assert_contains, http};

const VERDICTS: [(&str, &str); 7] = [
    ("shop/accounts", "sustaining_failure"),
    ("shop/checkout", "sustaining_failure"),
    ("shop/prices", "sustaining_failure"),
    ("shop/payments", "degraded"),
    ("shop/shipping", "degraded"),
    ("shop/search", "near_separatrix"),
    ("shop/catalog", "healthy"),
];
const STATES: [&str; 6] = ["healthy", "near_separatrix", "sustaining_failure", "degraded", "recovering", "unknown"];

/// The names that users may rely on.
const FIELDS: [&str; 10] =
    ["time", "gateway", "route", "state", "scope", "route_namespace", "pool", "labels", "state_since", "trigger"];
const FIGURES: [&str; 17] = [
    "arrival_rate",
    "goodput_rate",
    "capacity_rate",
    "interarrival_seconds",
    "min_interarrival_seconds",
    "service_time_seconds",
    "arrival_scv",
    "service_scv",
    "utilization",
    "queue_wait_seconds",
    "latency_variance",
    "latency_autocorrelation",
    "amplification",
    "admit_ratio",
    "admit_rate",
    "admit_rate_per_instance",
    "hold_seconds",
];

#[test]
fn prints_its_verdicts_worst_first_and_stops_on_ctrl_c() {
    let mut daemon = Daemon::start(&["demo"]);
    daemon.process.wait_for("the opening", |process| process.stdout().contains("Ctrl-C").then_some(()));
    let printed = daemon.process.stop("INT").success();
    let table =
        printed.lines().skip_while(|line| !line.starts_with("ROUTE")).skip(1).take_while(|line| !line.is_empty());
    let shown: Vec<_> =
        table.map(|line| line.split_whitespace().collect::<Vec<_>>()).map(|cells| (cells[0], cells[2])).collect();
    assert_eq!(shown, VERDICTS, "{printed}");
    assert_contains(&printed, "Retries turn");
    assert_contains(&printed, "To drain the queue, admit");
}

#[test]
fn the_api_serves_every_field() {
    let daemon = Daemon::start(&["demo"]);
    let rows = VERDICTS.map(|(route, _)| daemon.row(route).unwrap());
    for (row, (_, verdict)) in rows.iter().zip(VERDICTS) {
        assert_eq!(state(row), verdict, "{row}");
        for field in FIELDS.iter().chain(&FIGURES) {
            assert!(row.get(field).is_some(), "no {field} in {row}");
        }
        let evidence = &row["evidence"][0];
        assert!(evidence["id"].is_string() && evidence["sentence"].is_string(), "{row}");
        assert!(evidence.get("observed").is_some() && evidence.get("threshold").is_some(), "{row}");
    }
    for figure in FIGURES {
        assert!(rows.iter().any(|row| row[figure].is_number()), "no route has a {figure}");
    }
    let mechanisms = ["ejection", "client_retries", "cold_cache", "outage", "slow_backend"];
    for (row, mechanism) in rows.iter().zip(mechanisms) {
        assert_eq!((&row["mechanism"], &row["certainty"]), (&mechanism.into(), &"confirmed".into()), "{row}");
    }
    let [_, storm, .., calm] = &rows;
    assert_eq!(
        (&calm["bottleneck"], calm["utilization"].as_f64().map(|it| (10.0 * it).round())),
        (&"cpu".into(), Some(4.0))
    );
    assert_eq!(storm["trigger"], "ended");
    assert!(storm["queue_wait_seconds"].is_null(), "the formula does not apply in a storm: {storm}");
    assert!(calm["trigger"].is_null() && calm["admit_ratio"].is_null(), "{calm}");
    assert_eq!(daemon.verdicts()["gateways"][0]["state"], "sustaining_failure");
}

#[test]
fn metrics_have_exactly_one_state_and_only_known_figures() {
    let daemon = Daemon::start(&["demo"]);
    for state in STATES {
        for (route, verdict) in VERDICTS {
            let labels = [("gateway", "edge"), ("route", route), ("route_namespace", "shop"), ("state", state)];
            assert_eq!(daemon.value("separatrix_route_state", &labels), f64::from(state == verdict), "{labels:?}");
        }
        let labels = [("gateway", "edge"), ("state", state)];
        assert_eq!(daemon.value("separatrix_gateway_state", &labels), f64::from(state == "sustaining_failure"));
        let routes = VERDICTS.iter().filter(|(_, verdict)| *verdict == state).count();
        assert_eq!(daemon.value("separatrix_gateway_routes", &labels), routes as f64, "{state}");
    }
    for figure in FIGURES {
        assert_ne!(daemon.samples(&format!("separatrix_route_{figure}")), [], "{figure}");
    }
    let advised = daemon.samples("separatrix_route_admit_ratio");
    assert!(!advised.iter().any(|(labels, _)| labels.contains("shop/catalog")), "{advised:?}");
    for line in daemon.page("/metrics").lines().filter(|line| !line.starts_with('#')) {
        assert!(line.rsplit(' ').next().unwrap().parse().is_ok_and(f64::is_finite), "{line}");
    }
}

#[test]
#[ignore = "needs promtool"]
fn metrics_follow_prometheus_conventions() {
    assert_promtool_accepts(&Daemon::start(&["demo"]).page("/metrics"));
}

#[test]
fn serves_its_probes_with_nobody_reading_its_output() {
    let daemon = Daemon::once_ready(Process::start_with_closed_stdout(&mut separatrix(&["demo", Daemon::LISTEN])));
    assert_eq!(daemon.page("/-/healthy"), "healthy\n");
    assert_eq!(daemon.page("/-/ready"), "ready\n");
    assert_eq!(http::get(daemon.address, "/api/v1/nothing").unwrap().status, 404);
    let log = daemon.terminate();
    assert!(log.lines().all(|line| line.contains(" INFO ")), "{log}");
}
