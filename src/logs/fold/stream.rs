//! One route's requests, on their way to the engine.

use std::sync::{Arc, LazyLock};

use super::slice::Slice;
use crate::engine::{Details, Engine, Tuning, Whole};
use crate::model::time::{MICROS_PER_MILLI, MICROS_PER_SECOND, Micros};
use crate::model::{Millis, Observation, Request, RouteProfile, Span, Timing};
use crate::stats::stream::Gatherer;

/// Lines come in the order of their ends, so an arrival waits for any earlier ones that are still being served: for
/// twice the longest recent request, within these bounds.
const LEAST_WAIT: Micros = 10 * MICROS_PER_SECOND;
const LONGEST_WAIT: Micros = 300 * MICROS_PER_SECOND;
const MOST_WAITING: usize = 500_000;

/// HAProxy times the backend apart from its own queue, but the backend may have one too. It has none if requests that
/// found HAProxy's limit reached take no more than this many times as long there, over this many of each kind.
const QUEUE_FREE_FACTOR: f64 = 1.2;
const QUEUE_FREE_REQUESTS: f64 = 30.0;

static ALL_INSTANCES: LazyLock<Arc<str>> = LazyLock::new(|| "all".into());

pub struct Stream {
    pub profile: Arc<RouteProfile>,
    pub lines: u64,
    /// Whether it has had a request lately, so that silence is counted.
    pub is_awake: bool,
    pub whole: Whole,
    last_end: Micros,
    has_outcomes: bool,
    stamp_digits: u8,
    slice: Slice,
    /// Arrivals and their instances.
    waiting: Vec<(Micros, u16)>,
    longest_micros: u32,
    merged: Gatherer,
    /// In the order of their numbers, each with its last request's end.
    instances: Vec<(u16, Gatherer, Micros)>,
    /// The backend's time for requests that did not wait in the gateway, and for those that did.
    backend_times: [Timing; 2],
    is_queue_free: bool,
}

impl Stream {
    pub fn new(profile: Arc<RouteProfile>) -> Self {
        Self {
            profile,
            lines: 0,
            is_awake: false,
            whole: Whole::default(),
            last_end: 0,
            has_outcomes: false,
            stamp_digits: 0,
            slice: Slice::default(),
            waiting: Vec::new(),
            longest_micros: 0,
            merged: Gatherer::default(),
            instances: Vec::new(),
            backend_times: Default::default(),
            is_queue_free: false,
        }
    }

    /// With no slice, it counts for the whole input alone.
    pub fn take(&mut self, request: &Request, slice: Option<Span>) {
        (self.is_awake, self.last_end) = (true, request.end);
        self.has_outcomes |= request.outcome.is_some();
        self.stamp_digits = self.stamp_digits.max(request.stamp_digits);
        self.longest_micros = self.longest_micros.max(request.duration_micros.unwrap_or(0));
        self.waiting.push((request.start(), request.instance));
        self.whole.count(request, self.profile.settings.client_timeout_seconds);
        if slice.is_some() {
            self.slice.add(request);
        }

        let place =
            self.instances.binary_search_by_key(&request.instance, |(number, ..)| *number).unwrap_or_else(|place| {
                self.instances.insert(place, (request.instance, Gatherer::default(), 0));
                place
            });
        let (_, own, last_end) = &mut self.instances[place];
        *last_end = request.end;
        if !request.may_have_succeeded() {
            return;
        }
        let service = Some(request.service_seconds).filter(|seconds| seconds.is_finite());
        for gatherer in [&mut self.merged, own] {
            request.latency_seconds().inspect(|&seconds| gatherer.succeed(request.end, seconds));
            service.inspect(|&seconds| gatherer.serve(seconds));
        }
        if let Some(timing) = service.map(|seconds| Timing { count: 1.0, sum_seconds: seconds.into() }) {
            self.slice.service.add(timing);
            match request.was_queued {
                Some(was_queued) => self.backend_times[usize::from(was_queued)].add(timing),
                None => self.is_queue_free = true,
            }
        }
    }

    pub fn discard_slice(&mut self) {
        self.slice = Slice::default();
    }

    pub fn close_slice(&mut self, span: Span, engine: &mut Engine) {
        let [direct, queued] =
            self.backend_times.map(|times| times.mean_seconds().filter(|_| times.count >= QUEUE_FREE_REQUESTS));
        self.is_queue_free |= direct.zip(queued).is_some_and(|(direct, queued)| queued <= QUEUE_FREE_FACTOR * direct);
        let slice = std::mem::take(&mut self.slice);
        let timed = Observation { span, latency: Some(slice.service), ..Observation::default() };
        engine.observe(&self.profile, &ALL_INSTANCES, &slice.into_observation(span, self.has_outcomes));
        if self.is_queue_free {
            engine.observe_service(&self.profile.id, &timed);
        }
    }

    /// What comes next follows missing data.
    pub fn interrupt(&mut self) {
        self.release_arrivals(Micros::MAX);
        self.merged.interrupt();
        self.instances.iter_mut().for_each(|(_, gatherer, _)| gatherer.interrupt());
    }

    fn release_arrivals(&mut self, until: Micros) {
        self.waiting.sort_by_key(|&(start, _)| start);
        let due = self
            .waiting
            .partition_point(|&(start, _)| start < until)
            .max(self.waiting.len().saturating_sub(MOST_WAITING));
        for (start, instance) in self.waiting.drain(..due) {
            self.merged.arrive(start);
            if let Ok(place) = self.instances.binary_search_by_key(&instance, |(number, ..)| *number) {
                self.instances[place].1.arrive(start);
            }
        }
    }

    pub fn close_step(
        &mut self,
        time: Millis,
        is_last: bool,
        name: impl Fn(u16) -> Arc<str>,
        tuning: &Tuning,
        engine: &mut Engine,
    ) {
        let now = time * MICROS_PER_MILLI;
        self.is_awake = now - self.last_end <= tuning.expire_after * MICROS_PER_MILLI;
        let wait = (2 * Micros::from(self.longest_micros)).clamp(LEAST_WAIT, LONGEST_WAIT);
        self.release_arrivals(if is_last || !self.is_awake { Micros::MAX } else { now - wait });
        self.longest_micros -= (Millis::from(self.longest_micros) * tuning.step / tuning.variability_window) as u32;

        let (resolution, is_queue_free) = (10_i64.pow(6 - u32::from(self.stamp_digits.min(6))), self.is_queue_free);
        let quiet_for = |last_end: Micros| now - last_end;
        let recent = self
            .instances
            .iter_mut()
            .filter(|(.., last_end)| quiet_for(*last_end) <= LONGEST_WAIT + tuning.step * MICROS_PER_MILLI);
        let instances =
            recent.map(|(number, gatherer, _)| (name(*number), gatherer.take(resolution, is_queue_free))).collect();
        let details = Details { route: self.merged.take(resolution, is_queue_free), instances };
        self.whole.add(&details);
        let is_serving =
            |(.., last_end): &&(_, _, Micros)| quiet_for(*last_end) <= 2 * tuning.beat() * MICROS_PER_MILLI;
        match self.is_awake {
            true => engine.observe_details(
                &self.profile.id,
                time,
                details,
                self.instances.iter().filter(is_serving).count(),
            ),
            false => engine.forget(&self.profile.id),
        }
    }
}
