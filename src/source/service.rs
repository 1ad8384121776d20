//! A URL whose host may have several servers behind it, as a headless Service has.

use std::net::SocketAddr;
use std::time::Duration;

use serde::Deserialize;

use super::http::Endpoint;

/// A resolver turns to its second name server after 5 s.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);

/// `URL`, or `dns+URL` for every address that its host has.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct ServiceUrl {
    pub endpoint: Endpoint,
    pub is_every_address: bool,
}

impl TryFrom<String> for ServiceUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bare = text.trim().strip_prefix("dns+");
        Ok(Self { endpoint: bare.unwrap_or(&text).to_owned().try_into()?, is_every_address: bare.is_some() })
    }
}

impl ServiceUrl {
    /// The addresses that its host has now.
    pub async fn look_up(&self) -> Result<Vec<SocketAddr>, String> {
        let name = self.endpoint.host_and_port();
        let lookup = tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host(&name)).await;
        let found = lookup.unwrap_or_else(|elapsed| Err(elapsed.into()));
        found.map(Iterator::collect).map_err(|error| format!("cannot look up {name}: {error}"))
    }

    /// One endpoint for each server at those addresses. An IPv4 and an IPv6 address alone are taken for one server's.
    pub fn servers(&self, addresses: &[SocketAddr]) -> Vec<Endpoint> {
        match *addresses {
            [one, other] if one.is_ipv4() != other.is_ipv4() => {
                vec![self.endpoint.pinned_to(vec![one.max(other), one.min(other)])]
            }
            _ => addresses.iter().map(|&address| self.endpoint.pinned_to(vec![address])).collect(),
        }
    }
}
