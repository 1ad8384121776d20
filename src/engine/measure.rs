//! The first pass of a step: what a route's own traffic shows, before its pool is added up.

use super::believe::{PoolLoad, Size};
use super::incident::{self, Stage};
use super::route::Route;
use super::symptoms::{Latest, Pressure, Reading, Yardstick};
use super::tuning::Tuning;
use super::vitals::RollCall;
use super::window::{self, Details, LatencyJitter, Levels, Variability, Window};
use crate::model::evidence::NoVerdict;
use crate::model::recovery::Pulse;
use crate::model::{Estimate, Millis};

/// What the first pass leaves for the second.
pub struct Measured {
    /// The route's part in its pool.
    pub load: PoolLoad,
    /// Or why there is none.
    pub reading: Result<Reading, NoVerdict>,
    pub has_new_data: bool,
    pub pulse: Option<Pulse>,
    /// The window of what single requests have shown.
    pub details: Option<Box<Details>>,
}

/// Borrows only the parts of a route that it names, so that a stage can be given another part to change.
macro_rules! yardstick {
    ($route:ident, $now:ident, $tuning:ident) => {{
        let (memory, baseline) = (&$route.memory, $route.memory.calm.baseline());
        let may_be_limited = memory.incident.as_ref().is_some_and(|incident| incident.course.queued_at.is_some());
        Yardstick {
            window: Window { now: $now, tuning: $tuning, profile: &$route.profile, timeline: &$route.timeline },
            baseline,
            timeout_seconds: memory.beliefs.timeout_seconds(&$route.profile),
            most_rate: memory.beliefs.most_rate(baseline).filter(|_| may_be_limited),
        }
    }};
}

pub fn measure(route: &mut Route, now: Millis, tuning: &Tuning) -> Measured {
    let workers = route.settle_workers();
    let has_new_data = route.timeline.advance(now, workers, tuning);
    route.service_timer.advance(now, tuning);
    let details = route.requests.as_ref().map(|requests| Box::new(requests.since(now - tuning.window)));
    let gap_scv = gap_scv(route, details.as_deref(), now - tuning.window);

    let latest = Latest::read(&yardstick!(route, now, tuning));
    follow_failure(route, latest.as_ref().filter(|_| has_new_data), now, tuning);
    count_replicas(route, has_new_data, now, tuning);
    let (variability, jitter) = learn_baseline(route, gap_scv, now, tuning);

    let is_withheld = std::mem::take(&mut route.is_withheld);
    let yardstick = yardstick!(route, now, tuning);
    let pulse = latest.as_ref().filter(|_| has_new_data).map(|latest| latest.pulse(&yardstick));
    let reading = match (window::insufficiency(yardstick.window), latest) {
        _ if is_withheld => Err(NoVerdict::TooManySeries),
        (Some(NoVerdict::OneScrape | NoVerdict::Stale { .. } | NoVerdict::LowCoverage { .. }), _)
            if let Some((_, cause)) = route.rejection.filter(|&(time, _)| time > now - tuning.window) =>
        {
            Err(NoVerdict::CountersDoubted { cause })
        }
        (Some(reason), _) => Err(reason),
        (None, None) => Err(window::too_little(yardstick.window)),
        (None, Some(latest)) => {
            let is_past_failing = route.memory.incident.as_ref().is_some_and(|one| one.stage != Stage::Failing);
            Ok(Reading::new(latest, variability, jitter, route.memory.is_failing(), is_past_failing, &yardstick))
        }
    };
    let load = pool_load(route, &reading, workers, &yardstick);
    route.is_warm = reading.as_ref().err().is_none_or(NoVerdict::is_for_want_of_traffic);
    Measured { load, reading, has_new_data, pulse, details }
}

/// Ca² as a log has measured it in the window or, after a failure, since then.
fn gap_scv(route: &Route, details: Option<&Details>, window_start: Millis) -> Option<Estimate> {
    let (requests, details) = route.requests.as_ref().zip(details)?;
    match route.timeline.since(window_start).rfind(|tick| !tick.calm).filter(|_| !route.memory.is_failing()) {
        Some(disturbed) => requests.since(disturbed.time).route.gap_scv(),
        None => details.route.gap_scv(),
    }
}

/// Opens an incident if the new intervals show one, and keeps troubled ticks from being learned.
fn follow_failure(route: &mut Route, new: Option<&Latest>, now: Millis, tuning: &Tuning) {
    if let Some(latest) = new {
        route.timeline.mark_newest(latest.intervals[0].is_failing());
        let yardstick = yardstick!(route, now, tuning);
        let fallout = incident::follow(&mut route.memory.incident, latest, &yardstick);
        if let Some(time) = fallout.disturbed_since {
            route.timeline.disturb_since(time);
        }
        if fallout.is_new_normal {
            route.memory.calm.forget_baseline();
        }
    }
    let yardstick = yardstick!(route, now, tuning);
    if let Some(time) = incident::follow_backends(&mut route.memory.incident, &yardstick) {
        route.timeline.disturb_since(time);
    }
}

fn count_replicas(
    Route { timeline, memory, ejections, .. }: &mut Route,
    has_new_data: bool,
    now: Millis,
    tuning: &Tuning,
) {
    if let Some(ready) = timeline.replicas().filter(|_| has_new_data) {
        // Each instance ejects the same backend for itself.
        let departures = std::mem::take(ejections) / timeline.serving_instances.max(1) as f64;
        memory.turnover.note(RollCall { time: now, ready, departures, ..RollCall::default() });
    }
    if !memory.is_failing() {
        let well_since = Some(now - tuning.window).filter(|&start| timeline.is_calm_since(start));
        let by_cluster = memory.watch.iter_mut().map(|watch| &mut watch.turnover);
        by_cluster.chain([&mut memory.turnover]).for_each(|turnover| turnover.settle(well_since));
    }
}

/// Returns the second-order statistics that it went by.
fn learn_baseline(
    route: &mut Route,
    gap_scv: Option<Estimate>,
    now: Millis,
    tuning: &Tuning,
) -> (Variability, Option<LatencyJitter>) {
    let stage = route.memory.incident.as_ref().map(|incident| incident.stage);
    let window = Window { now, tuning, profile: &route.profile, timeline: &route.timeline };
    let mut variability = if matches!(stage, None | Some(Stage::Recovering)) {
        route.variability.refresh(window, stage.is_some());
        route.variability.clone()
    } else {
        Variability::of(&route.timeline, |_| true)
    };
    variability.arrival_scv = gap_scv.or(variability.arrival_scv);
    let jitter = LatencyJitter::of(window);

    route.timeline.close_histograms(&mut route.service_timer.histograms, now, tuning);
    let window = Window { now, tuning, profile: &route.profile, timeline: &route.timeline };
    let arrival_scv = variability.arrival_scv.map(|scv| scv.value);
    route.memory.calm.learn(window, jitter, arrival_scv, &route.service_timer, stage.is_some());
    (variability, jitter)
}

fn pool_load(
    Route { profile, memory, .. }: &Route,
    reading: &Result<Reading, NoVerdict>,
    workers: Option<f64>,
    yardstick: &Yardstick<'_>,
) -> PoolLoad {
    let size_with =
        |workers: Option<f64>| profile.settings.capacity_rate.map(Size::CapacityRate).or(workers.map(Size::Workers));
    match reading {
        Ok(reading) => PoolLoad {
            arrival_rate: reading.shown.flow.attempt_rate(),
            rate_change: reading.rate_change,
            pressure: Pressure::of(&reading.latest, memory.incident.as_ref().map(|one| &one.course), yardstick),
            levels: Levels::of(yardstick.window),
            calm: memory.calm.load,
            is_partial: false,
            is_shared: profile.settings.pool.is_some(),
            size: size_with(workers),
            calm_size: size_with(memory.calm.workers),
        },
        Err(reason) => PoolLoad { size: size_with(workers), is_partial: reason.may_hide_load(), ..PoolLoad::default() },
    }
}
