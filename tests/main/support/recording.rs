//! Recordings in OpenMetrics text.

use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use super::process::run;
use super::scratch::Scratch;

pub const END: &str = "# EOF\n";
pub const DEMO_CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/demo.yaml");

/// An hour of the demo's routes, up to the start of the tests.
pub static DEMO: LazyLock<String> = LazyLock::new(|| {
    let scratch = Scratch::new();
    run(&["demo", "--save", &scratch.path("demo.om")]).success();
    scratch.read("demo.om")
});

/// A name that would clear a terminal, forge a line, and break out of JSON, PromQL, a regular expression or HTML.
pub const HOSTILE_NAME: &str = "a\u{1b}[2J\nFORGED\u{202e}\"} or up{x=\"\\(.*|<b>注文";

/// Requests that all end alike.
#[derive(Clone, Copy)]
pub struct Traffic {
    status: u16,
    rate: f64,
    latency_seconds: f64,
}

impl Traffic {
    pub const CALM: Self = Self { status: 200, rate: 80.0, latency_seconds: 0.06 };
    /// The same clients, each hanging up on three attempts.
    pub const STORM: Self = Self { status: 499, rate: 240.0, latency_seconds: 1.5 };
}

/// The route `shop/<service>` behind ingress-nginx, with the `traffic` at each of the Unix seconds in `span`.
pub fn generate(service: &str, span: Range<i64>, scrape_seconds: usize, traffic: impl Fn(i64) -> Traffic) -> String {
    const LATENCY: &str = "nginx_ingress_controller_request_duration_seconds";
    let service = service.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let mut text = String::new();
    for Traffic { status, rate, latency_seconds } in [Traffic::CALM, Traffic::STORM] {
        let labels = format!(r#"job="edge",namespace="shop",ingress="web",service="{service}",status="{status}""#);
        let bucket = |bound: &str| {
            let holds_them = latency_seconds <= bound.parse().unwrap();
            (format!(r#"{LATENCY}_bucket{{{labels},le="{bound}"}}"#), f64::from(holds_them))
        };
        let totals = [
            (format!("nginx_ingress_controller_requests{{{labels}}}"), 1.0),
            (format!("{LATENCY}_count{{{labels}}}"), 1.0),
            (format!("{LATENCY}_sum{{{labels}}}"), latency_seconds),
        ];
        for (series, per_request) in totals.into_iter().chain(["0.05", "0.1", "1", "2.5", "+Inf"].map(bucket)) {
            let mut requests = 0.0;
            for time in span.clone().step_by(scrape_seconds) {
                requests += if traffic(time).status == status { rate * scrape_seconds as f64 } else { 0.0 };
                writeln!(text, "{series} {} {time}", requests * per_request).unwrap();
            }
        }
    }
    text + END
}

/// Ten calm minutes of `shop/<service>`, at a fixed time in the past.
pub fn calm(service: &str) -> String {
    const START_SECONDS: i64 = 1_700_000_000;
    generate(service, START_SECONDS..START_SECONDS + 600, 15, |_| Traffic::CALM)
}

/// Several recordings as one.
pub fn join(recordings: impl IntoIterator<Item = String>) -> String {
    recordings.into_iter().map(|text| text.replace(END, "")).collect::<String>() + END
}
