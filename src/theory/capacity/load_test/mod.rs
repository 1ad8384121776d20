//! The results of a load test: a table with a row for each step, Locust's history, k6's CSV output, or wrk's reports.

mod columns;
mod k6;
mod lines;
mod number;
mod reading;
mod steps;
mod table;
#[cfg(test)]
mod tests;
mod wrk;

use std::io::BufRead;

use self::columns::Columns;
use self::lines::{Line, SEPARATORS, cells};
pub use self::reading::LoadTest;

/// A header may stand below a title and some notes.
const LINES_FOR_HEADER: usize = 20;

pub fn read_load_test(input: impl BufRead) -> Result<LoadTest, String> {
    let mut lines = lines::of(input);
    for _ in 0..LINES_FOR_HEADER {
        let Some(Line { text, .. }) = lines.next().transpose()? else { break };
        if let Some(connections) = wrk::connections(&text) {
            return wrk::read(connections, lines);
        }
        for separator in SEPARATORS {
            let names = cells(&text, separator);
            if let Some(header) = k6::Header::of(&names, separator) {
                return header.read(lines);
            } else if Columns::is_header(&names) {
                return table::read(&names, separator, lines);
            }
        }
    }
    Err("expected a header with `concurrency` or `offered`, and `throughput`, in UTF-8 and parted by commas, semicolons \
         or tabs; or Locust's stats_history.csv, k6's CSV output, or wrk's reports"
        .to_owned())
}
