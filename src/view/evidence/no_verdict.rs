//! The reasons for giving no verdict, in words.

use super::statement::Statement;
use crate::model::evidence::NoVerdict;
use crate::model::words::{duration, percent, rate};

pub fn describe(reason: &NoVerdict) -> Statement {
    match *reason {
        NoVerdict::OneScrape => Statement::new("warming_up", "Waiting for a second scrape."),
        NoVerdict::WarmingUp { known_seconds, needed_seconds } => {
            let [known, needed] = [known_seconds, needed_seconds].map(duration);
            Statement::new("warming_up", format!("There is {known} of data, and a verdict needs {needed}."))
                .comparing(known_seconds, needed_seconds)
        }
        NoVerdict::JustBegunToFail => {
            Statement::new("warming_up", "The latest attempts are failing, but too briefly to judge.")
        }
        NoVerdict::Stale { age_seconds, limit_seconds } => {
            let sentence = format!(
                "The newest sample is {} old. Check that the gateway is up and scraped.",
                duration(age_seconds)
            );
            Statement::new("stale_data", sentence).comparing(age_seconds, limit_seconds)
        }
        NoVerdict::SourceDown { age_seconds, limit_seconds, ref cause } => {
            Statement::new("stale_data", format!("No new data for {}: {cause}.", duration(age_seconds)))
                .comparing(age_seconds, limit_seconds)
        }
        NoVerdict::LowCoverage { coverage, least } => {
            let sentence =
                format!("The instances that still report carried only {} of the traffic.", percent(coverage));
            Statement::new("stale_data", sentence).comparing(coverage, least)
        }
        NoVerdict::CountersDoubted { cause } => Statement::new(
            "counters_doubted",
            format!("Its counts are left out, as {cause}. `separatrix doctor` says how to mend that."),
        ),
        NoVerdict::TooManySeries => Statement::new(
            "too_many_series",
            "It has more series than limits.series or the store allows, so only some can be read.",
        ),
        NoVerdict::Idle { seconds } => {
            Statement::new("idle", format!("No requests in the last {}.", duration(seconds)))
        }
        NoVerdict::TrafficStopped { silent_seconds, earlier_rate } => {
            let sentence = format!(
                "Next to no request has been counted for {}, after {}. Either traffic has stopped or every request hangs.",
                duration(silent_seconds),
                rate(earlier_rate),
            );
            Statement::new("traffic_stopped", sentence).comparing(0.0, earlier_rate)
        }
        NoVerdict::NoBackends(ref silence) => {
            let mut statement = Statement { id: "no_healthy_backends", ..describe(silence) };
            statement.sentence +=
                " The gateway has no healthy backend for this route, and may not be counting what it refuses.";
            statement
        }
        NoVerdict::NoOutcomes => Statement::new("no_outcomes", "Arrivals are counted here, but not how they end."),
        NoVerdict::TooFewRequests { count, least, seconds } => {
            let sentence = format!("Too little to judge: {count:.0} requests in {} of data.", duration(seconds));
            Statement::new("too_few_requests", sentence).comparing(count, least)
        }
        NoVerdict::TooFewScrapes { interval_seconds, window_seconds } => {
            let [window, interval] = [window_seconds, interval_seconds].map(duration);
            let sentence = format!("The window of {window} holds too few scrapes, which come {interval} apart.");
            Statement::new("too_few_scrapes", sentence).comparing(interval_seconds, window_seconds / 2.0)
        }
    }
}
