//! Puts the fleet's sizes, from a few stretches that were watched closely, beside its load over a longer time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::prospect::{Plant, Scale};
use crate::engine::fleet::Engine;
use crate::engine::sizing::{Bound, Supply};
use crate::engine::vitals::Watch;
use crate::engine::workloads::PoolKey;
use crate::model::evidence::NoCapacity;
use crate::model::{
    Bottleneck, Evidence, Figure, LoadCurve, Outlook, RouteId, RouteProfile, Row, Snapshot, State, Workers,
};
use crate::stats::median;

#[derive(Debug, Default)]
pub struct Study {
    /// Those at which the route was well, oldest first.
    rows: BTreeMap<RouteId, Vec<Row>>,
}

impl Study {
    /// Takes in the last step of a stretch.
    pub fn observe(&mut self, snapshot: Snapshot) {
        for row in snapshot.rows.into_iter().filter(|row| matches!(row.state, State::Healthy | State::NearSeparatrix)) {
            self.rows.entry(row.profile.id.clone()).or_default().push(row);
        }
    }

    /// The route with the least room comes first, and those with no known capacity last.
    pub fn outlooks(&self, engine: &Engine, loads: Vec<(Arc<RouteProfile>, LoadCurve)>, growth: f64) -> Vec<Outlook> {
        let watch = |profile: &RouteProfile| engine.memory(&profile.id)?.watch.as_deref();
        let mut shared: HashMap<_, Arc<LoadCurve>> = HashMap::new();
        let loads: Vec<_> = loads.into_iter().map(|(profile, load)| (profile, Arc::new(load))).collect();
        for (profile, load) in &loads {
            let add = |sum: &mut Arc<LoadCurve>| Arc::make_mut(sum).add(load);
            shared.entry(sharers(profile, watch(profile))).and_modify(add).or_insert_with(|| load.clone());
        }
        let outlook = |(profile, load): &(Arc<RouteProfile>, Arc<LoadCurve>)| {
            let shared_load = shared[&sharers(profile, watch(profile))].clone();
            let prospect = self.plant(&profile.id, watch(profile)).and_then(|plant| {
                let peak_rate = shared_load.peak().map(|(rate, _)| rate).filter(|&rate| rate > 0.0);
                peak_rate.and_then(|rate| plant.prospect(rate, growth)).ok_or(NoCapacity::TooLittleUse)
            });
            let workload = watch(profile).map(|watch| watch.workload.clone());
            let evidence =
                self.rows.get(&profile.id).and_then(|rows| rows.last()).into_iter().flat_map(|row| &row.evidence);
            let doubts = evidence.filter(|one| matches!(one, Evidence::Doubt(_))).cloned().collect();
            Outlook { profile: profile.clone(), workload, load: load.clone(), shared_load, prospect, doubts }
        };
        let mut all: Vec<Outlook> = loads.iter().map(outlook).collect();
        let room = |one: &Outlook| one.prospect.as_ref().map_or(f64::INFINITY, |prospect| prospect.most_growth);
        all.sort_by(|a, b| room(a).total_cmp(&room(b)).then_with(|| a.profile.id.cmp(&b.profile.id)));
        all
    }

    fn plant(&self, id: &RouteId, watch: Option<&Watch>) -> Result<Plant, NoCapacity> {
        let rows = self.rows.get(id).map_or(&[][..], Vec::as_slice);
        let typical = |figure| median(rows.iter().filter_map(|row| row.figures.value(figure)));
        let ready = |row: &Row| Some(row.backend.as_ref()?.replicas?.ready).filter(|&ready| ready >= 1.0);
        let by_limits = watch.map_or(Err(NoCapacity::NoSignals), |watch| watch.usage.usual_supply());

        // A size that was configured, or shown under load, outranks the limits.
        let sized = rows.iter().rev().find_map(|row| Some((row, row.figures.get(Figure::CapacityRate)?)));
        let given = sized.filter(|(row, _)| row.backend.as_ref().is_none_or(|backend| backend.bottleneck.is_none()));
        // A total that is configured stays as it is, whatever the replicas.
        let scaling_replicas = |row: &Row| {
            let settings = &row.profile.settings;
            let is_total = matches!(settings.workers, Some(Workers::Fixed(_))) || settings.capacity_rate.is_some();
            ready(row).filter(|_| !is_total && settings.pool.is_none())
        };
        let supply = given.map_or(by_limits, |(row, capacity)| {
            let replicas = scaling_replicas(row).unwrap_or(1.0);
            let bound = Bound {
                kind: Bottleneck::Workers,
                name: "".into(),
                rate: capacity.value / replicas,
                error: capacity.error(),
                is_shared: false,
                allowed: row.figures.value(Figure::Workers).unwrap_or(0.0) / replicas,
                idle: 0.0,
                hold_seconds: None,
            };
            Ok(Supply { bounds: vec![bound], replicas })
        })?;

        let newest = watch.and_then(|watch| watch.newest()?.replicas);
        let now = newest.map_or(supply.replicas, |replicas| replicas.wanted.unwrap_or(replicas.ready).max(1.0));
        let most_seen = rows.iter().filter_map(ready).fold(now, f64::max);
        let scale = Scale { now, most_seen, autoscaler: newest.and_then(|replicas| replicas.autoscaler) };
        Ok(Plant {
            supply,
            given: given.map(|(_, capacity)| capacity.provenance),
            replicas: given.is_none_or(|(row, _)| scaling_replicas(row).is_some()).then_some(scale),
            cpu: watch.and_then(|watch| watch.usage.cpu_use()),
            cache: watch.and_then(Watch::usual_cache),
            variability: typical(Figure::ArrivalScv)
                .unwrap_or(1.0)
                .midpoint(typical(Figure::ServiceScv).unwrap_or(1.0)),
            latency_seconds: typical(Figure::Latency),
            timeout_seconds: rows.iter().rev().find_map(|row| row.figures.value(Figure::ClientTimeout)),
        })
    }
}

/// The same for routes that share a capacity.
fn sharers<'a>(profile: &'a RouteProfile, watch: Option<&'a Watch>) -> Result<PoolKey<'a>, &'a RouteId> {
    PoolKey::of(profile, watch.map(|watch| &*watch.workload)).ok_or(&profile.id)
}
