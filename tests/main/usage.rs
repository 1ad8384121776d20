//! Exit statuses, and refusals that say where the mistake is.

use crate::support::faulty::{Fault, Faulty};
use crate::support::process::{Process, run, separatrix};
use crate::support::scratch::Scratch;
use crate::support::{assert_contains, recording};

#[test]
fn help_and_version_exit_0() {
    let help = run(&["--help"]).success();
    ["run", "demo", "replay"].iter().for_each(|command| assert_contains(&help, &format!("\n  {command} ")));
    assert_eq!(run(&["--version"]).success(), format!("separatrix {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn wrong_usage_exits_2() {
    let prometheus = Faulty::start(Fault::HangUp);
    let url = prometheus.url();
    let cases: [(&[&str], &str); 13] = [
        (&[], "Usage"),
        (&["watch"], "watch"),
        (&["run"], "nothing to watch"),
        (&["run", "--prometheus", &url, "--scrape", &url], "cannot be used with"),
        (&["demo", "--listen", "9797"], "--listen"),
        (&["replay"], "nothing to replay"),
        (&["replay", "--prometheus", url.trim_start_matches("http://"), "--from", "now-1h"], "starts with http://"),
        (&["replay", "--prometheus", &url], "expected --from"),
        (&["replay", "--prometheus", &url, "--from", "yesterday"], "now-2h"),
        (&["replay", "--prometheus", &url, "--from", "now-1h", "--to", "now-2h"], "earlier than --to"),
        (&["replay", "--prometheus", &url, "--from", "20260301"], "read as Unix seconds"),
        (&["replay", "--prometheus", &url, "--from", "now-1h", "--trigger-removed", "1400"], "before the data"),
        (&["model", "capacity", "--route", "a", "--prometheus", &url, "--from", "2999-01-01T00:00:00Z"], "future"),
    ];
    for (args, expected) in cases {
        assert_contains(&run(args).failure(2), expected);
    }
    assert_eq!(prometheus.take_heads(), "");
}

#[test]
fn what_cannot_be_done_exits_1() {
    let (scratch, prometheus) = (Scratch::new(), Faulty::start(Fault::Answer(503, "starting up")));
    let (calm, missing) = (scratch.write("calm.om", recording::calm("cart")), scratch.path("missing/file.om"));
    let cases: [(&[&str], &str); 5] = [
        (&["replay", "--input", &missing], &missing),
        (&["replay", "--input", &calm, "--save", &missing], &missing),
        (&["replay", "--input", &calm, "--from", "now-1h", "--to", "now"], "no route has data"),
        (&["replay", "--prometheus", &prometheus.url(), "--from", "now-1h"], "503 Service Unavailable: starting up"),
        (&["demo", "--listen", &prometheus.server.address.to_string()], "cannot listen on"),
    ];
    for (args, expected) in cases {
        assert_contains(&run(args).failure(1), expected);
    }
}

#[test]
fn a_bad_config_is_refused_with_its_file_and_its_line_or_key() {
    let scratch = Scratch::new();
    let calm = scratch.write("calm.om", recording::calm("cart"));
    let cases: [(&[u8], &[&str]); 8] = [
        (b"windw: 5m", &["windw", "did you mean `window`?"]),
        (b"window: 2h", &["window: expected", "60 min"]),
        (b"routes: [{workers: 4}, {workers: many}]", &["routes[1].workers", "expected a number"]),
        (b"routes: [{client_timeout: soon}]", &["routes[0].client_timeout", "expected"]),
        (b"routes: [{match: {route: '('}}]", &["routes[0].match.route"]),
        (b"routes: [{workers: 4, workers_query: up}]", &["routes[0]", "not both"]),
        (b"step: 15s\nwindow: 5m\nbackfill: a: b\n", &["line 3"]),
        (b"step: 15s\n# caf\xe9\n", &["line 2", "UTF-8"]),
    ];
    for (content, expected) in cases {
        let config = scratch.write("config.yaml", content);
        let refusal = run(&["replay", "--input", &calm, "--config", &config]).failure(2);
        assert_contains(&refusal, &config);
        expected.iter().for_each(|part| assert_contains(&refusal, part));
    }
}

#[test]
fn in_a_folder_the_file_with_the_mistake_is_blamed() {
    let folder = Scratch::new();
    folder.write("a.yaml", "routes: [{workers: 4}]");
    let bad = folder.write("b.yaml", "routes: [{wrokers: 4}]");
    folder.write("c.yaml", "routes: [{workers: 8}]");
    assert_contains(&run(&["run", "--config", &folder.path("")]).failure(2), &format!("{bad}: routes[0]"));
}

#[test]
fn a_bad_variable_is_blamed_by_name() {
    for name in ["SEPARATRIX_STEP", "SEPARATRIX_STPE"] {
        assert_contains(&Process::start(separatrix(&["run"]).env(name, "often")).finish().failure(2), name);
    }
}

#[test]
fn a_closed_pipe_is_quiet_unless_it_costs_the_saved_file() {
    let scratch = Scratch::new();
    let calm = scratch.write("calm.om", recording::calm("cart"));
    let replay = |flag: &str, value: &str| {
        Process::start_with_closed_stdout(&mut separatrix(&["replay", "--input", &calm, flag, value])).finish()
    };
    for output in ["text", "jsonl"] {
        let outcome = replay("--output", output);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    }
    assert_contains(&replay("--save", &scratch.write("saved.om", "from before")).failure(1), "was not written");
    assert_eq!(scratch.read("saved.om"), "from before");
}

#[test]
fn an_emptied_configuration_opens_no_listener_to_the_network() {
    let (prometheus, scratch) = (Faulty::start(Fault::HangUp), Scratch::new());
    let config = scratch.write("config.yaml", "");
    let refusal = run(&["run", "--prometheus", &prometheus.url(), "--config", &config, "--listen", "192.0.2.1:9797"]);
    assert_contains(&refusal.failure(2), "config.yaml is empty");
}
