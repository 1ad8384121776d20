//! The list of routes, worst first. Only one page of it is drawn, so a fleet of any size is as quick.

use maud::{Markup, html};

use super::scene::Scene;
use super::{badge, capacity, chart, figures};
use crate::model::words::{count, percent, rate};
use crate::model::{Figure, Row, State};
use crate::view::{Filter, diagnosis, link_to_route, prose};

pub const ROUTES_PER_PAGE: usize = 50;
/// Two lines of them. Search finds the others.
const MOST_GATEWAYS: usize = 12;

/// The fleet's worst news.
pub fn headline(scene: &Scene<'_>) -> String {
    let rows = &scene.snapshot.rows;
    let such = |is_such: &dyn Fn(&Row) -> bool, words: &str| {
        let routes = rows.iter().filter(|row| is_such(row)).count();
        (routes > 0).then(|| format!("{} {} {words}", count(routes, "route"), if routes == 1 { "is" } else { "are" }))
    };
    let within = |state, words| such(&|row| row.state == state, words);
    within(State::SustainingFailure, "in a failure that sustains itself")
        .or_else(|| within(State::Degraded, "degraded"))
        .or_else(|| within(State::Recovering, "recovering"))
        .or_else(|| within(State::NearSeparatrix, "near the edge"))
        .or_else(|| such(&|row| row.stale, "out of sight"))
        .or_else(|| within(State::Healthy, "healthy"))
        .or_else(|| within(State::Unknown, "without a verdict"))
        .unwrap_or_else(|| if scene.health.polls == 0 { "Reading history" } else { "No routes yet" }.to_owned())
}

pub fn render(scene: &Scene<'_>, filter: &Filter, rows: &[&Row]) -> Markup {
    let from_start = Filter { offset: 0, ..filter.clone() };
    html! {
        div #overview data-live {
            h1 { (headline(scene)) }
            (states(scene, &from_start))
            (gateways(scene))
        }
        form #search role="search" {
            input type="search" name="q" value=(filter.search) aria-label="Search routes" autocomplete="off"
                placeholder="Search names, pools and labels";
            @for (name, value) in filter.names().chain(filter.states.iter().map(|state| ("state", state.name()))) {
                input type="hidden" name=(name) value=(value);
            }
            @if filter.by_utilization { input type="hidden" name="order" value="utilization"; }
        }
        div #routes data-live {
            @if filter.names().next().is_some() {
                p .narrowed {
                    "Only "
                    @for (name, value) in filter.names().filter(|(_, value)| !value.is_empty()) { (name) " " bdi { (value) } " · " }
                    a href="?" { "show all" }
                }
            }
            @if scene.snapshot.rows.is_empty() {
                p .card .empty {
                    "Routes appear once a gateway's metrics have two recent samples. If none do, "
                    code { "separatrix doctor" } " says what is missing."
                }
            } @else if rows.is_empty() {
                p .card .empty { "No route matches. One that has had no sample for a while is forgotten." }
            } @else {
                @if filter.by_utilization { (capacity::table(filter.page_of(rows))) }
                @else { (table(scene, filter.page_of(rows))) }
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

fn gateways(scene: &Scene<'_>) -> Markup {
    let mut gateways = scene.snapshot.gateways();
    gateways.sort_by_key(|gateway| gateway.state);
    html! {
        @if gateways.len() > 1 {
            nav .gateways aria-label="Gateways" {
                @for one in gateways.iter().take(MOST_GATEWAYS) {
                    @let [scope, gateway] = [one.scope, one.gateway].map(|name| Some(name.to_owned()));
                    a href=(Filter { scope, gateway, ..Filter::default() }.link()) title=(badge::label(one.state)) {
                        (badge::icon(one.state)) span { (badge::gateway_name(one.scope, one.gateway)) }
                    }
                }
                @if gateways.len() > MOST_GATEWAYS { span .quiet { "and " (gateways.len() - MOST_GATEWAYS) " more" } }
            }
        }
    }
}

fn table(scene: &Scene<'_>, rows: &[&Row]) -> Markup {
    html! {
        table .card .routes {
            thead { tr {
                th { "State" } th { "Route" } th { "Offered and served" }
                th .number { "Offered" } th .number { "Goodput" } th .number { "Utilization" }
            } }
            tbody { @for row in rows {
                @let id = &row.profile.id;
                tr class=(row.state.name()) {
                    td .state {
                        (badge::badge(row.state))
                        @if let Some(age) = prose::age(row).filter(|_| row.state != State::Healthy) {
                            small { (age) }
                        }
                    }
                    td .name {
                        a href=(link_to_route(id)) { bdi { (id.route) } }
                        " " span .quiet { "on " (badge::gateway_name(&id.scope, &id.gateway)) }
                        @if row.state != State::Healthy {
                            small {
                                @if let Some(found) = &row.diagnosis { strong { (diagnosis::verdict(found)) } " " }
                                (prose::summary(row))
                            }
                        }
                    }
                    td .trend { (chart::sparkline(&scene.trails.of(id), scene.snapshot.time, scene.step)) }
                    td .number data-name="offered" { (figures::value(row, Figure::ArrivalRate, rate)) }
                    td .number data-name="goodput" { (figures::value(row, Figure::GoodputRate, rate)) }
                    td .number data-name="utilization" { (figures::value(row, Figure::Utilization, percent)) }
                }
            } }
        }
    }
}

fn pages(filter: &Filter, total: usize) -> Markup {
    let first = filter.offset.min(total);
    let (last, at) = ((first + ROUTES_PER_PAGE).min(total), |offset| Filter { offset, ..filter.clone() }.link());
    html! {
        @if first > 0 || last < total {
            nav .pages aria-label="Pages" {
                @if first > 0 { a rel="prev" href=(at(first.saturating_sub(ROUTES_PER_PAGE))) { "Previous" } }
                @if first < last { span .quiet { (first + 1) " to " (last) " of " (total) } }
                @if last < total { a rel="next" href=(at(last)) { "Next" } }
            }
        }
    }
}
