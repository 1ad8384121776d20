//! The first set-up for a plain machine: the real programs, started from the files in `deploy/host`.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::support::alertmanager::Alertmanager;
use crate::support::assert_contains;
use crate::support::backend::Backend;
use crate::support::clients::Clients;
use crate::support::daemon::Daemon;
use crate::support::http::{self, answers_ok, free_address};
use crate::support::process::{Process, separatrix};
use crate::support::prometheus::{Prometheus, SHIPPED_RULES};
use crate::support::rows::state;
use crate::support::scratch::Scratch;
use crate::support::time::{wait_for, wait_until};

const PAGE: &str = "SeparatrixSustainingFailure";
const PROGRAM: &str = "/usr/local/bin/separatrix";
const CONFIG_FOLDER: &str = "/etc/separatrix";

/// With Prometheus's intervals, these are all that differs besides addresses and paths. They save five minutes.
const HASTE: [(&str, &str); 3] =
    [("SEPARATRIX_STEP", "1s"), ("SEPARATRIX_WINDOW", "20s"), ("SEPARATRIX_PROMETHEUS_DELAY", "2s")];

#[track_caller]
fn shipped(name: &str, changes: &[(&str, &str)]) -> String {
    let mut text = std::fs::read_to_string(format!("{}/deploy/host/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    for (old, new) in changes {
        assert_contains(&text, old);
        text = text.replace(old, new);
    }
    text
}

/// Runs a line as a shell would split it, less its first word, which names the program.
fn start(line: &str, config: &Scratch) -> Process {
    let line = line.replace(CONFIG_FOLDER, &config.path(""));
    Process::start(separatrix(&line.split(' ').skip(1).collect::<Vec<_>>()).envs(HASTE))
}

#[track_caller]
fn follow(link: &str, daemon: SocketAddr) -> String {
    let path = link.strip_prefix(&format!("http://{daemon}")).expect(link);
    let reply = http::get(daemon, path.split('#').next().unwrap()).unwrap();
    assert_eq!(reply.status, 200, "{link}");
    reply.body
}

#[test]
#[ignore = "needs haproxy, prometheus and alertmanager"]
fn a_storm_reaches_the_webhook_with_links_and_a_command_that_work() {
    // It serves 80/s with the workers that the configuration names.
    let backend = Backend::start(16, Duration::from_millis(200), 240);
    let (files, config) = (Scratch::new(), Scratch::new());
    let [traffic, metrics, listen] = [(); 3].map(|()| free_address());

    let sections = shipped(
        "haproxy.cfg",
        &[
            ("bind :80", &format!("bind {traffic}")),
            ("127.0.0.1:8405", &metrics.to_string()),
            ("127.0.0.1:8000", &backend.address().to_string()),
        ],
    );
    let program = Some("/usr/sbin/haproxy").filter(|path| Path::new(path).exists()).unwrap_or("haproxy");
    let mut haproxy =
        Process::start(Command::new(program).args(["-db", "-n", "450", "-f", &files.write("haproxy.cfg", sections)]));
    haproxy.wait_for("HAProxy's metrics page", |_| answers_ok(metrics, "/metrics").then_some(()));
    let clients = Clients::start(traffic, 40, Duration::from_secs(1), 4);

    let alertmanager =
        Alertmanager::with_config(|webhook| shipped("alertmanager.yml", &[("http://127.0.0.1:5001/", webhook)]));
    let settings = shipped(
        "prometheus.yml",
        &[
            ("/etc/prometheus/separatrix-rules.yaml", SHIPPED_RULES),
            ("127.0.0.1:9093", &alertmanager.address.to_string()),
            ("127.0.0.1:8405", &metrics.to_string()),
            ("127.0.0.1:9797", &listen.to_string()),
            ("interval: 15s", "interval: 1s"),
        ],
    );
    let prometheus = Prometheus::of("prometheus", "", &settings, None);
    let addresses = [("http://127.0.0.1:9090", &*prometheus.url()), ("127.0.0.1:9797", &listen.to_string())];
    config.write("separatrix.yaml", shipped("separatrix.yaml", &addresses));
    let unit = shipped("separatrix.service", &[(PROGRAM, "separatrix")]);
    let daemon =
        Daemon::once_ready(start(unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap(), &config));

    let row = wait_for("a verdict", || daemon.row("app").filter(|row| state(row) == "healthy"));
    assert_eq!(row["workers"], 16.0, "{row}");
    backend.set_slowdown(10);
    wait_until("a client to give up", || clients.gave_up() > 0);
    backend.set_slowdown(1);

    let page = wait_for("the page", || alertmanager.notifications(PAGE).pop());
    assert_eq!(
        page["labels"],
        json!({"alertname": PAGE, "severity": "critical", "gateway": "haproxy", "route": "app"})
    );
    let annotation = |name: &str| page["annotations"][name].as_str().unwrap();
    assert!(annotation("description").starts_with("Admit at most "), "{page}");
    assert_contains(&follow(annotation("page_url"), listen), "separatrix recover");
    let (_, section) = annotation("runbook_url").split_once('#').unwrap();
    assert_contains(&follow(annotation("runbook_url"), listen), &format!("id=\"{section}\""));

    // Without `--apply` it only advises.
    let (_, command) = annotation("description").lines().find_map(|line| line.split_once("run: ")).unwrap();
    start(command, &config).wait_for("a plan", |guide| guide.stdout().contains("The plan: admit").then_some(()));
}
