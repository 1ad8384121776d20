//! Which column of a table holds what. A name is known by its letters alone, and a choice between equals is refused.

use super::lines::plain;
use super::number::{seconds_in, split};
use crate::model::words::excerpt;
use crate::theory::capacity::point::LoadKind;

/// Each list has its surest names first. Those in one group are equals.
type Names = &'static [&'static [&'static str]];

/// wrk's threads only drive its connections, while JMeter's are its users.
const CONCURRENCY: Names = &[
    &["concurrency", "concurrencylevel", "concurrentusers", "users", "usercount", "virtualusers", "vus", "vu"],
    &["connections", "conns", "clients", "density", "vusmax", "maxvus"],
    &["threads"],
    &["n", "c"],
];
const OFFERED: Names =
    &[&["offered", "offeredrate", "offeredload", "arrivalrate", "targetrate", "target"], &["load", "rate"]];
const GOODPUT: Names = &[&["goodput", "goodputrate"]];
const THROUGHPUT: Names = &[
    &["throughput", "flow", "rps", "tps", "qps", "requests", "reqs", "httpreqs", "requestrate"],
    &["req"],
    &["iterations", "x"],
];
/// With no unit, these may count the requests of a whole step.
const COUNTS: [&str; 5] = ["requests", "reqs", "req", "httpreqs", "iterations"];
const FAILURES: Names =
    &[&["failures", "errors", "error", "failed", "httpreqfailed", "non2xx", "non2xxor3xxresponses"]];
const LATENCY: Names = &[&["latency", "responsetime", "httpreqduration"]];
const DEVIATION: Names = &[&["latencystddev", "latencystdev", "latencysd", "stddev", "stdev"]];
/// What tells apart several series in one table.
const SERIES: [&str; 11] =
    ["name", "label", "endpoint", "url", "path", "scenario", "server", "threads", "workers", "replicas", "pods"];
const PER_SECOND: [&str; 12] = [
    "s",
    "sec",
    "rps",
    "pers",
    "persec",
    "persecond",
    "reqs",
    "reqsec",
    "reqpers",
    "reqpersec",
    "requestspersec",
    "rate",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Unstated,
    PerSecond,
    Percent,
    Seconds(f64),
}

impl Unit {
    pub fn named(name: &str) -> Option<Self> {
        match plain(name).as_str() {
            "" => Some(Self::Unstated),
            "%" | "pct" | "percent" | "rate%" => Some(Self::Percent),
            name => PER_SECOND.contains(&name).then_some(Self::PerSecond),
        }
    }

    fn of_time(name: &str) -> Option<Self> {
        // `latency_min` is no latency in minutes.
        let stated = seconds_in(name).filter(|&seconds| seconds <= 1.0).map(Self::Seconds);
        stated.or(name.is_empty().then_some(Self::Unstated))
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub index: usize,
    /// Fit to quote.
    pub title: String,
    pub unit: Unit,
    known_as: &'static str,
}

#[derive(Debug)]
pub struct Columns {
    pub load: Column,
    pub load_kind: LoadKind,
    pub throughput: Column,
    /// Whether failed requests are left out of that already.
    pub is_goodput: bool,
    pub failures: Option<Column>,
    pub latency: Option<Column>,
    pub deviation: Option<Column>,
}

/// A table's text, column by column.
pub struct Grid<'a> {
    pub names: &'a [String],
    pub rows: Vec<(usize, Vec<String>)>,
}

impl Grid<'_> {
    pub fn column(&self, index: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().map(move |(_, cells)| cells.get(index).map_or("", String::as_str))
    }

    pub fn position(&self, plain_name: &str) -> Option<usize> {
        self.names.iter().position(|name| plain(name) == plain_name)
    }

    pub fn series_columns(&self) -> impl Iterator<Item = usize> {
        SERIES.iter().filter_map(|name| self.position(name))
    }

    /// Among its numbers.
    fn varies(&self, column: &Column) -> bool {
        let mut numbers = self.column(column.index).filter(|cell| !split(cell).0.is_empty());
        numbers.next().is_some_and(|first| numbers.any(|cell| cell != first))
    }

    /// The column with the surest name, among those that pass.
    fn choose(&self, groups: Vec<Vec<Column>>, passes: impl Fn(&Column) -> bool) -> Result<Option<Column>, String> {
        let passing = groups.into_iter().map(|group| group.into_iter().filter(&passes).collect::<Vec<_>>());
        let Some(equals) = passing.into_iter().find(|group| !group.is_empty()) else { return Ok(None) };
        match equals.iter().find(|other| self.column(other.index).ne(self.column(equals[0].index))) {
            Some(other) => Err(format!(
                "{} and {} differ, and either could be meant; rename or remove one",
                equals[0].title, other.title
            )),
            None => Ok(equals.into_iter().next()),
        }
    }
}

fn candidates(names: &[String], usual: Names, unit: fn(&str) -> Option<Unit>) -> Vec<Vec<Column>> {
    let column = |group: &[&'static str], index: usize, name: &str| {
        let bare = plain(&name.replace('/', "per")).replace("average", "").replace("avg", "").replace("mean", "");
        let (known_as, unit) = group.iter().find_map(|usual| Some((*usual, unit(bare.strip_prefix(usual)?)?)))?;
        Some(Column { index, title: format!("`{}`", excerpt(name)), unit, known_as })
    };
    let of_group =
        |group: &&[&'static str]| names.iter().enumerate().filter_map(|(at, name)| column(group, at, name)).collect();
    usual.iter().map(of_group).collect()
}

impl Columns {
    pub fn is_header(names: &[String]) -> bool {
        let has = |usual| candidates(names, usual, Unit::named).iter().any(|group| !group.is_empty());
        (has(CONCURRENCY) || has(OFFERED)) && (has(GOODPUT) || has(THROUGHPUT))
    }

    pub fn of(grid: &Grid<'_>) -> Result<Self, String> {
        let rates = |usual| candidates(grid.names, usual, Unit::named);
        let varying = |usual| grid.choose(rates(usual), |column| grid.varies(column));
        let (load, load_kind) = match varying(CONCURRENCY)? {
            Some(column) => (column, LoadKind::Concurrency),
            None => (varying(OFFERED)?.ok_or("expected a load that varies from row to row")?, LoadKind::OfferedRate),
        };
        let goodput = grid.choose(rates(GOODPUT), |_| true)?;
        let is_goodput = goodput.is_some();
        let throughput = goodput.map_or_else(|| throughput(grid, rates(THROUGHPUT)), Ok)?;
        let time = |usual| grid.choose(candidates(grid.names, usual, Unit::of_time), |_| true);
        let failures = rates(FAILURES).concat().into_iter().min_by_key(|column| column.unit == Unit::Unstated);
        Ok(Self {
            load,
            load_kind,
            throughput,
            is_goodput,
            failures: failures.filter(|_| !is_goodput).map(in_its_tools_unit),
            latency: time(LATENCY)?.map(in_its_tools_unit),
            deviation: time(DEVIATION)?,
        })
    }
}

fn throughput(grid: &Grid<'_>, groups: Vec<Vec<Column>>) -> Result<Column, String> {
    let is_a_count = |column: &Column| {
        let is_whole = |cell: &str| {
            let (digits, unit) = split(cell);
            !unit.contains('/') && digits.split(['.', ',']).skip(1).all(|group| group.len() == 3)
        };
        column.unit == Unit::Unstated && COUNTS.contains(&column.known_as) && grid.column(column.index).all(is_whole)
    };
    let first = groups.iter().flatten().next().map(|column| column.title.clone()).unwrap_or_default();
    match grid.choose(groups, |column| !is_a_count(column))? {
        Some(column) if plain(&grid.names[column.index]) == "reqsec" && grid.position("threads").is_some() => {
            Err(format!(
                "wrk's {} is for one thread; give its `Requests/sec`, or rename the column to `throughput` if it is the total",
                column.title
            ))
        }
        Some(column) => Ok(column),
        None => Err(format!("{first} may be a count and not a rate; if it is per second, rename it to `throughput`")),
    }
}

/// The names that k6 and Locust print with no unit, or with one that misleads.
fn in_its_tools_unit(column: Column) -> Column {
    let unit = match (column.known_as, column.unit) {
        ("httpreqduration", Unit::Unstated) => Unit::Seconds(1e-3),
        // The "rate" of failures is as often a share as a number per second.
        (_, Unit::PerSecond) if plain(&column.title).ends_with("rate") => Unit::Unstated,
        (_, Unit::Unstated) if plain(&column.title) == "averageresponsetime" => Unit::Seconds(1e-3),
        (_, unit) => unit,
    };
    Column { unit, ..column }
}
