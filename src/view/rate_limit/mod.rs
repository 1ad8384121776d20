//! The advised limit as its gateway takes it.
//!
//! Each limit is for one gateway instance and for all clients together. The usual settings count per client address,
//! which would let a storm of many clients through.

use super::snippet::{GatewayKind, Snippet};
use crate::model::{Figure, RouteProfile, Row};

/// A template and its note.
type Form = (&'static str, &'static str);

const ENVOY_GATEWAY: Form = (
    include_str!("envoy-gateway.yaml.in"),
    "Apply it with kubectl. If the route has a BackendTrafficPolicy already, add rateLimit to that one. Before v1.4 it \
     is refused: then take out mergeType, and copy in the Gateway's own policy, which this one replaces. Each match, \
     host name and listener of the route gets this limit, so divide it among those that are busy.",
);
const CONTOUR: Form = (
    include_str!("contour.yaml.in"),
    "Add it to the HTTPProxy's routes that lead to this Service. Each gets this limit, so divide it among those that \
     are busy.",
);
const ENVOY: Form = (
    include_str!("envoy.yaml.in"),
    "Add it to the routes that lead to this cluster. Each gets this limit, so divide it among those that are busy. The \
     listener needs the filter envoy.filters.http.local_ratelimit.",
);
const ISTIO: Form = (
    include_str!("istio.yaml.in"),
    "Put in for HOST:PORT the virtual host that `istioctl proxy-config routes` shows for this service on the caller, \
     and check that the selector matches the caller's pods. On an ingress gateway that is a public host, and the limit \
     covers every service behind it.",
);
const NGINX: Form = (include_str!("nginx.conf.in"), "Each part goes where its comment says.");
const INGRESS_NGINX: Form = (
    include_str!("ingress-nginx.yaml.in"),
    "Add it to the controller's ConfigMap, after any http-snippet that is there. It does not reach an Ingress that has \
     a limit-rps or limit-rpm annotation, and the status code applies to every Ingress.",
);
const HAPROXY: Form = (
    include_str!("haproxy.cfg.in"),
    "Add these lines to the backend. They refuse with 503, as HAProxy's metrics do not tell a 429 from a denial.",
);
const TRAEFIK_NOTE: &str = "Add the middleware to the routers that lead to this service. Each gets this limit, so \
     divide it among those that are busy.";
const TRAEFIK_KUBERNETES: Form = (include_str!("traefik-kubernetes.yaml.in"), TRAEFIK_NOTE);
const TRAEFIK: Form = (include_str!("traefik.yaml.in"), TRAEFIK_NOTE);
const KONG: Form = (
    include_str!("kong.yaml.in"),
    "Add it to the service's plugins. In Kubernetes, the same config goes in a KongPlugin that the Service names. \
     Kong runs only the most specific rate-limiting plugin, so one on a route or a consumer overrides this one.",
);
const CADDY: Form = (
    include_str!("Caddyfile.in"),
    "Add it to the site. It needs a build with the module github.com/mholt/caddy-ratelimit, and older \
     versions of that need the global option `order rate_limit before basic_auth`.",
);

/// A burst of this many seconds' worth fits in any queue that the limit is meant to drain.
const BURST_SECONDS: f64 = 0.2;

/// The limit to set now: the one that drains the queue, or else the next step of the refill.
pub fn snippet(row: &Row) -> Option<Snippet> {
    let refill = || Some(row.advice.as_ref()?.refill.first()?.admit_rate_per_instance);
    for_rate(&row.profile, row.figures.value(Figure::AdmitRatePerInstance).or_else(refill)?)
}

pub fn for_rate(profile: &RouteProfile, per_second: f64) -> Option<Snippet> {
    Some(on(GatewayKind::of(profile)?, profile, per_second))
}

pub fn on(gateway: GatewayKind, profile: &RouteProfile, per_second: f64) -> Snippet {
    let (template, note) = match gateway {
        GatewayKind::EnvoyGateway => ENVOY_GATEWAY,
        GatewayKind::Contour => CONTOUR,
        GatewayKind::Envoy => ENVOY,
        GatewayKind::Istio => ISTIO,
        GatewayKind::Nginx => NGINX,
        GatewayKind::IngressNginx => INGRESS_NGINX,
        GatewayKind::Haproxy => HAPROXY,
        GatewayKind::TraefikKubernetes => TRAEFIK_KUBERNETES,
        GatewayKind::Traefik => TRAEFIK,
        GatewayKind::Kong => KONG,
        GatewayKind::Caddy => CADDY,
    };
    // Gateways count whole requests. Rounding down keeps the limit safe, and to some 0 means no limit.
    let (unit, seconds) = if per_second >= 1.0 { ("Second", 1.0) } else { ("Minute", 60.0) };
    let whole = |requests: f64| requests.floor().max(1.0).to_string();
    let fields = [
        ("requests", whole(per_second * seconds)),
        ("tokens", whole(per_second)),
        ("fill_seconds", per_second.recip().ceil().clamp(1.0, 60.0).to_string()),
        ("burst", whole(per_second * BURST_SECONDS)),
        ("gap_us", format!("{:.0}", (1e6 / per_second).clamp(1.0, 6e7).ceil())),
        ("seconds", seconds.to_string()),
        ("Unit", unit.to_owned()),
        ("unit", unit.to_lowercase()),
        ("u", unit[..1].to_lowercase()),
    ];
    gateway.fill(template, note, profile, &fields)
}

#[cfg(test)]
mod tests;
