//! Service meshes, where both ends count a request and each caller is a gateway.

use crate::page::Page;

pub const ISTIO: (&str, &str) = ("istio_requests_total", "istio_request_duration_milliseconds");

#[test]
fn istio_counts_at_the_caller() {
    let caller = "job=pods instance=10.0.0.1:15020 pod=edge-a source_workload=edge source_workload_namespace=infra";
    let service = |name: &str| {
        format!(
            "{caller} destination_service={name}.shop.svc.cluster.local destination_service_name={name} \
             destination_service_namespace=shop"
        )
    };
    let outside = |host: &str, name: &str| {
        format!(
            "{caller} destination_service={host} destination_service_name={name} \
             destination_service_namespace=unknown"
        )
    };
    Page::default()
        .with(&service("cart"))
        .requests(
            ISTIO,
            &[
                ("reporter=source destination_version=v1 response_code=200 response_flags=-", 18.0, 50.0),
                ("reporter=source destination_version=v2 response_code=200 response_flags=-", 2.0, 50.0),
                ("reporter=source response_code=0 response_flags=DC", 3.0, 10.0),
                ("reporter=source response_code=200 response_flags=DC", 2.0, 10.0),
                ("reporter=source response_code=101 response_flags=-", 1.0, 9000.0),
                ("reporter=destination response_code=200 response_flags=-", 22.0, 45.0),
                ("reporter=waypoint response_code=200 response_flags=-", 22.0, 47.0),
            ],
        )
        .with(&format!("{} reporter=source request_protocol=grpc", service("stock")))
        .requests(
            ISTIO,
            &[
                ("response_code=200 grpc_response_status=0 response_flags=-", 10.0, 20.0),
                ("response_code=200 grpc_response_status=5 response_flags=-", 2.0, 20.0),
                ("response_code=200 grpc_response_status=14 response_flags=UO", 6.0, 1.0),
                ("response_code=0 grpc_response_status=2 response_flags=UC,URX", 2.0, 1.0),
            ],
        )
        .with(&outside("pay.example", "PassthroughCluster"))
        .requests(ISTIO, &[("reporter=source response_code=200 response_flags=-", 4.0, 90.0)])
        .with(&outside("ads.example", "BlackHoleCluster"))
        .requests(ISTIO, &[("reporter=source response_code=502 response_flags=-", 4.0, 1.0)])
        .replay("")
        .assert_routes(&[
            ("infra/edge", "shop/cart", "healthy", 25.0, 20.0, 0.05),
            ("infra/edge", "shop/stock", "degraded", 20.0, 12.0, 0.02),
            ("infra/edge", "pay.example", "healthy", 4.0, 4.0, 0.09),
        ]);
}

#[test]
fn linkerd_counts_outbound_requests() {
    let traffic = |page: Page, labels: &str, sent: f64, responses: &[(&str, f64)]| {
        let page = page
            .with(&format!("job=linkerd-proxy instance=10.0.0.1:4191 namespace=shop tls=true {labels}"))
            .counter("request_total", "", sent)
            .timer("response_latency_ms", "status_code=200", 20.0, 30.0);
        responses.iter().fold(page, |page, &(labels, rate)| page.counter("response_total", labels, rate))
    };
    let served = [("status_code=200 classification=success", 20.0)];
    let grpc = [
        ("status_code=200 classification=success grpc_status=0", 12.0),
        ("status_code=200 classification=success grpc_status=8", 5.0),
        ("status_code=200 classification=failure error=unexpected", 3.0),
    ];
    let outbound = "direction=outbound dst_namespace=shop";
    let page = traffic(Page::default(), &format!("deployment=web {outbound} dst_service=cart"), 24.0, &served);
    let page = traffic(page, &format!("statefulset=jobs {outbound} dst_service=stock"), 20.0, &grpc);
    let page = traffic(page, "deployment=web direction=outbound authority=pay.example", 20.0, &served);
    traffic(page, "deployment=cart direction=inbound authority=cart.shop.svc.cluster.local", 20.0, &served)
        .replay("")
        .assert_routes(&[
            ("shop/web", "shop/cart", "healthy", 24.0, 20.0, 0.03),
            ("shop/jobs", "shop/stock", "degraded", 20.0, 12.0, 0.03),
            ("shop/web", "pay.example", "healthy", 20.0, 20.0, 0.03),
        ]);
}
