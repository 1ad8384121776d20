//! Watching processes from outside.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::daemon::Daemon;
use crate::support::http::answers_ok;
use crate::support::process::{Process, separatrix};
use crate::support::scratch::Scratch;

/// Every route has the three settings.
pub const CONFIG: &str = "routes: [{workers: 16, client_timeout: 1s, client_attempts: 4}]\n";
pub const STEP: Duration = Duration::from_secs(15);

/// User and system time, of all threads.
pub fn cpu_seconds(process: &Process) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap();
    let times = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

/// A line of `/proc/PID/status` that gives memory, such as `VmHWM`. `None` once the process has ended.
pub fn megabytes(process: &Process, name: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// A daemon that has its first verdicts, and the seconds that those took.
pub fn start(url: &str, config: &str, scratch: &Scratch) -> (Daemon, f64) {
    let (config, started) = (scratch.write("config.yaml", config), Instant::now());
    let daemon = Daemon::once_listening(Process::start(&mut separatrix(&[
        "run",
        "--prometheus",
        url,
        "--config",
        &config,
        Daemon::LISTEN,
    ])));
    while !answers_ok(daemon.address, "/-/ready") {
        std::thread::sleep(Duration::from_millis(100));
    }
    (daemon, started.elapsed().as_secs_f64())
}

/// Scrapes the daemon at each of its next steps, as Prometheus would. Returns the median time of a step.
pub fn follow(daemon: &Daemon, routes: usize, steps: usize) -> f64 {
    let step = |_| {
        std::thread::sleep(STEP);
        let page = daemon.page("/metrics");
        let value = |start: &str| -> f64 {
            let line = page.lines().rfind(|line| line.starts_with(start)).expect(start);
            line.rsplit_once(' ').unwrap().1.parse().unwrap()
        };
        let healthy = value(r#"separatrix_gateway_routes{gateway="k8s.io/ingress-nginx",state="healthy"}"#);
        assert_eq!(
            (healthy, value("separatrix_poll_errors_total")),
            (routes as f64, 0.0),
            "{}",
            daemon.process.stderr()
        );
        assert_eq!(page.matches("\nseparatrix_route_service_scv{").count(), routes, "every route has its histogram");
        assert_eq!(
            daemon.page("/api/v1/route?route=team-7/app-150").matches(r#""ready":5"#).count(),
            1,
            "signals are read"
        );
        value("separatrix_engine_duration_seconds")
    };
    median((0..steps).map(step).collect())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs a command to its end. Returns its seconds, and its resident megabytes at even times.
pub fn run_to_end(command: &mut Command) -> (f64, Vec<f64>) {
    let (started, process, mut sizes) = (Instant::now(), Process::start(command), Vec::new());
    while let Some(size) = megabytes(&process, "VmRSS") {
        sizes.push(size);
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = started.elapsed().as_secs_f64();
    process.finish().success();
    (seconds, sizes)
}

/// The largest in each of some equal parts.
pub fn peaks(sizes: &[f64], parts: usize) -> String {
    let peak = |part: &[f64]| format!("{:.1}", part.iter().copied().fold(0.0, f64::max));
    sizes.chunks(sizes.len().div_ceil(parts)).map(peak).collect::<Vec<_>>().join(", ")
}
