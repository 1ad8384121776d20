//! A real HAProxy in front of one backend.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use super::http::{answers_ok, free_address};
use super::process::Process;
use super::scratch::Scratch;

/// Not on the path of an ordinary Debian user.
const DEBIAN_PROGRAM: &str = "/usr/sbin/haproxy";

pub struct Haproxy {
    pub traffic: SocketAddr,
    pub metrics: SocketAddr,
    /// Its runtime API.
    pub admin: SocketAddr,
    _process: Process,
}

impl Haproxy {
    /// With Debian's stock defaults, under which a reply to a client that has left counts as a 2xx.
    pub fn start(route: &str, backend: SocketAddr) -> Self {
        Self::start_with(route, &format!("backend {route}"), backend)
    }

    /// With the rules that the recipe needs.
    pub fn with_switch(route: &str, backend: SocketAddr) -> Self {
        Self::start_with(route, &format!("backend {route}\n{}", include_str!("../../../recipes/haproxy.cfg")), backend)
    }

    /// `sections` ends in the route's own, which still lacks its server.
    pub fn start_with(route: &str, sections: &str, backend: SocketAddr) -> Self {
        let (traffic, metrics, admin, scratch) = (free_address(), free_address(), free_address(), Scratch::new());
        let config = format!(
            "global
                 maxconn 450
                 nbthread 1
                 noreuseport
                 stats socket ipv4@{admin} level admin
             defaults
                 mode http
                 timeout connect 5s
                 timeout client 50s
                 timeout server 50s
             frontend metrics
                 bind {metrics}
                 http-request use-service prometheus-exporter if {{ path /metrics }}
             frontend web
                 bind {traffic}
                 default_backend {route}
             {sections}
                 server only {backend}\n"
        );
        let program = if Path::new(DEBIAN_PROGRAM).exists() { DEBIAN_PROGRAM } else { "haproxy" };
        let mut process =
            Process::start(Command::new(program).args(["-db", "-f", &scratch.write("haproxy.cfg", config)]));
        process.wait_for("HAProxy's metrics page", |_| answers_ok(metrics, "/metrics").then_some(()));
        Self { traffic, metrics, admin, _process: process }
    }
}
