//! Whether the `routes` section does what its writers meant.

use super::check::{Check, Level, route_names, some_of};
use crate::config::Config;
use crate::ingest::{Sighting, Survey};
use crate::model::words::count;
use crate::model::{Row, Snapshot, Workers};
use crate::view::evidence::describe;

/// The teams' files that are set aside, and the rules in a shared folder that reach everyone's routes.
pub fn ownership(config: &Config) -> impl Iterator<Item = Check> {
    let broken = config.teams.iter().filter_map(|team| {
        Some(Check::new(
            Level::Fail,
            format!("Team {}'s configuration is set aside: {}", team.name, team.fault.as_ref()?),
        ))
    });
    let rules = config.catalog.rules().iter().zip(&config.rule_origins);
    let sweeping =
        rules.filter(|(rule, _)| config.files.are_several() && rule.claims_every_route()).map(|(_, origin)| {
            Check::new(Level::Warn, format!("{origin} has no `match`, so it relabels or ignores every route."))
                .fixed_by("If the file is one team's, bind it to that team's namespaces under `teams`.")
        });
    broken.chain(sweeping)
}

pub fn examine(config: &Config, survey: &Survey, snapshot: Option<&Snapshot>) -> Vec<Check> {
    let routes: Vec<&Sighting> = survey.0.values().collect();
    let rules = config.catalog.rules();
    // With no routes at all, every rule would only repeat that.
    if routes.is_empty() || rules.is_empty() {
        return Vec::new();
    }
    let idle = rules
        .iter()
        .zip(&config.rule_origins)
        .filter(|(rule, _)| !routes.iter().any(|seen| rule.applies_to(&seen.profile)));
    let mut checks: Vec<Check> = idle
        .map(|(rule, origin)| {
            let likeness = |seen: &&Sighting| strsim::sorensen_dice(rule.route_pattern(), &seen.profile.id.route);
            let nearest = routes.iter().rev().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
            let nearest = nearest.map(|seen| format!(" The nearest route is {}.", seen.profile.id));
            Check::new(Level::Fail, format!("{origin}: match {} matches no route.", rule.match_text()))
                .fixed_by(format!("A pattern must match a whole name.{}", nearest.unwrap_or_default()))
        })
        .collect();
    if checks.is_empty() {
        checks.push(Check::new(Level::Ok, format!("{}, each matching a route.", count(rules.len(), "rule"))));
    }
    let ignored = route_names(routes.iter().filter(|seen| seen.profile.settings.ignore));
    checks.extend((!ignored.is_empty()).then(|| Check::new(Level::Ok, format!("Ignored: {ignored}."))));
    match snapshot {
        Some(snapshot) => checks.extend(doubts(snapshot)),
        None if config.catalog.workers_queries().is_empty() => {}
        None => {
            checks.push(Check::new(Level::Fail, "`workers_query` needs a Prometheus, and has no answer with --scrape."))
        }
    }
    checks
}

/// The settings that the engine cannot use or does not believe.
fn doubts(snapshot: &Snapshot) -> impl Iterator<Item = Check> {
    let kinds = [
        ("workers_unknown", Level::Fail),
        ("size_contradicted", Level::Warn),
        ("timeout_contradicted", Level::Warn),
        ("attempts_contradicted", Level::Warn),
    ];
    kinds.into_iter().filter_map(|(id, level)| {
        // A missing count of replicas is reported with its gateway.
        let is_told =
            |row: &Row| level == Level::Fail && matches!(row.profile.settings.workers, Some(Workers::PerReplica(_)));
        let rows = snapshot.rows.iter().filter(|row| !row.profile.settings.ignore && !is_told(row));
        let doubted: Vec<_> =
            rows.filter_map(|row| Some((row, row.evidence.iter().map(describe).find(|one| one.id == id)?))).collect();
        let names = some_of(doubted.iter().map(|(row, _)| row.profile.id.route.as_str()));
        Some(Check::new(level, format!("{names}: {}", doubted.first()?.1.sentence)))
    })
}
