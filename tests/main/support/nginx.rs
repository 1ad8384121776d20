//! A real nginx with two locations before one backend: `/checkout`, and `/checkout2` to show that a limit spares it.

use std::net::SocketAddr;
use std::process::Command;

use super::http::{answers_ok, free_address};
use super::process::Process;
use super::scratch::Scratch;

pub struct Nginx {
    pub address: SocketAddr,
    process: Option<Process>,
    scratch: Scratch,
}

impl Nginx {
    pub fn start(in_http: &str, in_checkout: &str, backend: SocketAddr) -> Self {
        let (address, scratch) = (free_address(), Scratch::new());
        // ingress-nginx sets these variables in each location.
        let location = |name, own| {
            format!(
                "location /{name} {{ set $namespace shop; set $service_name {name}; proxy_pass http://{backend};\n{own}\n}}"
            )
        };
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; pid pid; error_log stderr crit; events {{}}\n\
             http {{ access_log off; {temporary}\n{in_http}\nserver {{ listen {address}; {} {} }} }}",
            location("checkout", in_checkout),
            location("checkout2", ""),
        );
        let config = scratch.write("nginx.conf", config);
        let mut process =
            Process::start(Command::new("nginx").args(["-e", "stderr", "-p", &scratch.path(""), "-c", &config]));
        process.wait_for("nginx", |_| answers_ok(address, "/checkout2").then_some(()));
        Self { address, process: Some(process), scratch }
    }

    /// What makes another `nginx` act on this one.
    pub fn options(&self) -> [String; 6] {
        ["-e", "stderr", "-p", &self.scratch.path(""), "-c", &self.scratch.path("nginx.conf")].map(str::to_owned)
    }
}

/// Killed outright, it would leave its worker behind.
impl Drop for Nginx {
    fn drop(&mut self) {
        drop(self.process.take().map(|process| process.stop("TERM")));
    }
}
