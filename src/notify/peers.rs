//! Alertmanager's replicas, and the calls to one.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use futures_util::future::join_all;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Url, redirect};
use serde::Deserialize;
use serde_json::Value;

use super::alert::{Alert, Labels, Listed};
use crate::model::Millis;
use crate::model::time::SECOND;
use crate::source::{Endpoint, ServiceUrl, http};

/// As in Prometheus.
const TIMEOUT: Millis = 10 * SECOND;
/// A list of 20,000 alerts.
const MAX_REPLY_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct AlertmanagerUrl(ServiceUrl);

impl TryFrom<String> for AlertmanagerUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let expected = "expected a URL such as http://alertmanager:9093 or dns+http://alertmanager:9093";
        ServiceUrl::try_from(text).map(Self).or(Err(expected))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replica {
    /// Its host or address, and its port.
    pub name: String,
    address: Option<SocketAddr>,
}

impl AlertmanagerUrl {
    pub(super) fn name(&self) -> String {
        self.0.endpoint.host_and_port()
    }

    pub(super) async fn replicas(&self) -> Result<BTreeSet<Replica>, String> {
        if !self.0.is_every_address {
            return Ok([Replica { name: self.name(), address: None }].into());
        }
        let addresses = self.0.look_up().await?.into_iter();
        Ok(addresses.map(|address| Replica { name: address.to_string(), address: Some(address) }).collect())
    }

    pub(super) fn connect(&self, replica: &Replica) -> Result<Peer, String> {
        // A redirect would turn the post into a GET, which Alertmanager answers with 200.
        let mut builder = Client::builder().redirect(redirect::Policy::none());
        if let Some((host, address)) = self.0.endpoint.url().host_str().zip(replica.address) {
            // The name stays in the URL, so that a certificate is checked against it.
            builder = builder.resolve(host, address);
        }
        let client =
            http::client(builder, [&self.0.endpoint].into_iter(), TIMEOUT).map_err(|error| error.to_string())?;
        Ok(Peer { endpoint: self.0.endpoint.clone(), client })
    }
}

/// Each replica's name, and whether it takes a post with no alerts in it.
pub async fn probe(urls: &[AlertmanagerUrl]) -> Vec<(String, Result<(), String>)> {
    let outcomes = join_all(urls.iter().map(|url| async move {
        let try_one = |replica: Replica| async move {
            let outcome = async { url.connect(&replica)?.post(&[], 0).await }.await;
            (replica.name, outcome)
        };
        match url.replicas().await {
            Ok(replicas) => join_all(replicas.into_iter().map(try_one)).await,
            Err(error) => vec![(url.name(), Err(error))],
        }
    }));
    outcomes.await.concat()
}

pub struct Peer {
    endpoint: Endpoint,
    client: Client,
}

impl Peer {
    pub async fn post(&self, alerts: &[&Alert], now: Millis) -> Result<(), String> {
        let body: Value = alerts.iter().map(|alert| alert.to_json(now)).collect();
        let request = self.client.post(self.url("alerts")).header(CONTENT_TYPE, "application/json");
        self.send(request.body(body.to_string())).await.map(drop)
    }

    /// Our alerts that are firing there, silenced or not.
    pub async fn list(&self) -> Option<BTreeMap<Labels, Listed>> {
        let mut url = self.url("alerts");
        url.query_pairs_mut().append_pair("filter", r#"alertname=~"Separatrix.+""#);
        Listed::parse_all(&self.send(self.client.get(url)).await.ok()?)
    }

    /// When its process started, which the API calls its uptime.
    pub async fn started(&self) -> Option<String> {
        let body = self.send(self.client.get(self.url("status"))).await.ok()?;
        Some(serde_json::from_slice::<Value>(&body).ok()?.get("uptime")?.as_str()?.to_owned())
    }

    fn url(&self, resource: &str) -> Url {
        let mut url = self.endpoint.url().clone();
        url.set_path(&format!("{}/api/v2/{resource}", url.path().trim_end_matches('/')));
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, String> {
        http::fetch(&self.endpoint, request, MAX_REPLY_BYTES).await.map_err(|error| error.to_string())
    }
}
