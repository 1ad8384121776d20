//! Teams' own files, and what a rule says about alerts.

use super::*;
use crate::model::{AlertKind, AlertPolicy};

const TEAMS: &str = "teams:
  shop: {namespaces: [shop, 'till-.*'], config: teams/shop.yaml}
  bank: {namespaces: bank, config: teams/bank}
routes: [{client_attempts: 2}, {match: {route: '.*/shared'}, pool: common, workers: 8}]
";

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir_all(folder.0.path().join("teams/bank")).unwrap();
        folder.write("main.yaml", TEAMS);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn load(&self, teams: &[Team]) -> Result<Config, String> {
        let around = Surroundings { path: Some(self.0.path()), teams, ..Surroundings::default() };
        Config::read(read(self.0.path()), around).map_err(|error| error.to_string())
    }
}

#[test]
fn a_teams_file_reaches_only_its_own_routes() {
    let folder = Folder::new();
    let sweeping =
        "routes: [{labels: {tier: gold}, ignore: true, workers: 3, pool: common, alerts: {SeparatrixOutage: off}}]";
    folder.write("teams/shop.yaml", sweeping);
    let config = folder.load(&[]).unwrap();
    assert!(config.teams.iter().all(|team| team.fault.is_none()));

    let own = settings(&config, "till-2", "cart");
    assert_eq!(
        (&*own.labels["team"], &*own.labels["tier"], own.pool.as_deref()),
        ("shop", "gold", Some("shop/common"))
    );
    assert!(own.ignore && !own.raises(AlertKind::Outage) && own.client_attempts == Some(2.0));
    let untouched = RouteSettings { client_attempts: Some(2.0), ..RouteSettings::default() };
    assert_eq!(settings(&config, "shopping", "cart"), untouched);
    let labels = [("team".to_owned(), "bank".to_owned())].into();
    assert_eq!(settings(&config, "bank", "cart"), RouteSettings { labels, ..untouched });

    let shared = settings(&config, "shop", "shared");
    assert_eq!(
        (shared.pool.as_deref(), shared.workers, shared.ignore),
        (Some("common"), Some(Workers::Fixed(8.0)), false)
    );
}

#[test]
fn a_team_gets_at_no_others_routes_by_an_overlap_a_workload_or_what_is_ignored() {
    let folder = Folder::new();
    let main = TEAMS.replace("namespaces: bank", "namespaces: till-bank").replace("client_attempts: 2", "ignore: true");
    folder.write("main.yaml", &main);
    folder.write("teams/shop.yaml", "routes: [{ignore: false, workload: till-2/api, client_attempts: 3}]\n");
    let config = folder.load(&[]).unwrap();
    let [own, contested] = ["shop", "till-bank"].map(|namespace| settings(&config, namespace, "cart"));
    assert_eq!((own.ignore, own.workload.as_deref()), (true, Some("till-2/api")));
    assert_eq!((&*contested.labels["team"], contested.client_attempts), ("bank", None));

    folder.write("teams/shop.yaml", "routes: [{workload: vault/api}]\n");
    assert!(folder.load(&[]).unwrap().teams[1].fault.as_ref().unwrap().contains("outside the team's"));
    folder.write("main.yaml", &TEAMS.replace("pool: common", "pool: shop/postgres"));
    assert!(folder.load(&[]).unwrap_err().contains("routes[1]: pools whose names begin with shop/"));
}

#[test]
fn a_folder_that_is_not_there_yet_stops_nobody() {
    let folder = Folder::new();
    folder.write("main.yaml", "teams: {shop: {namespaces: shop, config: shop}}");
    assert!(folder.load(&[]).unwrap().teams[0].fault.is_some());
}

#[test]
fn a_broken_file_is_set_aside_and_its_last_good_version_goes_on() {
    let folder = Folder::new();
    folder.write("teams/bank/a.yml", "routes: [{workers: 5}]\n");
    let timeout = |config: &Config| settings(config, "shop", "cart").client_timeout_seconds;
    let fault = |config: &Config| config.teams[1].fault.clone().unwrap_or_default();
    assert!(fault(&folder.load(&[]).unwrap()).contains("cannot be read"));

    folder.write("teams/shop.yaml", "routes: [{client_timeout: 2s}]\n");
    let mut running = folder.load(&[]).unwrap();
    for (text, words) in [
        ("routes: [{client_timeuot: 2s}]\n", "did you mean `client_timeout`?"),
        ("listen: ':1'\n", "unknown key `listen`"),
        ("teams: {shop: {namespaces: bank}}\n", "unknown key `teams`"),
        ("routes: [\n", "expected a YAML table"),
        ("", "has been emptied"),
    ] {
        folder.write("teams/shop.yaml", text);
        running = folder.load(&running.teams).unwrap();
        assert!(fault(&running).contains(words), "{}", fault(&running));
        assert_eq!([timeout(&running), timeout(&folder.load(&[]).unwrap())], [Some(2.0), None]);
        assert_eq!(settings(&running, "bank", "cart").workers, Some(Workers::Fixed(5.0)));
    }
}

#[test]
fn a_binding_that_would_not_hold_is_refused() {
    for (binding, words) in [
        ("{config: teams/a.yaml}", "expected `namespaces` or `match`"),
        ("{match: {}}", "expected `namespaces` or `match`"),
        ("{match: {route: }}", "has no value"),
        ("{match: {labels: {team: a}}}", "by name or namespace"),
        ("{namespaces: a, config: a.yaml}", "put it in a subfolder"),
        ("{namespaces: a, config: .}", "put it in a subfolder"),
    ] {
        let folder = Folder::new();
        folder.write("main.yaml", &format!("teams: {{a: {binding}}}"));
        let message = folder.load(&[]).unwrap_err();
        assert!(message.contains(words) && message.contains("teams.a"), "{message}");
    }
}

#[test]
fn alerts_are_set_by_label_and_a_later_rule_wins_key_by_key() {
    let config = load(
        "routes:
  - {match: {route_namespace: jobs}, labels: {tier: batch}}
  - {alerts: {SeparatrixNearEdge: false, SeparatrixDegraded: {for: 1m, severity: ticket}}}
  - {match: {labels: {tier: batch|dev}}, alerts: {SeparatrixNearEdge: on, SeparatrixDegraded: {for: 1h}}}",
    )
    .unwrap();
    let [batch, other] = ["jobs", "shop"].map(|namespace| settings(&config, namespace, "cart"));
    assert_eq!([batch.raises(AlertKind::NearEdge), other.raises(AlertKind::NearEdge)], [true, false]);
    assert_eq!(
        batch.alerts[&AlertKind::Degraded],
        AlertPolicy { is_off: false, delay: Some(HOUR), severity: Some("ticket".into()) }
    );
    for (rule, words) in [
        ("alerts: {NearEdge: off}", "SeparatrixNearEdge"),
        ("alerts: {SeparatrixNearEdge: never}", "expected off, on"),
        ("alerts: {SeparatrixNearEdge: {severity: ''}}", "expected a word"),
        ("match: {labels: {tier: a}}, ignore: true", "match by name or namespace"),
    ] {
        assert!(load(&format!("routes: [{{{rule}}}]")).unwrap_err().contains(words), "{rule}");
    }
}
