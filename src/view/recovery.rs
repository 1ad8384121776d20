//! What `recover` sees and does, in sentences.

use super::rate_limit;
use super::snippet::Snippet;
use crate::model::recovery::{Ending, Note, Pulse, Reason};
use crate::model::time::seconds;
use crate::model::words::{duration, printable, rate};
use crate::model::{RouteId, RouteProfile};

/// A word that a POSIX shell takes as it stands.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(&printable(word)).unwrap_or_default().into_owned()
}

/// The command for a route. Its source comes from the daemon's own configuration.
pub fn command(id: &RouteId, source: &str) -> String {
    let scope = if id.scope.is_empty() { String::new() } else { format!(" --scope={}", quoted(&id.scope)) };
    let end_of_flags = if id.route.starts_with('-') { " --" } else { "" };
    format!("separatrix recover {source} --gateway={}{scope}{end_of_flags} {}", quoted(&id.gateway), quoted(&id.route))
}

pub fn limit(admit_rate: f64, each_rate: f64) -> String {
    match rate(admit_rate) == rate(each_rate) {
        true => rate(admit_rate),
        false => format!("{} ({} per gateway instance)", rate(admit_rate), rate(each_rate)),
    }
}

pub fn snippet(profile: &RouteProfile, each_rate: f64) -> Option<Snippet> {
    rate_limit::for_rate(profile, each_rate)
}

pub fn plan(first_rate: f64, last_rate: Option<f64>) -> String {
    let until = last_rate.map_or("while more gets in".to_owned(), |last| format!("to about {}", rate(last)));
    format!(
        "The plan: admit {} until the queue has drained, raise that {until} as fast as latency allows, and lift it. \
         A relapse takes it back a step. If no limit helps, it is lifted.",
        rate(first_rate)
    )
}

pub fn saw(pulse: &Pulse) -> String {
    let latency =
        pulse.latency_seconds.filter(|_| pulse.goodput_rate > 0.0).map(|mean| format!(" in {}", duration(mean)));
    let queue = if pulse.is_jammed { ", queue standing" } else { "" };
    format!(
        "{} let in, {} served{}{queue}",
        rate(pulse.admitted_rate),
        rate(pulse.goodput_rate),
        latency.unwrap_or_default()
    )
}

pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::FirstCut => "Cutting load, so that the queue drains.",
        Reason::StillJammed => "The queue still stands.",
        Reason::Coping => "It copes.",
        Reason::Strained => "Latency is climbing, so that step was too far.",
        Reason::Relapse => "It has relapsed.",
        Reason::Probe => "Trying whether it takes more by now.",
        Reason::DemandMet => "All the demand is served.",
        Reason::Drill => "Starting the drill.",
        Reason::DrillDone => "The drill is over.",
    }
}

pub fn note(note: Note) -> String {
    match note {
        Note::Bites { after } => format!("The limit bites, as seen {} after it was set.", duration(seconds(after))),
        Note::Drained => "The queue has drained.".to_owned(),
        Note::WaitsForReplicas { ready, wanted } => format!("Waiting for replicas: {ready} of {wanted} are ready."),
        Note::ShortOfCapacity { best_rate } => format!(
            "It has failed twice at the same rate, so it is short of capacity. Add some. Holding {} until then, or until \
             demand falls.",
            rate(best_rate)
        ),
    }
}

pub fn ending(ending: Ending) -> String {
    match ending {
        Ending::HeldByALoop => {
            "It came back under the limit and stays up without it. So a loop held it, unless an outside cause ended \
             meanwhile."
                .to_owned()
        }
        Ending::WasShortOfCapacity { best_rate } => format!(
            "It was short of capacity: it served up to {}, and demand was higher. It now serves all of it.",
            rate(best_rate)
        ),
        Ending::CameBackAlone => "It came back before the limit was seen to bite, so nothing is proved.".to_owned(),
        Ending::LimitDoesNotHelp { lowest_rate } => format!(
            "Limiting does not help: it fails even at {}. Look for a cause outside the load. If its clients retry, run \
             this again once that is mended.",
            rate(lowest_rate)
        ),
        Ending::LimitDoesNotBite { limit, admitted_rate } => format!(
            "The limit does not bite: {} gets in under a limit of {}. Check that it reaches this route on every gateway \
             instance.",
            rate(admitted_rate),
            rate(limit)
        ),
        Ending::DataLost => "The route's metrics or its requests have stopped, so nothing can be judged.".to_owned(),
        Ending::Rehearsed { bit_after: Some(after) } => {
            format!("The switch works. The cut was seen to bite after {}, and to end.", duration(seconds(after)))
        }
        Ending::Rehearsed { bit_after: None } => {
            "The limit was set and lifted, and did no harm. Only a cut, as with --drill=10%, shows that it bites."
                .to_owned()
        }
        Ending::LimitStays { admitted_rate } => {
            format!("The limit was lifted, but still only {} gets in. Check the gateway.", rate(admitted_rate))
        }
        Ending::CutTooDeep { limit, admitted_rate } => format!(
            "Only {} gets in under a limit of {}, so the drill is called off. The gateway's instances may have uneven traffic.",
            rate(admitted_rate),
            rate(limit)
        ),
        Ending::FailedInTheDrill => "The route began to fail, so the drill is called off.".to_owned(),
    }
}
