//! The runbooks as a page, so that an alert's link works with nothing else hosted.

use maud::{PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::frame::{document, logo};

const TEXT: &str = include_str!("../../../docs/runbooks.md");

pub fn runbooks() -> String {
    let mut events: Vec<Event<'_>> = Parser::new_ext(TEXT, Options::ENABLE_TABLES).collect();
    // The same anchors as a code host gives the headings.
    for index in 1..events.len() {
        if let [Event::Start(Tag::Heading { id, .. }), Event::Text(title)] = &mut events[index - 1..=index] {
            *id = Some(title.to_lowercase().replace(' ', "-").into());
        }
    }
    let mut article = String::new();
    pulldown_cmark::html::push_html(&mut article, events.into_iter());
    let body = html! {
        header .top { a .brand href="." { (logo()) "separatrix" } }
        main { article .card { (PreEscaped(article)) } }
    };
    document("Runbooks", body)
}
