//! Recordings of steady traffic, written as a table of series.

use std::fmt::Write;

use crate::replay::Replay;

const START: u32 = 1_800_000_000;
const SECONDS: u32 = 600;
const SCRAPE_SECONDS: usize = 15;
/// Counters have a past when the recording begins.
const UPTIME_SECONDS: u32 = 3600;

#[derive(Default)]
pub struct Page {
    shared_labels: String,
    text: String,
}

impl Page {
    /// Labels for the series that follow. All labels are written `name=value name=value`.
    pub fn with(self, shared_labels: &str) -> Self {
        Self { shared_labels: shared_labels.to_owned(), ..self }
    }

    pub fn gauge(self, metric: &str, labels: &str, value: f64) -> Self {
        self.series(metric, labels, |_| value)
    }

    pub fn counter(self, metric: &str, labels: &str, rate: f64) -> Self {
        self.series(metric, labels, |age| rate * age)
    }

    /// A histogram of requests that each take `mean`, in the metric's own unit.
    pub fn timer(self, metric: &str, labels: &str, rate: f64, mean: f64) -> Self {
        let bucket = format!("{metric}_bucket");
        self.counter(&format!("{metric}_count"), labels, rate)
            .counter(&format!("{metric}_sum"), labels, rate * mean)
            .counter(&bucket, &format!("{labels} le=0.001"), 0.0)
            .counter(&bucket, &format!("{labels} le=10000"), rate)
            .counter(&bucket, &format!("{labels} le=+Inf"), rate)
    }

    /// A counter and a histogram with the same labels, from rows of labels, rate and mean.
    pub fn requests(self, (counter, timer): (&str, &str), rows: &[(&str, f64, f64)]) -> Self {
        rows.iter().fold(self, |page, &(labels, rate, mean)| {
            page.counter(counter, labels, rate).timer(timer, labels, rate, mean)
        })
    }

    pub fn replay(self, config: &str) -> Replay {
        Replay::of((self.text + "# EOF\n").as_bytes(), config)
    }

    fn series(mut self, metric: &str, labels: &str, value_at: impl Fn(f64) -> f64) -> Self {
        let pairs = self.shared_labels.split_whitespace().chain(labels.split_whitespace());
        let quoted = pairs.map(|pair| format!(",\"{}\"", pair.replacen('=', "\"=\"", 1)));
        let labels: String = quoted.collect();
        for elapsed in (0..=SECONDS).step_by(SCRAPE_SECONDS) {
            let value = value_at(f64::from(UPTIME_SECONDS + elapsed));
            writeln!(self.text, "{{\"{metric}\"{labels}}} {value} {}", START + elapsed).unwrap();
        }
        self
    }
}
