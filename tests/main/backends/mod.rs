//! The same verdicts from every store. Prometheus and VictoriaMetrics are real; Thanos and Mimir are played by a
//! real Prometheus behind a proxy that acts as their documentation says.

mod mocked;
mod native;
mod prometheus3;
mod replicas;
mod victoria;

use serde_json::Value;

use crate::support::prometheus::Prometheus;
use crate::support::recording::{DEMO, DEMO_CONFIG};
use crate::support::rows::{assert_same, range_flags, replay, state};
use crate::support::scratch::Scratch;

const SUMMED: &str = "prometheus: {max_raw_histograms: 0}";

/// The demo's rows, with its configuration and `more`.
#[track_caller]
fn demo_rows(source: &[&str], more: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    let config = scratch.write("config.yaml", std::fs::read_to_string(DEMO_CONFIG).unwrap() + more);
    replay(&[source, &["--config", &config]].concat())
}

/// The rows that the file gives, and those that the store at `url` does.
#[track_caller]
fn both_rows(url: &str, config: &str) -> [Vec<Value>; 2] {
    let scratch = Scratch::new();
    let expected = demo_rows(&["--input", &scratch.write("demo.om", &*DEMO)], "");
    let [from, to] = range_flags(&expected);
    [expected, demo_rows(&["--prometheus", url, &from, &to], config)]
}

#[track_caller]
fn assert_gives_the_files_rows(url: &str, config: &str) {
    let [expected, found] = both_rows(url, config);
    assert_same(&found, &expected);
}

/// Only the shape of latency, and so the time of an early warning, may differ.
#[track_caller]
fn assert_sums_serve_as_well(url: &str) {
    let [expected, found] = both_rows(url, SUMMED);
    assert_eq!(found.len(), expected.len());
    let kind = |row| state(row).replace("near_separatrix", "healthy");
    let mut errors = Vec::new();
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!((kind(found), &found["goodput_rate"]), (kind(expected), &expected["goodput_rate"]), "{found}");
        let scv = |row: &Value| row["service_scv"].as_f64();
        errors.extend(scv(expected).map(|expected| scv(found).map_or(1.0, |found| (found / expected - 1.0).abs())));
    }
    errors.sort_by(f64::total_cmp);
    assert!(errors[errors.len() * 3 / 4] < 0.1, "{errors:?}");
    let differing = found.iter().zip(&expected).filter(|(found, expected)| state(found) != state(expected)).count();
    assert!(differing * 50 < found.len(), "{differing}");
}

#[test]
#[ignore = "needs prometheus"]
fn buckets_that_prometheus_adds_up_serve_as_well() {
    assert_sums_serve_as_well(&Prometheus::holding(&DEMO).url());
}

#[test]
#[ignore = "needs prometheus"]
fn queries_that_prometheus_refuses_are_split() {
    let prometheus = Prometheus::holding(&DEMO).with_flags(&["--query.max-samples=500"]);
    assert_gives_the_files_rows(&prometheus.url(), "");
}
