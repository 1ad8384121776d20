//! Random failures of each mechanism that the simulator has. None is taken on trust: each is first played through, to
//! see that it fails, and that it stays down or comes back as told once its cause has gone.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::lab::{MINUTE, Spec};
use crate::model::Mechanism::{self, *};
use crate::simulate::{Cache, Conditions, Probes, Queue, Reply, Workers};

/// Its gateway never retries.
pub const SIMULATED: [Mechanism; 8] =
    [ClientRetries, Backlog, ColdCache, Ejection, Contention, SlowBackend, Overload, Outage];
pub const CALM_SECONDS: i64 = 15 * MINUTE;
pub const FAILING_SECONDS: i64 = 7 * MINUTE;

#[derive(Clone, Copy, Debug)]
pub struct Story {
    pub mechanism: Mechanism,
    pub spec: Spec,
    pub calm: Conditions,
    pub cause: Conditions,
    pub cause_seconds: i64,
}

impl Story {
    pub fn of(mechanism: Mechanism, seed: u64) -> Self {
        (0..200).map(|redraws| Self::draw(mechanism, seed + (redraws << 40))).find(Self::goes_as_told).unwrap()
    }

    /// Counted from the onset.
    pub fn conditions(&self, second: i64) -> Conditions {
        if (0..self.cause_seconds).contains(&second) { self.cause } else { self.calm }
    }

    fn draw(mechanism: Mechanism, seed: u64) -> Self {
        let (mut spec, mut rng) = Spec::random(seed);
        let (backend, clients) = (&mut spec.backend, &mut spec.clients);
        backend.replicas = backend.workers.min(4);
        spec.cluster = [Workers::Connections, Workers::Cores, Workers::Unseen].choose(&mut rng).copied();
        let may_retry = if rng.random_bool(0.5) { clients.attempts } else { 1 };
        let (attempts, load) = match mechanism {
            ClientRetries | GatewayRetries => (clients.attempts, rng.random_range(0.45..0.7)),
            Backlog => (1, rng.random_range(0.8..0.88)),
            ColdCache => (1, rng.random_range(0.4..0.65)),
            Ejection => (may_retry, rng.random_range(0.6..0.75)),
            Contention | Overload => (1, rng.random_range(0.55..0.7)),
            SlowBackend | Outage => (may_retry, rng.random_range(0.1..0.18)),
        };
        clients.attempts = attempts;
        let calm = Conditions::at_load(load);
        let (cause, cause_seconds) = match mechanism {
            ClientRetries | GatewayRetries => (Conditions { slowdown: 8.0, ..calm }, rng.random_range(15..60)),
            Backlog => {
                backend.queue_limit = (600.0 * backend.capacity_rate()) as usize;
                (Conditions { slowdown: 20.0, ..calm }, rng.random_range(90..120))
            }
            ColdCache => {
                let (hit_ratio, ttl_seconds) = (rng.random_range(0.75..0.9), rng.random_range(120.0..600.0));
                backend.cache = Some(Cache { hit_ratio, ttl_seconds });
                // Real stores behind a cache are small.
                backend.service_seconds *= 2.0;
                (Conditions { is_flushing: true, ..calm }, 1)
            }
            Ejection => {
                backend.probes = Some(Probes { start_seconds: rng.random_range(15.0..45.0), ..Probes::default() });
                (Conditions { lost_replicas: backend.replicas / 2, ..calm }, rng.random_range(60..120))
            }
            Contention => {
                backend.backlog_slowdown = rng.random_range(2.0..3.0);
                (Conditions::at_load(rng.random_range(1.5..2.5)), rng.random_range(30..60))
            }
            SlowBackend => (Conditions { slowdown: rng.random_range(15.0..60.0), ..calm }, i64::MAX),
            Overload if rng.random_bool(0.5) => (Conditions { lost_replicas: backend.replicas / 2, ..calm }, i64::MAX),
            Overload => (Conditions::at_load(rng.random_range(1.3..2.2)), i64::MAX),
            Outage => (Conditions { error_share: rng.random_range(0.7..1.0), ..calm }, i64::MAX),
        };
        Self { mechanism, spec, calm, cause, cause_seconds }
    }

    fn goes_as_told(&self) -> bool {
        let mut queue = Queue::new(self.spec.backend, self.spec.clients, self.spec.seed);
        let mut lost_share = |start: i64, end: i64| {
            let (mut lost, mut all) = (0, 0);
            for second in start..end {
                let conditions = if second < FAILING_SECONDS { self.conditions(second) } else { self.calm };
                queue.run_until((CALM_SECONDS + second + 1) as f64, &conditions, &mut |reply| {
                    (lost, all) = (lost + u32::from(reply.status != Reply::SERVED), all + 1);
                });
            }
            f64::from(lost) / f64::from(all)
        };
        let was_calm = lost_share(-CALM_SECONDS, 0) < 0.002;
        let minutes: Vec<f64> = (0..10).map(|minute| lost_share(minute * MINUTE, (minute + 1) * MINUTE)).collect();
        let afterwards = lost_share(10 * MINUTE, 12 * MINUTE);
        let ends_as_told = if self.mechanism.is_loop() { afterwards > 0.4 } else { afterwards < 0.01 };
        was_calm && minutes[1..7].iter().all(|&share| share > 0.2) && ends_as_told
    }
}
