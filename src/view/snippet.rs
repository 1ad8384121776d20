//! Pieces of a gateway's own configuration, with a route's names filled in.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub use crate::model::GatewayKind;
use crate::model::RouteProfile;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Snippet {
    /// The gateway whose configuration it is.
    pub format: &'static str,
    /// Where it goes, and what to mind.
    pub note: String,
    pub text: String,
}

impl GatewayKind {
    /// `None` if no setting can pick the route out.
    pub fn of(profile: &RouteProfile) -> Option<Self> {
        profile.config_handle.as_ref().map(|handle| handle.kind)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Envoy => "Envoy",
            Self::EnvoyGateway => "Envoy Gateway",
            Self::Contour => "Contour",
            Self::Istio => "Istio",
            Self::Nginx => "nginx",
            Self::IngressNginx => "ingress-nginx",
            Self::Haproxy => "HAProxy",
            Self::Traefik | Self::TraefikKubernetes => "Traefik",
            Self::Kong => "Kong",
            Self::Caddy => "Caddy",
        }
    }

    /// Puts each of `values`, and each of the route's names, where the template has its key in angle brackets.
    pub fn fill(self, template: &str, note: &str, profile: &RouteProfile, values: &[(&str, String)]) -> Snippet {
        let given = |key: &str| profile.config_handle.as_ref()?.name(key);
        let names = [
            ("id", identifier(&profile.id.route)),
            ("variable", identifier(&profile.id.route).replace('-', "_")),
            ("name", name_or(given("name").or(Some(profile.short_name())), "NAME")),
            ("namespace", name_or(given("namespace").or(profile.namespace.as_deref()), "NAMESPACE")),
            ("kind", name_or(given("kind"), "HTTPRoute")),
            ("named_by", name_or(given("named_by"), "ingress")),
            ("caller", name_or(given("caller"), "WORKLOAD")),
            ("caller_namespace", name_or(given("caller_namespace"), "NAMESPACE")),
        ];
        let fill = |text: String, (key, value): &(&str, String)| text.replace(&format!("<{key}>"), value);
        Snippet {
            format: self.title(),
            note: note.to_owned(),
            text: values.iter().chain(&names).fold(template.to_owned(), fill),
        }
    }
}

/// A label's value gets in only if it means the same in every format. Real names of objects always do.
fn name_or(name: Option<&str>, placeholder: &str) -> String {
    let is_plain = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
    };
    name.filter(is_plain).unwrap_or(placeholder).to_owned()
}

/// A name for the limit itself, which no other route's has. nginx's hash tables take none longer by default.
pub(super) fn identifier(route: &str) -> String {
    const MOST_CHARS: usize = 30;
    let plain = route.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    let hash = Sha256::digest(route);
    format!("shed-{}-{:02x}{:02x}", plain.take(MOST_CHARS).collect::<String>(), hash[0], hash[1])
}
