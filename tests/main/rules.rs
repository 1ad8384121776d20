//! The shipped alert rules, their runbooks, and the Alertmanager example.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::{Arc, Mutex};

use regex::Regex;
use serde_json::{Value, json};
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::alertmanager::Alertmanager;
use crate::support::assert_contains;
use crate::support::daemon::Daemon;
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
const OUTAGE: &str = "SeparatrixOutage";
const RISK: &str = "SeparatrixStandingRisk";

/// Evaluates every group of the shipped rules each second, the slow ones too. The rules' file goes in `files`.
pub fn alerting_in_haste(jobs: &[String], alertmanager: SocketAddr, files: &Scratch) -> Prometheus {
    let rules = files.write("rules.yaml", &*Regex::new(r"(?m)^    interval: .*\n").unwrap().replace_all(RULES, ""));
    let settings = format!(
        "global: {{evaluation_interval: 1s}}\n\
         rule_files: [{rules:?}]\n\
         alerting: {{alertmanagers: [{{static_configs: [{{targets: ['{alertmanager}']}}]}}]}}"
    );
    Prometheus::with_jobs(&settings, jobs)
}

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
        assert!(link.ends_with(&format!("/runbooks{{{{ end }}}}#{}", name.to_lowercase())), "{link}");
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
fn each_alert_about_the_daemon_can_be_turned_off_delayed_or_made_graver() {
    let policy = |rule: &Yaml| [&rule["for"], &rule["labels"]["severity"]].map(|text| text.as_str().map(String::from));
    let (of_daemon, of_routes): (Vec<_>, Vec<_>) =
        alerts(RULES).into_iter().partition(|(_, rule)| policy(rule) != [None, None]);
    assert_eq!((of_daemon.len(), of_routes.len()), (8, 6));
    assert!(of_daemon.iter().all(|(_, rule)| policy(rule)[1].as_deref() == Some("warning")));
    let with = |setting: &str, more: &str| {
        let each: String = of_daemon.iter().map(|(name, _)| format!("{name}: {setting}, ")).collect();
        alerts(&render(&format!("alerts: {{daemon: {{{each}}}, {more}}}"))).split_off(of_routes.len())
    };
    assert_eq!((with("off", ""), with("'off'", "")), (vec![], vec![]));
    for (more, severity) in [("", "critical"), ("trial: true", "warning")] {
        let found: Vec<_> = with("{for: 1h, severity: critical}", more).iter().map(|(_, rule)| policy(rule)).collect();
        assert_eq!(found, vec![[Some("1h".into()), Some(severity.into())]; 8]);
    }
    for ((_, usual), (name, rule)) in of_daemon.iter().zip(with("{severity: info}", "")) {
        assert_eq!(policy(&rule), [policy(usual)[0].clone(), Some("info".into())], "{name}");
    }

    let typo = Process::start(Command::new(format!("{FOLDER}/render")).arg("--set=alerts.daemon.SeparatrixBlnd=off"));
    assert_contains(&typo.finish().failure(1), "SeparatrixBlnd");
}

#[test]
#[ignore = "needs helm and promtool"]
fn the_values_choose_an_alerts_labels_and_links() {
    let values = "
        externalUrl: https://sre.example.com/separatrix/
        alerts:
          trial: true
          runbookUrl: https://wiki.example.com/storms
          routeLabels: [squad]
          labels: {env: prod, team: $re, namespace: monitoring, severity: page}
        config:
          scope_label: site
          pass_labels: app
          kubernetes_labels: [unit]
          routes: [{workers: 4}, {labels: {tier: gold}}]";
    // The first is checked after its data has gone. The third is given twice, as its replica changes its settings.
    let cases = r#"
        rule_files: [rules.yaml]
        group_eval_order:
          [separatrix-page, separatrix-other-pages, separatrix-ends, separatrix-warnings, separatrix-risks, separatrix-daemon]
        tests:
          - interval: 1m
            input_series:
              - series: separatrix_route_alert{alert="SeparatrixDegraded", severity="info", gateway="g", route="1",
                  site="eu", pod="p", team="own"}
                values: 1 stale
              - series: separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g",
                  route="2", route_namespace="n", app="a", squad="s", tier="gold", unit="u", pod="p"}
                values: 1x10
              - series: separatrix_route_alert{alert="SeparatrixOutage", severity="critical", gateway="g", route="3"}
                values: 1 stale
              - series: separatrix_route_alert{alert="SeparatrixOutage", severity="warning", gateway="g", route="3",
                  team="$re"}
                values: _ 1x9
              - series: separatrix_route_standing_risk{risk="cold_cache", severity="critical", gateway="g", route="4",
                  tier="gold"}
                values: 1x10
              - series: separatrix_team_config_valid{team="own"}
                values: 0x10
            promql_expr_test:
              - eval_time: 10m
                expr: sum without (alertstate) (ALERTS{alertstate="firing"})
                exp_samples:
                  - labels: '{alertname="SeparatrixDegraded", severity="info", gateway="g", route="1", site="eu",
                      team="own", env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixSustainingFailure", severity="warning", gateway="g", route="2",
                      route_namespace="n", namespace="n", app="a", squad="s", tier="gold", unit="u", team="$re",
                      env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixOutage", severity="warning", gateway="g", route="3", team="$re",
                      env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixStandingRisk", severity="warning", gateway="g", route="4",
                      tier="gold", team="$re", env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixTeamConfigSetAside", severity="warning", namespace="monitoring",
                      team="own", env="prod"}'
                    value: 1
                  - labels: '{alertname="SeparatrixAbsent", severity="warning", namespace="monitoring", team="$re",
                      env="prod"}'
                    value: 1"#;
    let (files, rendered) = (Scratch::new(), render(values));
    files.write("rules.yaml", &rendered);
    output("promtool", &["test", "rules", &files.write("cases.yaml", cases)]);
    assert_contains(&rendered, "https://sre.example.com/separatrix/?scope=");
    assert_contains(&rendered, "https://wiki.example.com/storms#separatrixdegraded");
    assert!(!rendered.contains("localhost") && !rendered.contains("separatrix_links:seen{"), "{rendered}");
    assert_contains(&render("config: {pass_labels: [app, tier]}"), "pool, app, team, tier, alert, severity)");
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
        ("reports", OUTAGE, "critical", "reports-pager"),
        ("reports", RISK, "ticket", "reports-tickets"),
        ("payments", OUTAGE, "critical", "payments-pager"),
        ("payments", OUTAGE, "warning", "payments-chat"),
        ("payments", RISK, "ticket", "payments-tickets"),
        ("other", OUTAGE, "critical", "platform-pager"),
        ("other", RISK, "ticket", "platform-tickets"),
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
        (PAGE, "route=storm severity=critical", "active"),
        (PAGE, "route=demoted severity=warning", "active"),
        (OUTAGE, "route=demoted", "active"),
        (PAGE, "team=reports severity=critical", "active"),
        (OUTAGE, "team=reports", "active"),
        (CONFIRMED, "route=storm", "active"),
        ("SeparatrixDegraded", "route=storm", "suppressed"),
        (OUTAGE, "route=storm", "suppressed"),
        (RISK, "route=storm", "active"),
        (OUTAGE, "route=down", "active"),
        ("SeparatrixDegraded", "route=down", "suppressed"),
        (OUTAGE, "pool=down", "active"),
        ("SeparatrixNearEdge", "pool=down", "suppressed"),
        ("SeparatrixDegraded", "route=slow", "active"),
        ("SeparatrixNearEdge", "route=slow", "suppressed"),
        ("SeparatrixNearEdge", "route=creep", "active"),
        (PAGE, "pool=storm", "active"),
        ("SeparatrixNearEdge", "pool=storm", "suppressed"),
        ("SeparatrixNearEdge", "pool=creep", "active"),
        ("SeparatrixBlind", "cluster=eu", "active"),
        ("SeparatrixStale", "cluster=eu", "suppressed"),
        ("SeparatrixStale", "cluster=us", "active"),
    ];
    for (name, labels, _) in sent {
        let add = ["--alertmanager.url", &alertmanager.url(), "alert", "add", name];
        output("amtool", &add.into_iter().chain(labels.split(' ')).collect::<Vec<_>>());
    }
    for (name, label, state) in sent {
        let pairs = label.split(' ').map(|pair| pair.split_once('=').unwrap());
        let labels: Value = pairs.chain([("alertname", name)]).collect();
        let is_it = |alert: &Value| alert["labels"] == labels && alert["status"]["state"] == state;
        wait_for(&format!("{name} with {label} to be {state}"), || alertmanager.alerts().into_iter().find(is_it));
    }
}

#[test]
#[ignore = "needs prometheus and alertmanager"]
fn a_loop_that_is_renamed_confirmed_and_starves_another_route_pages_once() {
    let (alertmanager, diagnosis) = (Alertmanager::start(), Arc::new(Mutex::new(Some(("backlog", "suspected")))));
    let exported = diagnosis.clone();
    let daemon = Server::start(move |request| {
        let of_route = |route, is_covered: bool| {
            let labels = format!(r#"gateway="edge",route="{route}""#);
            let judged = format!("separatrix_route_state{{{labels},state=\"unknown\"}} 0\n");
            let Some((mechanism, certainty)) = *exported.lock().unwrap() else { return judged };
            let is_sure = u8::from(certainty == "confirmed");
            let [page, confirmed] = if is_covered { [0, 0] } else { [1 + is_sure, 2 * is_sure] };
            format!(
                "{judged}separatrix_route_state{{{labels},state=\"sustaining_failure\"}} 1\n\
                 separatrix_route_mechanism{{{labels},mechanism={mechanism:?},certainty={certainty:?}}} 1\n\
                 separatrix_route_alert{{{labels},alert={PAGE:?},severity=\"critical\"}} {page}\n\
                 separatrix_route_alert{{{labels},alert={CONFIRMED:?},severity=\"warning\"}} {confirmed}\n"
            )
        };
        let held = r#"separatrix_route_held_by{gateway="edge",route="search",held_by="cart",held_by_gateway="edge"} 1"#;
        let routes = of_route("cart", false) + &of_route("search", true);
        request.answer(200, &format!("separatrix_build_info 1\n{routes}{held}\n"));
    });
    let (jobs, files) = ([scrape_job("separatrix", &[daemon.address])], Scratch::new());
    let _prometheus = alerting_in_haste(&jobs, alertmanager.address, &files);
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

#[test]
#[ignore = "needs prometheus and alertmanager"]
fn each_of_the_demos_loops_pages_with_its_limit_first() {
    let (alertmanager, demo) = (Alertmanager::start(), Daemon::start(&["demo"]));
    let _prometheus = Prometheus::alerting(&[scrape_job("separatrix", &[demo.address])], alertmanager.address);
    let rows = demo.verdicts()["routes"].as_array().unwrap().clone();
    let loops: Vec<_> = rows.iter().filter(|row| row["state"] == "sustaining_failure").collect();
    assert!(loops.len() > 1, "{rows:?}");
    for row in loops {
        let is_its = |page: &Value| page["labels"]["route"] == row["route"];
        let page = wait_for("a page", || alertmanager.notifications(PAGE).into_iter().find(is_its));
        let description = page["annotations"]["description"].as_str().unwrap();
        assert!(description.starts_with("Admit at most "), "{description}");
        assert_contains(description, &format!("/runbooks#{}", row["mechanism"].as_str().unwrap()));
    }
}
