//! Rows as JSON, the same in `--output jsonl` and in the HTTP API.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::rate_limit;
use super::snippet::Snippet;
use super::trail::{Point, STANDING_WAIT, TRACKED};
use super::{Filter, diagnosis, evidence, prose};
use crate::model::time::SECOND;
use crate::model::{
    Advice, Backend, Diagnosis, Figure, Figures, Lever, Provenance, RefillStep, Row, Snapshot, State, Trigger,
};

pub struct RowJson<'a>(pub &'a Row);

impl Serialize for RowJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (row, profile) = (self.0, &self.0.profile);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("time", &(row.time / SECOND))?;
        map.serialize_entry("scope", &profile.id.scope)?;
        map.serialize_entry("gateway", &profile.id.gateway)?;
        map.serialize_entry("route", &profile.id.route)?;
        map.serialize_entry("route_namespace", &profile.namespace)?;
        map.serialize_entry("pool", &profile.settings.pool)?;
        map.serialize_entry("labels", &profile.settings.labels)?;
        map.serialize_entry("state", &row.state)?;
        map.serialize_entry("state_since", &(row.state_since / SECOND))?;
        map.serialize_entry("state_may_be_older", &row.state_may_be_older)?;
        map.serialize_entry("last_state", &row.last_verdict.map(|(state, _)| state))?;
        map.serialize_entry("trigger", &row.trigger.map(Trigger::name))?;
        write_diagnosis(&mut map, row.diagnosis.as_deref())?;
        write_backend(&mut map, row.backend.as_deref())?;
        map.serialize_entry("evidence", &row.evidence.iter().map(evidence::describe).collect::<Vec<_>>())?;
        map.serialize_entry("advice", &row.advice.as_ref().map(AdviceJson::new))?;
        for &figure in Figure::ALL {
            map.serialize_entry(figure.name(), &row.figures.value(figure))?;
        }
        map.serialize_entry("rates_over_seconds", &row.rates_over.map(|length| (length + SECOND / 2) / SECOND))?;
        map.serialize_entry("service_as_of", &row.service_as_of.map(|time| time / SECOND))?;
        map.serialize_entry("burstiest_instance", &row.burstiest_instance)?;
        map.serialize_entry("instances", &row.instances.iter().map(InstanceJson).collect::<Vec<_>>())?;
        map.serialize_entry("estimates", &Estimates(&row.figures))?;
        map.end()
    }
}

fn write_diagnosis<M: SerializeMap>(map: &mut M, found: Option<&Diagnosis>) -> Result<(), M::Error> {
    let check =
        found.and_then(|found| Some(Worded { id: found.check?.id(), sentence: diagnosis::check(found.check?).into() }));
    let starved = found.iter().flat_map(|found| &found.starves).map(|victim| &victim.id.route);
    map.serialize_entry("mechanism", &found.map(|found| found.mechanism))?;
    map.serialize_entry("alternatives", found.map_or(&[][..], |found| &found.alternatives))?;
    map.serialize_entry("alongside", &found.and_then(|found| found.alongside))?;
    map.serialize_entry("certainty", &found.map(|found| found.certainty.name()))?;
    map.serialize_entry("check", &check)?;
    map.serialize_entry("held_by", &found.and_then(|found| Some(&found.held_by.as_ref()?.id.route)))?;
    map.serialize_entry("starves", &starved.collect::<Vec<_>>())
}

fn write_backend<M: SerializeMap>(map: &mut M, backend: Option<&Backend>) -> Result<(), M::Error> {
    #[derive(serde::Serialize)]
    struct ReplicasJson {
        ready: f64,
        wanted: Option<f64>,
        most: Option<f64>,
    }
    let replicas = backend.and_then(|backend| backend.replicas).map(|replicas| ReplicasJson {
        ready: replicas.ready,
        wanted: replicas.wanted,
        most: replicas.autoscaler.map(|autoscaler| autoscaler.most_replicas),
    });
    map.serialize_entry("workload", &backend.map(|backend| &backend.workload))?;
    map.serialize_entry("replicas", &replicas)?;
    map.serialize_entry("bottleneck", &backend.and_then(|backend| backend.bottleneck))
}

#[derive(serde::Serialize)]
struct AdviceJson<'a> {
    refill: &'a [RefillStep],
    lift: bool,
    levers: Vec<Worded>,
}

#[derive(serde::Serialize)]
struct Worded {
    id: &'static str,
    sentence: String,
}

impl<'a> AdviceJson<'a> {
    fn new(Advice { refill, lift, levers }: &'a Advice) -> Self {
        let worded = |&lever: &Lever| Worded { id: lever.id(), sentence: evidence::lever(lever) };
        Self { refill, lift: *lift, levers: levers.iter().map(worded).collect() }
    }
}

struct InstanceJson<'a>(&'a (Arc<str>, Figures));

impl Serialize for InstanceJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const OWN: [Figure; 13] = [
            Figure::ArrivalRate,
            Figure::Interarrival,
            Figure::MinInterarrival,
            Figure::ArrivalScv,
            Figure::DispersionTenth,
            Figure::DispersionSecond,
            Figure::DispersionTen,
            Figure::ServiceTime,
            Figure::MedianServiceTime,
            Figure::ServiceScv,
            Figure::Latency,
            Figure::LatencyVariance,
            Figure::LatencyAutocorrelation,
        ];
        let ((name, figures), mut map) = (self.0, serializer.serialize_map(None)?);
        map.serialize_entry("instance", name)?;
        OWN.iter().try_for_each(|&figure| map.serialize_entry(figure.name(), &figures.value(figure)))?;
        map.end()
    }
}

/// Where each known figure came from, and how sure it is.
struct Estimates<'a>(&'a Figures);

impl Serialize for Estimates<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct About {
            provenance: Provenance,
            interval: Option<[f64; 2]>,
        }
        let about = |&figure: &Figure| {
            let estimate = self.0.get(figure)?;
            Some((figure.name(), About { provenance: estimate.provenance, interval: estimate.interval }))
        };
        serializer.collect_map(Figure::ALL.iter().filter_map(about))
    }
}

#[derive(serde::Serialize)]
struct GatewayJson<'a> {
    scope: &'a str,
    gateway: &'a str,
    state: State,
    routes: BTreeMap<&'static str, usize>,
}

#[derive(serde::Serialize)]
pub struct Verdicts<'a> {
    time: i64,
    /// Why the last poll failed, if it did.
    error: Option<&'a str>,
    gateways: Vec<GatewayJson<'a>>,
    /// How many routes pass the filter, on this page or not.
    total: usize,
    routes: Vec<RowJson<'a>>,
}

impl<'a> Verdicts<'a> {
    pub fn new(snapshot: &'a Snapshot, filter: &Filter, error: Option<&'a str>) -> Self {
        let rows = filter.select(snapshot);
        let gateways = snapshot.gateways().into_iter().map(|verdict| GatewayJson {
            scope: verdict.scope,
            gateway: verdict.gateway,
            state: verdict.state,
            routes: State::ALL.map(State::name).into_iter().zip(verdict.routes).collect(),
        });
        Self {
            time: snapshot.time / SECOND,
            error,
            gateways: gateways.collect(),
            total: rows.len(),
            routes: filter.page_of(&rows).iter().copied().map(RowJson).collect(),
        }
    }
}

/// Everything on a route's page.
#[derive(serde::Serialize)]
pub struct RouteDetail<'a> {
    row: RowJson<'a>,
    summary: String,
    actions: Vec<String>,
    rate_limit: Option<Snippet>,
    history: &'a [Point],
}

impl<'a> RouteDetail<'a> {
    pub fn new(row: &'a Row, history: &'a [Point]) -> Self {
        let (summary, actions) = (prose::summary(row), prose::actions(row));
        Self { row: RowJson(row), summary, actions, rate_limit: rate_limit::snippet(row), history }
    }
}

impl Serialize for Point {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("time", &(self.time / SECOND))?;
        map.serialize_entry("state", &self.state)?;
        for figure in TRACKED {
            map.serialize_entry(figure.name(), &self.value(figure))?;
        }
        map.serialize_entry("standing_wait_seconds", &self.value(STANDING_WAIT))?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json, to_value};

    use super::*;
    use crate::testing::{row, with_everything};

    #[test]
    fn a_row_has_its_diagnosis_and_its_backend_or_else_nulls() {
        let [full, bare] =
            [with_everything("cart"), row("cart", State::Healthy, 0)].map(|row| to_value(RowJson(&row)).unwrap());
        let expected = json!({
            "mechanism": "client_retries", "alternatives": ["contention", "overload"], "alongside": "slow_backend",
            "certainty": "suspected", "held_by": "culprit", "starves": ["victim"], "workload": "shop/web",
            "replicas": {"ready": 2.0, "wanted": 3.0, "most": 8.0}, "bottleneck": "connection_pool",
        });
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&full[field], value, "{field}");
            assert_eq!(bare.get(field), Some(&if value.is_array() { json!([]) } else { Value::Null }), "{field}");
        }
        assert_eq!((&full["check"]["id"], bare.get("check")), (&json!("cut_and_refill"), Some(&Value::Null)));
    }
}
