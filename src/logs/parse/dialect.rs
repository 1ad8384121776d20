//! The gateways whose logs are known: how to tell them apart, and their text formats.

use super::columns::innermost;
use super::field::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

pub struct BuiltIn {
    /// As `logs.format` takes it. It admits the gateway's JSON too.
    pub name: &'static str,
    pub dialect: Dialect,
    /// A template for each layout that the gateway has had.
    pub layouts: &'static [&'static str],
}

/// One that begins like another comes before it.
pub const BUILT_IN: [BuiltIn; 9] = [
    BuiltIn {
        name: "ingress-nginx",
        dialect: Dialect::IngressNginx,
        layouts: &[
            r#"$_ [$time_local] "$request" $status $_n "$_" "$_" $_n $request_time [$proxy_upstream_name] [$proxy_alternative_upstream_name] $upstream_addr $upstream_response_length $upstream_response_time $upstream_status $req_id"#,
            // Older releases give the client's address twice, and the oldest name no canary.
            r#"$_ - [$_] - $_ [$time_local] "$request" $status $_n "$_" "$_" $_n $request_time [$proxy_upstream_name] [$proxy_alternative_upstream_name] $upstream_addr $upstream_response_length $upstream_response_time $upstream_status $req_id"#,
            r#"$_ - [$_] - $_ [$time_local] "$request" $status $_n "$_" "$_" $_n $request_time [$proxy_upstream_name] $upstream_addr $upstream_response_length $upstream_response_time $upstream_status"#,
        ],
    },
    BuiltIn {
        name: "traefik",
        dialect: Dialect::Traefik,
        layouts: &[r#"$_ [$start_local] "$request" $status $_n "$_" "$_" $_n "$router_name" "$server_url" $duration"#],
    },
    BuiltIn {
        name: "haproxy",
        dialect: Dialect::Haproxy,
        layouts: &[
            // The request's closing quote is lost where syslog cuts a long line.
            r#"$_ [$start_time] $frontend $backend/$_w $_n/$Tw/$_n/$Tr/$duration $status $_n $_w $_w $termination_state $_n/$_n/$_n/$_n/$retries $_"$request"#,
            // `option httplog clf`. Its milliseconds are those of the connection, and not of the request.
            r#"$_ [$start_local] "$request" $status $_n "$_" "$_" $_n $_n "$frontend" "$backend" "$_" $_n $Tw $_n $Tr $duration $termination_state $_n $_n $_n $_n $retries $_n"#,
        ],
    },
    BuiltIn { name: "nginx", dialect: Dialect::Nginx, layouts: &[r#"$_ [$time_local] "$request" $status $_n"#] },
    BuiltIn {
        name: "istio",
        dialect: Dialect::Envoy,
        layouts: &[
            // From 1.3 to 1.7, Mixer's status stands in place of the details.
            r#"[$start] "$request" $status $response_flags $response_code_details "$_" $_n $_n $duration $upstream_service_time "$_" "$_" "$request_id" "$authority" "$upstream_host" $upstream_cluster"#,
            // 1.1 and 1.8 have neither.
            r#"[$start] "$request" $status $response_flags "$_" $_n $_n $duration $upstream_service_time "$_" "$_" "$request_id" "$authority" "$upstream_host" $upstream_cluster"#,
        ],
    },
    BuiltIn {
        name: "envoy",
        dialect: Dialect::Envoy,
        layouts: &[
            r#"[$start] "$request" $status $response_flags $_n $_n $duration $upstream_service_time "$_" "$_" "$request_id" "$authority" "$upstream_host""#,
        ],
    },
    BuiltIn {
        name: "alb",
        dialect: Dialect::Alb,
        layouts: &[
            r#"$_w $end $_w $_w $_w $_n $target_processing_time $_n $status $upstream_status $_n $_n "$request" "$_" $_w $_w $backend "$_" "$host" "$_" $_w $start"#,
        ],
    },
    BuiltIn { name: "caddy", dialect: Dialect::Caddy, layouts: &[] },
    BuiltIn { name: "times", dialect: Dialect::Other, layouts: &["$time"] },
];

/// What Caddy's `format console` puts before the JSON.
pub const CADDY_CONSOLE: &str = "$ts\t$_\t$logger\t$msg\t";

impl Dialect {
    /// Of a log in JSON or in a user's own format, by the names in it.
    pub fn of(names: &[String]) -> Self {
        let plain_names: Vec<String> = names.iter().flat_map(|name| [plain(name), plain(innermost(name))]).collect();
        let has = |wanted: &str| plain_names.iter().any(|name| name == wanted);
        match () {
            () if has("proxyupstreamname") || has("ingressname") => Self::IngressNginx,
            () if has("startutc") || has("downstreamstatus") => Self::Traefik,
            () if has("responsecode") && (has("responseflags") || has("upstreamcluster")) => Self::Envoy,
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

    /// Keys that it writes only in some lines, so that a sample may well lack them.
    pub fn occasional_keys(self) -> &'static [&'static str] {
        match self {
            Self::Traefik => &["RouterName", "ServiceName", "downstream_Grpc-Status"],
            Self::Caddy => &["request.headers.Upgrade", "resp_headers.Grpc-Status"],
            _ => &[],
        }
    }

    /// The usual unit of a duration that names none.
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
