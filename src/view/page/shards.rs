//! A shard shows only its own routes, so it says where the others are.

use maud::{Markup, html};

use super::scene::Scene;
use crate::view::Filter;

pub fn notice(scene: &Scene<'_>, filter: &Filter, is_empty: bool) -> Markup {
    let shard = scene.health.shard;
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(filter.names()).finish();
    let link = |index: u32| html! { a href={ (scene.health.external_url) "/shard-" (index) "/?" (query) } { "shard " (index) } };
    let of_scope = shard.owner_of(filter.scope.as_deref().unwrap_or_default());
    html! {
        @if !shard.is_whole() {
            p .notice {
                strong { "This is shard " (shard) ", with only its own routes. " }
                @match filter.route.as_deref().map(|route| shard.owner_of(route)).filter(|_| is_empty) {
                    Some(owner) if owner == of_scope => { "That route belongs to " (link(owner)) "." }
                    Some(owner) => { "That route belongs to " (link(owner)) ", or in a pool or a mesh to " (link(of_scope)) "." }
                    None if is_empty && filter.pool.is_some() => { "That pool belongs to " (link(of_scope)) "." }
                    None => {
                        "Others:"
                        @for index in (0..shard.count).filter(|&index| index != shard.index) { " " (link(index)) }
                    }
                }
            }
        }
    }
}
