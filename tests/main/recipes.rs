//! The recipes for `recover --apply`, against the real gateways.

use std::net::SocketAddr;
use std::process::Command;

use crate::rate_limits::{assert_limits, instant_backend};
use crate::support::haproxy::Haproxy;
use crate::support::http::{answers_ok, free_address};
use crate::support::nginx::Nginx;
use crate::support::process::{Outcome, Process};
use crate::support::scratch::Scratch;
use crate::support::time::wait_until;
use crate::support::{assert_contains, recipe};

fn is_unlimited(address: SocketAddr, path: &str) -> bool {
    (0..100).all(|_| answers_ok(address, path))
}

/// It limits `/checkout`, spares `other_path`, and lifts the limit again.
fn assert_switches(set: impl Fn(&str) -> Outcome, address: SocketAddr, refusal: u16, other_path: Option<&str>) {
    wait_until("the gateway", || is_unlimited(address, "/checkout"));
    set("10").success();
    wait_until("the limit", || !is_unlimited(address, "/checkout"));
    // For a moment, a worker from before a reload may serve beside the new one.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_limits(address, "/checkout", 10.0, refusal);
    assert!(other_path.is_none_or(|path| is_unlimited(address, path)));
    set("").success();
    wait_until("the limit to go", || is_unlimited(address, "/checkout"));
    set("").success();
}

#[test]
#[ignore = "needs haproxy and socat"]
fn haproxy_is_switched_with_no_reload_and_says_when_it_cannot_be() {
    let backend = instant_backend();
    let (ready, bare) =
        (Haproxy::with_switch("orders", backend.address()), Haproxy::start("orders", backend.address()));
    let set = |on: &Haproxy, route, rate: &str| recipe::run("haproxy", &[&on.admin.to_string()], route, rate, "");

    assert_switches(|rate| set(&ready, "orders", rate), ready.traffic, 503, None);
    assert_contains(&set(&bare, "orders", "10").failure(1), "lacks the rules");
    assert_contains(&set(&ready, "other", "10").failure(1), "has no backend other");
    assert_contains(&set(&ready, "orders; shutdown", "10").failure(1), "no HAProxy backend can have");
    assert_contains(&set(&ready, "orders", "1e3; x").failure(2), "must be a number");
}

#[test]
#[ignore = "needs nginx"]
fn nginx_is_switched_by_a_reload() {
    let (backend, folder) = (instant_backend(), Scratch::new());
    let path = folder.path("");
    let start = |location: &str| Nginx::start(&format!("include {path}*.zone;"), location, backend.address());
    let set = |on: &Nginx, rate: &str| {
        let options = on.options();
        let args: Vec<&str> = [&path].into_iter().chain(&options).map(String::as_str).collect();
        recipe::run("nginx", &args, "shop/checkout", rate, "")
    };
    let bare = start("");
    let refusal = set(&bare, "10").failure(1);
    let nginx = start(refusal.rsplit_once("no location has: ").unwrap().1);

    assert_switches(|rate| set(&nginx, rate), nginx.address, 503, Some("/checkout2"));
}

#[test]
#[ignore = "needs traefik"]
fn traefik_is_switched_through_its_file_provider() {
    let (backend, folder, address) = (instant_backend(), Scratch::new(), free_address());
    let set = |rate: &str| recipe::run("traefik", &[&folder.path("")], "checkout@file", rate, "");
    assert_contains(&set("10").failure(1), "first run this with ADMIT_RATE empty");
    let hint = set("").stderr;
    let middleware = hint.split(' ').find(|word| word.ends_with("@file")).unwrap();
    let routes = format!(
        "http:
           routers:
             checkout: {{rule: 'Path(`/checkout`)', service: checkout, middlewares: [{middleware}]}}
             other: {{rule: 'Path(`/other`)', service: checkout}}
           services: {{checkout: {{loadBalancer: {{servers: [{{url: 'http://{}'}}]}}}}}}",
        backend.address()
    );
    folder.write("routes.yaml", routes);
    let _traefik = Process::start(Command::new("traefik").args([
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        &format!("--entryPoints.web.address={address}"),
        &format!("--providers.file.directory={}", folder.path("")),
    ]));

    assert_switches(set, address, 429, Some("/other"));
}

#[test]
#[ignore = "needs envoy"]
fn envoy_is_switched_through_a_filter_in_a_file() {
    let (backend, folder, address) = (instant_backend(), Scratch::new(), free_address());
    let set = |rate: &str| recipe::run("envoy", &[&folder.path("")], "checkout", rate, "");
    let printed = set("").success();
    let (filter, in_route) = printed.split_once("# In each route:\n").unwrap();
    let indented =
        |text: &str, depth: usize| text.lines().map(|line| format!("{:depth$}{line}\n", "")).collect::<String>();
    let socket = |at: SocketAddr| format!("{{socket_address: {{address: {}, port_value: {}}}}}", at.ip(), at.port());
    let config = format!(
        "node: {{id: test, cluster: test}}
static_resources:
  clusters:
    - name: checkout
      load_assignment: {{cluster_name: checkout, endpoints: [{{lb_endpoints: [{{endpoint: {{address: {}}}}}]}}]}}
  listeners:
    - address: {}
      filter_chains:
        - filters:
            - name: http
              typed_config:
                '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: web
                http_protocol_options: {{accept_http_10: true}}
                http_filters:
{}                  - {{name: router, typed_config: {{'@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}}}
                route_config:
                  virtual_hosts:
                    - name: all
                      domains: ['*']
                      routes:
                        - {{match: {{path: /other}}, route: {{cluster: checkout}}}}
                        - match: {{path: /checkout}}
                          route: {{cluster: checkout}}
{}",
        socket(backend.address()),
        socket(address),
        indented(filter, 18),
        indented(in_route, 26),
    );
    let flags = ["--disable-hot-restart", "--concurrency", "1", "--log-level", "warn", "--config-yaml", &config];
    let _envoy = Process::start(Command::new("envoy").args(flags));

    assert_switches(set, address, 429, Some("/other"));
}
