//! One log, a run of lines at a time.

use std::sync::Arc;

use super::detect::{Guess, guess};
use super::field::{Field, Values};
use super::format::{Fault, Format, is_missing};
use super::naming::Namer;
use super::options::LogOptions;
use super::remarks::{advice, assumptions, lacks};
use super::repeats::Repeats;
use super::tally::Tally;
use super::wild;
use super::wrapper::{Unwrapped, Wrapper};
use crate::ingest::Catalog;
use crate::model::{Batch, Outcome};

/// The format is chosen by this many lines, spread over the first run that has any that can be read.
const SAMPLE_LINES: usize = 200;

#[derive(Debug)]
pub struct Parser {
    options: Arc<LogOptions>,
    /// The format is kept once it has read a line. Until then it is only the nearest, for messages.
    format: Option<(Format, Wrapper)>,
    is_settled: bool,
    /// Lines that came before that, in case one is a header.
    earlier: Vec<Vec<u8>>,
    namer: Namer,
    repeats: Repeats,
    /// The parts so far of a line that a container runtime has cut up.
    parts: Vec<u8>,
    line_number: u64,
    pub tally: Tally,
}

impl Parser {
    /// Real lines are a kilobyte or two.
    pub const MAX_LINE_BYTES: usize = 1 << 20;

    pub fn new(instance: Arc<str>, options: Arc<LogOptions>, catalog: Arc<Catalog>) -> Self {
        Self {
            namer: Namer::new(catalog, options.clone(), instance),
            options,
            format: None,
            is_settled: false,
            earlier: Vec::new(),
            repeats: Repeats::default(),
            parts: Vec::new(),
            line_number: 0,
            tally: Tally::default(),
        }
    }

    /// Goes on in the same log. The format is found anew if the options for it have changed.
    pub fn reconfigure(&mut self, options: Arc<LogOptions>, catalog: Arc<Catalog>) {
        self.is_settled &= options.reads_like(&self.options);
        self.namer = Namer::new(catalog, options.clone(), self.namer.instance.clone());
        self.options = options;
    }

    pub fn skip_long_line(&mut self) {
        self.line_number += 1;
        self.tally.refuse(self.line_number, b"", || format!("it is over {} MiB long", Self::MAX_LINE_BYTES >> 20));
    }

    /// `text` is whole lines.
    pub fn read(&mut self, text: &[u8]) -> Batch {
        if !self.is_settled {
            self.detect(text);
        }
        let (mut batch, mut numbers) = (Batch::default(), Vec::new());
        for line in lines(text) {
            self.line_number += 1;
            if !line.is_empty() {
                self.read_line(line, &mut batch);
                numbers.resize(batch.requests.len(), self.line_number);
            }
        }
        for (removed, index) in wild::find(&batch.requests).into_iter().enumerate() {
            batch.requests.remove(index - removed);
            self.tally.read -= 1;
            self.tally.refuse(numbers[index], b"", || "its time is far from that of the lines around it".to_owned());
        }
        batch
    }

    fn read_line(&mut self, line: &[u8], batch: &mut Batch) {
        let Some((format, wrapper)) = &mut self.format else {
            return self.tally.refuse(self.line_number, line, || "expected a time in it".to_owned());
        };
        let Some(Unwrapped { mut text, instance, is_continued }) =
            wrapper.remove(line).or_else(|| Wrapper::None.remove(line))
        else {
            return;
        };
        if is_continued && self.parts.len() < Self::MAX_LINE_BYTES {
            return self.parts.extend_from_slice(&text);
        }
        if !self.parts.is_empty() {
            text = [&std::mem::take(&mut self.parts), &*text].concat().into();
        }
        let (text, mut values) = (text.trim_ascii_end(), Values::default());
        if text.is_empty() {
            return;
        }
        values[Field::Instance] = instance;
        let read = format.cut(text, &mut values).and_then(|meaning| {
            let Some(meaning) = meaning else { return Ok(()) };
            let mut request = meaning.request(&values)?;
            self.tally.read += 1;
            let route = (request.outcome != Some(Outcome::Ignored))
                .then(|| self.namer.place(meaning, &values, &request, batch))
                .flatten();
            let Some(route) = route else {
                self.tally.left_out += 1;
                return Ok(());
            };
            let id = values[Field::RequestId];
            request.is_repeat = !is_missing(id) && self.repeats.is_repeat(id, values[Field::Path], &request);
            request.route = route;
            batch.requests.push(request);
            Ok::<_, Fault>(())
        });
        if let Err(fault) = read {
            self.tally.refuse(self.line_number, text, || format.explain(fault));
        }
    }

    fn detect(&mut self, text: &[u8]) {
        const FIRST_LINES: usize = 20;
        let new: Vec<&[u8]> = lines(text).filter(|line| !line.is_empty()).collect();
        let (first, later) = new.split_at(new.len().min(FIRST_LINES));
        let spread = later.iter().step_by(later.len() / SAMPLE_LINES + 1);
        let sample: Vec<&[u8]> =
            self.earlier.iter().map(Vec::as_slice).chain(first.iter().chain(spread).copied()).collect();
        let found = guess(&sample, &self.options);
        self.tally.advice = advice(found.as_ref(), &sample);
        if let Some(Guess { format, wrapper, lines_read, .. }) = found {
            self.is_settled = lines_read > 0;
            if self.is_settled {
                self.tally.format = Some((format.name, format.title()));
                (self.tally.notes, self.tally.warnings) =
                    (assumptions(&format, &self.options), lacks(&format, &self.options));
            }
            self.format = Some((format, wrapper));
        }
        let room = if self.is_settled { 0 } else { FIRST_LINES.saturating_sub(self.earlier.len()) };
        self.earlier.extend(first.iter().take(room).map(|line| line.to_vec()));
    }
}

/// Each without its line break, or the mark that a file saved on Windows begins with.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let last = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
    memchr::memchr_iter(b'\n', text).chain(last).map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
    })
}
