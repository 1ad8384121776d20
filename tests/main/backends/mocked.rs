//! Stores that cannot be had here.

use serde_json::{Value, json};

use super::{assert_gives_the_files_rows, assert_sums_serve_as_well, both_rows};
use crate::support::assert_contains;
use crate::support::daemon::Daemon;
use crate::support::http::{Server, free_address};
use crate::support::prometheus::Prometheus;
use crate::support::recording::{DEMO, Traffic, generate, join};
use crate::support::rows::state;
use crate::support::scratch::Scratch;
use crate::support::time::unix_seconds;

/// Two replicas that differ in `label`, and have their samples at the very same instants.
fn thanos(label: &'static str) -> (Server, Prometheus) {
    let copy = |name| DEMO.replace('{', &format!("{{{label}=\"{name}\","));
    let prometheus = Prometheus::holding(&join(["a", "b"].map(copy)));
    let upstream = prometheus.address;
    let server = Server::start_parallel(free_address(), move |request| {
        let given =
            ["partial_response", "max_source_resolution"].map(|name| request.parameter(name).unwrap_or_default());
        let mut reply: Value = serde_json::from_str(&request.pass_on(upstream, &request.body).unwrap().body).unwrap();
        let is_merged = request.parameter("dedup").is_none_or(|dedup| dedup == "true");
        if let Some(all) = reply["data"]["result"].as_array_mut().filter(|_| is_merged) {
            all.retain_mut(|one| one["metric"].as_object_mut().unwrap().remove(label).is_none_or(|name| name == "a"));
        }
        match request.parameter("query").unwrap_or_default().as_str() {
            _ if given != ["false", "0s"] => return request.answer(400, "these samples may be partial or downsampled"),
            "vector(8)" if !is_merged => return request.answer(400, "this would count each replica's workers"),
            "vector(1.5)" => reply["warnings"] = json!(["a store did not answer"]),
            _ => {}
        }
        request.answer(200, &reply.to_string());
    });
    (server, prometheus)
}

#[test]
#[ignore = "needs prometheus"]
fn thanos_replicas_are_not_added_together() {
    let (usual, _prometheus) = thanos("replica");
    assert_gives_the_files_rows(&usual.url(), "");
    assert_sums_serve_as_well(&usual.url());
    let (unusual, _prometheus) = thanos("ha");
    assert_gives_the_files_rows(&unusual.url(), "prometheus: {replica_labels: ha}");
    assert_gives_the_files_rows(&unusual.url(), "");
}

#[test]
#[ignore = "needs prometheus"]
fn thanos_merges_replicas_for_a_workers_query_and_a_partial_answer_is_none() {
    let (thanos, _prometheus) = thanos("replica");
    let has_workers = |workers: f64| {
        let [_, rows] = both_rows(&thanos.url(), &format!("  - workers_query: vector({workers})"));
        rows.iter().any(|row| row["route"] == "shop/search" && row["workers"] == workers)
    };
    assert_eq!([8.0, 1.5].map(has_workers), [true, false]);
}

/// Wants a tenant, and refuses a query that finds more series than this.
fn mimir(prometheus: &Prometheus, most_series: usize) -> (Server, String) {
    let upstream = prometheus.address;
    let server = Server::start_parallel(free_address(), move |request| {
        let reply = request.pass_on(upstream, &request.body).unwrap();
        let refusal = r#"{"status":"error","errorType":"execution","error":"expanding series: the query exceeded the maximum number of series (limit: 1 series) (err-mimir-max-series-per-query)"}"#;
        match request.header("X-Scope-OrgID") {
            Some("shop") if reply.body.matches("\"metric\":").count() > most_series => request.answer(422, refusal),
            Some("shop") => request.answer(reply.status, &reply.body),
            _ => request.answer(401, "no org id"),
        }
    });
    let url = format!("{}/prometheus", server.url());
    (server, url)
}

const TENANT: &str = "prometheus: {http_headers: {X-Scope-OrgID: {values: [shop]}}}";

#[test]
#[ignore = "needs prometheus"]
fn mimirs_limit_on_series_splits_queries_by_route() {
    let prometheus = Prometheus::holding_under("/prometheus", &DEMO);
    let series = |route: &str| {
        prometheus
            .query_at(
                unix_seconds() as f64,
                &format!("count_over_time({{__name__=~'.*_bucket',service='{route}'}}[2h])"),
            )
            .len()
    };
    let most = ["catalog", "search", "checkout", "payments", "prices", "accounts", "shipping"]
        .map(series)
        .into_iter()
        .max()
        .unwrap();
    let (_mimir, url) = mimir(&prometheus, most);
    assert_gives_the_files_rows(&url, TENANT);
}

#[test]
#[ignore = "needs prometheus"]
fn a_route_that_is_too_large_alone_hides_no_other() {
    let (now, scratch) = (unix_seconds(), Scratch::new());
    let route = |name: &str| generate(name, now - 900..now + 600, 15, |_| Traffic::CALM);
    let huge = (0..20).map(|path| route("huge").replace('{', &format!("{{path=\"{path}\",")));
    let prometheus = Prometheus::holding_under("/prometheus", &join(huge.chain(["cart", "pay"].map(route))));
    let ((_mimir, url), config) =
        (mimir(&prometheus, 30), scratch.write("config.yaml", format!("{TENANT}\nbackfill: 6m")));
    let daemon = Daemon::start(&["run", "--prometheus", &url, "--config", &config]);
    assert_eq!(["shop/cart", "shop/pay"].map(|route| state(&daemon.row(route).unwrap()).to_owned()), ["healthy"; 2]);
    assert_eq!(daemon.row("shop/huge"), None);
    assert_eq!(daemon.value("separatrix_limit_reached", &[("limit", "query_size")]), 1.0);
    assert_contains(&daemon.terminate(), r#"series with service="huge" are left out"#);
}

#[test]
#[ignore = "needs prometheus"]
fn google_is_asked_again_without_the_parameters_that_it_refuses() {
    let prometheus = Prometheus::holding(&DEMO);
    let upstream = prometheus.address;
    let google = Server::start_parallel(free_address(), move |request| {
        match (request.parameter("dedup").or(request.parameter("partial_response")), request.parameter("key")) {
            (Some(_), _) => {
                request.answer(400, r#"{"error":{"message":"Unknown name: Cannot bind query parameter."}}"#)
            }
            (_, None) => request.answer(403, "the URL's own query is gone"),
            _ => request.relay(upstream),
        }
    });
    assert_gives_the_files_rows(&format!("{}?key=1", google.url()), "");
}
