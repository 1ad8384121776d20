use yaml_rust2::{Yaml, YamlLoader};

use super::*;
use crate::config::Config;
use crate::model::Series;
use crate::view::snippet::identifier;

fn limit(metric: &str, labels: &[(&str, &str)], per_second: f64) -> Option<Snippet> {
    let catalog = Config::from_layers(Vec::new()).unwrap().catalog;
    let series = Series {
        name: metric.into(),
        labels: labels.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
    };
    let preset = catalog.readers(metric)[0].0;
    for_rate(&catalog.profile(preset, &catalog.name(preset, &series).unwrap(), &series), per_second)
}

fn yaml(snippet: &Snippet) -> Yaml {
    YamlLoader::load_from_str(&snippet.text).unwrap().remove(0)
}

fn envoy(cluster: &str, per_second: f64) -> Snippet {
    limit("envoy_cluster_upstream_rq", &[("envoy_cluster_name", cluster)], per_second).unwrap()
}

#[test]
fn envoy_gateway_gets_a_policy_for_its_own_route() {
    let policy = yaml(&envoy("grpcroute/shop/404/rule/1", 43.9));
    let (target, limit) =
        (&policy["spec"]["targetRefs"][0], &policy["spec"]["rateLimit"]["local"]["rules"][0]["limit"]);
    let texts = [&policy["kind"], &policy["metadata"]["namespace"], &target["kind"], &target["name"], &limit["unit"]];
    assert_eq!(
        texts.map(|text| text.as_str().unwrap()),
        ["BackendTrafficPolicy", "shop", "GRPCRoute", "404", "Second"]
    );
    assert_eq!(limit["requests"].as_i64(), Some(43));
    assert_eq!([envoy("shop_cart_80", 9.0).format, envoy("cart", 9.0).format], ["Contour", "Envoy"]);
}

#[test]
fn a_rate_under_one_a_second_is_not_rounded_to_no_limit() {
    for (per_second, requests) in [(0.5, 30), (0.001, 1)] {
        let local = &yaml(&envoy("shop_cart_80", per_second))["rateLimitPolicy"]["local"];
        assert_eq!((local["requests"].as_i64(), local["unit"].as_str()), (Some(requests), Some("minute")));
    }
}

#[test]
fn every_template_is_filled_and_no_label_can_add_to_it() {
    let hostile = "x\";\n  evil: {<requests>} # $(id)";
    for name in ["cart", hostile] {
        let (cluster, crd) = (format!("httproute/{name}/{name}/rule/0"), format!("shop-{name}-80@kubernetescrd"));
        let snippets = [
            Some(envoy(&cluster, 40.0)),
            Some(envoy(name, 40.0)),
            limit("istio_requests_total", &[("destination_service", name), ("source_workload", name)], 40.0),
            limit("nginx_ingress_controller_requests", &[("namespace", name), ("service", name)], 40.0),
            limit("haproxy_backend_sessions_total", &[("proxy", name)], 40.0),
            limit("traefik_service_requests_total", &[("service", name)], 40.0),
            limit("traefik_service_requests_total", &[("service", &crd)], 40.0),
            limit("kong_http_requests_total", &[("service", name)], 40.0),
            limit("caddy_http_requests_in_flight", &[("host", name)], 40.0),
        ];
        for snippet in snippets.map(Option::unwrap) {
            let text = &snippet.text;
            assert!(
                (text.contains("40") || text.contains("add(25000)"))
                    && !["<", "evil:", "$(", "x\""].iter().any(|part| text.contains(part)),
                "{text}"
            );
            assert!(matches!(snippet.format, "HAProxy" | "Caddy") || !yaml(&snippet).is_badvalue());
        }
    }
    let canary = [("namespace", "shop"), ("service", "cart"), ("ingress", "web"), ("canary", "shop-cart-next-80")];
    assert_eq!(limit("nginx_ingress_controller_requests", &canary, 40.0), None);
    assert_eq!(limit("http_server_requests_seconds_count", &[("uri", "/cart")], 40.0), None);
}

#[test]
fn istio_selects_the_caller_by_its_canonical_name() {
    let labels = [
        ("destination_service", "cart"),
        ("source_workload", "web-v1"),
        ("source_canonical_service", "web"),
        ("source_workload_namespace", "shop"),
    ];
    let filter = yaml(&limit("istio_requests_total", &labels, 40.0).unwrap());
    assert_eq!(filter["spec"]["workloadSelector"]["labels"]["service.istio.io/canonical-name"].as_str(), Some("web"));
    assert_eq!(limit("istio_requests_total", &[&labels[..], &[("reporter", "waypoint")]].concat(), 40.0), None);
}

#[test]
fn routes_that_read_alike_get_limits_of_different_names() {
    assert_ne!(identifier("a-b/c"), identifier("a/b-c"));
    assert_ne!(
        identifier("payments-production/checkout-service-v1"),
        identifier("payments-production/checkout-service-v2")
    );
}
