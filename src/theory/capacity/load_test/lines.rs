//! A file's lines, and a line's cells.

use std::io::{BufRead, Read};

pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// A file with the old Mac's line ends is one line.
const MOST_LINE_BYTES: u64 = 8 << 20;

pub struct Line {
    pub number: usize,
    pub text: String,
}

pub trait Lines: Iterator<Item = Result<Line, String>> {}
impl<T: Iterator<Item = Result<Line, String>>> Lines for T {}

/// Without comments, blank lines and rules. It holds one line at a time, as k6 writes a dozen for each request.
pub fn of(mut input: impl BufRead) -> impl Lines {
    let chunks = std::iter::from_fn(move || {
        let mut bytes = Vec::new();
        match input.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut bytes) {
            Ok(0) => None,
            Ok(length) if length as u64 == MOST_LINE_BYTES => {
                Some(vec![Err(format!("a line is over {} MiB long", MOST_LINE_BYTES >> 20))])
            }
            Ok(_) => {
                let text = String::from_utf8_lossy(&bytes);
                let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
                Some(text.split('\r').map(|line| Ok(line.to_owned())).collect())
            }
            Err(error) => Some(vec![Err(format!("cannot be read: {error}"))]),
        }
    });
    let lines = chunks.flatten().zip(1..).map(|(text, number)| Ok(Line { number, text: text? }));
    lines.filter(|line| {
        line.as_ref().map_or(true, |line| line.text.contains(char::is_alphanumeric) && !line.text.starts_with('#'))
    })
}

/// Each line is cut by itself, so that an open quote cannot swallow the next.
pub fn cells(line: &str, separator: u8) -> Vec<String> {
    let trimmed = |cell: &str| cell.trim().to_owned();
    // A reader takes far longer to set up than to run.
    if !line.contains('"') {
        return line.split(char::from(separator)).map(trimmed).collect();
    }
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(line.as_bytes());
    reader.records().flatten().next().map(|record| record.iter().map(trimmed).collect()).unwrap_or_default()
}

/// A name in lower case, with nothing but its letters, its digits and a percent sign.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '%', "")
}
