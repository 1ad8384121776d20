//! Turns a flickering signal into a steady warning.

use super::approach::Signal;
use super::signs::Signs;
use crate::engine::streak::Streak;
use crate::engine::window::Window;
use crate::model::Millis;
use crate::model::evidence::Sign;
use crate::model::time::{MINUTE, SECOND, seconds};

/// A warning needs its signal for this long, and outlasts it by this long.
const RAISE_HOLD: Millis = 15 * SECOND;
const CLEAR_HOLD: Millis = 2 * MINUTE;
/// A creep pauses now and then, so while utilization is known not to have fallen, a warning stands for longer.
const PLATEAU_HOLD: Millis = 6 * MINUTE;

#[derive(Debug, Default)]
pub struct Warning {
    streak: Streak,
    /// When a signal was last seen.
    standing: Option<Millis>,
}

impl Warning {
    pub fn stands(&self) -> bool {
        self.standing.is_some()
    }

    /// What the warning stands on, if it does. An earlier signal's numbers are no longer true, and are not repeated.
    pub fn update(&mut self, signs: &Signs<'_>) -> Option<Signal> {
        let (Window { now, tuning, .. }, signal) = (signs.window, signs.signal());
        let has_held = tuning.has_held(self.streak.update(signal.is_some(), now), RAISE_HOLD);
        if let Some(signal) = signal.filter(|_| has_held || self.stands()) {
            self.standing = Some(now);
            return Some(signal);
        }
        let hold = || if signs.is_still_close() { PLATEAU_HOLD } else { CLEAR_HOLD };
        self.standing = self.standing.filter(|time| now - time < tuning.paced(hold()));
        let has_load_fallen = signs.beliefs.pool.total.has_fallen();
        Some(Signal::showing(Sign::Earlier { age_seconds: seconds(now - self.standing?), has_load_fallen }))
    }
}
