//! Alerts that the daemon posts itself.

use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;

use crate::support::alertmanager::Alertmanager;
use crate::support::assert_contains;
use crate::support::daemon::Daemon;
use crate::support::faulty::{Fault, Faulty};
use crate::support::fleet::{FAST_CONFIG, Fleet};
use crate::support::http::Server;
use crate::support::process::Process;
use crate::support::prometheus::Prometheus;
use crate::support::recording::{HOSTILE_NAME, Traffic, generate};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_for, wait_until};

const PAGE: &str = "SeparatrixSustainingFailure";

#[test]
#[ignore = "needs prometheus and alertmanager"]
fn a_storm_reaches_every_replica_and_then_resolves() {
    let (replicas, broken) =
        ([Alertmanager::start(), Alertmanager::start()], Faulty::start(Fault::Answer(503, "starting")));
    // One store in which the storm goes on, and one in which it ends. A reload moves the daemon over.
    let now = unix_seconds();
    let store = |storm: std::ops::Range<i64>| {
        let traffic = |time| {
            if storm.contains(&time) || (now - 240..now - 200).contains(&time) { Traffic::STORM } else { Traffic::CALM }
        };
        Prometheus::holding(&generate(HOSTILE_NAME, now - 500..now + 900, 1, traffic))
    };
    let (storming, calmed, scratch) = (store(now - 60..i64::MAX), store(now - 60..now), Scratch::new());
    let config = |prometheus: &Prometheus| {
        let (first, second) = (replicas[0].url(), replicas[1].address);
        let settings = format!(
            "{{step: 1s, window: 20s, backfill: 8m, prometheus: {{url: '{}'}}, external_url: 'https://sx.example/ops',\
               routes: [{{labels: {{team: payments}}}}],\
               alertmanager: {{urls: ['http://me:hunter2@{}', '{first}', 'dns+http://{second}']}}}}",
            prometheus.url(),
            broken.server.address,
        );
        scratch.write("config.yaml", settings)
    };
    let daemon = Daemon::start(&["run", "--config", &config(&storming)]);

    for replica in &replicas {
        let page = wait_for("the page", || replica.notifications(PAGE).pop());
        let labels = serde_json::json!({
            "alertname": PAGE, "severity": "critical", "gateway": "edge", "route": format!("shop/{HOSTILE_NAME}"),
            "namespace": "shop", "route_namespace": "shop", "team": "payments",
        });
        assert_eq!((&page["status"], &page["labels"]), (&"firing".into(), &labels));
        let annotation = |name: &str| page["annotations"][name].as_str().unwrap();
        assert_contains(annotation("description"), "80/s of fresh demand into 240/s");
        assert_contains(annotation("description"), "To drain the queue");
        for (link, part) in [("page_url", "holding itself down"), ("runbook_url", "id=\"separatrixsustainingfailure\"")]
        {
            let path = annotation(link).strip_prefix("https://sx.example").unwrap();
            assert_contains(&daemon.page(path.trim_end_matches("#separatrixsustainingfailure")), part);
        }
    }
    wait_until("the outcomes", || daemon.samples("separatrix_alertmanager_up").len() == 3);
    let is_up = |address: std::net::SocketAddr| {
        daemon.value("separatrix_alertmanager_up", &[("alertmanager", &address.to_string())])
    };
    assert_eq!([broken.server.address, replicas[0].address, replicas[1].address].map(is_up), [0.0, 1.0, 1.0]);
    broken.take_heads();
    wait_until("a retry", || broken.take_heads().contains("POST /api/v2/alerts"));

    // A second daemon sees the storm and then goes blind. It must not bring back the page that the first has ended.
    let (mut lost, both) = (store(now - 60..i64::MAX), [replicas[0].url(), replicas[1].url()]);
    let shared =
        scratch.write("shared.yaml", "{step: 1s, window: 20s, backfill: 8m, routes: [{labels: {team: payments}}]}");
    let twin = |prometheus: &Prometheus| {
        Daemon::start(&[
            "run",
            "--config",
            &shared,
            "--prometheus",
            &prometheus.url(),
            "--alertmanager",
            &both[0],
            &both[1],
        ])
    };
    let blind = twin(&lost);
    wait_until("its first post", || blind.samples("separatrix_alertmanager_up").len() == 2);
    lost.stop();
    // Its own alert makes it post again, well after the page has ended.
    config(&calmed);
    for replica in &replicas {
        wait_until("the blind daemon to say so", || !replica.notifications("SeparatrixBlind").is_empty());
        wait_until("the resolution", || replica.notifications(PAGE).len() > 1);
        assert!(replica.alerts().iter().all(|alert| alert["labels"]["alertname"] != PAGE));
        let statuses: Vec<_> = replica.notifications(PAGE).iter().map(|alert| alert["status"].clone()).collect();
        assert_eq!(statuses, ["firing", "resolved"], "the earlier storm in the backfill pages nobody");
    }
    let shown = [daemon.page("/"), daemon.page("/metrics"), daemon.terminate()].concat();
    assert!(shown.contains("answered 503 Service Unavailable: starting") && !shown.contains("hunter2"), "{shown}");
}

#[test]
#[ignore = "needs alertmanager"]
fn a_page_from_before_a_restart_is_taken_over_and_ended() {
    let (alertmanager, fleet, scratch) = (Alertmanager::start(), Fleet::start(["cart"]), Scratch::new());
    let labels = [
        ("alertname", PAGE),
        ("severity", "critical"),
        ("gateway", "edge"),
        ("route", "shop/cart"),
        ("namespace", "shop"),
        ("route_namespace", "shop"),
    ];
    let mut add = Command::new("amtool");
    add.args(["--alertmanager.url", &alertmanager.url(), "alert", "add"])
        .args(labels.map(|(name, value)| format!("{name}={value}")));
    Process::start(&mut add).finish().success();
    wait_until("the page", || alertmanager.notifications(PAGE).len() == 1);
    let config = scratch.write("config.yaml", FAST_CONFIG);
    let _daemon = Daemon::start(&["run", &fleet.flag(), "--config", &config, "--alertmanager", &alertmanager.url()]);
    assert_eq!(wait_for("its end", || alertmanager.notifications(PAGE).into_iter().nth(1))["status"], "resolved");
}

/// A Prometheus in which `shop/cart` is in a storm for these seconds from now.
fn store(storm: std::ops::Range<i64>) -> Prometheus {
    let now = unix_seconds();
    let traffic = |time| if storm.contains(&(time - now)) { Traffic::STORM } else { Traffic::CALM };
    Prometheus::holding(&generate("cart", now - 300..now + 900, 1, traffic))
}

/// Writing it again reloads a daemon that runs on it.
fn configure(scratch: &Scratch, prometheus: &Prometheus, alertmanagers: &[String]) -> String {
    let (url, urls) = (prometheus.url(), Value::from(alertmanagers));
    let settings = format!("prometheus: {{url: '{url}'}}, alertmanager: {{urls: {urls}}}");
    scratch.write("config.yaml", format!("{{step: 1s, window: 20s, backfill: 4m, {settings}}}"))
}

fn page(alertmanager: &Alertmanager) -> Option<Value> {
    alertmanager.alerts().into_iter().find(|alert| alert["labels"]["alertname"] == PAGE)
}

#[test]
#[ignore = "needs prometheus and alertmanager"]
fn a_page_with_no_data_outlives_a_restart_of_either_side_and_a_peer_that_hangs() {
    let (mut alertmanager, mut storming, scratch) = (Alertmanager::start(), store(-60..i64::MAX), Scratch::new());
    let unanswered = Mutex::new(Vec::new());
    let hung = Server::start(move |request| unanswered.lock().unwrap().push(request));
    let config = configure(&scratch, &storming, &[hung.url(), alertmanager.url()]);
    let daemon = Daemon::start(&["run", "--config", &config]);
    wait_for("the page", || page(&alertmanager));

    storming.stop();
    let is_held = |page: &Value| page["annotations"]["description"].as_str().unwrap().contains("no verdict since");
    let held = wait_for("the page to be held", || page(&alertmanager).filter(is_held));
    alertmanager.restart();
    assert_eq!(
        wait_for("the page again", || page(&alertmanager))["annotations"]["last_verdict"],
        held["annotations"]["last_verdict"]
    );

    daemon.terminate();
    let left = page(&alertmanager).unwrap();
    let _daemon = Daemon::start(&["run", "--config", &config]);
    wait_until("a renewal", || page(&alertmanager).unwrap()["endsAt"] != left["endsAt"]);
}

#[test]
#[ignore = "needs prometheus and alertmanager"]
fn a_daemon_that_sees_calm_does_not_end_the_page_of_one_that_sees_the_storm() {
    let (shared, witness) = (Alertmanager::start(), Alertmanager::start());
    let (storming, calmed, files) = (store(-60..i64::MAX), store(-60..0), [Scratch::new(), Scratch::new()]);
    let both = [shared.url(), witness.url()];
    let _seeing = Daemon::start(&["run", "--config", &configure(&files[0], &storming, &both[..1])]);
    let _other = Daemon::start(&["run", "--config", &configure(&files[1], &storming, &both)]);
    let pages = [&shared, &witness].map(|alertmanager| wait_for("the page", || page(alertmanager)));

    configure(&files[1], &calmed, &both);
    wait_until("the other's end", || {
        assert_eq!(page(&shared).expect("the page")["fingerprint"], pages[1]["fingerprint"]);
        witness.notifications(PAGE).len() > 1
    });
    assert_eq!(shared.notifications(PAGE).len(), 1);
}
