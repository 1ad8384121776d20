//! What every page has: its head, style and script, the logo, and times of day.

use std::sync::LazyLock;

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::model::Millis;
use crate::model::time::to_text;

const STYLE: &str = include_str!("style.css");
pub const SCRIPT: &str = include_str!("live.js");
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

pub fn document(title: &str, body: Markup) -> String {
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
pub fn logo() -> Markup {
    html! { svg .logo viewBox="0 0 24 24" aria-hidden="true" { path d="M3 5h12c8 0 4 5-3 7s-11 7-3 7h12" {} } }
}

/// The hours, minutes and seconds, in UTC.
pub fn time_of_day(time: Millis) -> String {
    to_text(time).chars().skip("2000-01-01T".len()).take("00:00:00".len()).collect()
}

pub fn clock(time: Millis) -> Markup {
    html! { time datetime=(to_text(time)) { (time_of_day(time)) " UTC" } }
}

pub fn dated(time: Millis) -> Markup {
    html! { (to_text(time).chars().take("2000-01-01".len()).collect::<String>()) " " (clock(time)) }
}
