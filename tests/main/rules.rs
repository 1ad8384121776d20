//! The shipped alert rules, their runbooks, and the Alertmanager example.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::alertmanager::Alertmanager;
use crate::support::assert_contains;
use crate::support::http::Server;
use crate::support::process::Process;
use crate::support::prometheus::{Prometheus, scrape_job};
use crate::support::scratch::Scratch;
use crate::support::time::wait_for;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/prometheus");
const RULES: &str = include_str!("../../deploy/prometheus/rules.yaml");
const CASES: &str = include_str!("../../deploy/prometheus/rules.test.yaml");
const ROUTING: &str = include_str!("../../deploy/prometheus/alertmanager.yaml");
const RUNBOOKS: &str = include_str!("../../docs/runbooks.md");
const MANUAL: &str = include_str!("../../docs/alerts.md");

const PAGE: &str = "SeparatrixSustainingFailure";
const CONFIRMED: &str = "SeparatrixLoopConfirmed";

fn yaml(text: &str) -> Yaml {
    YamlLoader::load_from_str(text).unwrap().remove(0)
}

fn rules(file: &str) -> Vec<Yaml> {
    yaml(file)["groups"].clone().into_iter().flat_map(|group| group["rules"].clone()).collect()
}

fn alerts(file: &str) -> Vec<(String, Yaml)> {
    rules(file).into_iter().filter_map(|rule| Some((rule["alert"].as_str()?.to_owned(), rule))).collect()
}

#[track_caller]
fn output(program: &str, args: &[&str]) -> String {
    let outcome = Process::start(Command::new(program).args(args)).finish();
    assert_eq!(outcome.code, Some(0), "{}{}", outcome.stdout, outcome.stderr);
    outcome.stdout
}

#[track_caller]
fn render(values: &str) -> String {
    let files = Scratch::new();
    output(&format!("{FOLDER}/render"), &["--values", &files.write("values.yaml", values)])
}

#[test]
#[ignore = "needs helm"]
fn the_plain_rules_have_not_drifted_from_the_chart() {
    assert!(render("") == RULES, "run deploy/prometheus/render > deploy/prometheus/rules.yaml");
}

#[test]
#[ignore = "needs promtool"]
fn the_rules_pass_their_cases() {
    output("promtool", &["check", "rules", "--lint-fatal", &format!("{FOLDER}/rules.yaml")]);
    output("promtool", &["test", "rules", &format!("{FOLDER}/rules.test.yaml")]);
}

#[test]
fn every_rule_has_a_case_that_expects_something_of_it() {
    let mut expected = String::new();
    for case in yaml(CASES)["tests"].clone() {
        let firing = case["alert_rule_test"].clone().into_iter().filter(|check| !check["exp_alerts"][0].is_badvalue());
        expected.extend(firing.map(|check| format!("\"{}\"", check["alertname"].as_str().unwrap())));
        let samples = case["promql_expr_test"].clone().into_iter().flat_map(|check| check["exp_samples"].clone());
        expected.extend(samples.map(|sample| format!(" {}", sample["labels"].as_str().unwrap())));
    }
    for rule in rules(RULES) {
        match rule["record"].as_str() {
            Some(record) => assert_contains(&expected, &format!(" {record}{{")),
            None => assert_contains(&expected, &format!("\"{}\"", rule["alert"].as_str().unwrap())),
        }
    }
}

#[test]
fn every_alert_is_in_the_manual_and_links_to_its_runbook() {
    let alerts = alerts(RULES);
    for (name, rule) in &alerts {
        assert_contains(MANUAL, &format!("| `{name}` |"));
        let link = rule["annotations"]["runbook_url"].as_str().unwrap();
        assert_eq!(link, format!("http://localhost:9797/runbooks#{}", name.to_lowercase()));
    }
    let mut names: Vec<_> = alerts.iter().map(|(name, _)| name.as_str()).collect();
    let mut sections: Vec<_> = RUNBOOKS.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    sections.retain(|title| title.starts_with("Separatrix"));
    names.sort_unstable();
    sections.sort_unstable();
    assert_eq!(sections, names);
}

#[test]
#[ignore = "needs helm"]
fn only_a_storm_pages_and_in_a_trial_nothing_does() {
    let pages = |file: &str| -> Vec<_> {
        let is_warning = |rule: &Yaml| rule["labels"]["severity"].as_str() == Some("warning");
        alerts(file).into_iter().filter(|(_, rule)| !is_warning(rule)).map(|(name, _)| name).collect()
    };
    assert_eq!(pages(RULES), [PAGE]);
    assert_eq!(pages(&render("alerts: {trial: true}")), [""; 0]);
}

#[test]
#[ignore = "needs helm and promtool"]
fn the_values_choose_an_alerts_labels_and_links() {
    let values = "
        externalUrl: https://sre.example.com/separatrix/
        alerts:
          runbookUrl: https://wiki.example.com/storms
          routeLabels: [squad]
          labels: {env: prod, team: $re, namespace: monitoring, severity: page}
        config:
          scope_label: site
          pass_labels: app
          routes: [{workers: 4}, {labels: {tier: gold}}]";
    // The warning is checked after its data has gone, as the added labels must not stop it from being held.
    let cases = r#"
        rule_files: [rules.yaml]
        group_eval_order: [separatrix-page, separatrix-warnings, separatrix-daemon]
        tests:
          - interval: 1m
            input_series:
              - series: separatrix_route_state{state="degraded", gateway="g", route="1", site="eu", pod="p", team="own"}
                values: 1x7 stale
              - series: separatrix_route_state{state="sustaining_failure", gateway="g", route="2", route_namespace="n",
                  app="a", squad="s", tier="gold", pod="p"}
                values: 1x10
            promql_expr_test:
              - eval_time: 10m
                expr: sum without (alertstate) (ALERTS{alertstate="firing"})
                exp_samples:
                  - labels: '{alertname="SeparatrixDegraded", severity="warning", gateway="g", route="1", site="eu",
                      team="own", env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixSustainingFailure", severity="critical", gateway="g", route="2",
                      route_namespace="n", namespace="n", app="a", squad="s", tier="gold", team="$re", env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixAbsent", severity="warning", namespace="monitoring", team="$re",
                      env="prod"}'
                    value: 1"#;
    let (files, rendered) = (Scratch::new(), render(values));
    files.write("rules.yaml", &rendered);
    output("promtool", &["test", "rules", &files.write("cases.yaml", cases)]);
    assert_contains(&rendered, "https://sre.example.com/separatrix/?scope=");
    assert_contains(&rendered, "https://wiki.example.com/storms#separatrixdegraded");
    assert!(!rendered.contains("localhost"), "{rendered}");
    assert_contains(&render("config: {pass_labels: [app, tier]}"), "pool, app, team, tier)");
}

#[test]
#[ignore = "needs amtool"]
fn the_example_wakes_the_owner_for_a_page_and_nobody_for_a_warning() {
    let path = format!("{FOLDER}/alertmanager.yaml");
    output("amtool", &["check-config", &path]);
    for (team, name, severity, receiver) in [
        ("payments", PAGE, "critical", "payments-pager"),
        ("payments", CONFIRMED, "warning", "payments-chat"),
        ("reports", PAGE, "critical", "reports-chat"),
        ("reports", CONFIRMED, "warning", "reports-pager"),
        ("reports", "SeparatrixDegraded", "warning", "reports-chat"),
        ("other", PAGE, "critical", "platform-pager"),
        ("other", CONFIRMED, "warning", "platform-chat"),
    ] {
        let [team, name, severity] =
            [format!("team={team}"), format!("alertname={name}"), format!("severity={severity}")];
        let chosen = output("amtool", &["config", "routes", "test", "--config.file", &path, &team, &name, &severity]);
        assert_eq!(chosen.trim(), receiver);
    }
}

#[test]
#[ignore = "needs alertmanager and amtool"]
fn in_the_example_no_page_waits_in_the_group_of_another() {
    let alertmanager = Alertmanager::with_config(|_| ROUTING.to_owned());
    for team in ["team=payments", "team=other"] {
        for subject in ["route=cart", "route=search", "pool=db"] {
            let add = ["--alertmanager.url", &alertmanager.url(), "alert", "add", PAGE];
            output("amtool", &[&add[..], &["severity=critical", team, subject]].concat());
        }
    }
    let sizes = || alertmanager.groups().iter().map(|group| group["alerts"].as_array().unwrap().len()).collect();
    let sizes: Vec<usize> =
        wait_for("six pages", || Some(sizes()).filter(|all: &Vec<_>| all.iter().sum::<usize>() == 6));
    assert_eq!(sizes, [1; 6]);
}

#[test]
#[ignore = "needs alertmanager and amtool"]
fn the_example_tells_each_trouble_once() {
    let alertmanager = Alertmanager::with_config(|_| ROUTING.to_owned());
    let sent = [
        (PAGE, "route=storm", "active"),
        (CONFIRMED, "route=storm", "active"),
        ("SeparatrixDegraded", "route=storm", "suppressed"),
        ("SeparatrixDegraded", "route=outage", "active"),
        ("SeparatrixNearEdge", "route=outage", "suppressed"),
        ("SeparatrixNearEdge", "route=creep", "active"),
        (PAGE, "pool=storm", "active"),
        ("SeparatrixNearEdge", "pool=storm", "suppressed"),
        ("SeparatrixNearEdge", "pool=creep", "active"),
        ("SeparatrixBlind", "cluster=eu", "active"),
        ("SeparatrixStale", "cluster=eu", "suppressed"),
        ("SeparatrixStale", "cluster=us", "active"),
    ];
    for (name, label, _) in sent {
        output("amtool", &["--alertmanager.url", &alertmanager.url(), "alert", "add", name, label]);
    }
    for (name, label, state) in sent {
        let (key, value) = label.split_once('=').unwrap();
        let is_it = |alert: &Value| {
            alert["labels"] == json!({"alertname": name, key: value}) && alert["status"]["state"] == state
        };
        wait_for(&format!("{name} with {label} to be {state}"), || alertmanager.alerts().into_iter().find(is_it));
    }
}

#[test]
#[ignore = "needs prometheus and alertmanager"]
fn a_loop_that_is_renamed_confirmed_and_starves_another_route_pages_once() {
    let (alertmanager, diagnosis) = (Alertmanager::start(), Arc::new(Mutex::new(Some(("backlog", "suspected")))));
    let exported = diagnosis.clone();
    let daemon = Server::start(move |request| {
        let of_route = |route| {
            let labels = format!(r#"gateway="edge",route="{route}""#);
            match *exported.lock().unwrap() {
                Some((mechanism, certainty)) => format!(
                    "separatrix_route_state{{{labels},state=\"sustaining_failure\"}} 1\n\
                     separatrix_route_mechanism{{{labels},mechanism={mechanism:?},certainty={certainty:?}}} 1\n"
                ),
                None => format!(
                    "separatrix_route_state{{{labels},state=\"sustaining_failure\"}} 0\n\
                     separatrix_route_state{{{labels},state=\"healthy\"}} 1\n"
                ),
            }
        };
        let held = r#"separatrix_route_held_by{gateway="edge",route="search",held_by="cart",held_by_gateway="edge"} 1"#;
        request.answer(200, &format!("{}{}{held}\n", of_route("cart"), of_route("search")));
    });
    let _prometheus = Prometheus::alerting(&[scrape_job("separatrix", &[daemon.address])], alertmanager.address);
    let page = wait_for("the page", || alertmanager.notifications(PAGE).pop());
    assert_contains(page["annotations"]["summary"].as_str().unwrap(), "cart on edge may be in a failure");
    assert_contains(page["annotations"]["description"].as_str().unwrap(), "It starves search.");

    *diagnosis.lock().unwrap() = Some(("cold_cache", "confirmed"));
    wait_for("the confirmation", || alertmanager.notifications(CONFIRMED).pop());
    *diagnosis.lock().unwrap() = None;
    for name in [PAGE, CONFIRMED] {
        let told = wait_for("the end", || Some(alertmanager.notifications(name)).filter(|told| told.len() > 1));
        let story: Vec<_> = told.iter().map(|one| json!([one["status"], one["labels"]["route"]])).collect();
        assert_eq!(story, [json!(["firing", "cart"]), json!(["resolved", "cart"])], "{name}");
    }
}
