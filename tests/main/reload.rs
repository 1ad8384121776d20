//! Changing the configuration of a running daemon.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::support::daemon::Daemon;
use crate::support::fleet::{FAST_CONFIG, Fleet, wait_for_healthy};
use crate::support::process::{Process, separatrix};
use crate::support::prometheus::Prometheus;
use crate::support::recording::{Traffic, generate};
use crate::support::rows::{state, time};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_for, wait_until};
use crate::support::{assert_contains, http};

const ROUTE: &str = "shop/cart";
const SUCCESSFUL: &str = "separatrix_config_last_reload_successful";

fn wait_for_team(daemon: &Daemon, team: &str) -> Value {
    wait_for(team, || daemon.row(ROUTE).filter(|row| row["labels"]["team"] == team))
}

/// Updates `config.yaml` as the kubelet does: by turning the link that it passes through to a new folder.
fn project(scratch: &Scratch, version: u32, settings: &str) {
    std::fs::create_dir(scratch.path(&format!("..{version}"))).unwrap();
    scratch.write(&format!("..{version}/config.yaml"), format!("{FAST_CONFIG}{settings}"));
    symlink(format!("..{version}"), scratch.path("..next")).unwrap();
    std::fs::rename(scratch.path("..next"), scratch.path("..data")).unwrap();
    let _ = symlink("..data/config.yaml", scratch.path("config.yaml"));
}

#[test]
fn a_swapped_config_map_is_taken_up_and_a_bad_one_changes_nothing() {
    let (fleet, scratch) = (Fleet::start(["cart", "events"]), Scratch::new());
    project(&scratch, 1, "routes: [{labels: {team: a}}]");
    let daemon = Daemon::start(&["run", &fleet.flag(), "--config", &scratch.path("")]);
    wait_for_healthy(&daemon, ROUTE);

    project(&scratch, 2, "routes: [{labels: {team: b}}, {match: {route: .*/events}, ignore: true}]");
    let row = wait_for_team(&daemon, "b");
    assert!(!row["evidence"].to_string().contains("warming_up"), "the windows were lost: {row}");
    assert_eq!(daemon.row("shop/events"), None);

    project(&scratch, 3, "routes: [{labels: {team: c}, wrokers: 4}]");
    wait_until("the refusal", || daemon.value(SUCCESSFUL, &[]) == 0.0);
    assert_contains(&daemon.page("/"), "did you mean `workers`?");
    let refused_at = unix_seconds();
    assert_eq!(
        wait_for("a later row", || daemon.row(ROUTE).filter(|row| time(row) > refused_at))["labels"]["team"],
        "b"
    );

    project(&scratch, 4, "log_format: json\nroutes: [{labels: {team: d}}]");
    wait_for_team(&daemon, "d");
    assert_eq!(daemon.value(SUCCESSFUL, &[]), 1.0);
    fleet.set_up(false);
    wait_until("a change of state", || daemon.process.stderr().contains(r#""state":"unknown""#));

    let log = daemon.terminate();
    let (text, json) = log.split_at(log.find("\n{").unwrap() + 1);
    assert_contains(text, "ERROR the new configuration is refused");
    let events: Vec<Value> = json.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        events.iter().any(|event| event["route"] == ROUTE && event["state"] == "unknown" && event["level"] == "INFO"),
        "{json}"
    );
}

#[test]
fn a_hang_up_reloads_and_a_post_does_only_if_allowed() {
    let (fleet, scratch) = (Fleet::start(["cart"]), Scratch::new());
    let config = |settings: &str| scratch.write("config.yaml", format!("listen: 127.0.0.1:0\n{settings}"));
    let daemon = Daemon::once_ready(Process::start(&mut separatrix(&["run", &fleet.flag(), "--config", &config("")])));
    let post = |headers| http::post(daemon.address, "/-/reload", headers).unwrap();
    let reloads = || daemon.process.stderr().matches("reloaded the configuration").count();
    assert_eq!((post("").status, reloads()), (403, 0));
    daemon.process.signal("HUP");
    wait_until("a reload", || reloads() == 1);

    config("http_reload: true");
    wait_until("the endpoint to open", || post("").status == 200);
    assert_eq!(post("Origin: http://127.0.0.1:1\r\n").status, 403);
    assert_eq!(http::get(daemon.address, "/-/reload").unwrap().status, 405);
    config("step: soon");
    let reply = post("");
    assert_eq!(reply.status, 500);
    assert_contains(&reply.body, "config.yaml: step");
    scratch.write("config.yaml", "listen: 127.0.0.1:1");
    assert_contains(&post("").body, "needs a restart");
}

#[test]
fn what_a_failed_write_leaves_is_not_loaded() {
    let (fleet, scratch) = (Fleet::start(["cart"]), Scratch::new());
    let whole = "http_reload: true\nweb: {authorization: {credentials: sesame}}\nroutes:\n  - workers: 16\n";
    let command = ["run", &fleet.flag(), "--config", &scratch.write("config.yaml", whole), Daemon::LISTEN];
    let daemon = Daemon::once_ready(Process::start(&mut separatrix(&command)));
    for (text, said) in [
        ("", "has been emptied"),
        (&whole[..whole.len() - 2], "is cut off"),
        ("http_reload: true\n", "the login is gone"),
        ("http_reload: true\n\0\0\0\0", "damaged"),
        (&whole.replace("16", "8"), "reloaded"),
    ] {
        scratch.write("config.yaml", text);
        assert_contains(
            &http::post(daemon.address, "/-/reload", "Authorization: Bearer sesame\r\n").unwrap().body,
            said,
        );
        assert_eq!(http::get(daemon.address, "/api/v1/verdicts").unwrap().status, 401);
    }
}

#[test]
#[ignore = "needs prometheus"]
fn a_storm_stays_named_through_a_reload_with_no_step_lost() {
    let now = unix_seconds();
    let traffic = |time| if time < now - 60 { Traffic::CALM } else { Traffic::STORM };
    let (prometheus, scratch) =
        (Prometheus::holding(&generate("cart", now - 400..now + 900, 1, traffic)), Scratch::new());
    let config = |more: &str| scratch.write("config.yaml", format!("step: 1s\nwindow: 20s\nbackfill: 5m\n{more}"));
    let daemon = Daemon::start(&["run", "--prometheus", &prometheus.url(), "--config", &config("")]);
    let before = daemon.row(ROUTE).unwrap();
    assert_eq!((state(&before), &before["workers"]), ("sustaining_failure", &Value::Null));

    config("routes: [{workers: 8, labels: {team: b}}]");
    let reloaded = time(&wait_for_team(&daemon, "b"));
    let after = wait_for("a few more steps", || daemon.row(ROUTE).filter(|row| time(row) > reloaded + 5));
    for field in ["state", "state_since", "arrival_rate"] {
        assert_eq!(after[field], before[field], "{field}");
    }
    // Eight workers, at a little under 60 ms each.
    assert!((133.0..145.0).contains(&after["capacity_rate"].as_f64().unwrap()), "{after}");
}

#[test]
fn a_teams_broken_file_stops_nobody_and_its_repair_is_taken_up() {
    const VALID: &str = "separatrix_team_config_valid";
    let (fleet, scratch, theirs) = (Fleet::start(["cart"]), Scratch::new(), Scratch::new());
    let [shop, bank] = [("shop.yaml", "routes: [{wrokers: 4}]\n"), ("bank.yaml", "routes: [{ignore: true}]\n")]
        .map(|(name, text)| theirs.write(name, text));
    let teams = format!(
        "teams: {{shop: {{namespaces: shop, config: {shop:?}}}, bank: {{namespaces: bank, config: {bank:?}}}}}"
    );
    let config = scratch.write("config.yaml", format!("{FAST_CONFIG}{teams}"));
    let daemon = Daemon::start(&["run", &fleet.flag(), "--config", &config]);
    wait_for_team(&daemon, "shop");
    assert_eq!(["shop", "bank"].map(|team| daemon.value(VALID, &[("team", team)])), [0.0, 1.0]);
    assert_contains(&daemon.page("/"), "did you mean `workers`?");

    let checked = separatrix(&["doctor", "--offline", "--config", &config]).output().unwrap();
    assert!(
        !checked.status.success() && String::from_utf8_lossy(&checked.stdout).contains("Team shop's"),
        "{checked:?}"
    );

    theirs.write("shop.yaml", "routes: [{labels: {team: carts}}]\n");
    wait_for_team(&daemon, "carts");
    assert_eq!([daemon.value(VALID, &[("team", "shop")]), daemon.value(SUCCESSFUL, &[])], [1.0, 1.0]);
}
