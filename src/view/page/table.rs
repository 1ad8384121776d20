//! What every table of routes has.

use maud::{Markup, html};

use super::badge;
use crate::model::RouteId;

/// `numbers` head the last columns, and `words` those before them.
pub fn frame(words: &[&str], numbers: &[&str], rows: Markup) -> Markup {
    html! {
        table .card .routes {
            thead { tr { @for title in words { th { (title) } } @for title in numbers { th .number { (title) } } } }
            tbody { (rows) }
        }
    }
}

/// The route's name as a link that covers its row, and `more` below it.
pub fn name(id: &RouteId, link: &str, more: Markup) -> Markup {
    html! {
        td .name {
            a href=(link) { bdi { (id.route) } }
            " " span .quiet { "on " (badge::gateway_name(&id.scope, &id.gateway)) }
            (more)
        }
    }
}
