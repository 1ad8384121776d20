//! How long attempts wait, and whether those that are given up were timeouts or hang-ups.
//!
//! A wait is timed where the gateway times it. Otherwise it is the backlog over the rate at which that is cleared, by
//! Little's law, and with neither it is `None`.

use super::yardstick::{FAILING_SHARE, LEARNABLE_SHARE, STANDING_MIN_SECONDS, Yardstick, standing_wait_seconds};
use crate::engine::window::Flow;
use crate::stats::significance::BEYOND_DOUBT_Z;

/// Clients that leave sooner than this many usual latencies are hanging up, not timing out. The more uneven the
/// latency, the higher in this range.
const HANG_UP_LATENCIES: (f64, f64) = (1.5, 8.0);
/// Unless it is configured, no timeout is taken to be shorter.
const LEAST_TIMEOUT_SECONDS: f64 = 0.05;
/// They are also timing out once they wait this share of a configured timeout.
const HANG_UP_TIMEOUT_SHARE: f64 = 0.5;
/// Extra requests in flight are a backlog, not new streams, only if latency has risen this much as well.
const BACKLOG_LATENCIES: f64 = 3.0;

/// Requests in flight beyond the usual, if they are more than chance puts in one reading of the gauge.
fn backlog(flow: &Flow, yardstick: &Yardstick<'_>) -> Option<f64> {
    // With no baseline, replies at their present speed account for this many. Those that are slow show in latency.
    let by_replies = || flow.per_second(flow.succeeded) * flow.mean_latency_seconds().unwrap_or(0.0);
    let usual = yardstick.baseline.map_or_else(by_replies, |baseline| baseline.in_flight);
    let extra = flow.per_second(flow.in_flight_seconds) - usual;
    (extra > BEYOND_DOUBT_Z * (usual + 1.0).sqrt()).then_some(extra)
}

/// Attempts that began and are not ending, where the gateway counts arrivals. They are lost as timeouts are.
pub fn hanging(flow: &Flow, yardstick: &Yardstick<'_>) -> f64 {
    let unfinished = flow.attempts - flow.ended();
    let is_overdue = |backlog: f64| match yardstick.usual_latency_seconds() {
        Some(usual) => backlog / flow.attempt_rate() >= standing_wait_seconds(usual),
        None => flow.ended() == 0.0,
    };
    if unfinished > flow.ended() && backlog(flow, yardstick).is_some_and(is_overdue) { unfinished } else { 0.0 }
}

pub fn expired_wait_seconds(flow: &Flow, yardstick: &Yardstick<'_>) -> Option<f64> {
    let expired_rate = flow.per_second(flow.timed_out + flow.abandoned);
    let has_gauge = yardstick.window.timeline.exports.in_flight && expired_rate > 0.0;
    let by_gauge = has_gauge.then(|| backlog(flow, yardstick).unwrap_or(0.0) / expired_rate);
    flow.mean_expired_wait_seconds().or(by_gauge)
}

/// Aborts of unknown age are taken for timeouts once they are half of what the backend is given.
pub fn aborts_are_timeouts(flow: &Flow, wait_seconds: Option<f64>, yardstick: &Yardstick<'_>) -> bool {
    let given = flow.ended() - flow.failed;
    let Some(wait_seconds) = wait_seconds else { return flow.abandoned >= given / 2.0 };
    // With no baseline, the replies may be a storm's survivors, which come just inside the timeout.
    let may_be_storm = yardstick.usual_latency_seconds().is_none() && flow.abandoned >= LEARNABLE_SHARE * given;
    let latency = yardstick.usual_latency_seconds().or(flow.mean_latency_seconds());
    // Behind a cache the mean is that of the hits. A client that waits at all sees E[X²] / E[X].
    let seen_by_waiters = || 1.0 + yardstick.window.timeline.histograms.scv().unwrap_or(0.0);
    let latencies = if may_be_storm { 1.0 } else { seen_by_waiters().clamp(HANG_UP_LATENCIES.0, HANG_UP_LATENCIES.1) };
    let by_latency = latency.map(|latency| (latencies * latency).max(LEAST_TIMEOUT_SECONDS));
    let by_timeout = yardstick.timeout_seconds.map(|timeout| HANG_UP_TIMEOUT_SHARE * timeout);
    wait_seconds >= by_timeout.into_iter().chain(by_latency).reduce(f64::min).unwrap_or(0.0)
}

/// How long a reply takes. A mean latency lags, and fast refusals dilute it, so a backlog is the better guide.
pub fn reply_wait_seconds(flow: &Flow, yardstick: &Yardstick<'_>) -> Option<f64> {
    let latency = flow.mean_latency_seconds();
    let is_slow = match (yardstick.usual_latency_seconds(), latency) {
        (Some(usual), Some(latency)) => latency >= BACKLOG_LATENCIES * usual,
        (None, Some(latency)) => latency >= STANDING_MIN_SECONDS,
        (_, None) => flow.attempts > flow.ended(),
    };
    let waiting = backlog(flow, yardstick).filter(|_| is_slow).unwrap_or(flow.per_second(flow.queued_seconds));
    // With nothing coming out, all that is known is that the wait is longer than this stretch.
    let by_backlog = (waiting > 0.0).then(|| waiting / flow.per_second(flow.succeeded.max(waiting.min(1.0))));
    latency.into_iter().chain(by_backlog).reduce(f64::max)
}

/// Whether replies that wait this long show a standing queue by themselves.
pub fn is_standing(wait_seconds: f64, flow: &Flow, yardstick: &Yardstick<'_>) -> bool {
    if let Some(usual) = yardstick.usual_latency_seconds() {
        return wait_seconds >= standing_wait_seconds(usual);
    }
    // With no baseline, slow may be normal. A queue in the gateway itself, or refusals beside it, are not.
    let is_abnormal = flow.queued_seconds > flow.in_flight_seconds / 2.0 || flow.failed >= FAILING_SHARE * flow.ended();
    is_abnormal && wait_seconds >= STANDING_MIN_SECONDS
}
