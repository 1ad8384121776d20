//! Standing risks: the ordinary mishaps that a serving route has long been unable to survive.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::catalog::{RISK_STANDS_FOR, STANDING_RISK};
use crate::engine::Tuning;
use crate::model::evidence::{Distance, Fragility, Stall};
use crate::model::{AlertKind, Evidence, Hazard, Millis, RouteId, RouteProfile, Snapshot};

/// A long pause for garbage collection, or a database's failover.
const SHORT_STALL_SECONDS: f64 = 5.0;

#[derive(Debug)]
pub struct Ticket {
    pub profile: Arc<RouteProfile>,
    pub since: Millis,
    /// Each with when it last held, and what showed it then.
    pub hazards: BTreeMap<Hazard, (Millis, Evidence)>,
}

#[derive(Debug, Default)]
pub struct Risks {
    /// Since when each has held without a break.
    spells: BTreeMap<RouteId, BTreeMap<Hazard, Millis>>,
    pub tickets: BTreeMap<RouteId, Ticket>,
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

impl Risks {
    pub fn observe(&mut self, snapshot: &Snapshot, tuning: &Tuning) {
        let mut earlier = std::mem::take(&mut self.spells);
        for row in &snapshot.rows {
            let (profile, id) = (&row.profile, &row.profile.id);
            let shown = row.evidence.iter().filter_map(|evidence| Some((hazard(evidence)?, evidence)));
            let (key, before) = earlier.remove_entry(id).unzip();
            let mut spells = BTreeMap::new();
            for (hazard, evidence) in shown {
                let since = before.as_ref().and_then(|before| before.get(&hazard).copied()).unwrap_or(row.time);
                spells.insert(hazard, since);
                if row.time - since >= STANDING_RISK.delay_for(profile, tuning) {
                    let new = || Ticket { profile: profile.clone(), since, hazards: BTreeMap::new() };
                    let ticket = self.tickets.entry(id.clone()).or_insert_with(new);
                    ticket.hazards.insert(hazard, (row.time, evidence.clone()));
                }
            }
            self.spells.extend((!spells.is_empty()).then(|| (key.unwrap_or_else(|| id.clone()), spells)));
            self.tickets.get_mut(id).into_iter().for_each(|ticket| ticket.profile = profile.clone());
        }
        self.tickets.retain(|_, ticket| {
            ticket.hazards.retain(|_, (seen, _)| snapshot.time - *seen < RISK_STANDS_FOR);
            !ticket.hazards.is_empty() && ticket.profile.settings.raises(AlertKind::StandingRisk)
        });
    }

    /// Those that hold at `time`, and have for long enough.
    pub fn at(&self, id: &RouteId, time: Millis) -> impl Iterator<Item = Hazard> {
        let all = self.tickets.get(id).into_iter().flat_map(|ticket| &ticket.hazards);
        all.filter(move |(_, (seen, _))| *seen == time).map(|(&hazard, _)| hazard)
    }
}
