//! One log, a run of lines at a time.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::detect::{Guess, guess};
use super::dialect::Dialect;
use super::field::{Fault, Field, Values, is_missing};
use super::format::Format;
use super::message;
use super::naming::{Namer, Routes};
use super::outcome::LeftOut;
use super::remarks::{advice, assumptions, finer_stamps, lacks};
use super::repeats::Repeats;
use super::tally::Tally;
use super::wild;
use super::wrapper::Wrapper;
use crate::model::{Batch, Outcome, Request};

/// A sample has a run's first lines, where a header would be, and this many more that are spread over the rest.
const FIRST_LINES: usize = 20;
const SPREAD_LINES: usize = 100;
/// The format is chosen anew for each run until a sample has had this many lines in it, and again once this many in a
/// row could not be read, as when the gateway has been given another.
const CONVINCING_LINES: usize = 20;

const UNKNOWN_STATUS: &str = "some statuses are none of HTTP's; they count as neither successes nor failures";
const HIDDEN_GRPC_STATUS: &str = "gRPC calls are logged without their status, so failed ones cannot be seen and \
    their routes may have no verdict; log JSON with a `grpc_status` key";
const UNATTRIBUTED_FAILURE: &str = "some failed requests name no route, so no verdict has them";

#[derive(Debug)]
pub struct Parser {
    /// Until it has read a line, it is only the nearest, for messages.
    format: Option<Format>,
    wrapper: Wrapper,
    /// Whether the format fits but is not used, as the advice explains.
    is_in_doubt: bool,
    is_settled: bool,
    /// Lines to add to the next sample: the first ones while it is not settled, and then those just missed.
    earlier: Vec<Vec<u8>>,
    namer: Namer,
    repeats: Repeats,
    last_fingerprint: u32,
    line_number: u64,
    pub tally: Tally,
}

impl Parser {
    pub const MAX_LINE_BYTES: usize = Wrapper::MAX_LINE_BYTES;

    pub fn new(instance: Arc<str>, routes: Arc<Routes>) -> Self {
        Self {
            format: None,
            wrapper: Wrapper::default(),
            is_in_doubt: false,
            is_settled: false,
            earlier: Vec::new(),
            namer: Namer::new(routes, instance),
            repeats: Repeats::default(),
            last_fingerprint: 0,
            line_number: 0,
            tally: Tally::default(),
        }
    }

    /// Goes on in the same log. The format is found anew if the options for it have changed.
    pub fn reconfigure(&mut self, routes: Arc<Routes>) {
        self.is_settled &= routes.options.reads_like(&self.namer.routes.options);
        self.namer = Namer::new(routes, self.namer.instance.clone());
    }

    pub fn skip_long_line(&mut self) {
        self.line_number += 1;
        self.tally.refuse(self.line_number, b"", || format!("it is over {} MiB long", Self::MAX_LINE_BYTES >> 20));
    }

    /// `text` is whole lines.
    pub fn read(&mut self, text: &[u8]) -> Batch {
        let mut has_detected = !self.is_settled && !text.is_empty();
        if has_detected {
            self.detect(lines(text));
        }
        let (mut batch, mut numbers, mut rest) = (Batch::default(), Vec::new(), lines(text));
        while let Some(line) = rest.next() {
            self.line_number += 1;
            let (read, unreadable) = (self.tally.read, self.tally.unreadable);
            self.read_line(line, &mut batch);
            numbers.resize(batch.requests.len(), self.line_number);
            if self.is_settled && self.tally.read > read {
                self.earlier.clear();
            } else if self.is_settled && self.tally.unreadable > unreadable {
                self.remember(line);
                if self.earlier.len() == CONVINCING_LINES && !std::mem::replace(&mut has_detected, true) {
                    self.detect(rest.clone());
                }
            }
        }
        for (removed, index) in wild::find(&batch.requests).into_iter().enumerate() {
            batch.requests.remove(index - removed);
            self.tally.read -= 1;
            self.tally.refuse(numbers[index], b"", || "its time is far from that of the lines around it".to_owned());
        }
        batch
    }

    fn remember(&mut self, line: &[u8]) {
        if self.earlier.len() < CONVINCING_LINES {
            self.earlier.push(line.to_vec());
        }
    }

    fn read_line(&mut self, line: &[u8], batch: &mut Batch) {
        let Self { format, wrapper, namer, repeats, tally, line_number, last_fingerprint, is_in_doubt, .. } = self;
        let Some(content) = wrapper.remove(line).filter(|content| !content.text.is_empty()) else { return };
        // The wrapper may have taken a message's own words for an envelope's content.
        let is_other = || is_message(content.text) || (!message::looks_like_a_line(content.text) && is_message(line));
        let refuse = |tally: &mut Tally, why: &dyn Fn() -> String| match is_other() {
            true => tally.messages += 1,
            false => tally.refuse(*line_number, content.text, why),
        };
        let Some(format) = format.as_mut().filter(|_| !*is_in_doubt) else {
            let why = if *is_in_doubt { "it could mean two things" } else { "expected a request with its time" };
            return refuse(tally, &|| why.to_owned());
        };
        let mut values = Values::default();
        values[Field::Instance] = content.instance;
        let read = format.cut(content.text, &mut values).and_then(|meaning| {
            let Some(meaning) = meaning else { return Ok(None) };
            let placed = meaning.request(&values)?.and_then(|request| {
                let route = namer.place(meaning, &values, &request, batch);
                let warning = match request.outcome {
                    _ if route == Err(LeftOut::NoRoute) && !request.may_have_succeeded() => Some(UNATTRIBUTED_FAILURE),
                    _ if route.is_err() => None,
                    Some(Outcome::Unknown) => Some(HIDDEN_GRPC_STATUS),
                    None if meaning.columns.has_status() => Some(UNKNOWN_STATUS),
                    _ => None,
                };
                warning.inspect(|warning| tally.warn_once(*line_number, warning));
                let (id, fingerprint) = (values[Field::RequestId], FixedState::default().hash_one(content.text) as u32);
                // The other gateways' lines have a port, a count or a fine duration that sets each apart.
                let may_have_twins = is_missing(id) && matches!(meaning.dialect, Dialect::Nginx | Dialect::Other);
                Ok(Request {
                    route: route?,
                    fingerprint,
                    is_twin: std::mem::replace(last_fingerprint, fingerprint) == fingerprint && may_have_twins,
                    is_repeat: !is_missing(id) && repeats.is_repeat(id, values[Field::Path], &request),
                    ..request
                })
            });
            Ok(Some(placed))
        });
        match read {
            Ok(None) => {}
            Ok(Some(placed)) => {
                tally.read += 1;
                match placed {
                    Ok(request) => batch.requests.push(request),
                    Err(why) => *tally.left_out.entry(why).or_default() += 1,
                }
            }
            Err(Fault::OtherLog) => tally.messages += 1,
            Err(fault) => {
                let before = tally.unreadable;
                refuse(tally, &|| format.explain(fault));
                if fault <= Fault::Shape(1) && !message::looks_like_a_line(content.text) {
                    tally.foreign += tally.unreadable - before;
                }
            }
        }
    }

    fn detect<'a>(&mut self, coming: impl Iterator<Item = &'a [u8]>) {
        let options = self.namer.routes.options.clone();
        let coming: Vec<&[u8]> = coming.filter(|line| !line.is_empty()).collect();
        let (first, later) = coming.split_at(coming.len().min(FIRST_LINES));
        let earlier = std::mem::take(&mut self.earlier);
        let sample: Vec<&[u8]> =
            earlier.iter().map(Vec::as_slice).chain(first.iter().copied()).chain(spread(later)).collect();
        let found = guess(&sample, &options);
        let lines_read = found.as_ref().map_or(0, |found| found.lines_read);
        // A format that has worked gives way only to one that reads what it could not.
        let is_change = std::mem::take(&mut self.is_settled);
        if is_change && lines_read < CONVINCING_LINES {
            return self.is_settled = true;
        }
        self.tally.advice = advice(found.as_ref(), &sample);
        if let Some(found) = found.filter(|_| lines_read > 0 || self.tally.read == 0) {
            self.adopt(found, is_change);
        }
        if !self.is_settled {
            let is_worth_keeping = |line: &&&[u8]| !is_message(line);
            sample
                .iter()
                .take(earlier.len() + first.len())
                .filter(is_worth_keeping)
                .for_each(|line| self.remember(line));
        }
    }

    fn adopt(&mut self, Guess { format, wrapper, lines_read, doubt, .. }: Guess, is_change: bool) {
        let (options, tally) = (&self.namer.routes.options, &mut self.tally);
        self.is_in_doubt = doubt.is_some();
        self.is_settled = lines_read >= CONVINCING_LINES && !self.is_in_doubt;
        if lines_read > 0 && !self.is_in_doubt {
            (tally.format, tally.finer_stamps) = (Some(format.title()), Some(finer_stamps(&format)));
            (tally.notes, tally.lacks) = (assumptions(&format, options), lacks(&format, options));
        }
        if is_change {
            tally.warn_once(self.line_number, "the format is not what it was, and the lines are read in the new one");
        }
        self.namer = Namer::new(self.namer.routes.clone(), self.namer.instance.clone());
        (self.format, self.wrapper) = (Some(format), Wrapper::new(&wrapper));
    }
}

/// A message may be wrapped otherwise than the requests are, as when it alone is coloured.
fn is_message(line: &[u8]) -> bool {
    message::is_message(line) || Wrapper::ways(&[], line).iter().skip(1).any(|(_, text)| message::is_message(text))
}

/// Lines from all over a run. They are taken a few together, since an even stride may keep in step with the messages
/// between the requests.
fn spread<'a>(lines: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    const TOGETHER: usize = 5;
    lines.chunks(TOGETHER).step_by(lines.len() / SPREAD_LINES + 1).flatten().copied()
}

/// Each without its line break, or the mark that a file saved on Windows begins with.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut start = 0;
    let last = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
    memchr::memchr_iter(b'\n', text).chain(last).map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
    })
}
