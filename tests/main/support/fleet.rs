//! A stand-in for ingress-nginx's metrics page, which cannot run outside Kubernetes.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::daemon::Daemon;
use super::http::Server;
use super::rows::state;
use super::time::wait_for;

/// Gives a verdict within seconds.
pub const FAST_CONFIG: &str = "step: 1s\nwindow: 8s\nscrape: {interval: 1s}\n";
pub const RATE: f64 = 80.0;

/// Routes `shop/<service>` that each serve a steady rate.
pub struct Fleet {
    server: Server,
    is_up: Arc<Mutex<bool>>,
    failing_since: Arc<OnceLock<Instant>>,
}

impl Fleet {
    pub fn start(services: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let escaped = |name: &str| name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let services: Vec<String> = services.into_iter().map(|name| escaped(name.as_ref())).collect();
        let (started, is_up) = (Instant::now(), Arc::new(Mutex::new(true)));
        let failing_since = Arc::new(OnceLock::<Instant>::new());
        let (switch, failure) = (is_up.clone(), failing_since.clone());
        let server = Server::start(move |request| {
            let count_since = |time: &Instant| (RATE * time.elapsed().as_secs_f64()).round();
            let failed = failure.get().map(count_since);
            let served =
                failure.get().map_or(count_since(&started), |end| (RATE * (*end - started).as_secs_f64()).ceil());
            let line = |service| {
                let labels = format!(r#"namespace="shop",ingress="web",service="{service}""#);
                let of = |status, count| {
                    format!("nginx_ingress_controller_requests{{{labels},status=\"{status}\"}} {count}\n")
                };
                of(200, served) + &failed.map(|count| of(500, count)).unwrap_or_default()
            };
            let status = if *switch.lock().unwrap() { 200 } else { 503 };
            request.answer(status, &services.iter().map(line).collect::<String>());
        });
        Self { server, is_up, failing_since }
    }

    /// The flag that reads it as the gateway `edge`.
    pub fn flag(&self) -> String {
        format!("--scrape=edge=http://{}/metrics", self.server.address)
    }

    /// From now on every request gets a 500.
    pub fn start_failing(&self) {
        self.failing_since.get_or_init(Instant::now);
    }

    pub fn set_up(&self, is_up: bool) {
        *self.is_up.lock().unwrap() = is_up;
    }
}

#[track_caller]
pub fn wait_for_healthy(daemon: &Daemon, route: &str) -> serde_json::Value {
    wait_for("a healthy route", || daemon.row(route).filter(|row| state(row) == "healthy"))
}
