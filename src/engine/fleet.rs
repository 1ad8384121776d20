//! All routes, and the step that takes each through both passes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::believe::{Pool, PoolLoad};
use super::judge::judge;
use super::measure::measure;
use super::memory::Memory;
use super::route::Route;
use super::tuning::Tuning;
use super::window::Details;
use super::{mesh_depth, starvation, workloads};
use crate::model::{Histogram, Learned, Millis, Observation, RouteId, RouteProfile, Signals, Snapshot, Span};

#[derive(Debug)]
pub struct Engine {
    tuning: Tuning,
    routes: BTreeMap<RouteId, Box<Route>>,
}

impl Engine {
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning, routes: BTreeMap::new() }
    }

    /// Keeps the windows and memory of each route that `revise` gives a new profile, and forgets the others.
    pub fn reconfigure(&mut self, tuning: Tuning, revise: impl Fn(&RouteProfile) -> Option<RouteProfile>) {
        self.tuning = tuning;
        self.routes.retain(|_, route| revise(&route.profile).map(|profile| route.revise(profile)).is_some());
    }

    /// The same for one route.
    pub fn revise(&mut self, profile: &RouteProfile) {
        if let Some(route) = self.routes.get_mut(&profile.id) {
            route.revise(profile.clone());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    /// An instance's observations come in time order and do not overlap. Late ones affect only later rows.
    pub fn observe(&mut self, profile: &Arc<RouteProfile>, instance: &Arc<str>, observation: &Observation) {
        self.observe_all(profile, [(instance, observation)]);
    }

    pub fn observe_all<'a>(
        &mut self,
        profile: &Arc<RouteProfile>,
        all: impl IntoIterator<Item = (&'a Arc<str>, &'a Observation)>,
    ) {
        let route = match self.routes.get_mut(&profile.id) {
            Some(route) => route,
            None => self.route(profile),
        };
        all.into_iter().for_each(|(instance, observation)| route.observe(instance, observation));
    }

    fn route(&mut self, profile: &Arc<RouteProfile>) -> &mut Route {
        self.routes.entry(profile.id.clone()).or_insert_with(|| Box::new(Route::new(profile.clone())))
    }

    /// Says that the route has too many series to be seen whole, so that its next row is `unknown`.
    pub fn withhold(&mut self, profile: &Arc<RouteProfile>) {
        self.route(profile).is_withheld = true;
    }

    /// Says that one of the route's scrapes was not believed. If that leaves it no data, its row gives this cause.
    pub fn note_rejection(&mut self, profile: &Arc<RouteProfile>, time: Millis, cause: &'static str) {
        self.route(profile).rejection = Some((time, cause));
    }

    /// Takes the histogram of a whole window, where observations come without one.
    pub fn observe_histogram(&mut self, id: &RouteId, span: Span, histogram: &Histogram, is_service_time: bool) {
        if let Some(route) = self.routes.get_mut(id) {
            let histograms =
                if is_service_time { &mut route.service_timer.histograms } else { &mut route.timeline.histograms };
            histograms.observe_window(span.start, histogram);
        }
    }

    /// Takes the latency in `observation` as the route's queue-free service time.
    pub fn observe_service(&mut self, id: &RouteId, observation: &Observation) {
        if let Some(route) = self.routes.get_mut(id) {
            route.service_timer.observe(observation);
        }
    }

    /// Takes what single requests have shown in the step that ends at `time`. The route's traffic has been observed
    /// as one instance's, so this also says how many there are.
    pub fn observe_details(&mut self, id: &RouteId, time: Millis, details: Details, instances: usize) {
        if let Some(route) = self.routes.get_mut(id) {
            let requests = route.requests.get_or_insert_default();
            requests.push(time, details, self.tuning.window);
            requests.serving_instances = instances.max(1);
        }
    }

    /// Takes what the route's workload has shown. Every route of a workload is given the same, at the same step.
    pub fn observe_signals(&mut self, id: &RouteId, signals: &Signals) {
        if let Some(route) = self.routes.get_mut(id) {
            route.memory.watch.get_or_insert_default().observe(signals);
        }
    }

    /// The routes in trouble, whose signals are wanted scrape by scrape. For the others, one span every five minutes
    /// will do.
    pub fn wants_close_signals(&self) -> impl Iterator<Item = &RouteId> {
        self.routes.iter().filter(|(_, route)| route.is_troubled()).map(|(id, _)| id)
    }

    /// The routes that may have late replies, or a queue that is changing shape. The others' buckets say nothing new.
    pub fn wants_buckets(&self) -> impl Iterator<Item = &RouteId> {
        self.routes.iter().filter(|(_, route)| route.is_troubled() || route.is_slow()).map(|(id, _)| id)
    }

    pub fn forget(&mut self, id: &RouteId) {
        self.routes.remove(id);
    }

    /// The present answer to the route's `workers_query`, or that there is none.
    pub fn set_queried_workers(&mut self, id: &RouteId, workers: Option<f64>) {
        if let Some(route) = self.routes.get_mut(id) {
            route.queried_workers = workers;
        }
    }

    /// Takes in what an earlier run had learned about the route.
    pub fn recall(&mut self, id: &RouteId, learned: &Learned) {
        if let Some(route) = self.routes.get_mut(id) {
            route.memory.learned.update_from(learned);
        }
    }

    pub fn step(&mut self, now: Millis) -> Snapshot {
        let tuning = &self.tuning;
        self.routes.retain(|_, route| {
            route.is_withheld || route.last_seen().is_some_and(|seen| now - seen <= tuning.expire_after)
        });
        workloads::learn(self.routes.values_mut().map(Box::as_mut), now, tuning);

        // A pool's members are all measured before any is judged.
        let numbers = workloads::pools(self.routes.values().map(Box::as_ref), now);
        let (mut totals, mut members) = (HashMap::<_, PoolLoad>::new(), Vec::new());
        for (route, number) in self.routes.values_mut().zip(&numbers).filter_map(|(route, &one)| Some((route, one?))) {
            let measured = measure(route, now, tuning);
            totals.entry(number).and_modify(|total| *total = total.plus(measured.load)).or_insert(measured.load);
            members.push(measured);
        }
        let pools: HashMap<_, _> = totals.into_iter().map(|(number, total)| (number, Pool::new(total))).collect();

        let mut members = members.into_iter();
        let row_of = |(route, number): (&mut Box<Route>, Option<usize>)| {
            let (measured, pool) =
                number.and_then(|number| Some((members.next()?, pools[&number]))).unwrap_or_else(|| {
                    let alone = measure(route, now, tuning);
                    let pool = Pool::new(alone.load);
                    (alone, pool)
                });
            let row = judge(route, measured, &pool, now, tuning);
            (row, route.memory.incident.as_ref().map(|incident| incident.course.since))
        };
        let (mut rows, onsets): (Vec<_>, Vec<_>) = self.routes.values_mut().zip(numbers).map(row_of).unzip();
        starvation::point_out(&mut rows, &onsets, tuning);
        mesh_depth::point_out(&mut rows);
        Snapshot { time: now, rows }
    }

    /// The routes whose verdict would gain from history before the engine's first data. The caller may refuse.
    pub fn wants_history(&self) -> impl Iterator<Item = &RouteId> {
        self.routes.iter().filter(|(_, route)| route.needs_history()).map(|(id, _)| id)
    }

    pub fn memory(&self, id: &RouteId) -> Option<&Memory> {
        self.routes.get(id).map(|route| &route.memory)
    }

    /// Hands a route what another engine learned from its history.
    pub fn adopt(&mut self, id: &RouteId, memory: Memory) {
        if let Some(route) = self.routes.get_mut(id) {
            route.adopt(memory);
        }
    }
}
