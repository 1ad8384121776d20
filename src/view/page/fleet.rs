//! The list of routes, worst first. Only one page of it is drawn, so a fleet of any size is as quick.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::scene::Scene;
use super::{badge, capacity, chart, figures, headline, table};
use crate::model::words::{percent, rate};
use crate::model::{Figure, Row, State};
use crate::view::{Filter, diagnosis, link_to_route, prose};

pub const ROUTES_PER_PAGE: usize = 50;
/// Two lines of them. Search finds the others.
const MOST_GATEWAYS: usize = 12;

pub fn render(scene: &Scene<'_>, filter: &Filter, rows: &[&Row]) -> Markup {
    let from_start = Filter { offset: 0, ..filter.clone() };
    html! {
        div #overview data-live {
            h1 { (headline::of(scene, filter, rows)) }
            (states(scene, &from_start))
            (gateways(scene, &from_start))
        }
        form #search role="search" {
            input type="search" name="q" value=(filter.search) aria-label="Search routes" autocomplete="off"
                placeholder="Search names, pools and labels";
            @for (name, value) in filter.names().chain(filter.states.iter().map(|state| ("state", state.name()))) {
                input type="hidden" name=(name) value=(value);
            }
            @if filter.by_utilization { input type="hidden" name="order" value="utilization"; }
        }
        div #routes data-live tabindex="-1" {
            @if filter.narrows() {
                p .narrowed {
                    "Only "
                    @for (name, value) in filter.names().filter(|(_, value)| !value.is_empty()) { (name) " " bdi { (value) } " · " }
                    @for &state in &filter.states { bdi { (badge::label(state)) } " · " }
                    @if !filter.search.trim().is_empty() { "matching " bdi { (filter.search) } " · " }
                    a #show-all href=(Filter { by_utilization: filter.by_utilization, ..Filter::default() }.link()) { "show all" }
                    @if let Some(news) = headline::hidden(scene, rows) { " · " (news) "." }
                }
            }
            @if scene.snapshot.rows.is_empty() {
                p .card .empty {
                    "Routes appear once a gateway's metrics have two recent samples. If none do, "
                    code { "separatrix doctor" } " says what is missing."
                }
            } @else if rows.is_empty() {
                @if filter.route.is_some() { p .card .empty { "A route that has had no sample for a while is forgotten." } }
            } @else {
                @if filter.by_utilization { (capacity::table(filter.page_of(rows))) }
                @else { (list(scene, filter.page_of(rows))) }
                (pages(filter, rows.len()))
            }
        }
    }
}

/// A count for each state, which is also the switch to show it alone.
fn states(scene: &Scene<'_>, filter: &Filter) -> Markup {
    let in_any_state = Filter { states: Vec::new(), worst_first: false, ..filter.clone() }.select(scene.snapshot);
    html! {
        nav .tiles aria-label="States" {
            @for state in State::ALL {
                @let routes = in_any_state.iter().filter(|row| row.state == state).count();
                @let is_chosen = filter.states.contains(&state);
                @let link = Filter { states: if is_chosen { Vec::new() } else { vec![state] }, ..filter.clone() }.link();
                a class={ "tile " (state.name()) @if routes == 0 { " none" } } href=(link) aria-current=[is_chosen.then_some("true")] {
                    strong { (routes) }
                    span { (badge::icon(state)) (badge::label(state)) }
                }
            }
        }
    }
}

/// The gateway with the route of most concern comes first. Each is a switch that adds to the other filters.
fn gateways(scene: &Scene<'_>, filter: &Filter) -> Markup {
    let mut concerns = BTreeMap::new();
    for row in &scene.snapshot.rows {
        let (id, concern) = (&row.profile.id, (row.concern(), !row.stale));
        concerns.entry((&*id.scope, &*id.gateway)).and_modify(|worst| *worst = concern.min(*worst)).or_insert(concern);
    }
    let is_chosen = |scope, gateway| {
        filter.gateway.as_deref() == Some(gateway) && filter.scope.as_deref().is_none_or(|own| own == scope)
    };
    let mut gateways = scene.snapshot.gateways();
    gateways.sort_by_key(|one| (!is_chosen(one.scope, one.gateway), concerns.get(&(one.scope, one.gateway)).copied()));
    html! {
        @if gateways.len() > 1 {
            nav .gateways aria-label="Gateways" {
                @for one in gateways.iter().take(MOST_GATEWAYS) {
                    @let is_chosen = is_chosen(one.scope, one.gateway);
                    @let [scope, gateway] = [one.scope, one.gateway].map(|name| (!is_chosen).then(|| name.to_owned()));
                    @let link = Filter { scope, gateway, ..filter.clone() }.link();
                    a href=(link) data-key=(link) title=(badge::label(one.state)) aria-current=[is_chosen.then_some("true")] {
                        (badge::icon(one.state)) span { (badge::gateway_name(one.scope, one.gateway)) }
                    }
                }
                @if gateways.len() > MOST_GATEWAYS { span .quiet { "and " (gateways.len() - MOST_GATEWAYS) " more" } }
            }
        }
    }
}

fn list(scene: &Scene<'_>, rows: &[&Row]) -> Markup {
    let lines = html! {
        @for row in rows {
            @let (id, link) = (&row.profile.id, link_to_route(&row.profile.id));
            tr class=(row.state.name()) data-key=(link) {
                td .state {
                    (badge::badge(row.state))
                    @if let Some(age) = prose::age(row).filter(|_| row.state != State::Healthy) { small { (age) } }
                }
                (table::name(id, &link, html! {
                    @if row.state != State::Healthy {
                        small {
                            @if let Some(found) = &row.diagnosis { strong { (diagnosis::verdict(found)) } " " }
                            @if let Some((state, _)) = row.last_verdict.filter(|&(state, _)| state < State::Healthy) {
                                strong { "Last seen: " (badge::label(state)) "." } " "
                            }
                            (prose::summary(row))
                        }
                    }
                }))
                td .trend { (chart::sparkline(&scene.trails.of(id), scene.snapshot.time, scene.step)) }
                td .number data-name="offered" { (figures::value(row, Figure::ArrivalRate, rate)) }
                td .number data-name="goodput" { (figures::value(row, Figure::GoodputRate, rate)) }
                td .number data-name="utilization" { (figures::value(row, Figure::Utilization, percent)) }
            }
        }
    };
    table::frame(&["State", "Route", "Offered and served"], &["Offered", "Goodput", "Utilization"], lines)
}

fn pages(filter: &Filter, total: usize) -> Markup {
    let first = filter.offset;
    let (last, at) = ((first + ROUTES_PER_PAGE).min(total), |offset| Filter { offset, ..filter.clone() }.link());
    html! {
        @if first > 0 || last < total {
            nav .pages aria-label="Pages" {
                @if first > 0 { a #previous rel="prev" href=(at(first.saturating_sub(ROUTES_PER_PAGE))) { "Previous" } }
                span .quiet { (first + 1) " to " (last) " of " (total) }
                @if last < total { a #next rel="next" href=(at(last)) { "Next" } }
            }
        }
    }
}
