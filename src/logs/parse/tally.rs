//! What became of a log's lines. None is dropped in silence.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::words::{count, excerpt};

/// Enough to see a pattern.
const LINES_SHOWN: usize = 3;
/// With this many lines, one in ten of them readable is no start-up banner.
const HOPELESS_AFTER_LINES: u64 = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The name of the format, once it is known, and how to call it.
    pub format: Option<(&'static str, String)>,
    pub read: u64,
    /// Read, but of no queue: websockets, requests with no route, and ignored routes.
    pub left_out: u64,
    pub unreadable: u64,
    /// Whether it ends in damage, so that nobody knows how much is missing.
    pub is_cut_short: bool,
    /// The first few of those.
    pub examples: Vec<String>,
    /// What was assumed, and what the log lacks.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The format that comes nearest to a log that none reads, and what to do about it.
    pub(super) advice: String,
}

impl Tally {
    pub(super) fn refuse(&mut self, number: u64, line: &[u8], why: impl FnOnce() -> String) {
        self.unreadable += 1;
        if self.examples.len() < LINES_SHOWN {
            let shown = if line.is_empty() { String::new() } else { format!(": {}", without_secrets(line)) };
            self.examples.push(format!("line {number}: {}{shown}", why()));
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.unreadable >= HOPELESS_AFTER_LINES && self.unreadable > 9 * self.read
    }

    /// Why the log cannot be used, if most of it could not be read.
    pub fn failure(&self) -> Option<String> {
        let lines = self.read + self.unreadable;
        (self.unreadable > self.read).then(|| {
            format!(
                "{} of {} could not be read.\n  {}\n{}",
                self.unreadable,
                count(lines as usize, "line"),
                self.examples.join("\n  "),
                self.advice
            )
        })
    }

    /// What to warn of, a line each.
    pub fn complaints(&self) -> Vec<String> {
        let total =
            (self.unreadable > 0).then(|| format!("{} could not be read", count(self.unreadable as usize, "line")));
        self.warnings.iter().cloned().chain(total).chain(self.examples.iter().cloned()).collect()
    }
}

/// Queries, credentials in URLs, and whatever follows the name of a secret.
fn without_secrets(line: &[u8]) -> String {
    /// More than is shown, and little enough to search.
    const LOOKED_AT: usize = 1000;
    static SECRETS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(\?)[^\s"]+|(://)[^\s/"]+@|((?i:authorization|bearer|cookie|password|secret|token|api.?key)).*"#)
            .ok()
    });
    let text = String::from_utf8_lossy(&line[..line.len().min(LOOKED_AT)]);
    SECRETS.as_ref().map_or(String::new(), |secrets| excerpt(&secrets.replace_all(&text, "$1$2$3…")))
}
