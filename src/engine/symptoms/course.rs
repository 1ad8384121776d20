//! How a failure has gone since its onset: the demand under it, its peak, and how the backend has kept up.
//!
//! Retries are not labelled, so fresh demand is carried forward from before the failure. Amplification is attempts
//! over that demand, within what the clients and the gateway are known to make. With no good period it is `None`.

use super::losses::Symptoms;
use super::yardstick::Yardstick;
use crate::engine::baseline::Baseline;
use crate::engine::streak::Streak;
use crate::engine::tuning::SETTLING_TIME;
use crate::engine::window::Window;
use crate::model::time::{MINUTE, seconds};
use crate::model::{Millis, RouteSettings};

/// Goodput has collapsed below this share of both fresh demand and attempts.
pub const COLLAPSED_SHARE: f64 = 0.5;
/// A baseline gives the demand during a failure to about this share.
pub const DEMAND_ERROR: f64 = 0.06;

/// Attempts per fresh request that count as retries. Two attempts give 2; the margin is for an unsure baseline.
const AMPLIFIED: f64 = 1.6;
/// The same where retries are known to exist, from the configuration or the gateway's own count.
const AMPLIFIED_IF_KNOWN: f64 = 1.3;
/// With this share of attempts lost, next to no client gets through before its last.
const ALL_LOST_SHARE: f64 = 0.95;
/// Retries multiply attempts at once. What grows later, and no faster than this, is demand.
const DEMAND_GROWTH_PER_MINUTE: f64 = 0.2;

/// A route is as good as idle below this share of its usual rate, and in a lull below this share of its best.
const IDLE_SHARE: f64 = 0.1;
const LULL_SHARE: f64 = 0.5;
/// Few clients make more attempts. A larger rise from a lull is the route's busier demand coming back.
const MOST_ATTEMPTS: f64 = 10.0;

/// A surge is this far above the best load served before, and has passed once it is this close to the usual load.
const SURGE_FACTOR: f64 = 1.3;
const USUAL_LOAD_FACTOR: f64 = 1.2;

#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    pub since: Millis,
    pub updated: Millis,
    /// Fresh requests per second.
    pub demand_rate: Option<f64>,
    /// Whether that is only the most that the route has served, as the failure follows a lull.
    pub follows_lull: bool,
    /// When a queue last stood. Someone may have set a limit against it since.
    pub queued_at: Option<Millis>,
    pub peak_rate: f64,
    pub lowest_drain_rate: Option<f64>,
    /// Attempts let in beyond the usual, which bounds the backlog where no gauge shows it.
    pub excess_attempts: f64,
    pub surge_passed: Streak,
    /// Whether signals have shown the backend waiting for something.
    pub has_idled: bool,
    was_onset_seen: bool,
}

impl Course {
    /// For a failure that began at `since`, and cannot have touched the ticks up to `calm_until`.
    pub fn begin(since: Millis, calm_until: Millis, yardstick: &Yardstick<'_>) -> Self {
        let demand_rate = yardstick.baseline.and_then(|baseline| demand_rate(yardstick.window, baseline, calm_until));
        Self { since, updated: since, demand_rate, was_onset_seen: yardstick.baseline.is_some(), ..Self::default() }
    }

    /// Attempts per fresh request, no more than the clients and the gateway can make between them.
    pub fn amplification(&self, symptoms: &Symptoms, settings: &RouteSettings) -> Option<f64> {
        let by_gateway = symptoms.flow.gateway_amplification();
        let most = settings.client_attempts.map_or(f64::MAX, |attempts| attempts * by_gateway);
        let by_rise = self.demand_rate.map(|demand| (symptoms.flow.attempt_rate() / demand).min(most).max(by_gateway));
        // With no earlier demand to go by, clients whose every attempt fails are known to use them all.
        let by_policy =
            settings.client_attempts.filter(|&attempts| attempts == 1.0 || symptoms.lost_share >= ALL_LOST_SHARE);
        by_rise.or(by_policy.map(|_| most)).or((by_gateway > 1.0).then_some(by_gateway))
    }

    /// The least amplification that counts as retries.
    pub fn least_amplification(symptoms: &Symptoms, settings: &RouteSettings) -> f64 {
        let known = settings.client_attempts.is_some() || symptoms.flow.gateway_amplification() >= AMPLIFIED_IF_KNOWN;
        if known { AMPLIFIED_IF_KNOWN } else { AMPLIFIED }
    }

    pub fn is_amplified(&self, symptoms: &Symptoms, settings: &RouteSettings) -> bool {
        self.amplification(symptoms, settings) >= Some(Self::least_amplification(symptoms, settings))
    }

    pub fn has_queued_lately(&self, window: Window<'_>) -> bool {
        self.queued_at > Some(window.start())
    }

    pub fn has_collapsed(&self, symptoms: &Symptoms) -> bool {
        self.goodput_is_below(COLLAPSED_SHARE, symptoms)
    }

    pub fn goodput_is_below(&self, share: f64, symptoms: &Symptoms) -> bool {
        let asked = self.demand_rate.unwrap_or(f64::MAX).min(symptoms.flow.per_second(symptoms.flow.ended()));
        symptoms.goodput_rate.is_none_or(|goodput| goodput < share * asked)
    }

    /// How long attempts wait. Little's law gives any length once next to nothing comes out, but none has waited for
    /// longer than the failure has lasted.
    pub fn wait_seconds(&self, symptoms: &Symptoms, now: Millis) -> Option<f64> {
        let longest = if self.was_onset_seen { seconds(now - self.since) } else { f64::MAX };
        let timed = symptoms.flow.mean_latency_seconds().into_iter().chain(symptoms.flow.mean_expired_wait_seconds());
        symptoms.wait_seconds.map(|wait| wait.min(timed.fold(longest, f64::max)))
    }

    /// Takes in the newest interval. Once a loop has been named, no rise is taken for demand any more.
    pub fn track(&mut self, newest: &Symptoms, yardstick: &Yardstick<'_>, may_demand_grow: bool) {
        let Window { now, tuning, profile, .. } = yardstick.window;
        let elapsed = (now - std::mem::replace(&mut self.updated, now)).min(tuning.window);
        let rate = newest.flow.attempt_rate();
        let has_queue = newest.standing_queue || (newest.is_choked && self.has_queued_lately(yardstick.window));
        self.queued_at = has_queue.then_some(now).or(self.queued_at);
        self.lowest_drain_rate = self.lowest_drain_rate.into_iter().chain(newest.drain_rate).reduce(f64::min);
        let Some(baseline) = yardstick.baseline else { return self.peak_rate = self.peak_rate.max(rate) };

        self.allow_for_lull(rate, baseline.peak_rate);
        if may_demand_grow
            && self.since < yardstick.window.ago(SETTLING_TIME)
            && !self.is_amplified(newest, &profile.settings)
        {
            let growth = 1.0 + DEMAND_GROWTH_PER_MINUTE * elapsed as f64 / tuning.paced(MINUTE) as f64;
            self.demand_rate = self.demand_rate.map(|demand| rate.clamp(demand, demand * growth));
        }
        self.peak_rate = self.peak_rate.max(rate - self.catch_up_rate(newest, yardstick.window, baseline));
        self.excess_attempts += (newest.flow.work_rate() - baseline.peak_rate).max(0.0) * seconds(elapsed);
        let has_surged = self.peak_rate >= SURGE_FACTOR * baseline.peak_rate;
        self.surge_passed.update(has_surged && rate <= USUAL_LOAD_FACTOR * baseline.rate, now);
    }

    fn allow_for_lull(&mut self, attempt_rate: f64, busiest_rate: f64) {
        let is_too_low = |demand: f64| attempt_rate > MOST_ATTEMPTS * demand;
        let was_in_lull =
            self.demand_rate.is_none_or(|demand| is_too_low(demand) && demand < LULL_SHARE * busiest_rate);
        if was_in_lull && !is_too_low(busiest_rate) {
            (self.demand_rate, self.follows_lull) = (Some(busiest_rate), true);
        }
        // Beyond what retries could make even of that, it is new demand.
        self.demand_rate.take_if(|demand| self.follows_lull && is_too_low(*demand));
    }

    /// Most counters move when a request ends. So counts dip as a backlog builds, and the bulge that follows is no surge.
    fn catch_up_rate(&self, newest: &Symptoms, window: Window<'_>, baseline: &Baseline) -> f64 {
        let since_onset = window.timeline.flow_since((self.since - window.tuning.interval()).max(window.start()));
        let expected = baseline.recent_rate * (since_onset.seconds - newest.flow.seconds).max(0.0);
        newest.flow.per_second((expected - (since_onset.attempts - newest.flow.attempts).max(0.0)).max(0.0))
    }
}

/// Fresh demand as it was up to `time`.
fn demand_rate(Window { tuning, timeline, .. }: Window<'_>, baseline: &Baseline, time: Millis) -> Option<f64> {
    let [window, just_before] = [tuning.window, 2 * tuning.interval()].map(|length| timeline.calm_flow(length, time));
    // The last few blocks before a route went idle say nothing of the traffic that wakes it.
    let was_idle = window.attempts < IDLE_SHARE * baseline.recent_rate * window.seconds;
    // Demand that rose before the failure is not retries. One deviation is taken off, as a maximum runs high.
    let risen_to = just_before.per_second(just_before.succeeded - just_before.succeeded.sqrt());
    (!was_idle).then_some(baseline.recent_rate.max(risen_to))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Traffic, abandoned, served};

    fn amplification_after(earlier_rate: f64, client_attempts: Option<f64>) -> Option<f64> {
        let mut traffic = Traffic::default();
        traffic.profile.settings.client_attempts = client_attempts;
        traffic.run(20, served(earlier_rate, 0.05));
        let (storm, yardstick) = (traffic.symptoms(abandoned(80.0, 1.0)), traffic.yardstick());
        let mut course = Course::begin(traffic.now, traffic.now, &yardstick);
        course.track(&storm, &yardstick, true);
        course.amplification(&storm, &traffic.profile.settings)
    }

    #[test]
    fn amplification_is_the_rise_over_earlier_demand_within_what_clients_can_make() {
        assert_eq!(amplification_after(20.0, None), Some(4.0));
        assert_eq!(amplification_after(20.0, Some(3.0)), Some(3.0));
        assert_eq!(amplification_after(0.0, None), Some(4.0), "after an idle spell, the baseline's");
        assert!(amplification_after(70.0, None) < Some(1.2), "demand that rose first is not retries");
    }
}
