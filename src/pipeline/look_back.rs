//! Finds the last good period of routes that have been failing for as long as the engine has known them.
//!
//! Short stretches of those routes alone are tried at doubling distances, and the gap between the nearest good one and
//! the failure is then halved. A storm of three days takes some twenty small reads, and routes that failed together
//! share them.

use std::collections::{BTreeMap, BTreeSet};

use super::reader::{Reach, Reader};
use super::steps::Pipeline;
use crate::engine::{Engine, Memory, Tuning};
use crate::model::time::MINUTE;
use crate::model::{Millis, RouteId, Span};
use crate::source::{History, SourceError};

/// Long enough to learn a baseline from, in time and in steps.
const PROBE: Millis = 8 * MINUTE;
const MIN_PROBE_STEPS: Millis = 8;

/// One route's search. Each time is the end of a stretch that was tried.
#[derive(Clone, Copy, Debug)]
struct Search {
    /// The oldest that is known to be failing.
    bad: Millis,
    /// Before that, the nearest good one or, failing that, the nearest with too little data.
    good: Option<Millis>,
    empty: Option<Millis>,
    /// How far back the doubling has got.
    distance: Millis,
}

enum Read {
    /// The stretch that ends at this time.
    Probe(Millis),
    /// From before the good period through the onset.
    Onset(Span),
}

impl Search {
    fn next_read(&mut self, now: Millis, probe: Millis, reach: Reach) -> Option<Read> {
        if self.good.is_none() && self.distance < reach.look_back {
            self.distance = (2 * self.distance).max(probe).min(reach.look_back);
            return Some(Read::Probe(now - self.distance));
        }
        match self.good.or(self.empty).filter(|far| self.bad - far > probe / 2) {
            Some(far) => Some(Read::Probe(far.midpoint(self.bad))),
            None => Some(Read::Onset(Span::new(self.good? - reach.backfill.max(probe), (self.bad + probe).min(now)))),
        }
    }

    fn note(&mut self, time: Millis, memory: Option<&Memory>) {
        if memory.is_some_and(Memory::knows_a_good_period) {
            self.good = Some(time);
        } else if memory.is_some_and(Memory::is_failing) || self.good.is_some() {
            (self.bad, self.empty) = (time, self.empty.filter(|&empty| empty < time));
        } else {
            self.empty = self.empty.max(Some(time));
        }
    }
}

/// For each route that has one, what an engine would know that had run through its last good period and its onset.
pub async fn last_good_periods(
    store: &impl History,
    main: &Pipeline,
    routes: &[RouteId],
    reach: Reach,
) -> Result<Vec<(RouteId, Memory)>, SourceError> {
    let (now, probe) = (main.time, main.tuning.paced(PROBE).max(MIN_PROBE_STEPS * main.tuning.step));
    let fresh = Search { bad: now, good: None, empty: None, distance: 0 };
    let mut searches: BTreeMap<&RouteId, Search> = routes.iter().map(|route| (route, fresh)).collect();
    let mut found = Vec::new();
    while !searches.is_empty() {
        // Each read, with whether it is the last, and the routes that want it.
        let mut reads: BTreeMap<(Millis, Millis, bool), BTreeSet<RouteId>> = BTreeMap::new();
        searches.retain(|&route, search| {
            let (span, is_last) = match search.next_read(now, probe, reach) {
                Some(Read::Probe(end)) => (Span::new(end - probe, end), false),
                Some(Read::Onset(span)) => (span, true),
                None => return false,
            };
            reads.entry((span.start, span.end, is_last)).or_default().insert(route.clone());
            !is_last
        });
        for ((start, end, is_last), routes) in reads {
            let engine = learn(store, main, &routes, Span::new(start, end), reach, is_last).await?;
            for route in routes {
                let memory = engine.memory(&route);
                match searches.get_mut(&route) {
                    Some(search) => search.note(end, memory),
                    None => found.extend(
                        memory.filter(|memory| memory.knows_a_good_period()).map(|memory| (route, memory.clone())),
                    ),
                }
            }
        }
    }
    Ok(found)
}

/// An engine that has seen these routes in `span`, and nothing else.
async fn learn(
    store: &impl History,
    main: &Pipeline,
    routes: &BTreeSet<RouteId>,
    span: Span,
    reach: Reach,
    with_signals: bool,
) -> Result<Engine, SourceError> {
    let tuning = Tuning { expire_after: span.length(), ..main.tuning };
    let mut ingest = main.ingest.only(routes);
    ingest.signals.detail.take_if(|_| !with_signals);
    let mut reader = Reader::new(Pipeline::with(ingest, tuning, span.start), reach.most_raw_histograms);
    while reader.next(store, span.end).await?.is_some() {}
    Ok(reader.pipeline.engine)
}
