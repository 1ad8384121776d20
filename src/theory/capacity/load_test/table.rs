//! A table under a header that names its columns. Its rows are the steps of a test, or as in Locust's history its seconds.

use std::collections::HashMap;

use super::columns::{Column, Columns, Grid, Unit};
use super::lines::{Line, Lines, cells, plain};
use super::number;
use super::reading::{LoadTest, Unread};
use super::steps;
use crate::model::words::excerpt;
use crate::theory::capacity::point::Point;

/// Over two days of Locust's history.
const MOST_ROWS: usize = 200_000;
/// Locust's has 24.
const MOST_COLUMNS: usize = 200;
/// What Locust and JMeter call the row for all endpoints together.
const TOTALS: [&str; 2] = ["aggregated", "total"];
/// Locust's rate is the mean from 12 s to 2 s before its row.
const LOCUST_LAG_SECONDS: usize = 7;

pub fn read(names: &[String], separator: u8, lines: impl Lines) -> Result<LoadTest, String> {
    let (mut unread, mut notes) = (Unread::default(), Vec::new());
    let grid = gather(names, separator, lines, &mut unread, &mut notes)?;
    unread.check(grid.rows.len())?;
    let columns = Columns::of(&grid)?;
    refuse_several_series(&grid, &columns.load)?;
    notes.push(format!("The load is {}, and the throughput is {}.", columns.load.title, columns.throughput.title));

    let reader = Reader::new(&grid, &columns, separator, &mut notes)?;
    let mut rows = Vec::new();
    for (line, cells) in &grid.rows {
        match reader.point(cells) {
            Ok(point) => rows.push((point, &cells[..])),
            Err(fault) => unread.add(*line, &fault),
        }
    }
    unread.check(rows.len())?;
    notes.extend(reader.note_on_failures(&grid));
    let points = match grid.position("usercount").and(grid.position("timestamp")) {
        Some(time) if is_by_the_second(&grid, time) => {
            steps::of_seconds(&locust_seconds(&grid, &rows), LOCUST_LAG_SECONDS, &mut notes)
        }
        _ => rows.into_iter().map(|(point, _)| point).collect(),
    };
    Ok(LoadTest { points, load_kind: columns.load_kind, notes, unread })
}

/// Where some rows are the totals of the others, only those are kept.
fn gather<'a>(
    names: &'a [String],
    separator: u8,
    lines: impl Lines,
    unread: &mut Unread,
    notes: &mut Vec<String>,
) -> Result<Grid<'a>, String> {
    if names.len() > MOST_COLUMNS {
        return Err(format!("expected at most {MOST_COLUMNS} columns"));
    }
    let mut grid = Grid { names, rows: Vec::new() };
    let (series, mut totals): (Vec<usize>, _) = (grid.series_columns().collect(), Vec::new());
    for line in lines {
        let Line { number, text } = line?;
        let mut cells = cells(&text, separator);
        let is_total = series.iter().filter_map(|&at| cells.get(at)).any(|name| TOTALS.contains(&plain(name).as_str()));
        if cells.iter().skip(names.len()).any(|extra| !extra.is_empty()) {
            // Leaving these out would leave out just the highest figures.
            if separator == b',' && cells.iter().skip(1).any(|cell| could_follow_a_thousands_comma(cell)) {
                return Err(format!(
                    "line {number} has more cells than the header; put quotes around a number such as 1,234"
                ));
            }
            unread.add(number, &format!("expected {} cells, as in the header", names.len()));
        } else if cells != names && (is_total || totals.len() < 2) {
            cells.truncate(names.len());
            if is_total { &mut totals } else { &mut grid.rows }.push((number, cells));
        }
        if grid.rows.len().max(totals.len()) > MOST_ROWS {
            return Err(format!("expected at most {MOST_ROWS} rows"));
        }
    }
    // One alone is the sum under a table of steps.
    if totals.len() > 1 {
        notes.extend((!grid.rows.is_empty()).then(|| "Only the rows for all endpoints together are used.".to_owned()));
        grid.rows = totals;
    }
    Ok(grid)
}

fn could_follow_a_thousands_comma(cell: &str) -> bool {
    cell.split('.').next().is_some_and(|whole| whole.len() == 3 && whole.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The slower of two endpoints, or of two sizes of a server, would look like a jam of the faster.
fn refuse_several_series(grid: &Grid<'_>, load: &Column) -> Result<(), String> {
    for series in grid.series_columns().filter(|&index| index != load.index) {
        let mut names = HashMap::new();
        for (load, name) in grid.column(load.index).zip(grid.column(series)) {
            if let Some(other) = names.insert(load, name).filter(|other| *other != name) {
                let [column, one, other] = [&grid.names[series], other, name].map(excerpt);
                return Err(format!(
                    "`{column}` is both \"{one}\" and \"{other}\" at one load; keep the rows of one, or remove the column \
                     if they measure the same thing"
                ));
            }
        }
    }
    Ok(())
}

/// Turns cells into numbers, with the decimal mark of each column.
struct Reader<'a> {
    columns: &'a Columns,
    marks: HashMap<usize, char>,
}

impl<'a> Reader<'a> {
    fn new(grid: &Grid<'_>, columns: &'a Columns, separator: u8, notes: &mut Vec<String>) -> Result<Self, String> {
        let optional = [&columns.failures, &columns.latency, &columns.deviation].into_iter().flatten();
        let used: Vec<&Column> = [&columns.load, &columns.throughput].into_iter().chain(optional).collect();
        let of_table = number::proven_mark(used.iter().flat_map(|column| grid.column(column.index)));
        let mut marks = HashMap::new();
        for column in used {
            let cells = grid.column(column.index);
            let (proven, doubtful) =
                (number::proven_mark(cells.clone()), cells.clone().find(|cell| number::is_ambiguous(cell)));
            let mark = match (proven.or(of_table), doubtful) {
                (None, Some(cell)) => {
                    let (title, text) = (&column.title, excerpt(cell));
                    let mark = number::likely_mark(cell, cells, separator).ok_or_else(|| {
                        format!("{title}: the mark in \"{text}\" may part thousands or decimals; write 1234 or 1.2340")
                    })?;
                    let value = number::value(number::split(cell).0, mark).unwrap_or_default();
                    notes.extend(
                        (mark != '.' || cell.contains(','))
                            .then(|| format!("In {title}, \"{text}\" is read as {value}.")),
                    );
                    mark
                }
                (mark, _) => mark.unwrap_or('.'),
            };
            marks.insert(column.index, mark);
        }
        Ok(Self { columns, marks })
    }

    /// `scale` says what the cell's own unit stands for.
    fn value(
        &self,
        column: &Column,
        cells: &[String],
        scale: impl Fn(&str) -> Result<f64, &'static str>,
    ) -> Result<f64, String> {
        let text = cells.get(column.index).map_or("", String::as_str);
        let (digits, unit) = number::split(text);
        let value = self.marks.get(&column.index).and_then(|&mark| number::value(digits, mark));
        let scaled = value.ok_or("a number such as 1234.5").and_then(|value| Ok(value * scale(unit)?));
        scaled.map_err(|expected| format!("{}: expected {expected}, found \"{}\"", column.title, excerpt(text)))
    }

    fn rate(&self, column: &Column, cells: &[String]) -> Result<f64, String> {
        self.value(column, cells, |unit| {
            // As wrk prints them.
            let prefixed = |(prefix, factor)| Some((unit.strip_prefix(prefix)?, factor));
            let (unit, factor) =
                [('k', 1e3), ('K', 1e3), ('M', 1e6)].into_iter().find_map(prefixed).unwrap_or((unit, 1.0));
            let is_rate = matches!(Unit::named(unit), Some(Unit::Unstated | Unit::PerSecond));
            is_rate.then_some(factor).ok_or("a number such as 1234.5")
        })
    }

    fn seconds(&self, column: Option<&Column>, cells: &[String]) -> Result<Option<f64>, String> {
        let Some(column) = column.filter(|column| is_filled(column, cells)) else { return Ok(None) };
        let scale = |unit: &str| match (unit, column.unit) {
            ("", Unit::Seconds(seconds)) => Ok(seconds),
            _ => number::seconds_in(unit).ok_or("a unit, in the value or as in latency_ms"),
        };
        self.value(column, cells, scale).map(Some)
    }

    /// The unit of the failures, if they can be taken from the throughput.
    fn failure_unit(&self, cell: &str) -> Option<Unit> {
        let units = [Unit::named(number::split(cell).1)?, self.columns.failures.as_ref()?.unit];
        units.into_iter().find(|unit| *unit != Unit::Unstated)
    }

    fn point(&self, cells: &[String]) -> Result<Point, String> {
        let Columns { load, throughput, failures, latency, deviation, .. } = self.columns;
        let (load, mut throughput) = (self.rate(load, cells)?, self.rate(throughput, cells)?);
        if let Some(column) = failures.as_ref().filter(|column| is_filled(column, cells)) {
            throughput -= match self.failure_unit(&cells[column.index]) {
                Some(Unit::Percent) => throughput * self.value(column, cells, |_| Ok(0.01))?,
                Some(_) => self.rate(column, cells)?,
                None => 0.0,
            };
        }
        Ok(Point {
            load,
            throughput: throughput.max(0.0),
            latency_seconds: self.seconds(latency.as_ref(), cells)?,
            latency_variance: self.seconds(deviation.as_ref(), cells)?.map(|deviation| deviation * deviation),
        })
    }

    fn note_on_failures(&self, grid: &Grid<'_>) -> Option<String> {
        let Some(column) = &self.columns.failures else {
            return (!self.columns.is_goodput).then(|| "Every request in it is assumed to have succeeded.".to_owned());
        };
        let mut with_failures = grid.column(column.index).filter(|cell| cell.contains(|c| ('1'..='9').contains(&c)));
        Some(match with_failures.all(|cell| self.failure_unit(cell).is_some()) {
            true => format!("{} is taken off it.", column.title),
            false => {
                format!("It includes failures, as {} has no unit; name that `errors/s` or `errors %`.", column.title)
            }
        })
    }
}

fn is_filled(column: &Column, cells: &[String]) -> bool {
    cells.get(column.index).is_some_and(|cell| !matches!(plain(cell).as_str(), "" | "na"))
}

/// Locust writes a row a second. One who has picked a row for each step has left longer gaps.
fn is_by_the_second(grid: &Grid<'_>, time: usize) -> bool {
    const LONGEST_USUAL_GAP_SECONDS: f64 = 2.0;
    let times: Vec<f64> = grid.column(time).filter_map(|cell| cell.parse().ok()).collect();
    let usual_gap = crate::stats::median(times.array_windows().map(|[one, next]| next - one));
    times.len() >= steps::LEAST_SECONDS && usual_gap.is_some_and(|gap| (0.0..=LONGEST_USUAL_GAP_SECONDS).contains(&gap))
}

/// Its mean latency is that of the whole test so far, from which each second's own is worked out.
fn locust_seconds(grid: &Grid<'_>, rows: &[(Point, &[String])]) -> Vec<Point> {
    let columns = grid.position("totalrequestcount").zip(grid.position("totalaverageresponsetime"));
    let totals = |cells: &[String]| {
        let (count, mean_ms) = columns.and_then(|(count, mean)| cells.get(count).zip(cells.get(mean)))?;
        let count: f64 = count.parse().ok()?;
        Some((count, count * mean_ms.parse::<f64>().ok()? / 1e3))
    };
    let second = |[(_, before), (point, after)]: &[(Point, &[String]); 2]| {
        let latency =
            totals(before).zip(totals(after)).map(|(before, after)| (after.1 - before.1) / (after.0 - before.0));
        Point { latency_seconds: latency.filter(|seconds| seconds.is_finite() && *seconds > 0.0), ..*point }
    };
    rows.array_windows().map(second).collect()
}
