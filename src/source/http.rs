//! HTTP for every source: URLs that keep their secrets, and bodies of bounded size.

use std::fmt;
use std::net::SocketAddr;

use reqwest::{Client, ClientBuilder, RequestBuilder, Response, Url, redirect};
use serde::Deserialize;

use super::error::SourceError;
use super::redact;
use crate::model::Millis;
use crate::model::time::to_duration;

pub const USER_AGENT: &str = concat!("separatrix/", env!("CARGO_PKG_VERSION"));
/// As many as Go's client follows.
const MAX_REDIRECTS: usize = 10;
/// Of a reply that says why a request failed.
pub(super) const MAX_REFUSAL_BYTES: usize = 64 << 10;

/// An HTTP URL. It prints without its credentials or query, in errors about it too.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint {
    url: Url,
    /// Where to connect, whatever the host resolves to by then. Empty leaves that to each connection.
    addresses: Vec<SocketAddr>,
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(|url| Self { url, addresses: Vec::new() }).ok_or_else(|| {
            "expected a URL that starts with http:// or https://, such as http://localhost:9090".to_owned()
        })
    }
}

impl Endpoint {
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The name stays in the URL, so that a certificate is checked against it.
    pub fn pinned_to(&self, addresses: Vec<SocketAddr>) -> Self {
        Self { url: self.url.clone(), addresses: if self.url.domain().is_some() { addresses } else { Vec::new() } }
    }

    pub fn is_pinned(&self) -> bool {
        !self.addresses.is_empty()
    }

    /// Has a client connect only to the addresses that this is pinned to.
    pub fn pin(&self, builder: ClientBuilder) -> ClientBuilder {
        match self.url.domain().filter(|_| self.is_pinned()) {
            Some(host) => builder.resolve_to_addrs(host, &self.addresses),
            None => builder,
        }
    }

    pub fn has_credentials(&self) -> bool {
        !self.url.username().is_empty() || self.url.password().is_some()
    }

    /// An excerpt of what this server said, without any secret of ours. No other text of a server is ever shown.
    pub fn quote(&self, text: &str) -> String {
        redact::quote(&self.url, text)
    }

    pub fn host_and_port(&self) -> String {
        format!("{}:{}", self.url.host_str().unwrap_or_default(), self.url.port_or_known_default().unwrap_or_default())
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.url.scheme(), self.host_and_port(), self.url.path().trim_end_matches('/'))?;
        match self.addresses[..] {
            [address] => write!(f, " ({})", address.ip()),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A request that carries credentials of any kind stays within its origin.
pub fn redirects(has_credentials: bool) -> redirect::Policy {
    redirect::Policy::custom(move |attempt| {
        let origin = attempt.url().origin();
        if has_credentials && attempt.previous().first().is_some_and(|first| first.origin() != origin) {
            let origin = origin.ascii_serialization();
            attempt.error(format!("it redirects to {origin}, and credentials are not sent on; give that URL instead"))
        } else if attempt.previous().len() > MAX_REDIRECTS {
            attempt.error("it redirects in a loop")
        } else {
            attempt.follow()
        }
    })
}

/// Like Prometheus, it ignores proxy variables. It loads no CA roots unless it needs them, as a minimal image has none.
/// It sends no `Referer`, which would carry a URL's query to wherever that redirects.
pub fn client<'a>(
    builder: ClientBuilder,
    mut endpoints: impl Iterator<Item = &'a Endpoint>,
    timeout: Millis,
) -> Result<Client, SourceError> {
    let builder = builder.no_proxy().referer(false).timeout(to_duration(timeout)).user_agent(USER_AGENT);
    let builder =
        if endpoints.any(|endpoint| endpoint.url.scheme() == "https") { builder } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| {
        SourceError::Invalid(format!("cannot set up TLS: {}; are CA certificates installed?", root_cause(&error)))
    })
}

/// The innermost error, which says what happened. The outer ones quote the URL, secrets and all.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

pub fn unreachable(endpoint: &Endpoint, error: &(dyn std::error::Error + 'static)) -> SourceError {
    SourceError::Unavailable(format!("no answer from {endpoint}: {}", root_cause(error)))
}

/// Sends a request. Any status but a success is an error, which quotes the server safely.
pub async fn send(endpoint: &Endpoint, request: RequestBuilder) -> Result<Response, SourceError> {
    let response = request.send().await.map_err(|error| unreachable(endpoint, &error))?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let said = body(endpoint, response, MAX_REFUSAL_BYTES).await.unwrap_or_default();
    let said = format!("{endpoint} answered {status}: {}", endpoint.quote(&String::from_utf8_lossy(&said)));
    Err(SourceError::Unavailable(said.trim_end_matches(": ").to_owned()))
}

/// The body of a successful reply. `most_bytes` counts after decompression.
pub async fn fetch(endpoint: &Endpoint, request: RequestBuilder, most_bytes: usize) -> Result<Vec<u8>, SourceError> {
    body(endpoint, send(endpoint, request).await?, most_bytes).await
}

pub(super) async fn body(
    endpoint: &Endpoint,
    mut response: Response,
    most_bytes: usize,
) -> Result<Vec<u8>, SourceError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(endpoint, &error))? {
        if body.len() + chunk.len() > most_bytes {
            return Err(too_large(endpoint, most_bytes));
        }
        if body.len() + chunk.len() > body.capacity() {
            // Doubling could take twice the limit.
            body.reserve_exact(body.len().max(chunk.len()).min(most_bytes - body.len()));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub fn too_large(endpoint: &Endpoint, most_bytes: usize) -> SourceError {
    SourceError::TooLarge(format!("{endpoint} sent more than {} MiB in one reply", most_bytes >> 20))
}
