//! Counters that move less often than they are scraped, as when an application pushes them once a minute.
//!
//! Taken as they come, most scrapes would show no traffic, and the others several times the true rate. So once busy
//! scrapes have come at a steady spacing, the empty ones between them are joined to the next busy one.

use crate::model::{Millis, Observation, Span};
use crate::stats::significance::MIN_COUNT;

/// This many like spacings in a row are a schedule.
const REPEATS: u8 = 2;

#[derive(Debug, Default)]
pub struct Cadence {
    /// Empty scrapes since the last busy one, and before that one.
    empty: u8,
    last_empty: u8,
    repeats: u8,
    withheld: Millis,
}

impl Cadence {
    /// The time that the observation's counts belong to, or `None` while the next export is not yet due.
    pub fn span_of(&mut self, observation: &Observation) -> Option<Span> {
        let count = observation.arrivals.unwrap_or(0.0).max(observation.outcomes.unwrap_or_default().total());
        // The two clocks drift, so an export may fall one scrape sooner or later.
        if count > 0.0 {
            let is_on_schedule = count >= MIN_COUNT && self.empty > 0 && self.empty.abs_diff(self.last_empty) <= 1;
            self.repeats = if is_on_schedule { self.repeats.saturating_add(1) } else { 0 };
            self.last_empty = std::mem::take(&mut self.empty);
        } else {
            self.empty = self.empty.saturating_add(1);
            if self.repeats >= REPEATS && self.empty - 1 <= self.last_empty {
                self.withheld += observation.span.length();
                return None;
            }
            self.repeats *= u8::from(self.empty - 1 <= self.last_empty);
        }
        Some(Span::new(observation.span.start - std::mem::take(&mut self.withheld), observation.span.end))
    }
}
