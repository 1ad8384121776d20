//! A real Prometheus, and `promtool`.

use std::fs::File;
use std::net::SocketAddr;
use std::process::Command;

use serde_json::Value;

use super::http::{self, answers_ok, free_address};
use super::process::Process;
use super::scratch::Scratch;

pub const SHIPPED_RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/prometheus/rules.yaml");

pub struct Prometheus {
    /// Before `files`, so that it stops writing before they are removed.
    pub process: Option<Process>,
    pub files: Scratch,
    pub address: SocketAddr,
    prefix: &'static str,
    program: &'static str,
    flags: Vec<String>,
}

impl Prometheus {
    pub fn empty() -> Self {
        Self::new("", "", None)
    }

    pub fn holding(recording: &str) -> Self {
        Self::holding_under("", recording)
    }

    /// Serves everything under a path such as `/prometheus`.
    pub fn holding_under(prefix: &'static str, recording: &str) -> Self {
        Self::new(prefix, "", Some(recording))
    }

    pub fn scraping_every_second(job: &str, target: SocketAddr) -> Self {
        Self::with_jobs("", &[scrape_job(job, &[target])])
    }

    /// Evaluates the shipped rules every second.
    pub fn alerting(jobs: &[String], alertmanager: SocketAddr) -> Self {
        let settings = format!(
            "global: {{evaluation_interval: 1s}}\n\
             rule_files: [{SHIPPED_RULES:?}]\n\
             alerting: {{alertmanagers: [{{static_configs: [{{targets: ['{alertmanager}']}}]}}]}}"
        );
        Self::with_jobs(&settings, jobs)
    }

    /// `settings` is the rest of its configuration.
    pub fn with_jobs(settings: &str, jobs: &[String]) -> Self {
        Self::new("", &format!("{settings}\nscrape_configs: [{}]", jobs.join(", ")), None)
    }

    /// Starts again with these flags.
    pub fn with_flags(mut self, flags: &[&str]) -> Self {
        self.stop();
        self.flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        self.start();
        self
    }

    fn new(prefix: &'static str, config: &str, recording: Option<&str>) -> Self {
        Self::of("prometheus", prefix, config, recording)
    }

    /// `program` is `prometheus`, or `prometheus3` for version 3.
    pub fn of(program: &'static str, prefix: &'static str, config: &str, recording: Option<&str>) -> Self {
        let files = Scratch::new();
        files.write("prometheus.yaml", config);
        if let Some(recording) = recording {
            let (input, data) = (files.write("recording.om", recording), files.path("data"));
            let load = ["tsdb", "create-blocks-from", "openmetrics", &input, &data];
            Process::start(Command::new("promtool").args(load)).finish().success();
        }
        let mut prometheus = Self { process: None, files, address: free_address(), prefix, program, flags: Vec::new() };
        prometheus.start();
        prometheus
    }

    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, self.prefix)
    }

    /// The series that an instant query finds, each `{metric, value}`.
    #[track_caller]
    pub fn query(&self, promql: &str) -> Vec<Value> {
        self.ask(&[("query", promql)])
    }

    #[track_caller]
    pub fn query_at(&self, unix_seconds: f64, promql: &str) -> Vec<Value> {
        self.ask(&[("query", promql), ("time", &unix_seconds.to_string())])
    }

    #[track_caller]
    fn ask(&self, parameters: &[(&str, &str)]) -> Vec<Value> {
        let mut url = reqwest::Url::parse(&format!("{}/api/v1/query", self.url())).unwrap();
        url.query_pairs_mut().extend_pairs(parameters);
        let reply = http::get(self.address, &format!("{}?{}", url.path(), url.query().unwrap())).unwrap();
        assert_eq!(reply.status, 200, "{parameters:?}: {}", reply.body);
        serde_json::from_str::<Value>(&reply.body).unwrap()["data"]["result"].as_array().unwrap().clone()
    }

    /// On the same address and data as before.
    pub fn start(&mut self) {
        let mut process = Process::start(Command::new(self.program).args(&self.flags).args([
            format!("--config.file={}", self.files.path("prometheus.yaml")),
            format!("--storage.tsdb.path={}", self.files.path("data")),
            format!("--web.listen-address={}", self.address),
            format!("--web.external-url={}", self.url()),
        ]));
        let ready = format!("{}/-/ready", self.prefix);
        // Behind TLS only its log tells.
        let is_ready = |process: &Process| match self.flags.iter().any(|flag| flag.starts_with("--web.config")) {
            true => process.stderr().contains("Server is ready"),
            false => answers_ok(self.address, &ready),
        };
        process.wait_for("Prometheus being ready", |process| is_ready(process).then_some(()));
        self.process = Some(process);
    }

    pub fn stop(&mut self) {
        self.process.take().expect("a running Prometheus").stop("TERM").success();
    }
}

/// A job that scrapes every second.
pub fn scrape_job(name: &str, targets: &[SocketAddr]) -> String {
    let targets: Vec<_> = targets.iter().map(SocketAddr::to_string).collect();
    format!("{{job_name: {name}, scrape_interval: 1s, static_configs: [{{targets: {targets:?}}}]}}")
}

/// Checks the syntax of a metrics page, and Prometheus's naming conventions.
#[track_caller]
pub fn assert_promtool_accepts(page: &str) {
    let scratch = Scratch::new();
    let page = File::open(scratch.write("metrics", page)).unwrap();
    Process::start(Command::new("promtool").args(["check", "metrics"]).stdin(page)).finish().success();
}
