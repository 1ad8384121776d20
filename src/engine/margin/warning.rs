//! Turns a flickering signal into a steady warning.

use super::approach::Signal;
use super::signs::Signs;
use crate::engine::streak::Streak;
use crate::engine::window::Window;
use crate::model::Millis;
use crate::model::time::{MINUTE, SECOND};

/// A warning needs its signal for this long, and outlasts it by this long.
const RAISE_HOLD: Millis = 15 * SECOND;
const CLEAR_HOLD: Millis = 2 * MINUTE;
/// A creep pauses now and then, so while utilization is known not to have fallen, a warning stands for longer.
const PLATEAU_HOLD: Millis = 6 * MINUTE;

#[derive(Debug, Default)]
pub struct Warning {
    streak: Streak,
    /// The last signal, and its time.
    standing: Option<(Signal, Millis)>,
}

impl Warning {
    pub fn stands(&self) -> bool {
        self.standing.is_some()
    }

    pub fn update(&mut self, signs: &Signs<'_>) -> Option<&Signal> {
        let (Window { now, tuning, .. }, signal) = (signs.window, signs.signal());
        let has_held = tuning.has_held(self.streak.update(signal.is_some(), now), RAISE_HOLD);
        let hold = || if signs.is_still_close() { PLATEAU_HOLD } else { CLEAR_HOLD };
        self.standing = match signal {
            Some(signal) if has_held || self.stands() => Some((signal, now)),
            _ => self.standing.take().filter(|(_, time)| now - time < tuning.paced(hold())),
        };
        self.standing.as_ref().map(|(signal, _)| signal)
    }
}
