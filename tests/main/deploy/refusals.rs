//! Values that the chart refuses, and what it says.

use super::helm::{CHART, IMAGE, render, template, yaml};
use super::read;
use crate::support::assert_contains;

#[test]
#[ignore = "needs helm"]
fn the_image_must_be_named() {
    assert_contains(&template("", &[]).failure(1), "set image.repository");
    assert_contains(&template("image: {repository: 'example.com/separatrix:1'}", &[]).failure(1), "image.tag");
    template("image: {repository: 'example.com:5000/separatrix'}", &[]).success();
}

#[test]
#[ignore = "needs helm"]
fn a_typo_is_refused_in_every_section() {
    let defaults = yaml(&read(&format!("{CHART}/values.yaml")));
    // A table that is empty by default is the user's to fill.
    let sections =
        defaults.as_hash().unwrap().iter().filter(|(_, value)| value.as_hash().is_some_and(|t| !t.is_empty()));
    let mut paths: Vec<_> = sections.map(|(name, _)| format!("{}.enabeld", name.as_str().unwrap())).collect();
    assert!(paths.contains(&"alerts.enabeld".to_owned()));
    paths.extend(["enabeld", "prometheus.urlSecret.enabeld", "networkPolicy.egress[0].enabeld"].map(String::from));
    for path in paths {
        assert_contains(&template("", &[IMAGE, &format!("--set={path}=true")]).failure(1), "enabeld");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_mistake_is_named_with_its_cure() {
    for (values, expected) in [
        ("serviceMonitor: {enabled: 'yes'}", "auto"),
        ("externalUrl: sre.example.com", "externalUrl"),
        ("alerts: {runbookUrl: 'https://wiki.example.com/?page=storms'}", "runbookUrl"),
        ("alerts: {routeLabels: [cost-centre]}", "routeLabels"),
        ("alerts: {daemon: {SeparatrixNearEdge: off}}", "SeparatrixNearEdge"),
        ("alerts: {daemon: {SeparatrixBlind: on}}", "SeparatrixBlind"),
        ("alerts: {daemon: {SeparatrixBlind: {for: soon}}}", "SeparatrixBlind"),
        ("alerts: {daemon: {SeparatrixBlind: {severty: info}}}", "severty"),
        ("teams: {a: {configMap: {name: b}}}", "set teams.a.namespaces"),
        ("teams: {a: {namespaces: a, configMap: {name: b}, secret: {name: c}}}", "not both"),
        ("{teams: {a: {namespaces: a}}, config: {teams: {a: {namespaces: b}}}}", "not both"),
        ("teams: {../a: {namespaces: a}}", "../a"),
        ("serviceAccount: {create: false}", "set serviceAccount.name"),
        ("{prometheus: {url: 'http://127.0.0.1:8005'}, networkPolicy: {enabled: true}}", "what the proxy at"),
        ("config: {listen: ':80'}", "remove config.listen"),
        ("config: {shard: 0/3}", "set shards"),
        ("config: {external_url: 'http://a'}", "to the value externalUrl"),
        ("config: {prometheus: {url: 'http://a'}}", "to the value prometheus.url"),
        ("config: {alertmanager: {trial: true}}", "to the value alerts.trial"),
        ("config: {alertmanager: {runbook_url: 'http://a'}}", "to the value alerts.runbookUrl"),
        ("prometheus: {url: 'http://a', urlSecret: {name: b}}", "not both"),
        ("{prometheus: {url: 'http://a'}, config: {scrape: {targets: ['http://b']}}}", "not both"),
        ("ingress: {enabled: true}", "set externalUrl"),
        ("{httpRoute: {enabled: true}, externalUrl: 'http://a'}", "set httpRoute.parentRefs"),
        ("{ingress: {enabled: true}, externalUrl: 'http://a', networkPolicy: {enabled: true}}", "networkPolicy.from"),
    ] {
        assert_contains(&template(values, &[IMAGE]).failure(1), expected);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_password_is_kept_out_of_the_config_map_and_the_message() {
    for (values, cure) in [
        ("prometheus: {url: 'http://sre:hunter2@a'}", "prometheus.urlSecret"),
        ("config: {alertmanager: {urls: ['dns+http://sre:hunter2@a']}}", "extraConfig"),
        ("config: {prometheus: {basic_auth: {username: sre, password: hunter2}}}", "extraConfig"),
        ("config: {scrape: {targets: 'edge=http://sre:hunter2@a'}}", "extraConfig"),
    ] {
        let message = template(values, &[IMAGE]).failure(1);
        assert_contains(&message, cure);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_network_policy_that_would_blind_the_daemon_is_refused() {
    let posting_to = |host, policy| {
        format!("config: {{alertmanager: {{urls: ['http://{host}:9093']}}}}\nnetworkPolicy: {{enabled: true{policy}}}")
    };
    for host in ["am.monitoring", "am.monitoring.svc", "am-0.am.monitoring.svc.cluster.local"] {
        assert!(render(&posting_to(host, "")).has("NetworkPolicy"));
    }
    for host in ["am", "am.alerting", "am.monitoring.example.com", "192.0.2.1"] {
        assert_contains(&template(&posting_to(host, ""), &[IMAGE]).failure(1), &format!("egress to allow {host},"));
    }
    assert!(render(&posting_to("192.0.2.1", ", egress: [{ports: [{port: 9093}]}]")).has("NetworkPolicy"));
    let elsewhere = "{prometheus: {url: 'http://query.thanos:10902'}, networkPolicy: {enabled: true}}";
    assert_contains(&template(elsewhere, &[IMAGE]).failure(1), "egress to allow query.thanos,");
}
