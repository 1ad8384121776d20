//! The sentences that say what a route's traffic shows.

use super::feedback::Case;
use super::incident::{COLLAPSED_SHARE, Incident, Stage};
use super::symptoms::{CLEAR_SHARE, FAILING_SHARE, Symptoms};
use crate::model::Evidence;
use crate::model::words::{duration, number, percent, rate};

pub fn serving(symptoms: &Symptoms) -> Evidence {
    let latency = symptoms.flow.mean_latency_seconds().map(|latency| format!(" in {} on average", duration(latency)));
    let hung_up_share = 1.0 - symptoms.lost_share - symptoms.flow.succeeded / symptoms.flow.ended();
    let hung_up = (hung_up_share >= CLEAR_SHARE).then(|| format!(" and {} given up early", percent(hung_up_share)));
    let sentence = format!(
        "Serving {}{}, with {} of attempts lost{}.",
        rate(symptoms.goodput_rate.unwrap_or(0.0)),
        latency.unwrap_or_default(),
        percent(symptoms.lost_share),
        hung_up.unwrap_or_default(),
    );
    Evidence::compared("serving", symptoms.lost_share, FAILING_SHARE, sentence)
}

pub fn incident(case: &Case<'_>) -> Vec<Evidence> {
    let symptoms = case.symptoms;
    match &case.incident.stage {
        Stage::Sustained(_, found) => [found.clone(), losses(case)].into_iter().chain(queue(case)).collect(),
        Stage::Failing if symptoms.is_clear() => {
            vec![
                Evidence::stated("clearing", "The failure has stopped. The state follows once that holds."),
                serving(symptoms),
            ]
        }
        Stage::Failing => [losses(case)].into_iter().chain(queue(case)).chain([no_loop(case)]).collect(),
        Stage::Recovering => [recovering(case)].into_iter().chain(capacity(case)).chain([serving(symptoms)]).collect(),
    }
}

pub fn bursts(window: &Symptoms) -> Vec<Evidence> {
    let sentence = format!(
        "It fails in bursts: {} of attempts were lost in the last {}.",
        percent(window.lost_share),
        duration(window.flow.seconds)
    );
    vec![
        Evidence::compared("failing_in_bursts", window.lost_share, FAILING_SHARE, sentence),
        Evidence::stated("no_loop", "No loop is seen: it comes back by itself in between."),
    ]
}

fn losses(case: &Case<'_>) -> Evidence {
    let symptoms = case.symptoms;
    let attempts = rate(symptoms.flow.attempt_rate());
    match (symptoms.goodput_rate, case.incident.demand_rate.map(|demand| demand.min(symptoms.flow.attempt_rate()))) {
        (None, _) => Evidence::stated(
            "goodput_hidden",
            "This gateway counts a reply as a success even if its client has left, so goodput is unknown. \
             Set client_timeout to see it.",
        ),
        (Some(goodput), Some(demand)) if case.incident.has_collapsed(symptoms) => {
            let sentence =
                format!("Goodput is {} out of {attempts}, against {} of fresh demand.", rate(goodput), rate(demand));
            Evidence::compared("goodput_collapsed", goodput, COLLAPSED_SHARE * demand, sentence)
        }
        (Some(goodput), _) => {
            let sentence = format!(
                "{} of attempts are lost: goodput is {} out of {attempts}.",
                percent(symptoms.lost_share),
                rate(goodput)
            );
            Evidence::compared("attempts_lost", symptoms.lost_share, FAILING_SHARE, sentence)
        }
    }
}

fn queue(case: &Case<'_>) -> Option<Evidence> {
    let symptoms = case.symptoms;
    symptoms.standing_queue.then(|| {
        let wait =
            case.wait_seconds().map_or("until they expire".to_owned(), |wait| format!("about {}", duration(wait)));
        let queued_rate = symptoms.flow.per_second(symptoms.queued_share * symptoms.flow.ended());
        let sentence = format!("A queue is standing: {} of attempts wait {wait}.", rate(queued_rate));
        Evidence::stated("standing_queue", sentence).observing(case.wait_seconds())
    })
}

fn no_loop(case: &Case<'_>) -> Evidence {
    let (symptoms, pressure) = (case.symptoms, case.pressure);
    if !symptoms.standing_queue {
        return Evidence::stated(
            "no_loop",
            "No loop is seen: attempts fail without waiting in a queue, as in an outage or behind a limit.",
        );
    }
    let Some(factor) = case.incident.amplification(symptoms, case.settings) else {
        return no_good_period();
    };
    let least = Incident::amplified_from(symptoms, case.settings);
    let is_sure = case.capacity.is_some_and(|capacity| !capacity.is_learned);
    let why = match pressure.drain_rate {
        _ if !case.incident.has_collapsed(symptoms) => "most of the demand is still served".to_owned(),
        _ if factor < least => format!("attempts are {}× fresh demand, too few for a retry storm", number(factor)),
        _ if case.incident.demand_rate.is_none() => return no_good_period(),
        _ if !case.is_jammed() => "the collapse has not yet lasted".to_owned(),
        Some(drain) if drain < pressure.demand_rate && !is_sure => format!(
            "the backend gets through {}, too little even without retries. \
             Set workers or capacity_rate to tell whether they would keep it down afterwards",
            rate(drain),
        ),
        _ if pressure.amplified_rate > case.retry_limit().0 => {
            "it is too soon, or too close, to tell whether retries alone would hold it".to_owned()
        }
        _ => {
            let (limit, in_words) = case.retry_limit();
            format!("{} of attempts is not above {in_words}, {}", rate(pressure.amplified_rate), rate(limit))
        }
    };
    Evidence::compared("no_loop", factor, least, format!("No loop is seen: {why}."))
}

fn no_good_period() -> Evidence {
    let sentence = "No loop is seen, but with no good period before the failure, retries cannot be told from demand.";
    Evidence::stated("no_good_period", sentence)
}

fn recovering(case: &Case<'_>) -> Evidence {
    let symptoms = case.symptoms;
    if symptoms.lost_share >= CLEAR_SHARE && !symptoms.is_clear() {
        let sentence =
            format!("The queue has drained, but {} of attempts are still refused.", percent(symptoms.lost_share));
        return Evidence::compared("load_held_down", symptoms.lost_share, CLEAR_SHARE, sentence);
    }
    let (load, before) = (symptoms.flow.attempt_rate(), case.usual.map(|usual| usual.recent_rate));
    let against = before.map(|before| format!(", against {} before the failure", rate(before))).unwrap_or_default();
    let sentence = format!("The queue has drained. Load is {}{against}.", rate(load));
    Evidence::compared("refilling", load, before.unwrap_or(f64::NAN), sentence)
}

fn capacity(case: &Case<'_>) -> Option<Evidence> {
    let (latency, usual) = (case.beats[0].flow.mean_latency_seconds()?, case.usual?.latency_seconds?);
    let (id, conclusion) = match case.capacity_is_back()? {
        true => ("capacity_back", "the backend is well again, so it can be refilled"),
        false => ("capacity_not_back", "the backend is still slow, so do not refill yet"),
    };
    let sentence = format!("Latency is {} against a usual {}: {conclusion}.", duration(latency), duration(usual));
    Some(Evidence::compared(id, latency, usual, sentence))
}

/// Replies have always been slower than the timeout, yet nobody leaves and nothing is refused.
pub fn only_late(case: &Case<'_>) -> Option<Evidence> {
    let (flow, timeout) = (case.symptoms.flow, case.settings.client_timeout_seconds?);

    let latency = flow
        .mean_latency_seconds()
        .filter(|_| case.symptoms.is_merely_slow() && case.symptoms.late_is_lost && case.usual.is_none())?;
    let sentence = format!(
        "Replies take {} on average against a client_timeout of {}, yet no client is seen to leave and no faster \
         period is known. Either the setting is wrong or the gateway cannot see the clients.",
        duration(latency),
        duration(timeout),
    );
    Some(Evidence::compared("timeout_contradicted", latency, timeout, sentence))
}

/// Successes that cannot be the backend's.
pub fn too_good(case: &Case<'_>) -> Option<Evidence> {
    let flow = [case.symptoms, &case.beats[0]].into_iter().find(|stretch| stretch.is_too_good)?.flow;
    let (latency, usual) = (flow.latency_seconds / flow.timed, case.usual?.latency_seconds?);
    let sentence = format!(
        "The gateway counts {} as served, in {} against a usual {}: too quickly to be the backend's work. \
         It may be counting a limit's refusals as successes, so have the limit answer 503.",
        rate(flow.per_second(flow.succeeded)),
        duration(latency),
        duration(usual),
    );
    Some(Evidence::compared("goodput_doubted", latency, usual, sentence))
}
