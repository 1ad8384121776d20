//! One route's requests, on their way to the engine.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::arrivals::Arrivals;
use super::slice::Slice;
use crate::engine::{Details, Engine, LogSummary, Tuning};
use crate::model::time::{MICROS_PER_MILLI, MICROS_PER_SECOND, Micros};
use crate::model::{Millis, Observation, Request, RouteProfile, Span, Timing};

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

/// One gateway instance's part of a route.
struct Part {
    instance: u16,
    last_end: Micros,
    /// `None` where there was no room for its own figures.
    arrivals: Option<Box<Arrivals>>,
}

pub struct Stream {
    pub profile: Arc<RouteProfile>,
    /// All that the route has had, and those since it was listed.
    pub lines: u64,
    pub lines_taken: u64,
    /// Whether it has had a request lately, so that silence is counted.
    pub is_awake: bool,
    pub whole: LogSummary,
    last_end: Micros,
    has_outcomes: bool,
    tick: Micros,
    slice: Slice,
    /// Arrivals and their instances.
    waiting: Vec<(Micros, u16)>,
    longest_micros: u32,
    merged: Arrivals,
    /// In the order of their instances' numbers, and how many have figures.
    parts: Vec<Part>,
    pairs: usize,
    /// The backend's time for requests that did not wait in the gateway, and for those that did.
    backend_times: [Timing; 2],
    is_queue_free: bool,
}

impl Stream {
    pub fn new(profile: Arc<RouteProfile>, lines: u64) -> Self {
        Self {
            profile,
            lines,
            lines_taken: 0,
            is_awake: false,
            whole: LogSummary::default(),
            last_end: 0,
            has_outcomes: false,
            tick: MICROS_PER_SECOND,
            slice: Slice::default(),
            waiting: Vec::new(),
            longest_micros: 0,
            merged: Arrivals::default(),
            parts: Vec::new(),
            pairs: 0,
            backend_times: Default::default(),
            is_queue_free: false,
        }
    }

    /// How many instances have figures of their own.
    pub fn pairs(&self) -> usize {
        self.pairs
    }

    /// With no slice, it counts for the whole input alone. Returns whether its instance has figures of its own, which a
    /// new one gets if there is room.
    pub fn take(&mut self, request: &Request, slice: Option<Span>, has_room: bool) -> bool {
        (self.is_awake, self.last_end) = (true, request.end);
        self.has_outcomes |= request.outcome.is_some();
        self.tick = self.tick.min(request.tick());
        self.longest_micros = self.longest_micros.max(request.duration_micros.unwrap_or(0));
        self.waiting.push((request.start(), request.instance));
        self.whole.count(request, self.profile.settings.client_timeout_seconds);
        if slice.is_some() {
            self.slice.add(request);
        }

        let place = self.place_of(request.instance).unwrap_or_else(|place| {
            self.parts.insert(place, Part { instance: request.instance, last_end: 0, arrivals: None });
            place
        });
        let part = &mut self.parts[place];
        part.last_end = request.end;
        if part.arrivals.is_none() && has_room {
            (part.arrivals, self.pairs) = (Some(Box::default()), self.pairs + 1);
        }
        let has_figures = part.arrivals.is_some();
        if request.may_have_succeeded() {
            self.time(request, place);
        }
        has_figures
    }

    fn place_of(&self, instance: u16) -> Result<usize, usize> {
        self.parts.binary_search_by_key(&instance, |part| part.instance)
    }

    fn arrivals_of(&mut self, instance: u16) -> Option<&mut Arrivals> {
        let place = self.place_of(instance).ok()?;
        self.parts[place].arrivals.as_deref_mut()
    }

    fn time(&mut self, request: &Request, place: usize) {
        let service = Some(request.service_seconds).filter(|seconds| seconds.is_finite());
        for Arrivals { gatherer, .. } in [&mut self.merged].into_iter().chain(self.parts[place].arrivals.as_deref_mut())
        {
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

    /// Takes the arrivals of this time as missing.
    pub fn skip(&mut self, lost: &Range<Micros>) {
        self.merged.skip(lost);
        self.parts.iter_mut().filter_map(|part| part.arrivals.as_mut()).for_each(|arrivals| arrivals.skip(lost));
    }

    /// The same for one instance, which may be all that the route has.
    pub fn skip_for(&mut self, instance: u16, lost: &Range<Micros>) {
        match &*self.parts {
            [only] if only.instance == instance => self.skip(lost),
            _ => self.arrivals_of(instance).into_iter().for_each(|arrivals| arrivals.skip(lost)),
        }
    }

    pub fn forget_instances(&mut self, gone_since: Micros) {
        self.parts.retain(|part| part.last_end >= gone_since);
        self.pairs = self.parts.iter().filter(|part| part.arrivals.is_some()).count();
    }

    fn release_arrivals(&mut self, until: Micros) {
        self.waiting.sort_by_key(|&(start, _)| start);
        let due = self
            .waiting
            .partition_point(|&(start, _)| start < until)
            .max(self.waiting.len().saturating_sub(MOST_WAITING));
        for index in 0..due {
            let (start, instance) = self.waiting[index];
            self.merged.arrive(start);
            if let Some(own) = self.arrivals_of(instance) {
                own.arrive(start);
            }
        }
        self.waiting.drain(..due);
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

        let (resolution, is_queue_free) = (self.tick, self.is_queue_free);
        let is_within = |part: &Part, length: Micros| now - part.last_end <= length;
        let recent =
            self.parts.iter_mut().filter(|part| is_within(part, LONGEST_WAIT + tuning.step * MICROS_PER_MILLI));
        let detail_of = |part: &mut Part| {
            Some((name(part.instance), part.arrivals.as_mut()?.gatherer.take(resolution, is_queue_free)))
        };
        let details = Details {
            instances: recent.filter_map(detail_of).collect(),
            route: self.merged.gatherer.take(resolution, is_queue_free),
        };
        self.whole.add(&details);
        let serving =
            self.parts.iter().filter(|part| is_within(part, 2 * tuning.interval() * MICROS_PER_MILLI)).count();
        match self.is_awake {
            true => engine.observe_details(&self.profile.id, time, details, serving),
            false => engine.forget(&self.profile.id),
        }
    }
}
