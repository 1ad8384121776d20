//! The reports of several runs of wrk, one after another in a file.

use super::lines::{Line, Lines};
use super::number::{seconds_in, split, value};
use super::reading::{LoadTest, Unread};
use crate::theory::capacity::point::{LoadKind, Point};

/// Far more than anyone has the patience for.
const MOST_RUNS: usize = 100_000;
const UNFINISHED: &str = "the report before this has no `Requests/sec`";

#[derive(Default)]
struct Run {
    point: Point,
    requests: Option<f64>,
    failures: f64,
}

/// From the line that opens a report.
pub fn connections(line: &str) -> Option<f64> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "threads", "and", connections, "connections"] => value(connections, '.'),
        _ => None,
    }
}

/// `lines` follow the one that gave the first run's connections.
pub fn read(first_connections: f64, lines: impl Lines) -> Result<LoadTest, String> {
    let start = |load| Some(Run { point: Point { load, ..Point::default() }, ..Run::default() });
    let (mut open, mut points, mut unread, mut last_line) =
        (start(first_connections), Vec::new(), Unread::default(), 0);
    for line in lines {
        let Line { number, text } = line?;
        last_line = number;
        if let Some(connections) = connections(&text) {
            std::mem::replace(&mut open, start(connections)).inspect(|_| unread.add(number, UNFINISHED));
        }
        let Some(run) = &mut open else { continue };
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["Latency", mean, deviation, _, _] if run.point.latency_seconds.is_none() => {
                run.point.latency_seconds = seconds_of(mean);
                run.point.latency_variance = seconds_of(deviation).map(|deviation| deviation * deviation);
            }
            [requests, "requests", "in", ..] => run.requests = value(requests, '.'),
            ["Non-2xx", "or", "3xx", "responses:", failures] => run.failures = value(failures, '.').unwrap_or(0.0),
            ["Requests/sec:", rate] if let Some(rate) = value(rate, '.') => {
                let failed_share = run.requests.map_or(0.0, |requests| run.failures / requests.max(1.0));
                points.push(Point { throughput: rate * (1.0 - failed_share).max(0.0), ..run.point });
                open = None;
            }
            _ => {}
        }
        if points.len() > MOST_RUNS {
            return Err(format!("expected at most {MOST_RUNS} runs"));
        }
    }
    open.inspect(|_| unread.add(last_line, UNFINISHED));
    unread.check(points.len())?;
    if points.iter().all(|point| point.load == first_connections) {
        return Err("expected runs of wrk with different numbers of connections".to_owned());
    }
    let notes = vec!["The load is wrk's connections, and the throughput is its 2xx and 3xx responses.".to_owned()];
    Ok(LoadTest { points, load_kind: LoadKind::Concurrency, notes, unread })
}

fn seconds_of(text: &str) -> Option<f64> {
    let (digits, unit) = split(text);
    Some(value(digits, '.')? * seconds_in(unit)?)
}
