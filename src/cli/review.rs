//! What `replay` and `analyze` do with their snapshots: print them, report on them, and hold them to a contract.

use std::io::{self, Write};
use std::path::PathBuf;

use super::failure::Failure;
use super::save::{Kind, SaveFile};
use super::time_range::{check_near, parse_time};
use crate::engine::Tuning;
use crate::ingest::Pattern;
use crate::model::time::Period;
use crate::model::words::printable;
use crate::model::{Millis, Snapshot};
use crate::view::json::RowJson;
use crate::view::{Changes, Contract, IncidentLog, Ruling, page, text};

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// Only the routes whose whole name matches
    #[arg(long, value_name = "REGEX", value_parser = |text: &str| Pattern::try_from(text.to_owned()))]
    pub route: Option<Pattern>,
    #[arg(long, value_enum, default_value_t)]
    pub output: Output,
    /// Also write a page on the incidents, for a post-mortem
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// When the fault was lifted: RFC 3339, Unix seconds or now-10m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    trigger_removed: Option<Millis>,
    /// Exit 0 if every route was serving this long after that, 3 if not, and 1 if the data cannot tell
    #[arg(long, value_name = "DURATION", requires = "trigger_removed")]
    recover_within: Option<Period>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Output {
    /// A timeline of state changes, with reasons
    #[default]
    Text,
    /// One JSON object per route per step
    Jsonl,
}

pub struct Review<'a> {
    args: &'a ReviewArgs,
    step: Millis,
    changes: Changes,
    report: Option<(SaveFile, IncidentLog)>,
    contract: Option<Contract>,
    first_step: Option<Millis>,
    is_unread: bool,
}

impl<'a> Review<'a> {
    /// `other_files` are those that the command reads or writes besides the report.
    pub fn new(args: &'a ReviewArgs, tuning: &Tuning, other_files: &[PathBuf]) -> Result<Self, Failure> {
        let create = |path| SaveFile::create(path, Kind::Report)?.apart_from(other_files);
        let file = args.report.clone().map(create).transpose()?;
        let report = file.map(|file| (file, IncidentLog::default()));
        let contract = args
            .trigger_removed
            .zip(args.recover_within)
            .map(|(removed, allowed)| Contract::new(removed, allowed.0, tuning));
        Ok(Self {
            args,
            step: tuning.step,
            changes: Changes::default(),
            report,
            contract,
            first_step: None,
            is_unread: false,
        })
    }

    pub fn narrow(&self, snapshot: &mut Snapshot) {
        snapshot.rows.retain(|row| self.args.route.as_ref().is_none_or(|wanted| wanted.matches(&row.profile.id.route)));
    }

    /// A reason why no contract can be said to have held.
    pub fn doubt(&mut self, reason: String) {
        if let Some(contract) = &mut self.contract {
            contract.doubt = Some(reason);
        }
    }

    /// A contract whose deadline passed long before the data would be broken by any failure in it.
    pub fn check_trigger(&self, data_start: Millis) -> Result<(), Failure> {
        self.args.trigger_removed.map_or(Ok(()), |time| check_near("--trigger-removed", time, data_start))
    }

    pub fn observe(&mut self, snapshot: &Snapshot) {
        self.first_step.get_or_insert(snapshot.time);
        self.report.iter_mut().for_each(|(_, log)| log.observe(snapshot, self.step));
        self.contract.iter_mut().for_each(|contract| contract.observe(snapshot));
    }

    /// The snapshot's rows, or its changes of state.
    pub fn lines(&mut self, snapshot: &Snapshot) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        match self.args.output {
            Output::Text => {
                self.changes.since_last(snapshot).iter().try_for_each(|change| text::change(&mut out, change))?
            }
            Output::Jsonl => {
                for row in &snapshot.rows {
                    serde_json::to_writer(&mut out, &RowJson(row))?;
                    out.push(b'\n');
                }
            }
        }
        Ok(out)
    }

    /// A reader that has left ends the run, unless a report or a ruling is still owed.
    pub fn print(&mut self, lines: &[u8]) -> io::Result<()> {
        let written = if self.is_unread { Ok(()) } else { io::stdout().write_all(lines) };
        let is_owed = self.report.is_some() || self.contract.is_some();
        self.is_unread |= is_owed && written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if self.is_unread { Ok(()) } else { written }
    }

    /// `caveats` say what was left out of the data.
    pub fn conclude(self, caveats: &[String]) -> Result<(), Failure> {
        self.first_step.map_or(Ok(()), |time| self.check_trigger(time))?;
        if let Some((file, log)) = self.report {
            let page = page::report(&log.finish(), self.args.trigger_removed, self.contract.as_ref(), caveats);
            file.write(|out| out.write_all(page.as_bytes()))?;
        }
        let Some((ruling, sentences)) = self.contract.map(|contract| contract.rule()) else { return Ok(()) };
        let said = sentences.iter().map(|sentence| printable(sentence)).collect::<Vec<_>>().join("\n  ");
        match ruling {
            Ruling::Held => writeln!(io::stderr(), "{said}").or(Ok(())),
            Ruling::Broken => Err(Failure::CheckFailed(said)),
            Ruling::CannotTell => Err(Failure::Impossible(said)),
        }
    }
}
