//! Requests that a gateway files under a status that is not what became of them.

use crate::meshes::ISTIO;
use crate::page::Page;
use crate::proxies::{NGINX, TRAEFIK, envoy_cluster, haproxy_backend};

#[test]
fn envoys_denials_are_no_load_and_its_refusals_are_failures() {
    let responses = |name, code: &str, rate| {
        envoy_cluster(Page::default(), name).counter(
            "envoy_cluster_upstream_rq",
            &format!("envoy_response_code={code}"),
            rate,
        )
    };
    responses("api", "403", 50.0).replay("").assert_routes(&[("edge", "api", "healthy", 20.0, 20.0, 0.04)]);
    responses("api", "429", 50.0).replay("").assert_routes(&[("edge", "api", "degraded", 70.0, 20.0, 0.04)]);
    // As many more get no response, so the totals agree and only the histogram tells.
    responses("api", "403", 5.0)
        .counter("envoy_cluster_upstream_rq_cancelled", "", 5.0)
        .replay("")
        .assert_routes(&[("edge", "api", "healthy", 25.0, 20.0, 0.04)]);
}

#[test]
fn a_failing_mirror_is_no_route() {
    let page = envoy_cluster(Page::default(), "httproute/shop/cart/rule/0");
    let page = envoy_cluster(page, "httproute/shop/cart/rule/0-mirror-1");
    page.replay("").assert_routes(&[("edge", "shop/cart", "healthy", 20.0, 20.0, 0.04)]);
}

#[test]
fn haproxys_own_4xx_are_not_the_backends() {
    let statuses = [("code=2xx", 15.0), ("code=4xx", 35.0)];
    let page = haproxy_backend(Page::default(), "by_servers", &statuses)
        .counter("haproxy_server_http_responses_total", "server=a code=4xx", 3.0)
        .counter("haproxy_server_http_responses_total", "server=b code=4xx", 2.0);
    let page =
        haproxy_backend(page, "by_denials", &statuses).counter("haproxy_backend_requests_denied_total", "", 30.0);
    haproxy_backend(page, "with_503", &[("code=2xx", 15.0), ("code=4xx", 5.0), ("code=5xx", 30.0)])
        .counter("haproxy_server_http_responses_total", "server=a code=4xx", 5.0)
        .counter("haproxy_backend_requests_denied_total", "", 30.0)
        .replay("")
        .assert_routes(&[
            ("haproxy", "by_servers", "healthy", 20.0, 20.0, 0.08),
            ("haproxy", "by_denials", "healthy", 20.0, 20.0, 0.08),
            ("haproxy", "with_503", "degraded", 50.0, 20.0, 0.08),
        ]);
}

#[test]
fn what_nginx_kong_and_apisix_answer_themselves_is_neither_load_nor_latency() {
    Page::default()
        .with("job=nginx namespace=shop ingress=www service=cart")
        .requests(NGINX, &[("status=200", 20.0, 0.05), ("status=401", 60.0, 0.002), ("status=308", 9.0, 0.002)])
        .counter("nginx_ingress_controller_response_duration_seconds_count", "status=200", 20.0)
        .with("job=kong service=pay")
        .counter("kong_http_requests_total", "code=200 source=service", 15.0)
        .counter("kong_http_requests_total", "code=401 source=service", 5.0)
        .counter("kong_http_requests_total", "code=401 source=kong", 60.0)
        .timer("kong_request_latency_ms", "", 80.0, 20.0 * 50.0 / 80.0)
        .with("job=apisix route=mail")
        .counter("apisix_http_status", "code=200 node=10.0.0.1", 20.0)
        .counter("apisix_http_status", "code=403", 60.0)
        .timer("apisix_http_latency", "type=upstream node=10.0.0.1", 20.0, 50.0)
        .timer("apisix_http_latency", "type=request", 60.0, 1.0)
        .replay("")
        .assert_routes(&[
            ("nginx", "shop/cart", "healthy", 20.0, 20.0, 0.05),
            ("kong", "pay", "healthy", 20.0, 20.0, 0.05),
            ("apisix", "mail", "healthy", 20.0, 20.0, 0.05),
        ]);
}

#[test]
fn istio_reads_flags_in_any_case_and_waypoints_where_no_caller_counts() {
    Page::default()
        .with("job=pods pod=waypoint-a reporter=waypoint source_workload=web destination_service=cart.shop.svc")
        .requests(
            ISTIO,
            &[
                ("response_code=200 response_flags=-", 20.0, 50.0),
                ("response_code=0 response_flags=DR", 3.0, 10.0),
                ("response_code=200 response_flags=dc", 2.0, 10.0),
                ("response_code=403 response_flags=UAEX", 40.0, 2.0),
            ],
        )
        .replay("")
        .assert_routes(&[("web", "shop/cart", "healthy", 25.0, 20.0, 0.05)]);
}

#[test]
fn an_unknown_status_neither_degrades_a_route_nor_silences_it() {
    let replay = Page::default()
        .with("job=app uri=/cart")
        .timer("http_server_requests_seconds", "status=200", 20.0, 0.05)
        .timer("http_server_requests_seconds", "status=ODD", 10.0, 9.0)
        .replay("");
    let row = replay.last("/cart");
    assert_eq!((row["state"].as_str(), row["goodput_rate"].as_f64()), (Some("healthy"), None));
    assert_eq!([row["arrival_rate"].as_f64(), row["latency_seconds"].as_f64()], [Some(30.0), Some(0.05)]);
    assert!(replay.log.contains(r#"status="ODD""#), "{}", replay.log);
}

#[test]
fn a_route_whose_outcomes_do_not_show_has_no_verdict() {
    let replay = Page::default()
        .with("job=traefik service=stock@file")
        .requests(TRAEFIK, &[("protocol=grpc code=2", 20.0, 0.05), ("protocol=grpc code=14", 1.0, 0.001)])
        .with("job=traefik service=web@file")
        .requests(TRAEFIK, &[("protocol=grpc-web code=2", 2.0, 0.05), ("protocol=grpc-web code=14", 20.0, 0.001)])
        .with("job=rails")
        .timer("http_server_request_duration_seconds", "method=get path=/cart", 20.0, 0.05)
        .replay("");
    for route in ["stock@file", "rails"] {
        assert_eq!(replay.last(route)["evidence"][0]["id"], "no_outcomes");
    }
    assert_eq!(replay.last("web@file")["state"], "degraded");
}
