//! Teams' own files. Each reaches only its team's routes, and one that is broken stops nobody.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::error::ConfigError;
use super::files::{Files, is_read_in_a_folder};
use super::layers::Layer;
use super::rules::{Rules, parse_layer};
use crate::ingest::{List, Pattern, RouteMatch, RouteRule, Territory};
use crate::model::words::printable;

/// An entry under `teams`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {namespaces: [shop], config: teams/shop.yaml}")]
pub struct Binding {
    namespaces: List<Pattern>,
    #[serde(rename = "match")]
    matching: List<RouteMatch>,
    config: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TeamFile {
    #[serde(default)]
    routes: Vec<RouteRule>,
}

/// A team that has a file or a folder of its own.
#[derive(Clone, Debug)]
pub struct Team {
    pub name: String,
    pub path: PathBuf,
    /// Why what is there has been set aside.
    pub fault: Option<String>,
    /// The last version that was taken.
    files: Files,
}

impl Team {
    pub fn complaint(&self) -> Option<String> {
        Some(format!("the configuration of team {} is set aside: {}", printable(&self.name), self.fault.as_ref()?))
    }
}

/// What teams' files are read against.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The main configuration's file or folder.
    pub path: Option<&'a Path>,
    /// Those of the configuration that is running.
    pub teams: &'a [Team],
    /// A key of the rules under `routes` that is passed over.
    pub ignored_route_key: &'a str,
}

impl Binding {
    fn territory(&self, team: &str) -> Result<Territory, &'static str> {
        let namespaces = self.namespaces.iter().cloned().map(RouteMatch::namespace);
        let matches: Vec<_> = namespaces.chain(self.matching.iter().cloned()).collect();
        if team.is_empty() || team.contains('/') {
            Err("expected a team's name, without a slash")
        } else if matches.is_empty() || matches.iter().any(RouteMatch::is_empty) {
            Err("expected `namespaces` or `match`, to say which routes are the team's")
        } else if matches.iter().any(RouteMatch::uses_labels) {
            Err("a team can change its routes' labels, so match them by name or namespace")
        } else {
            Ok(Territory { team: team.to_owned(), matches })
        }
    }
}

/// Puts the rules that name each team's routes before `main`, and the teams' own after it.
pub fn read(
    bindings: &BTreeMap<String, Binding>,
    main: Rules,
    around: Surroundings<'_>,
    blame: impl Fn(&str) -> String,
) -> Result<(Rules, Vec<Team>), ConfigError> {
    let (mut namings, mut own, mut teams) = (Rules::default(), Rules::default(), Vec::new());
    for (name, binding) in bindings {
        let origin = blame(&format!("teams.{name}"));
        let territory = Arc::new(binding.territory(name).map_err(|fault| ConfigError::new(&origin, fault))?);
        namings.push(RouteRule::naming(&territory), origin.clone());
        let Some(path) = binding.config.as_deref() else { continue };
        if let Some(index) = main.all.iter().position(|rule| rule.names_pool_of(&territory)) {
            let fault = format!("pools whose names begin with {name}/ are that team's own; give this one another name");
            return Err(ConfigError::new(&main.origins[index], fault));
        }
        let path = around.locate(path).map_err(|fault| ConfigError::new(&origin, fault))?;
        let earlier =
            around.teams.iter().find(|team| team.name == *name).map(|team| team.files.clone()).unwrap_or_default();
        let parse = |files: &Files| rules_of(files, &territory, around.ignored_route_key);
        let fresh = Files::read_any(&path)
            .and_then(|files| Ok((files.check_whole(&earlier).and_then(|()| parse(&files))?, files)));
        let (rules, files, fault) = match fresh {
            Ok((rules, files)) => (rules, files, None),
            Err(error) => (parse(&earlier).unwrap_or_default(), earlier, Some(error.to_string())),
        };
        own.append(rules);
        teams.push(Team { name: name.clone(), path, fault, files });
    }
    namings.append(main);
    namings.append(own);
    Ok((namings, teams))
}

impl Surroundings<'_> {
    /// A relative path starts where the main configuration is.
    fn locate(&self, path: &Path) -> Result<PathBuf, &'static str> {
        let Some(main) = self.path else { return Ok(path.to_owned()) };
        let path = if main.is_dir() { main } else { main.parent().unwrap_or(main) }.join(path);
        let is_same = |one: Option<&Path>, other: &Path| {
            one.is_some_and(|one| same_file::is_same_file(one, other).unwrap_or(false))
        };
        let overlaps = is_same(Some(main), &path) || is_same(main.parent().filter(|_| main.is_file()), &path);
        match overlaps || (is_read_in_a_folder(&path) && is_same(path.parent(), main)) {
            true => Err(
                "`config` is among the main configuration's files, where it could set anything; put it in a subfolder",
            ),
            false => Ok(path),
        }
    }
}

fn rules_of(files: &Files, territory: &Arc<Territory>, ignored_route_key: &str) -> Result<Rules, ConfigError> {
    let mut rules = Rules::default();
    for layer in Layer::files(files)? {
        let mut layer = layer.without_route_key(ignored_route_key);
        let TeamFile { routes } = parse_layer(&mut layer)?;
        rules.append(Rules::of(routes.into_iter().map(|rule| rule.within(territory)), &layer)?);
    }
    Ok(rules)
}
