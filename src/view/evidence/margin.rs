//! The distance to the edge, and the signs that it is near, in words.

use super::statement::Statement;
use crate::model::evidence::{Distance, Fragility, NoCapacity, Sign, Stall};
use crate::model::words::{duration, number, percent, rate};

/// Beyond tenfold, something other than the workers will give way first.
const MOST_HEADROOM: f64 = 9.0;

/// The subject of a sign that has no utilization to give.
const UNSIZED: &str = "A queue whose size is not known";

pub fn distance(Distance { headroom, stall, storm_free_rate, was_backlog_slowdown_seen }: Distance) -> Statement {
    let growth = if headroom < MOST_HEADROOM { percent(headroom) } else { "tenfold or more".to_owned() };
    let stall = stall.map(|stall| match stall {
        Stall::Never => " Retries alone cannot hold it down at this load.".to_owned(),
        Stall::OverSeconds(seconds) => format!(" A full stall of over {} would start a storm.", duration(seconds)),
    });
    let bound = if was_backlog_slowdown_seen { "" } else { ", or less if a backlog slows the backend" };
    let storm_free = storm_free_rate.map(|least| format!(" No storm can last below {}{bound}.", rate(least)));
    let [stall, storm_free] = [stall, storm_free].map(Option::unwrap_or_default);
    Statement::new("distance", format!("Traffic can grow {growth} before the edge.{stall}{storm_free}"))
        .observing(headroom)
}

pub fn fragility(fragility: Fragility) -> Statement {
    let (id, loss, after) = match fragility {
        Fragility::Replica { replicas, utilization_after } => {
            ("needs_every_replica", format!("one of its {replicas} replicas"), utilization_after)
        }
        Fragility::Cache { hit_share, utilization_after } => {
            ("needs_its_cache", format!("its cache, which takes {} of look-ups", percent(hit_share)), utilization_after)
        }
    };
    let sentence = format!("At this load it would not survive losing {loss}: utilization would be {}.", percent(after));
    Statement::new(id, sentence).observing(after)
}

pub fn no_capacity(reason: NoCapacity) -> Statement {
    let why = match reason {
        NoCapacity::NoSignals => "no metrics of its workload are found. `separatrix doctor` says which would help",
        NoCapacity::NoLimit => "no limit is seen. Set a CPU limit, export its pool's metrics, or configure `workers`",
        NoCapacity::TooLittleUse => "it has used too little, or too briefly, to tell from idling",
    };
    Statement::new("no_capacity", format!("Its capacity is unknown, as {why}."))
}

pub fn sign(sign: Sign) -> Statement {
    match sign {
        Sign::ThinMargin { utilization: Some(utilization), edge, threshold } => {
            let sentence =
                format!("Utilization is {}, and the route tips at about {}.", percent(utilization), percent(edge));
            Statement::new("thin_margin", sentence).comparing(utilization, threshold)
        }
        Sign::ThinMargin { .. } => Statement::new("thin_margin", format!("{UNSIZED} is nearly full.")),
        Sign::RisingUtilization { utilization, edge, seconds_left, horizon_seconds } => {
            let what = utilization.map_or(format!("{UNSIZED} is filling"), |utilization| {
                format!(
                    "Utilization is {} and rising, and the route tips at about {}",
                    percent(utilization),
                    percent(edge)
                )
            });
            let when = match seconds_left > 0.0 {
                true => format!("At this pace it reaches the edge in {}", duration(seconds_left)),
                false => "It is at the edge now".to_owned(),
            };
            Statement::new("rising_utilization", format!("{what}. {when}.")).comparing(seconds_left, horizon_seconds)
        }
        Sign::Earlier { age_seconds, has_load_fallen } => {
            let since = if has_load_fallen { "Load has fallen since" } else { "None shows now" };
            let sentence = format!("The last sign of the edge was {} ago. {since}.", duration(age_seconds));
            Statement::new("earlier_warning", sentence).observing(age_seconds)
        }
        Sign::Choking { latency_seconds, usual_seconds, threshold_seconds, served_rate, usual_rate } => {
            let sentence = format!(
                "Replies take {} against a usual {}, and throughput is {} against a usual {}.",
                duration(latency_seconds),
                duration(usual_seconds),
                rate(served_rate),
                rate(usual_rate)
            );
            Statement::new("choking", sentence).comparing(latency_seconds, threshold_seconds)
        }
        Sign::LatencySwings { slowdown, variance_factor } => {
            let sentence = format!(
                "That is inferred: latency is up {}, and its variance from scrape to scrape is {}× the usual.",
                percent(slowdown - 1.0),
                number(variance_factor),
            );
            Statement::new("latency_swings", sentence).observing(variance_factor)
        }
        Sign::SlowingDown { autocorrelation, usual } => {
            let sentence = format!(
                "It recovers more slowly too: its autocorrelation is {autocorrelation:.2}, against a usual {usual:.2}."
            );
            Statement::new("slowing_down", sentence).comparing(autocorrelation, usual)
        }
        Sign::LatencyBends { bend, least_bend, load_growth } => {
            let sentence =
                format!("That is inferred: latency has risen {} as load grew {}.", percent(bend), percent(load_growth));
            Statement::new("latency_bends", sentence).comparing(bend, least_bend)
        }
    }
}
