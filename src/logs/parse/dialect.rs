//! What each gateway means by its fields, and its text formats.

use super::field::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    IngressNginx,
    Nginx,
    /// Istio's proxies too.
    Envoy,
    Haproxy,
    Traefik,
    Caddy,
    Alb,
    Other,
}

/// Each format's name, dialect and template. One that begins like another comes before it.
///
/// Caddy has no text format. Its name, like the others, also admits JSON.
pub const BUILT_IN: [(&str, Dialect, &str); 9] = [
    (
        "ingress-nginx",
        Dialect::IngressNginx,
        r#"$_ [$time_local] "$request" $status $_ "$_" "$_" $request_length $request_time [$proxy_upstream_name] [$proxy_alternative_upstream_name] $upstream_addr $upstream_response_length $upstream_response_time $upstream_status $req_id"#,
    ),
    ("traefik", Dialect::Traefik, r#"$_ [$start] "$request" $status $_ "$_" "$_" $_ "$router_name" "$_" $duration"#),
    ("nginx", Dialect::Nginx, r#"$_ [$time_local] "$request" $status $_"#),
    (
        "istio",
        Dialect::Envoy,
        r#"[$start] "$request" $status $response_flags $_ $_ "$_" $_ $_ $duration $_ "$_" "$_" "$request_id" "$authority" "$_" $upstream_cluster"#,
    ),
    (
        "envoy",
        Dialect::Envoy,
        r#"[$start] "$request" $status $response_flags $_ $_ $duration $_ "$_" "$_" "$request_id" "$authority" "$_"#,
    ),
    (
        "haproxy",
        Dialect::Haproxy,
        r#"$_ [$start] $_ $backend/$_ $_/$Tw/$_/$Tr/$duration $status $_ $_ $_ $termination_state $_/$_/$_/$_/$retries $_"$request"#,
    ),
    (
        "alb",
        Dialect::Alb,
        r#"$_ $end $_ $_ $_ $_ $target_processing_time $_ $status $_ $_ $_ "$request" "$_" $_ $_ $backend "$_" "$host" "$_" $_ $start"#,
    ),
    ("caddy", Dialect::Caddy, ""),
    ("times", Dialect::Other, "$time"),
];

impl Dialect {
    /// Of a log in JSON or in a user's own format, by the names in it.
    pub fn of(names: &[String]) -> Self {
        let has = |wanted: &str| names.iter().any(|name| plain(name) == wanted);
        match () {
            () if has("proxyupstreamname") || has("ingressname") => Self::IngressNginx,
            () if has("startutc") || has("downstreamstatus") => Self::Traefik,
            () if has("responseflags") && has("responsecode") => Self::Envoy,
            () if has("logger") && has("requesthost") => Self::Caddy,
            () if ["timelocal", "timeiso8601", "msec", "requesttime"].into_iter().any(has) => Self::Nginx,
            () => Self::Other,
        }
    }

    /// The gateway's name, unless it is given one.
    pub fn name(self) -> &'static str {
        match self {
            Self::IngressNginx => "ingress-nginx",
            Self::Nginx => "nginx",
            Self::Envoy => "envoy",
            Self::Haproxy => "haproxy",
            Self::Traefik => "traefik",
            Self::Caddy => "caddy",
            Self::Alb => "alb",
            Self::Other => "log",
        }
    }

    /// The unit of a duration that names none.
    pub fn unit_seconds(self) -> Option<f64> {
        match self {
            Self::IngressNginx | Self::Nginx | Self::Caddy | Self::Alb => Some(1.0),
            Self::Envoy | Self::Haproxy => Some(1e-3),
            Self::Traefik => Some(1e-9),
            Self::Other => None,
        }
    }

    /// Whether a plain `time` is when the request ended.
    pub fn stamps_the_end(self) -> bool {
        matches!(self, Self::IngressNginx | Self::Nginx | Self::Caddy | Self::Traefik)
    }
}

/// The setting that gives a format stamps fine enough for the gaps between arrivals.
pub fn finer_stamps(format: &str) -> &'static str {
    match format {
        "ingress-nginx" => "add ` $msec` to the end of log-format-upstream in the controller's ConfigMap",
        "nginx" => "add `$msec` and `$request_time` to nginx's log_format, and pass that string as --format",
        "traefik" => "run Traefik with --accesslog.format=json",
        "envoy" | "istio" => "log %START_TIME(%Y-%m-%dT%H:%M:%S.%6fZ)% in place of %START_TIME%",
        "caddy" => "set `time_format rfc3339_nano` in the log's json format",
        "haproxy" | "alb" => "this gateway logs nothing finer",
        _ => "log each request's time with more decimal places",
    }
}
