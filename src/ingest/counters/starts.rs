//! When each gateway process started, which shows a restart that its counters do not.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::model::{Millis, Sample, Span};

/// A start time that is worked out from the machine's uptime wanders by a second or so.
const WANDER_SECONDS: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StartChange {
    Later,
    /// No restart does that, so another process has answered.
    Earlier,
}

impl StartChange {
    pub fn between(before_seconds: f64, after_seconds: f64) -> Option<Self> {
        let change = after_seconds - before_seconds;
        (change.abs() > WANDER_SECONDS).then_some(if change > 0.0 { Self::Later } else { Self::Earlier })
    }
}

#[derive(Debug)]
struct Process {
    /// Its `instance` label.
    address: Box<str>,
    preset: usize,
    /// The series that is followed, since one address may have several, and its newest sample.
    last: Option<(u64, Sample)>,
    changes: Vec<(Millis, StartChange)>,
}

/// By a hash of the labels that all of a scrape target's series share.
#[derive(Debug, Default)]
pub struct Starts(HashMap<u64, Process>);

impl Starts {
    /// Start times are kept only for the processes that have routes.
    pub fn follow(&mut self, process: u64, address: &str, preset: usize) {
        let new = || Process { address: address.into(), preset, last: None, changes: Vec::new() };
        self.0.entry(process).or_insert_with(new);
    }

    pub fn addresses(&self, preset: usize) -> BTreeSet<String> {
        self.0.values().filter(|process| process.preset == preset).map(|process| process.address.to_string()).collect()
    }

    /// Returns whether the process is followed.
    pub fn push(&mut self, process: u64, series: u64, samples: &[Sample]) -> bool {
        let Some(Process { last, changes, .. }) = self.0.get_mut(&process) else { return false };
        for &sample in samples.iter().filter(|sample| sample.value.is_finite()) {
            if last.is_none_or(|(_, before)| before.time < sample.time) {
                let before = last.replace((series, sample)).filter(|&(other, _)| other == series);
                let change = before.and_then(|(_, before)| StartChange::between(before.value, sample.value));
                changes.extend(change.map(|change| (sample.time, change)));
            }
        }
        true
    }

    pub fn change_in(&self, process: u64, span: Span) -> Option<StartChange> {
        let changes = &self.0.get(&process)?.changes;
        let later = &changes[changes.partition_point(|&(time, _)| time <= span.start)..];
        later.iter().take_while(|&&(time, _)| time <= span.end).map(|&(_, change)| change).max()
    }

    pub fn retain(&mut self, time: Millis, processes: &HashSet<u64>) {
        self.0.retain(|key, process| {
            process.changes.retain(|&(changed, _)| changed >= time);
            processes.contains(key)
        });
    }
}
