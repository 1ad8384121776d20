//! A failure's evidence in words.

use super::statement::Statement;
use crate::model::evidence::{CapacitySource, Ceiling, Loop, NoLoop, Recovery, Symptom};
use crate::model::words::{duration, number, percent, rate};

pub fn symptom(symptom: Symptom) -> Statement {
    match symptom {
        Symptom::AttemptsLost { lost_share, failing_share, goodput_rate, attempt_rate } => {
            let (lost, goodput, attempts) = (percent(lost_share), rate(goodput_rate), rate(attempt_rate));
            Statement::new(
                "attempts_lost",
                format!("{lost} of attempts are lost: goodput is {goodput} out of {attempts}."),
            )
            .comparing(lost_share, failing_share)
        }
        Symptom::GoodputCollapsed { goodput_rate, collapsed_rate, attempt_rate, demand_rate } => {
            let [goodput, attempts, demand] = [goodput_rate, attempt_rate, demand_rate].map(rate);
            let sentence = format!("Goodput is {goodput} out of {attempts}, against {demand} of fresh demand.");
            Statement::new("goodput_collapsed", sentence).comparing(goodput_rate, collapsed_rate)
        }
        Symptom::GoodputHidden => Statement::new(
            "goodput_hidden",
            "This gateway counts a reply as a success even if its client has left, so goodput is unknown. \
             Set client_timeout to see it.",
        ),
        Symptom::StandingQueue { queued_rate, wait_seconds } => {
            let wait = wait_seconds.map_or("until they expire".to_owned(), |wait| format!("about {}", duration(wait)));
            let sentence = format!("A queue is standing: {} of attempts wait {wait}.", rate(queued_rate));
            Statement::new("standing_queue", sentence).observing(wait_seconds)
        }
        Symptom::Bursts { lost_share, failing_share, window_seconds } => {
            let (lost, window) = (percent(lost_share), duration(window_seconds));
            let sentence = format!("It fails in bursts: {lost} of attempts were lost in the last {window}.");
            Statement::new("failing_in_bursts", sentence).comparing(lost_share, failing_share)
        }
        Symptom::NoHealthyBackends => Statement::new(
            "no_healthy_backends",
            "The gateway has no healthy backend for this route, so every request fails, whether or not it counts them.",
        ),
        Symptom::Clearing => Statement::new("clearing", "The failure has stopped. The state follows once that holds."),
    }
}

fn ceiling_in_words(Ceiling { rate: per_second, source }: Ceiling) -> String {
    let what = match source {
        CapacitySource::Configured => "its capacity",
        CapacitySource::Learned => "its inferred capacity",
        CapacitySource::Limits => "the most that its limits allow",
        CapacitySource::Drain => "what it gets through",
        CapacitySource::Guess => "a guess at its capacity from the most that it has served",
    };
    format!("{what}, {}", rate(per_second))
}

pub fn found(found: Loop) -> Statement {
    match found {
        Loop::Retries { demand_rate, amplified_rate, ceiling, threshold_rate } => {
            let sentence = format!(
                "Retries turn {} of fresh demand into {} ({}×), against {}. \
                 That keeps the queue full by itself, unless the backend drops expired work cheaply.",
                rate(demand_rate),
                rate(amplified_rate),
                number(amplified_rate / demand_rate),
                ceiling_in_words(ceiling),
            );
            Statement::new("retry_loop", sentence).comparing(amplified_rate, threshold_rate)
        }
        Loop::Contention { peak_rate, attempt_rate, passed_seconds, drain_seconds } => {
            let sentence = format!(
                "A surge to {} passed {} ago, yet the queue still stands at {}, a load that the route used to serve. \
                 The backlog itself is slowing the backend.",
                rate(peak_rate),
                duration(passed_seconds),
                rate(attempt_rate),
            );
            Statement::new("outlived_surge", sentence).comparing(passed_seconds, drain_seconds)
        }
        Loop::Backlog { attempt_rate, wait_seconds } => {
            let sentence = format!(
                "The backend works at full speed and load is back to {}, but it gets to each request after its client has left.",
                rate(attempt_rate),
            );
            Statement::new("dead_backlog", sentence).observing(wait_seconds)
        }
        Loop::ColdCache { usual, now } => {
            let [usual_hits, hits] = [usual, now].map(|cache| 1.0 - cache.miss_share().unwrap_or(1.0));
            let sentence = format!(
                "The cache's hit ratio fell from {} to {}, so misses rose from {} to {}. They time out before they can refill it.",
                percent(usual_hits),
                percent(hits),
                rate(usual.miss_rate),
                rate(now.miss_rate),
            );
            Statement::new("cold_cache", sentence).comparing(hits, usual_hits)
        }
        Loop::Ejection { mean_ready, usual_ready, is_for_memory } => {
            let how = if is_for_memory { "running out of memory" } else { "being restarted or ejected" };
            let sentence = format!(
                "Replicas keep {how} under load, with {} of {usual_ready} ready on average. Each that leaves overloads the rest.",
                number(mean_ready),
            );
            Statement::new("ejection_loop", sentence).comparing(mean_ready, usual_ready)
        }
    }
}

pub fn no_loop(reason: NoLoop, amplification: Option<f64>, least_amplification: f64) -> Statement {
    let why = match reason {
        NoLoop::NoGoodPeriod => {
            let sentence =
                "No loop is seen, but with no good period before the failure, retries cannot be told from demand.";
            return Statement::new("no_good_period", sentence);
        }
        NoLoop::NoQueue => "attempts fail without waiting in a queue, as in an outage or behind a limit".to_owned(),
        NoLoop::ComesBack => "it comes back by itself in between".to_owned(),
        NoLoop::StillServed => "most of the demand is still served".to_owned(),
        NoLoop::CollapseTooShort => "the collapse has not yet lasted".to_owned(),
        NoLoop::TooFewAttempts { factor } => {
            format!("attempts are {}× fresh demand, too few for a retry storm", number(factor))
        }
        NoLoop::TooSlow { drain_rate } => format!(
            "the backend gets through {}, too little even without retries. \
             Set workers or capacity_rate to tell whether they would keep it down afterwards",
            rate(drain_rate),
        ),
        NoLoop::WithinCapacity { amplified_rate, ceiling } => {
            format!("{} of attempts is not above {}", rate(amplified_rate), ceiling_in_words(ceiling))
        }
        NoLoop::TooClose { amplified_rate, ceiling } => {
            format!("{} of attempts is too close to tell from {}", rate(amplified_rate), ceiling_in_words(ceiling))
        }
        NoLoop::TooSoon => "it is too soon to tell whether one would hold it".to_owned(),
        NoLoop::DrainUnsettled { earlier_rate, newest_rate } => {
            format!(
                "what the backend gets through is still moving, from {} to {}",
                rate(earlier_rate),
                rate(newest_rate)
            )
        }
        NoLoop::NoSurge => "no surge has come and gone".to_owned(),
        NoLoop::BackendWaits => "the backend seems to wait for something, not to work on its queue".to_owned(),
        NoLoop::Starved => "the backend fails on a trickle of its usual load".to_owned(),
        NoLoop::MayBeDraining { passed_seconds, drain_seconds } => format!(
            "a surge passed {} ago, and its backlog may take {} to drain",
            duration(passed_seconds),
            duration(drain_seconds)
        ),
    };
    let statement = Statement::new("no_loop", format!("No loop is seen: {why}."));
    match amplification {
        Some(factor) => statement.comparing(factor, least_amplification),
        None => statement,
    }
}

pub fn recovery(recovery: Recovery) -> Statement {
    match recovery {
        Recovery::LoadHeldDown { refused_share, clear_share } => {
            let sentence =
                format!("The queue has drained, but {} of attempts are still refused.", percent(refused_share));
            Statement::new("load_held_down", sentence).comparing(refused_share, clear_share)
        }
        Recovery::Refilling { attempt_rate, earlier_rate } => {
            let against = earlier_rate.map(|earlier| format!(", against {} before the failure", rate(earlier)));
            let sentence =
                format!("The queue has drained. Load is {}{}.", rate(attempt_rate), against.unwrap_or_default());
            Statement::new("refilling", sentence).comparing(attempt_rate, earlier_rate)
        }
        Recovery::Speed { is_back, latency_seconds, usual_seconds } => {
            let (id, conclusion) = match is_back {
                true => ("capacity_back", "the backend is well again, so it can be refilled"),
                false => ("capacity_not_back", "the backend is still slow, so do not refill yet"),
            };
            let [latency, usual] = [latency_seconds, usual_seconds].map(duration);
            Statement::new(id, format!("Latency is {latency} against a usual {usual}: {conclusion}."))
                .comparing(latency_seconds, usual_seconds)
        }
    }
}
