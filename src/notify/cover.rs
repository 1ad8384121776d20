//! The routes whose page is left to the route that starves them.

use std::collections::BTreeMap;

use crate::engine::Tuning;
use crate::model::time::MINUTE;
use crate::model::{Millis, RouteId, Row, Snapshot, State};

/// A route that is let go has this long to come back by itself, as in the shipped rules.
const GRACE: Millis = 3 * MINUTE;

/// Each with the last time that it was covered.
#[derive(Debug, Default)]
pub struct Cover(BTreeMap<RouteId, Millis>);

impl Cover {
    pub fn observe(&mut self, snapshot: &Snapshot, tuning: &Tuning) {
        let culprit_of = |row: &Row| Some(row.diagnosis.as_ref()?.held_by.as_ref()?.id.clone());
        let pages = |row: &Row| row.state == State::SustainingFailure && culprit_of(row).is_none();
        let is_covered = |row: &&Row| culprit_of(row).and_then(|id| snapshot.row(&id)).is_some_and(pages);
        self.0.extend(snapshot.rows.iter().filter(is_covered).map(|row| (row.profile.id.clone(), snapshot.time)));
        self.0.retain(|_, time| snapshot.time - *time < tuning.paced(GRACE));
    }

    /// A loop that is covered counts as a plain failure.
    pub fn state_of(&self, row: &Row) -> State {
        if self.0.contains_key(&row.profile.id) { row.state.max(State::Degraded) } else { row.state }
    }
}
