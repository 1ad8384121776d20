//! Each route's join, what was found through it, and the missing signal that would help most.

use std::collections::BTreeMap;

use super::check::{Check, Level, route_names};
use crate::ingest::{Schedule, Sighting, Tie};
use crate::model::words::count;
use crate::model::{Bottleneck, Resource, Signals};

pub fn examine(routes: &[&Sighting], schedule: &Schedule) -> Vec<Check> {
    if schedule.detail.is_none() {
        return vec![Check::new(Level::Note, "They are turned off, so most diagnoses will stay suspected.")];
    }
    let failure = schedule.failure.iter().map(|(said, _)| Check::new(Level::Warn, format!("{said}.")));
    let mut checks: Vec<_> = failure.collect();
    let mut without: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for seen in routes {
        let (id, join) = (&seen.profile.id, schedule.join(&seen.profile.id));
        let way = match join.map(|join| &join.tie) {
            Some(Tie::Ambiguous(names)) => {
                let finding = format!("{id} may lead to {}, so it is joined to neither.", names.join(" or "));
                checks.push(Check::new(Level::Warn, finding).fixed_by("Name one as its `workload`, under `routes`."));
                continue;
            }
            Some(Tie::Service(service)) => format!("through Service {service}"),
            Some(Tie::Configured) => "as configured".to_owned(),
            Some(Tie::NoService) => "by a label".to_owned(),
            None => continue,
        };
        match &seen.signals {
            Some(signals) => {
                let check = Check::new(Level::Ok, format!("{id} -> {}, {way}: {}.", signals.workload, found(signals)));
                checks.push(Check { fix: most_helpful(signals).map(str::to_owned), ..check });
            }
            None => without.entry(why_none(join.map(|join| &join.tie), schedule)).or_default().push(seen),
        }
    }
    let none = |((level, fix), routes): ((Level, &str), Vec<&&Sighting>)| {
        let finding = format!("None is found for {}: {}.", count(routes.len(), "route"), route_names(routes));
        Check::new(level, finding).fixed_by(fix)
    };
    checks.extend(without.into_iter().map(none));
    checks
}

fn why_none(tie: Option<&Tie>, schedule: &Schedule) -> (Level, &'static str) {
    match tie {
        Some(Tie::Configured) => {
            (Level::Warn, "No series is of the `workload` that is configured. Write it as NAMESPACE/NAME.")
        }
        Some(Tie::Service(_)) => {
            (Level::Note, "Scrape cAdvisor, and kube-state-metrics' deployments, at least every 90 s.")
        }
        _ if schedule.has_found_endpoints() => {
            (Level::Note, "No Service of that name has pods. Give the route its `workload: NAMESPACE/NAME`.")
        }
        _ => (
            Level::Note,
            "In Kubernetes, scrape cAdvisor, and kube-state-metrics with its pods and endpointslices. Elsewhere, give \
             the application's series an `app` label with the route's name. See docs/signals.md.",
        ),
    }
}

fn found(signals: &Signals) -> String {
    let resource = |one: &Resource| {
        let kind = if one.kind == Bottleneck::Cpu { "CPU".to_owned() } else { one.kind.name().replace('_', " ") };
        let name = if one.name.is_empty() { String::new() } else { format!(" of {}", one.name) };
        format!("{kind}{name}{}", if one.allowed.is_some() { "" } else { " (no limit)" })
    };
    let replicas = signals.replicas.map(|replicas| count(replicas.ready as usize, "ready replica"));
    let others = [
        (signals.replicas.is_some_and(|replicas| replicas.autoscaler.is_some()), "autoscaler"),
        (signals.restarts.is_some(), "restarts"),
        (signals.cache.is_some(), "cache"),
    ];
    let others = others.into_iter().filter(|(is_found, _)| *is_found).map(|(_, name)| name.to_owned());
    replicas.into_iter().chain(others).chain(signals.resources.iter().map(resource)).collect::<Vec<_>>().join(", ")
}

fn most_helpful(signals: &Signals) -> Option<&'static str> {
    let has = |is_wanted: fn(&Resource) -> bool| signals.resources.iter().any(is_wanted);
    let lacks = [
        (
            !has(|one| one.kind == Bottleneck::Cpu || one.release_rate.is_some()),
            "Export its CPU, or how long it holds its connections. Either tells a storm from a hung dependency.",
        ),
        (!has(|one| one.allowed.is_some()), "Set a CPU limit, or export its pool's size. Either gives its capacity."),
        (
            signals.replicas.is_some() && signals.restarts.is_none(),
            "Keep kube_pod_container_status_restarts_total, which confirms a restart loop.",
        ),
        (signals.cache.is_none(), "If it has a cache, export the hits and misses. Only they show a cold one."),
    ];
    lacks.into_iter().find(|(is_lacking, _)| *is_lacking).map(|(_, fix)| fix)
}
