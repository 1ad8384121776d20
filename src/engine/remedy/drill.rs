//! Rehearses the switch on a route that is well: a limit above its traffic, or a small cut, and then none.

use crate::engine::tuning::{LASTING_TIME, SETTLING_TIME, Tuning};
use crate::model::recovery::{Ending, Move, Note, Reason};
use crate::model::{Figure, Millis, Row, State};
use crate::stats::significance::BEYOND_DOUBT_Z;

/// With no cut, the limit is this many times the traffic, which leaves room for bursts.
const HARMLESS_FACTOR: f64 = 3.0;
/// A cut that lets less than this share of its limit in is refusing more than was agreed to.
const TOO_DEEP_SHARE: f64 = 0.9;

#[derive(Clone, Debug)]
pub struct Drill {
    tuning: Tuning,
    rate: f64,
    limit: f64,
    set_at: Millis,
    heard_at: Millis,
    is_lifted: bool,
    /// When less first got in, and whether the next pulse has borne that out.
    bitten_at: Option<Millis>,
    has_bitten: bool,
}

impl Drill {
    /// `cut` is the share of the traffic to refuse. The error is the least cut that could be told from chance, or
    /// `None` if the route is not healthy.
    pub fn begin(row: &Row, tuning: Tuning, cut: f64) -> Result<Self, Option<f64>> {
        let pulse = row.pulse.filter(|_| row.state == State::Healthy).ok_or(None)?;
        let rate = row.figures.value(Figure::GoodputRate).ok_or(None)?;
        let least_cut = BEYOND_DOUBT_Z / (rate * pulse.seconds).sqrt();
        if cut > 0.0 && cut < least_cut {
            return Err(Some(least_cut));
        }
        let limit = rate * if cut > 0.0 { 1.0 - cut } else { HARMLESS_FACTOR };
        Ok(Self {
            tuning,
            rate,
            limit,
            set_at: row.time,
            heard_at: row.time,
            is_lifted: false,
            bitten_at: None,
            has_bitten: false,
        })
    }

    pub fn limit(&self) -> f64 {
        self.limit
    }

    pub fn note_set(&mut self, time: Millis) {
        if !self.is_lifted {
            self.set_at = time;
        }
    }

    pub fn observe(&mut self, now: Millis, row: Option<&Row>) -> Vec<Move> {
        let heard = row.filter(|row| !row.stale).and_then(|row| Some((row, row.pulse?)));
        let Some((row, pulse)) = heard.filter(|(_, pulse)| pulse.span.end > self.set_at) else {
            let is_lost = now - self.heard_at > self.tuning.paced(LASTING_TIME);
            return is_lost.then_some(Move::End(Ending::DataLost)).into_iter().collect();
        };
        self.heard_at = now;
        let (is_a_cut, waited) = (self.limit < self.rate, now - self.set_at);
        // What a cut refuses may count as failures, so only a queue or a loss beyond it is the route's own.
        if pulse.is_jammed || (!is_a_cut && row.diagnosis.is_some()) {
            return vec![Move::End(Ending::FailedInTheDrill)];
        }
        let most_rate = pulse.admitted_rate + BEYOND_DOUBT_Z * (self.limit / pulse.seconds).sqrt();
        if is_a_cut && !self.is_lifted && most_rate < TOO_DEEP_SHARE * self.limit {
            return vec![Move::End(Ending::CutTooDeep { limit: self.limit, admitted_rate: pulse.admitted_rate })];
        }
        let is_lower = is_a_cut && pulse.admitted_rate < self.limit.midpoint(self.rate);
        self.has_bitten |= is_lower && self.bitten_at.is_some();
        self.bitten_at = self.bitten_at.filter(|_| self.has_bitten).or(is_lower.then_some(pulse.span.end));
        let bit_after = self.bitten_at.filter(|_| self.has_bitten).map(|time| time - self.set_at);
        let patience = self.tuning.paced(if is_a_cut { LASTING_TIME } else { SETTLING_TIME });
        match bit_after {
            _ if self.is_lifted && is_lower && waited < 2 * patience => Vec::new(),
            _ if self.is_lifted && is_lower => {
                vec![Move::End(Ending::LimitStays { admitted_rate: pulse.admitted_rate })]
            }
            _ if self.is_lifted => vec![Move::End(Ending::Rehearsed { bit_after })],
            None if waited < patience => Vec::new(),
            None if is_a_cut => {
                vec![Move::End(Ending::LimitDoesNotBite { limit: self.limit, admitted_rate: pulse.admitted_rate })]
            }
            _ => {
                self.is_lifted = true;
                let bites = bit_after.map(|after| Move::Note(Note::Bites { after }));
                bites.into_iter().chain([Move::Set(None, Reason::DrillDone)]).collect()
            }
        }
    }
}
