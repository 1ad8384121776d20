//! What speaks for a mechanism or against it, in words.

use super::statement::Statement;
use crate::model::Mechanism;
use crate::model::evidence::Clue;
use crate::model::words::{duration, number, percent, rate};
use crate::view::diagnosis::title;

pub fn describe(clue: Clue, mechanism: Mechanism, is_for: bool) -> Statement {
    let (id, observed, usual, fact) = match clue {
        Clue::Cpu { cores, usual_cores } => {
            let fact = format!("Each replica burns {} cores, against a usual {}", number(cores), number(usual_cores));
            ("backend_cpu", Some(cores), Some(usual_cores), fact)
        }
        Clue::PoolHeld { seconds, usual_seconds } => {
            let held = seconds
                .map_or("nothing is handed back".to_owned(), |hold| format!("each use takes {}", duration(hold)));
            let fact = format!("The pool is full and {held}, against a usual {}", duration(usual_seconds));
            ("pool_held", seconds, Some(usual_seconds), fact)
        }
        Clue::HitRatio { share, usual_share } => {
            let fact =
                format!("The cache hits {} of the time, against a usual {}", percent(share), percent(usual_share));
            ("hit_ratio", Some(share), Some(usual_share), fact)
        }
        Clue::ReplicasSteady { ready } => {
            ("replicas_steady", Some(ready), None, format!("The replicas stay ready, {ready} of them"))
        }
        Clue::ReplicasLost { ready, usual_ready } => (
            "replicas_lost",
            Some(ready),
            Some(usual_ready),
            format!("Ready replicas fell from {usual_ready} to {ready}"),
        ),
        Clue::ReplicasCycle { mean_ready, usual_ready } => {
            let fact = format!("Replicas keep leaving, with {} of {usual_ready} ready on average", number(mean_ready));
            ("replicas_cycle", Some(mean_ready), Some(usual_ready), fact)
        }
        Clue::GoodputRose { goodput_rate, earlier_rate } => {
            let fact = format!("Goodput is {}, above the {} from before", rate(goodput_rate), rate(earlier_rate));
            ("goodput_rose", Some(goodput_rate), Some(earlier_rate), fact)
        }
        Clue::DemandOverCapacity { demand_rate, capacity_rate } => {
            let fact = format!("Fresh demand is {}, against a capacity of {}", rate(demand_rate), rate(capacity_rate));
            ("demand_over_capacity", Some(demand_rate), Some(capacity_rate), fact)
        }
    };
    let sentence = format!("{fact}: that speaks {} {}.", if is_for { "for" } else { "against" }, title(mechanism));
    let statement = Statement::new(id, sentence).bearing_on(mechanism, is_for);
    match observed {
        Some(observed) => statement.comparing(observed, usual),
        None => statement,
    }
}
