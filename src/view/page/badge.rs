//! How a state looks. Each has a shape and a name of its own, so colour is never needed to tell them apart.

use maud::{Markup, html};

use crate::model::State;

pub fn label(state: State) -> &'static str {
    match state {
        State::SustainingFailure => "Sustaining failure",
        State::Degraded => "Degraded",
        State::Recovering => "Recovering",
        State::NearSeparatrix => "Near the edge",
        State::Healthy => "Healthy",
        State::Unknown => "Unknown",
    }
}

/// A path around the origin, some 12 units across.
pub fn shape(state: State) -> &'static str {
    match state {
        State::SustainingFailure => {
            "M-6-3.5l2.5-2.5 3.5 3.5 3.5-3.5 2.5 2.5-3.5 3.5 3.5 3.5-2.5 2.5-3.5-3.5-3.5 3.5-2.5-2.5 3.5-3.5z"
        }
        State::Degraded => "M-4.8-4.8h9.6v9.6h-9.6z",
        State::Recovering => "M0-6.3l6.3 6.3-6.3 6.3-6.3-6.3z",
        State::NearSeparatrix => "M0-5.8l6.3 11h-12.6z",
        State::Healthy => "M-5 0a5 5 0 0 0 10 0a5 5 0 0 0-10 0z",
        State::Unknown => "M-5 0a5 5 0 0 0 10 0a5 5 0 0 0-10 0zM-3.2 0a3.2 3.2 0 0 1 6.4 0a3.2 3.2 0 0 1-6.4 0z",
    }
}

pub fn icon(state: State) -> Markup {
    html! { svg class={ "icon " (state.name()) } viewBox="-7 -7 14 14" aria-hidden="true" { path d=(shape(state)) {} } }
}

pub fn badge(state: State) -> Markup {
    html! { span class={ "badge " (state.name()) } { (icon(state)) (label(state)) } }
}

/// `bdi` keeps a right-to-left name from reordering the text around it.
pub fn gateway_name(scope: &str, gateway: &str) -> Markup {
    html! { bdi { (gateway) } @if !scope.is_empty() { " in " bdi { (scope) } } }
}
