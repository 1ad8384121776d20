//! A real Alertmanager, and a webhook that records what it is told.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::http::{self, Server, answers_ok, free_address};
use super::process::Process;
use super::scratch::Scratch;

/// Debian's name for it, and everyone else's.
const PROGRAMS: [&str; 2] = ["prometheus-alertmanager", "alertmanager"];

pub struct Alertmanager {
    /// Before `files`, so that it stops writing before they are removed.
    process: Option<Process>,
    files: Scratch,
    _webhook: Server,
    notified: Arc<Mutex<Vec<Value>>>,
    pub address: SocketAddr,
}

impl Alertmanager {
    /// Notifies of each alert by itself, within a second of its firing or resolving.
    pub fn start() -> Self {
        Self::with_config(|webhook| {
            format!(
                "route: {{receiver: webhook, group_by: ['...'], group_wait: 0s, group_interval: 1s}}\n\
                 receivers: [{{name: webhook, webhook_configs: [{{url: '{webhook}'}}]}}]\n"
            )
        })
    }

    /// `config` is given the webhook's URL.
    pub fn with_config(config: impl FnOnce(&str) -> String) -> Self {
        let notified = Arc::<Mutex<Vec<Value>>>::default();
        let record = notified.clone();
        let webhook = Server::start(move |request| {
            let notification: Value = serde_json::from_str(&request.body).unwrap();
            record.lock().unwrap().extend(notification["alerts"].as_array().unwrap().iter().cloned());
            request.answer(200, "");
        });
        let (files, address) = (Scratch::new(), free_address());
        files.write("alertmanager.yaml", config(&format!("http://{}/", webhook.address)));
        Self { process: Some(launch(&files, address)), files, _webhook: webhook, notified, address }
    }

    /// It comes back with no alerts.
    pub fn restart(&mut self) {
        self.process = None;
        self.process = Some(launch(&self.files, self.address));
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// What the webhook has been told of this alert, oldest first: `{status, labels, annotations, startsAt, endsAt}`.
    pub fn notifications(&self, name: &str) -> Vec<Value> {
        self.notified.lock().unwrap().iter().filter(|alert| alert["labels"]["alertname"] == name).cloned().collect()
    }

    /// The unresolved alerts that it holds, inhibited or not: `{status: {state}, labels, annotations}`.
    pub fn alerts(&self) -> Vec<Value> {
        serde_json::from_str(&http::get(self.address, "/api/v2/alerts").unwrap().body).unwrap()
    }

    /// What it would notify of together: `{labels, receiver, alerts}`.
    pub fn groups(&self) -> Vec<Value> {
        serde_json::from_str(&http::get(self.address, "/api/v2/alerts/groups").unwrap().body).unwrap()
    }
}

fn launch(files: &Scratch, address: SocketAddr) -> Process {
    let is_installed = |program: &&str| Command::new(program).arg("--version").output().is_ok();
    let mut process =
        Process::start(Command::new(PROGRAMS.into_iter().find(is_installed).unwrap_or(PROGRAMS[0])).args([
            format!("--config.file={}", files.path("alertmanager.yaml")),
            format!("--storage.path={}", files.path("data")),
            format!("--web.listen-address={address}"),
            // Or it gossips on every interface.
            "--cluster.listen-address=".to_owned(),
            "--log.level=warn".to_owned(),
        ]));
    process.wait_for("Alertmanager being ready", |_| answers_ok(address, "/-/ready").then_some(()));
    process
}
