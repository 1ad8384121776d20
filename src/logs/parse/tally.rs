//! What became of a log's lines. None is dropped in silence.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::outcome::LeftOut;
use crate::model::words::{count, excerpt};

/// Enough to see a pattern.
const LINES_SHOWN: usize = 3;
/// With more unreadable lines than this for each that is read, those few fit by chance.
const MOST_UNREADABLE_PER_READ: u64 = 9;
/// This many are no start-up banner.
const HOPELESS_AFTER_LINES: u64 = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// What to call the format, once it is known, and the setting that would give it finer stamps.
    pub format: Option<String>,
    pub finer_stamps: Option<&'static str>,
    pub read: u64,
    /// Those of them that are no attempt at a route's backend.
    pub(super) left_out: BTreeMap<LeftOut, u64>,
    /// What the program had to say besides.
    pub messages: u64,
    pub unreadable: u64,
    /// Those of them that are nothing like a request, such as a stack trace or another container's output.
    pub(super) foreign: u64,
    /// The first few unreadable lines.
    pub examples: Vec<String>,
    /// Whether it ends in damage, so that nobody knows how much is missing.
    pub is_cut_short: bool,
    /// What was assumed of the format, what it lacks, and what its lines have shown since.
    pub notes: Vec<String>,
    pub(super) lacks: Vec<String>,
    pub warnings: Vec<String>,
    /// The format that comes nearest to a log that none reads, and what to do about it.
    pub(super) advice: String,
    warned: Vec<&'static str>,
}

impl Tally {
    pub(super) fn refuse(&mut self, number: u64, line: &[u8], why: impl FnOnce() -> String) {
        self.unreadable += 1;
        if self.examples.len() < LINES_SHOWN {
            let shown = if line.is_empty() { String::new() } else { format!(": {}", without_secrets(line)) };
            self.examples.push(format!("line {number}: {}{shown}", why()));
        }
    }

    /// Warns of something at the first line that shows it.
    pub(super) fn warn_once(&mut self, number: u64, warning: &'static str) {
        if !self.warned.contains(&warning) {
            self.warned.push(warning);
            self.warnings.push(format!("from line {number}, {warning}"));
        }
    }

    /// What was read, in one line.
    pub fn summary(&self) -> Option<String> {
        let mut summary = format!("read {} as {}", count(self.read as usize, "line"), self.format.as_ref()?);
        let left_out: Vec<String> =
            self.left_out.iter().map(|(why, lines)| format!("{lines} {}", why.in_words())).collect();
        if !left_out.is_empty() {
            summary += &format!(", and left out {}", left_out.join(", "));
        }
        if self.messages > 0 {
            summary += &format!("; passed over {}", count(self.messages as usize, "other message"));
        }
        Some(summary)
    }

    pub fn is_hopeless(&self) -> bool {
        self.unreadable >= HOPELESS_AFTER_LINES && self.unreadable > MOST_UNREADABLE_PER_READ * self.read
    }

    /// Why the log cannot be used, if most of its requests could not be read.
    pub fn failure(&self) -> Option<String> {
        let lines = self.read + self.unreadable;
        let is_misread = self.unreadable - self.foreign > self.read;
        (is_misread || self.unreadable > MOST_UNREADABLE_PER_READ * self.read).then(|| {
            format!(
                "{} of {} could not be read.\n  {}\n{}",
                self.unreadable,
                count(lines as usize, "line"),
                self.examples.join("\n  "),
                self.advice
            )
        })
    }

    /// What to warn of, a line each. None quotes the log or changes as it grows.
    pub fn cautions(&self) -> impl Iterator<Item = &String> {
        self.lacks.iter().chain(&self.warnings)
    }
}

/// Queries, credentials in URLs, and whatever follows the name of a secret.
fn without_secrets(line: &[u8]) -> String {
    /// More than is shown, and little enough to search.
    const LOOKED_AT: usize = 1000;
    static SECRETS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(\?)[^\s"]+|(://)[^\s/"]+@|((?i:auth|bearer|cookie|session|passw|secret|token|api.?key)).*"#).ok()
    });
    let text = String::from_utf8_lossy(&line[..line.len().min(LOOKED_AT)]);
    SECRETS.as_ref().map_or(String::new(), |secrets| excerpt(&secrets.replace_all(&text, "$1$2$3…")))
}
