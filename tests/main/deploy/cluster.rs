//! The chart and the plain manifests on a real API server, under the `restricted` Pod Security Standard.

use super::apiserver::ApiServer;
use super::helm::{CHART, EVERY_OPTION, IMAGE, examples, managed_services, template};
use super::in_repository;
use crate::support::assert_contains;

const STRICTLY: [&str; 3] = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"];

fn with_restricted_namespace(namespace: &str) -> ApiServer {
    let server = ApiServer::start();
    server.kubectl(&["create", "namespace", namespace]).success();
    let levels = ["pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted"];
    server.kubectl(&[&["label", "namespace", namespace], &levels[..]].concat()).success();
    server
}

fn define_the_operators_kinds(server: &ApiServer) {
    server.define("monitoring.coreos.com", "ServiceMonitor");
    server.define("monitoring.coreos.com", "PrometheusRule");
}

#[test]
#[ignore = "needs helm, kubectl, kube-apiserver, etcd and openssl"]
fn the_chart_is_admitted_without_a_warning() {
    let server = with_restricted_namespace("sre");
    define_the_operators_kinds(&server);
    server.define("gateway.networking.k8s.io", "HTTPRoute");
    let dry_run = |values: &str| server.apply(&template(values, &[IMAGE]).success(), &STRICTLY);

    assert_contains(&dry_run("").success(), "deployment.apps/edge-separatrix created");
    assert_contains(&dry_run("shards: 3").success(), "statefulset.apps/edge-separatrix created");
    assert_contains(&dry_run(EVERY_OPTION).success(), "networkpolicy.networking.k8s.io/edge-separatrix created");
    for values in managed_services() {
        assert_contains(&dry_run(&values).success(), "networkpolicy.networking.k8s.io/edge-separatrix created");
    }
    server.kubectl(&["create", "namespace", "monitoring"]).success();
    let [for_kube_prometheus] = examples("docs/install.md", "kind: NetworkPolicy").try_into().unwrap();
    server.apply(&for_kube_prometheus, &STRICTLY).success();

    // The same check objects to a pod that breaks the standard, and to a field that does not exist.
    for (values, objection) in [
        ("extraVolumes: [{name: host, hostPath: {path: /srv}}]", "would violate PodSecurity \"restricted"),
        ("tolerations: [{operator: Exists, efect: NoSchedule}]", "unknown field"),
    ] {
        let outcome = dry_run(values);
        assert_eq!(outcome.code, Some(1));
        assert_contains(&outcome.stderr, objection);
    }
}

#[test]
#[ignore = "needs kubectl, kube-apiserver, etcd and openssl"]
fn the_plain_manifests_are_admitted_without_a_warning() {
    let server = with_restricted_namespace("separatrix");
    define_the_operators_kinds(&server);
    let dry_run =
        |how, path| server.kubectl(&[&["apply", how, &in_repository(path)], &STRICTLY[..]].concat()).success();
    assert_contains(&dry_run("--kustomize", "deploy/kubernetes"), "deployment.apps/separatrix created");
    assert_contains(&dry_run("--filename", "deploy/kubernetes/operator.yaml"), "servicemonitor");
}

#[test]
#[ignore = "needs helm, kubectl, kube-apiserver, etcd and openssl"]
fn an_upgrade_finds_the_operator_once_it_is_there() {
    let server = with_restricted_namespace("sre");
    let chart = in_repository(CHART);
    let install = || server.helm(&["upgrade", "--install", "separatrix", &chart, "--namespace=sre", IMAGE]).success();

    let notes = install();
    assert_contains(&notes, "kubectl --namespace sre port-forward service/separatrix 9797");
    assert_contains(&notes, "There is no ServiceMonitor");
    assert_contains(&notes, "There is no PrometheusRule");

    define_the_operators_kinds(&server);
    assert_contains(&install(), "A sustaining failure or an outage pages");
    server.kubectl(&["--namespace=sre", "get", "service,servicemonitor,prometheusrule", "separatrix"]).success();
}
