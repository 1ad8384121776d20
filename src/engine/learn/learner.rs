//! What a failure teaches, and how long each lesson is kept.

use super::knee;
use super::samples::Samples;
use super::scene::Scene;
use crate::engine::believe::{Fit, Size, TOO_STEADY_IF_LEARNED};
use crate::engine::diagnose::COPING_SHARE;
use crate::engine::symptoms::DEMAND_ERROR;
use crate::engine::tuning::LASTING_TIME;
use crate::engine::window::Window;
use crate::model::evidence::Loop;
use crate::model::time::HOUR;
use crate::model::{Finding, Learned, Lesson, Millis};

/// Deployments change, so a lesson that is not seen again is forgotten. Sizes change most often.
const LESSON_LIFETIME: Millis = 30 * 24 * HOUR;
const WORKERS_LIFETIME: Millis = 26 * HOUR;
/// A finding stands against one half as certain that agrees with it for this long.
const PRECEDENCE: Millis = HOUR;
/// A finding with a larger standard error is not worth having.
const MAX_ERROR: f64 = 0.2;

/// A wait that counts as a timeout is at least this many usual latencies.
const TIMEOUT_LATENCIES: f64 = 3.0;
/// Gateways time a wait to about this share.
const TIMEOUT_ERROR: f64 = 0.005;
/// Throughput is the capacity only if it is this far above the calm load. Otherwise the backend may still be slow.
const ABOVE_CALM_LOAD: f64 = 1.15;
/// Service drifts by about this share between a calm window and a storm.
const SERVICE_DRIFT: f64 = 0.02;

#[derive(Debug, Default)]
pub struct Learner {
    waits: Samples,
    rises: Samples,
    drains: Samples,
    /// The end of the last interval that was learned from, so that none is counted twice.
    learned_until: Millis,
    /// Those that the learned workers are of.
    replicas: Option<f64>,
}

impl Learner {
    /// A size that was learned follows the autoscaler. Call it while the route is well.
    pub fn rescale(&mut self, replicas: Option<f64>, learned: &mut Learned) {
        let Some(replicas) = replicas.filter(|&replicas| replicas >= 1.0) else { return };
        if let Some((before, workers)) = self.replicas.replace(replicas).zip(learned[Lesson::Workers].as_mut()) {
            workers.value *= replicas / before;
        }
    }

    pub fn learn(&mut self, scene: &Scene<'_>, learned: &mut Learned) {
        let Window { now, tuning, timeline, .. } = scene.window;
        if now - self.learned_until < tuning.interval().max(timeline.scrape_interval) {
            return;
        }
        self.learned_until = now;
        let is_sure_enough = |&(_, error): &(f64, f64)| error <= MAX_ERROR;
        let found = [
            self.timeout(scene).map(|found| (Lesson::ClientTimeout, found)),
            self.attempts(scene).filter(is_sure_enough).map(|found| (Lesson::ClientAttempts, found)),
            knee::workers(scene).filter(is_sure_enough).map(|found| (Lesson::Workers, found)),
            self.under_backlog(scene),
        ];
        for (lesson, (value, error)) in found.into_iter().flatten() {
            note(learned, lesson, Finding { value, error, time: now });
        }
        forget(scene, learned);
    }

    fn timeout(&mut self, scene: &Scene<'_>) -> Option<(f64, f64)> {
        let newest = &scene.reading.latest.intervals[0];
        let flow = newest.flow;
        // A few aborts at a time may be a mix of hang-ups and timeouts, so only those that agree are believed.
        let by_gauge =
            newest.wait_seconds.filter(|_| newest.standing_queue && flow.abandoned + flow.timed_out > flow.succeeded);
        let wait = flow.mean_expired_wait_seconds().or(by_gauge)?;
        let is_long = wait >= TIMEOUT_LATENCIES * scene.calm.baseline()?.latency_seconds?;
        let (timeout, error) = is_long.then(|| self.waits.add(wait))??;
        Some((timeout, error.hypot(TIMEOUT_ERROR)))
    }

    fn attempts(&mut self, scene: &Scene<'_>) -> Option<(f64, f64)> {
        let Some(storm) = scene.incident.filter(|one| matches!(one.stage.held_by(), Some(Loop::Retries { .. }))) else {
            self.rises = Samples::default();
            return None;
        };
        let flow = scene.reading.latest.intervals[0].flow;
        let is_demand_known = storm.course.since >= scene.window.ago(LASTING_TIME) && !storm.course.follows_lull;
        let demand_rate = storm.course.demand_rate.filter(|_| is_demand_known)?;
        let (rise, error) = self.rises.add(flow.attempt_rate() / flow.gateway_amplification() / demand_rate)?;
        Some((rise.round().max(1.0), error.hypot(DEMAND_ERROR).max((rise.round() / rise).ln().abs())))
    }

    fn under_backlog(&mut self, scene: &Scene<'_>) -> Option<(Lesson, (f64, f64))> {
        let held_by = scene.incident.and_then(|incident| incident.stage.held_by());
        let Some((held_by, drain)) = held_by.zip(scene.reading.latest.intervals[0].drain_rate) else {
            self.drains = Samples::default();
            return None;
        };
        let (drain, error) = self.drains.add(drain).filter(|_| !scene.pool.total.is_shared)?;
        if matches!(held_by, Loop::ColdCache { .. } | Loop::Ejection { .. }) {
            return None;
        }
        if let Loop::Contention { .. } = held_by {
            let capacity = scene.pool.capacity().filter(|capacity| capacity.error <= MAX_ERROR)?;
            return Some((Lesson::BacklogSlowdown, ((capacity.rate / drain).max(1.0), error.hypot(capacity.error))));
        }
        // A backend that is slower than its configured size may still be under the cause, or slowed by the backlog.
        if scene.pool.capacity().is_some_and(|capacity| drain < COPING_SHARE * capacity.rate) {
            return None;
        }
        let load = scene.calm.load.filter(|load| drain >= ABOVE_CALM_LOAD * load.rate)?;
        let fit = Fit::new(load, Size::CapacityRate(drain));
        // With one or two workers latency hardly tells how many, but the capacity is known well and worth keeping.
        let split_error = fit.service_error(Size::CapacityRate(drain));
        Some((Lesson::Workers, (fit.queue.workers, error.hypot(SERVICE_DRIFT).hypot(split_error))))
    }
}

fn forget(scene: &Scene<'_>, learned: &mut Learned) {
    for lesson in Lesson::ALL {
        let lifetime = if lesson == Lesson::Workers { WORKERS_LIFETIME } else { LESSON_LIFETIME };
        learned[lesson].take_if(|finding| scene.window.now - finding.time > lifetime);
    }
    learned[Lesson::Workers]
        .take_if(|workers| scene.pool.with_learned(*workers).steadiness(scene.reading.jitter) >= TOO_STEADY_IF_LEARNED);
}

fn note(learned: &mut Learned, lesson: Lesson, new: Finding) {
    let stands = |old: Finding| {
        let agrees = (old.value / new.value).ln().abs() <= old.error.hypot(new.error);
        2.0 * old.error < new.error && agrees && new.time - old.time < PRECEDENCE
    };
    if !learned[lesson].is_some_and(stands) {
        learned[lesson] = Some(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vague_finding_replaces_a_sure_one_only_if_it_disagrees_or_that_is_old() {
        let after = |value, error, time| {
            let mut learned = Learned::default();
            note(&mut learned, Lesson::Workers, Finding { value: 8.0, error: 0.02, time: 0 });
            note(&mut learned, Lesson::Workers, Finding { value, error, time });
            learned.value(Lesson::Workers).unwrap()
        };
        assert_eq!([after(8.5, 0.1, 0), after(8.5, 0.1, HOUR), after(4.0, 0.1, 0)], [8.0, 8.5, 4.0]);
    }
}
