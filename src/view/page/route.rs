//! One route: the verdict, what to do, why, and how it came about.

use maud::{Markup, html};

use super::course::Course;
use super::frame::clock;
use super::scene::Scene;
use super::{badge, capacity, chart, figures, goodput_plot};
use crate::model::time::seconds;
use crate::model::words::duration;
use crate::model::{Figure, Row, State};
use crate::view::{diagnosis, evidence, link_to_pool, link_to_route, prose, rate_limit, recovery};

pub fn render(scene: &Scene<'_>, row: &Row) -> Markup {
    let points = scene.trails.of(&row.profile.id);
    let course = Course::new(&points, scene.snapshot.time, scene.step);
    html! {
        div #verdict data-live tabindex="-1" { (verdict(row)) }
        div .columns {
            div #advice data-live { (advice(scene, row)) }
            section #evidence .card data-live {
                h2 { "Evidence" }
                ul {
                    @for one in row.evidence.iter().map(evidence::describe) { li title=(one.id) { (one.sentence) } }
                    @if let Some(trigger) = prose::trigger(row) { li { (trigger) } }
                }
            }
            section #goodput-plot .card data-live {
                h2 { "Goodput against load" }
                (goodput_plot::render(&course, "now"))
                p .quiet {
                    "A route that is well stays on the dotted line. A storm falls off it, and comes back only by another \
                     path, through less load."
                }
            }
        }
        section #history .card data-live {
            h2 { "The last " (duration(seconds(course.span.length()))) span .quiet { "UTC" } }
            (chart::all(&course, chart::Readout::Scrubber))
        }
        section #figures .card data-live {
            h2 { "Figures" span .quiet { "with 90% intervals" } }
            @if let Some(vintage) = prose::vintage(row) { p #vintage .quiet .caption { (vintage) } }
            @if let Some(backend) = capacity::backend(row) { p #backend .quiet .caption { (backend) } }
            (figures::render(row))
        }
    }
}

fn verdict(row: &Row) -> Markup {
    let (id, settings) = (&row.profile.id, &row.profile.settings);
    html! {
        a .back href="?" { "All routes" }
        h1 { bdi { (id.route) } }
        p .whose {
            span { "on " (badge::gateway_name(&id.scope, &id.gateway)) }
            @if let Some(pool) = &settings.pool { a href=(link_to_pool(&id.scope, pool)) { "pool " bdi { (pool) } } }
            @for (name, value) in &settings.labels { span .tag { (name) ": " bdi { (value) } } }
        }
        section class={ "verdict " (row.state.name()) } {
            p {
                (badge::badge(row.state))
                span .quiet {
                    "since " (clock(row.state_since)) (prose::or_earlier(row))
                    @if let Some(age) = prose::age(row) { ", " (age) }
                }
            }
            p .sentence { (prose::summary(row)) }
            @if let Some(found) = &row.diagnosis {
                p #diagnosis {
                    (diagnosis::sentence(found)) " "
                    @if let Some(culprit) = &found.held_by {
                        a href=(link_to_route(&culprit.id)) { "Go to " bdi { (culprit.id.route) } }
                    } @else {
                        a href={ "runbooks#" (found.mechanism.name()) } data-beside { "Runbook" }
                    }
                }
            }
            @if let Some((state, time)) = row.last_verdict {
                p #last-seen { "Last seen at " (clock(time)) ": " (badge::badge(state)) }
            }
            @if let Some(section) = runbook(row) { p #runbook { a href={ "runbooks#" (section) } data-beside { "Runbook" } } }
        }
    }
}

/// The section for a state that has no mechanism to go by.
fn runbook(row: &Row) -> Option<&'static str> {
    match row.state {
        State::NearSeparatrix => Some("separatrixnearedge"),
        State::Recovering | State::Unknown => Some(row.state.name()),
        State::SustainingFailure | State::Degraded | State::Healthy => None,
    }
}

fn advice(scene: &Scene<'_>, row: &Row) -> Markup {
    let (actions, levers) = (prose::actions(row), row.advice.as_ref().map_or(&[][..], |advice| &advice.levers));
    html! {
        @if !actions.is_empty() {
            section .card {
                h2 { "What to do" }
                ol .steps { @for action in &actions { li { (action) } } }
                @if row.figures.get(Figure::AdmitRate).is_some() {
                    figure .snippet {
                        figcaption {
                            span { "This walks you through it. With " code { "--apply" } " it sets the limits itself" }
                            button #copy-command type="button" data-copies="command" { "Copy" }
                        }
                        pre #command tabindex="0" { (recovery::command(&row.profile.id, scene.source_flags)) }
                    }
                }
                @if let Some(snippet) = rate_limit::snippet(row) {
                    figure .snippet {
                        figcaption {
                            span { "The limit for each " (snippet.format) " instance, rounded down" }
                            button #copy type="button" data-copies="limit" { "Copy" }
                        }
                        pre #limit tabindex="0" { (snippet.text) }
                    }
                    p .quiet {
                        (snippet.note)
                        @if snippet.text.contains("NAME") { " Put in the names that stand in capitals." }
                    }
                }
                @if !levers.is_empty() {
                    h3 { "What else would help" }
                    ul { @for lever in levers { li title=(lever.id()) { (evidence::lever(*lever)) } } }
                }
            }
        }
    }
}
