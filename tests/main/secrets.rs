//! A password in a URL goes to its server, and nowhere else.

use crate::support::assert_contains;
use crate::support::daemon::Daemon;
use crate::support::faulty::{Fault, Faulty};
use crate::support::process::{Process, run, separatrix};
use crate::support::scratch::Scratch;

const PASSWORD: &str = "hunter2";
/// `alice:hunter2`, as basic authentication sends it.
const ENCODED: &str = "YWxpY2U6aHVudGVyMg==";

/// Each takes another path to its error message.
const FAULTS: [Fault; 6] = [
    Fault::HangUp,
    Fault::Answer(401, "who are you?"),
    Fault::Answer(503, "starting up"),
    Fault::Answer(200, "<html>Please log in</html>"),
    Fault::Answer(200, "<a href=/login?next=%2Fpath%3Ftoken%3Dhunter2>"),
    Fault::Answer(403, "Basic YWxpY2U6aHVudGVyMg== may not"),
];

fn url_with_password(server: &Faulty) -> String {
    format!("http://alice:{PASSWORD}@{}/path?token={PASSWORD}", server.server.address)
}

#[track_caller]
fn assert_keeps_the_secret(text: &str) {
    assert!(!text.contains(PASSWORD) && !text.contains(ENCODED), "the password is in:\n{text}");
}

#[test]
fn a_daemon_whose_polls_fail_does_not_show_it() {
    for server in FAULTS.map(Faulty::start) {
        for flag in ["--prometheus", "--scrape"] {
            let mut command = separatrix(&["run", flag, &url_with_password(&server), Daemon::LISTEN]);
            command.args(["--alertmanager", &url_with_password(&server)]);
            let daemon = Daemon::once_ready(Process::start(command.env("SEPARATRIX_LOG_LEVEL", "debug")));
            assert_contains(&server.take_heads(), ENCODED);
            assert_contains(daemon.verdicts()["error"].as_str().expect(flag), &server.url());
            assert_eq!(daemon.value("separatrix_source_up", &[]), 0.0);
            ["/", "/metrics", "/api/v1/verdicts"].iter().for_each(|path| assert_keeps_the_secret(&daemon.page(path)));
            let log = daemon.terminate();
            assert_contains(&log, &server.url());
            assert_keeps_the_secret(&log);
        }
    }
}

#[test]
fn a_replay_that_fails_does_not_show_it() {
    for server in FAULTS.map(Faulty::start) {
        let refusal = run(&["replay", "--prometheus", &url_with_password(&server), "--from", "now-1h"]).failure(1);
        assert_contains(&server.take_heads(), ENCODED);
        assert_contains(&refusal, &server.url());
        assert_keeps_the_secret(&refusal);
    }
}

#[test]
fn a_refused_url_is_not_quoted() {
    let server = Faulty::start(Fault::HangUp);
    let url = url_with_password(&server).replace("http:", "htp:");
    for flag in ["--prometheus", "--scrape"] {
        let refusal = run(&["run", flag, &url, Daemon::LISTEN]).failure(2);
        assert_contains(&refusal, flag);
        assert_keeps_the_secret(&refusal);
    }
}

#[test]
fn a_url_under_the_wrong_key_is_not_quoted() {
    let (scratch, server) = (Scratch::new(), Faulty::start(Fault::HangUp));
    let url = url_with_password(&server);
    for config in [format!("prometheus: {{uri: '{url}'}}"), format!("prometheus: {url}"), format!("scrape: {url}")] {
        let config = scratch.write("config.yaml", config);
        let refusal = run(&["run", "--config", &config, Daemon::LISTEN]).failure(2);
        assert_contains(&refusal, &config);
        assert_keeps_the_secret(&refusal);
    }
}

#[test]
fn a_url_without_its_flag_is_not_quoted() {
    let refusal = run(&["run", "http://alice:hunter2@127.0.0.1:1"]).failure(2);
    assert_contains(&refusal, "unexpected argument");
    assert!(!refusal.contains("hunter2"), "{refusal}");
}
