//! One G/G/c queue with clients that time out and retry.
//!
//! Fresh requests are a renewal process in operational time, so their rate can change while their burstiness stays.
//! The backend serves first come first served.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::cache::Warmth;
use super::guards::{Guards, Watch};
use super::law::Sampler;
use super::parts::{Backend, Clients, Conditions, Reply, TimeoutCovers, WhenFull};
use super::replicas::Replicas;

/// A refusal or an error takes this long.
const FAST_FAILURE_SECONDS: f64 = 0.001;
/// A hit in the cache takes this share of a miss's service time.
const HIT_SHARE: f64 = 0.05;
/// The retries that a full budget allows at once. It is gRPC's example.
const BUDGET_TOKENS: f64 = 10.0;

/// Floats are kept as their bits, which sort as they do while positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Retry {
        attempt: u8,
    },
    /// After work that nobody is waiting for.
    WorkerFree {
        service_bits: Option<u64>,
    },
    Served {
        service_bits: u64,
        latency_bits: u64,
    },
    /// The client of a request that is being served too late, or was lost.
    GaveUp {
        attempt: u8,
    },
    Probe,
}

/// What the backend has done so far, as its own exporters would count it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meters {
    /// Service without the waiting that a slowdown adds.
    pub work_seconds: f64,
    pub held_seconds: f64,
    pub releases: f64,
    pub hits: f64,
    pub misses: f64,
}

impl Meters {
    pub fn zip(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            work_seconds: join(self.work_seconds, other.work_seconds),
            held_seconds: join(self.held_seconds, other.held_seconds),
            releases: join(self.releases, other.releases),
            hits: join(self.hits, other.hits),
            misses: join(self.misses, other.misses),
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Waiting {
    arrived: f64,
    attempt: u8,
}

#[derive(Clone, Debug)]
pub struct Queue {
    pub backend: Backend,
    pub clients: Clients,
    pub replicas: Replicas,
    pub meters: Meters,
    warmth: Option<Warmth>,
    watch: Watch,
    rng: Pcg64Mcg,
    now: f64,
    /// Operational time until the next fresh request.
    until_fresh: f64,
    events: BinaryHeap<Reverse<(u64, Event)>>,
    waiting: VecDeque<Waiting>,
    /// How many at the front of `waiting` have been given up on.
    expired: usize,
    busy: usize,
    stalled_until: f64,
    limit_tokens: f64,
    retry_tokens: f64,
}

impl Queue {
    pub fn new(backend: Backend, clients: Clients, seed: u64) -> Self {
        Self::guarded(backend, clients, Guards::default(), seed)
    }

    pub fn guarded(backend: Backend, clients: Clients, guards: Guards, seed: u64) -> Self {
        Self {
            backend,
            clients,
            replicas: Replicas::default(),
            meters: Meters::default(),
            warmth: None,
            watch: Watch::new(guards, backend.service_seconds),
            rng: Pcg64Mcg::seed_from_u64(seed),
            now: 0.0,
            until_fresh: 0.5,
            events: backend.probes.map(|_| Reverse((0, Event::Probe))).into_iter().collect(),
            waiting: VecDeque::new(),
            expired: 0,
            busy: 0,
            stalled_until: 0.0,
            limit_tokens: 0.0,
            retry_tokens: BUDGET_TOKENS,
        }
    }

    /// Runs up to `end` seconds under these conditions, passing each reply to `log`.
    pub fn run_until(&mut self, end: f64, conditions: &Conditions, log: &mut impl FnMut(Reply)) {
        let rate = conditions.load * self.backend.capacity_rate();
        let gaps = Sampler::new(self.clients.arrival_law, self.clients.arrival_scv);
        let services = Sampler::new(self.backend.law, self.backend.service_scv);
        let (mut fresh, timeout) = (self.now + self.until_fresh / rate, self.clients.timeout_seconds);
        self.replicas.set(self.backend.replicas, conditions.lost_replicas);
        self.warmth = self.warmth.or_else(|| Some(Warmth::at_rest(self.backend.cache?, rate, self.now)));
        loop {
            let event = self.events.peek().map_or(f64::MAX, |Reverse((bits, _))| f64::from_bits(*bits));
            let deadline = self.waiting.get(self.expired).map_or(f64::MAX, |request| request.arrived + timeout);
            let next = fresh.min(event).min(deadline).min(end);
            // The bucket holds a fifth of a second's tokens, as in the limits that are offered for pasting.
            self.limit_tokens = conditions
                .admit_rate
                .map_or(0.0, |limit| (self.limit_tokens + (next - self.now) * limit).min(1.0 + limit / 5.0));
            self.now = next;
            if next == end {
                self.until_fresh = if rate > 0.0 { (fresh - end) * rate } else { self.until_fresh };
                return;
            } else if next == fresh {
                fresh += gaps.draw(&mut self.rng) / rate;
                self.retry_tokens = (self.retry_tokens + self.clients.retry_budget.unwrap_or(0.0)).min(BUDGET_TOKENS);
                self.arrive(1, conditions, log);
            } else if next == deadline {
                self.expired += 1;
                self.end(Reply::ABANDONED, timeout, self.waiting[self.expired - 1].attempt, log);
            } else if let Some(Reverse((_, event))) = self.events.pop() {
                match event {
                    Event::Retry { attempt } => self.arrive(attempt, conditions, log),
                    Event::WorkerFree { service_bits } => self.free_worker(service_bits),
                    Event::Served { service_bits, latency_bits } => {
                        self.free_worker(Some(service_bits));
                        self.warmth.iter_mut().for_each(Warmth::fill);
                        self.end(Reply::SERVED, f64::from_bits(latency_bits), 1, log);
                    }
                    Event::GaveUp { attempt } => self.end(Reply::ABANDONED, timeout, attempt, log),
                    Event::Probe => self.probe(log),
                }
            }
            self.start_work(conditions, &services, log);
        }
    }

    pub fn length(&self) -> usize {
        self.waiting.len()
    }

    pub fn busy(&self) -> usize {
        self.busy
    }

    /// Whether the queue holds requests that nobody is waiting for any more.
    #[cfg(test)]
    pub fn is_jammed(&self) -> bool {
        self.expired > self.backend.workers
    }

    /// Freezes the backend: it finishes the work in hand, and starts no other for this long.
    pub fn stall(&mut self, seconds: f64) {
        self.stalled_until = self.now + seconds;
        // Something must happen at its end, for work to start again.
        self.busy += 1;
        self.schedule(self.stalled_until, Event::WorkerFree { service_bits: None });
    }

    fn arrive(&mut self, attempt: u8, conditions: &Conditions, log: &mut impl FnMut(Reply)) {
        if conditions.admit_rate.is_some() {
            if self.limit_tokens < 1.0 {
                return self.answer(Reply::LIMITED, FAST_FAILURE_SECONDS, attempt, log);
            }
            self.limit_tokens -= 1.0;
        }
        let ahead = (self.waiting.len() + self.busy + 1).saturating_sub(self.backend.workers);
        if !self.watch.admits(self.now, ahead as f64 / self.backend.workers as f64, &mut self.rng) {
            self.answer(Reply::REFUSED, FAST_FAILURE_SECONDS, attempt, log);
        } else if self.replicas.ready == 0 {
            self.end(Reply::REFUSED, FAST_FAILURE_SECONDS, attempt, log);
        } else if self.happens(conditions.error_share) {
            self.end(Reply::FAILED, FAST_FAILURE_SECONDS, attempt, log);
        } else if self.happens(self.clients.hang_up_share) {
            let stayed_seconds = self.rng.random::<f64>() * self.backend.service_seconds;
            self.end(Reply::ABANDONED, stayed_seconds, self.clients.attempts, log);
        } else if self.hits_the_cache(conditions) {
            self.end(Reply::SERVED, HIT_SHARE * self.backend.service_seconds, attempt, log);
        } else if self.waiting.len() < self.backend.queue_limit {
            self.waiting.push_back(Waiting { arrived: self.now, attempt });
        } else if self.backend.when_full == WhenFull::Hang {
            self.schedule(self.now + self.clients.timeout_seconds, Event::GaveUp { attempt });
        } else {
            self.end(Reply::REFUSED, FAST_FAILURE_SECONDS, attempt, log);
        }
    }

    fn hits_the_cache(&mut self, conditions: &Conditions) -> bool {
        let Some(warmth) = &mut self.warmth else { return false };
        if conditions.is_flushing {
            warmth.flush();
        }
        let hit_ratio = warmth.hit_ratio(self.now);
        let is_hit = self.happens(hit_ratio);
        *(if is_hit { &mut self.meters.hits } else { &mut self.meters.misses }) += 1.0;
        is_hit
    }

    /// A replica that is killed takes its share of the queue with it.
    fn probe(&mut self, log: &mut impl FnMut(Reply)) {
        let Some(probes) = self.backend.probes else { return };
        self.schedule(self.now + probes.interval_seconds / self.backend.replicas as f64, Event::Probe);
        let (sharers, wait) = (self.replicas.ready, self.waiting.front().map_or(0.0, |first| self.now - first.arrived));
        if !self.replicas.probe(probes, self.now, wait) {
            return;
        }
        let expired = self.expired;
        for (place, request) in std::mem::take(&mut self.waiting).into_iter().enumerate() {
            match place % sharers {
                0 if place < expired => self.expired -= 1,
                0 => self.end(Reply::FAILED, self.now - request.arrived, request.attempt, log),
                _ => self.waiting.push_back(request),
            }
        }
    }

    fn start_work(&mut self, conditions: &Conditions, services: &Sampler, log: &mut impl FnMut(Reply)) {
        // As `busy < workers × ready / replicas`, without rounding.
        while self.busy * self.backend.replicas < self.backend.workers * self.replicas.ready
            && self.now >= self.stalled_until
        {
            let Some(Waiting { arrived, attempt }) = self.waiting.pop_front() else { return };
            let has_left = self.expired > 0;
            self.expired -= usize::from(has_left);
            if self.watch.drops(self.now, self.now - arrived) {
                if !has_left {
                    self.end(Reply::REFUSED, self.now - arrived, attempt, log);
                }
                continue;
            }
            self.busy += 1;
            if let Some(seconds) = self.backend.drop_seconds.filter(|_| has_left) {
                self.schedule(self.now + seconds, Event::WorkerFree { service_bits: None });
                continue;
            }
            let fullness = (4.0 * self.waiting.len() as f64 / self.backend.queue_limit as f64).min(1.0);
            let slowdown = conditions.slowdown * (1.0 + (self.backend.backlog_slowdown - 1.0) * fullness.powi(4));
            let service =
                self.backend.service_seconds * slowdown * (1.0 + self.replicas.coldness) * services.draw(&mut self.rng);
            self.meters.work_seconds += service / conditions.slowdown.max(1.0);
            let (done, deadline) = (self.now + service, arrived + self.clients.timeout_seconds);
            if !has_left && (done <= deadline || self.clients.timeout_covers == TimeoutCovers::Queue) {
                self.schedule(
                    done,
                    Event::Served { service_bits: service.to_bits(), latency_bits: (done - arrived).to_bits() },
                );
                continue;
            }
            self.schedule(done, Event::WorkerFree { service_bits: Some(service.to_bits()) });
            if !has_left {
                self.schedule(deadline, Event::GaveUp { attempt });
            }
        }
    }

    fn free_worker(&mut self, service_bits: Option<u64>) {
        self.busy -= 1;
        if let Some(seconds) = service_bits.map(f64::from_bits) {
            self.watch.note_service(seconds);
            self.meters.held_seconds += seconds;
            self.meters.releases += 1.0;
        }
    }

    /// Ends an attempt that the guards had admitted.
    fn end(&mut self, status: u16, latency_seconds: f64, attempt: u8, log: &mut impl FnMut(Reply)) {
        self.watch.note_end(self.now, status, latency_seconds);
        self.answer(status, latency_seconds, attempt, log);
    }

    fn answer(&mut self, status: u16, latency_seconds: f64, attempt: u8, log: &mut impl FnMut(Reply)) {
        let is_retriable = match status {
            Reply::SERVED => false,
            Reply::LIMITED => self.clients.retry_rate_limited,
            Reply::REFUSED => self.clients.retry_refusals,
            _ => true,
        };
        let is_last = !(is_retriable && self.retry(attempt));
        log(Reply { time_seconds: self.now, status, latency_seconds, is_last });
    }

    /// Schedules the next attempt, and says whether there is one.
    fn retry(&mut self, attempt: u8) -> bool {
        let clients = self.clients;
        let is_over_budget = clients.retry_budget.is_some() && self.retry_tokens < 1.0;
        if attempt >= clients.attempts || is_over_budget || self.happens(1.0 - clients.retry_share) {
            return false;
        }
        self.retry_tokens -= 1.0;
        let doubled = |cap: f64| cap.min(clients.retry_delay_seconds * 2f64.powi(i32::from(attempt) - 1));
        let delay = clients.backoff_cap_seconds.map_or(clients.retry_delay_seconds, doubled);
        let share = if clients.jitter { self.rng.random() } else { 1.0 };
        self.schedule(self.now + share * delay, Event::Retry { attempt: attempt + 1 });
        true
    }

    fn happens(&mut self, chance: f64) -> bool {
        chance > 0.0 && self.rng.random::<f64>() < chance
    }

    fn schedule(&mut self, time: f64, event: Event) {
        self.events.push(Reverse((time.to_bits(), event)));
    }
}

#[cfg(test)]
mod tests;
