//! The one way to write a file: whole or not at all, and never over one of another kind.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;
use same_file::Handle;

use super::failure::Failure;
use crate::source::Recording;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Room for a recording's first sample, after any comments.
const SNIFFED_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub enum Kind {
    Recording,
    Report,
    Plot,
}

impl Kind {
    fn flag(self) -> &'static str {
        match self {
            Self::Recording => "--save",
            Self::Report => "--report",
            Self::Plot => "--plot",
        }
    }

    /// The usual one first. Each may have `.gz` after it.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Recording => &[".om", ".openmetrics"],
            Self::Report => &[".html", ".htm"],
            Self::Plot => &[".svg"],
        }
    }

    /// Whether this existing file is of the kind. So `--report *.log` costs no log.
    fn includes(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        // `mktemp` makes an empty file for us to fill, and rotation an empty log for another program.
        let is_spare = || path.metadata().is_ok_and(|about| about.len() == 0) && !name.contains(".log");
        let is_recording = || File::open(path).is_ok_and(|file| Recording::begins(file.take(SNIFFED_BYTES)));
        self.extensions().iter().any(|extension| name.trim_end_matches(".gz").ends_with(extension))
            || is_spare()
            || (matches!(self, Self::Recording) && is_recording())
    }
}

/// A place that has been found fit to write. Nothing is made there until the content is known.
pub struct SaveFile {
    /// As it was given.
    path: PathBuf,
    kind: Kind,
    /// A pipe, a terminal or an open descriptor cannot be replaced, and is written directly.
    stream: Option<Box<dyn Write + Send>>,
}

impl SaveFile {
    /// Fails now, and not after the work, if the place cannot be written.
    pub fn create(path: PathBuf, kind: Kind) -> Result<Self, Failure> {
        let stream = open_stream(&path).map_err(|error| cannot_write(&path, &error))?;
        let file = Self { path, kind, stream };
        if file.stream.is_none() {
            file.replacement()?;
        }
        Ok(file)
    }

    /// Refuses to write over any of the files that the command reads or writes besides. `-` is standard input.
    pub fn apart_from<'a>(self, others: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self, Failure> {
        let own = follow_links(&self.path).ok().filter(|_| self.stream.is_none());
        let is_own = |other: &&PathBuf| match other.to_str() {
            Some("-") => is_open_as(&self.path, Handle::stdin()),
            _ => follow_links(other).ok() == own,
        };
        match others.into_iter().filter(|_| own.is_some()).find(is_own) {
            Some(other) => Err(self.refusal(other, "this command uses it too, so give another name")),
            None => Ok(self),
        }
    }

    /// Gzipped if the name ends in `.gz`.
    pub fn write(mut self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        let is_gz = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let is_gzipped = is_gz(&self.path) || follow_links(&self.path).is_ok_and(|target| is_gz(&target));
        let written = match self.stream.take() {
            Some(stream) => encode(stream, is_gzipped, fill),
            None => {
                let mut file = self.replacement()?;
                encode(&mut file, is_gzipped, fill).and_then(|()| file.commit())
            }
        };
        written.map_err(|error| cannot_write(&self.path, &error))?;
        tracing::info!("saved {}", self.path.display());
        Ok(())
    }

    /// It has the mode and the owner of the file behind any links. On Linux it has no name until it takes that file's
    /// place, so not even SIGKILL leaves anything behind.
    fn replacement(&self) -> Result<AtomicWriteFile, Failure> {
        let target = follow_links(&self.path).map_err(|error| cannot_write(&self.path, &error))?;
        match target.metadata() {
            Ok(about) if !about.is_file() || !self.kind.includes(&target) => {
                Err(self.refusal(&target, &format!("give a name that ends in {}", self.kind.extensions()[0])))
            }
            Ok(about) if about.permissions().readonly() => Err(cannot_write(&self.path, &"it is read-only")),
            _ => AtomicWriteFile::open(&target).map_err(|error| cannot_write(&self.path, &error)),
        }
    }

    fn refusal(&self, path: &Path, fix: &str) -> Failure {
        Failure::Usage(format!("{} would overwrite {}; {fix}", self.kind.flag(), path.display()))
    }
}

fn cannot_write(path: &Path, cause: &dyn std::fmt::Display) -> Failure {
    Failure::Impossible(format!("cannot write {}: {cause}", path.display()))
}

fn encode(out: impl Write, is_gzipped: bool, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if is_gzipped {
        let mut out = BufWriter::new(GzEncoder::new(out, Compression::default()));
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.flush()
    } else {
        let mut out = BufWriter::new(out);
        fill(&mut out).and_then(|()| out.flush())
    }
}

/// `None` for an ordinary file, or a name that is free.
fn open_stream(path: &Path) -> io::Result<Option<Box<dyn Write + Send>>> {
    let Ok(about) = path.metadata() else { return Ok(None) };
    let target = follow_links(path)?;
    if is_descriptor(&target) && target.ends_with("1") {
        // Opened anew, it would have a position of its own, and write over what is printed.
        return Ok(Some(Box::new(io::stdout())));
    }
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_block_device(&about.file_type()) {
        return Err(io::Error::other("it is a disk"));
    }
    match about.is_file() && !is_descriptor(&target) {
        true => Ok(None),
        false => Ok(Some(Box::new(File::options().append(true).open(path)?))),
    }
}

fn is_open_as(path: &Path, stream: io::Result<Handle>) -> bool {
    path.is_file() && Handle::from_path(path).is_ok_and(|file| stream.is_ok_and(|stream| stream == file))
}

/// Such as `/dev/stdout` leads to. What it links to may be any file that the shell has opened.
fn is_descriptor(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder == "/dev/fd" || (folder.starts_with("/proc") && folder.ends_with("fd")))
}

/// The real path that `path` leads to, where nothing may be yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let folder = folder.canonicalize()?;
        let real = folder.join(name);
        match real.read_link() {
            Ok(target) if !is_descriptor(&real) => path = folder.join(target),
            _ => return Ok(real),
        }
    }
    Err(io::Error::other("its links form a loop"))
}
