//! The post-mortem report: one file that needs no script, no server and no network.

use maud::{Markup, html};

use super::course::Course;
use super::figures::Show;
use super::frame::{clock, dated, document, logo};
use super::{badge, chart, goodput_plot, table};
use crate::model::time::{seconds, to_text};
use crate::model::words::{count, duration, number, percent, rate, significant};
use crate::model::{Certainty, Figure, Millis, State};
use crate::view::contract::{Contract, Ruling};
use crate::view::incidents::{Incident, IncidentLog, Moment};
use crate::view::trail::Point;
use crate::view::{diagnosis, evidence};

const COMPARED: [(Figure, &str, Show); 8] = [
    (Figure::ArrivalRate, "Offered load", rate),
    (Figure::GoodputRate, "Goodput", rate),
    (Figure::Amplification, "Attempts per request", number),
    (Figure::Latency, "Latency of successes", duration),
    (Figure::Utilization, "Utilization, ρ", percent),
    (Figure::ServiceTime, "Service time, E[S]", duration),
    (Figure::ArrivalScv, "Burstiness, Ca²", number),
    (Figure::MinInterarrival, "Shortest gaps, Tₘᵢₙ", duration),
];

/// `caveats` say what was left out of the data.
pub fn report(
    log: &IncidentLog,
    trigger_removed: Option<Millis>,
    contract: Option<&Contract>,
    caveats: &[String],
) -> String {
    let incidents = &log.incidents;
    let storms = incidents.iter().filter(|incident| incident.worst.state == State::SustainingFailure).count();
    let routes: usize = log.worst_states.iter().sum();
    let title = match (incidents.len() + log.incidents_left_out, storms) {
        (0, _) if log.worst_states[State::Unknown as usize] == routes => "No route had a verdict".to_owned(),
        (0, _) => "No incident was found".to_owned(),
        (all, 0) => format!("{}, with no loop seen", count(all, "incident")),
        (1, _) => "1 incident, which sustained itself".to_owned(),
        (all, storms) => format!(
            "{all} incidents, of which {storms} sustained {}",
            if storms == 1 { "itself" } else { "themselves" }
        ),
    };
    let body = html! {
        header .top {
            span .brand { (logo()) "separatrix" }
            @if let Some((start, end)) = log.span { span { "Report on " (to_text(start)) " to " (to_text(end)) } }
        }
        main {
            h1 { (title) }
            @for caveat in caveats { p .notice { strong { "Mind: " } (caveat) } }
            @if let Some((ruling, sentences)) = contract.map(Contract::rule) { (ruled(ruling, &sentences)) }
            div .tiles {
                @for (state, routes) in State::ALL.into_iter().zip(log.worst_states) {
                    div class={ "tile " (state.name()) @if routes == 0 { " none" } } {
                        strong { (routes) } span { (badge::icon(state)) (badge::label(state)) }
                    }
                }
            }
            p .quiet .caption { "Routes, by the worst state that each reached." }
            @if !incidents.is_empty() { (list(log)) }
            @for (index, incident) in incidents.iter().enumerate() {
                section .incident id={ "incident-" (index + 1) } { (one(incident, trigger_removed)) }
            }
        }
    };
    document(&title, body)
}

fn ruled(ruling: Ruling, sentences: &[String]) -> Markup {
    let tone = match ruling {
        Ruling::Broken => State::SustainingFailure,
        Ruling::CannotTell => State::Unknown,
        Ruling::Held => State::Healthy,
    };
    html! {
        section #contract class={ "verdict " (tone.name()) } {
            @for (index, sentence) in sentences.iter().enumerate() { p .sentence[index == 0] { (sentence) } }
        }
    }
}

/// How long it failed, without the recovery.
fn length(incident: &Incident) -> String {
    let length = duration(seconds(incident.stopped_failing.unwrap_or(incident.end + incident.step) - incident.start));
    let is_whole = incident.stopped_failing.is_some() && !incident.worst.state_may_be_older;
    if is_whole { length } else { format!("{length} or more") }
}

/// To two digits, as the demand behind it is inferred.
fn cost(incident: &Incident) -> String {
    /// What could not be seen changes nothing that matters, up to this share of what could.
    const SLIGHT_SHARE: f64 = 0.1;
    let [seen, most] = [incident.lost_requests, incident.most_lost()].map(|count| significant(count, 2).round());
    match incident.unseen_requests {
        Some(unseen) if unseen <= SLIGHT_SHARE * seen => format!("about {seen}"),
        Some(unseen) if unseen <= seen => format!("{seen} to {most}"),
        Some(_) => format!("unknown, up to {most}"),
        None => "unknown".to_owned(),
    }
}

fn ending(incident: &Incident) -> Markup {
    html! {
        @match incident.stopped_failing {
            Some(time) => (dated(time)),
            None => "still failing when the data ended",
        }
    }
}

fn list(log: &IncidentLog) -> Markup {
    let lines = html! {
        @for (index, incident) in log.incidents.iter().enumerate() {
            tr {
                td .state { (badge::badge(incident.worst.state)) }
                (table::name(&incident.worst.profile.id, &format!("#incident-{}", index + 1), html! {}))
                td .number data-name="began" { (dated(incident.start)) }
                td .number data-name="stopped failing" { (ending(incident)) }
                td .number data-name="requests lost" { (cost(incident)) }
            }
        }
    };
    html! {
        (table::frame(&["At worst", "Route"], &["Began", "Stopped failing", "Requests lost"], lines))
        @if log.incidents_left_out > 0 { p .quiet .caption { "The other " (log.incidents_left_out) " cost less. --route narrows the report." } }
    }
}

fn one(incident: &Incident, trigger_removed: Option<Millis>) -> Markup {
    let (row, id) = (&incident.worst, &incident.worst.profile.id);
    let points: Vec<Point> = incident.moments.iter().map(|moment| moment.point).collect();
    let course = Course::new(&points, points.last().map_or(incident.end, |last| last.time), incident.spacing);
    let levers = row.advice.as_ref().map_or(&[][..], |advice| &advice.levers);
    html! {
        h1 { bdi { (id.route) } " " span .quiet { "on " (badge::gateway_name(&id.scope, &id.gateway)) } }
        div class={ "verdict " (row.state.name()) } {
            p { (badge::badge(row.state)) span .quiet { "from " (dated(incident.worst_since)) } }
            p .sentence {
                @match row.diagnosis.as_ref().filter(|found| found.mechanism.is_loop()).map(|found| found.certainty) {
                    Some(Certainty::Confirmed) => "It held itself down",
                    Some(Certainty::Suspected) => "It may have held itself down",
                    None => "It failed, with no loop seen",
                }
                ". The failure lasted " (length(incident)) ". Requests lost: " (cost(incident)) "."
            }
            @if let Some(found) = &row.diagnosis { p { (diagnosis::sentence(found)) } }
            p .span {
                "Began: " (dated(incident.start)) ". Stopped failing: " (ending(incident)) "."
                @match (incident.stopped_failing, incident.well_again) {
                    (_, Some(time)) => { " Well again: " (dated(time)) "." }
                    (Some(_), None) => " It was still recovering when the data ended.",
                    (None, None) => {}
                }
            }
            p .quiet {
                "Requests lost are fresh demand less goodput, added up over the incident."
                @if incident.unseen_seconds > 0.0 { " One of the two could not be seen for " (duration(incident.unseen_seconds)) "." }
            }
        }
        div .columns {
            div .stack {
                section .card .phases { h2 { "Side by side" span .quiet { "medians" } } (phases(incident, trigger_removed)) }
                @if let Some((best, others)) = levers.split_first() {
                    section .card .levers {
                        h2 { "The lever that fits" }
                        p { strong { (evidence::lever(*best)) } }
                        ul { @for lever in others { li { (evidence::lever(*lever)) } } }
                    }
                }
            }
            section .card .beside { h2 { "Goodput against load" } (goodput_plot::render(&course, "end")) }
        }
        section .card { h2 { "Over time" span .quiet { "UTC" } } (chart::all(&course, chart::Readout::Probes)) }
        section .card {
            h2 { "Timeline" }
            ol .timeline { @for change in &incident.changes {
                li { span .quiet { (clock(change.time)) } (badge::badge(change.state)) div { @for reason in &change.reasons { p { (reason) } } } }
            } }
            @if incident.changes_left_out > 0 { p .quiet { "And " (incident.changes_left_out) " more changes." } }
        }
    }
}

/// The figures before the failure, under its trigger, without it, and afterwards.
fn phases(incident: &Incident, trigger_removed: Option<Millis>) -> Markup {
    // A trigger that went before the failure was first named still belongs to it.
    let is_its_own = |time: &Millis| {
        (incident.moments.first().map_or(incident.start, |first| first.point.time)..=incident.end).contains(time)
    };
    let given = trigger_removed.filter(is_its_own);
    let split = given.or(incident.trigger_ended);
    let phase = |moment: &Moment| match (moment.point.time, moment.point.state) {
        (time, _) if time < incident.start => "Before",
        (time, _) if time > incident.end => "Afterwards",
        (_, State::Recovering) => "Recovering",
        // While a route fails, a row describes its last two steps.
        (time, _) => split.map_or("Failing", |split| {
            if time - incident.step < split { "During the trigger" } else { "After the trigger" }
        }),
    };
    let names = ["Before", "Failing", "During the trigger", "After the trigger", "Recovering", "Afterwards"];
    let within = |name| incident.moments.iter().filter(move |moment| phase(moment) == name);
    let shown: Vec<&str> = names.into_iter().filter(|&name| within(name).next().is_some()).collect();
    let typical = |figure, name| {
        // Their long window still holds the failure.
        let lags =
            matches!((figure, name), (Figure::ArrivalScv | Figure::MinInterarrival, "Recovering" | "Afterwards"));
        crate::stats::median(within(name).filter_map(|moment| moment.value(figure))).filter(|_| !lags)
    };
    html! {
        p .quiet .sideways { "The table scrolls sideways." }
        div .scrolls tabindex="0" { table {
            thead { tr { th {} @for name in &shown { th { (name) } } } }
            tbody { @for (figure, title, show) in COMPARED {
                @let cells: Vec<_> = shown.iter().map(|&name| typical(figure, name)).collect();
                @if cells.iter().any(Option::is_some) {
                    tr { th scope="row" { (title) } @for cell in cells { td { (cell.map_or("–".to_owned(), show)) } } }
                }
            } }
        } }
        p .quiet {
            @match (given, split) {
                (Some(time), _) => { "The trigger was removed at " (clock(time)) "." }
                (None, Some(time)) => { "The trigger was seen to have ended by " (clock(time)) "." }
                (None, None) => "The data does not show when the trigger ended. --trigger-removed gives it.",
            }
        }
    }
}
