//! Evidence and levers in words.

mod clue;
mod doubt;
mod failure;
mod margin;
mod no_verdict;
mod statement;

pub use self::statement::Statement;
use crate::model::time::to_text;
use crate::model::words::{count, duration, percent, rate};
use crate::model::{Evidence, Lever};

pub fn describe(evidence: &Evidence) -> Statement {
    match *evidence {
        Evidence::Serving { goodput_rate, latency_seconds, lost_share, failing_share, given_up_share } => {
            let latency = latency_seconds.map(|latency| format!(" in {} on average", duration(latency)));
            let given_up = given_up_share.map(|share| format!(" and {} given up early", percent(share)));
            let sentence = format!(
                "Serving {}{}, with {} of attempts lost{}.",
                rate(goodput_rate),
                latency.unwrap_or_default(),
                percent(lost_share),
                given_up.unwrap_or_default(),
            );
            Statement::new("serving", sentence).comparing(lost_share, failing_share)
        }
        Evidence::Distance(distance) => margin::distance(distance),
        Evidence::Warning(sign) => margin::sign(sign),
        Evidence::Failure(symptom) => failure::symptom(symptom),
        Evidence::Fragile(fragility) => margin::fragility(fragility),
        Evidence::NoCapacity(reason) => margin::no_capacity(reason),
        Evidence::Loop { found, mechanism, is_earlier } => {
            failure::found(found).after(if is_earlier { "Earlier: " } else { "" }).bearing_on(mechanism, true)
        }
        Evidence::Clue { clue, mechanism, is_for } => clue::describe(clue, mechanism, is_for),
        Evidence::HeldBy { ref culprit, is_known } => {
            let sentence = match is_known {
                true => format!("It shares its backend with {}, whose failure takes all of it.", culprit.id),
                false => format!("It began to queue together with {}, so they probably share a backend.", culprit.id),
            };
            Statement::new("held_by", sentence)
        }
        Evidence::NoLoop { reason, amplification, least_amplification } => {
            failure::no_loop(reason, amplification, least_amplification)
        }
        Evidence::Recovery(recovery) => failure::recovery(recovery),
        Evidence::NoVerdict(ref reason) => no_verdict::describe(reason),
        Evidence::Doubt(doubt) => doubt::describe(doubt),
        Evidence::DeepestFailure { above } => {
            let sentence =
                format!("It lies deepest in the call graph, below {}. Start here.", count(above, "failing route"));
            Statement::new("deepest_failure", sentence).observing(above as f64)
        }
        Evidence::DeeperFailure(ref deepest) => {
            Statement::new("deeper_failure", format!("Its failing calls lead down to {}. Start there.", deepest.id))
        }
        Evidence::CoarseStamps { tick_seconds, gap_seconds } => {
            let sentence = format!(
                "The log's times go in steps of {}, too coarse for gaps of {}, so Ca² and T_min are inferred from counts.",
                duration(tick_seconds),
                duration(gap_seconds)
            );
            Statement::new("coarse_stamps", sentence).comparing(tick_seconds, gap_seconds)
        }
        Evidence::At(time, ref fact) => describe(fact).after(&format!("At {}: ", to_text(time))),
    }
}

pub fn sentence(evidence: &Evidence) -> String {
    describe(evidence).sentence
}

pub fn lever(lever: Lever) -> String {
    match lever {
        Lever::CircuitBreaker => {
            "Mend the cause: shedding will not cure it. A circuit breaker would spare the backend meanwhile.".to_owned()
        }
        Lever::AddCapacity => "Fresh demand alone exceeds capacity: add workers, or keep a limit on.".to_owned(),
        Lever::RetryBudget { share } => {
            format!("Limit retries to {} of requests, with exponential backoff and jitter.", percent(share))
        }
        Lever::ShedOnWait { most_wait_seconds, queue_length } => format!(
            "Refuse requests that would wait over {}{}, with a status that is not retried.",
            most_wait_seconds.map_or("half the timeout".to_owned(), duration),
            queue_length.map(|length| format!(" (a queue of {length})")).unwrap_or_default(),
        ),
        Lever::LimitBeforeMending => {
            "Set a limit just before the backend comes back: its clients' retries may knock it over again.".to_owned()
        }
        Lever::CoalesceMisses => {
            "Let one request fetch each missing key, and fill the cache even if its client has left.".to_owned()
        }
        Lever::LoosenProbes => {
            "Keep probes out of the request queue, loosen the liveness probe, and cap the share that may be ejected."
                .to_owned()
        }
        Lever::LimitConcurrency => {
            "Limit how many requests the backend runs at once to what it does when well.".to_owned()
        }
        Lever::DropExpired => {
            "Have the backend drop work whose deadline has passed, before it starts on it.".to_owned()
        }
    }
}
