//! Doubts in words.

use super::statement::Statement;
use crate::model::evidence::Doubt;
use crate::model::words::{duration, number, percent, rate};

pub fn describe(doubt: Doubt) -> Statement {
    let ignored_timeout = |configured: f64, why: String| {
        Statement::new(
            "timeout_contradicted",
            format!("The client_timeout of {} is ignored: {why}.", duration(configured)),
        )
    };
    match doubt {
        Doubt::SizeTooSmall { present, steadiness, most_steadiness } => {
            let sentence = format!(
                "The configured size is too small to be true, and is ignored: {} requests are present on average, \
                 yet latency is far steadier than in a queue that full.",
                number(present),
            );
            Statement::new("size_contradicted", sentence).comparing(steadiness, most_steadiness)
        }
        Doubt::SizeTooLarge { workers, shown_workers, most_workers } => {
            let sentence = format!(
                "The configured size is ignored: it means {} workers, but the route queues as if it had {}.",
                number(workers),
                number(shown_workers),
            );
            Statement::new("size_contradicted", sentence).comparing(workers, most_workers)
        }
        Doubt::WorkersUnknown { is_query } => {
            let why = match is_query {
                true => "workers_query has no single answer of 1 or more for this route",
                false => "the gateway reports no healthy backends for this route",
            };
            Statement::new("workers_unknown", format!("The configured size cannot be used: {why}."))
        }
        Doubt::PoolIncomplete => Statement::new(
            "pool_incomplete",
            "Utilization is unknown: the load of another route in this pool is out of sight.",
        ),
        Doubt::OtherTimeout { configured_seconds, shown_seconds } => {
            ignored_timeout(configured_seconds, format!("requests are given up after {}", duration(shown_seconds)))
                .comparing(shown_seconds, configured_seconds)
        }
        Doubt::UnheededTimeout { configured_seconds, overdue_share, left, least_left } => {
            let why = format!(
                "about {} of replies usually take longer, yet no client is seen to leave",
                percent(overdue_share)
            );
            ignored_timeout(configured_seconds, why).comparing(left, least_left)
        }
        Doubt::TimeoutNeverMet { configured_seconds, latency_seconds } => {
            let sentence = format!(
                "Replies take {} on average against a client_timeout of {}, yet no client is seen to leave and no \
                 faster period is known. Either the setting is wrong or the gateway cannot see the clients.",
                duration(latency_seconds),
                duration(configured_seconds),
            );
            Statement::new("timeout_contradicted", sentence).comparing(latency_seconds, configured_seconds)
        }
        Doubt::TooManyAttempts { configured, rise, most_rise } => {
            let sentence = format!(
                "Attempts are {}× the earlier demand, more than a client_attempts of {configured} allows. \
                 Either demand has surged or the setting is too low.",
                number(rise),
            );
            Statement::new("attempts_contradicted", sentence).comparing(rise, most_rise)
        }
        Doubt::GoodputOverCapacity { goodput_rate, capacity_rate, most_rate } => {
            let sentence = format!(
                "A goodput of {} is more than the capacity of {}. \
                 Either the configured size is too small, or the gateway answers some requests itself.",
                rate(goodput_rate),
                rate(capacity_rate),
            );
            Statement::new("goodput_doubted", sentence).comparing(goodput_rate, most_rate)
        }
        Doubt::OutcomesUnseen { share, most_share } => {
            let sentence = format!(
                "How {} of the requests went does not show, so goodput is unknown and errors may go unseen.",
                percent(share)
            );
            Statement::new("goodput_hidden", sentence).comparing(share, most_share)
        }
        Doubt::GoodputTooQuick { success_rate, latency_seconds, usual_seconds } => {
            let sentence = format!(
                "The gateway counts {} as served, in {} against a usual {}: too quickly to be the backend's work. \
                 It may be counting a limit's refusals as successes, so have the limit answer 503.",
                rate(success_rate),
                duration(latency_seconds),
                duration(usual_seconds),
            );
            Statement::new("goodput_doubted", sentence).comparing(latency_seconds, usual_seconds)
        }
    }
}
