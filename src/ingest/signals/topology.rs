//! Which pods are behind each Service, and which workload each belongs to, as kube-state-metrics has it.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::places::{Key, Place};
use crate::ingest::exporter::{AUTOSCALERS, ENDPOINTS, PODS, SLICES};
use crate::ingest::pattern::label;
use crate::model::time::SECOND;
use crate::model::{Millis, Series};

/// An endpoint or an address that was last seen this much before another has been replaced by it.
const REPLACED_AFTER: Millis = 90 * SECOND;

#[derive(Debug)]
pub struct Pod {
    pub name: Box<str>,
    /// Its workload, by name and by key.
    pub owner: Arc<str>,
    pub workload: Key,
}

#[derive(Clone, Copy, Debug)]
enum Endpoint {
    Pod(Key),
    Address(Key),
}

#[derive(Debug, Default)]
pub struct Topology {
    pub pods: HashMap<Key, Pod>,
    /// Each with when it was last seen.
    addresses: HashMap<Key, Vec<(Key, Millis)>>,
    services: HashMap<Key, Vec<(Endpoint, Millis)>>,
    /// The workload that each scales.
    pub autoscalers: HashMap<Key, Key>,
    /// So that a workload's pods share one copy of its name.
    owners: HashSet<Arc<str>>,
}

impl Topology {
    pub fn add(&mut self, series: &Series<'_>, place: Place<'_>, seen: Millis) {
        let key = |name| place.key(label(series, name));
        match &*series.name {
            PODS => self.add_pod(series, place, seen),
            ENDPOINTS => self.services.entry(key("endpoint")).or_default().push((Endpoint::Address(key("ip")), seen)),
            // A slice is named after its Service, with a random ending.
            SLICES if let Some((service, _)) = label(series, "endpointslice").rsplit_once('-') => {
                self.services.entry(place.key(service)).or_default().push((Endpoint::Pod(key("targetref_name")), seen));
            }
            AUTOSCALERS => _ = self.autoscalers.insert(key("horizontalpodautoscaler"), key("scaletargetref_name")),
            _ => {}
        }
    }

    fn add_pod(&mut self, series: &Series<'_>, place: Place<'_>, seen: Millis) {
        let (name, creator) = (label(series, "pod"), label(series, "created_by_name"));
        let owner = match label(series, "created_by_kind") {
            // It is named after its Deployment, with a hash of the pods' template.
            "ReplicaSet" => creator.rsplit_once('-').map_or(creator, |(deployment, _)| deployment),
            "" | "<none>" | "Job" | "Node" => return,
            _ => creator,
        };
        let shared = self.owners.get(owner).cloned().unwrap_or_else(|| owner.into());
        self.owners.insert(shared.clone());
        self.pods.insert(place.key(name), Pod { name: name.into(), owner: shared, workload: place.key(owner) });
        self.addresses.entry(place.key(label(series, "pod_ip"))).or_default().push((place.key(name), seen));
    }

    pub fn has_service(&self, service: Key) -> bool {
        self.services.contains_key(&service)
    }

    /// The workloads whose pods the Service leads to.
    pub fn behind(&self, service: Key) -> BTreeSet<&str> {
        let owner_of = |pod: &Key| self.pods.get(pod).map(|pod| &*pod.owner);
        let owner_at = |address: &Key| {
            // Pods on the host's network share an address, and a pod that has ended keeps its own.
            let owners: BTreeSet<_> = current(self.addresses.get(address)).filter_map(owner_of).collect();
            owners.first().copied().filter(|_| owners.len() == 1)
        };
        let owner = |endpoint: &Endpoint| match endpoint {
            Endpoint::Pod(pod) => owner_of(pod),
            Endpoint::Address(address) => owner_at(address),
        };
        current(self.services.get(&service)).filter_map(owner).collect()
    }
}

fn current<T>(all: Option<&Vec<(T, Millis)>>) -> impl Iterator<Item = &T> {
    let newest = all.into_iter().flatten().map(|&(_, seen)| seen).max().unwrap_or(0);
    all.into_iter().flatten().filter(move |&&(_, seen)| newest - seen <= REPLACED_AFTER).map(|(one, _)| one)
}
