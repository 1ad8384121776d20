//! Ingress controllers and reverse proxies.
//!
//! Clients that hang up early cost goodput but are no failure, so `healthy` beside a gap between arrivals and goodput
//! shows that they were read as aborts.

use crate::page::Page;

pub const NGINX: (&str, &str) =
    ("nginx_ingress_controller_requests", "nginx_ingress_controller_request_duration_seconds");
pub const TRAEFIK: (&str, &str) = ("traefik_service_requests_total", "traefik_service_request_duration_seconds");

/// An Envoy cluster that answers 20 requests a second in 40 ms.
pub fn envoy_cluster(page: Page, name: &str) -> Page {
    page.with(&format!("job=edge instance=10.0.0.1:19001 envoy_cluster_name={name}"))
        .counter("envoy_cluster_upstream_rq_total", "", 20.0)
        .counter("envoy_cluster_upstream_rq", "envoy_response_code=200", 20.0)
        .timer("envoy_cluster_upstream_rq_time", "", 20.0, 40.0)
}

/// An HAProxy backend at 50 requests a second, whose averages add up to 80 ms once their rounding is taken off.
pub fn haproxy_backend(page: Page, name: &str, responses: &[(&str, f64)]) -> Page {
    let page = page
        .with(&format!("job=haproxy instance=10.0.0.1:8405 proxy={name}"))
        .counter("haproxy_backend_sessions_total", "", 50.0)
        .gauge("haproxy_backend_queue_time_average_seconds", "", 0.0)
        .gauge("haproxy_backend_connect_time_average_seconds", "", 0.001)
        .gauge("haproxy_backend_response_time_average_seconds", "", 0.08)
        .gauge("haproxy_backend_total_time_average_seconds", "", 0.17);
    responses.iter().fold(page, |page, &(code, rate)| page.counter("haproxy_backend_http_responses_total", code, rate))
}

#[test]
fn ingress_nginx_behind_a_service_monitor() {
    let pod = |page: Page, name: &str| {
        page.with(&format!(
            "job=nginx-metrics instance={name}:10254 namespace=ingress-nginx service=nginx-metrics method=GET \
             controller_class=k8s.io/ingress-nginx controller_pod={name} exported_namespace=shop"
        ))
        .requests(
            NGINX,
            &[
                ("ingress=www exported_service=cart canary= status=200", 10.0, 0.05),
                ("ingress=api exported_service=cart canary= status=404", 5.0, 0.05),
                ("ingress=api exported_service=cart canary= status=499", 4.0, 0.01),
                ("ingress=api exported_service=cart canary= status=101", 1.0, 300.0),
                ("ingress=www exported_service=cart canary=shop-cart-next-80 status=200", 2.0, 0.2),
                ("ingress=www exported_service=cart canary=shop-cart-next-80 status=503", 2.0, 0.001),
                ("ingress=- exported_service=- canary=- status=404", 3.0, 0.001),
            ],
        )
    };
    pod(pod(Page::default(), "nginx-a"), "nginx-b").replay("").assert_routes(&[
        ("k8s.io/ingress-nginx", "shop/cart", "healthy", 38.0, 30.0, 0.05),
        ("k8s.io/ingress-nginx", "shop/cart:canary", "degraded", 8.0, 4.0, 0.2),
    ]);
}

#[test]
fn envoy_names_routes_as_its_control_plane_does() {
    let routes = ["httproute/shop/cart/rule/0", "httproute/shop/cart/rule/1", "grpcroute/shop/stock/rule/0"];
    let others = ["billing_invoice-api_8080", "legacy_pool_1"];
    let plumbing = [
        "xds_cluster",
        "prometheus_stats",
        "tcproute/shop/db/rule/-1",
        "projectcontour_contour_8001",
        "projectcontour_envoy-admin_9001",
        "projectcontour_service-stats_9001",
    ];
    let page = routes.into_iter().chain(others).chain(plumbing).fold(Page::default(), envoy_cluster);
    let istio_sidecar = "job=pods instance=10.0.0.2:15020 cluster_name=xds-grpc";
    page.with(istio_sidecar).counter("envoy_cluster_upstream_rq", "response_code=200", 1.0).replay("").assert_routes(
        &[
            ("edge", "shop/cart", "healthy", 40.0, 40.0, 0.04),
            ("edge", "shop/stock", "healthy", 20.0, 20.0, 0.04),
            ("edge", "billing/invoice-api", "healthy", 20.0, 20.0, 0.04),
            ("edge", "legacy_pool_1", "healthy", 20.0, 20.0, 0.04),
        ],
    );
}

#[test]
fn envoy_counts_attempts_that_never_got_a_connection() {
    let causes = ["rq_pending_overflow", "rq_active_overflow", "rq_pending_failure_eject", "cx_none_healthy"];
    for cause in causes {
        envoy_cluster(Page::default(), "api")
            .counter(&format!("envoy_cluster_upstream_{cause}"), "", 10.0)
            .counter("envoy_cluster_upstream_rq", "envoy_response_code=503", 10.0)
            .replay("")
            .assert_routes(&[("edge", "api", "degraded", 30.0, 20.0, 0.04)]);
    }
}

#[test]
fn traefik_counts_services_only() {
    let router = ("traefik_router_requests_total", "traefik_router_request_duration_seconds");
    let entry_point = ("traefik_entrypoint_requests_total", "traefik_entrypoint_request_duration_seconds");
    Page::default()
        .with("job=traefik instance=10.0.0.1:9100 pod=traefik-a service=traefik-metrics method=GET")
        .requests(
            TRAEFIK,
            &[
                ("exported_service=shop-cart-80@kubernetes protocol=http code=200", 20.0, 0.05),
                ("exported_service=shop-cart-http@kubernetes protocol=http code=499", 5.0, 0.01),
                ("exported_service=shop-cart-80@kubernetes protocol=websocket code=0", 3.0, 300.0),
                ("exported_service=shop-cart-80@kubernetes protocol=sse code=200", 3.0, 300.0),
                ("exported_service=shop-stock-50051@kubernetescrd protocol=grpc code=0", 10.0, 0.02),
                ("exported_service=shop-stock-50051@kubernetescrd protocol=grpc code=5", 2.0, 0.02),
                ("exported_service=shop-stock-50051@kubernetescrd protocol=grpc code=14", 8.0, 0.001),
                ("exported_service=my-shop-cart-80@kubernetes protocol=http code=200", 7.0, 0.1),
                ("exported_service=dashboard@internal protocol=http code=200", 1.0, 0.001),
            ],
        )
        .requests(
            router,
            &[("router=cart exported_service=shop-cart-80@kubernetes protocol=http code=200", 20.0, 0.06)],
        )
        .requests(entry_point, &[("entrypoint=web protocol=http code=200", 27.0, 0.07)])
        .replay("")
        .assert_routes(&[
            ("traefik", "shop/cart", "healthy", 25.0, 20.0, 0.05),
            ("traefik", "shop/stock", "degraded", 20.0, 12.0, 0.02),
            ("traefik", "my-shop-cart-80@kubernetes", "healthy", 7.0, 7.0, 0.1),
        ]);
}

#[test]
fn haproxy_finds_aborts_under_4xx_and_other() {
    let page = haproxy_backend(Page::default(), "failing", &[("code=2xx", 30.0), ("code=5xx", 20.0)]);
    let page = haproxy_backend(page, "left_queue", &[("code=2xx", 40.0), ("code=other", 10.0)]);
    haproxy_backend(page, "left_server", &[("code=2xx", 35.0), ("code=4xx", 15.0)])
        .counter("haproxy_backend_client_aborts_total", "", 10.0)
        .replay("")
        .assert_routes(&[
            ("haproxy", "failing", "degraded", 50.0, 30.0, 0.08),
            ("haproxy", "left_queue", "healthy", 50.0, 40.0, 0.08),
            ("haproxy", "left_server", "healthy", 50.0, 40.0, 0.08),
        ]);
}

#[test]
fn caddy_counts_a_request_at_one_handler() {
    let handler = |page: Page, (labels, ended, answered): (&str, f64, f64)| {
        page.timer("caddy_http_request_duration_seconds", labels, ended, 0.06).timer(
            "caddy_http_response_duration_seconds",
            labels,
            answered,
            0.05,
        )
    };
    let handlers = [
        ("server=srv0 handler=headers code=200", 20.0, 20.0),
        ("server=srv0 handler=encode code=200", 20.0, 20.0),
        ("server=srv0 handler=reverse_proxy code=200", 20.0, 20.0),
        ("server=srv1 host=_other handler=static_response code=200", 70.0, 70.0),
        ("server=srv1 host=_other handler=reverse_proxy code=200", 10.0, 10.0),
        ("server=srv1 host=_other handler=reverse_proxy code=502", 10.0, 0.0),
        ("server=srv2 host=shop.example handler=subroute code=200", 30.0, 24.0),
        ("server=srv2 host=shop.example handler=subroute code=101", 2.0, 2.0),
        ("server=srv3 handler=metrics code=200", 1.0, 1.0),
    ];
    let page = Page::default().with("job=caddy instance=10.0.0.1:2019 method=GET");
    handlers.into_iter().fold(page, handler).replay("").assert_routes(&[
        ("caddy", "srv0", "healthy", 20.0, 20.0, 0.05),
        ("caddy", "srv1", "degraded", 20.0, 10.0, 0.05),
        ("caddy", "shop.example", "healthy", 30.0, 24.0, 0.05),
    ]);
}

#[test]
fn kong_names_routes_as_its_ingress_controller_does() {
    for (service, route) in [
        ("shop.cart.80", "shop/cart"),
        ("shop.cart.pnum-80", "shop/cart"),
        ("shop.cart.pname-http", "shop/cart"),
        ("httproute.shop.storefront.0", "shop/storefront"),
        ("httproute.edge.svc.shop.cart.80", "shop/cart"),
        ("api.example.com", "api.example.com"),
    ] {
        Page::default()
            .with(&format!("job=kong instance=10.0.0.1:8100 service=kong-proxy exported_service={service} route=r"))
            .counter("kong_http_requests_total", "code=200 source=service consumer=web", 12.0)
            .counter("kong_http_requests_total", "code=200 source=service consumer=app", 8.0)
            .counter("kong_http_requests_total", "code=429 source=kong consumer=app", 10.0)
            .timer("kong_request_latency_ms", "", 30.0, 20.0 * 70.0 / 30.0)
            .replay("")
            .assert_routes(&[("kong", route, "degraded", 30.0, 20.0, 0.07)]);
    }
}
