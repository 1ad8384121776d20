//! What a cluster's exporters say of a simulated route: kube-state-metrics, cAdvisor, HikariCP and Micrometer.

use super::queue::{Meters, Queue};
use crate::model::{Millis, Sample, Series, Sink};

/// The share of a request's service time that is CPU, where the rest is spent on a database.
const CPU_SHARE: f64 = 0.2;
/// What each pod burns at rest, as a share of what it does at full load.
const IDLE_SHARE: f64 = 0.03;

/// What the queue's workers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workers {
    Connections,
    /// Under a CPU limit.
    Cores,
    /// Something that no exporter shows.
    #[cfg(test)]
    Unseen,
}

#[derive(Clone, Copy, Debug, Default)]
struct Pod {
    release: u32,
    restarts: u32,
    cpu_seconds: f64,
    /// Its share since it last started.
    meters: Meters,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    workers: Workers,
    /// Raise it to start a rollout, which replaces a pod at each scrape.
    pub release: u32,
    pods: Vec<Pod>,
    shared_out: Meters,
}

impl Cluster {
    pub const SCRAPE_SECONDS: i64 = 15;

    pub fn new(workers: Workers) -> Self {
        Self { workers, release: 0, pods: Vec::new(), shared_out: Meters::default() }
    }

    /// Shares the work since the last scrape out among the ready pods.
    fn catch_up(&mut self, queue: &Queue) {
        let new_pod = Pod { release: self.release, ..Pod::default() };
        self.pods.resize(queue.replicas.all.len(), new_pod);
        let share = 1.0 / queue.replicas.ready.max(1) as f64;
        let done = queue.meters.zip(self.shared_out, |now, before| (now - before) * share);
        self.shared_out = queue.meters;
        let cpu_share = if self.workers == Workers::Cores { 1.0 - IDLE_SHARE } else { CPU_SHARE };
        let idle_seconds = IDLE_SHARE * queue.backend.workers_per_replica() * Self::SCRAPE_SECONDS as f64;
        for (pod, replica) in self.pods.iter_mut().zip(&queue.replicas.all) {
            if pod.restarts != replica.restarts {
                *pod = Pod { release: pod.release, restarts: replica.restarts, ..Pod::default() };
            }
            if replica.is_ready() {
                pod.meters = pod.meters.zip(done, |before, more| before + more);
                pod.cpu_seconds += cpu_share * (done.work_seconds + idle_seconds);
            }
        }
        if let Some(old) = self.pods.iter_mut().find(|pod| pod.release < new_pod.release) {
            *old = Pod { restarts: old.restarts, ..new_pod };
        }
    }

    pub fn scrape(&mut self, queue: &Queue, service: &str, time: Millis, sink: &mut dyn Sink) {
        self.catch_up(queue);
        let mut put = |name: &str, labels: &[(&str, &str)], value: f64| {
            let labels = [("namespace", "shop")].iter().chain(labels).map(|&(name, text)| (name.into(), text.into()));
            sink.accept(&Series { name: name.into(), labels: labels.collect() }, &[Sample { time, value }]);
        };
        let (count, ready, size) = (self.pods.len(), queue.replicas.ready, queue.backend.workers_per_replica());
        let updated = self.pods.iter().filter(|pod| pod.release == self.release).count();
        let deployment = [("deployment", service)];
        put("kube_deployment_spec_replicas", &deployment, count as f64);
        put("kube_deployment_status_replicas", &deployment, count as f64);
        put("kube_deployment_status_replicas_ready", &deployment, ready as f64);
        put("kube_deployment_status_replicas_updated", &deployment, updated as f64);

        for (place, (pod, replica)) in self.pods.iter().zip(&queue.replicas.all).enumerate() {
            let (set, slice) = (format!("{service}-r{}", pod.release), format!("{service}-s"));
            let name = format!("{set}-{place}");
            let own = ("pod", name.as_str());
            let container = [own, ("container", "app")];
            put("kube_pod_info", &[own, ("created_by_kind", "ReplicaSet"), ("created_by_name", &set)], 1.0);
            put("kube_endpointslice_endpoints", &[("endpointslice", &slice), ("targetref_name", &name)], 1.0);
            put("kube_pod_container_status_restarts_total", &container, pod.restarts.into());
            if !replica.is_ready() {
                continue;
            }
            put("container_cpu_usage_seconds_total", &container, pod.cpu_seconds);
            if self.workers == Workers::Cores {
                put("kube_pod_container_resource_limits", &[own, container[1], ("resource", "cpu")], size);
            }
            if self.workers == Workers::Connections {
                let pool = [own, ("pool", "db")];
                put("hikaricp_connections_max", &pool, size);
                put("hikaricp_connections_active", &pool, (queue.busy() as f64 / ready as f64).min(size));
                put("hikaricp_connections_pending", &pool, (queue.length() / ready) as f64);
                put("hikaricp_connections_usage_seconds_sum", &pool, pod.meters.held_seconds);
                put("hikaricp_connections_usage_seconds_count", &pool, pod.meters.releases.floor());
            }
            if queue.backend.cache.is_some() {
                put("cache_gets_total", &[own, ("cache", "items"), ("result", "hit")], pod.meters.hits.floor());
                put("cache_gets_total", &[own, ("cache", "items"), ("result", "miss")], pod.meters.misses.floor());
            }
        }
    }
}
