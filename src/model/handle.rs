//! How a gateway's own configuration picks a route out.

use serde::Deserialize;

/// Each has a form of configuration of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum GatewayKind {
    Envoy,
    EnvoyGateway,
    Contour,
    Istio,
    Nginx,
    IngressNginx,
    Haproxy,
    Traefik,
    TraefikKubernetes,
    Kong,
    Caddy,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigHandle {
    pub kind: GatewayKind,
    /// What to put in for some of a snippet's placeholders.
    pub names: Box<[(Box<str>, Box<str>)]>,
}

impl ConfigHandle {
    pub fn name(&self, placeholder: &str) -> Option<&str> {
        self.names.iter().find(|(key, _)| **key == *placeholder).map(|(_, name)| &**name)
    }
}
