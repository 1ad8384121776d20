//! The way to a server: TLS, a proxy and redirects.

use std::cell::RefCell;
use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, redirect};

use super::secret::Secret;
use super::tls::{ClientTls, Pems};
use crate::model::Millis;
use crate::model::time::{SECOND, to_duration};
use crate::source::http::{self, Endpoint};
use crate::source::redact;

/// A host that drops packets must not use up a query's whole time before the next is tried.
const CONNECT_TIMEOUT: Millis = 5 * SECOND;
/// Pods come and go. Far more than are read at one time.
const MAX_CLIENTS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Path {
    pub tls_config: ClientTls,
    pub proxy_url: Option<Endpoint>,
    pub no_proxy: Option<String>,
    pub proxy_from_environment: bool,
    pub proxy_connect_header: BTreeMap<String, Vec<Secret>>,
}

impl Path {
    /// A proxy looks hosts up itself.
    pub fn may_use_proxy(&self) -> bool {
        self.proxy_url.is_some() || self.proxy_from_environment
    }

    /// They go with every request, though the client is given them only once.
    fn note_secrets(&self, secrets: &mut redact::Secrets) {
        self.proxy_url.iter().for_each(|proxy| secrets.note_url(proxy.url()));
        for (name, values) in &self.proxy_connect_header {
            values.iter().for_each(|value| secrets.note_header(name, &value.0));
        }
    }
}

/// Makes a new client whenever a certificate's file has changed.
pub struct Transport {
    path: Path,
    timeout: Millis,
    /// `None` follows no redirect.
    has_credentials: Option<bool>,
    /// One client for each server, the newest first.
    built: RefCell<Vec<(Endpoint, Pems, Client)>>,
}

impl Transport {
    pub fn new(path: Path, timeout: Millis, has_credentials: Option<bool>) -> Self {
        Self { path, timeout, has_credentials, built: RefCell::default() }
    }

    pub fn client(&self, endpoint: &Endpoint) -> Result<Client, String> {
        redact::sent(|secrets| self.path.note_secrets(secrets));
        let pems = self.path.tls_config.pems()?;
        let mut built = self.built.borrow_mut();
        built.retain(|(_, known, _)| *known == pems);
        if let Some((.., client)) = built.iter().find(|(known, ..)| known == endpoint) {
            return Ok(client.clone());
        }
        let builder = endpoint
            .pin(Client::builder())
            .tls_backend_preconfigured(self.path.tls_config.build(&pems)?)
            .redirect(self.has_credentials.map_or_else(redirect::Policy::none, http::redirects))
            .referer(false)
            .connect_timeout(to_duration(CONNECT_TIMEOUT))
            .timeout(to_duration(self.timeout))
            .user_agent(http::USER_AGENT);
        let client = self.with_proxy(builder)?.build().map_err(|error| http::root_cause(&error))?;
        built.insert(0, (endpoint.clone(), pems, client.clone()));
        built.truncate(MAX_CLIENTS);
        Ok(client)
    }

    fn with_proxy(&self, builder: ClientBuilder) -> Result<ClientBuilder, String> {
        let Path { proxy_url, no_proxy, proxy_from_environment, proxy_connect_header, .. } = &self.path;
        let Some(url) = proxy_url.as_ref().filter(|_| !proxy_from_environment) else {
            return match (proxy_url.is_some(), no_proxy.is_some() || !proxy_connect_header.is_empty()) {
                (true, _) => Err("expected `proxy_url` or `proxy_from_environment`, not both".to_owned()),
                (_, true) => Err("expected `proxy_url`, which `no_proxy` and `proxy_connect_header` need".to_owned()),
                _ if *proxy_from_environment => Ok(builder),
                _ => Ok(builder.no_proxy()),
            };
        };
        let mut headers = HeaderMap::new();
        for (name, values) in proxy_connect_header {
            values.iter().try_for_each(|value| append(&mut headers, name, &value.0))?;
        }
        let proxy = Proxy::all(url.url().clone()).map_err(|error| http::root_cause(&error))?;
        Ok(builder.proxy(proxy.headers(headers).no_proxy(no_proxy.as_deref().and_then(NoProxy::from_string))))
    }
}

/// Any header that is configured may be a secret.
pub fn append(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    redact::sent(|secrets| secrets.note_header(name, value));
    let key = HeaderName::try_from(name).map_err(|_| format!("{name:?} cannot be a header's name"))?;
    let mut value = HeaderValue::try_from(value).map_err(|_| format!("the {name} header cannot hold a line break"))?;
    value.set_sensitive(true);
    headers.append(key, value);
    Ok(())
}
