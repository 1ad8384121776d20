//! A question for the simulator: a route, what happens to it, and how long to watch.

use serde::{Deserialize, Serialize};

use super::guards::Guards;
use super::parts::{Backend, Clients, Conditions, Reply};
use super::queue::Queue;
use crate::model::quantity::{self, one};
use crate::model::words::number;

/// About an hour of one core.
const MOST_ATTEMPTS: f64 = 2e10;
/// In one run at one time. They take 32 bytes each, and twice that while their list grows.
const MOST_PENDING: f64 = 1e7;
/// Unless told, runs are as many as fit in this many attempts, and within these bounds.
const DEFAULT_ATTEMPTS: f64 = 4e7;
const DEFAULT_RUNS: [f64; 2] = [10.0, 100.0];
const MOST_RUNS: usize = 100_000;
/// Probes take time to simulate as requests do, but are not counted as attempts.
const MOST_PROBE_RATE: f64 = 100.0;
const MOST_REPLICAS: usize = 1000;
/// With fewer after the trigger, chance would decide whether a run has recovered.
const LEAST_WATCHED_REQUESTS: f64 = 200.0;
/// A queue that holds less than one timeout's work is itself a defence, which must not be assumed. Beyond a few, its
/// length changes how long a backlog takes to drain, and seldom whether.
const ASSUMED_QUEUE_TIMEOUTS: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// Fresh requests a second, today.
    #[serde(deserialize_with = "quantity::positive")]
    pub rate: f64,
    /// What that is multiplied by.
    #[serde(default = "one", deserialize_with = "quantity::positive")]
    pub growth: f64,
    pub backend: Backend,
    pub clients: Clients,
    #[serde(default)]
    pub guards: Guards,
    #[serde(default)]
    pub trigger: Trigger,
    /// After the trigger has ended.
    #[serde(default = "five_minutes", rename = "watch_for", deserialize_with = "quantity::positive_time")]
    pub watch_seconds: f64,
    #[serde(default, deserialize_with = "quantity::count")]
    pub runs: Option<usize>,
    #[serde(default = "one", deserialize_with = "quantity::count_or_zero")]
    pub seed: usize,
}

fn five_minutes() -> f64 {
    300.0
}

/// With only its times, it is a full stall.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trigger {
    #[serde(rename = "at", deserialize_with = "quantity::time")]
    pub start_seconds: f64,
    #[serde(rename = "lasts", deserialize_with = "quantity::time")]
    pub length_seconds: f64,
    /// What fresh demand is multiplied by.
    #[serde(deserialize_with = "quantity::positive")]
    pub load: Option<f64>,
    /// What service times are multiplied by.
    #[serde(deserialize_with = "quantity::positive")]
    pub slowdown: Option<f64>,
    /// How many replicas are out of reach.
    #[serde(deserialize_with = "quantity::count")]
    pub lost_replicas: Option<usize>,
    /// Whether the cache is empty.
    pub flush: bool,
}

impl Default for Trigger {
    fn default() -> Self {
        Self {
            start_seconds: 60.0,
            length_seconds: 10.0,
            load: None,
            slowdown: None,
            lost_replicas: None,
            flush: false,
        }
    }
}

impl Trigger {
    pub fn end_seconds(&self) -> f64 {
        self.start_seconds + self.length_seconds
    }

    pub fn is_stall(&self) -> bool {
        self.load.is_none() && self.slowdown.is_none() && self.lost_replicas.is_none() && !self.flush
    }
}

impl Scenario {
    /// Whether a key, or its last part, takes a time.
    pub fn is_time(key: &str) -> bool {
        const TIMES: [&str; 16] = [
            "service_time",
            "drop_cost",
            "timeout",
            "retry_delay",
            "backoff_cap",
            "max_wait",
            "open_for",
            "target",
            "target_latency",
            "interval",
            "ttl",
            "start_time",
            "cold_time",
            "at",
            "lasts",
            "watch_for",
        ];
        key.rsplit('.').next().is_some_and(|name| TIMES.contains(&name))
    }

    /// Gives a queue to a scenario that names none.
    pub fn or_assumed_queue(mut self) -> Self {
        if self.backend.queue_limit == 0 {
            let length = ASSUMED_QUEUE_TIMEOUTS * self.clients.timeout_seconds * self.backend.cold_capacity_rate();
            self.backend.queue_limit = length.round().clamp(1.0, MOST_PENDING) as usize;
        }
        self
    }

    pub fn is_guarded(&self) -> bool {
        self.guards != Guards::default()
    }

    pub fn fresh_rate(&self) -> f64 {
        self.rate * self.growth
    }

    pub fn utilization(&self) -> f64 {
        self.fresh_rate() / self.backend.capacity_rate()
    }

    /// Whether every attempt together fits in what the backend serves under backlog, and nothing restarts it.
    pub fn always_drains(&self) -> bool {
        let most_rate = self.fresh_rate() * self.clients.most_amplification();
        most_rate * self.backend.backlog_slowdown < self.backend.cold_capacity_rate() && self.backend.probes.is_none()
    }

    pub fn end_seconds(&self) -> f64 {
        self.trigger.end_seconds() + self.watch_seconds
    }

    pub fn runs(&self) -> usize {
        self.runs.unwrap_or((DEFAULT_ATTEMPTS / self.most_attempts()).clamp(DEFAULT_RUNS[0], DEFAULT_RUNS[1]) as usize)
    }

    /// In one run, if every attempt failed.
    fn most_attempts(&self) -> f64 {
        let surge_seconds = (self.trigger.load.unwrap_or(1.0) - 1.0).max(0.0) * self.trigger.length_seconds;
        self.fresh_rate() * (self.end_seconds() + surge_seconds) * self.clients.most_amplification()
    }

    /// Refuses what has no answer, or would not end or fit in memory when asked `times` over.
    pub fn check(&self, times: usize) -> Result<(), String> {
        self.check_backend()?;
        let (clients, attempts) = (&self.clients, self.most_attempts());
        let peak_rate = self.fresh_rate() * self.trigger.load.unwrap_or(1.0).max(1.0) * clients.most_amplification();
        let sampled_seconds = self.guards.adaptive_concurrency.map_or(0.0, |adaptive| adaptive.interval_seconds);
        let away_seconds = clients.timeout_seconds + clients.backoff_cap_seconds.unwrap_or(clients.retry_delay_seconds);
        let held = (self.backend.queue_limit + self.backend.workers) as f64;
        let pending = attempts.min(held + peak_rate * (away_seconds + sampled_seconds));
        let all_attempts = attempts * self.runs() as f64 * times as f64;
        Err(if self.runs() > MOST_RUNS {
            format!("runs: expected at most {MOST_RUNS}")
        } else if all_attempts > MOST_ATTEMPTS {
            format!(
                "this could take {} attempts, and the limit is {}; lower rate, runs, watch_for or clients.attempts",
                number(all_attempts),
                number(MOST_ATTEMPTS)
            )
        } else if pending > MOST_PENDING {
            format!(
                "{} requests could be in memory at once, and the limit is {}; lower rate, clients.timeout or backend.queue_limit",
                number(pending),
                number(MOST_PENDING)
            )
        } else if self.fresh_rate() * self.watch_seconds < LEAST_WATCHED_REQUESTS {
            let needed = (LEAST_WATCHED_REQUESTS / self.fresh_rate()).ceil();
            format!("watch_for: too few requests would come to tell whether it recovers; give at least {needed}s")
        } else if clients.backoff_cap_seconds.is_some() && clients.retry_delay_seconds == 0.0 {
            "clients.backoff_cap: a delay of 0 never grows; give clients.retry_delay too".to_owned()
        } else {
            return Ok(());
        })
    }

    fn check_backend(&self) -> Result<(), String> {
        let Self { backend, trigger, .. } = self;
        let probe_rate = backend.probes.map_or(0.0, |probes| backend.replicas as f64 / probes.interval_seconds);
        Err(if backend.replicas > backend.workers {
            "backend.replicas: there are fewer workers than that; backend.workers counts those of all replicas".into()
        } else if backend.replicas > MOST_REPLICAS {
            format!("backend.replicas: expected at most {MOST_REPLICAS}")
        } else if trigger.lost_replicas > Some(backend.replicas) {
            format!("trigger.lost_replicas: the backend has only {}; set backend.replicas", backend.replicas)
        } else if probe_rate > MOST_PROBE_RATE {
            format!(
                "backend.probes.interval: expected at most {MOST_PROBE_RATE} probes a second in all; give a longer one"
            )
        } else if backend.cache.is_some_and(|cache| cache.hit_ratio <= 0.0 || cache.hit_ratio >= 1.0) {
            "backend.cache.hit_ratio: expected more than 0 and less than 1".into()
        } else if trigger.flush && backend.cache.is_none() {
            "trigger.flush: there is no cache to empty; set backend.cache.hit_ratio".into()
        } else {
            return Ok(());
        })
    }

    /// One run. The same number gives the same seed under any defence. Returns how many are left waiting.
    pub fn play(&self, run: usize, log: &mut impl FnMut(Reply)) -> usize {
        let seed = (self.seed as u64) << 32 | run as u64;
        let (mut queue, trigger) = (Queue::guarded(self.backend, self.clients, self.guards, seed), self.trigger);
        let calm = Conditions { admit_rate: self.guards.rate_limit, ..Conditions::at_load(self.utilization()) };
        let (load, slowdown) = (calm.load * trigger.load.unwrap_or(1.0), trigger.slowdown.unwrap_or(1.0));
        queue.run_until(trigger.start_seconds, &calm, log);
        if trigger.is_stall() {
            queue.stall(trigger.length_seconds);
        }
        let (lost_replicas, is_flushing) = (trigger.lost_replicas.unwrap_or(0), trigger.flush);
        queue.run_until(trigger.end_seconds(), &Conditions { load, slowdown, lost_replicas, is_flushing, ..calm }, log);
        queue.run_until(self.end_seconds(), &calm, log);
        queue.length()
    }
}
