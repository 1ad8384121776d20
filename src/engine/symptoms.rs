//! What a stretch of traffic shows: how much of it is served, and whether the rest dies in a queue.
//!
//! Gateways differ in what they hide, so a queue is recognised in three ways: attempts that expire after a long wait;
//! successes slower than the client's timeout; or, where the gateway cannot see clients leave, a wait far above the
//! usual latency. In that last case, with no timeout configured, goodput is unknown.

use super::baseline::Usual;
use super::flow::{Flow, late_share_by_mean};
use super::service_timer::MIN_TIMED;
use super::timeline::Sight;
use crate::model::RouteProfile;
use crate::stats::chance_of_at_least;

/// A route is failing once this share of its attempts is lost. Less is the business of an error-budget alert.
pub const FAILING_SHARE: f64 = 0.10;
/// It stops failing below this share.
pub const CLEAR_SHARE: f64 = 0.05;
/// A route with chronic errors short of failing is clear within this much of its usual share.
const ERROR_MARGIN: f64 = 0.03;
/// Standard errors that count as beyond doubt, for a test made on every route at every step.
const DOUBT_Z: f64 = 3.0;
/// The same as a chance, for counts too small for a normal law.
const DOUBT_CHANCE: f64 = 0.00135;
/// Chronic errors up to this share still leave a period fit to learn from.
const LEARNABLE_ERROR_SHARE: f64 = 0.25;

/// Clients that leave sooner than this many usual latencies are hanging up, not timing out.
const HANG_UP_LATENCIES: f64 = 1.5;
/// The same, as a share of a configured timeout.
const HANG_UP_TIMEOUT_SHARE: f64 = 0.5;
/// Aborts of unknown age are taken to have waited in a queue above this share.
const UNTIMED_ABORT_SHARE: f64 = 0.5;
/// Below this share of the usual successes, clients that leave early are not being served either.
const STARVED_SHARE: f64 = 0.25;

/// A wait of this many usual latencies, and at least this long, is a standing queue. Few clients wait less.
pub const STANDING_LATENCIES: f64 = 10.0;
pub const STANDING_MIN_SECONDS: f64 = 0.5;
/// Replies this many times slower than usual are never taken for the route's new speed.
const FAR_SLOWER_LATENCIES: f64 = 50.0;
/// Nor are replies this slow, where the gateway cannot see clients leave. Many have by then.
pub const LONG_WAIT_SECONDS: f64 = 5.0;
/// A gateway's own answers are quick. Successes may be those below the first share of the usual latency, or below the
/// second if they are more than the backend can serve.
const INSTANT_LATENCY_SHARE: f64 = 0.1;
const QUICK_LATENCY_SHARE: f64 = 0.75;
/// Extra requests in flight are a backlog, not new streams, only if latency has risen this much as well.
const BACKLOG_LATENCIES: f64 = 3.0;

/// Late replies are lost if latency is this many times the usual or, with no usual, if this share of them is late.
const LATE_LATENCIES: f64 = 2.0;
const ALL_LATE_SHARE: f64 = 0.8;
/// Where the gateway would have seen the client leave, a late reply is far likelier to mean a wrong setting.
const LATE_LATENCIES_IF_ABORTS_SHOW: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub profile: &'a RouteProfile,
    pub sight: Sight,
    pub usual: Option<&'a Usual>,
    /// The configured timeout, unless the data has contradicted it.
    pub timeout_seconds: Option<f64>,
    /// The most that the backend can serve, while a failure gives cause to check successes against that.
    pub most_rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symptoms {
    pub flow: Flow,
    /// `None` where the gateway hides it.
    pub goodput_rate: Option<f64>,
    /// The share of ended attempts that are known to be lost.
    pub lost_share: f64,
    /// The share that waited and was lost, or may have been.
    pub queued_share: f64,
    /// How long those waited.
    pub wait_seconds: Option<f64>,
    /// Whether replies slower than the configured timeout were counted as lost.
    pub late_is_lost: bool,
    pub standing_queue: bool,
    /// Whether replies are far slower than usual, and no configured timeout says that clients wait so long.
    pub is_far_slower: bool,
    /// Whether the successes are too quick or too many to be the backend's, as a limit's 429s are among 4xx.
    pub is_too_good: bool,
    /// The lost share under which this route has stopped failing.
    clear_below: f64,
    /// Attempts per second that the backend gets through, wanted or not, where that shows.
    pub drain_rate: Option<f64>,
}

impl Symptoms {
    pub fn read(flow: Flow, context: Context<'_>) -> Self {
        let flow = Flow { timed_out: flow.timed_out + hanging(&flow, context), ..flow };
        let ended = flow.ended().max(f64::MIN_POSITIVE);
        let reply_wait = reply_wait_seconds(&flow, context);
        let timeout = context.timeout_seconds;
        let (late, in_doubt) = match (context.profile.hides_aborts, reply_wait, timeout) {
            (true, Some(wait), Some(timeout)) => {
                (flow.late.max(flow.succeeded * late_share_by_mean(wait, timeout)), false)
            }
            (true, Some(wait), None) => (0.0, is_standing(wait, &flow, context)),
            (.., Some(_)) => (flow.late, false),
            (.., None) => (0.0, false),
        };
        let late_is_lost = late > 0.0 && is_unusually_late(late, reply_wait, &flow, context);
        let late = if late_is_lost { late } else { 0.0 };
        let expired_wait = expired_wait_seconds(&flow, context);
        let (expired, unserved) = match aborts_are_timeouts(&flow, expired_wait, context) {
            true => (flow.timed_out + flow.abandoned, 0.0),
            false if is_starved(&flow, context) => (flow.timed_out, flow.abandoned),
            false if expired_wait.is_none() && are_unusually_many_aborts(&flow, context) => {
                (flow.timed_out, flow.abandoned)
            }
            false => (flow.timed_out, 0.0),
        };
        let doubtful = if in_doubt { flow.succeeded } else { late };
        let queued = expired + doubtful;
        // A full queue lets in only what the backend takes out, and refuses the rest at once.
        let queue_is_full = flow.failed >= FAILING_SHARE * ended;
        let drained =
            if doubtful > expired { Some(flow.succeeded) } else { queue_is_full.then_some(ended - flow.failed) };
        let standing_queue = in_doubt || holds_up(queued, &flow, context);
        let lost_share = (flow.failed + expired + unserved + late) / ended;
        Self {
            flow,
            goodput_rate: (!in_doubt || flow.succeeded == 0.0).then(|| flow.per_second(flow.succeeded - late)),
            lost_share,
            is_far_slower: is_far_slower(&flow, context),
            is_too_good: lost_share < FAILING_SHARE && !standing_queue && is_too_good(&flow, context),
            queued_share: queued / ended,
            wait_seconds: if doubtful > expired || in_doubt { reply_wait } else { expired_wait },
            clear_below: context
                .usual
                .map(|usual| usual.error_share)
                .filter(|&share| share < FAILING_SHARE)
                .map_or(CLEAR_SHARE, |share| (share + ERROR_MARGIN).clamp(CLEAR_SHARE, FAILING_SHARE)),
            late_is_lost,
            standing_queue,
            drain_rate: drained.filter(|_| standing_queue).map(|count| flow.per_second(count)),
        }
    }

    pub fn lost(&self) -> f64 {
        self.lost_share * self.flow.ended()
    }

    pub fn is_failing(&self) -> bool {
        self.lost_share >= FAILING_SHARE
    }

    pub fn is_surely_failing(&self) -> bool {
        self.is_failing()
            && chance_of_at_least(self.lost(), self.flow.ended(), FAILING_SHARE) <= DOUBT_CHANCE
            && self.lost() - self.flow.uncertain_failures >= CLEAR_SHARE * self.flow.ended()
    }

    pub fn is_clear(&self) -> bool {
        self.lost_share < self.clear_below && !self.standing_queue && !self.is_too_good
    }

    /// Whether nothing is wrong but slow replies: no errors, no aborts, and no queue in the gateway.
    pub fn is_merely_slow(&self) -> bool {
        self.standing_queue
            && self.flow.succeeded >= (1.0 - CLEAR_SHARE) * self.flow.ended()
            && self.flow.queued_seconds == 0.0
    }

    /// Whether such slow replies could be how the route is from now on.
    pub fn is_tolerably_slow(&self) -> bool {
        self.is_merely_slow() && !self.is_far_slower && self.wait_seconds.is_none_or(|wait| wait < LONG_WAIT_SECONDS)
    }

    pub fn is_learnable(&self) -> bool {
        self.lost_share < LEARNABLE_ERROR_SHARE
            && self.queued_share < CLEAR_SHARE
            && !(self.standing_queue || self.is_far_slower || self.is_too_good)
    }
}

fn is_far_slower(flow: &Flow, context: Context<'_>) -> bool {
    let usual = context.usual.and_then(|usual| usual.latency_seconds);
    let least = context.timeout_seconds.unwrap_or(STANDING_MIN_SECONDS);
    let threshold = usual.map(|usual| (FAR_SLOWER_LATENCIES * usual).max(least));
    flow.mean_latency_seconds().zip(threshold).is_some_and(|(latency, threshold)| latency >= threshold)
}

fn is_too_good(flow: &Flow, context: Context<'_>) -> bool {
    let Some((most_rate, usual)) = context.most_rate.zip(context.usual.and_then(|usual| usual.latency_seconds)) else {
        return false;
    };
    let most = most_rate * flow.seconds;
    let are_too_many = flow.succeeded > most + DOUBT_Z * most.sqrt();
    let least_share = if are_too_many { QUICK_LATENCY_SHARE } else { INSTANT_LATENCY_SHARE };
    // A few requests may all be cheap ones. Some gateways time failures too, which are given none of the time here.
    flow.timed >= MIN_TIMED && flow.latency_seconds / flow.timed.min(flow.succeeded) < least_share * usual
}

/// Where nothing shows how long they waited, only their number tells requests that got no answer from hang-ups.
fn are_unusually_many_aborts(flow: &Flow, context: Context<'_>) -> bool {
    let least_share = context.usual.map_or(LEARNABLE_ERROR_SHARE, |usual| usual.abort_share + FAILING_SHARE);
    flow.abandoned >= least_share * flow.ended()
}

/// Attempts that began and are not ending, where the gateway counts arrivals. They are lost as timeouts are.
fn hanging(flow: &Flow, context: Context<'_>) -> f64 {
    let unfinished = flow.attempts - flow.ended();
    let is_overdue = |backlog: f64| match context.usual.and_then(|usual| usual.latency_seconds) {
        Some(usual) => backlog / flow.attempt_rate() >= (STANDING_LATENCIES * usual).max(STANDING_MIN_SECONDS),
        None => flow.ended() == 0.0,
    };
    if unfinished > flow.ended() && backlog(flow, context).is_some_and(is_overdue) { unfinished } else { 0.0 }
}

/// Whether those that wait in vain are most of what the backend is given, and no mere trickle beside an outage.
fn holds_up(queued: f64, flow: &Flow, context: Context<'_>) -> bool {
    let given = (flow.ended() - flow.failed).max(context.usual.map_or(0.0, |usual| usual.recent_rate) * flow.seconds);
    queued > 0.0 && queued >= FAILING_SHARE * given
}

/// Replies that overrun the timeout at the route's usual speed say more about the setting than about the route.
fn is_unusually_late(late: f64, wait_seconds: Option<f64>, flow: &Flow, context: Context<'_>) -> bool {
    match (context.usual.and_then(|usual| usual.latency_seconds), wait_seconds) {
        (Some(usual), Some(wait)) => {
            wait >= usual * if context.profile.hides_aborts { LATE_LATENCIES } else { LATE_LATENCIES_IF_ABORTS_SHOW }
        }
        _ => late >= ALL_LATE_SHARE * flow.succeeded,
    }
}

/// The wait from which an abort is a timeout, going by latency.
fn patience_seconds(flow: &Flow, context: Context<'_>) -> Option<f64> {
    if let Some(usual) = context.usual.and_then(|usual| usual.latency_seconds) {
        return Some(HANG_UP_LATENCIES * usual);
    }
    // With no baseline, the replies may be a storm's survivors, which come just inside the timeout.
    let are_many = flow.abandoned >= LEARNABLE_ERROR_SHARE * (flow.ended() - flow.failed);
    flow.mean_latency_seconds().map(|latency| if are_many { latency } else { HANG_UP_LATENCIES * latency })
}

/// Requests in flight beyond the usual, if they are more than chance puts in one reading of the gauge.
fn backlog(flow: &Flow, context: Context<'_>) -> Option<f64> {
    // With no history, replies at their present speed account for this many. Those that are slow show in latency.
    let by_replies = || flow.per_second(flow.succeeded) * flow.mean_latency_seconds().unwrap_or(0.0);
    let usual = context.usual.map_or_else(by_replies, |usual| usual.in_flight);
    let extra = flow.per_second(flow.in_flight_seconds) - usual;
    (extra > DOUBT_Z * (usual + 1.0).sqrt()).then_some(extra)
}

/// Timed where the gateway times it, and otherwise by Little's law from the requests in flight.
fn expired_wait_seconds(flow: &Flow, context: Context<'_>) -> Option<f64> {
    let expired_rate = flow.per_second(flow.timed_out + flow.abandoned);
    let by_gauge =
        (context.sight.in_flight && expired_rate > 0.0).then(|| backlog(flow, context).unwrap_or(0.0) / expired_rate);
    flow.mean_expired_wait_seconds().or(by_gauge)
}

fn aborts_are_timeouts(flow: &Flow, wait_seconds: Option<f64>, context: Context<'_>) -> bool {
    let by_timeout = context.timeout_seconds.map(|timeout| HANG_UP_TIMEOUT_SHARE * timeout);
    let by_latency = patience_seconds(flow, context);
    match (wait_seconds, by_timeout.into_iter().chain(by_latency).reduce(f64::min)) {
        (Some(wait), patience) => wait >= patience.unwrap_or(0.0),
        (None, _) => flow.abandoned >= UNTIMED_ABORT_SHARE * (flow.ended() - flow.failed),
    }
}

fn is_starved(flow: &Flow, context: Context<'_>) -> bool {
    let expected = context.usual.map_or(flow.abandoned, |usual| flow.abandoned.min(usual.low_rate * flow.seconds));
    flow.succeeded < STARVED_SHARE * expected
}

/// How long a reply takes. A mean latency lags, and fast refusals dilute it, so a backlog is the better guide.
fn reply_wait_seconds(flow: &Flow, context: Context<'_>) -> Option<f64> {
    let latency = flow.mean_latency_seconds();
    let slow = match (context.usual.and_then(|usual| usual.latency_seconds), latency) {
        (Some(usual), Some(latency)) => latency >= BACKLOG_LATENCIES * usual,
        (None, Some(latency)) => latency >= STANDING_MIN_SECONDS,
        (_, None) => flow.attempts > flow.ended(),
    };
    let waiting = backlog(flow, context).filter(|_| slow).unwrap_or(flow.per_second(flow.queued_seconds));
    // With nothing coming out, all that is known is that the wait is longer than this stretch.
    let by_backlog = (waiting > 0.0).then(|| waiting / flow.per_second(flow.succeeded.max(waiting.min(1.0))));
    latency.into_iter().chain(by_backlog).reduce(f64::max)
}

fn is_standing(wait_seconds: f64, flow: &Flow, context: Context<'_>) -> bool {
    let far_above_usual = match context.usual.and_then(|usual| usual.latency_seconds) {
        Some(usual) => wait_seconds >= STANDING_LATENCIES * usual,
        // With no history, slow may be normal. A queue in the gateway itself, or refusals beside it, are not.
        None => flow.queued_seconds > flow.in_flight_seconds / 2.0 || flow.failed >= FAILING_SHARE * flow.ended(),
    };
    far_above_usual && wait_seconds >= STANDING_MIN_SECONDS
}
