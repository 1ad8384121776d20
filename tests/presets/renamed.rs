//! Metrics whose names or labels were changed on their way to the store.

use crate::page::Page;
use crate::proxies::envoy_cluster;

#[test]
fn opentelemetry_is_read_in_each_spelling_and_unit() {
    let spellings = [
        ("http_server_request_duration", "http_route=/a http_response_status_code=200", 0.05),
        ("http.server.request.duration", "http.route=/a http.response.status_code=200", 0.05),
        ("http_server_duration_milliseconds", "http_route=/a http_status_code=200", 50.0),
        ("http_server_duration", "http_route=/a http_status_code=200", 50.0),
        ("http_server_requests_milliseconds", "uri=/a status=200", 50.0),
    ];
    let add = |page: Page, (metric, labels, mean)| page.with("job=app instance=a").timer(metric, labels, 20.0, mean);
    let expected = [("app", "/a", "healthy", 20.0, 20.0, 0.05)];
    for spelling in spellings {
        add(Page::default(), spelling).replay("").assert_routes(&expected);
    }
    // One process that exports several of them counts the same requests in each.
    spellings.into_iter().fold(Page::default(), add).replay("").assert_routes(&expected);
}

#[test]
fn a_gateway_is_read_without_its_suffixes() {
    let replay = Page::default()
        .with("job=traefik service=cart@file")
        .requests(("traefik_service_requests", "traefik_service_request_duration"), &[("code=200", 20.0, 0.05)])
        .gauge("traefik_service_server_up", "url=a", 1.0)
        .with("job=pods reporter=source source_workload=web destination_service=pay")
        .requests(("istio_requests", "istio_request_duration"), &[("response_code=200", 20.0, 50.0)])
        .replay("routes: [{match: {gateway: traefik}, workers: {per_replica: 4}}]");
    replay.assert_routes(&[
        ("traefik", "cart@file", "healthy", 20.0, 20.0, 0.05),
        ("web", "pay", "healthy", 20.0, 20.0, 0.05),
    ]);
    assert_eq!(replay.last("cart@file")["workers"], 4.0);
}

#[test]
fn an_external_label_called_cluster_name_hides_nothing() {
    let page = envoy_cluster(Page::default(), "api cluster_name=prod-eu");
    page.replay("").assert_routes(&[("edge", "api", "healthy", 20.0, 20.0, 0.04)]);
}

#[test]
fn an_envoy_cluster_with_dots_in_its_name_is_reported() {
    let page = envoy_cluster(Page::default(), "api").counter("envoy_cluster_example_com_upstream_rq_total", "", 5.0);
    let log = page.replay("").log;
    assert!(log.contains("example_com") && log.contains("alt_stat_name"), "{log}");
}
