//! A graph of services, and its tightest loops.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::Serialize;

use super::ratio::{Edge, best_cycle, ratio};

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub services: Vec<Service>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub name: String,
    /// E[S] over its workers.
    pub seconds_per_request: Option<f64>,
    /// All that it receives. If this is not given, it is the sum of the calls into it.
    pub rate: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub from: usize,
    pub to: usize,
    pub rate: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Loop {
    /// Each calls the next, and the last calls the first.
    pub services: Vec<String>,
    pub mean_weight_seconds: f64,
    /// The share of its traffic above which its backlog grows. Over 1 if it has room.
    pub critical_share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Answer {
    pub eigenvalue_seconds: f64,
    /// The loop that sets the eigenvalue.
    pub dominant_loop: Loop,
    pub p_crit: f64,
    /// The loop that sets p_crit.
    pub critical_loop: Loop,
    pub critical_loop_between_services: Option<Loop>,
    /// They receive calls, but their workers or service time are unknown. No loop through them is judged.
    pub unknown_services: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Cut {
    pub keep: f64,
    pub eigenvalue_seconds: f64,
    pub events_to_drain: Option<f64>,
}

impl Graph {
    fn calls_into(&self) -> Vec<f64> {
        let mut rates = vec![0.0; self.services.len()];
        self.calls.iter().for_each(|call| rates[call.to] += call.rate);
        rates
    }

    /// The requests a second into each service.
    pub fn loads(&self) -> Vec<f64> {
        self.services.iter().zip(self.calls_into()).map(|(service, called)| service.rate.unwrap_or(called)).collect()
    }

    /// The services whose own rate is more than a rounding below that of the calls into them.
    pub fn understated(&self) -> Vec<String> {
        let is_low = |(service, called): &(&Service, f64)| service.rate.is_some_and(|rate| rate < 0.99 * called);
        self.services.iter().zip(self.calls_into()).filter(is_low).map(|(service, _)| service.name.clone()).collect()
    }

    /// For each service, the number of its group of services that all reach each other. Callers' numbers are higher.
    pub fn groups(&self) -> Vec<usize> {
        let mut graph = DiGraph::<(), (), usize>::default();
        self.services.iter().for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(self.calls.iter().map(|call| (NodeIndex::new(call.from), NodeIndex::new(call.to))));
        let mut groups = vec![0; self.services.len()];
        for (group, members) in kosaraju_scc(&graph).into_iter().enumerate() {
            members.into_iter().for_each(|member| groups[member.index()] = group);
        }
        groups
    }

    pub fn unknown_services(&self) -> Vec<String> {
        let services = self.services.iter().zip(self.loads());
        let unknown = services.filter(|(service, load)| service.seconds_per_request.is_none() && *load > 0.0);
        unknown.map(|(service, _)| service.name.clone()).collect()
    }

    /// `None` if no service has both a known capacity and any load.
    pub fn answer(&self) -> Option<Answer> {
        let (own, between) = self.edges();
        let dominant_loop = self.best(&own, &between, as_weight)?;
        let critical_loop_between_services = self.best(&[], &between, |edge| edge);
        let alone = self.best(&own, &[], |edge| edge);
        let critical_loop = [alone, critical_loop_between_services.clone()]
            .into_iter()
            .flatten()
            .min_by(|one, other| one.critical_share.total_cmp(&other.critical_share))?;
        Some(Answer {
            eigenvalue_seconds: dominant_loop.mean_weight_seconds,
            dominant_loop,
            p_crit: critical_loop.critical_share,
            critical_loop,
            critical_loop_between_services,
            unknown_services: self.unknown_services(),
        })
    }

    /// What keeping only this share of all traffic does, and to this backlog.
    pub fn keeping(&self, keep: f64, backlog_seconds: Option<f64>) -> Option<Cut> {
        let (own, between) = self.edges();
        let stretched = |edges: Vec<Edge>| -> Vec<Edge> {
            edges.into_iter().map(|edge| Edge { cost: edge.cost / keep, ..edge }).collect()
        };
        let eigenvalue_seconds = self.best(&stretched(own), &stretched(between), as_weight)?.mean_weight_seconds;
        let events_to_drain =
            backlog_seconds.filter(|_| eigenvalue_seconds < 0.0).map(|backlog| (backlog / -eigenvalue_seconds).ceil());
        Some(Cut { keep, eigenvalue_seconds, events_to_drain })
    }

    /// Each service's loop to itself, and the calls that lie on some longer loop. Gains are S, and costs are T.
    fn edges(&self) -> (Vec<Edge>, Vec<Edge>) {
        let edge = |Call { from, to, rate }| {
            let gain = self.services[to].seconds_per_request?;
            Some(Edge { from, to, gain, cost: rate.recip() }).filter(|edge| edge.cost.is_finite())
        };
        let own = self
            .loads()
            .into_iter()
            .enumerate()
            .filter_map(|(index, rate)| edge(Call { from: index, to: index, rate }));
        let groups = self.groups();
        let between = self.calls.iter().filter(|call| call.from != call.to && groups[call.from] == groups[call.to]);
        (own.collect(), between.copied().filter_map(edge).collect())
    }

    /// The loop with the largest ratio once its edges are put through `measure`.
    fn best(&self, own: &[Edge], between: &[Edge], measure: fn(Edge) -> Edge) -> Option<Loop> {
        let measured: Vec<Edge> = between.iter().copied().map(measure).collect();
        let longer: Option<Vec<Edge>> = best_cycle(self.services.len(), &measured)
            .map(|cycle| cycle.into_iter().map(|index| between[index]).collect());
        let score = |cycle: &[Edge]| ratio(cycle.iter().copied().map(measure));
        let cycles = longer.as_deref().into_iter().chain(own.chunks(1));
        let cycle = cycles.max_by(|one, other| score(one).total_cmp(&score(other)))?;
        let mut services: Vec<String> = cycle.iter().map(|edge| self.services[edge.to].name.clone()).collect();
        // So that the same loop always reads the same.
        let first = (0..services.len()).min_by_key(|&index| &services[index])?;
        services.rotate_left(first);
        Some(Loop {
            services,
            mean_weight_seconds: ratio(cycle.iter().copied().map(as_weight)),
            critical_share: ratio(cycle.iter().copied()).recip(),
        })
    }
}

fn as_weight(edge: Edge) -> Edge {
    Edge { gain: edge.gain - edge.cost, cost: 1.0, ..edge }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_near, question};
    use crate::theory::cycles::Question;

    /// Its matrix is [[4, 5], [5, 6]], in milliseconds.
    fn published() -> Graph {
        let yaml = "
            services:
              - {name: a, service_time: 5.5ms, workers: 1, gap: 1.5ms}
              - {name: b, service_time: 6.5ms, workers: 1, gap: 0.5ms}
            calls: [{from: a, to: b, gap: 1.5ms}, {from: b, to: a, gap: 0.5ms}]";
        question::<Question>(yaml).graph().unwrap()
    }

    #[test]
    fn gives_the_published_eigenvalue_and_thresholds() {
        let mut graph = published();
        let answer = graph.answer().unwrap();
        assert_near(answer.eigenvalue_seconds, 0.006, 1e-9);
        assert_eq!(answer.dominant_loop.services, ["b"]);
        assert_near(answer.p_crit, 0.5 / 6.5, 1e-9);
        let both = answer.critical_loop_between_services.unwrap();
        assert_eq!(both.services, ["a", "b"]);
        assert_near(both.critical_share, 1.0 / 6.0, 1e-9);
        assert_near(both.mean_weight_seconds, 0.005, 1e-9);
        assert_eq!(graph.keeping(0.05, Some(0.8)).unwrap().events_to_drain, Some(229.0));
        assert_near(graph.keeping(0.1, None).unwrap().eigenvalue_seconds, 0.0015, 1e-9);

        graph.calls.pop();
        let cut = graph.answer().unwrap();
        assert_eq!((cut.eigenvalue_seconds, cut.critical_loop_between_services), (answer.eigenvalue_seconds, None));
    }

    #[test]
    fn a_service_of_unknown_size_is_named_and_not_guessed() {
        let mut graph = published();
        graph.services[1].seconds_per_request = None;
        let answer = graph.answer().unwrap();
        assert_near(answer.p_crit, 1.5 / 5.5, 1e-9);
        assert_eq!((answer.unknown_services, answer.critical_loop_between_services), (vec!["b".to_owned()], None));
        graph.services[0].seconds_per_request = None;
        assert_eq!(graph.answer(), None);
    }
}
