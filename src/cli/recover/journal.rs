//! The timeline, on standard output and in a file. A write that fails never stops the work: a limit may be in force.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::cli::failure::Failure;
use crate::daemon;
use crate::model::time::{SECOND, floor_to, to_text};
use crate::model::words::printable;

pub struct Journal(Option<File>);

impl Journal {
    /// A file that is there is added to.
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let open = |path: &Path| {
            let file = File::options().create(true).append(true).open(path);
            file.map_err(|error| Failure::Impossible(format!("cannot write {}: {error}", path.display())))
        };
        Ok(Self(path.map(open).transpose()?))
    }

    pub fn say(&mut self, sentence: &str) {
        self.write(&format!("{}  {}\n", to_text(floor_to(daemon::now(), SECOND)), printable(sentence)));
    }

    /// Lines to copy.
    pub fn quote(&mut self, text: &str) {
        self.write(&format!("\n{}\n\n", text.trim_end()));
    }

    fn write(&mut self, text: &str) {
        _ = io::stdout().write_all(text.as_bytes());
        if let Some(Err(error)) = self.0.as_mut().map(|file| file.write_all(text.as_bytes())) {
            self.0 = None;
            tracing::warn!("the timeline's file is cut short: {error}");
        }
    }
}
