//! `run --log`

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::time::SystemTime;

use crate::support::access_log::simulate;
use crate::support::assert_contains;
use crate::support::daemon::Daemon;
use crate::support::prometheus::assert_promtool_accepts;
use crate::support::rows::{state, time};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_for, wait_until};

const SPACING_MILLIS: u128 = 20;

/// Requests at a perfectly even pace, so that one lost or doubled line shows in Ca².
struct Metronome {
    next_millis: u128,
}

impl Metronome {
    /// Writes ahead of the clock, so that a slow test leaves no line late.
    fn write(&mut self, mut file: &File, seconds_ahead: u128) {
        let until = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() + 1000 * seconds_ahead;
        let times: Vec<u128> = (self.next_millis..until).step_by(SPACING_MILLIS as usize).collect();
        self.next_millis += SPACING_MILLIS * times.len() as u128;
        let line =
            |millis| format!("{{\"start\": {millis}.007, \"route\": \"cart\", \"status\": 200, \"duration_ms\": 5}}\n");
        file.write_all(times.iter().map(line).collect::<String>().as_bytes()).unwrap();
    }
}

fn wait_for_polls(daemon: &Daemon) {
    let before = daemon.value("separatrix_polls_total", &[]);
    wait_until("two polls", || daemon.value("separatrix_polls_total", &[]) >= before + 2.0);
}

#[test]
fn no_line_is_lost_or_doubled_across_rotation() {
    let (scratch, started) = (Scratch::new(), unix_seconds());
    let append = || OpenOptions::new().create(true).append(true).open(scratch.path("access.log")).unwrap();
    let (mut metronome, first) = (Metronome { next_millis: 1000 * (started as u128 - 300) }, append());
    metronome.write(&first, 2);
    let config = scratch.write("config.yaml", "{step: 1s, logs: {delay: 8s, gateway: edge}}");
    let daemon = Daemon::start(&["run", "--log", &scratch.path("access.log*"), "--config", &config]);
    assert_eq!(state(&daemon.row("cart").unwrap()), "healthy");

    // Renamed, while the writer still has it open.
    std::fs::rename(scratch.path("access.log"), scratch.path("access.log.1")).unwrap();
    metronome.write(&first, 3);
    let second = append();
    metronome.write(&second, 5);
    wait_for_polls(&daemon);
    // Copied and truncated before its last lines could be read, and at once longer than it was.
    metronome.write(&second, 9);
    std::fs::copy(scratch.path("access.log"), scratch.path("access.log.2")).unwrap();
    second.set_len(0).unwrap();
    let truncated_at = (metronome.next_millis / 1000) as i64;
    (&second).write_all(b"nonsense\n").unwrap();
    metronome.write(&second, 150);

    // An arrival waits 10 s for any earlier ones.
    let row = wait_for("a row past the rotations", || daemon.row("cart").filter(|row| time(row) > truncated_at + 11));
    assert!(row["arrival_scv"].as_f64().unwrap() < 1e-6, "{row}");
    assert_eq!(daemon.value("separatrix_route_min_interarrival_seconds", &[("gateway", "edge")]), 0.02);
    assert_eq!(daemon.value("separatrix_unreadable_log_lines_total", &[]), 1.0);
    let log = daemon.terminate();
    assert!(log.contains("nonsense") && !log.contains("hole"), "{log}");
}

#[test]
#[ignore = "needs promtool"]
fn a_log_that_appears_later_is_read_back_and_its_storm_named() {
    let scratch = Scratch::new();
    let config = scratch.write("config.yaml", "step: 5s");
    let daemon = Daemon::start(&["run", "--log", &scratch.path("access.log"), "--config", &config]);
    assert_contains(daemon.verdicts()["error"].as_str().unwrap(), "no log file matches");

    let origin = unix_seconds() - 800;
    let lines: String = simulate(1000.0, 4).iter().map(|attempt| attempt.as_json(origin, "cart")).collect();
    std::fs::rename(scratch.write("new", lines), scratch.path("access.log")).unwrap();
    wait_until("the storm", || daemon.row("cart").is_some_and(|row| state(&row) == "sustaining_failure"));
    assert!(daemon.value("separatrix_route_arrival_dispersion_1s", &[]) > 0.0);
    assert_promtool_accepts(&daemon.page("/metrics"));
}
