//! Findings, and how they are printed.

use std::fmt;

use crate::ingest::Sighting;
use crate::model::words::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Ok,
    /// Verdicts could be sharper.
    Note,
    /// Verdicts will be late or less sure.
    Warn,
    /// Something that was asked for does not work.
    Fail,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub level: Level,
    pub finding: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn new(level: Level, finding: impl Into<String>) -> Self {
        Self { level, finding: finding.into(), fix: None }
    }

    pub fn fixed_by(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Section {
    pub title: String,
    pub checks: Vec<Check>,
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.title))?;
        for Check { level, finding, fix } in &self.checks {
            let mark = match level {
                Level::Ok => "ok",
                Level::Note => "note",
                Level::Warn => "warn",
                Level::Fail => "FAIL",
            };
            writeln!(f, "  {mark:<4}  {}", printable(finding))?;
            fix.iter().try_for_each(|fix| writeln!(f, "        Fix: {}", printable(fix.trim())))?;
        }
        Ok(())
    }
}

/// The first few names, and how many more there are.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 4;
    let names: Vec<&str> = names.into_iter().collect();
    match names.split_at_checked(SHOWN) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub fn route_names<'a>(routes: impl IntoIterator<Item = &'a &'a Sighting>) -> String {
    some_of(routes.into_iter().map(|seen| seen.profile.id.route.as_str()))
}
