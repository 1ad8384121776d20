//! `separatrix doctor`, and shell completions.

use std::process::Command;

use crate::support::assert_contains;
use crate::support::faulty::{Fault, Faulty};
use crate::support::fleet::Fleet;
use crate::support::process::{Process, run};
use crate::support::prometheus::Prometheus;
use crate::support::recording::{END, Traffic, generate};
use crate::support::scratch::Scratch;
use crate::support::time::unix_seconds;

#[test]
fn offline_it_checks_the_configuration_and_connects_to_nothing() {
    let (server, scratch) = (Faulty::start(Fault::HangUp), Scratch::new());
    let good = scratch
        .write("good.yaml", format!("{{prometheus: {{url: '{0}'}}, alertmanager: {{urls: '{0}'}}}}", server.url()));
    assert_contains(&run(&["doctor", "--offline", "--config", &good]).success(), "Nothing failed");
    assert_eq!(server.take_heads(), "");
    let bad = scratch.write("bad.yaml", "routes: [{workers: -1}]");
    assert_contains(&run(&["doctor", "--offline", "--config", &bad]).failure(2), "bad.yaml: routes[0].workers");

    let online = run(&["doctor", "--config", &good]);
    assert_eq!(online.code, Some(1));
    assert_contains(&online.stderr, &format!("no answer from {}", server.url()));
}

#[test]
fn it_reads_metrics_pages_and_names_the_switch_that_is_off() {
    let (fleet, kong) =
        (Fleet::start(["cart"]), Faulty::start(Fault::Answer(200, "kong_node_info{version=\"3.9\"} 1\n")));
    let report = run(&["doctor", &fleet.flag(), "--scrape", &kong.url(), "--scrape-interval=1s"]).success();
    for part in [
        "1 route on 1 instance: shop/cart",
        "No latency for shop/cart",
        "kong seems to be running",
        "status_code_metrics: true",
    ] {
        assert_contains(&report, part);
    }
}

#[test]
#[ignore = "needs prometheus"]
fn it_says_what_each_gateway_lacks_and_which_rule_matches_nothing() {
    let (now, scratch) = (unix_seconds(), Scratch::new());
    let nginx = |service, scrape_seconds| {
        generate(service, now - 1200..now + 600, scrape_seconds, |_| Traffic::CALM).replace(END, "")
    };
    let coarse = nginx("slow", 60).replace("job=\"edge\"", "job=\"inner\"").replace("le=\"0.05\"", "le=\"0.001\"");
    let traefik: String =
        (now - 300..now + 600).step_by(15).map(|time| format!("traefik_config_reloads_total 1 {time}\n")).collect();
    let prometheus =
        Prometheus::holding(&[nginx("cart", 15), nginx("events", 15), coarse, traefik, END.to_owned()].concat());
    let doctor = |rules: &str| {
        let config =
            scratch.write("team.yaml", format!("routes: [{{match: {{route: .*/events}}, ignore: true}}, {rules}]"));
        run(&["doctor", "--prometheus", &prometheus.url(), "--config", &config])
    };

    let report = doctor("{workers: 8}").success();
    let section = |title: &str| report.split("\n\n").find(|section| section.starts_with(title)).expect(&report);
    assert_contains(section("Gateway edge"), "1 route on 1 instance: shop/cart.");
    assert!(!section("Gateway edge").contains("warn"), "{report}");
    for part in [
        "Scraped every 60 s",
        "`scrape_interval: 15s`",
        "too coarse for shop/slow",
        "--time-buckets=0.001,0.025,0.05,0.1,",
    ] {
        assert_contains(section("Gateway inner"), part);
    }
    assert_contains(section("Not found"), "--metrics.prometheus.addServicesLabels=true");
    assert_contains(section("Route settings"), "2 rules, each matching a route");

    let outcome = doctor(
        "{match: {route: cart}, workers: 8}, {match: {gateway: inner}, workers: {per_replica: 2}}, {match: {gateway: edge}, workers_query: nothing}",
    );
    assert_eq!(
        (outcome.code, outcome.stderr.lines().last().unwrap().starts_with("error: 3 checks failed")),
        (Some(3), true),
        "{outcome:?}"
    );
    for part in [
        "team.yaml: routes[1]: match {route: 'cart'} matches no route",
        "nearest route is shop/cart",
        "`per_replica` is set for shop/slow",
        "workers_query",
    ] {
        assert_contains(&outcome.stdout, part);
    }

    let empty = run(&["doctor", "--prometheus", &Prometheus::empty().url()]);
    assert_eq!((empty.code, empty.stdout.contains("FAIL  No known gateway")), (Some(3), true), "{empty:?}");
}

#[test]
#[ignore = "needs prometheus"]
fn it_says_why_scrapes_and_series_are_left_out() {
    let now = unix_seconds();
    let series = |head: &str, value: &dyn Fn(i64) -> i64| -> String {
        (0..60).map(|scrape| format!("{head} {} {}\n", value(scrape), now - 900 + 15 * scrape)).collect()
    };
    let responses =
        |job| format!(r#"haproxy_backend_http_responses_total{{job="{job}",instance="a",proxy="app",code="2xx"}}"#);
    let dipping = |scrape| 300 * scrape + if scrape == 30 { 450_000 } else { 900_000 };
    let recording = [
        series(&responses("reloading"), &|scrape| 300 * scrape),
        series(&responses("summed"), &dipping),
        series(r#"haproxy_process_start_time_seconds{job="reloading",instance="a"}"#, &|scrape| {
            now - 900 + 60 * (scrape / 4)
        }),
        series(r#"envoy_cluster_example_com_upstream_rq_total{envoy_cluster_name="pay"}"#, &|scrape| 1 + scrape),
        END.to_owned(),
    ];
    let report = run(&["doctor", "--prometheus", &Prometheus::holding(&recording.concat()).url()]).success();
    let section = |title: &str| report.split("\n\n").find(|section| section.starts_with(title)).expect(&report);
    assert_contains(section("Gateway reloading"), "for app, as the gateway restarted or reloaded");
    assert_contains(section("Gateway summed"), "Left out 2 of");
    assert_contains(section("Gateway summed"), "also scraped as reloading");
    assert_contains(section("Not found"), "envoy_cluster_example_com_upstream_rq_total");
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    let script = scratch.write("completions.bash", run(&["completions", "bash"]).success());
    let ask = format!(
        "source {script}; COMP_WORDS=(separatrix doctor --off); COMP_CWORD=2; _separatrix separatrix --off doctor; echo $COMPREPLY"
    );
    assert_eq!(Process::start(Command::new("bash").args(["-c", &ask])).finish().success(), "--offline\n");
}
