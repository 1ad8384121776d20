//! What a cluster's exporters say of the fleet's workloads: five pods a route, scraped every 30 s.

use crate::model::{Labels, namespace};

const PODS: usize = 5;
const SCRAPE_MILLIS: i64 = 30_000;

/// When the counters started.
const BIRTH_MILLIS: i64 = 1_700_000_000_000;

/// Every series of the wanted metrics and routes with samples in `span`, which is in Unix milliseconds.
pub fn each_series(
    routes: impl Iterator<Item = usize>,
    (start, end): (i64, i64),
    is_wanted: impl Fn(&str) -> bool,
    mut take: impl FnMut(&str, &Labels, &[(i64, f64)]),
) {
    for route in routes {
        let app = format!("app-{route}");
        // A level, and a rise for each second.
        let mut put = |metric: &str, own: &[(&'static str, &str)], level: f64, rate: f64| {
            if !is_wanted(metric) {
                return;
            }
            let mut labels: Labels = own.iter().map(|&(name, value)| (name, value.to_owned())).collect();
            labels.push(("namespace", namespace(route)));
            labels.sort();
            let times = (start / SCRAPE_MILLIS + 1..=end / SCRAPE_MILLIS).map(|scrape| scrape * SCRAPE_MILLIS);
            let samples: Vec<_> = times.map(|time| (time, level + rate * (time - BIRTH_MILLIS) as f64 / 1e3)).collect();
            take(metric, &labels, &samples);
        };
        let state = [("job", "kube-state-metrics"), ("instance", "10.9.0.1:8080")];
        for metric in ["spec_replicas", "status_replicas", "status_replicas_ready", "status_replicas_updated"] {
            put(&format!("kube_deployment_{metric}"), &[state[0], state[1], ("deployment", &app)], PODS as f64, 0.0);
        }
        put(
            "kube_service_labels",
            &[state[0], state[1], ("service", &app), ("label_team", &namespace(route))],
            1.0,
            0.0,
        );
        for number in 0..PODS {
            let (set, slice) = (format!("{app}-7d9c5b6f4d"), format!("{app}-x7k2p"));
            let (name, ip) = (format!("{set}-p{number}q8z"), format!("10.{}.{}.{number}", route / 250, route % 250));
            let (pod, container) = (("pod", name.as_str()), ("container", "app"));
            let owner = [("created_by_kind", "ReplicaSet"), ("created_by_name", &set), ("pod_ip", &ip), pod];
            put("kube_pod_info", &[&state[..], &owner].concat(), 1.0, 0.0);
            let endpoint = [("endpointslice", &*slice), ("address", &ip), ("ready", "true"), ("targetref_name", &name)];
            put("kube_endpointslice_endpoints", &[&state[..], &endpoint].concat(), 1.0, 0.0);
            put("kube_pod_container_status_restarts_total", &[state[0], state[1], pod, container], 0.0, 0.0);
            for (resource, limit) in [("cpu", 1.0), ("memory", 1e9)] {
                let labels = [state[0], state[1], pod, container, ("resource", resource)];
                put("kube_pod_container_resource_limits", &labels, limit, 0.0);
            }

            let kubelet = [("job", "kubelet"), ("instance", "10.8.0.1:10250"), pod];
            put("container_cpu_usage_seconds_total", &kubelet, 0.0, 0.31);
            for (metric, rate) in [("usage_seconds", 0.3), ("cfs_periods", 10.0), ("cfs_throttled_periods", 0.1)] {
                put(&format!("container_cpu_{metric}_total"), &[&kubelet[..], &[container]].concat(), 0.0, rate);
            }
            let own = [("job", &*app), ("instance", &ip), ("service", &app), ("pool", "HikariPool-1"), pod];
            let gauges = [("max", 10.0, 0.0), ("active", 1.0, 0.0), ("pending", 0.0, 0.0)];
            for (metric, level, rate) in
                gauges.into_iter().chain([("usage_seconds_sum", 0.0, 1.0), ("usage_seconds_count", 0.0, 24.0)])
            {
                put(&format!("hikaricp_connections_{metric}"), &own, level, rate);
            }
        }
    }
}
