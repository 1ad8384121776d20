//! Verdicts for a person at a terminal.

use std::io::{self, Write};

use super::prose::{or_earlier, reasons};
use super::{Change, Standing};
use crate::model::time::to_text;
use crate::model::words::{duration, number, percent, printable, rate};
use crate::model::{Figure, Figures, Row, State};

/// One entry of a timeline.
pub fn change(out: &mut impl Write, Change { from, row }: &Change<'_>) -> io::Result<()> {
    let from = from.filter(|&from| from != row.state).map(|from| format!("{} -> ", from.name())).unwrap_or_default();
    writeln!(out, "{}  {}: {from}{}", to_text(row.time), row.profile.id, Standing::of(row))?;
    reasons(row).iter().try_for_each(|reason| writeln!(out, "    {reason}"))
}

type Column = (&'static str, Figure, fn(f64) -> String);

const STATE_COLUMNS: [Column; 7] = [
    ("ARRIVALS", Figure::ArrivalRate, rate),
    ("GOODPUT", Figure::GoodputRate, rate),
    ("CAPACITY", Figure::CapacityRate, rate),
    ("UTILIZATION", Figure::Utilization, percent),
    ("SERVICE", Figure::ServiceTime, duration),
    ("Ca²", Figure::ArrivalScv, number),
    ("Cs²", Figure::ServiceScv, number),
];
const STREAM_COLUMNS: [Column; 9] = [
    ("E[T]", Figure::Interarrival, duration),
    ("T_min", Figure::MinInterarrival, duration),
    ("Ca²", Figure::ArrivalScv, number),
    ("D 0.1s", Figure::DispersionTenth, number),
    ("D 1s", Figure::DispersionSecond, number),
    ("D 10s", Figure::DispersionTen, number),
    ("LATENCY", Figure::Latency, duration),
    ("AUTOCORR", Figure::LatencyAutocorrelation, number),
    ("MEDIAN S", Figure::MedianServiceTime, duration),
];

/// A line for each route, worst first.
pub fn table(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let line = |row: &Row| {
        let id = &row.profile.id;
        let gateway = if id.scope.is_empty() { id.gateway.clone() } else { format!("{} in {}", id.gateway, id.scope) };
        cells(&[&id.route, &gateway, row.state.name()], &row.figures, &STATE_COLUMNS)
    };
    columns(out, &["ROUTE", "GATEWAY", "STATE"], &STATE_COLUMNS, worst_first(rows).into_iter().map(line))
}

/// The table, and then the reasons for each route that is not healthy.
pub fn overview(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    table(out, rows)?;
    troubles(out, rows)
}

/// Rows over a whole log: the table, and the arrivals of each route and of its instances.
pub fn whole_input(out: &mut impl Write, rows: &[Row], with_reasons: bool) -> io::Result<()> {
    writeln!(
        out,
        "{}Over the whole input, with the worst state that each route reached:",
        if with_reasons { "" } else { "\n" }
    )?;
    table(out, rows)?;
    writeln!(out, "\nD is the variance over the mean of the arrivals in that time, 1 for a Poisson stream:")?;
    let lines = worst_first(rows).into_iter().flat_map(|row| {
        let instances = row
            .instances
            .iter()
            .filter(|_| row.instances.len() > 1)
            .map(|(name, figures)| (format!("  {name}"), figures));
        [(row.profile.id.route.clone(), &row.figures)].into_iter().chain(instances)
    });
    columns(out, &["ROUTE"], &STREAM_COLUMNS, lines.map(|(name, figures)| cells(&[&name], figures, &STREAM_COLUMNS)))?;
    if with_reasons { troubles(out, rows) } else { Ok(()) }
}

fn troubles(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    for row in worst_first(rows).into_iter().filter(|row| row.state != State::Healthy) {
        writeln!(
            out,
            "\n{}: {} since {}{}",
            row.profile.id,
            Standing::of(row),
            to_text(row.state_since),
            or_earlier(row)
        )?;
        reasons(row).iter().try_for_each(|reason| writeln!(out, "    {reason}"))?;
    }
    Ok(())
}

fn cells(names: &[&str], figures: &Figures, columns: &[Column]) -> Vec<String> {
    let values = columns.iter().map(|&(_, figure, show)| figures.value(figure).map_or("-".to_owned(), show));
    names.iter().map(|name| printable(name).into_owned()).chain(values).collect()
}

/// Names stand to the left, and figures to the right.
fn columns(
    out: &mut impl Write,
    names: &[&str],
    figures: &[Column],
    body: impl Iterator<Item = Vec<String>>,
) -> io::Result<()> {
    let header = names.iter().copied().chain(figures.iter().map(|(title, ..)| *title)).map(str::to_owned).collect();
    out.write_all(super::table::render(names.len(), [header].into_iter().chain(body)).as_bytes())
}

fn worst_first(rows: &[Row]) -> Vec<&Row> {
    let mut rows: Vec<&Row> = rows.iter().collect();
    rows.sort_by_key(|row| row.state);
    rows
}
