//! What a stretch of traffic shows: how much of it is served, and whether the rest dies in a queue.
//!
//! Gateways differ in what they hide, so a queue is recognised in three ways: attempts that expire after a long wait;
//! successes slower than the client's timeout; or, where the gateway cannot see clients leave, a wait far above the
//! usual latency. In that last case, with no timeout configured, goodput is unknown.

use super::waits;
use super::yardstick::{CLEAR_SHARE, FAILING_SHARE, LEARNABLE_SHARE, STANDING_MIN_SECONDS, STARVED_SHARE, Yardstick};
use crate::engine::baseline::LONG_WAIT_SECONDS;
use crate::engine::window::{Flow, late_share_by_mean};
use crate::model::evidence::Doubt;
use crate::stats::significance::{BEYOND_DOUBT_CHANCE, BEYOND_DOUBT_Z, MIN_COUNT, chance_of_at_least};

/// A route with chronic errors short of failing is clear within this much of its usual share.
const ERROR_MARGIN: f64 = 0.03;
/// Replies this many times slower than usual are never taken for the route's new speed.
const FAR_SLOWER_LATENCIES: f64 = 50.0;
/// A gateway's own answers are quick. Successes may be those below the first share of the usual latency, or below the
/// second if they are more than the backend can serve.
const INSTANT_LATENCY_SHARE: f64 = 0.1;
const QUICK_LATENCY_SHARE: f64 = 0.75;

/// The trickle that a full queue lets in is at least this share of the usual load. Fewer timeouts are stray ones.
const TRICKLE_SHARE: f64 = 0.005;

/// Late replies are lost if latency is this many times the usual or, with no usual, if this share of them is late.
const LATE_LATENCIES: f64 = 2.0;
const ALL_LATE_SHARE: f64 = 0.8;
/// Where the gateway would have seen the client leave, a late reply is far likelier to mean a wrong setting.
const LATE_LATENCIES_IF_ABORTS_SHOW: f64 = 5.0;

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
    /// Whether a trickle waits in vain while the rest is refused: a full queue, or stray timeouts beside an outage.
    pub is_choked: bool,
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
    pub fn read(flow: Flow, yardstick: &Yardstick<'_>) -> Self {
        let hanging = waits::hanging(&flow, yardstick);
        let flow = Flow { timed_out: flow.timed_out + hanging, ..flow };
        let ended = flow.ended().max(f64::MIN_POSITIVE);

        let reply_wait = waits::reply_wait_seconds(&flow, yardstick);
        let hidden_wait = reply_wait.filter(|_| yardstick.hides_aborts());
        let late = late_replies(&flow, reply_wait, yardstick);
        let is_goodput_hidden = yardstick.timeout_seconds.is_none()
            && hidden_wait.is_some_and(|wait| waits::is_standing(wait, &flow, yardstick));
        let slow_replies = if is_goodput_hidden { flow.succeeded } else { late };

        let expired_wait = waits::expired_wait_seconds(&flow, yardstick);
        let (expired, unserved) = match waits::aborts_are_timeouts(&flow, expired_wait, yardstick) {
            true => (flow.timed_out + flow.abandoned, 0.0),
            false if aborts_are_losses(&flow, expired_wait, yardstick) => (flow.timed_out, flow.abandoned),
            false => (flow.timed_out, 0.0),
        };

        let queued = expired + slow_replies;
        let standing_queue = is_goodput_hidden || holds_up(queued, &flow, yardstick);
        // A full queue lets in only what the backend takes out, and refuses the rest at once.
        let is_queue_full = flow.failed >= FAILING_SHARE * ended;
        let drained = if slow_replies > expired {
            Some(flow.succeeded)
        } else {
            is_queue_full.then_some((ended - flow.failed - hanging).max(0.0))
        };
        let lost_share = (flow.failed + expired + unserved + late) / ended;
        let chronic_share = yardstick.baseline.map(|usual| usual.error_share).filter(|&share| share < FAILING_SHARE);
        Self {
            flow,
            goodput_rate: (!is_goodput_hidden || flow.succeeded == 0.0).then(|| flow.per_second(flow.succeeded - late)),
            lost_share,
            queued_share: queued / ended,
            wait_seconds: if slow_replies > expired || is_goodput_hidden { reply_wait } else { expired_wait },
            late_is_lost: late > 0.0,
            standing_queue,
            is_choked: is_queue_full && !standing_queue && queued > TRICKLE_SHARE * usual_count(&flow, yardstick),
            is_far_slower: is_far_slower(&flow, yardstick),
            is_too_good: lost_share < FAILING_SHARE && !standing_queue && is_too_good(&flow, yardstick),
            clear_below: chronic_share
                .map_or(CLEAR_SHARE, |share| (share + ERROR_MARGIN).clamp(CLEAR_SHARE, FAILING_SHARE)),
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
            && chance_of_at_least(self.lost(), self.flow.ended(), FAILING_SHARE) <= BEYOND_DOUBT_CHANCE
            && self.lost() - self.flow.uncertain_failures >= CLEAR_SHARE * self.flow.ended()
    }

    pub fn loses_no_more_than_usual(&self, yardstick: &Yardstick<'_>) -> bool {
        yardstick.baseline.is_some_and(|baseline| self.lost_share < baseline.error_share + ERROR_MARGIN)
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
        self.lost_share < LEARNABLE_SHARE
            && self.queued_share < CLEAR_SHARE
            && !(self.standing_queue || self.is_far_slower || self.is_too_good)
    }
}

/// Fewer outcomes than a clear route may lose cannot put its goodput far out.
pub fn unseen_outcomes(share: f64) -> Option<Doubt> {
    (share > CLEAR_SHARE).then_some(Doubt::OutcomesUnseen { share, most_share: CLEAR_SHARE })
}

/// Successes that overran the timeout. At the route's usual speed they say more about the setting than about the
/// route, and are not counted.
fn late_replies(flow: &Flow, wait_seconds: Option<f64>, yardstick: &Yardstick<'_>) -> f64 {
    let Some(timeout) = yardstick.timeout_seconds else { return 0.0 };
    let by_wait = wait_seconds.filter(|_| yardstick.hides_aborts()).map(|wait| late_share_by_mean(wait, timeout));
    let late = flow.late.max(flow.succeeded * by_wait.unwrap_or(0.0));
    let least_latencies = if yardstick.hides_aborts() { LATE_LATENCIES } else { LATE_LATENCIES_IF_ABORTS_SHOW };
    let is_unusual = match yardstick.usual_latency_seconds().zip(wait_seconds) {
        Some((usual, wait)) => wait >= usual * least_latencies,
        None => late >= ALL_LATE_SHARE * flow.succeeded,
    };
    if is_unusual { late } else { 0.0 }
}

/// Clients that leave early are lost all the same if next to nobody is served. And where nothing shows how long they
/// waited, only their number tells requests that got no answer from hang-ups.
fn aborts_are_losses(flow: &Flow, wait_seconds: Option<f64>, yardstick: &Yardstick<'_>) -> bool {
    let expected = yardstick.baseline.map_or(flow.abandoned, |usual| flow.abandoned.min(usual.low_rate * flow.seconds));
    let unusual_share = yardstick.baseline.map_or(LEARNABLE_SHARE, |usual| usual.abort_share + FAILING_SHARE);
    flow.succeeded < STARVED_SHARE * expected
        || (wait_seconds.is_none() && flow.abandoned >= unusual_share * flow.ended())
}

/// Whether those that wait in vain are much of what the backend is given, and no mere trickle beside an outage.
fn holds_up(queued: f64, flow: &Flow, yardstick: &Yardstick<'_>) -> bool {
    queued > 0.0 && queued >= FAILING_SHARE * (flow.ended() - flow.failed).max(usual_count(flow, yardstick))
}

fn usual_count(flow: &Flow, yardstick: &Yardstick<'_>) -> f64 {
    yardstick.baseline.map_or(0.0, |usual| usual.recent_rate) * flow.seconds
}

fn is_far_slower(flow: &Flow, yardstick: &Yardstick<'_>) -> bool {
    let least = yardstick.timeout_seconds.unwrap_or(STANDING_MIN_SECONDS);
    let threshold = yardstick.usual_latency_seconds().map(|usual| (FAR_SLOWER_LATENCIES * usual).max(least));
    flow.mean_latency_seconds().zip(threshold).is_some_and(|(latency, threshold)| latency >= threshold)
}

fn is_too_good(flow: &Flow, yardstick: &Yardstick<'_>) -> bool {
    let Some((most_rate, usual)) = yardstick.most_rate.zip(yardstick.usual_latency_seconds()) else { return false };
    let most = most_rate * flow.seconds;
    let are_too_many = flow.succeeded > most + BEYOND_DOUBT_Z * most.sqrt();
    let least_share = if are_too_many { QUICK_LATENCY_SHARE } else { INSTANT_LATENCY_SHARE };
    // A few requests may all be cheap ones. Some gateways time failures too, which are given none of the time here.
    flow.timed >= MIN_COUNT && flow.latency_seconds / flow.timed.min(flow.succeeded) < least_share * usual
}

#[cfg(test)]
mod tests {
    use crate::engine::fixture::{Traffic, abandoned, refused, served};

    #[test]
    fn aborts_are_lost_after_a_long_wait_but_not_after_a_short_one() {
        let traffic = Traffic::default();
        let after = |wait| traffic.symptoms(served(10.0, 0.05).beside(&abandoned(10.0, wait)));
        assert_eq!((after(1.0).lost_share, after(1.0).standing_queue), (0.5, true));
        assert_eq!((after(0.02).lost_share, after(0.02).standing_queue), (0.0, false));
    }

    #[test]
    fn aborts_at_a_timeout_that_is_close_to_the_usual_latency_are_lost_too() {
        let (mut traffic, flow) = (Traffic::default(), served(10.0, 0.05).beside(&abandoned(10.0, 0.07)));
        assert_eq!(traffic.symptoms(flow).lost_share, 0.0);
        traffic.profile.settings.client_timeout_seconds = Some(0.07);
        assert_eq!(traffic.symptoms(flow).lost_share, 0.5);
    }

    #[test]
    fn a_full_queue_shows_how_fast_it_drains() {
        let traffic = Traffic::default();
        assert_eq!(traffic.symptoms(abandoned(30.0, 1.0).beside(&refused(50.0))).drain_rate, Some(30.0));
        assert_eq!(traffic.symptoms(abandoned(80.0, 1.0)).drain_rate, None);
    }

    #[test]
    fn where_aborts_are_hidden_slow_replies_leave_goodput_unknown_unless_the_timeout_is_given() {
        let mut traffic = Traffic::default();
        traffic.profile.hides_aborts = true;
        assert_eq!(traffic.symptoms(served(20.0, 3.0)).goodput_rate, None);
        traffic.profile.settings.client_timeout_seconds = Some(1.0);
        assert_eq!(traffic.symptoms(served(20.0, 3.0)).goodput_rate, Some(0.0));
    }
}
