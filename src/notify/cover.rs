//! The routes whose page is left to the route that starves them.

use std::collections::BTreeMap;

use crate::engine::Tuning;
use crate::model::time::MINUTE;
use crate::model::{AlertKind, Millis, RouteId, Row, Snapshot, State};

/// A route that is let go has this long to come back by itself.
const GRACE: Millis = 3 * MINUTE;

/// Each with the last time that it was covered.
#[derive(Debug, Default)]
pub struct Cover(BTreeMap<RouteId, Millis>);

impl Cover {
    pub fn observe(&mut self, snapshot: &Snapshot, tuning: &Tuning) {
        let culprit_of = |row: &Row| Some(row.diagnosis.as_ref()?.held_by.as_ref()?.id.clone());
        // Its owners may have turned its page off or down, which must not silence anyone else's.
        let policy = |row: &Row| row.profile.settings.alerts.get(&AlertKind::SustainingFailure).cloned();
        let pages_for = |culprit: &Row, victim: &Row| {
            let pages_alike = policy(culprit).is_none() || policy(culprit) == policy(victim);
            culprit.state == State::SustainingFailure && culprit_of(culprit).is_none() && pages_alike
        };
        let is_covered = |row: &&Row| {
            culprit_of(row).and_then(|id| snapshot.row(&id)).is_some_and(|culprit| pages_for(culprit, row))
        };
        self.0.extend(snapshot.rows.iter().filter(is_covered).map(|row| (row.profile.id.clone(), snapshot.time)));
        self.0.retain(|_, time| snapshot.time - *time < tuning.paced(GRACE));
    }

    pub fn covers(&self, row: &Row) -> bool {
        self.0.contains_key(&row.profile.id)
    }

    /// A loop that is covered counts as a plain failure.
    pub fn state_of(&self, row: &Row) -> State {
        if self.covers(row) { row.state.max(State::Degraded) } else { row.state }
    }
}
