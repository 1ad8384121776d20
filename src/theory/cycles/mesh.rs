//! The call graph of a service mesh, from its verdicts.
//!
//! In a mesh each row is one call: its gateway is the calling workload, and its route the called service. A service is
//! known by the workload behind it, so that its own calls can be told from it.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Call, Graph, Service};
use crate::model::{Figure, RouteProfile, Row, State};
use crate::stats::median;

/// Each mesh's preset, and the labels for the namespace and the name of the called workload.
const MESHES: [(&str, &str, &[&str]); 2] = [
    ("istio", "destination_workload_namespace", &["destination_workload"]),
    ("linkerd", "dst_namespace", &["dst_deployment", "dst_statefulset", "dst_daemonset"]),
];

pub struct Mesh<'a> {
    pub scope: &'a str,
    pub graph: Graph,
    /// The index of each call's row.
    rows: Vec<usize>,
}

/// A failing route's place among the others that are failing.
#[derive(Debug, PartialEq)]
pub enum Depth {
    /// It calls nothing that is failing, and these many failing calls lead to it.
    Deepest { above: usize },
    /// This row is the deepest failing one that it leads to.
    Above(usize),
}

/// One for each scope that has any.
pub fn meshes(rows: &[Row]) -> Vec<Mesh<'_>> {
    let mut scopes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.profile.is_mesh_call) {
        scopes.entry(&row.profile.id.scope).or_default().push(index);
    }
    scopes.into_iter().map(|(scope, indices)| Mesh::new(scope, rows, indices)).collect()
}

fn called_workload(profile: &RouteProfile) -> Option<String> {
    let (_, namespace, names) = MESHES.iter().find(|mesh| mesh.0 == profile.preset)?;
    let label = |name: &str| profile.first_series.label(name).filter(|value| !value.is_empty() && *value != "unknown");
    Some(format!("{}/{}", label(namespace)?, names.iter().find_map(|name| label(name))?))
}

impl<'a> Mesh<'a> {
    fn new(scope: &'a str, all: &[Row], rows: Vec<usize>) -> Self {
        let calls = || rows.iter().map(|&index| &all[index]);
        // A call that never arrived does not say where it went, but another to the same service may.
        let workloads: HashMap<&str, String> =
            calls().rev().filter_map(|row| Some((&*row.profile.id.route, called_workload(&row.profile)?))).collect();
        let (mut graph, mut numbers, mut capacities) = (Graph::default(), HashMap::new(), Vec::<Vec<f64>>::new());
        for row in calls() {
            let id = &row.profile.id;
            let [from, to] = [&id.gateway, workloads.get(&*id.route).unwrap_or(&id.route)].map(|name| {
                *numbers.entry(name).or_insert_with(|| {
                    graph.services.push(Service { name: name.clone(), seconds_per_request: None, rate: None });
                    graph.services.len() - 1
                })
            });
            capacities.resize(graph.services.len(), Vec::new());
            capacities[to].extend(row.figures.value(Figure::CapacityRate));
            graph.calls.push(Call { from, to, rate: row.figures.value(Figure::ArrivalRate).unwrap_or(0.0) });
        }
        for (service, known) in graph.services.iter_mut().zip(capacities) {
            service.seconds_per_request = median(known).map(f64::recip);
        }
        // With a caller out of sight, its load would be taken as none.
        for (call, _) in graph.calls.iter().zip(calls()).filter(|(_, row)| row.stale) {
            graph.services[call.to].seconds_per_request = None;
        }
        Self { scope, graph, rows }
    }

    /// For each failing row that a chain of failing calls joins to another: its index, and its place.
    pub fn depths(&self, all: &[Row]) -> Vec<(usize, Depth)> {
        let is_failing =
            |&(_, &row): &(&Call, &usize)| matches!(all[row].state, State::SustainingFailure | State::Degraded);
        let (calls, rows): (Vec<Call>, Vec<usize>) = self.graph.calls.iter().zip(&self.rows).filter(is_failing).unzip();
        if calls.len() < 2 {
            return Vec::new();
        }
        let failing = Graph { services: self.graph.services.clone(), calls };
        let (groups, calls) = (failing.groups(), &failing.calls);
        let mut downward: Vec<usize> =
            (0..calls.len()).filter(|&call| groups[calls[call].from] != groups[calls[call].to]).collect();
        downward.sort_by_key(|&call| groups[calls[call].from]);
        // For each group, the length of the longest chain down from it, and that chain's last call.
        let mut below: HashMap<usize, (usize, usize)> = HashMap::new();
        for call in downward {
            let (length, last) =
                below.get(&groups[calls[call].to]).map_or((1, call), |&(length, last)| (length + 1, last));
            below
                .entry(groups[calls[call].from])
                .and_modify(|chain| *chain = (length, last).max(*chain))
                .or_insert((length, last));
        }
        let deeper = |call: &Call| below.get(&groups[call.to]).map(|&(_, last)| last);
        let mut above: HashMap<usize, usize> = HashMap::new();
        calls.iter().filter_map(deeper).for_each(|last| *above.entry(calls[last].to).or_default() += 1);
        let place = |(call, &row): (&Call, &usize)| {
            let deepest = || above.get(&call.to).map(|&above| Depth::Deepest { above });
            Some((row, deeper(call).map(|last| Depth::Above(rows[last])).or_else(deepest)?))
        };
        calls.iter().zip(&rows).filter_map(place).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::State::{Degraded, Healthy};
    use crate::testing::row;

    fn depths(calls: &[(&str, &str, State)]) -> Vec<(usize, Depth)> {
        let call = |&(from, to, state): &(&str, &str, State)| {
            let mut row = row(to, state, 0);
            let profile = Arc::make_mut(&mut row.profile);
            (profile.preset, profile.is_mesh_call, profile.id.gateway) = ("istio".to_owned(), true, from.to_owned());
            row
        };
        let rows: Vec<Row> = calls.iter().map(call).collect();
        meshes(&rows)[0].depths(&rows)
    }

    #[test]
    fn the_longest_chain_of_failing_calls_ends_at_the_deepest() {
        let calls = [
            ("edge", "web", Degraded),
            ("web", "ads", Degraded),
            ("web", "cart", Degraded),
            ("cart", "db", Degraded),
            ("db", "disk", Healthy),
        ];
        assert_eq!(depths(&calls), [(0, Depth::Above(3)), (2, Depth::Above(3)), (3, Depth::Deepest { above: 2 })]);
    }

    #[test]
    fn failures_that_no_failing_call_joins_are_not_related() {
        assert_eq!(depths(&[("edge", "web", Degraded), ("web", "cart", Healthy), ("cart", "db", Degraded)]), []);
    }

    #[test]
    fn in_a_loop_none_is_the_deepest() {
        assert_eq!(depths(&[("a", "b", Degraded), ("b", "a", Degraded), ("edge", "a", Degraded)]), []);
    }
}
