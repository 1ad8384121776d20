//! The daemon's own page: a header, the notices, and the list or one route.

use maud::{Markup, PreEscaped, html};

use super::frame::{SCRIPT, clock, document, logo};
use super::scene::Scene;
use super::{badge, fleet, headline, route, shards};
use crate::view::Filter;

/// One route's page if the query names one, and otherwise the list.
pub fn render(scene: &Scene<'_>, query: &str) -> String {
    let (filter, fault) = Filter::parse(query);
    let mut filter = Filter { worst_first: true, limit: Some(fleet::ROUTES_PER_PAGE), ..filter };
    let rows = filter.select(scene.snapshot);
    // The list may have shrunk under someone who is on its last page.
    if filter.offset >= rows.len() {
        filter.offset = rows.len().saturating_sub(1) / fleet::ROUTES_PER_PAGE * fleet::ROUTES_PER_PAGE;
    }
    let (title, content, start) = match rows[..] {
        [row] if filter.route.is_some() => {
            (format!("{}: {}", row.profile.id.route, badge::label(row.state)), route::render(scene, row), "#verdict")
        }
        _ => (headline::of(scene, &filter, &rows), fleet::render(scene, &filter, &rows), "#routes"),
    };
    let body = html! {
        a .skip href=(start) { "Skip to the content" }
        header .top {
            a .brand href="?" { (logo()) "separatrix" }
            span #as-of data-live {
                @if !scene.snapshot.rows.is_empty() { "as of " (clock(scene.snapshot.time)) }
            }
            nav {
                a href="?order=utilization" { "Capacity" }
                a href="runbooks" data-beside { "Runbooks" }
                a href="api/v1/verdicts" data-beside { "API" }
                a href="metrics" data-beside { "Metrics" }
            }
        }
        main {
            p #unreachable .notice .grave role="alert" hidden {}
            (shards::notice(scene, &filter, rows.is_empty()))
            @if let Some(fault) = fault { p #ignored .notice { strong { "A part of the address is ignored: " } (fault) } }
            div #notices data-live { (notices(scene)) }
            (content)
        }
        script { (PreEscaped(SCRIPT)) }
    };
    document(&title, body)
}

fn notices(scene: &Scene<'_>) -> Markup {
    let (health, rows) = (scene.health, &scene.snapshot.rows);
    let is_stale = !rows.is_empty() && rows.iter().all(|row| row.stale);
    html! {
        @if is_stale {
            p .notice .grave {
                strong { "The data is stale. " }
                @if let Some(time) = health.newest_sample { "The newest sample is from " (clock(time)) ". " }
                "Any route may be in any state."
            }
        }
        @if let Some(error) = &health.error { p .notice { strong { "The last poll failed: " } (error) } }
        @for (limit, _) in health.workload.iter().flat_map(|all| &all.limits).filter(|(_, is_reached)| *is_reached) {
            p .notice { strong { "Routes are being left out, " } "at the limit on " (limit) ". The log says what to change." }
        }
        @if let Some(error) = &health.reload_error {
            p .notice { strong { "The new configuration was refused, and the old one is running: " } (error) }
        }
        @for (team, fault) in health.set_aside() {
            p .notice { strong { "The configuration of team " bdi { (team) } " is set aside: " } (fault) }
        }
        @for (peer, _) in health.alertmanagers.iter().filter(|(_, is_up)| !**is_up) {
            p .notice { strong { "Alerts are not reaching " } (peer) }
        }
    }
}
