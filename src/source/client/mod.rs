//! An HTTP client with the settings that Prometheus's own clients take, under the same names.

mod oauth2;
mod secret;
pub mod tls;
mod transport;

use std::collections::BTreeMap;

use reqwest::header::HeaderMap;
use serde::Deserialize;

pub use self::oauth2::OAuth2;
use self::oauth2::Tokens;
pub use self::secret::{Authorization, BasicAuth, Secret};
pub use self::transport::Path;
use self::transport::{Transport, append};
use crate::model::Millis;
use crate::source::error::SourceError;
use crate::source::http::Endpoint;

/// The client sets these itself.
const RESERVED_HEADERS: [&str; 6] =
    ["host", "connection", "content-length", "content-type", "content-encoding", "accept-encoding"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {values: [tenant-1]}")]
pub struct Header {
    values: Vec<Secret>,
    secrets: Vec<Secret>,
    files: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ClientSettings {
    pub basic_auth: Option<BasicAuth>,
    pub authorization: Option<Authorization>,
    pub oauth2: Option<OAuth2>,
    pub http_headers: BTreeMap<String, Header>,
    pub follow_redirects: bool,
    pub path: Path,
}

pub struct Client {
    settings: ClientSettings,
    transport: Transport,
    tokens: Option<Tokens>,
}

impl Client {
    /// Reads every file once, so that a mistake shows at the start.
    pub fn new(settings: &ClientSettings, endpoints: &[Endpoint], timeout: Millis) -> Result<Self, String> {
        let ClientSettings { basic_auth, authorization, oauth2, http_headers, follow_redirects, path } = settings;
        let is_set = |header: &str| http_headers.keys().any(|name| name.eq_ignore_ascii_case(header));
        if let Some(header) = RESERVED_HEADERS.into_iter().find(|header| is_set(header)) {
            return Err(format!("http_headers: {header} cannot be set"));
        }
        let in_url = endpoints.iter().any(Endpoint::has_credentials);
        let logins = [basic_auth.is_some(), authorization.is_some(), oauth2.is_some(), is_set("authorization"), in_url];
        if logins.iter().filter(|&&is_given| is_given).count() > 1 {
            return Err("expected only one of basic_auth, authorization, oauth2, an Authorization header and \
                        credentials in the URL"
                .to_owned());
        }
        let has_connect_header = !path.proxy_connect_header.is_empty();
        if has_connect_header && endpoints.iter().any(|endpoint| endpoint.url().scheme() == "http") {
            return Err("proxy_connect_header needs an https URL; put the proxy's credentials in proxy_url".to_owned());
        }
        let has_credentials =
            logins.contains(&true) || !http_headers.is_empty() || has_connect_header || path.tls_config.has_identity();
        let tokens = oauth2.clone().map(|oauth2| Tokens::new(oauth2, timeout));
        let client = Self {
            settings: settings.clone(),
            transport: Transport::new(path.clone(), timeout, follow_redirects.then_some(has_credentials)),
            tokens: tokens.transpose().map_err(|fault| format!("oauth2: {fault}"))?,
        };
        client.fixed_headers()?;
        endpoints.iter().try_for_each(|endpoint| client.transport.client(endpoint).map(drop))?;
        Ok(client)
    }

    /// What to send the next request with.
    pub async fn prepare(&self, endpoint: &Endpoint) -> Result<(reqwest::Client, HeaderMap), SourceError> {
        let mut headers = self.fixed_headers().map_err(SourceError::Invalid)?;
        if let Some(tokens) = &self.tokens {
            append(&mut headers, "Authorization", &tokens.header().await?).map_err(SourceError::Invalid)?;
        }
        Ok((self.transport.client(endpoint).map_err(SourceError::Invalid)?, headers))
    }

    /// A token may be revoked before it runs out.
    pub async fn note_unauthorized(&self) {
        if let Some(tokens) = &self.tokens {
            tokens.forget().await;
        }
    }

    fn fixed_headers(&self) -> Result<HeaderMap, String> {
        let (settings, mut headers) = (&self.settings, HeaderMap::new());
        for (name, Header { values, secrets, files }) in &settings.http_headers {
            values.iter().chain(secrets).try_for_each(|value| append(&mut headers, name, &value.0))?;
            files.iter().try_for_each(|path| append(&mut headers, name, &secret::read_file(path.as_ref())?))?;
        }
        let basic = settings.basic_auth.iter().map(|login| ("basic_auth", login.header()));
        for (key, login) in basic.chain(settings.authorization.iter().map(|login| ("authorization", login.header()))) {
            append(&mut headers, "Authorization", &login.map_err(|fault| format!("{key}: {fault}"))?)?;
        }
        Ok(headers)
    }
}
