//! Observations and a time go in; a verdict for every route comes out. No I/O, no clock, no async.
//!
//! A step takes each route's [`reading`] from its [`timeline`], adds routes up into their [`pool`], and then has each
//! [`judge`]d: by [`incident`] and [`feedback`] if it is failing, and by [`warning`] if it is not.

mod advice;
mod backends;
mod baseline;
mod beliefs;
mod blindness;
mod depth;
mod distance;
mod edge;
mod exact;
mod explain;
mod feedback;
mod figures;
mod flow;
mod histograms;
mod incident;
mod instance;
mod judge;
mod knee;
mod lessons;
mod levels;
mod memory;
mod pool;
mod reading;
mod route;
mod service_timer;
mod split;
mod symptoms;
mod timeline;
mod tuning;
mod variability;
mod warning;
mod whole;
mod workload;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

pub use self::blindness::{STALE, stale_after};
pub use self::exact::{COARSE_STAMPS, Details};
pub use self::memory::Memory;
use self::pool::{Pool, Share};
use self::route::{Halfway, Route};
pub use self::tuning::Tuning;
pub use self::whole::Whole;
use crate::model::{Histogram, Learned, Millis, Observation, RouteId, RouteProfile, Snapshot, Span};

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

    /// Takes the histogram of a whole window, where observations come without one.
    pub fn observe_histogram(&mut self, id: &RouteId, span: Span, histogram: &Histogram, is_service_time: bool) {
        if let Some(route) = self.routes.get_mut(id) {
            route.histograms(is_service_time).observe_window(span.start, histogram);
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
            let exact = route.exact.get_or_insert_default();
            exact.push(time, details, self.tuning.window);
            exact.serving_instances = instances.max(1);
        }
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
        // A pool's members are all read before any is judged.
        let pooled = self.routes.values_mut().filter(|route| route.profile.settings.pool.is_some());
        let (profiles, members): (Vec<_>, Vec<_>) =
            pooled.map(|route| (route.profile.clone(), route.read(now, tuning))).unzip();
        let mut totals: HashMap<_, Share> = HashMap::new();
        for (profile, Halfway { share, .. }) in profiles.iter().zip(&members) {
            totals.entry(pool_key(profile)).and_modify(|total| *total = total.plus(*share)).or_insert(*share);
        }
        let pools: HashMap<_, _> = totals.into_iter().map(|(key, total)| (key, Pool::new(total))).collect();

        let mut members = members.into_iter().zip(profiles.iter().map(|profile| pools[&pool_key(profile)]));
        let judge = |route: &mut Box<Route>| {
            let (halfway, pool) =
                route.profile.settings.pool.as_ref().and_then(|_| members.next()).unwrap_or_else(|| {
                    let alone = route.read(now, tuning);
                    let pool = Pool::new(alone.share);
                    (alone, pool)
                });
            route.judge(now, halfway, &pool, tuning)
        };
        let mut rows: Vec<_> = self.routes.values_mut().map(judge).collect();
        depth::point_out(&mut rows);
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
        // Its own baseline is the newer one, unless that turns out to be of a failure.
        if let Some(route) = self.routes.get_mut(id).filter(|own| memory.is_failing() || own.memory.usual().is_none()) {
            let learned = std::mem::replace(&mut route.memory, memory).learned;
            route.memory.learned.update_from(&learned);
        }
    }
}

fn pool_key(profile: &RouteProfile) -> (&str, Option<&str>) {
    (&profile.id.scope, profile.settings.pool.as_deref())
}

/// Windows are most of a route's memory, and doubling their room would waste up to half of it.
fn push_frugally<T>(window: &mut VecDeque<T>, item: T) {
    /// The default windows at once, since growing a whole fleet's in steps would leave holes in the heap.
    const GROWTH: usize = 61;
    if window.len() == window.capacity() {
        window.reserve_exact(GROWTH.max(window.len() / 4));
    }
    window.push_back(item);
}
