//! The Grafana dashboards: their structure, and their queries against a real Prometheus. No Grafana renders them here.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::assert_contains;
use crate::support::daemon::Daemon;
use crate::support::prometheus::Prometheus;
use crate::support::recording::END;
use crate::support::time::{unix_seconds, wait_for};

const FILES: [&str; 2] = [include_str!("../../dashboards/fleet.json"), include_str!("../../dashboards/route.json")];
const GRID_WIDTH: u64 = 24;

/// Would break out of a PromQL string, a regular expression or a URL.
const AWKWARD: &str = r#" "a' \d.*|(&#"#;

fn dashboards() -> [Value; 2] {
    FILES.map(|file| serde_json::from_str(file).unwrap())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn panels(dashboard: &Value) -> impl Iterator<Item = &Value> {
    items(&dashboard["panels"]).filter(|panel| panel["type"] != "row")
}

/// Each with its panel's title.
fn queries(dashboard: &Value) -> impl Iterator<Item = (&str, &str)> {
    panels(dashboard)
        .flat_map(|panel| items(&panel["targets"]).map(|target| (text(&panel["title"]), text(&target["expr"]))))
}

/// The filters by owner, which a route need not have.
const OWNERS: [&str; 2] = ["namespace", "team"];

/// A value for each variable. One that has none is set to All.
#[derive(Clone, Debug, Default)]
struct Choice(BTreeMap<String, String>);

impl Choice {
    /// As Grafana does. Only these two formats are safe in a query, and only between backquotes.
    fn fill_in(&self, query: &str) -> String {
        let fill = |found: &Captures<'_>| match (&found[1], &found[3]) {
            ("=", "raw") => format!("=`{}`", self.0[&found[2]]),
            ("=~", "regex") => format!("=~`{}`", self.0.get(&found[2]).map_or(".*".into(), |one| regex::escape(one))),
            _ => panic!("the format does not suit the matcher in {query}"),
        };
        let variable = Regex::new(r"(=~?)`\$\{([a-z]+):([a-z]+)\}`").unwrap();
        assert!(!variable.replace_all(query, "").contains('$'), "a value could break out of {query}");
        variable.replace_all(query, fill).into_owned()
    }

    /// Every way to set the variables from their own queries. One whose label no series has is left empty,
    /// and the owners are left at All.
    fn all(dashboard: &Value, prometheus: &Prometheus) -> Vec<Self> {
        let mut choices = vec![Self::default()];
        for variable in items(&dashboard["templating"]["list"]).filter(|variable| variable["type"] == "query") {
            let name = text(&variable["name"]);
            if OWNERS.contains(&name) {
                assert_eq!((text(&variable["allValue"]), text(&variable["current"]["value"])), (".*", "$__all"));
                continue;
            }
            let series = text(&variable["query"]).strip_prefix("label_values(").unwrap();
            let series = series.strip_suffix(&format!(", {name})")).unwrap();
            let extend = |choice: Self| {
                let found = prometheus.query(&format!("group by ({name}) ({})", choice.fill_in(series)));
                assert!(!found.is_empty(), "the variable {name} finds nothing after {choice:?}");
                found.into_iter().map(move |series| {
                    let mut choice = choice.clone();
                    choice.0.insert(name.to_owned(), series["metric"][name].as_str().unwrap_or_default().to_owned());
                    choice
                })
            };
            choices = choices.into_iter().flat_map(extend).collect();
        }
        choices
    }
}

#[test]
fn panels_have_their_own_ids_and_places() {
    for dashboard in dashboards() {
        let (mut ids, mut cells) = (BTreeSet::new(), BTreeSet::new());
        for panel in items(&dashboard["panels"]) {
            let title = &panel["title"];
            assert!(ids.insert(panel["id"].as_u64().unwrap()), "{title} has another's id");
            let [x, y, width, height] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
            assert!(x + width <= GRID_WIDTH, "{title} is off the grid");
            let mut covered = (x..x + width).flat_map(|x| (y..y + height).map(move |y| (x, y)));
            assert!(covered.all(|cell| cells.insert(cell)), "{title} overlaps another");
        }
    }
}

#[test]
fn panels_say_what_they_show_and_make_nothing_up() {
    let datasource = json!({"type": "prometheus", "uid": "${datasource}"});
    for dashboard in dashboards() {
        let variables = &dashboard["templating"]["list"];
        assert_eq!((text(&variables[0]["name"]), text(&variables[0]["type"])), ("datasource", "datasource"));
        assert!(items(variables).all(|variable| variable["type"] != "query" || variable["datasource"] == datasource));
        for panel in panels(&dashboard) {
            let (title, defaults) = (&panel["title"], &panel["fieldConfig"]["defaults"]);
            assert_eq!(panel["datasource"], datasource, "{title}");
            assert!(text(&panel["description"]).ends_with('.') && defaults["unit"].is_string(), "{title}");
            let targets: Vec<_> = items(&panel["targets"]).collect();
            let ids: BTreeSet<_> = targets.iter().map(|target| text(&target["refId"])).collect();
            assert!(!ids.is_empty() && ids.len() == targets.len(), "{title}");
            match text(&panel["type"]) {
                // A range would show the last value there ever was as the present one.
                "stat" | "table" => assert!(targets.iter().all(|target| target["instant"] == true), "{title}"),
                "state-timeline" => assert_eq!(panel["options"]["showValue"], "always", "{title} relies on colour"),
                _ => assert_eq!(defaults["custom"]["spanNulls"], false, "{title} draws over gaps"),
            }
        }
    }
}

#[test]
fn the_dashboards_link_to_each_other_and_to_the_page() {
    let [fleet, route] = dashboards();
    assert_eq!((text(&fleet["uid"]), text(&route["uid"])), ("separatrix-fleet", "separatrix-route"));
    let (url, variable) = (Regex::new(r#""url": "([^"]*)""#).unwrap(), Regex::new(r"\$\{([^}]*)\}").unwrap());
    for (file, other) in FILES.into_iter().zip([route, fleet]) {
        let urls: String = url.captures_iter(file).map(|found| format!("{}\n", &found[1])).collect();
        assert_contains(&urls, &format!("/d/{}?", text(&other["uid"])));
        assert_contains(&urls, "${page:raw}/?scope=");
        for found in variable.captures_iter(&urls) {
            let is_encoded = found[1].ends_with(":percentencode") || found[1].ends_with(":queryparam");
            assert!(is_encoded || ["page:raw", "__url_time_range"].contains(&&found[1]), "{} in {urls}", &found[0]);
        }
    }
}

/// No route has every figure at once, but as the demo opens each figure is on one of them.
#[test]
#[ignore = "needs prometheus"]
fn every_query_finds_something_in_the_demo() {
    let demo = Daemon::start(&["demo"]);
    let prometheus = Prometheus::scraping_every_second("separatrix", demo.address);
    let opening = wait_for("a scrape", || prometheus.query("separatrix_build_info").first()?["value"][0].as_f64());
    for dashboard in dashboards() {
        let choices = Choice::all(&dashboard, &prometheus);
        for (title, query) in queries(&dashboard) {
            let finds = |choice: &Choice| !prometheus.query_at(opening, &choice.fill_in(query)).is_empty();
            assert!(choices.iter().any(finds), "nothing for {title:?} from {query}");
        }
    }
}

/// The demo's metrics under awkward names, from one replica in one cluster and from two in another.
fn two_clusters() -> String {
    let (page, time) = (Daemon::start(&["demo"]).page("/metrics"), unix_seconds());
    let (mut recording, awkward) = (String::new(), AWKWARD.escape_default().to_string().replace("\\'", "'"));
    for line in page.lines().filter(|line| !line.starts_with('#')) {
        let line = line.replace("route=\"", &format!("route=\"{awkward}"));
        let line = line.replace("gateway=\"", &format!("scope=\"{awkward}\",gateway=\"{awkward}"));
        let (series, value) = line.rsplit_once(' ').unwrap();
        let open = series.strip_suffix('}').map_or(format!("{series}{{"), |open| format!("{open},"));
        for (cluster, instance) in [("one", "a"), ("two", "a"), ("two", "b")] {
            writeln!(recording, r#"{open}cluster="{cluster}{awkward}",instance="{instance}"}} {value} {time}"#)
                .unwrap();
        }
    }
    recording + END
}

#[test]
#[ignore = "needs prometheus"]
fn a_second_replica_or_an_awkward_name_changes_no_answer() {
    let prometheus = Prometheus::holding(&two_clusters());
    for dashboard in dashboards() {
        let choices = Choice::all(&dashboard, &prometheus);
        for (title, query) in queries(&dashboard).filter(|&(title, _)| title != "Replicas") {
            let [one, two] = ["one", "two"].map(|cluster| {
                let in_cluster = choices.iter().filter(|choice| choice.0["cluster"].starts_with(cluster));
                let found = in_cluster.flat_map(|choice| prometheus.query(&choice.fill_in(query)));
                let mut answers: Vec<_> = found.map(|one| format!("{} {}", one["metric"], one["value"][1])).collect();
                answers.sort();
                answers
            });
            assert!(!one.is_empty(), "nothing for {title:?} from {query}");
            assert_eq!(one, two, "{title:?} from {query}");
        }
    }
}

#[test]
#[ignore = "needs prometheus"]
fn a_namespace_or_a_team_narrows_every_figure_about_routes() {
    let (page, time) = (Daemon::start(&["demo"]).page("/metrics"), unix_seconds());
    let (mut recording, namespace) = (String::new(), r#"route_namespace="shop""#);
    for line in page.lines().filter(|line| line.contains(namespace)) {
        for (prefix, owner) in [("a", r#"route_namespace="n",team="a.b""#), ("b", r#"team="a-b""#), ("c", r#"x="y""#)] {
            let line = line.replace(namespace, owner).replace("route=\"", &format!("route=\"{prefix}/"));
            writeln!(recording, "{line} {time}").unwrap();
        }
    }
    let prometheus = Prometheus::holding(&(recording + END));
    let choose = |more: &[(&str, &str)]| {
        let all = [("cluster", ""), ("scope", ""), ("gateway", "edge")].iter().chain(more);
        Choice(all.map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
    };
    let ask = |query: &str, more: &[(&str, &str)]| prometheus.query(&choose(more).fill_in(query));
    let [fleet, route] = dashboards();

    for (title, query) in queries(&fleet).filter(|(_, query)| query.contains("separatrix_route_")) {
        // A sum counts routes, and any other query lists them.
        let size = |found: &[Value]| match query.starts_with("sum(") {
            true => text(&found[0]["value"][1]).parse().unwrap(),
            false => found.len(),
        };
        let all = ask(query, &[]);
        for owner in [("namespace", "n"), ("team", "a.b")] {
            let own = ask(query, &[owner]);
            assert_eq!(3 * size(&own), size(&all), "{title:?} for {owner:?}");
            let mut names = own.iter().filter_map(|series| series["metric"]["route"].as_str());
            assert!(names.all(|name| name.starts_with("a/")), "{title:?} for {owner:?}");
        }
    }

    let offered = |dashboard: &Value, name: &str, more: &[(&str, &str)]| {
        let variable = items(&dashboard["templating"]["list"]).find(|variable| variable["name"] == name).unwrap();
        let call = text(&variable["query"]).strip_prefix("label_values(").unwrap().trim_end_matches(')');
        let (series, label) = call.rsplit_once(", ").unwrap();
        let values = ask(series, more).into_iter().filter_map(|one| Some(one["metric"][label].as_str()?.to_owned()));
        values.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    for dashboard in [&fleet, &route] {
        assert_eq!(offered(dashboard, "namespace", &[]), ["n"]);
        assert_eq!(offered(dashboard, "team", &[]), ["a-b", "a.b"]);
    }
    assert_eq!(3 * offered(&route, "route", &[("team", "a-b")]).len(), offered(&route, "route", &[]).len());
}
