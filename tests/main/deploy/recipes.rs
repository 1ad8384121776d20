//! The recipes that use `kubectl`, on a real API server. No controller runs, so what they write is all that is tested.

use super::apiserver::ApiServer;
use crate::support::{assert_contains, recipe};

const ROUTE: &str = "shop/cart";
const NAME: &str = "shed-shop-cart-5f34";

/// As `recover` would fill the template in.
fn snippet(template: &str, requests: &str) -> String {
    let fields = [("id", NAME), ("variable", "shed"), ("namespace", "default"), ("caller_namespace", "default")];
    let more =
        [("kind", "HTTPRoute"), ("name", "cart"), ("caller", "web"), ("named_by", "service"), ("Unit", "Second")];
    let rates = [("requests", requests), ("tokens", requests), ("fill_seconds", "1"), ("burst", "1"), ("u", "s")];
    let text = super::read(&format!("src/view/rate_limit/{template}.yaml.in"));
    fields.iter().chain(&more).chain(&rates).fold(text, |text, (key, value)| text.replace(&format!("<{key}>"), value))
}

#[test]
#[ignore = "needs kubectl, kube-apiserver, etcd, openssl and jq"]
fn each_puts_back_what_was_there() {
    let server = ApiServer::start();
    server.define("gateway.envoyproxy.io/v1alpha1", "BackendTrafficPolicy");
    server.define("networking.istio.io/v1alpha3", "EnvoyFilter");
    let flags = server.kubectl_flags();
    let set = |name: &str, first: &[&str], rate: &str| {
        recipe::run(name, &[first, &[&*flags[0], &*flags[1]]].concat(), ROUTE, rate, &snippet(name, rate))
    };
    let get = |what: &str, path: &str| server.kubectl(&["get", what, &format!("--output=jsonpath={path}")]).success();

    for (name, first, kind) in
        [("envoy-gateway", &[][..], "backendtrafficpolicies"), ("istio", &["cart:80"], "envoyfilters")]
    {
        set(name, first, "17").success();
        set(name, first, "23").success();
        let spec = get(kind, "{.items[*].spec}");
        assert!(spec.contains(":23") && !spec.contains(":17") && !spec.contains("HOST:PORT"), "{spec}");
        set(name, first, "").success();
        assert_eq!(get(kind, "{.items}"), "[]");
    }
    server.apply(&snippet("envoy-gateway", "99").replace(NAME, "theirs"), &[]).success();
    assert_contains(&set("envoy-gateway", &[], "17").failure(1), "the route has the policy theirs");

    let theirs = "map $a $b { default 1; }";
    server.kubectl(&["create", "configmap", "nginx", &format!("--from-literal=http-snippet={theirs}")]).success();
    for (rate, expected) in [("17", "rate=17r/s"), ("23", "rate=23r/s")] {
        set("ingress-nginx", &["default/nginx"], rate).success();
        let text = get("configmap/nginx", "{.data.http-snippet}");
        assert!(text.starts_with(theirs) && text.contains(expected) && text.matches("rate=").count() == 1, "{text}");
    }
    set("ingress-nginx", &["default/nginx"], "").success();
    assert_eq!(get("configmap/nginx", "{.data.http-snippet}"), theirs);
}
