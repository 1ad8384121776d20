//! The heading of a list of routes, which speaks of those routes and no others.

use super::badge;
use super::scene::Scene;
use crate::model::words::count;
use crate::model::{Row, State};
use crate::view::Filter;

/// The worst news of the `rows` that pass the filter, or why there are none.
pub fn of(scene: &Scene<'_>, filter: &Filter, rows: &[&Row]) -> String {
    let is_named = |name: &String| scene.snapshot.rows.iter().any(|row| row.profile.id.route == *name);
    let states: Vec<_> = filter.states.iter().map(|&state| format!("“{}”", badge::label(state))).collect();
    match worst_news(rows.iter().copied(), if filter.narrows() { "matching route" } else { "route" }) {
        Some(news) => news,
        None if scene.health.polls == 0 => "Reading history".to_owned(),
        None if scene.snapshot.rows.is_empty() => "No routes yet".to_owned(),
        None if filter.route.as_ref().is_some_and(|name| !is_named(name)) => "No such route".to_owned(),
        None if states.is_empty() => "No route matches".to_owned(),
        None => format!("No route in {} matches", states.join(" or ")),
    }
}

/// The fleet's worst news, if the filter hides it.
pub fn hidden(scene: &Scene<'_>, rows: &[&Row]) -> Option<String> {
    let shown = rows.iter().map(|row| row.state).min().unwrap_or(State::Healthy).min(State::Healthy);
    worst_news(scene.snapshot.rows.iter().filter(|row| row.state < shown), "other route")
}

fn worst_news<'a>(rows: impl Iterator<Item = &'a Row> + Clone, noun: &str) -> Option<String> {
    let such = |is_such: &dyn Fn(&Row) -> bool, words: &str| {
        let routes = rows.clone().filter(|row| is_such(row)).count();
        (routes > 0).then(|| format!("{} {} {words}", count(routes, noun), if routes == 1 { "is" } else { "are" }))
    };
    let within = |state, words| such(&|row| row.state == state, words);
    within(State::SustainingFailure, "in a failure that sustains itself")
        .or_else(|| such(&|row| row.stale && row.concern() <= State::Degraded, "out of sight, last seen failing"))
        .or_else(|| within(State::Degraded, "degraded"))
        .or_else(|| within(State::Recovering, "recovering"))
        .or_else(|| within(State::NearSeparatrix, "near the edge"))
        .or_else(|| such(&|row| row.stale, "out of sight"))
        .or_else(|| within(State::Healthy, "healthy"))
        .or_else(|| within(State::Unknown, "without a verdict"))
}
