//! Two replicas of one Prometheus, or two shards, each at its own URL.

use crate::support::assert_contains;
use crate::support::daemon::Daemon;
use crate::support::prometheus::Prometheus;
use crate::support::recording::{END, Traffic, generate};
use crate::support::rows::{state, time};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_for};

const ROUTE: &str = "shop/cart";

/// The second scrapes a little later, and yet its counters are far behind.
fn replicas(first_ends_in: i64) -> [Prometheus; 2] {
    let now = unix_seconds();
    let first = generate("cart", now - 300..now + first_ends_in, 1, |_| Traffic::CALM);
    let second =
        generate("cart", now - 100..now + 600, 1, |_| Traffic::CALM).replace(END, "").replace('\n', ".3\n") + END;
    [first, second].map(|recording| Prometheus::holding(&recording))
}

/// `prefix` goes before each URL.
fn watch(replicas: &[Prometheus; 2], prefix: &str) -> Daemon {
    let (scratch, [first, second]) = (Scratch::new(), replicas.each_ref().map(|one| format!("{prefix}{}", one.url())));
    let config = scratch.write("config.yaml", "{step: 1s, window: 20s}");
    Daemon::start(&["run", "--prometheus", &first, "--prometheus", &second, "--config", &config])
}

/// Waits for a verdict from after `time`, with every rate on the way the true one.
#[track_caller]
fn follow_past(daemon: &Daemon, unix_seconds: i64) -> serde_json::Value {
    wait_for("a later verdict", || {
        let row = daemon.row(ROUTE).filter(|row| state(row) != "unknown")?;
        assert_eq!((state(&row), &row["arrival_rate"]), ("healthy", &80.0.into()), "{row}");
        (time(&row) > unix_seconds).then_some(row)
    })
}

#[test]
#[ignore = "needs prometheus"]
fn a_switch_is_no_reset_and_no_gap() {
    let mut replicas = replicas(600);
    let daemon = watch(&replicas, "");
    let before = follow_past(&daemon, 0);
    replicas[0].stop();
    assert_eq!(follow_past(&daemon, unix_seconds() + 6)["state_since"], before["state_since"]);
    assert_eq!(daemon.value("separatrix_source_up", &[]), 1.0);
    assert_contains(&daemon.terminate(), "turning to the next URL");
}

#[test]
#[ignore = "needs prometheus"]
fn a_replica_that_answers_but_has_stopped_scraping_is_left() {
    let replicas = replicas(2);
    follow_past(&watch(&replicas, ""), unix_seconds() + 10);
}

#[test]
#[ignore = "needs prometheus"]
fn replicas_that_are_read_together_count_once_and_either_may_fail() {
    let mut replicas = replicas(600);
    let daemon = watch(&replicas, "dns+");
    let before = follow_past(&daemon, unix_seconds());
    replicas[0].stop();
    assert_eq!(follow_past(&daemon, unix_seconds() + 4)["state_since"], before["state_since"]);
    assert_eq!(daemon.value("separatrix_source_up", &[]), 1.0);
    assert_contains(&daemon.terminate(), "is left out until it answers");
}

#[test]
#[ignore = "needs prometheus"]
fn shards_that_are_read_together_add_up() {
    let now = unix_seconds();
    let half = generate("cart", now - 300..now + 600, 1, |_| Traffic::CALM);
    let shards = ["a", "b"].map(|pod| Prometheus::holding(&half.replace("job=", &format!(r#"instance="{pod}",job="#))));
    let daemon = watch(&shards, "dns+");
    let row = wait_for("a verdict", || daemon.row(ROUTE).filter(|row| state(row) == "healthy"));
    assert_eq!(row["arrival_rate"], 160.0);
}
