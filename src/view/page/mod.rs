//! The page at `/`: plain HTML and SVG, rendered here, in one reply that loads nothing else.
//!
//! `maud` escapes every value. The one script refreshes the page and searches as you type; without it, all else works.

mod badge;
mod chart;
mod course;
mod figures;
mod fleet;
mod goodput_plot;
mod report;
mod route;
mod runbooks;
mod shards;

use std::sync::LazyLock;

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

pub use self::report::report;
pub use self::runbooks::runbooks;
use super::metrics::Health;
use super::{Filter, Trails};
use crate::model::time::{seconds, to_text};
use crate::model::words::duration;
use crate::model::{Millis, Snapshot};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("live.js");
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Cpath \
                    d='M3 5h12c8 0 4 5-3 7s-11 7-3 7h12' fill='none' stroke='%234f6bed' stroke-width='3' \
                    stroke-linecap='round'/%3E%3C/svg%3E";

/// Lets only the page's own style and script run, should a value ever get past the escaping.
pub static CONTENT_SECURITY_POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|text| {
        // A browser hashes what it has parsed, and it turns CRLF into LF.
        base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n")))
    });
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; connect-src 'self'; \
         img-src data:; form-action 'self'; base-uri 'none'"
    )
});

/// All that the page shows.
pub struct Scene<'a> {
    pub snapshot: &'a Snapshot,
    pub trails: &'a Trails,
    pub health: &'a Health,
    pub external_url: &'a str,
    pub step: Millis,
    pub now: Millis,
}

/// One route's page if the filter names one, and otherwise the list.
pub fn render(scene: &Scene<'_>, filter: &Filter) -> String {
    let filter = Filter { worst_first: true, limit: Some(fleet::ROUTES_PER_PAGE), ..filter.clone() };
    let rows = filter.select(scene.snapshot);
    let (title, content) = match rows[..] {
        [row] if filter.route.is_some() => {
            (format!("{}: {}", row.profile.id.route, badge::label(row.state)), route::render(scene, row))
        }
        _ => (fleet::headline(scene), fleet::render(scene, &filter, &rows)),
    };
    let body = html! {
        header .top {
            a .brand href="?" { (logo()) "separatrix" }
            span #as-of data-live {
                @if !scene.snapshot.rows.is_empty() { "as of " (clock(scene.snapshot.time)) }
            }
            nav {
                a href="runbooks" data-beside { "Runbooks" }
                a href="api/v1/verdicts" data-beside { "API" }
                a href="metrics" data-beside { "Metrics" }
            }
        }
        main {
            p #unreachable .notice .grave role="alert" hidden {}
            (shards::notice(scene, &filter, rows.is_empty()))
            div #notices data-live { (notices(scene)) }
            (content)
        }
        script { (PreEscaped(SCRIPT)) }
    };
    document(&title, body)
}

fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · separatrix" }
                link rel="icon" href=(ICON);
                style { (PreEscaped(STYLE)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// The fold curve: two stable branches, and the separatrix between them.
fn logo() -> Markup {
    html! { svg .logo viewBox="0 0 24 24" aria-hidden="true" { path d="M3 5h12c8 0 4 5-3 7s-11 7-3 7h12" {} } }
}

fn notices(scene: &Scene<'_>) -> Markup {
    let (health, rows) = (scene.health, &scene.snapshot.rows);
    let is_stale = !rows.is_empty() && rows.iter().all(|row| row.stale);
    let age = health.newest_sample.map(|time| duration(seconds(scene.now - time)));
    html! {
        @if is_stale {
            p .notice .grave {
                strong { "The data is stale. " }
                @if let Some(age) = age { "The newest sample is " (age) " old. " }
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
        @for (peer, _) in health.alertmanagers.iter().filter(|(_, is_up)| !**is_up) {
            p .notice { strong { "Alerts are not reaching " } (peer) }
        }
    }
}

/// The hours, minutes and seconds, in UTC.
fn time_of_day(time: Millis) -> String {
    to_text(time).chars().skip("2000-01-01T".len()).take("00:00:00".len()).collect()
}

fn clock(time: Millis) -> Markup {
    html! { time datetime=(to_text(time)) { (time_of_day(time)) " UTC" } }
}
