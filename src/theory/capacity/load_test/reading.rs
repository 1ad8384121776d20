//! What reading a load test gives.

use crate::theory::capacity::point::{LoadKind, Point};

/// Enough to see a pattern.
const COMPLAINTS_KEPT: usize = 3;

#[derive(Debug, PartialEq)]
pub struct LoadTest {
    pub points: Vec<Point>,
    pub load_kind: LoadKind,
    /// How it was read: each choice that the answer turns on, as a sentence.
    pub notes: Vec<String>,
    pub unread: Unread,
}

/// The lines that were left out.
#[derive(Debug, Default, PartialEq)]
pub struct Unread {
    pub lines: usize,
    pub first_complaints: Vec<String>,
}

impl Unread {
    pub fn add(&mut self, line: usize, fault: &str) {
        self.lines += 1;
        if self.lines <= COMPLAINTS_KEPT {
            self.first_complaints.push(format!("line {line}: {fault}"));
        }
    }

    /// `None` if every line was read.
    pub fn in_words(&self) -> Option<String> {
        let lines = crate::model::words::count(self.lines, "line");
        (self.lines > 0).then(|| format!("{lines} could not be read: {}", self.first_complaints.join("; ")))
    }

    /// Refuses a file of which no more was read than was left out.
    pub fn check(&self, lines_read: usize) -> Result<(), String> {
        self.in_words().filter(|_| self.lines >= lines_read).map_or(Ok(()), Err)
    }
}
