//! The configuration as it is written.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use serde::Deserialize;

use super::teams::Binding;
use crate::ingest::{Exporter, LabelName, Limits, List, Preset, RouteRule, ServiceTime};
use crate::logs::LogOptions;
use crate::model::Shard;
use crate::model::time::Period;
use crate::notify::AlertmanagerUrl;
use crate::source::tls::{ClientTls, ServerTls};
use crate::source::{
    Authorization, BasicAuth, ClientSettings, Endpoint, Header, OAuth2, Path, ScrapeTarget, Secret, ServiceUrl,
};
use crate::view::metrics::Export;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Schema {
    pub listen: Option<Listen>,
    pub log_level: Option<LogLevel>,
    pub log_format: LogFormat,
    pub external_url: Option<PublicUrl>,
    pub http_reload: bool,
    pub web: Web,
    pub shard: Shard,
    pub limits: Limits,
    pub export: Export,
    pub alertmanager: Alertmanager,
    pub step: Option<Period>,
    pub window: Option<Period>,
    pub variability_window: Option<Period>,
    pub backfill: Option<Period>,
    pub look_back: Option<Period>,
    pub expire_after: Option<Period>,
    pub prometheus: Prometheus,
    pub scrape: Scrape,
    pub logs: LogOptions,
    pub scope_label: Option<String>,
    pub pass_labels: List<LabelName>,
    pub kubernetes_labels: Option<List<LabelName>>,
    pub teams: BTreeMap<String, Binding>,
    pub gateways: BTreeMap<String, Preset>,
    pub signals: Option<bool>,
    pub exporters: BTreeMap<String, Exporter>,
    pub service_times: Vec<ServiceTime>,
    pub routes: Vec<RouteRule>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {url: http://prometheus:9090}")]
pub struct Prometheus {
    pub url: List<ServiceUrl>,
    pub delay: Option<Period>,
    pub timeout: Option<Period>,
    pub replica_labels: List<String>,
    pub dedup: bool,
    pub max_raw_histograms: Option<usize>,
    basic_auth: Option<BasicAuth>,
    authorization: Option<Authorization>,
    bearer_token: Option<Secret>,
    bearer_token_file: Option<String>,
    oauth2: Option<OAuth2>,
    http_headers: BTreeMap<String, Header>,
    follow_redirects: Option<bool>,
    /// Taken, so that settings can be copied from Prometheus. Only HTTP/1.1 is spoken.
    #[serde(rename = "enable_http2")]
    _enable_http2: bool,
    tls_config: ClientTls,
    proxy_url: Option<Endpoint>,
    no_proxy: Option<String>,
    proxy_from_environment: bool,
    proxy_connect_header: BTreeMap<String, Vec<Secret>>,
}

impl Prometheus {
    pub fn into_client(self) -> Result<ClientSettings, &'static str> {
        let Self { tls_config, proxy_url, no_proxy, proxy_from_environment, proxy_connect_header, .. } = self;
        let bearer = Authorization::bearer(self.bearer_token, self.bearer_token_file);
        if bearer.is_some() && self.authorization.is_some() {
            return Err("expected `authorization` or `bearer_token`, not both");
        }
        Ok(ClientSettings {
            basic_auth: self.basic_auth,
            authorization: self.authorization.or(bearer),
            oauth2: self.oauth2,
            http_headers: self.http_headers,
            follow_redirects: self.follow_redirects.unwrap_or(true),
            path: Path { tls_config, proxy_url, no_proxy, proxy_from_environment, proxy_connect_header },
        })
    }
}

/// Who may reach the listener.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {authorization: {credentials_file: token}}")]
pub struct Web {
    pub tls_server_config: Option<ServerTls>,
    pub basic_auth: Option<BasicAuth>,
    pub authorization: Option<Authorization>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {targets: [http://gateway:8080/metrics]}")]
pub struct Scrape {
    pub targets: List<ScrapeTarget>,
    pub interval: Option<Period>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {urls: [http://alertmanager:9093]}")]
pub struct Alertmanager {
    pub urls: Option<List<AlertmanagerUrl>>,
    pub trial: bool,
    pub runbook_url: Option<PublicUrl>,
}

/// A URL that is put in links, so it may hold no secret. It has no trailing slash.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl {
    pub text: String,
    pub path: String,
}

impl TryFrom<String> for PublicUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let endpoint = Endpoint::try_from(text)?;
        let url = endpoint.url();
        if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
            return Err("expected a URL for links, with no credentials, query or fragment".to_owned());
        }
        let [text, path] = [url.as_str(), url.path()].map(|part| part.trim_end_matches('/').to_owned());
        Ok(Self { text, path })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl TryFrom<String> for LogFormat {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err(format!("expected text or json, found {text:?}")),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

impl TryFrom<String> for Listen {
    type Error = String;

    /// `:9797` means every interface, as it does to Prometheus.
    fn try_from(text: String) -> Result<Self, String> {
        let numeric = match text.rsplit_once(':') {
            // There a socket for IPv6 takes IPv4 too.
            Some(("", port)) if cfg!(target_os = "linux") => format!("[::]:{port}"),
            Some(("", port)) => format!("0.0.0.0:{port}"),
            Some(("localhost", port)) => format!("127.0.0.1:{port}"),
            _ => text.clone(),
        };
        numeric.parse().map(Self).map_err(|_| format!("expected an address such as 127.0.0.1:9797, found {text:?}"))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct LogLevel(pub tracing::Level);

impl TryFrom<String> for LogLevel {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("expected error, warn, info or debug, found {text:?}"))
    }
}
