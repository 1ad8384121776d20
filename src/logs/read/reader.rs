//! Hands a parser whole lines, however the bytes come and however long a line is.

use std::io::{self, Read};

use crate::logs::parse::Parser;
use crate::model::Batch;

/// It fits the processor's cache, and makes a batch of a thousand lines or so.
const READ_BYTES: usize = 256 << 10;

pub struct LogReader<R> {
    pub input: R,
    pub parser: Parser,
    buffer: Vec<u8>,
    /// The bytes of a line that has not ended yet, at the buffer's start.
    held: usize,
    is_skipping: bool,
    /// Whether lines end in a lone carriage return, once that is known.
    ends_in_cr: Option<bool>,
}

impl<R: Read> LogReader<R> {
    pub fn new(input: R, parser: Parser) -> Self {
        Self { input, parser, buffer: Vec::new(), held: 0, is_skipping: false, ends_in_cr: None }
    }

    /// The requests in one read. `None` if there is nothing more for now.
    pub fn next(&mut self) -> io::Result<Option<Batch>> {
        self.buffer.resize(self.buffer.len().max(self.held + READ_BYTES), 0);
        let end = match self.input.read(&mut self.buffer[self.held..]) {
            Ok(0) => return Ok(None),
            Ok(count) => self.held + count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => self.held,
            Err(error) => return Err(error),
        };
        let new = &mut self.buffer[self.held..end];
        if self.ends_in_cr.is_none() && (new.contains(&b'\n') || memchr::memchr_iter(b'\r', new).nth(1).is_some()) {
            self.ends_in_cr = Some(!new.contains(&b'\n'));
        }
        if self.ends_in_cr == Some(true) {
            new.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let (Some(first), Some(last)) = (memchr::memchr(b'\n', new), memchr::memrchr(b'\n', new)) else {
            if end > Parser::MAX_LINE_BYTES && !std::mem::replace(&mut self.is_skipping, true) {
                self.parser.skip_long_line();
            }
            self.held = if self.is_skipping { 0 } else { end };
            return Ok(Some(Batch::default()));
        };
        let start = if std::mem::take(&mut self.is_skipping) { self.held + first + 1 } else { 0 };
        let rest = self.held + last + 1;
        let batch = self.parser.read(&self.buffer[start..rest]);
        self.buffer.copy_within(rest..end, 0);
        self.held = end - rest;
        Ok(Some(batch))
    }

    /// The last line, if it has no line break.
    pub fn finish(&mut self) -> Batch {
        self.is_skipping = false;
        self.parser.read(&self.buffer[..std::mem::take(&mut self.held)])
    }

    /// Forgets a line whose end will never come. With `is_midway`, the next bytes are the end of another.
    pub fn abandon_line(&mut self, is_midway: bool) {
        (self.held, self.is_skipping) = (0, is_midway);
    }
}
