//! Which routes have changed state or diagnosis since they were last shown.

use std::collections::HashMap;

use crate::model::{Certainty, Mechanism, RouteId, Row, Snapshot, State};

pub struct Change<'a> {
    /// `None` for a route that is new.
    pub from: Option<State>,
    pub row: &'a Row,
}

/// What must differ for a row to be news. Going stale is, even from unknown for another reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub state: State,
    stale: bool,
    pub diagnosis: Option<(Mechanism, Certainty)>,
}

impl Standing {
    pub fn of(row: &Row) -> Self {
        let diagnosis = row.diagnosis.as_ref().map(|found| (found.mechanism, found.certainty));
        Self { state: row.state, stale: row.stale, diagnosis }
    }
}

/// As in `degraded (outage, confirmed)`.
impl std::fmt::Display for Standing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.state.name())?;
        self.diagnosis
            .map_or(Ok(()), |(mechanism, certainty)| write!(f, " ({}, {})", mechanism.name(), certainty.name()))
    }
}

#[derive(Debug, Default)]
pub struct Changes {
    shown: HashMap<RouteId, Standing>,
}

impl Changes {
    pub fn since_last<'a>(&mut self, snapshot: &'a Snapshot) -> Vec<Change<'a>> {
        self.shown.retain(|id, _| snapshot.row(id).is_some());
        let change = |row: &'a Row| {
            let (before, now) = (self.shown.get(&row.profile.id).copied(), Standing::of(row));
            (before != Some(now)).then(|| {
                self.shown.insert(row.profile.id.clone(), now);
                Change { from: before.map(|before| before.state), row }
            })
        };
        snapshot.rows.iter().filter_map(change).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Certainty::*;
    use crate::model::Diagnosis;
    use crate::model::Mechanism::*;
    use crate::testing::diagnosed;

    #[test]
    fn a_new_mechanism_or_certainty_is_a_change() {
        let mut changes = Changes::default();
        let story = [(Backlog, Suspected), (Backlog, Suspected), (ColdCache, Suspected), (ColdCache, Confirmed)];
        let told = story.into_iter().filter_map(|(mechanism, certainty)| {
            let snapshot = Snapshot { time: 0, rows: vec![diagnosed("cart", Diagnosis::new(mechanism, certainty))] };
            changes.since_last(&snapshot).first().map(|change| Standing::of(change.row).to_string())
        });
        let expected = ["backlog, suspected", "cold_cache, suspected", "cold_cache, confirmed"];
        assert_eq!(told.collect::<Vec<_>>(), expected.map(|words| format!("sustaining_failure ({words})")));
    }
}
