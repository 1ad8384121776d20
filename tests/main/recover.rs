//! `recover`: a real storm that it ends, and what it leaves behind when things go wrong.

use std::time::Duration;

use crate::support::backend::Backend;
use crate::support::clients::Clients;
use crate::support::haproxy::Haproxy;
use crate::support::process::{Process, run, separatrix};
use crate::support::prometheus::Prometheus;
use crate::support::recording::{Traffic, generate, join};
use crate::support::scratch::Scratch;
use crate::support::time::{unix_seconds, wait_until};
use crate::support::{assert_contains, recipe};

/// It serves 40/s to 20 fresh requests a second, whose clients make four attempts.
struct Shop {
    clients: Clients,
    haproxy: Haproxy,
    backend: Backend,
}

impl Shop {
    fn open() -> Self {
        let backend = Backend::start(2, Duration::from_millis(50), 120);
        let haproxy = Haproxy::with_switch("orders", backend.address());
        Self { clients: Clients::start(haproxy.traffic, 20, Duration::from_secs(1), 4), haproxy, backend }
    }
}

#[test]
#[ignore = "needs haproxy and socat"]
fn a_real_storm_is_ended_by_the_recipe_and_one_that_is_left_alone_stays_down() {
    let (scratch, shops) = (Scratch::new(), [Shop::open(), Shop::open()]);
    let [helped, alone] = &shops;
    let config = scratch.write("config.yaml", "step: 1s\nwindow: 40s\nroutes: [{client_timeout: 1s}]");
    let (page, apply) = (format!("http://{}/metrics", helped.haproxy.metrics), recipe::path("haproxy"));
    let mut command =
        separatrix(&["recover", "orders", "--scrape", &page, "--scrape-interval=1s", "--config", &config]);
    command.args(["--wait", "--yes", "--timeline", &scratch.path("timeline.txt")]);
    let mut recover = Process::start(command.args(["--apply", &format!("'{apply}' {}", helped.haproxy.admin)]));
    recover.wait_for("the calm", |process| process.stdout().contains("is healthy").then_some(()));

    shops.iter().for_each(|shop| shop.backend.set_slowdown(10));
    wait_until("the storms", || shops.iter().all(|shop| shop.clients.gave_up() > 0));
    shops.iter().for_each(|shop| shop.backend.set_slowdown(1));
    let served_alone = alone.clients.served();
    let printed = recover.finish().success();

    for part in
        ["The plan: admit", "The limit bites", "The queue has drained", "a loop held it", "The limit is lifted."]
    {
        assert_contains(&printed, part);
    }
    assert_eq!(scratch.read("timeline.txt"), printed);
    let (served, gave_up) = (helped.clients.served(), helped.clients.gave_up());
    wait_until("more clients", || helped.clients.served() > served + 100);
    assert_eq!(helped.clients.gave_up(), gave_up, "{printed}");
    assert!(alone.clients.served() - served_alone < 20, "the storm would have ended by itself");
}

/// A name that a shell would run.
const STORM: &str = "shop/$(touch hacked);`x`'";

/// A calm route, and a storm that no limit changes.
struct Stage {
    prometheus: Prometheus,
    files: Scratch,
}

impl Stage {
    fn new() -> Self {
        let now = unix_seconds();
        let route = |name, onset| {
            generate(name, now - 200..now + 400, 1, |time| if time < onset { Traffic::CALM } else { Traffic::STORM })
        };
        let prometheus =
            Prometheus::holding(&join([route("cart", i64::MAX), route(&STORM["shop/".len()..], now - 30)]));
        let files = Scratch::new();
        files.write("config.yaml", "step: 1s\nwindow: 20s\nbackfill: 3m");
        Self { prometheus, files }
    }

    fn start(&self, flags: &[&str]) -> Process {
        self.files.write("calls", "");
        let mut command = separatrix(&["recover", "--prometheus", &self.prometheus.url(), "--config=config.yaml"]);
        Process::start(command.args(flags).current_dir(self.files.path("")))
    }

    /// Whether each call of [`NOTE`] set a limit.
    fn calls(&self, route: &str) -> Vec<bool> {
        self.files.read("calls").lines().map(|line| !line.strip_prefix(route).unwrap().is_empty()).collect()
    }
}

const NOTE: &str = r#"--apply=echo "$ROUTE$ADMIT_RATE" >>calls"#;

#[test]
#[ignore = "needs prometheus"]
fn however_it_is_stopped_it_lifts_a_limit_that_has_not_helped_and_says_so() {
    let stage = Stage::new();
    for signal in ["INT", "TERM", "HUP"] {
        let mut recover = stage.start(&[STORM, "--yes", NOTE]);
        recover.wait_for("the first limit", |_| (stage.calls(STORM) == [true]).then_some(()));
        let outcome = recover.stop(signal);
        assert_eq!((outcome.code, stage.calls(STORM)), (Some(1), vec![true, false]), "{signal}");
        assert_contains(&outcome.stderr, "it was interrupted. The limit is lifted.");
    }
    for (flag, why) in [("--time-limit=1s", "1 s have passed"), ("--time-limit=1h", "The limit does not bite: 240/s")] {
        assert_contains(&stage.start(&[STORM, "--yes", NOTE, flag]).finish().stderr, why);
        assert_eq!(stage.calls(STORM), [true, false]);
    }
    assert!(!std::fs::exists(stage.files.path("hacked")).unwrap());
}

#[test]
#[ignore = "needs prometheus"]
fn a_command_that_fails_or_hangs_is_followed_by_a_lift() {
    let stage = Stage::new();
    let failing = stage.start(&[STORM, "--yes", &format!(r#"{NOTE}; test -z "$ADMIT_RATE""#)]).finish();
    assert_contains(&failing.stderr, "the --apply command failed (exit status: 1). The limit is lifted.");
    assert_eq!(stage.calls(STORM), [true, false]);

    let hanging = stage.start(&[STORM, "--yes", "--apply-timeout=1s", "--apply=TOKEN=secret; sleep 600; :"]).finish();
    assert_eq!(hanging.code, Some(1));
    assert_contains(&hanging.stderr, "What is in force is unknown, as the --apply command was ended after 1 s.");
    assert_contains(&hanging.stderr, "To lift it, run");
    assert!(!(hanging.stdout + &hanging.stderr).contains("secret"));
}

#[test]
#[ignore = "needs prometheus"]
fn only_a_drill_touches_a_healthy_route_and_a_guide_touches_nothing() {
    let stage = Stage::new();
    assert_contains(&stage.start(&["shop/cart", "--yes", NOTE]).finish().stderr, "Only a failing route is limited");
    assert_contains(&stage.start(&["cart", "--yes", NOTE]).finish().stderr, "no route named cart");
    assert_contains(&stage.start(&[STORM, "--drill", "--yes", NOTE]).finish().stderr, "A drill is for a healthy route");
    assert_eq!(stage.files.read("calls"), "");

    assert_contains(&stage.start(&["shop/cart", "--drill", "--yes", NOTE]).finish().success(), "admit 240/s");
    assert_eq!(stage.calls("shop/cart"), [true, false]);

    let mut guide = stage.start(&[STORM]);
    guide.wait_for("the snippet", |process| process.stdout().contains("limit_req zone=").then_some(()));
    assert_contains(&guide.stop("INT").stdout, "Make sure that the limit is lifted.");
}

#[test]
fn it_does_not_act_unasked() {
    let refusal = run(&["recover", "cart", "--prometheus=http://127.0.0.1:1", "--apply=true"]).failure(2);
    assert_contains(&refusal, "give --yes");
    assert_contains(&run(&["recover", "cart", "--drill=90%"]).failure(2), "expected up to 50%");
}
