//! Several finished logs, read side by side so that their times stay abreast.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::input::{Input, decompressed};
use super::reader::LogReader;
use crate::logs::parse::{Parser, Routes, Tally};
use crate::model::Batch;
use crate::model::time::Micros;
use crate::model::words::printable;

/// Of more files than this, each is open only while its turn lasts. A load balancer writes one every five minutes.
const MOST_KEPT_OPEN: usize = 32;

pub enum Reading {
    Batch(Batch),
    /// A log has ended. This has its name.
    Done(String, Box<Tally>),
}

struct Log {
    path: PathBuf,
    /// The time that it has been read up to.
    clock: Micros,
    reader: Option<LogReader<Input>>,
}

pub struct LogFiles {
    logs: Vec<Log>,
    routes: Arc<Routes>,
    /// As they lie on disk.
    pub total_bytes: u64,
    pub bytes_read: Arc<AtomicU64>,
}

struct Counting(Input, Arc<AtomicU64>);

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> String {
    format!("{}: cannot be read: {error}", printable(&name(path)))
}

impl LogFiles {
    /// `-` is standard input.
    pub fn new(paths: &[PathBuf], routes: Arc<Routes>) -> Result<Self, String> {
        let mut files = Self { logs: Vec::new(), routes, total_bytes: 0, bytes_read: Arc::default() };
        let mut seen = std::collections::HashSet::new();
        // Patterns that overlap name a file twice.
        for path in paths.iter().filter(|path| seen.insert(path.canonicalize().unwrap_or(path.to_path_buf()))) {
            let about = (path != Path::new("-"))
                .then(|| path.metadata())
                .transpose()
                .map_err(|error| unreadable(path, error))?;
            if about.as_ref().is_some_and(|about| about.is_dir()) {
                return Err(unreadable(path, "it is a folder; name the files in it"));
            }
            let size = about.filter(|about| about.is_file()).map(|about| about.len());
            files.total_bytes += size.unwrap_or(0);
            let first_time = || files.open(path, Arc::default()).ok()?.next().ok()??.middle_time();
            let clock = (paths.len() > MOST_KEPT_OPEN && size.is_some()).then(first_time).flatten();
            files.logs.push(Log { path: path.clone(), clock: clock.unwrap_or(Micros::MIN), reader: None });
        }
        Ok(files)
    }

    /// Whether any may still be being written.
    pub fn has_stream(&self) -> bool {
        self.logs.iter().any(|log| log.path == Path::new("-") || !log.path.is_file())
    }

    fn open(&self, path: &Path, counter: Arc<AtomicU64>) -> io::Result<LogReader<Input>> {
        let raw: Input = if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let parser = Parser::new(name(path).into(), self.routes.clone());
        Ok(LogReader::new(decompressed(Box::new(Counting(raw, counter)))?, parser))
    }

    /// Reads on in the log that is furthest behind. `None` once all have ended.
    pub fn next(&mut self) -> Option<Result<Reading, String>> {
        let index = (0..self.logs.len()).min_by_key(|&index| self.logs[index].clock)?;
        let opened = self.logs[index]
            .reader
            .take()
            .map_or_else(|| self.open(&self.logs[index].path, self.bytes_read.clone()), Ok);
        let mut reader = match opened {
            Ok(reader) => reader,
            Err(error) => return Some(Err(unreadable(&self.logs.remove(index).path, error))),
        };
        let batch = match reader.next() {
            Ok(_) if reader.parser.tally.is_hopeless() => None,
            Ok(Some(batch)) => Some(batch),
            Ok(None) => Some(reader.finish()).filter(|last| !last.requests.is_empty()),
            Err(error) if reader.parser.tally.read == 0 => {
                return Some(Err(unreadable(&self.logs.remove(index).path, error)));
            }
            Err(error) => {
                reader.parser.tally.is_cut_short = true;
                reader
                    .parser
                    .tally
                    .warnings
                    .push(format!("it is damaged or cut short ({error}), so only what comes before is used"));
                None
            }
        };
        Some(Ok(match batch {
            Some(batch) => {
                let log = &mut self.logs[index];
                (log.clock, log.reader) = (batch.middle_time().unwrap_or(log.clock), Some(reader));
                Reading::Batch(batch)
            }
            None => Reading::Done(name(&self.logs.remove(index).path), Box::new(reader.parser.tally)),
        }))
    }
}
