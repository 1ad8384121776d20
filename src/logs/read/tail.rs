//! Logs that are still being written, followed across rotation.
//!
//! A file is known by its inode and not its name. So one that is renamed is read to its end, and not again under its
//! new name; and one that is truncated in place is read from its start, once its end has been read in its copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reader::LogReader;
use crate::logs::parse::{Parser, Routes, Tally};
use crate::model::time::{MINUTE, Micros};
use crate::model::{Batch, Millis};

/// Of a file that is there at the start, this much is read back: half an hour at 700 requests a second.
const BACKFILL_BYTES: u64 = 256 << 20;
/// A writer keeps to a renamed file until it is told to reopen, so that is kept until it has been still for this long.
const LINGER: Millis = 2 * MINUTE;
/// A file whose first bytes have changed was truncated, even if it has grown past its old size since.
const HEAD_BYTES: u64 = 256;
/// Each costs a descriptor and a buffer.
const MOST_FILES: usize = 200;
/// Rotated copies. What they hold has been read under its first name.
const ARCHIVES: [&str; 5] = ["gz", "zst", "bz2", "xz", "zip"];

#[cfg(unix)]
fn identity(about: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (about.dev(), about.ino())
}

#[cfg(not(unix))]
fn identity(about: &Metadata) -> (u64, u64) {
    let born =
        about.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    (born.as_secs(), born.subsec_nanos().into())
}

struct Tail {
    path: PathBuf,
    reader: LogReader<File>,
    head: Vec<u8>,
    clock: Micros,
    /// When it last grew, or was found under a name that is followed.
    wanted_at: Millis,
    /// The lines read and refused by the last poll, and since it.
    counted: (u64, u64),
}

fn head(mut file: &File) -> io::Result<Vec<u8>> {
    let (position, mut head) = (file.stream_position()?, Vec::new());
    file.rewind()?;
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    file.seek(SeekFrom::Start(position))?;
    Ok(head)
}

impl Tail {
    fn rewind_if_truncated(&mut self, take: &mut impl FnMut(Batch)) -> io::Result<()> {
        let mut file = &self.reader.input;
        let (now, position) = (head(file)?, file.stream_position()?);
        if file.metadata()?.len() < position || !now.starts_with(&self.head) {
            file.rewind()?;
            if let Some(copy) = self.copy_from(position) {
                let truncated = std::mem::replace(&mut self.reader.input, copy);
                // What cannot be read of it is a hole, as it would be with no copy.
                while let Ok(Some(batch)) = self.reader.next() {
                    take(batch);
                }
                self.reader.input = truncated;
            }
            self.reader.abandon_line(false);
        }
        self.head = now;
        Ok(())
    }

    /// The copy that `copytruncate` has made beside the file, which has what was written since the last poll.
    fn copy_from(&self, position: u64) -> Option<File> {
        let stem = self.path.with_extension("");
        let siblings = glob::glob(&format!("{}*", glob::Pattern::escape(stem.to_str()?))).ok()?.flatten();
        let is_copy = |file: &File| {
            file.metadata().is_ok_and(|about| about.len() > position)
                && head(file).is_ok_and(|head| !self.head.is_empty() && head.starts_with(&self.head))
        };
        let others = siblings.filter(|path| path.is_file() && *path != self.path);
        let mut copy = others.filter_map(|path| File::open(path).ok()).find(is_copy)?;
        copy.seek(SeekFrom::Start(position)).ok().map(|_| copy)
    }
}

pub struct LogFollower {
    routes: Arc<Routes>,
    tails: BTreeMap<(u64, u64), Tail>,
    /// Files that are copies of followed ones, as `copytruncate` makes.
    copies: BTreeSet<(u64, u64)>,
}

impl LogFollower {
    pub fn new(routes: Arc<Routes>) -> Self {
        Self { routes, tails: BTreeMap::new(), copies: BTreeSet::new() }
    }

    /// Goes on from the same places.
    pub fn reconfigure(&mut self, routes: Arc<Routes>) {
        self.tails.values_mut().for_each(|tail| tail.reader.parser.reconfigure(routes.clone()));
        self.routes = routes;
    }

    pub fn tallies(&self) -> impl Iterator<Item = (&Path, &Tally)> {
        self.tails.values().map(|tail| (&*tail.path, &tail.reader.parser.tally))
    }

    /// Whether any log can be read, so that silence means no traffic.
    pub fn is_reading(&self) -> bool {
        !self.tails.is_empty()
    }

    /// Hands over all that is new, and returns what went wrong. One bad file hides no other.
    pub fn poll(&mut self, now: Millis, mut take: impl FnMut(Batch)) -> Vec<String> {
        let mut errors = self.discover(now);
        let mut complain =
            |path: &Path, error: &dyn std::fmt::Display| errors.push(format!("{}: {error}", path.display()));
        let mut unread: Vec<&mut Tail> = self.tails.values_mut().collect();
        unread.retain_mut(|tail| {
            tail.rewind_if_truncated(&mut take).inspect_err(|error| complain(&tail.path, error)).is_ok()
        });
        while let Some(index) = (0..unread.len()).min_by_key(|&index| unread[index].clock) {
            let tail = &mut unread[index];
            match tail.reader.next().inspect_err(|error| complain(&tail.path, error)) {
                Ok(Some(batch)) => {
                    (tail.clock, tail.wanted_at) = (batch.middle_time().unwrap_or(tail.clock), now);
                    take(batch);
                }
                _ => drop(unread.swap_remove(index)),
            }
        }
        for tail in self.tails.values_mut() {
            let tally = &tail.reader.parser.tally;
            let (read, unreadable) = std::mem::replace(&mut tail.counted, (tally.read, tally.unreadable));
            let is_misread = tally.unreadable.saturating_sub(unreadable) > tally.read.saturating_sub(read);
            tally.failure().filter(|_| is_misread).inspect(|failure| complain(&tail.path, &failure.replace('\n', " ")));
        }
        self.tails.retain(|_, tail| now - tail.wanted_at < LINGER);
        errors
    }

    fn discover(&mut self, now: Millis) -> Vec<String> {
        let (mut errors, mut present) = (Vec::new(), BTreeSet::new());
        for pattern in self.routes.options.clone().follow.iter() {
            let mut paths: Vec<PathBuf> = glob::glob(pattern).into_iter().flatten().flatten().collect();
            paths.retain(|path| {
                path.is_file() && !ARCHIVES.iter().any(|ending| path.extension() == Some(ending.as_ref()))
            });
            if paths.is_empty() {
                errors.push(format!("no log file matches {pattern}"));
            }
            for path in paths {
                match self.follow(&path, now) {
                    Ok(id) => drop(present.insert(id)),
                    Err(error) => errors.push(format!("{}: cannot be read: {error}", path.display())),
                }
            }
        }
        self.copies.retain(|id| present.contains(id));
        errors
    }

    fn follow(&mut self, path: &Path, now: Millis) -> io::Result<(u64, u64)> {
        let mut file = File::open(path)?;
        let (about, head) = (file.metadata()?, head(&file)?);
        let id = identity(&about);
        if let Some(tail) = self.tails.get_mut(&id) {
            tail.wanted_at = now;
        } else if head.len() as u64 == HEAD_BYTES && self.tails.values().any(|tail| tail.head == head) {
            self.copies.insert(id);
        } else if !self.copies.contains(&id) {
            if self.tails.len() == MOST_FILES {
                return Err(io::Error::other(format!(
                    "{MOST_FILES} files are being followed already; narrow the pattern"
                )));
            }
            let start = file.seek(SeekFrom::Start(about.len().saturating_sub(BACKFILL_BYTES)))?;
            let parser = Parser::new(path.display().to_string().into(), self.routes.clone());
            let mut reader = LogReader::new(file, parser);
            reader.abandon_line(start > 0);
            self.tails.insert(
                id,
                Tail { path: path.to_owned(), reader, head, clock: Micros::MIN, wanted_at: now, counted: (0, 0) },
            );
        }
        Ok(id)
    }
}
