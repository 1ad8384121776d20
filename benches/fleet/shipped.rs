//! What the shipped rules cost a real Prometheus, beside those of the first release. It needs the git history.
//!
//! Two servers hold the same series and run side by side. Each evaluates one set of rules, stores the results and
//! words the alerts. Every interval is a third of its real length, so that the slowest group has its turn.

use std::process::Command;
use std::time::Duration;

use regex::{Captures, Regex};

use crate::measure::cpu_seconds;
use crate::support::http;
use crate::support::process::Process;
use crate::support::prometheus::{Prometheus, SHIPPED_RULES};
use crate::support::remote_write::RemoteWriter;
use crate::support::scratch::Scratch;
use crate::support::time::unix_seconds;

const RELEASED_RULES: &str = "9e9690f:deploy/prometheus/rules.yaml";
const ROUTES: usize = 10_000;
const REPLICAS: [&str; 2] = ["10.0.0.1:9797", "10.0.0.2:9797"];
const STATES: [&str; 6] = ["sustaining_failure", "degraded", "recovering", "near_separatrix", "healthy", "unknown"];
const FIGURES: [&str; 7] =
    ["arrival_rate", "goodput_rate", "capacity_rate", "utilization", "amplification", "admit_rate", "hold_seconds"];

const STEP_SECONDS: i64 = 15;
/// The interval of the slowest group.
const ROUND_SECONDS: i64 = 240;
const SPEED: i64 = 3;

/// Each with its severity.
const PAGE: (&str, &str) = ("SeparatrixSustainingFailure", "critical");
const CONFIRMED: (&str, &str) = ("SeparatrixLoopConfirmed", "warning");
const OUTAGE: (&str, &str) = ("SeparatrixOutage", "critical");
const DEGRADED: (&str, &str) = ("SeparatrixDegraded", "warning");
const NEAR_EDGE: (&str, &str) = ("SeparatrixNearEdge", "warning");

/// One route in a hundred is in trouble. Returns its state, and the alerts that fire.
fn trouble(route: usize) -> (&'static str, &'static [(&'static str, &'static str)]) {
    match (route % 100, route / 100 % 10) {
        (0, 0..2) => ("sustaining_failure", &[PAGE, CONFIRMED]),
        (0, 2) => ("degraded", &[OUTAGE, DEGRADED]),
        (0, 3..6) => ("degraded", &[DEGRADED]),
        (0, _) => ("near_separatrix", &[NEAR_EDGE]),
        _ => ("healthy", &[]),
    }
}

/// Two more in a hundred.
fn has_standing_risk(route: usize) -> bool {
    route % 50 == 1
}

/// The daemons' series, and six hours of what each set of rules would have recorded of the routes in trouble.
fn fill(prometheus: &Prometheus, now: i64) {
    let mut writer = RemoteWriter::new(prometheus.address);
    let mut put = |metric: &str, labels: &[&[(&'static str, &str)]], (start, end): (i64, i64), value: f64| {
        let mut labels: Vec<_> = labels.concat().into_iter().map(|(name, value)| (name, value.to_owned())).collect();
        labels.sort();
        let times = (now + start..now + end).step_by(STEP_SECONDS as usize);
        writer.add(metric, &labels, &times.map(|time| (1000 * time, value)).collect::<Vec<_>>());
    };
    // They reach into the future, so that no time goes on taking samples in while the rules are measured.
    let (scraped, recorded) = ((-10 * 60, 5 * 60), (-6 * 3600, 0));
    for route in 0..ROUTES {
        let (team, (state, alerts)) = (format!("team-{}", route / 20), trouble(route));
        let name = format!("{team}/app-{route}");
        let own = [("gateway", "edge"), ("route", &*name), ("route_namespace", &*team), ("team", &*team)];
        for instance in REPLICAS {
            let mut export = |metric: &str, more: &[(&'static str, &str)], value: f64| {
                let target = [("instance", instance), ("job", "separatrix")];
                put(&format!("separatrix_route_{metric}"), &[&own, &target, more], scraped, value);
            };
            STATES.iter().for_each(|&one| export("state", &[("state", one)], f64::from(one == state)));
            if has_standing_risk(route) {
                export("standing_risk", &[("risk", "lost_replica"), ("severity", "ticket")], 1.0);
            }
            if state == "healthy" {
                continue;
            }
            FIGURES.iter().for_each(|figure| export(figure, &[], 60.0));
            let is_near = state == "near_separatrix";
            for kind in if is_near { &[NEAR_EDGE][..] } else { &[PAGE, CONFIRMED, OUTAGE, DEGRADED, NEAR_EDGE] } {
                export("alert", &[("alert", kind.0), ("severity", kind.1)], f64::from(alerts.contains(kind)));
            }
            if !is_near {
                let mechanism = if state == "degraded" { "slow_backend" } else { "client_retries" };
                export("mechanism", &[("mechanism", mechanism), ("certainty", "confirmed")], 1.0);
                export("trigger", &[("trigger", "ended")], 1.0);
                export("lever", &[("lever", "retry_budget")], 1.0);
            }
        }
        for &(alert, severity) in alerts {
            put("route:separatrix_alert:open", &[&own, &[("alert", alert), ("severity", severity)]], recorded, 1.0);
        }
        if state != "healthy" {
            put("route:separatrix_verdict:troubled", &[&own, &[("namespace", &team)]], recorded, 1.0);
        }
        if state == "sustaining_failure" {
            put("route:separatrix_storm:open", &[&own, &[("namespace", &team)]], recorded, 1.0);
        }
    }
    for instance in REPLICAS {
        let target = [("instance", instance), ("job", "separatrix")];
        for metric in ["separatrix_build_info", "separatrix_source_up", "separatrix_routes"] {
            put(metric, &[&target], (recorded.0, scraped.1), 1.0);
        }
        let links = [("external_url", "https://sre.example.com"), ("runbook_url", "https://sre.example.com/runbooks")];
        put("separatrix_links_info", &[&target, &links], scraped, 1.0);
        for state in STATES {
            let routes = (0..ROUTES).filter(|&route| trouble(route).0 == state).count() as f64;
            put("separatrix_gateway_routes", &[&target, &[("gateway", "edge"), ("state", state)]], scraped, routes);
        }
    }
    writer.flush();
}

/// The sum of one of a server's own counters.
fn counter(prometheus: &Prometheus, name: &str) -> f64 {
    let page = http::get(prometheus.address, "/metrics").unwrap().body;
    let lines = page.lines().filter(|line| line.starts_with(name));
    lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).sum()
}

fn faster(rules: &str) -> String {
    let shorten = |found: &Captures<'_>| {
        format!("interval: {}s", humantime::parse_duration(&found[1]).unwrap().as_secs() as i64 / SPEED)
    };
    Regex::new("interval: ([0-9]+[ms])").unwrap().replace_all(rules, shorten).into_owned()
}

fn sleep_through(seconds: i64) {
    std::thread::sleep(Duration::from_secs((seconds / SPEED) as u64));
}

pub fn run() {
    let show = ["-C", env!("CARGO_MANIFEST_DIR"), "show", RELEASED_RULES];
    let released = Process::start(Command::new("git").args(show)).finish().success();
    let (files, now) = (Scratch::new(), unix_seconds());
    let sets = [("released", released), ("shipped", std::fs::read_to_string(SHIPPED_RULES).unwrap())];
    let start = |name: &str| {
        let rules = files.write(name, "groups: []");
        let config = format!("global: {{evaluation_interval: {}s}}\nrule_files: [{rules:?}]", STEP_SECONDS / SPEED);
        // Blocks this long keep the history in the head, and no compaction starts.
        let blocks = ["--storage.tsdb.min-block-duration=1d", "--storage.tsdb.max-block-duration=1d"];
        let flags = [blocks[0], blocks[1], "--web.enable-remote-write-receiver"];
        let prometheus = Prometheus::with_jobs(&config, &[]).with_flags(&flags);
        fill(&prometheus, now);
        prometheus
    };
    let servers = std::thread::scope(|scope| {
        sets.each_ref().map(|(name, _)| scope.spawn(|| start(name))).map(|thread| thread.join().unwrap())
    });

    let processes = servers.each_ref().map(|server| server.process.as_ref().unwrap());
    for ((name, rules), process) in sets.iter().zip(processes) {
        files.write(name, faster(rules));
        process.signal("HUP");
    }
    // Until the recorded series exist.
    sleep_through(4 * STEP_SECONDS);
    let missed = || servers.each_ref().map(|server| counter(server, "prometheus_rule_group_iterations_missed_total"));
    let (missed_before, before) = (missed(), processes.map(cpu_seconds));
    sleep_through(ROUND_SECONDS);
    let steps = (ROUND_SECONDS / STEP_SECONDS) as f64;
    let [released, shipped] = [0, 1].map(|side| (cpu_seconds(processes[side]) - before[side]) / steps);

    assert_eq!(missed(), missed_before, "the machine is too busy for the rules to keep their pace");
    let troubled = (0..ROUTES).filter(|&route| trouble(route).0 != "healthy").count();
    let at_risk = (0..ROUTES).filter(|&route| has_standing_risk(route)).count();
    for (server, routes) in servers.iter().zip([troubled, troubled + at_risk]) {
        assert_eq!(counter(server, "prometheus_rule_evaluation_failures_total"), 0.0);
        assert_eq!(server.query("group by (route) (ALERTS{route!=''})").len(), routes);
    }
    println!(
        "rules at {ROUTES} routes, {troubled} in trouble and {at_risk} at risk, CPU seconds in {STEP_SECONDS} s: \
         shipped {shipped:.3}, released {released:.3}: {:.2} of the released",
        shipped / released
    );
}
