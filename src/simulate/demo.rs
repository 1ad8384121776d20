//! The demo's fleet: seven routes that live through the same hour again and again.

use super::cache::Cache;
use super::cluster::{Cluster, Workers};
use super::law::Law;
use super::parts::{Backend, Clients, Conditions};
use super::replicas::Probes;
use super::route::SimulatedRoute;
use crate::model::time::{MINUTE, floor_to};
use crate::model::{Millis, Sink};

const CYCLE_MINUTES: f64 = 60.0;

/// The conditions at each minute of the cycle.
type Story = fn(f64) -> Conditions;

pub struct Demo {
    routes: Vec<(SimulatedRoute, Story)>,
}

impl Demo {
    /// The demo opens this far into the cycle, with every story under way.
    pub const OPENING: Millis = 40 * MINUTE;
    pub const CYCLE: Millis = CYCLE_MINUTES as Millis * MINUTE;
    /// What the routes' owners would know of their clients.
    pub const CONFIG: &str = include_str!("../../config/demo.yaml");

    /// A fleet that began `age` before `now`, and has not run yet.
    pub fn new(seed: u64, now: Millis, age: Millis) -> Self {
        let origin = floor_to(now - age, MINUTE / 4);
        let backend = |workers, service_seconds, replicas| Backend {
            replicas,
            ..Backend::plain(workers, service_seconds, 0.6, 600)
        };
        let skewed = |backend| Backend { law: Law::LogNormal, ..backend };
        let (cache, probes) = (Some(Cache { hit_ratio: 0.85, ttl_seconds: 240.0 }), Some(Probes::default()));
        let cast: [(&str, Backend, Workers, u8, Story); 7] = [
            ("catalog", skewed(backend(8, 0.04, 4)), Workers::Cores, 3, |_| Conditions::at_load(0.4)),
            ("search", backend(16, 0.08, 4), Workers::Connections, 3, creep),
            ("checkout", backend(8, 0.06, 2), Workers::Connections, 3, storm),
            ("payments", skewed(backend(4, 0.05, 2)), Workers::Connections, 3, outage),
            ("prices", Backend { cache, ..backend(4, 0.1, 2) }, Workers::Connections, 1, cold_cache),
            ("accounts", Backend { probes, ..backend(4, 0.05, 4) }, Workers::Cores, 1, restart_loop),
            ("shipping", backend(12, 0.06, 3), Workers::Connections, 3, hung_dependency),
        ];
        let route = |((name, backend, workers, attempts, story), index): ((_, _, _, _, Story), u64)| {
            let (clients, seed) = (Clients::plain(1.5, attempts, 0.1), seed.wrapping_mul(4).wrapping_add(index));
            let mut route = SimulatedRoute::new(name, backend, clients, 2, origin, seed);
            route.cluster = Some(Cluster::new(workers));
            (route, story)
        };
        Self { routes: cast.into_iter().zip(0..).map(route).collect() }
    }

    pub fn time(&self) -> Millis {
        self.routes.iter().map(|(route, _)| route.time()).min().unwrap_or_default()
    }

    pub fn run_until(&mut self, time: Millis, sink: &mut dyn Sink) {
        for (route, story) in &mut self.routes {
            while route.time() < time {
                route.run_second(&story((route.second as f64 / 60.0) % CYCLE_MINUTES), sink);
            }
        }
    }
}

/// Traffic grows towards capacity, and is moved elsewhere just in time.
fn creep(minute: f64) -> Conditions {
    Conditions::at_load(if (22.0..44.0).contains(&minute) { (0.5 + 0.021 * (minute - 22.0)).min(0.9) } else { 0.5 })
}

/// A slow database for 20 s sets off retries. Six minutes later someone sheds load, and then refills.
fn storm(minute: f64) -> Conditions {
    let slowdown = if (35.0..35.34).contains(&minute) { 6.0 } else { 1.0 };
    let admit_rate = match minute {
        41.0..42.5 => Some(50.0),
        42.5..43.5 => Some(70.0),
        _ => None,
    };
    Conditions { slowdown, admit_rate, ..Conditions::at_load(0.6) }
}

/// A dependency is down. Clients retry here too, but nothing queues, so it ends with its cause.
fn outage(minute: f64) -> Conditions {
    Conditions { error_share: if (37.0..43.0).contains(&minute) { 0.9 } else { 0.0 }, ..Conditions::at_load(0.45) }
}

/// The cache is flushed, and the misses die before they can fill it. It warms up under a limit that is raised in steps.
fn cold_cache(minute: f64) -> Conditions {
    let admit_rate = match minute {
        43.0..46.0 => Some(30.0),
        46.0..48.0 => Some(50.0),
        48.0..50.0 => Some(70.0),
        50.0..52.0 => Some(95.0),
        _ => None,
    };
    Conditions { is_flushing: (35.0..35.02).contains(&minute), admit_rate, ..Conditions::at_load(0.45) }
}

/// A node with half of the replicas is lost for a while. The others fail their probes, and so does each that comes back.
fn restart_loop(minute: f64) -> Conditions {
    let lost_replicas = if (33.0..35.5).contains(&minute) { 2 } else { 0 };
    let admit_rate = (43.0..50.0).contains(&minute).then_some(15.0);
    Conditions { lost_replicas, admit_rate, ..Conditions::at_load(0.65) }
}

/// A dependency hangs. Clients retry, as in a storm, but the backend has room for that once it answers again.
fn hung_dependency(minute: f64) -> Conditions {
    Conditions { slowdown: if (35.0..44.0).contains(&minute) { 50.0 } else { 1.0 }, ..Conditions::at_load(0.2) }
}
