//! Decides whether a scrape interval's increments are requests, or an artefact of how they were counted.
//!
//! Size alone never rejects an interval, since storms and surges are large. It takes a cause (a restart, a fall, a
//! lost series) or a shape that traffic does not have: a rise that just makes up for an earlier fall, or an enormous
//! one that the next interval does not follow.

use super::doubt::Doubt;
use super::starts::StartChange;
use super::volume::Volume;
use crate::engine::FAILING_SHARE;
use crate::model::time::MINUTE;
use crate::model::{Millis, Span};

/// A longer interval would blur a whole window, and may hide a reset.
const MAX_INTERVAL: Millis = 5 * MINUTE;
/// Up to this many requests, or this share of an interval's, hardly matter.
const FEW_REQUESTS: f32 = 5.0;
const FEW_SHARE: f32 = 0.02;
/// A series that starts from zero can hold this many usual intervals, as at the start of a storm.
const PLAUSIBLE_SURGE: f32 = 6.0;
/// The weight of the newest interval in the usual rate.
const NEWEST_WEIGHT: f32 = 0.25;

/// What a counter lost is expected back for this long.
const RETURN_WITHIN: Millis = 15 * MINUTE;
/// A rise makes up for a fall if it is this share of it. Pods that left a sum together may return one by one.
const WHOLE_RETURN: f32 = 0.9;
const PARTIAL_RETURN: f32 = 0.2;
/// While a pod is missing from a sum, so is its traffic. Below this share of the usual, that is the likelier cause.
const MISSING_BELOW: f32 = 0.75;
/// A rate has clearly risen at this multiple of the usual.
const RISEN: f32 = 2.0;

/// An interval waits for the next to confirm it if it has this many times the usual requests, and this many in all.
/// A pod that joins a sum brings hours of them.
const JUMP_FACTOR: f32 = 50.0;
const JUMP_REQUESTS: f32 = 10_000.0;
/// The next confirms it with this share of its rate.
const CONFIRMING_SHARE: f32 = 0.05;

/// This many of the last sixteen scrapes are a pattern, and no accident.
const REPEATED_DIPS: u32 = 3;
const REPEATED_RESTARTS: u32 = 2;
/// A counter is too young to show a restart by falling until it holds this many usual intervals.
const YOUNG_INTERVALS: f32 = 1.3;
/// Failures that are this share of the usual traffic are real, whatever else is missing from the count.
const UNDENIABLE_SHARE: f32 = 0.25;

/// What a scrape shows, beside the one before it.
#[derive(Debug)]
pub struct Change {
    pub span: Span,
    pub rise: Volume,
    /// The part of `rise` from series that the scrape before did not have.
    pub new: Volume,
    /// The counters' own values.
    pub level: Volume,
    pub fall: Option<Fall>,
    pub start: Option<StartChange>,
    /// Whether a busy series has just gone, or a lost one has come back.
    pub has_other_series: bool,
    /// Whether a series that is needed to count the outcomes is missing.
    pub lacks_outcomes: bool,
}

/// Of the counters that fell.
#[derive(Clone, Copy, Debug)]
pub struct Fall {
    pub by: Volume,
    pub to: Volume,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It is uncertain if part of the counts may be older than the interval.
    Believed {
        uncertain: bool,
    },
    /// Believed only if the next interval confirms it.
    Held,
    Rejected(Doubt),
}

/// What counters lost when they fell, and may get back.
#[derive(Clone, Copy, Debug, Default)]
struct Shortfall {
    amount: Volume,
    since: Millis,
    /// Whether they stayed too high to have started again from zero.
    is_dip: bool,
}

/// One feed's history.
#[derive(Debug, Default)]
pub struct Plausibility {
    /// Per millisecond.
    usual: Option<Volume>,
    shortfall: Option<Box<Shortfall>>,
    /// The requests per millisecond of an interval that is held.
    held_rate: Option<f32>,
    /// A bit for each recent scrape, the newest lowest. The restarts are those that no start time announced.
    dips: u16,
    restarts: u16,
    has_several_processes: bool,
}

impl Plausibility {
    /// Whether this many requests in an interval of this length would matter.
    pub fn is_material(&self, requests: f32, length: Millis) -> bool {
        requests > few(self.expected(length).requests())
    }

    /// Whether the interval that is held was real, given the one after it. To be asked before that one is judged.
    pub fn confirms_held(&mut self, next: &Change) -> bool {
        let (Some(held_rate), length) = (self.held_rate.take(), next.span.length()) else { return false };
        let least = (CONFIRMING_SHARE * held_rate * length as f32).max(RISEN * self.expected(length).requests());
        let is_confirmed = next.fall.is_none() && next.start.is_none() && next.rise.requests() >= least;
        if is_confirmed {
            self.usual = Some(next.rise.times(1.0 / length as f32));
        }
        is_confirmed
    }

    pub fn judge(&mut self, change: &Change) -> Verdict {
        (self.dips, self.restarts) = (self.dips << 1, self.restarts << 1);
        self.has_several_processes &= self.dips != 0;
        self.shortfall.take_if(|shortfall| change.span.end - shortfall.since > RETURN_WITHIN);
        let expected = self.expected(change.span.length());

        if let Some(doubt) = self.discontinuity(change, expected) {
            return Verdict::Rejected(if self.has_several_processes { Doubt::SeveralProcesses } else { doubt });
        }
        let verdict = Verdict::Believed { uncertain: change.new.requests() > few(change.rise.requests()) };
        if let Some(doubt) = self.undercount(change, expected) {
            let failed = change.rise.failed();
            // What is counted beside a lost series is right, where the other doubts leave no count to be trusted.
            let is_undeniable = match doubt {
                Doubt::SeriesLost => {
                    failed > FAILING_SHARE as f32 * expected.requests().max(change.rise.requests()) + FEW_REQUESTS
                }
                _ => failed > change.rise.served().max(UNDENIABLE_SHARE * expected.requests()),
            };
            return if is_undeniable { verdict } else { Verdict::Rejected(doubt) };
        }
        let rate = change.rise.times(1.0 / change.span.length() as f32);
        if self.is_jump(change, expected) {
            self.held_rate = Some(rate.requests());
            return Verdict::Held;
        }
        self.usual =
            Some(self.usual.map_or(rate, |usual| usual.zip(rate, |old, new| old + NEWEST_WEIGHT * (new - old))));
        verdict
    }

    fn expected(&self, length: Millis) -> Volume {
        self.usual.unwrap_or_default().times(length as f32)
    }

    /// Why the two scrapes cannot be subtracted, if they cannot.
    fn discontinuity(&mut self, change: &Change, expected: Volume) -> Option<Doubt> {
        match (change.start, change.fall) {
            (Some(StartChange::Earlier), _) => {
                (self.dips, self.has_several_processes) = (self.dips | 1, true);
                return Some(Doubt::SeveralProcesses);
            }
            (Some(StartChange::Later), _) => {
                self.shortfall = None;
                return Some(Doubt::Restart);
            }
            (None, Some(fall)) => return Some(self.note_fall(fall, change.span.end, expected)),
            (None, None) => {}
        }
        // Series are made on first use, so a new one's first value is usually news. Many are believed only of failures.
        let few = few(change.rise.requests());
        let is_old_news =
            change.new.served() > few || change.new.requests() > few.max(PLAUSIBLE_SURGE * expected.requests());
        if self.takes_return(change, expected) {
            Some(Doubt::Dip)
        } else if change.span.length() > MAX_INTERVAL {
            Some(Doubt::LongGap)
        } else {
            (change.has_other_series || is_old_news).then_some(Doubt::SeriesChanged)
        }
    }

    /// A fall to nearly nothing is a restart, though it may yet turn out to have been a dip.
    fn note_fall(&mut self, fall: Fall, time: Millis, expected: Volume) -> Doubt {
        let most_since_restart = match self.usual {
            Some(_) => PLAUSIBLE_SURGE * expected.requests(),
            None => fall.by.requests() / PLAUSIBLE_SURGE,
        };
        let is_dip = fall.to.requests() > most_since_restart + FEW_REQUESTS;
        let earlier = self.shortfall.take().filter(|earlier| earlier.is_dip && is_dip).unwrap_or_default();
        let amount = earlier.amount.zip(fall.by, |earlier, now| earlier + now);
        self.shortfall = Some(Box::new(Shortfall { amount, since: time, is_dip }));
        *(if is_dip { &mut self.dips } else { &mut self.restarts }) |= 1;
        self.has_several_processes |= self.dips.count_ones() >= REPEATED_DIPS;
        if is_dip { Doubt::Dip } else { Doubt::Restart }
    }

    /// Whether the rise is what fell earlier, coming back with what it has counted meanwhile.
    fn takes_return(&mut self, change: &Change, expected: Volume) -> bool {
        let Some(&Shortfall { amount, since, is_dip }) = self.shortfall.as_deref() else { return false };
        let meanwhile = self.expected(change.span.end - since + change.span.length());
        let mut measures = (0..amount.0.len()).filter(|&measure| amount.0[measure] > FEW_REQUESTS);
        let stands_out = |measure: usize| {
            let (rise, usual) = (change.rise.0[measure], expected.0[measure]);
            rise > RISEN * usual + FEW_REQUESTS && rise <= RISEN * (amount.0[measure] + meanwhile.0[measure])
        };
        let is_whole = measures.clone().all(|measure| change.rise.0[measure] >= WHOLE_RETURN * amount.0[measure])
            && measures.any(stands_out);
        let is_part = is_dip
            && change.rise.served() >= (PARTIAL_RETURN * amount.served()).max(PLAUSIBLE_SURGE * expected.requests())
            && stands_out(0);
        if is_whole {
            self.shortfall = None;
        } else if let Some(shortfall) = self.shortfall.as_mut().filter(|_| is_part) {
            shortfall.amount = amount.zip(change.rise, |owed, paid| (owed - paid).max(0.0));
        }
        is_whole || is_part
    }

    /// Why the rise may be only a part of the traffic, if it may.
    fn undercount(&self, change: &Change, expected: Volume) -> Option<Doubt> {
        let is_in_dip =
            self.shortfall.as_ref().is_some_and(|fell| fell.is_dip && change.span.end - fell.since <= MAX_INTERVAL);
        let may_have_restarted = self.restarts.count_ones() >= REPEATED_RESTARTS
            && change.level.requests() < YOUNG_INTERVALS * expected.requests();
        let causes = [
            (self.has_several_processes, Doubt::SeveralProcesses),
            (change.lacks_outcomes, Doubt::SeriesLost),
            (is_in_dip && change.rise.requests() + FEW_REQUESTS < MISSING_BELOW * expected.requests(), Doubt::Dip),
            (may_have_restarted, Doubt::FrequentRestarts),
        ];
        causes.into_iter().find_map(|(holds, doubt)| holds.then_some(doubt))
    }

    fn is_jump(&self, change: &Change, expected: Volume) -> bool {
        let (rise, level) = (change.rise.requests(), change.level.requests());
        rise >= JUMP_REQUESTS
            && match self.usual {
                // What wakes an idle route is a burst by any measure.
                Some(_) => expected.requests() > FEW_REQUESTS && rise > JUMP_FACTOR * expected.requests(),
                // With no history, the counter's own past is the measure.
                None => rise < level && rise > level / JUMP_FACTOR,
            }
    }
}

fn few(requests: f32) -> f32 {
    FEW_REQUESTS.max(FEW_SHARE * requests)
}
