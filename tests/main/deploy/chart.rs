//! What the chart renders.

use std::path::Path;

use yaml_rust2::Yaml;

use super::helm::{CHART, EVERY_OPTION, IMAGE, Objects, helm, managed_services, render, template, yaml};
use super::{in_repository, read};
use crate::support::assert_contains;
use crate::support::process::run;
use crate::support::scratch::Scratch;

const WITH_OPERATOR: &str = "--api-versions=monitoring.coreos.com/v1";

#[track_caller]
fn assert_selects(selector: &Yaml, object: &Yaml) {
    let (selector, labels) = (selector.as_hash().unwrap(), object["metadata"]["labels"].as_hash().unwrap());
    assert!(!selector.is_empty());
    assert!(selector.iter().all(|(name, value)| labels.get(name) == Some(value)), "{selector:?} misses {labels:?}");
}

#[test]
fn the_default_image_tag_is_this_version() {
    let chart = yaml(&read(&format!("{CHART}/Chart.yaml")));
    assert_eq!(chart["appVersion"].as_str(), Some(env!("CARGO_PKG_VERSION")));
}

#[test]
#[ignore = "needs helm"]
fn it_lints() {
    let files = Scratch::new();
    for values in ["", EVERY_OPTION] {
        helm(&["lint", "--strict", &in_repository(CHART), IMAGE, "--values", &files.write("values.yaml", values)])
            .success();
    }
}

#[test]
#[ignore = "needs helm"]
fn the_daemon_accepts_the_config_map() {
    let example = read("config/example.yaml");
    let routes = &example[example.find("\nroutes:").unwrap()..];
    let example = format!("config:{}", routes.replace('\n', "\n  "));
    let scraping = "{config: {scrape: {targets: ['edge=http://haproxy:8404/metrics']}}, alerts: {trial: true}}";
    let [amazon, google] = managed_services();
    for values in ["", "config: # all commented out", EVERY_OPTION, &example, scraping, &amazon, &google] {
        let (folder, teams) = (Scratch::new(), Scratch::new());
        // As the kubelet leaves them while the teams have made no ConfigMap.
        ["payments", "Search_EU.1"].iter().for_each(|team| std::fs::create_dir(teams.path(team)).unwrap());
        folder.write("00-separatrix.yaml", render(values).config().replace("/etc/separatrix-teams/", &teams.path("")));
        run(&["doctor", "--offline", "--config", &folder.path("")]).success();
    }
}

#[test]
#[ignore = "needs helm"]
fn each_team_has_an_optional_folder_outside_the_main_one() {
    let objects = render(EVERY_OPTION);
    let teams = &yaml(objects.config())["teams"];
    let find = |list: &Yaml, key: &str, value: &Yaml| list.clone().into_iter().find(|one| &one[key] == value).unwrap();
    for (team, source) in [
        ("payments", "configMap: {name: payments-routes, optional: true}"),
        ("Search_EU.1", "secret: {items: [{key: routes, path: routes.yaml}], name: search-routes, optional: true}"),
    ] {
        let folder = &teams[team]["config"];
        assert!(!Path::new(folder.as_str().unwrap()).starts_with("/etc/separatrix"), "{folder:?}");
        let mount = find(&objects.container()["volumeMounts"], "mountPath", folder);
        let volume = find(&objects.pod()["spec"]["volumes"], "name", &mount["name"]);
        assert_eq!(volume["projected"]["sources"], Yaml::Array(vec![yaml(source)]));
    }
    assert_eq!(teams["payments"]["namespaces"], yaml("[payments, 'billing-.*']"));
    assert_eq!(teams["Search_EU.1"]["match"], yaml("route: search/.*"));
    assert_eq!(teams["reports"], yaml("namespaces: reports"));
}

#[test]
#[ignore = "needs helm"]
fn a_managed_store_is_read_through_a_proxy_in_the_pod_that_has_the_clouds_identity() {
    for values in managed_services() {
        let objects = render(&values);
        let url = yaml(objects.config())["prometheus"]["url"].clone().into_string().unwrap();
        let address = url.split('/').nth(2).unwrap();
        let arguments = objects.pod()["spec"]["containers"][1]["args"].as_vec().unwrap();
        let listens = arguments.iter().any(|argument| argument.as_str().unwrap().ends_with(&format!("={address}")));
        assert!(listens && address.starts_with("127.0.0.1:"), "{url} and {arguments:?}");
        let account = &objects.get("ServiceAccount")["metadata"];
        assert_eq!(account["annotations"], yaml(&values)["serviceAccount"]["annotations"]);
        assert_eq!(account["name"], objects.pod()["spec"]["serviceAccountName"]);
    }
}

#[test]
#[ignore = "needs helm"]
fn the_pod_takes_the_account_and_the_containers_that_it_is_given() {
    let objects = render(EVERY_OPTION);
    let (pod, account) = (&objects.pod()["spec"], objects.get("ServiceAccount"));
    assert_eq!([&pod["serviceAccountName"], &account["metadata"]["name"]].map(Yaml::as_str), [Some("watcher"); 2]);
    assert_eq!([pod, account].map(|one| one["automountServiceAccountToken"].as_bool()), [Some(true); 2]);
    let added = [&pod["initContainers"][0]["name"], &pod["containers"][1]["name"]];
    assert_eq!(added.map(Yaml::as_str), [Some("prepare"), Some("proxy")]);

    let objects = render("serviceAccount: {create: false, name: theirs}");
    assert!(!objects.has("ServiceAccount"));
    assert_eq!(objects.pod()["spec"]["serviceAccountName"].as_str(), Some("theirs"));

    // As with `helm upgrade --reuse-values` from a chart that had none of these.
    let older = render("{serviceAccount: null, teams: null, extraContainers: null, alerts: {daemon: null}}");
    assert_eq!(older.0, render("").0);
}

#[test]
#[ignore = "needs helm"]
fn values_reach_the_daemon() {
    let url = |values| yaml(render(values).config())["prometheus"]["url"].clone().into_string();
    assert_eq!(url("prometheus: {namespace: metrics}").unwrap(), "dns+http://prometheus-operated.metrics:9090");
    assert_eq!(url("prometheus: {url: 'http://thanos:10902'}").unwrap(), "http://thanos:10902");
    assert_eq!(url("config: {scrape: {targets: ['http://haproxy:8404/metrics']}}"), None);

    let replicas = yaml(render("prometheus: {url: ['http://a', 'http://b']}").config());
    assert_eq!(replicas["prometheus"]["url"], yaml("['http://a', 'http://b']"));

    let objects = render(EVERY_OPTION);
    let config = yaml(objects.config());
    assert_eq!(config["prometheus"], yaml("delay: 10s"));
    assert_eq!(
        objects.container()["env"][0],
        yaml("{name: SEPARATRIX_PROMETHEUS_URL, valueFrom: {secretKeyRef: {key: address, name: prometheus}}}")
    );
    assert_eq!(config["external_url"].as_str(), Some("https://sre.example.com:8443/separatrix/"));
    assert_eq!(config["alertmanager"]["trial"].as_bool(), Some(true));
    assert_eq!(config["alertmanager"]["runbook_url"].as_str(), Some("https://wiki.example.com/storms"));
    assert_eq!(config["routes"][1]["capacity_rate"].as_i64(), Some(2_000_000));
    assert_eq!(objects.container()["image"].as_str(), Some("registry.example.com/separatrix:1234567"));
}

#[test]
#[ignore = "needs helm"]
fn only_a_change_of_config_or_identity_rolls_the_pods() {
    let pod = |values| render(values).pod().clone();
    let before = pod("config: {window: 5m}");
    assert_ne!(pod("config: {window: 6m}"), before);
    assert_ne!(pod("{config: {window: 5m}, serviceAccount: {annotations: {role: reader}}}"), before);
    assert_eq!(pod("{config: {window: 5m}, replicas: 3, alerts: {labels: {team: sre}}}"), before);
}

#[test]
#[ignore = "needs helm"]
fn the_operators_objects_follow_the_cluster_unless_told() {
    for (enabled, args, expected) in [
        ("auto", &[IMAGE][..], false),
        ("auto", &[IMAGE, WITH_OPERATOR], true),
        ("true", &[IMAGE], true),
        ("false", &[IMAGE, WITH_OPERATOR], false),
    ] {
        let values = format!("serviceMonitor: {{enabled: {enabled}}}\nprometheusRule: {{enabled: {enabled}}}");
        let objects = Objects::parse(&template(&values, args).success());
        let is_annotated = objects.pod()["metadata"]["annotations"]["prometheus.io/scrape"].as_str() == Some("true");
        let found = [objects.has("ServiceMonitor"), objects.has("PrometheusRule"), !is_annotated];
        assert_eq!(found, [expected; 3], "{enabled} with {args:?}");
    }
}

#[test]
#[ignore = "needs helm"]
fn kube_prometheus_stack_selects_the_defaults() {
    let objects = Objects::parse(&template("", &[IMAGE, WITH_OPERATOR]).success());
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        assert_selects(&yaml("release: kube-prometheus-stack"), objects.get(kind));
    }
    assert_eq!(objects.get("PrometheusRule")["spec"], yaml(&read("deploy/prometheus/rules.yaml")));
}

#[test]
#[ignore = "needs helm"]
fn every_selector_finds_its_object() {
    let objects = render(EVERY_OPTION);
    let spec = |kind| &objects.get(kind)["spec"];
    assert_selects(&spec("Service")["selector"], objects.pod());
    assert_selects(&spec("PodDisruptionBudget")["selector"]["matchLabels"], objects.pod());
    assert_selects(&spec("NetworkPolicy")["podSelector"]["matchLabels"], objects.pod());
    assert_selects(&spec("ServiceMonitor")["selector"]["matchLabels"], objects.get("Service"));

    let (service_port, pod_port) = (&spec("Service")["ports"][0], &objects.container()["ports"][0]);
    assert_eq!(spec("ServiceMonitor")["endpoints"][0]["port"], service_port["name"]);
    assert_eq!(spec("HTTPRoute")["rules"][0]["backendRefs"][0]["port"], service_port["port"]);
    assert_eq!(service_port["targetPort"], pod_port["name"]);
    assert_eq!(spec("NetworkPolicy")["ingress"][0]["ports"][0]["port"], pod_port["containerPort"]);
}

#[test]
#[ignore = "needs helm"]
fn the_page_is_exposed_where_alerts_link_to() {
    let objects = render(EVERY_OPTION);
    let (ingress, route) = (&objects.get("Ingress")["spec"]["rules"][0], &objects.get("HTTPRoute")["spec"]);
    let hosts = [&ingress["host"], &route["hostnames"][0]];
    let paths = [&ingress["http"]["paths"][0]["path"], &route["rules"][0]["matches"][0]["path"]["value"]];
    assert_eq!(hosts.map(Yaml::as_str), [Some("sre.example.com"); 2]);
    assert_eq!(paths.map(Yaml::as_str), [Some("/separatrix"); 2]);
}

#[test]
#[ignore = "needs helm"]
fn shards_are_a_stateful_set_with_a_page_each() {
    let objects = render(&format!("{EVERY_OPTION}shards: 2"));
    let (set, ingress) = (&objects.get("StatefulSet")["spec"], &objects.get("Ingress")["spec"]["rules"][0]);
    assert_eq!((objects.has("Deployment"), set["replicas"].as_i64()), (false, Some(6)));
    assert_eq!(set["template"]["spec"]["containers"][0]["args"][3].as_str(), Some("--shard=$(POD_NAME)/2"));
    let pod_behind = |path: &Yaml| {
        let backend = &path["backend"]["service"];
        let service = objects.0.iter().find(|object| object["metadata"]["name"] == backend["name"]).unwrap();
        assert_eq!(service["spec"]["ports"][0]["name"], backend["port"]["name"]);
        let pod = &service["spec"]["selector"]["statefulset.kubernetes.io/pod-name"];
        format!("{} {}", path["path"].as_str().unwrap(), pod.as_str().unwrap())
    };
    assert_eq!(
        ingress["http"]["paths"].as_vec().unwrap().iter().map(pod_behind).collect::<Vec<_>>(),
        [
            "/separatrix edge-separatrix-0",
            "/separatrix/shard-0 edge-separatrix-0",
            "/separatrix/shard-1 edge-separatrix-1"
        ]
    );
}

#[test]
#[ignore = "needs helm"]
fn probes_and_scrapes_follow_the_listener_to_tls() {
    let objects = render(
        "config: {web: {tls_server_config: {cert_file: /tls/crt, key_file: /tls/key}}}\n\
         serviceMonitor: {enabled: true, endpoint: {tlsConfig: {serverName: separatrix}}}",
    );
    for probe in ["livenessProbe", "readinessProbe"] {
        assert_eq!(objects.container()[probe]["httpGet"]["scheme"].as_str(), Some("HTTPS"));
    }
    let endpoint = &objects.get("ServiceMonitor")["spec"]["endpoints"][0];
    assert_eq!([&endpoint["scheme"], &endpoint["tlsConfig"]], [&yaml("https"), &yaml("serverName: separatrix")]);
}

#[test]
#[ignore = "needs helm"]
fn the_network_policy_lets_dns_and_prometheus_through() {
    let objects = render("{networkPolicy: {enabled: true}, prometheus: {namespace: metrics}}");
    let policy = &objects.get("NetworkPolicy")["spec"];
    let peers = "[{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: metrics}}}]";
    assert_eq!(policy["ingress"][0]["from"], yaml(peers));
    assert_eq!(policy["egress"][1], yaml(&format!("to: {peers}")));
    for protocol in ["UDP", "TCP"] {
        let port = yaml(&format!("{{port: 53, protocol: {protocol}}}"));
        assert!(policy["egress"][0]["ports"].as_vec().unwrap().contains(&port));
    }
}

/// Beyond what Pod Security checks.
#[test]
#[ignore = "needs helm"]
fn the_pod_can_write_nothing_and_has_no_token() {
    let objects = render("");
    assert_eq!(objects.container()["securityContext"]["readOnlyRootFilesystem"].as_bool(), Some(true));
    assert_eq!(objects.pod()["spec"]["automountServiceAccountToken"].as_bool(), Some(false));
    assert_eq!(objects.pod()["spec"]["enableServiceLinks"].as_bool(), Some(false));
}

#[test]
#[ignore = "needs helm"]
fn text_stays_text() {
    for text in ["no", "1e3", "null", "{{ .Release.Name }}", "a: 'b' # \"c\" \\d", "a\n---\nkind: Secret\n"] {
        let values = serde_json::json!({
            "config": {"routes": [{"pool": text}]},
            "prometheus": {"release": text, "urlSecret": {"name": text}},
            "serviceMonitor": {"enabled": true},
            "image": {"pullSecrets": [text]},
            "externalUrl": "https://sre.example.com",
            "ingress": {"enabled": true, "className": text, "tlsSecret": text},
            "podAnnotations": {"note": text},
            "priorityClassName": text,
        });
        let objects = render(&values.to_string());
        let found = [
            &yaml(objects.config())["routes"][0]["pool"],
            &objects.get("ServiceMonitor")["metadata"]["labels"]["release"],
            &objects.container()["env"][0]["valueFrom"]["secretKeyRef"]["name"],
            &objects.pod()["spec"]["imagePullSecrets"][0]["name"],
            &objects.get("Ingress")["spec"]["ingressClassName"],
            &objects.get("Ingress")["spec"]["tls"][0]["secretName"],
            &objects.pod()["metadata"]["annotations"]["note"],
            &objects.pod()["spec"]["priorityClassName"],
        ];
        assert_eq!(found.map(Yaml::as_str), [Some(text); 8]);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_packaged_chart_carries_the_dashboards() {
    let folder = Scratch::new();
    helm(&["package", &in_repository(CHART), "--version=1.0.0", "--destination", &folder.path("")]).success();
    let package = folder.path("separatrix-1.0.0.tgz");
    let rendered = helm(&[
        "template",
        &package,
        IMAGE,
        "--set=externalUrl=https://sx.example",
        "--show-only=templates/dashboards.yaml",
    ])
    .success();
    assert_contains(&rendered, "grafana_dashboard: \"1\"");
    for name in ["fleet.json", "route.json"] {
        let carried = &yaml(&rendered)["data"][format!("separatrix-{name}").as_str()];
        assert_eq!(
            carried.as_str().unwrap().trim(),
            read(&format!("dashboards/{name}")).trim().replace("http://localhost:9797", "https://sx.example")
        );
    }
}
