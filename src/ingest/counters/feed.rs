//! The series that one scrape brings for one route, differenced scrape by scrape.

use super::doubt::Doubt;
use super::plausibility::{Change, Fall, Plausibility, Verdict};
use super::starts::{StartChange, Starts};
use super::track::{Pending, TRACK_BITS, Track};
use super::volume::VolumeSum;
use crate::ingest::metric::Role;
use crate::ingest::preset::Preset;
use crate::ingest::tally::{Carry, Part, Tally};
use crate::model::time::HOUR;
use crate::model::{Millis, Observation, Outcome, Sample, Span};

/// A series that has been lost for this long was probably dropped on purpose.
const MISSED_FOR: Millis = HOUR;

/// What sets a feed apart from the others of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// A hash of the labels that tell copies apart.
    pub view: u64,
    pub preset: usize,
    /// Its key in [`Starts`].
    pub process: u64,
}

/// What became of some scrape intervals.
#[derive(Clone, Debug, Default)]
pub struct Drained {
    pub observations: Vec<Observation>,
    /// Each with the end of the interval that was left out.
    pub doubts: Vec<(Doubt, Millis)>,
}

#[derive(Debug)]
pub struct Feed {
    pub origin: Origin,
    tracks: Vec<Track>,
    /// Newest first, once sorted.
    pending: Vec<Pending>,
    is_sorted: bool,
    /// At `Millis::MIN` before the first.
    last_scrape: Millis,
    /// A scrape that lacked a series, and was passed over in the hope that the next has it.
    passed_over: Millis,
    plausibility: Plausibility,
    held: Option<Box<Observation>>,
    carry: Carry,
    /// The requests that its counters have counted in their life.
    pub lifetime_requests: f32,
}

/// The tracks that a scrape has no count for.
#[derive(Debug, Default)]
struct Absences {
    /// Those that were busy in the scrape before, or are still missed from an earlier one, and whether each is needed
    /// to count the outcomes.
    busy: Vec<(usize, bool)>,
    has_just_gone: bool,
    /// Whether one that is needed reads NaN.
    has_nan: bool,
}

impl Feed {
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            tracks: Vec::new(),
            pending: Vec::new(),
            is_sorted: true,
            last_scrape: Millis::MIN,
            passed_over: Millis::MAX,
            plausibility: Plausibility::default(),
            held: None,
            carry: Carry::default(),
            lifetime_requests: 0.0,
        }
    }

    /// The new series' index. `None` if there is no room.
    pub fn add(&mut self, track: Track) -> Option<usize> {
        let index = Some(self.tracks.len()).filter(|&index| index < 1 << TRACK_BITS)?;
        if index == self.tracks.capacity() {
            self.tracks.reserve_exact(3 + index / 8);
        }
        self.tracks.push(track);
        Some(index)
    }

    pub fn push(&mut self, track: usize, samples: &[Sample]) {
        const MOST_RESERVED: usize = 4096;
        let done = self.last_scrape.max(-1);
        let new = samples.iter().filter(|sample| sample.time > done);
        // The other series will bring as many. Doubling would waste a third of a backfill's memory.
        let expected = new.clone().count();
        if self.pending.capacity() - self.pending.len() < expected {
            let for_all = if self.pending.is_empty() { (expected * self.tracks.len()).min(MOST_RESERVED) } else { 0 };
            self.pending.reserve_exact(expected.max(for_all).max(self.pending.len() / 4));
        }
        self.pending.extend(new.map(|sample| Pending::new(sample.time, track, sample.value)));
        self.is_sorted = false;
    }

    pub fn discard_pending(&mut self) {
        self.pending = Vec::new();
    }

    pub fn last_scrape(&self) -> Option<Millis> {
        Some(self.last_scrape).filter(|&time| time != Millis::MIN)
    }

    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// Keeps the series that are wanted, and have had a sample since `time`, have one waiting, or are missed. Their
    /// indices change.
    pub fn retain(&mut self, time: Millis, is_wanted: impl Fn(Part) -> bool) {
        let is_live = |track: &Track| if track.rise > 0.0 { self.last_scrape } else { track.last.time } >= time;
        let mut is_kept: Vec<bool> = self.tracks.iter().map(is_live).collect();
        self.pending.iter().for_each(|sample| is_kept[sample.track()] = true);
        let (mut indices, mut next) = (Vec::new(), 0..);
        self.tracks.retain(|track| {
            let index = (is_kept[indices.len()] && is_wanted(track.part)).then(|| next.next()).flatten();
            indices.push(index);
            index.is_some()
        });
        self.tracks.shrink_to_fit();
        self.pending.retain_mut(|sample| {
            indices[sample.track()].map(|index| *sample = Pending::new(sample.time(), index, sample.value)).is_some()
        });
    }

    /// Adds what became of the intervals that end at or before `until`.
    pub fn drain(&mut self, until: Millis, preset: &Preset, starts: &Starts, drained: &mut Drained) {
        let mut pending = std::mem::take(&mut self.pending);
        if !std::mem::replace(&mut self.is_sorted, true) {
            pending.sort_by_key(|sample| std::cmp::Reverse(sample.place));
            pending.dedup_by_key(|sample| sample.place);
        }
        while let Some(time) = pending.last().map(Pending::time).filter(|&time| time <= until) {
            let start = pending.iter().rposition(|sample| sample.time() > time).map_or(0, |later| later + 1);
            // VictoriaMetrics gives NaN for every series of a scrape that failed.
            if counts(&pending[start..]).next().is_some() {
                self.take_scrape(time, &pending[start..], preset, starts, drained);
            }
            pending.truncate(start);
        }
        if !pending.is_empty() {
            self.pending = pending;
        }
    }

    /// `scrape` is in descending order of tracks.
    fn take_scrape(&mut self, time: Millis, scrape: &[Pending], preset: &Preset, starts: &Starts, out: &mut Drained) {
        let span = Span::new(self.last_scrape().unwrap_or(time), time);
        let (tally, mut change) = self.difference(span, scrape);
        let absences = self.absences(span, scrape, preset);
        change.start = change.start.max(starts.change_in(self.origin.process, span));
        change.has_other_series |= absences.has_just_gone;
        change.lacks_outcomes = absences.has_nan || absences.busy.iter().any(|&(_, is_needed)| is_needed);
        let is_explained = change.fall.is_some() || change.start.is_some() || span.length() == 0;
        if (absences.has_just_gone || absences.has_nan) && !is_explained && self.passed_over >= time {
            self.passed_over = time;
            return;
        }

        match self.held.take() {
            Some(held) if self.plausibility.confirms_held(&change) => out.observations.push(*held),
            Some(held) => out.doubts.push((Doubt::Jump, held.span.end)),
            None => {}
        }
        let verdict = (span.length() > 0).then(|| self.plausibility.judge(&change));
        match verdict {
            Some(Verdict::Believed { uncertain }) => {
                out.observations.push(Observation { uncertain, ..tally.observation(span, preset, &mut self.carry) });
            }
            Some(Verdict::Held) => self.held = Some(Box::new(tally.observation(span, preset, &mut self.carry))),
            Some(Verdict::Rejected(doubt)) => {
                out.doubts.push((doubt, time));
                tally.restart(preset, &mut self.carry);
            }
            None => tally.restart(preset, &mut self.carry),
        }
        self.lifetime_requests = change.level.requests();
        let has_restarted = verdict == Some(Verdict::Rejected(Doubt::Restart));
        for (index, _) in absences.busy.into_iter().filter(|&(_, is_needed)| !is_needed || has_restarted) {
            self.tracks[index].rise = 0.0;
        }
        self.remember(time, scrape);
    }

    fn difference(&self, span: Span, scrape: &[Pending]) -> (Tally, Change) {
        let [mut risen, mut new, mut level, mut fallen_by, mut fallen_to] =
            std::array::from_fn(|_| VolumeSum::default());
        let (mut tally, mut start, mut has_fallen, mut has_returned) = (Tally::default(), None, false, false);
        for (index, value) in counts(scrape) {
            let Track { part, last, rise: last_rise, .. } = self.tracks[index];
            let is_continuous = last.time == span.start;
            if part.role == Role::Created && is_continuous {
                start = start.max(StartChange::between(last.value, value));
            }
            if !part.role.is_counter() {
                tally.add(part, value);
                continue;
            }
            let rise = if value >= last.value { value - last.value } else { value };
            tally.add(part, rise);
            risen.add(part, rise);
            level.add(part, value);
            if !is_continuous {
                new.add(part, rise);
                has_returned |= last_rise > 0.0;
            } else if value < last.value {
                fallen_by.add(part, last.value - value);
                fallen_to.add(part, value);
                has_fallen = true;
            }
        }
        let change = Change {
            span,
            rise: risen.volume(),
            new: new.volume(),
            level: level.volume(),
            fall: has_fallen.then(|| Fall { by: fallen_by.volume(), to: fallen_to.volume() }),
            start,
            has_other_series: has_returned,
            lacks_outcomes: false,
        };
        (tally, change)
    }

    fn absences(&self, span: Span, scrape: &[Pending], preset: &Preset) -> Absences {
        let (mut absences, mut values) = (Absences::default(), scrape.iter().rev().peekable());
        // The objects that still have some series of each metric that counts outcomes.
        let surviving = std::cell::LazyCell::new(|| {
            let tracks = counts(scrape).map(|(index, _)| &self.tracks[index]);
            let old = tracks.filter(|track| track.last.time == span.start);
            old.map(|track| (track.part.role as u8, track.object)).collect::<foldhash::HashSet<_>>()
        });
        // A path, a version or an endpoint that is removed takes its own series with it, and leaves the others'
        // successes. These are the last scrapes of the successes that have gone that way.
        let removals = std::cell::LazyCell::new(|| {
            let is_success = |track: &Track| track.part.outcome == Some(Outcome::Success);
            let present: foldhash::HashSet<_> = counts(scrape).map(|(index, _)| index).collect();
            let (kept, gone): (Vec<_>, Vec<_>) = self
                .tracks
                .iter()
                .enumerate()
                .filter(|(_, track)| is_success(track))
                .partition(|(index, _)| present.contains(index));
            let roles: foldhash::HashSet<_> = kept.iter().map(|(_, track)| track.part.role as u8).collect();
            let gone = gone.iter().map(|(_, track)| (track.part.role as u8, track.last.time));
            gone.filter(|(role, _)| roles.contains(role)).collect::<foldhash::HashSet<_>>()
        });
        for (index, track) in self.tracks.iter().enumerate() {
            let value = values.next_if(|sample| sample.track() == index).map(|sample| sample.value);
            if value.is_some_and(|value| !value.is_nan()) {
                continue;
            }
            let counts_outcomes = preset.counts_outcomes(track.part.role);
            let sways_verdict = track.part.outcome.is_some_and(|one| one == Outcome::Success || one.is_failure());
            absences.has_nan |= value.is_some() && counts_outcomes && sways_verdict;
            if track.rise > 0.0 {
                let has_just_gone = track.last.time == span.start;
                let is_needed = counts_outcomes
                    && sways_verdict
                    && span.end - track.last.time < MISSED_FOR
                    && (!has_just_gone || self.plausibility.is_material(track.rise, span.length()))
                    && surviving.contains(&(track.part.role as u8, track.object))
                    && !removals.contains(&(track.part.role as u8, track.last.time));
                absences.busy.push((index, is_needed));
                absences.has_just_gone |= has_just_gone;
            }
        }
        absences
    }

    fn remember(&mut self, time: Millis, scrape: &[Pending]) {
        (self.last_scrape, self.passed_over) = (time, Millis::MAX);
        for (index, value) in counts(scrape) {
            let track = &mut self.tracks[index];
            let before = std::mem::replace(&mut track.last, Sample { time, value });
            // Which buckets are read may change, and a scrape without them is still whole.
            let is_watched = track.part.role.is_counter() && track.part.role != Role::LatencyBucket;
            track.rise =
                if is_watched && before.time != Millis::MIN { (value - before.value).max(0.0) as f32 } else { 0.0 };
        }
    }
}

/// Each track that has a count in the scrape, and that count.
fn counts(scrape: &[Pending]) -> impl Iterator<Item = (usize, f64)> {
    scrape.iter().filter(|sample| !sample.value.is_nan()).map(|sample| (sample.track(), sample.value))
}
