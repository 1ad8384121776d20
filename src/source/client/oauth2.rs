//! OAuth 2.0's client credentials grant (RFC 6749, section 4.4).

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, HeaderMap};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::secret::{self, Secret};
use super::tls::ClientTls;
use super::transport::{Path, Transport, append};
use crate::model::Millis;
use crate::source::error::SourceError;
use crate::source::http::{self, Endpoint};
use crate::source::redact;

/// A token is renewed after this share of its life, so that none runs out on its way.
const USED_SHARE: f64 = 0.8;
/// Also for one that states no lifetime.
const LONGEST_LIFE_SECONDS: f64 = 3600.0;
const MAX_REPLY_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    client_id: String,
    client_secret: Option<Secret>,
    client_secret_file: Option<String>,
    token_url: Endpoint,
    #[serde(default)]
    scopes: Vec<String>,
    #[serde(default)]
    endpoint_params: BTreeMap<String, Secret>,
    #[serde(default)]
    tls_config: ClientTls,
    proxy_url: Option<Endpoint>,
    no_proxy: Option<String>,
    #[serde(default)]
    proxy_from_environment: bool,
    #[serde(default)]
    proxy_connect_header: BTreeMap<String, Vec<Secret>>,
}

pub struct Tokens {
    settings: OAuth2,
    transport: Transport,
    /// Held while a token is fetched, so that queries that run at once share one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The header, and when to renew it.
    token: Option<(String, Instant)>,
    /// Whether the issuer wants the secret in the form, and not in a header.
    is_secret_in_form: bool,
}

impl Tokens {
    pub fn new(settings: OAuth2, timeout: Millis) -> Result<Self, String> {
        let OAuth2 { tls_config, proxy_url, no_proxy, proxy_from_environment, proxy_connect_header, .. } =
            settings.clone();
        let path = Path { tls_config, proxy_url, no_proxy, proxy_from_environment, proxy_connect_header };
        let tokens = Self { settings, transport: Transport::new(path, timeout, None), state: Mutex::default() };
        tokens.secret().and(tokens.transport.client(&tokens.settings.token_url)).map(|_| tokens)
    }

    fn secret(&self) -> Result<String, String> {
        let OAuth2 { client_secret, client_secret_file, .. } = &self.settings;
        secret::read("client_secret", client_secret, client_secret_file).map(Option::unwrap_or_default)
    }

    /// The value of the `Authorization` header.
    pub async fn header(&self) -> Result<String, SourceError> {
        let mut state = self.state.lock().await;
        if let Some((header, _)) = state.token.as_ref().filter(|(_, renew_at)| Instant::now() < *renew_at) {
            return Ok(header.clone());
        }
        // Issuers differ in where they look for the secret, and do not say.
        let token = match self.ask(state.is_secret_in_form).await {
            Err(SourceError::Invalid(_)) => {
                let token = self.ask(!state.is_secret_in_form).await?;
                state.is_secret_in_form ^= true;
                token
            }
            outcome => outcome?,
        };
        Ok(state.token.insert(token).0.clone())
    }

    pub async fn forget(&self) {
        self.state.lock().await.token = None;
    }

    async fn ask(&self, is_secret_in_form: bool) -> Result<(String, Instant), SourceError> {
        let OAuth2 { client_id, token_url, scopes, endpoint_params, .. } = &self.settings;
        let (secret, scope) = (self.secret().map_err(SourceError::Invalid)?, scopes.join(" "));
        let request = self.transport.client(token_url).map_err(SourceError::Invalid)?.post(token_url.url().clone());
        redact::sent(|secrets| {
            secrets.note(&secret);
            endpoint_params.values().for_each(|value| secrets.note(&value.0));
        });
        let mut headers = HeaderMap::new();
        let mut form = BTreeMap::from([("grant_type", "client_credentials"), ("scope", &scope)]);
        if is_secret_in_form {
            form.extend([("client_id", client_id.as_str()), ("client_secret", &secret)]);
        } else {
            let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            let login = secret::basic(&encoded(client_id), &encoded(&secret));
            append(&mut headers, "Authorization", &login).map_err(SourceError::Invalid)?;
        }
        form.extend(endpoint_params.iter().map(|(name, value)| (name.as_str(), value.0.as_str())));
        form.retain(|_, value| !value.is_empty());

        let (asked_at, sent) =
            (Instant::now(), request.headers(headers).header(ACCEPT, "application/json").form(&form).send().await);
        let response = sent.map_err(|error| http::unreachable(token_url, &error))?;
        let (status, body) = (response.status(), http::body(token_url, response, MAX_REPLY_BYTES).await);
        let reply: Value = body.ok().and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default();
        let Some(token) = reply["access_token"].as_str().filter(|_| status.is_success()) else {
            let code = token_url.quote(reply["error"].as_str().unwrap_or("no token"));
            let said = format!("{token_url} answered {status} ({code}); check prometheus.oauth2");
            let is_passing = status.is_server_error() || status == 429;
            return Err(if is_passing { SourceError::Unavailable(said) } else { SourceError::Invalid(said) });
        };
        // Azure writes it as a string.
        let stated = reply["expires_in"].as_f64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        let life_seconds = stated.filter(|&seconds| seconds > 0.0).unwrap_or(f64::MAX).min(LONGEST_LIFE_SECONDS);
        Ok((format!("Bearer {token}"), asked_at + Duration::from_secs_f64(USED_SHARE * life_seconds)))
    }
}
