//! Talking to every Alertmanager replica at once.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use futures_util::future::join_all;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Url, redirect};
use serde::Deserialize;

use super::Labels;
use crate::model::Millis;
use crate::model::time::{SECOND, to_duration};
use crate::source::{Endpoint, http};

/// For a lookup or a post. A replica that hangs holds up the next round by about this much.
const TIMEOUT: Millis = 5 * SECOND;
/// A list of 20,000 alerts.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// `URL`, or `dns+URL` for every address that its host has, as a headless Service gives.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct AlertmanagerUrl {
    endpoint: Endpoint,
    is_every_address: bool,
}

impl TryFrom<String> for AlertmanagerUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bare = text.trim().strip_prefix("dns+");
        let endpoint = bare.unwrap_or(&text).to_owned().try_into();
        let expected = |_| "expected a URL such as http://alertmanager:9093 or dns+http://alertmanager:9093".to_owned();
        Ok(Self { endpoint: endpoint.map_err(expected)?, is_every_address: bare.is_some() })
    }
}

/// Posts each JSON array in turn, and gives each replica's address and outcome. A failure costs the others nothing.
pub async fn post_everywhere(urls: &[AlertmanagerUrl], batches: &[String]) -> BTreeMap<String, Result<(), String>> {
    let post = async |peer: Peer<'_>| {
        for batch in batches {
            let request = peer.client.post(peer.url.clone()).header(CONTENT_TYPE, "application/json");
            peer.send(request.body(batch.clone())).await?;
        }
        Ok(())
    };
    let mut outcomes = BTreeMap::new();
    for (name, outcome) in with_each(urls, post).await {
        // Replicas behind one address differ in their path, and the one that fails must show.
        let known = outcomes.entry(name).or_insert(Ok(()));
        *known = known.clone().and(outcome);
    }
    outcomes
}

/// Our alerts that are firing on any replica, each since when. `None` unless one answers.
pub async fn firing_anywhere(urls: &[AlertmanagerUrl]) -> Option<BTreeMap<Labels, Millis>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed {
        labels: Labels,
        starts_at: String,
    }
    let list = async |mut peer: Peer<'_>| {
        peer.url.query_pairs_mut().append_pair("filter", r#"alertname=~"Separatrix.+""#);
        let body = peer.send(peer.client.get(peer.url.clone())).await?;
        serde_json::from_slice::<Vec<Listed>>(&body).map_err(|error| error.to_string())
    };
    let lists: Vec<_> = with_each(urls, list).await.into_iter().filter_map(|(_, list)| list.ok()).collect();
    let since = |one: Listed| Some((one.labels, one.starts_at.parse::<jiff::Timestamp>().ok()?.as_millisecond()));
    (!lists.is_empty()).then(|| lists.into_iter().flatten().filter_map(since).collect())
}

/// One replica, and the URL of its alerts.
struct Peer<'a> {
    endpoint: &'a Endpoint,
    client: Client,
    url: Url,
}

async fn with_each<'a, T, F: Future<Output = Result<T, String>>>(
    urls: &'a [AlertmanagerUrl],
    act: impl Fn(Peer<'a>) -> F + Copy,
) -> Vec<(String, Result<T, String>)> {
    let peers = join_all(urls.iter().map(AlertmanagerUrl::peers)).await.into_iter().flatten();
    let mut all = Vec::new();
    for (name, peer) in peers {
        all.push(async move { (name, async { act(peer?).await }.await) });
    }
    join_all(all).await
}

impl AlertmanagerUrl {
    async fn peers(&self) -> Vec<(String, Result<Peer<'_>, String>)> {
        let name = self.endpoint.host_and_port();
        if !self.is_every_address {
            return vec![(name, self.peer(None))];
        }
        let lookup = tokio::time::timeout(to_duration(TIMEOUT), tokio::net::lookup_host(name.clone())).await;
        match lookup.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(addresses) => addresses.map(|address| (address.to_string(), self.peer(Some(address)))).collect(),
            Err(error) => vec![(name.clone(), Err(format!("cannot look up {name}: {error}")))],
        }
    }

    fn peer(&self, address: Option<SocketAddr>) -> Result<Peer<'_>, String> {
        let (endpoint, mut url) = (&self.endpoint, self.endpoint.url().clone());
        url.set_path(&format!("{}/api/v2/alerts", url.path().trim_end_matches('/')));
        // A redirect would turn the post into a GET, which Alertmanager answers with 200.
        let mut builder = Client::builder().redirect(redirect::Policy::none());
        if let Some((host, address)) = url.host_str().zip(address) {
            // The name stays in the URL, so that a certificate is checked against it.
            builder = builder.resolve(host, address);
        }
        let client = http::client(builder, [endpoint].into_iter(), TIMEOUT).map_err(|error| error.to_string())?;
        Ok(Peer { endpoint, client, url })
    }
}

impl Peer<'_> {
    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, String> {
        http::fetch(self.endpoint, request, MAX_REPLY_BYTES).await.map_err(|error| error.to_string())
    }
}
