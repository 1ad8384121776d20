//! The limits that are offered for pasting, pasted into the real gateways.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use serde_json::Value;
use yaml_rust2::YamlLoader;

use crate::support::backend::Backend;
use crate::support::daemon::Daemon;
use crate::support::haproxy::Haproxy;
use crate::support::http::{self, answers_ok};
use crate::support::nginx::Nginx;

/// The snippet, and the requests per second that it is meant to admit.
pub fn advised_limit(daemon: &Daemon, route: &str) -> (String, f64) {
    let detail: Value = serde_json::from_str(&daemon.page(&format!("/api/v1/route?route={route}"))).unwrap();
    (
        detail["rate_limit"]["text"].as_str().unwrap().to_owned(),
        detail["row"]["admit_rate_per_instance"].as_f64().unwrap(),
    )
}

/// Under far too much load it must go on admitting, which a limit that counts what it refuses does not.
pub fn assert_limits(address: SocketAddr, path: &str, per_second: f64, refusal: u16) {
    let (started, mut admitted, mut refused) = (Instant::now(), 0.0, 0);
    while admitted < 4.0 * per_second || refused == 0 {
        assert!(started.elapsed() < Duration::from_secs(120), "admitted {admitted} and refused {refused}");
        // A gateway that is reloading may drop a connection.
        match http::get(address, path).map_or(0, |reply| reply.status) {
            200 => admitted += 1.0,
            status => refused += u32::from(status == refusal),
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    // One more second's worth may come as a burst.
    assert!(admitted <= per_second * (started.elapsed().as_secs_f64() + 1.5), "{admitted} in {:?}", started.elapsed());
}

pub fn instant_backend() -> Backend {
    Backend::start(1, Duration::ZERO, 10)
}

/// For the test that has a real storm behind HAProxy.
pub fn assert_haproxy_limits(route: &str, (snippet, per_second): (String, f64)) {
    let backend = instant_backend();
    let haproxy = Haproxy::start_with(route, &snippet, backend.address());
    assert_limits(haproxy.traffic, "/", per_second, 503);
}

#[test]
#[ignore = "needs nginx"]
fn nginx_limits_the_one_service() {
    let (snippet, per_second) = advised_limit(&Daemon::start(&["demo"]), "shop/checkout");
    let data = &YamlLoader::load_from_str(&snippet).unwrap()[0]["data"];
    let [status, http_snippet] = ["limit-req-status-code", "http-snippet"].map(|key| data[key].as_str().unwrap());
    let backend = instant_backend();
    let nginx = Nginx::start(&format!("limit_req_status {status};\n{http_snippet}"), "", backend.address());
    let address = nginx.address;
    assert_limits(address, "/checkout", per_second, 429);
    assert!((0..100).all(|_| answers_ok(address, "/checkout2")));
}
