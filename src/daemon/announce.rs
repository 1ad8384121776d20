//! What the daemon logs: each change of state or diagnosis with its evidence, and each problem once.

use std::collections::HashSet;

use crate::model::words::{count, printable};
use crate::model::{RouteId, Snapshot, State};
use crate::view::{Change, Changes, Standing, prose};

#[derive(Debug, Default)]
pub struct Log {
    changes: Changes,
    routes: Option<usize>,
}

impl Log {
    pub fn announce(&mut self, snapshot: &Snapshot) {
        match (self.routes.replace(snapshot.rows.len()), snapshot.rows.len()) {
            (Some(before), now) if before == now => {}
            (_, 0) => {
                tracing::warn!("no routes yet: none of the known gateways has two recent samples or a recent line")
            }
            (_, routes) => {
                tracing::info!("watching {} on {}", count(routes, "route"), count(snapshot.gateways().len(), "gateway"))
            }
        }
        for Change { from, row } in self.changes.since_last(snapshot) {
            let message = format!(
                "{}: {} {}. {}",
                row.profile.id,
                if from == Some(row.state) {
                    "still".to_owned()
                } else {
                    format!("{} ->", from.map_or("new", State::name))
                },
                Standing::of(row),
                prose::reasons(row).join(" ")
            );
            let RouteId { scope, gateway, route } = &row.profile.id;
            let (previous_state, state) = (from.map(State::name), row.state.name());
            let mechanism = row.diagnosis.as_ref().map(|found| found.mechanism.name());
            let certainty = row.diagnosis.as_ref().map(|found| found.certainty.name());
            // The level of an event is a constant.
            macro_rules! log_at {
                ($level:ident) => {
                    tracing::$level!(scope, gateway, route, previous_state, state, mechanism, certainty, "{message}")
                };
            }
            match (from, row.state) {
                (None, State::Healthy | State::Unknown) => log_at!(debug),
                (_, State::SustainingFailure | State::Degraded | State::NearSeparatrix) => log_at!(warn),
                _ => log_at!(info),
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Notices {
    error: Option<String>,
    hints: HashSet<String>,
}

impl Notices {
    pub fn note(&mut self, error: Option<&str>, hints: Vec<String>) {
        match (error, std::mem::replace(&mut self.error, error.map(str::to_owned))) {
            (Some(error), before) if before.as_deref() != Some(error) => {
                tracing::warn!("poll failed: {}", printable(error))
            }
            (None, Some(_)) => tracing::info!("polls succeed again"),
            _ => {}
        }
        // Only the present ones are kept, since files come and go for ever.
        let before = std::mem::replace(&mut self.hints, hints.iter().cloned().collect());
        hints.iter().filter(|&hint| !before.contains(hint)).for_each(|hint| tracing::warn!("{}", printable(hint)));
    }
}
