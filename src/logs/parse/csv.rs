//! Tables with a header, one row to a line.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// A header may stand below a title and some notes.
pub const LINES_FOR_HEADER: usize = 20;
const MAX_COLUMNS: usize = 1000;

#[derive(Debug)]
pub struct Table {
    reader: Box<Reader>,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Table {
    pub fn new(separator: u8) -> Self {
        Self {
            reader: Box::new(ReaderBuilder::new().delimiter(separator).build()),
            text: Vec::new(),
            ends: vec![0; MAX_COLUMNS],
        }
    }

    pub fn header(&mut self, line: &[u8]) -> Option<Vec<String>> {
        let mut names: Vec<String> = self.cells(line)?.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        Some(names)
    }

    /// `None` for a line with an open quote, which must not swallow the next.
    pub fn cells<'a>(&'a mut self, line: &[u8]) -> Option<impl Iterator<Item = &'a [u8]> + Clone + use<'a>> {
        self.reader.reset();
        self.text.resize(line.len() + 1, 0);
        let (first, _, written, cells) = self.reader.read_record(line, &mut self.text, &mut self.ends);
        let (second, _, _, last) = self.reader.read_record(b"\n", &mut self.text[written..], &mut self.ends[cells..]);
        if (first, second) != (ReadRecordResult::InputEmpty, ReadRecordResult::Record) {
            return None;
        }
        let (text, ends) = (&self.text, &self.ends[..cells + last]);
        Some(std::iter::once(&0).chain(ends).zip(ends).map(|(&start, &end)| text[start..end].trim_ascii()))
    }
}
