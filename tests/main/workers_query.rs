//! One `workers_query` for a whole fleet, answered by a real Prometheus.

use serde_json::Value;

use crate::support::assert_contains;
use crate::support::process::run;
use crate::support::prometheus::Prometheus;
use crate::support::recording::{DEMO, END};
use crate::support::rows::{assert_same, evidence, of_route, range_flags, replay, state, time};
use crate::support::scratch::Scratch;

const CONFIG: &str = "signals: false\nroutes: [{workers_query: '4 * sum by (namespace, service) (ready_replicas)'}]";
const SCALED_AT_MINUTE: i64 = 15;

/// The demo, with replica counts for two of its routes and for a namesake of one of them.
fn fleet(start_seconds: i64) -> String {
    let mut text = DEMO.strip_suffix(END).unwrap().to_owned();
    for (namespace, service, before, after) in
        [("shop", "catalog", 2, 4), ("shop", "search", 5, 5), ("blog", "search", 9, 9)]
    {
        for minute in 0..60 {
            let (replicas, time) =
                (if minute < SCALED_AT_MINUTE { before } else { after }, start_seconds + 60 * minute);
            text += &format!("ready_replicas{{namespace=\"{namespace}\",service=\"{service}\"}} {replicas} {time}\n");
        }
    }
    text + END
}

#[test]
#[ignore = "needs prometheus"]
fn workers_follow_each_routes_own_replicas_and_are_saved() {
    let scratch = Scratch::new();
    let plain = replay(&["--input", &scratch.write("demo.om", &*DEMO)]);
    let ([from, to], start) = (range_flags(&plain), time(&plain[0]));
    let prometheus = Prometheus::holding(&fleet(start));
    let (config, saved) = (scratch.write("config.yaml", CONFIG), scratch.path("saved.om"));
    let rows = replay(&["--config", &config, &from, &to, "--prometheus", &prometheus.url(), "--save", &saved]);

    let at = |route: &str, minute: i64| {
        rows.iter().find(|row| row["route"] == route && time(row) == start + 60 * minute).unwrap()
    };
    // The catalog keeps 3.2 workers busy.
    for (minute, workers, utilization) in [(SCALED_AT_MINUTE - 1, 8.0, 0.4), (SCALED_AT_MINUTE + 1, 16.0, 0.2)] {
        let catalog = at("shop/catalog", minute);
        assert_eq!(catalog["workers"], workers, "{catalog}");
        assert!((catalog["utilization"].as_f64().unwrap() - utilization).abs() < 0.03, "{catalog}");
        assert_eq!(at("shop/search", minute)["workers"], 20.0);
    }
    let unanswered = at("shop/payments", SCALED_AT_MINUTE);
    assert_eq!((state(unanswered), &unanswered["utilization"]), ("healthy", &Value::Null));
    assert_contains(evidence(unanswered, "workers_unknown"), "workers_query");

    assert_same(&replay(&["--config", &config, &from, &to, "--input", &saved]), &rows);
}

#[test]
#[ignore = "needs prometheus"]
fn an_invalid_query_costs_only_utilization() {
    let (scratch, prometheus) = (Scratch::new(), Prometheus::holding(&DEMO));
    let plain = replay(&["--input", &scratch.write("demo.om", &*DEMO)]);
    let ([from, to], url) = (range_flags(&plain), prometheus.url());
    let config = scratch.write("config.yaml", "routes: [{workers_query: 'sum by ('}]");
    let args = ["--config", &config, &from, &to, "--prometheus", &url];

    let rows = replay(&args);
    assert!(rows.iter().all(|row| row["estimates"]["workers"]["provenance"] != "configured"));
    assert_contains(evidence(of_route(&rows, "shop/catalog").last().unwrap(), "workers_unknown"), "workers_query");
    let without_evidence = |mut rows: Vec<Value>| {
        rows.iter_mut().for_each(|row| row["evidence"] = Value::Null);
        rows
    };
    assert_same(&without_evidence(rows), &without_evidence(plain));

    let log = run(&[&["replay"], &args[..]].concat()).stderr;
    assert_eq!(log.matches("workers_query \"sum by (\" failed").count(), 1, "{log}");
    assert_contains(&log, "parse error");
}
