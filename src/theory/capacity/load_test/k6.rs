//! What `k6 run --out csv` writes: a row for each sample of each metric.

use std::collections::BTreeMap;

use super::lines::{Line, Lines, cells, plain};
use super::reading::{LoadTest, Unread};
use super::steps;
use crate::theory::capacity::point::{LoadKind, Point};

/// A week.
const MOST_SECONDS: usize = 604_800;
/// `timeFormat` may ask for milliseconds, microseconds or nanoseconds. No time in seconds is this large.
const LATEST_UNIX_SECONDS: f64 = 1e11;

pub struct Header {
    separator: u8,
    metric: usize,
    time: usize,
    value: usize,
    is_expected: Option<usize>,
}

/// Of the requests that succeeded.
#[derive(Default)]
struct Second {
    users: Option<f64>,
    requests: f64,
    latency_sum: f64,
    latency_squares: f64,
}

impl Header {
    pub fn of(names: &[String], separator: u8) -> Option<Self> {
        let find = |wanted: &str| names.iter().position(|name| plain(name) == wanted);
        let (metric, time, value) = (find("metricname")?, find("timestamp")?, find("metricvalue")?);
        Some(Self { separator, metric, time, value, is_expected: find("expectedresponse") })
    }

    pub fn read(&self, lines: impl Lines) -> Result<LoadTest, String> {
        let (mut seconds, mut unread, mut samples) = (BTreeMap::<i64, Second>::new(), Unread::default(), 0);
        for line in lines {
            let Line { number, text } = line?;
            let cells = cells(&text, self.separator);
            let cell = |index: usize| cells.get(index).map_or("", String::as_str);
            if !matches!(cell(self.metric), "vus" | "http_req_duration" | "grpc_req_duration") {
                continue;
            }
            let value = cell(self.value).parse().ok().filter(|value: &f64| (0.0..1e15).contains(value));
            let Some((time, value)) = unix_seconds(cell(self.time)).zip(value) else {
                unread.add(number, "expected a time in `timestamp` and a number in `metric_value`");
                continue;
            };
            samples += 1;
            let second = seconds.entry(time).or_default();
            if cell(self.metric) == "vus" {
                second.users = Some(value);
            } else if !self.is_expected.is_some_and(|index| cell(index).eq_ignore_ascii_case("false")) {
                second.requests += 1.0;
                second.latency_sum += value / 1e3;
                second.latency_squares += (value / 1e3).powi(2);
            }
            if seconds.len() > MOST_SECONDS {
                return Err("expected a test of at most a week".to_owned());
            }
        }
        unread.check(samples)?;
        let points: Vec<Point> = seconds.values().filter_map(Second::point).collect();
        if points.iter().all(|point| point.load == points[0].load) {
            return Err("expected `vus` to vary; run k6 with stages".to_owned());
        }
        let counted = if self.is_expected.is_some() { "expected responses" } else { "all responses, failed or not" };
        let mut notes = vec![format!("The load is k6's `vus`, and the throughput is {counted}.")];
        let points = steps::of_seconds(&points, 0, &mut notes);
        Ok(LoadTest { points, load_kind: LoadKind::Concurrency, notes, unread })
    }
}

impl Second {
    fn point(&self) -> Option<Point> {
        let latency = (self.requests > 0.0).then(|| self.latency_sum / self.requests);
        Some(Point {
            load: self.users?,
            throughput: self.requests,
            latency_seconds: latency,
            latency_variance: latency.map(|mean| (self.latency_squares / self.requests - mean * mean).max(0.0)),
        })
    }
}

fn unix_seconds(text: &str) -> Option<i64> {
    let Ok(count) = text.parse::<f64>() else { return Some(text.parse::<jiff::Timestamp>().ok()?.as_second()) };
    let seconds = [1.0, 1e3, 1e6, 1e9].map(|per_second| count / per_second);
    seconds.into_iter().find(|seconds| (0.0..LATEST_UNIX_SECONDS).contains(seconds)).map(|seconds| seconds as i64)
}
