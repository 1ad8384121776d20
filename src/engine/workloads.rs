//! Routes that reach the same workload. Its resources serve them all, so their traffic is added up before it is held
//! against those.

use std::sync::Arc;

use foldhash::HashMap;

use super::route::Route;
use super::tuning::Tuning;
use super::window::{Flow, Tick, Timeline, Window};
use crate::model::{Millis, RouteProfile, Signals, Span};

/// What routes have in common that share a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PoolKey<'a> {
    Configured {
        scope: &'a str,
        pool: &'a str,
    },
    /// An ingress and a mesh count the same requests, so only routes of one preset are added up.
    Workload {
        scope: &'a str,
        workload: &'a str,
        preset: &'a str,
    },
}

fn key<'a>(profile: &'a RouteProfile, workload: &'a str) -> PoolKey<'a> {
    PoolKey::Workload { scope: &profile.id.scope, workload, preset: &profile.preset }
}

impl<'a> PoolKey<'a> {
    /// A workload is no pool for routes that have been given sizes of their own.
    pub fn of(profile: &'a RouteProfile, workload: Option<&'a str>) -> Option<Self> {
        match &profile.settings.pool {
            Some(pool) => Some(Self::Configured { scope: &profile.id.scope, pool }),
            None if profile.settings.workers.is_some() || profile.settings.capacity_rate.is_some() => None,
            None => workload.map(|workload| key(profile, workload)),
        }
    }
}

/// For each route, the number of the pool that it is in, if it shares one. A workload is a pool once its size is known.
pub fn pools<'a>(routes: impl Iterator<Item = &'a Route>, now: Millis) -> Vec<Option<usize>> {
    let key_of = |Route { profile, memory, .. }: &'a Route| {
        let sized = memory.watch.as_ref().filter(|watch| watch.supply(now).is_ok());
        PoolKey::of(profile, sized.map(|watch| &*watch.workload))
    };
    shared(routes.map(key_of))
}

/// Numbers the keys that occur more than once, by where each first does.
fn shared<'a>(keys: impl Iterator<Item = Option<PoolKey<'a>>>) -> Vec<Option<usize>> {
    let (mut firsts, mut numbers) = (HashMap::default(), Vec::new());
    for (place, key) in keys.enumerate() {
        let first = key.map(|key| *firsts.entry(key).or_insert(place)).filter(|&first| first < place);
        numbers.push(first);
        first.into_iter().for_each(|first| numbers[first] = Some(first));
    }
    numbers
}

/// Lets each route learn what is usual for its workload, from the spans in which none of its routes was in trouble.
pub fn learn<'a>(routes: impl Iterator<Item = &'a mut Route>, now: Millis, tuning: &Tuning) {
    let watched = routes.filter_map(|Route { profile, timeline, memory, .. }| {
        Some(((&*profile, &*timeline), memory.watch.as_deref_mut()?))
    });
    let (traffic, watches): (Vec<(&Arc<RouteProfile>, &Timeline)>, Vec<_>) = watched.unzip();
    let groups = shared(traffic.iter().zip(&watches).map(|((profile, _), watch)| Some(key(profile, &watch.workload))));
    let mut members: HashMap<usize, Vec<&Timeline>> = HashMap::default();
    for (group, (_, timeline)) in groups.iter().zip(&traffic) {
        group.iter().for_each(|&group| members.entry(group).or_default().push(timeline));
    }
    let mut rates = HashMap::default();
    for ((watch, (profile, timeline)), group) in watches.into_iter().zip(traffic).zip(groups) {
        watch.learn(Window { now, tuning, profile, timeline }, |signals| match group {
            Some(group) => {
                *rates.entry((group, signals.span.end)).or_insert_with(|| calm_rate(&members[&group], signals))
            }
            None => calm_rate(&[timeline], signals),
        });
    }
}

/// `None` if any of them was in trouble, or none was seen.
fn calm_rate(timelines: &[&Timeline], signals: &Signals) -> Option<f64> {
    let whole = Span::new(signals.earliest(), signals.span.end);
    let is_calm = timelines.iter().all(|timeline| timeline.during(whole).all(|tick| tick.calm));
    let flows = timelines.iter().map(|timeline| timeline.during(signals.described()).map(Tick::flow).sum::<Flow>());
    flows.filter(|flow| is_calm && flow.seconds > 0.0).map(|flow| flow.work_rate()).reduce(|a, b| a + b)
}
