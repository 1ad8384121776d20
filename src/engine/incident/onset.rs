//! When an incident opens, and which ticks it keeps from being learned.
//!
//! This runs on each route by itself, before its pool is added up and diagnosed.

use super::stage::{Incident, Stage};
use crate::engine::symptoms::{Course, FAILING_SHARE, Latest, Symptoms, Yardstick, backends, failing_in_bursts};
use crate::engine::window::{Flow, Tick, Window};
use crate::model::Millis;
use crate::model::time::{MINUTE, seconds};

/// A real queue does not stand for this long without overflowing or drawing retries, and few limits stay on for it.
const NEW_NORMAL_HOLD: Millis = 30 * MINUTE;

/// What the baseline must do about the latest intervals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fallout {
    /// The ticks after this time are not calm.
    pub disturbed_since: Option<Millis>,
    /// The route's speed has changed for good, so what was usual no longer is.
    pub is_new_normal: bool,
}

pub fn follow(open: &mut Option<Box<Incident>>, latest: &Latest, yardstick: &Yardstick<'_>) -> Fallout {
    let Window { now, tuning, profile, .. } = yardstick.window;
    *open = open.take().and_then(|incident| after_any_gap(incident, latest, yardstick.window));
    let has_new_speed = |incident: &mut Box<Incident>| {
        [incident.merely_slow, incident.too_good].iter().any(|one| tuning.has_held(one.length(now), NEW_NORMAL_HOLD))
    };
    if open.take_if(has_new_speed).is_some() {
        return Fallout { disturbed_since: None, is_new_normal: true };
    }

    let (is_failing, is_learnable) = (latest.is_failing(yardstick), latest.both(Symptoms::is_learnable));
    let is_chronic = |stage| {
        stage == Stage::Recovering
            && yardstick.baseline.is_some_and(|usual| usual.error_share >= FAILING_SHARE)
            && latest.both(|one| one.loses_no_more_than_usual(yardstick))
    };
    let mut onset = None;
    match open.as_ref().map(|incident| incident.stage) {
        None if is_failing || latest.is_stuck() || failing_in_bursts(yardstick).is_some() => {
            // The interval before the first bad one may hold the start of it.
            let calm_until = *onset.insert(latest.start - tuning.interval());
            *open = Some(Incident::new(Course::begin(latest.start, calm_until, yardstick)));
        }
        // Chronic errors keep an incident open for days. A storm on top of them must be measured from today's demand.
        Some(stage) if is_failing && is_learnable && (stage == Stage::Failing || is_chronic(stage)) => {
            *open = Some(Incident::new(Course::begin(latest.start, now, yardstick)));
        }
        _ => {}
    }

    let is_past_storm = open.as_ref().is_some_and(|incident| incident.stage != Stage::Failing);
    if let Some(incident) = open {
        let newest = &latest.intervals[0];
        incident.course.track(newest, yardstick, !is_past_storm);
        let is_quiet = !is_past_storm && !incident.course.is_amplified(newest, &profile.settings);
        incident.merely_slow.update(is_quiet && yardstick.baseline.is_some() && newest.is_tolerably_slow(), now);
        incident.too_good.update(newest.is_too_good, now);
    }
    let this_tick = (!is_learnable || is_past_storm).then_some(now - tuning.step);
    Fallout { disturbed_since: onset.or(this_tick), is_new_normal: false }
}

/// What is left of an incident that has not been judged for a whole window.
fn after_any_gap(mut incident: Box<Incident>, latest: &Latest, window: Window<'_>) -> Option<Box<Incident>> {
    if incident.course.updated >= window.start() {
        return Some(incident);
    }
    // No queue outlasts a window with no traffic. One that was merely unseen may have, but must show its loop again.
    let gap = window.timeline.since(incident.course.updated).filter(|tick| tick.time < window.now);
    let gap: Flow = gap.map(Tick::flow).sum();
    let was_idle = gap.seconds >= seconds(window.tuning.window) && !incident.lacks_backends();
    if incident.stage.held_by().is_some() {
        incident.stage = Stage::Failing;
    }
    (!was_idle && !latest.both(Symptoms::is_clear)).then_some(incident)
}

/// Some gateways count nothing for a route with no healthy backend, so its failure shows in no interval.
/// Returns the time after which no tick is calm.
pub fn follow_backends(open: &mut Option<Box<Incident>>, yardstick: &Yardstick<'_>) -> Option<Millis> {
    let window = yardstick.window;
    let was_lacking = open.as_ref().is_some_and(|incident| incident.lacks_backends());
    if (was_lacking || window.timeline.no_replicas_since.is_some()) && backends::are_serving(window) {
        open.as_mut()?.no_backends.update(false, window.now);
        return None;
    }
    let since =
        window.timeline.no_replicas_since.filter(|&since| was_lacking || backends::has_demand(since, window))?;
    let calm_until = since - window.tuning.interval();
    open.get_or_insert_with(|| Incident::new(Course::begin(since, calm_until, yardstick))).note_no_backends(window);
    Some(calm_until)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Traffic, refused, served};

    #[test]
    fn the_second_failing_interval_opens_an_incident_and_disturbs_the_one_before_them() {
        let (mut traffic, mut open) = (Traffic::default(), None);
        traffic.run(20, served(20.0, 0.05));
        let well_until = traffic.now;
        let mut step = || {
            traffic.run(1, refused(20.0));
            let fallout = follow(&mut open, &Latest::read(&traffic.yardstick()).unwrap(), &traffic.yardstick());
            (open.as_ref().map(|incident| incident.course.since), fallout.disturbed_since)
        };
        assert_eq!(step(), (None, Some(well_until)));
        assert_eq!(step(), (Some(well_until), Some(well_until - 15_000)));
    }
}
