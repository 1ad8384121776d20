//! A route that has demand and no healthy backend.
//!
//! Some gateways count nothing for such a route, so it looks like one that was scaled to zero on purpose. The order
//! tells them apart: in an outage the backends go while requests are still coming.

use crate::engine::window::{Flow, Tick, Window};
use crate::model::Millis;
use crate::model::time::{MINUTE, seconds};

/// Health checks take up to this long to notice, and nothing may be counted meanwhile. Autoscalers wait longer.
const DETECTION_DELAY: Millis = MINUTE;
/// A silence in which this many requests were due comes by chance once in 150 times.
const DUE_REQUESTS: f64 = 5.0;

/// A gateway may try backends that it calls unhealthy, or answer by itself, so any success counts too.
pub fn are_serving(Window { now, tuning, timeline, .. }: Window<'_>) -> bool {
    timeline.replicas() > Some(0.0)
        || timeline.flow_since(now - 2 * tuning.interval().max(timeline.scrape_interval)).succeeded > 0.0
}

/// Whether attempts have failed since, or were still coming when the backends went and more have been due.
pub fn has_demand(since: Millis, Window { now, tuning, timeline, .. }: Window<'_>) -> bool {
    let after = timeline.flow_since(since);
    if after.ended() - after.succeeded >= DUE_REQUESTS {
        return true;
    }
    let Some(last_request) =
        timeline.ticks.iter().rfind(|tick| tick.time <= since && tick.flow().attempts > 0.0).map(|tick| tick.time)
    else {
        return false;
    };
    let before = timeline.since(last_request - tuning.window).take_while(|tick| tick.time <= last_request);
    let rate = before.map(Tick::flow).sum::<Flow>().attempt_rate();
    // One that has served since has no need of backends.
    after.succeeded == 0.0
        && since - last_request <= tuning.paced(DETECTION_DELAY).max(2 * timeline.scrape_interval)
        && rate * seconds(now - last_request) >= DUE_REQUESTS
}
