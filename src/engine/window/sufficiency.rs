//! Whether a window holds enough fresh data for a verdict.

use super::current::Window;
use super::timeline::MIN_ATTEMPTS_PER_INTERVAL;
use crate::engine::tuning::Tuning;
use crate::model::Millis;
use crate::model::evidence::NoVerdict;
use crate::model::time::{MINUTE, seconds};
use crate::stats::significance::MIN_COUNT;

/// Data is stale after this many scrape intervals, which allows for one restart or two lost scrapes, and never sooner
/// than this, which allows for a store that is a little behind.
const STALE_AFTER_INTERVALS: f64 = 3.5;
const STALE_AFTER_AT_LEAST: Millis = MINUTE;
/// With less of the traffic in sight, the rest could be in any state.
const MIN_COVERAGE: f64 = 0.25;
/// So few requests do not end a silence. A verdict on them would rest on the traffic from before it.
const STRAY_REQUESTS: f64 = 2.0;
/// With this many ticks, it is requests that are lacking and not scrapes.
const MIN_TICKS: usize = 8;

pub fn stale_after(scrape_interval: Millis, tuning: &Tuning) -> Millis {
    ((STALE_AFTER_INTERVALS * scrape_interval as f64) as Millis)
        .max(tuning.paced(STALE_AFTER_AT_LEAST))
        .max(2 * tuning.step)
}

/// Why the data allows no verdict, if it does not.
pub fn insufficiency(window: Window<'_>) -> Option<NoVerdict> {
    let Window { now, tuning, timeline, .. } = window;
    let Some(seen) = timeline.seen else { return Some(NoVerdict::OneScrape) };
    let (age_seconds, limit_seconds) =
        (seconds(now - seen.end), seconds(stale_after(timeline.scrape_interval, tuning)));
    if age_seconds > limit_seconds {
        return Some(NoVerdict::Stale { age_seconds, limit_seconds });
    }
    if timeline.coverage < MIN_COVERAGE {
        return Some(NoVerdict::LowCoverage { coverage: timeline.coverage, least: MIN_COVERAGE });
    }
    let (known_seconds, needed_seconds) = (seconds(now - seen.start), seconds(tuning.warm_up()));
    if known_seconds < needed_seconds {
        return Some(NoVerdict::WarmingUp { known_seconds, needed_seconds });
    }
    let reason = no_traffic(window)?;
    Some(if timeline.replicas() == Some(0.0) { NoVerdict::NoBackends(Box::new(reason)) } else { reason })
}

fn no_traffic(window: Window<'_>) -> Option<NoVerdict> {
    let (flow, timeline) = (window.flow(), window.timeline);
    if flow.attempts + flow.ended() == 0.0 {
        return Some(NoVerdict::Idle { seconds: flow.seconds });
    }
    if !timeline.exports.outcomes {
        return Some(NoVerdict::NoOutcomes);
    }
    let mut count = 0.0;
    let silent = timeline.ticks.iter().rev().take_while(|tick| {
        count += tick.flow().attempts.max(tick.flow().ended());
        count <= STRAY_REQUESTS
    });
    let silent_seconds: f64 = silent.map(|tick| tick.flow().seconds).sum();
    let earlier_rate = flow.attempts / (flow.seconds - silent_seconds);
    let was_busy = silent_seconds < flow.seconds && flow.attempts > STRAY_REQUESTS;
    let is_no_accident =
        silent_seconds >= seconds(2 * window.tuning.interval()) && earlier_rate * silent_seconds >= MIN_COUNT;
    (was_busy && is_no_accident).then_some(NoVerdict::TrafficStopped { silent_seconds, earlier_rate })
}

/// Why the window does not hold two intervals.
pub fn too_little(window: Window<'_>) -> NoVerdict {
    let (flow, least) = (window.flow(), 2.0 * MIN_ATTEMPTS_PER_INTERVAL);
    if flow.attempts >= 2.0 * least && window.timeline.since(window.start()).count() < MIN_TICKS {
        let [interval_seconds, window_seconds] = [window.timeline.scrape_interval, window.tuning.window].map(seconds);
        return NoVerdict::TooFewScrapes { interval_seconds, window_seconds };
    }
    NoVerdict::TooFewRequests { count: flow.attempts, least, seconds: flow.seconds }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Traffic, served};

    #[test]
    fn a_verdict_needs_four_minutes_of_traffic_that_is_still_coming() {
        let mut traffic = Traffic::default();
        traffic.run(15, served(20.0, 0.05));
        assert!(matches!(insufficiency(traffic.window()), Some(NoVerdict::WarmingUp { known_seconds: 225.0, .. })));
        traffic.run(1, served(20.0, 0.05));
        assert_eq!(insufficiency(traffic.window()), None);
        traffic.run(2, served(0.0, 0.0));
        let stopped = NoVerdict::TrafficStopped { silent_seconds: 30.0, earlier_rate: 20.0 };
        assert_eq!(insufficiency(traffic.window()), Some(stopped));
        let later = Window { now: traffic.window().now + 2 * MINUTE, ..traffic.window() };
        assert_eq!(insufficiency(later), Some(NoVerdict::Stale { age_seconds: 120.0, limit_seconds: 60.0 }));
    }
}
