//! A route that has demand and no healthy backend.
//!
//! Some gateways count nothing for such a route, so it looks like one that was scaled to zero on purpose. The order
//! tells them apart: in an outage the backends go while requests are still coming.

use super::timeline::Timeline;
use super::tuning::Tuning;
use crate::model::time::{MINUTE, seconds};
use crate::model::{Evidence, Millis};

/// Health checks take up to this long to notice, and nothing may be counted meanwhile. Autoscalers wait longer.
const DETECTION_DELAY: Millis = MINUTE;
/// A silence in which this many requests were due comes by chance once in 150 times.
const DUE_REQUESTS: f64 = 5.0;

/// A gateway may try backends that it calls unhealthy, or answer by itself, so any success counts too.
pub fn are_serving(now: Millis, timeline: &Timeline, tuning: &Tuning) -> bool {
    timeline.replicas() > Some(0.0)
        || timeline.flow_since(now - 2 * tuning.beat().max(timeline.scrape_interval)).succeeded > 0.0
}

/// Whether attempts have failed since, or were still coming when the backends went and more have been due.
pub fn has_demand(since: Millis, now: Millis, timeline: &Timeline, tuning: &Tuning) -> bool {
    let after = timeline.flow_since(since);
    if after.ended() - after.succeeded >= DUE_REQUESTS {
        return true;
    }
    let Some(last_request) = timeline.ticks.iter().rfind(|tick| tick.flow().attempts > 0.0).map(|tick| tick.time)
    else {
        return false;
    };
    let before = timeline.since(last_request - tuning.window).take_while(|tick| tick.time <= last_request);
    let rate = before.map(|tick| tick.flow()).sum::<super::flow::Flow>().attempt_rate();
    // One that has served since has no need of backends.
    after.succeeded == 0.0
        && since - last_request <= tuning.paced(DETECTION_DELAY).max(2 * timeline.scrape_interval)
        && rate * seconds(now - last_request) >= DUE_REQUESTS
}

pub fn evidence() -> Evidence {
    let sentence =
        "The gateway has no healthy backend for this route, so every request fails, whether or not it counts them.";
    Evidence::stated("no_healthy_backends", sentence)
}
