//! Since when a condition has held without a break.

use crate::model::Millis;

#[derive(Clone, Copy, Debug, Default)]
pub struct Streak(Option<Millis>);

impl Streak {
    /// Returns for how long it has held, or `None` if it does not.
    pub fn update(&mut self, holds: bool, now: Millis) -> Option<Millis> {
        self.0 = holds.then(|| self.0.unwrap_or(now));
        self.length(now)
    }

    pub fn holds(&self) -> bool {
        self.0.is_some()
    }

    pub fn length(&self, now: Millis) -> Option<Millis> {
        self.0.map(|since| now - since)
    }
}
