//! Standing risks: the ordinary mishaps that a serving route has long been unable to survive.

use std::sync::Arc;

use super::catalog::{RISK_STANDS_FOR, STANDING_RISK};
use crate::engine::Tuning;
use crate::model::evidence::{Distance, Fragility, Stall};
use crate::model::{AlertKind, Evidence, Hazard, Millis, RouteId, RouteProfile, Row, Snapshot, Span};

/// A long pause for garbage collection, or a database's failover.
const SHORT_STALL_SECONDS: f64 = 5.0;

/// One route's hazards. With any that has lasted, it has a ticket.
#[derive(Debug)]
pub struct Exposure {
    pub profile: Arc<RouteProfile>,
    /// Those that hold now, each since when.
    spells: Vec<(Hazard, Millis)>,
    pub lasting: Vec<Lasting>,
}

#[derive(Debug)]
pub struct Lasting {
    pub hazard: Hazard,
    /// From the start of its first long spell to the end of its last.
    pub span: Span,
    /// What showed it then.
    pub evidence: Evidence,
}

#[derive(Debug, Default)]
pub struct Risks {
    /// In the order of a snapshot's rows. Most of a fleet may be at some risk, so they are kept lean.
    routes: Vec<Exposure>,
}

fn hazard(evidence: &Evidence) -> Option<Hazard> {
    match *evidence {
        Evidence::Distance(Distance { stall: Some(Stall::OverSeconds(seconds)), .. })
            if seconds < SHORT_STALL_SECONDS =>
        {
            Some(Hazard::ShortStall)
        }
        Evidence::Fragile(Fragility::Replica { .. }) => Some(Hazard::LostReplica),
        Evidence::Fragile(Fragility::Cache { .. }) => Some(Hazard::ColdCache),
        _ => None,
    }
}

impl Exposure {
    fn observe(&mut self, row: &Row, tuning: &Tuning) {
        let earlier = std::mem::take(&mut self.spells);
        for (hazard, evidence) in row.evidence.iter().filter_map(|evidence| Some((hazard(evidence)?, evidence))) {
            let since = earlier.iter().find(|spell| spell.0 == hazard).map_or(row.time, |spell| spell.1);
            self.spells.push((hazard, since));
            if row.time - since >= STANDING_RISK.delay_for(&row.profile, tuning) {
                let first =
                    self.lasting.extract_if(.., |one| one.hazard == hazard).last().map_or(since, |one| one.span.start);
                self.lasting.reserve_exact(1);
                self.lasting.push(Lasting { hazard, span: Span::new(first, row.time), evidence: evidence.clone() });
            }
        }
        self.profile = row.profile.clone();
    }
}

impl Risks {
    pub fn observe(&mut self, snapshot: &Snapshot, tuning: &Tuning) {
        let mut earlier = std::mem::take(&mut self.routes).into_iter().peekable();
        for row in &snapshot.rows {
            self.routes.extend(std::iter::from_fn(|| earlier.next_if(|gone| gone.profile.id < row.profile.id)));
            let new = || Exposure { profile: row.profile.clone(), spells: Vec::new(), lasting: Vec::new() };
            let mut exposure = earlier.next_if(|known| known.profile.id == row.profile.id).unwrap_or_else(new);
            exposure.observe(row, tuning);
            self.routes.push(exposure);
        }
        self.routes.extend(earlier);
        self.routes.retain_mut(|one| {
            one.lasting.retain(|lasting| snapshot.time - lasting.span.end < RISK_STANDS_FOR);
            let is_exposed =
                !one.lasting.is_empty() || (!one.spells.is_empty() && snapshot.row(&one.profile.id).is_some());
            is_exposed && one.profile.settings.raises(AlertKind::StandingRisk)
        });
    }

    pub fn retain(&mut self, is_kept: impl Fn(&RouteProfile) -> bool) {
        self.routes.retain(|one| is_kept(&one.profile));
    }

    pub fn tickets(&self) -> impl Iterator<Item = &Exposure> {
        self.routes.iter().filter(|one| !one.lasting.is_empty())
    }

    pub fn lasting(&self, id: &RouteId) -> &[Lasting] {
        self.routes.binary_search_by(|one| one.profile.id.cmp(id)).map_or(&[], |place| &self.routes[place].lasting)
    }
}
