//! The reasons for giving no verdict.

use super::timeline::Timeline;
use super::tuning::Tuning;
use crate::model::time::{MINUTE, seconds};
use crate::model::words::{duration, percent, rate};
use crate::model::{Evidence, Millis};

/// Data is stale after this many scrape intervals, which allows for one restart or two lost scrapes, and never sooner
/// than this, which allows for a store that is a little behind.
const STALE_AFTER_INTERVALS: f64 = 3.5;
const STALE_AFTER_AT_LEAST: Millis = MINUTE;
/// With less of the traffic in sight, the rest could be in any state.
const MIN_COVERAGE: f64 = 0.25;
/// Silence in which this many attempts were due is no accident.
const SILENCE_ATTEMPTS: f64 = 30.0;
/// Two beats' worth.
const MIN_ATTEMPTS: f64 = 20.0;
/// With this many ticks, it is requests that are lacking and not scrapes.
const MIN_TICKS: usize = 8;

pub const STALE: &str = "stale_data";
const TOO_MANY_SERIES: &str = "too_many_series";

pub fn stale_after(scrape_interval: Millis, tuning: &Tuning) -> Millis {
    ((STALE_AFTER_INTERVALS * scrape_interval as f64) as Millis)
        .max(tuning.paced(STALE_AFTER_AT_LEAST))
        .max(2 * tuning.step)
}

/// Whether a route that is unknown for this reason may be busy all the same.
pub fn hides_load(reason: &Evidence) -> bool {
    !matches!(reason.id, "idle" | "too_few_requests")
}

/// Whether the data is fresh and long enough, but too little is counted in it.
pub fn is_for_want_of_traffic(reason: &Evidence) -> bool {
    matches!(reason.id, "idle" | "too_few_requests" | "traffic_stopped" | "no_healthy_backends")
}

/// Whether it is the monitoring that has failed.
pub fn is_out_of_sight(reason: &Evidence) -> bool {
    matches!(reason.id, STALE | TOO_MANY_SERIES)
}

pub fn too_many_series() -> Evidence {
    let sentence = "It has more series than limits.series or the store allows, so only some can be read.";
    Evidence::stated(TOO_MANY_SERIES, sentence)
}

fn no_data() -> Evidence {
    Evidence::stated("warming_up", "Waiting for a second scrape.")
}

/// Why the data allows no verdict, if it does not.
pub fn reason(now: Millis, timeline: &Timeline, tuning: &Tuning) -> Option<Evidence> {
    let Some(seen) = timeline.seen else { return Some(no_data()) };
    let (age, limit) = (seconds(now - seen.end), seconds(stale_after(timeline.scrape_interval, tuning)));
    if age > limit {
        let sentence = format!("The newest sample is {} old. Check that the gateway is up and scraped.", duration(age));
        return Some(Evidence::compared(STALE, age, limit, sentence));
    }
    if timeline.coverage < MIN_COVERAGE {
        let sentence =
            format!("The instances that still report carried only {} of the traffic.", percent(timeline.coverage));
        return Some(Evidence::compared(STALE, timeline.coverage, MIN_COVERAGE, sentence));
    }
    let (known, needed) = (seconds(now - seen.start), seconds(tuning.warm_up()));
    if known < needed {
        let sentence = format!("There is {} of data, and a verdict needs {}.", duration(known), duration(needed));
        return Some(Evidence::compared("warming_up", known, needed, sentence));
    }
    let mut reason = no_traffic(now, timeline, tuning)?;
    // No demand was seen when they went, so it was probably scaled to zero on purpose.
    if timeline.replicas() == Some(0.0) {
        reason.id = "no_healthy_backends";
        reason.sentence +=
            " The gateway has no healthy backend for this route, and may not be counting what it refuses.";
    }
    Some(reason)
}

fn no_traffic(now: Millis, timeline: &Timeline, tuning: &Tuning) -> Option<Evidence> {
    let window = timeline.flow_since(now - tuning.window);
    if window.attempts + window.ended() == 0.0 {
        return Some(Evidence::stated("idle", format!("No requests in the last {}.", duration(window.seconds))));
    }
    if !timeline.sight.outcomes {
        return Some(Evidence::stated("no_outcomes", "Arrivals are counted here, but not how they end."));
    }
    let silent = timeline.ticks.iter().rev().take_while(|tick| tick.flow().attempts + tick.flow().ended() == 0.0);
    let silent_seconds: f64 = silent.map(|tick| tick.flow().seconds).sum();
    let rate_before = window.attempts / (window.seconds - silent_seconds);
    if silent_seconds >= seconds(2 * tuning.beat()) && rate_before * silent_seconds >= SILENCE_ATTEMPTS {
        let sentence = format!(
            "No request has been counted for {}, after {}. Either traffic has stopped or every request hangs.",
            duration(silent_seconds),
            rate(rate_before),
        );
        return Some(Evidence::compared("traffic_stopped", 0.0, rate_before, sentence));
    }
    None
}

/// Why the window does not hold two beats.
pub fn too_little(now: Millis, timeline: &Timeline, tuning: &Tuning) -> Evidence {
    let window = timeline.flow_since(now - tuning.window);
    if window.attempts >= 2.0 * MIN_ATTEMPTS && timeline.since(now - tuning.window).count() < MIN_TICKS {
        let (interval, length) = (seconds(timeline.scrape_interval), seconds(tuning.window));
        let sentence = format!(
            "The window of {} holds too few scrapes, which come {} apart.",
            duration(length),
            duration(interval)
        );
        return Evidence::compared("too_few_scrapes", interval, length / 2.0, sentence);
    }
    let sentence =
        format!("Too little to judge: {:.0} requests in {} of data.", window.attempts, duration(window.seconds));
    Evidence::compared("too_few_requests", window.attempts, MIN_ATTEMPTS, sentence)
}
