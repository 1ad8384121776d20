//! The table of a load test: a row for each step, under a header that names its columns.

use super::{LoadKind, Point};
use crate::model::quantity::{parse_number, parse_time};
use crate::model::words::excerpt;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Names without their punctuation or unit.
const CONCURRENCY: &[&str] =
    &["concurrency", "users", "usercount", "vus", "clients", "threads", "connections", "density", "n"];
const OFFERED: &[&str] = &["offered", "offeredrate", "offeredload", "arrivalrate", "targetrate", "load", "rate"];
const THROUGHPUT: &[&str] = &["goodput", "goodputrate", "throughput", "flow", "rps", "tps", "requests", "x"];
const LATENCY: &[&str] = &["latency", "meanlatency", "latencymean", "avglatency", "responsetime"];
const DEVIATION: &[&str] = &["latencystddev", "latencysd", "stddev", "stdev"];
const RATE_UNITS: [&str; 5] = ["", "s", "rps", "persecond", "reqs"];
/// It may stand below a title and some notes.
const LINES_FOR_HEADER: usize = 20;

struct Header {
    separator: u8,
    names: Vec<String>,
    load: (usize, LoadKind),
    throughput: usize,
}

impl Header {
    fn of(line: &str, separator: u8) -> Option<Self> {
        let names = cells(separator, line)?;
        let find = |usual: &[&str]| position(&names, usual, |suffix| RATE_UNITS.contains(&suffix));
        let load =
            find(CONCURRENCY).zip(Some(LoadKind::Concurrency)).or(find(OFFERED).zip(Some(LoadKind::OfferedRate)))?;
        Some(Self { separator, load, throughput: find(THROUGHPUT)?, names })
    }

    fn point(&self, cells: &[String]) -> Result<Point, String> {
        let value = |column: usize, unit: Option<f64>| {
            let text = cells.get(column).map_or("", String::as_str);
            // Beside other separators a comma is a decimal point. Before three digits it may mark thousands.
            let is_ambiguous = text
                .rsplit_once(',')
                .is_some_and(|(whole, rest)| self.separator == b',' || (rest.len() == 3 && whole != "0"));
            let number = parse_number(&text.replace(',', ".")).map_or(parse_time(text), |number| Some(number * unit?));
            let number = number.filter(|number| (0.0..1e15).contains(number) && !is_ambiguous);
            let expected =
                if unit.is_some() { "a number such as 1234.5" } else { "a unit, in the value or as in latency_ms" };
            number.ok_or_else(|| {
                format!("`{}`: expected {expected}, found \"{}\"", excerpt(&self.names[column]), excerpt(text))
            })
        };
        let seconds = |usual: &[&str]| {
            let column = position(&self.names, usual, |suffix| suffix.is_empty() || unit_named(suffix).is_some());
            let filled = column.filter(|&column| cells.get(column).is_some_and(|cell| !cell.is_empty()));
            filled
                .map(|column| {
                    value(
                        column,
                        usual.iter().find_map(|usual| unit_named(plain(&self.names[column]).strip_prefix(usual)?)),
                    )
                })
                .transpose()
        };
        if cells.iter().skip(self.names.len()).any(|extra| !extra.is_empty()) {
            return Err(format!("expected {} cells, as in the header", self.names.len()));
        }
        Ok(Point {
            load: value(self.load.0, Some(1.0))?,
            throughput: value(self.throughput, Some(1.0))?,
            latency_seconds: seconds(LATENCY)?,
            latency_variance: seconds(DEVIATION)?.map(|deviation| deviation * deviation),
        })
    }
}

fn position(names: &[String], usual: &[&str], is_unit: impl Fn(&str) -> bool) -> Option<usize> {
    usual.iter().find_map(|usual| names.iter().position(|name| plain(name).strip_prefix(usual).is_some_and(&is_unit)))
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn unit_named(name: &str) -> Option<f64> {
    parse_time(&format!("1{name}"))
}

fn cells(separator: u8, line: &str) -> Option<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(line.as_bytes());
    Some(reader.records().next()?.ok()?.iter().map(|cell| cell.trim().to_owned()).collect())
}

/// Its points, what their load is, and a complaint for each line that was left out.
pub fn read_load_test(text: &str) -> Result<(Vec<Point>, LoadKind, Vec<String>), String> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' }).map(|line| line.trim_end_matches('\r'));
    let mut lines = (1..).zip(lines).filter(|(_, line)| line.contains(char::is_alphanumeric) && !line.starts_with('#'));
    let header = lines
        .by_ref()
        .take(LINES_FOR_HEADER)
        .find_map(|(_, line)| SEPARATORS.into_iter().find_map(|separator| Header::of(line, separator)));
    let header = header.ok_or(
        "expected a header with `concurrency` or `offered`, and `throughput`, parted by commas, semicolons or tabs",
    )?;
    let (mut points, mut complaints) = (Vec::new(), Vec::new());
    for (number, line) in lines {
        match cells(header.separator, line)
            .ok_or("a quote is left open".to_owned())
            .and_then(|cells| header.point(&cells))
        {
            Ok(point) => points.push(point),
            Err(fault) => complaints.push(format!("line {number}: {fault}")),
        }
    }
    Ok((points, header.load.1, complaints))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        let clean = read_load_test("users,throughput,latency_ms\n1,40.5,25\n2,78,26\n").unwrap();
        assert_eq!(
            clean.0[0],
            Point { load: 1.0, throughput: 40.5, latency_seconds: Some(0.025), latency_variance: None }
        );
        for text in [
            "\u{feff}Friday's run;;\r\n\r\nUsers;Throughput (req/s);Latency (ms)\r\n1;40,5;25\r\n;;\r\n2;78;26",
            "| VUs | RPS | latency |\n|---|---|---|\n| 1 | 40.5 | 25ms |\n| 2 | 78 | 26 ms |",
            "\"latency_ms\"\tconcurrency\tgoodput\r25\t1\t40.5\r26\t2\t78\r",
        ] {
            assert_eq!(read_load_test(text).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn what_would_have_to_be_guessed_is_left_out_by_its_line() {
        let (points, kind, complaints) =
            read_load_test("offered;throughput;latency\n1;1;2ms\n2;1,234;2ms\n3;NaN;2ms\n4;-4;2ms\n5;5;20").unwrap();
        assert_eq!((points.len(), kind, complaints.len()), (1, LoadKind::OfferedRate, 4));
        assert!(
            complaints[0].starts_with("line 3: `throughput`") && complaints[3].contains("expected a unit"),
            "{complaints:?}"
        );
    }
}
