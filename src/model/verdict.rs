//! The engine's output: one row per route, and their roll-up per gateway.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::recovery::Pulse;
use super::{Advice, Backend, Diagnosis, Evidence, Figures, Learned, Millis, RouteId, RouteProfile};

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    SustainingFailure,
    Degraded,
    Recovering,
    NearSeparatrix,
    Healthy,
    Unknown,
}

impl State {
    pub const ALL: [State; 6] =
        [Self::SustainingFailure, Self::Degraded, Self::Recovering, Self::NearSeparatrix, Self::Healthy, Self::Unknown];

    pub fn name(self) -> &'static str {
        match self {
            Self::SustainingFailure => "sustaining_failure",
            Self::Degraded => "degraded",
            Self::Recovering => "recovering",
            Self::NearSeparatrix => "near_separatrix",
            Self::Healthy => "healthy",
            Self::Unknown => "unknown",
        }
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Whether the outside cause of a failure is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Ongoing,
    Ended,
    Unknown,
}

impl Trigger {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ongoing => "ongoing",
            Self::Ended => "ended",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub time: Millis,
    pub profile: Arc<RouteProfile>,
    pub state: State,
    pub state_since: Millis,
    /// Whether the state held when the data began, so that its age is only the least that it can be.
    pub state_may_be_older: bool,
    /// While the state is unknown, the last that was not, and its time.
    pub last_verdict: Option<(State, Millis)>,
    /// Whether the state is unknown for want of fresh data.
    pub stale: bool,
    /// Whether it is failing, and serves next to none of the traffic that it used to.
    pub is_down: bool,
    pub trigger: Option<Trigger>,
    pub diagnosis: Option<Box<Diagnosis>>,
    /// Where signals are read.
    pub backend: Option<Box<Backend>>,
    pub evidence: Vec<Evidence>,
    pub advice: Option<Advice>,
    pub figures: Figures,
    /// The length of the stretch that its rates and latency describe.
    pub rates_over: Option<Millis>,
    /// The end of the calm traffic that service time, and a capacity that follows from it, are held over from.
    pub service_as_of: Option<Millis>,
    /// Unless it has had no new data, or too little.
    pub pulse: Option<Pulse>,
    pub burstiest_instance: Option<Arc<str>>,
    /// Each gateway instance's own figures, where logs give them.
    pub instances: Vec<(Arc<str>, Figures)>,
    /// The gateway instances that share its traffic. 0 while that is unknown.
    pub serving_instances: usize,
    pub learned: Learned,
}

impl Row {
    /// The state by which it is ranked. One that has gone out of sight may well be as it was last seen.
    pub fn concern(&self) -> State {
        if self.stale { self.last_verdict.map_or(State::Healthy, |(state, _)| state) } else { self.state }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct GatewayVerdict<'a> {
    pub scope: &'a str,
    pub gateway: &'a str,
    pub state: State,
    /// How many routes are in each state, in the order of [`State::ALL`].
    pub routes: [usize; State::ALL.len()],
}

/// Every route's row at one time, ordered by scope, gateway and route.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub time: Millis,
    pub rows: Vec<Row>,
}

impl Snapshot {
    pub fn row(&self, id: &RouteId) -> Option<&Row> {
        self.rows.get(self.rows.binary_search_by(|row| row.profile.id.cmp(id)).ok()?)
    }

    /// A gateway is as bad as its worst route, and is not called healthy while most of its routes are out of sight.
    pub fn gateways(&self) -> Vec<GatewayVerdict<'_>> {
        let mut groups: BTreeMap<(&str, &str), Vec<&Row>> = BTreeMap::new();
        for row in &self.rows {
            groups.entry((&row.profile.id.scope, &row.profile.id.gateway)).or_default().push(row);
        }
        let roll_up = |((scope, gateway), rows): (_, Vec<&Row>)| {
            let worst = rows.iter().map(|row| row.state).min().unwrap_or(State::Unknown);
            let mostly_stale = 2 * rows.iter().filter(|row| row.stale).count() > rows.len();
            let state = if worst == State::Healthy && mostly_stale { State::Unknown } else { worst };
            let routes = State::ALL.map(|state| rows.iter().filter(|row| row.state == state).count());
            GatewayVerdict { scope, gateway, state, routes }
        };
        groups.into_iter().map(roll_up).collect()
    }

    /// The same routes at a later time, with nothing known of them but why not.
    pub fn blinded(&self, since: Millis, time: Millis, reason: &Evidence) -> Snapshot {
        let blind = |row: &Row| Row {
            time,
            profile: row.profile.clone(),
            state: State::Unknown,
            state_since: if row.state == State::Unknown { row.state_since } else { since },
            state_may_be_older: false,
            last_verdict: row.last_verdict.or((row.state != State::Unknown).then_some((row.state, row.time))),
            stale: true,
            is_down: false,
            trigger: None,
            diagnosis: None,
            backend: None,
            evidence: vec![reason.clone()],
            figures: Figures::default(),
            rates_over: None,
            service_as_of: None,
            pulse: None,
            burstiest_instance: None,
            instances: Vec::new(),
            serving_instances: 0,
            advice: None,
            learned: row.learned,
        };
        Snapshot { time, rows: self.rows.iter().map(blind).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;

    fn gateway_state(routes: &[(State, bool)]) -> State {
        let row = |&(state, stale)| Row { stale, ..crate::testing::row("cart", state, 0) };
        Snapshot { time: 0, rows: routes.iter().map(row).collect() }.gateways()[0].state
    }

    #[test]
    fn a_gateway_is_as_bad_as_its_worst_route() {
        assert_eq!(gateway_state(&[(Healthy, false), (Degraded, false), (NearSeparatrix, false)]), Degraded);
        assert_eq!(gateway_state(&[(Recovering, false), (NearSeparatrix, false)]), Recovering);
        assert_eq!(gateway_state(&[(Unknown, true), (Unknown, true), (SustainingFailure, false)]), SustainingFailure);
    }

    #[test]
    fn stale_routes_make_a_gateway_unknown_but_idle_ones_do_not() {
        assert_eq!(gateway_state(&[(Healthy, false), (Unknown, true), (Unknown, true)]), Unknown);
        assert_eq!(gateway_state(&[(Healthy, false), (Unknown, true)]), Healthy);
        assert_eq!(gateway_state(&[(Healthy, false), (Unknown, false), (Unknown, false)]), Healthy);
        assert_eq!(gateway_state(&[(Unknown, false)]), Unknown);
    }
}
