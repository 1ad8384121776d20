//! Prometheus, and the stores that speak its HTTP API.
//!
//! Each server's series are marked as its own, so that counters are never differenced across two. Where several are
//! read together, ingest takes each gateway instance from one of them, as it does with the replicas in one store.

mod cause;
mod native;
mod pool;
mod promql;
mod reply;
mod restraint;
mod server;
mod split;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use self::native::Bounds;
use self::pool::{Member, Pool};
use self::promql::{Kind, Query, Time};
use self::reply::Entry;
use self::server::Server;
use self::split::Splitter;
pub use self::split::most_varied;
use super::client::{Client, ClientSettings};
use crate::model::words::excerpt;
use crate::model::{Choice, Matcher, Millis, Selector, Sink, Span, is_replica_label};
use crate::source::error::SourceError;
use crate::source::history::History;
use crate::source::service::ServiceUrl;

/// Prometheus runs 20 queries at once by default, and people in an incident need most of those.
const CONCURRENT_QUERIES: usize = 3;
/// A reading of the clock is off by up to half the time that it took.
const CLOCK_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct PrometheusSettings {
    pub urls: Vec<ServiceUrl>,
    pub timeout: Millis,
    /// The unit in which a failing server is given rest.
    pub step: Millis,
    /// Whether Thanos is to splice replicas together itself.
    pub dedup: bool,
    pub replica_labels: Vec<String>,
    pub client: ClientSettings,
}

pub struct Prometheus {
    client: Client,
    urls: Vec<ServiceUrl>,
    may_use_proxy: bool,
    pool: RefCell<Pool>,
    replica_labels: Vec<String>,
    splitters: RefCell<HashMap<(std::mem::Discriminant<Selector>, String), Splitter>>,
    native_bounds: RefCell<HashMap<String, Bounds>>,
}

impl Prometheus {
    /// [`Self::look_up`] must come before the first read.
    pub fn new(settings: &PrometheusSettings) -> Result<Self, String> {
        let PrometheusSettings { urls, timeout, step, dedup, replica_labels, client } = settings.clone();
        if urls.is_empty() {
            return Err("prometheus.url is gone; changing the source needs a restart".to_owned());
        }
        let endpoints: Vec<_> = urls.iter().map(|url| url.endpoint.clone()).collect();
        Ok(Self {
            client: Client::new(&client, &endpoints, timeout).map_err(|fault| format!("prometheus: {fault}"))?,
            urls,
            may_use_proxy: client.path.may_use_proxy(),
            pool: Pool::new(move |endpoint| Server::new(endpoint, timeout, step, dedup)).into(),
            replica_labels,
            splitters: RefCell::default(),
            native_bounds: RefCell::default(),
        })
    }

    /// Finds the servers behind the URLs' hosts. Call it between reads. If a lookup fails, so will a read, and say why.
    pub async fn look_up(&self) {
        let find = async |url: &ServiceUrl| match self.may_use_proxy && !url.is_every_address {
            true => (url.clone(), Vec::new()),
            false => (url.clone(), url.look_up().await.unwrap_or_default()),
        };
        let found = join_all(self.urls.iter().map(find)).await;
        self.pool.borrow_mut().update(&found);
    }

    fn active(&self) -> Vec<Rc<Member>> {
        self.pool.borrow().active()
    }

    /// The servers that are being read, for a message.
    pub fn endpoint(&self) -> String {
        self.active().iter().map(|member| member.server.endpoint.to_string()).collect::<Vec<_>>().join(" and ")
    }

    /// The servers that may hold data that is not being read.
    pub fn hints(&self) -> Vec<String> {
        self.pool.borrow().hints()
    }

    /// Turns to a server that may be asked now, and says whether there is one.
    pub fn find_rested(&self) -> bool {
        let mut pool = self.pool.borrow_mut();
        pool.is_rested() || pool.fail_over()
    }

    /// Asks each server that is being read, up to the first that fails.
    async fn ask_each(&self, mut ask: impl AsyncFnMut(&Member) -> Result<(), SourceError>) -> Result<(), SourceError> {
        for member in self.active() {
            ask(&member).await.inspect_err(|_| self.pool.borrow_mut().blame(&member))?;
        }
        Ok(())
    }

    /// How far the server's clock is ahead of `now`. `None` if it does not say, or too slowly to tell.
    pub async fn clock_offset(&self, now: impl Fn() -> Millis) -> Option<Millis> {
        let (query, asked_at, mut time) =
            (Query { text: "vector(1)".to_owned(), time: Time::Now, kind: Kind::Raw }, now(), None);
        let mut take = |entry: Entry<'_>| entry.samples().map(|sample| time = Some(sample.time)).count();
        let first = self.active().into_iter().next()?;
        let answer = first.server.query_once(&self.client, &query, &mut take);
        tokio::time::timeout(CLOCK_TIMEOUT, answer).await.ok()?.ok()?;
        Some(time? - asked_at.midpoint(now()))
    }

    /// Before the first samples are taken, asks for one series again with replicas merged. A label that Thanos then
    /// drops is a replica's, and if it is not known as one, Thanos is left to merge. Says whether `query` finds anything.
    async fn probe(
        &self,
        server: &Server,
        selector: &Selector,
        query: &Query,
        span: Span,
    ) -> Result<bool, SourceError> {
        if server.is_probed.get() {
            return Ok(true);
        }
        let first_of = async |query: &Query| {
            let mut first = None;
            let mut take = |entry: Entry<'_>| (first.get_or_insert_with(|| entry.metric.to_canonical()), 0).1;
            server.query(&self.client, query, &mut take).await.map(|()| first)
        };
        let Some(apart) = first_of(query).await? else { return Ok(false) };
        let exactly = |(label, value): &(Cow<'_, str>, Cow<'_, str>)| Matcher {
            label: label.to_string(),
            values: [value.to_string()].into(),
        };
        let again = Query::new(selector, &apart.labels.iter().map(exactly).collect::<Vec<_>>(), span, span.length());
        let merged = match first_of(&Query { kind: Kind::Merged, ..again }).await {
            Err(error @ SourceError::Unavailable(_)) => return Err(error),
            outcome => outcome.unwrap_or_default(),
        };
        let is_dropped = |label: &&str| merged.as_ref().is_some_and(|merged| merged.label(label).is_none());
        let is_known = |label: &&str| is_replica_label(label) || self.replica_labels.iter().any(|named| named == label);
        let unknown = apart.labels.iter().map(|(label, _)| &**label).filter(is_dropped).find(|label| !is_known(label));
        if let Some(label) = unknown.filter(|_| !server.dedup.replace(true)) {
            let (endpoint, label) = (&server.endpoint, excerpt(label));
            tracing::warn!(
                "{endpoint} is left to merge replicas; for steadier figures, add {label:?} to prometheus.replica_labels"
            );
        }
        server.is_probed.set(true);
        Ok(true)
    }

    async fn fetch_one(
        &self,
        selector: &Selector,
        span: Span,
        step: Millis,
        sink: &RefCell<&mut dyn Sink>,
    ) -> Result<(), SourceError> {
        let mut samples = Vec::new();
        let mut take = |replica: &str, entry: Entry<'_>| {
            // Bound again with a shorter life, so that it can borrow the labels below.
            let mut entry = entry;
            entry.metric.name = selector.metric().into();
            match selector {
                Selector::Workers { query } => entry.metric.labels.push((Selector::WORKERS_LABEL.into(), query.into())),
                Selector::Raw(_) | Selector::Increase { .. } if !replica.is_empty() => {
                    entry.metric.labels.push((Selector::REPLICA_LABEL.into(), replica.into()))
                }
                _ => {}
            }
            samples.clear();
            samples.extend(entry.samples());
            let mut sink = sink.borrow_mut();
            if !samples.is_empty() {
                sink.accept(&entry.metric, &samples);
            }
            let mut bounds = self.native_bounds.borrow_mut();
            let expand = |_| bounds.entry(selector.metric().to_owned()).or_default().expand(&entry, *sink);
            samples.len() + entry.histograms().next().map_or(0, expand)
        };
        let mut ask = async |matchers: &[Matcher]| {
            let query = Query::new(selector, matchers, span, step);
            self.ask_each(async |Member { server, mark, .. }| {
                if matches!(selector, Selector::Raw(_)) && !self.probe(server, selector, &query, span).await? {
                    return Ok(());
                }
                server.query(&self.client, &query, &mut |entry| take(mark, entry)).await
            })
            .await
        };
        let Some(choice) = selector.choice() else { return ask(&[]).await };
        let key = (std::mem::discriminant(selector), choice.metric.clone());
        let mut splitter = self.splitters.borrow().get(&key).cloned().unwrap_or_default();
        let outcome = splitter.fetch(self, choice, span, ask).await;
        self.splitters.borrow_mut().insert(key, splitter);
        outcome
    }
}

impl History for Prometheus {
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        let (sink, mut outcome) = (RefCell::new(sink), Ok(()));
        let asked = stream::iter(selectors).map(|selector| self.fetch_one(selector, span, step, &sink));
        let mut answers = asked.buffer_unordered(CONCURRENT_QUERIES);
        while let Some(answer) = answers.next().await {
            match (answer, &mut outcome) {
                (Err(SourceError::Incomplete(_, more)), Err(SourceError::Incomplete(_, all))) => all.extend(more),
                (answer @ Err(SourceError::Incomplete(..)), _) => outcome = answer,
                (answer, _) => answer?,
            }
        }
        outcome
    }

    /// From the index or, where a service lacks that call, from a query.
    async fn label_values(&self, metric: &str, label: &str, span: Span) -> Result<BTreeSet<String>, SourceError> {
        let of = Choice { metric: metric.to_owned(), ..Choice::default() };
        let query = Query::new(&Selector::Presence { of, by: vec![label.to_owned()] }, &[], span, span.length());
        let mut values = BTreeSet::new();
        self.ask_each(async |Member { server, .. }| {
            match server.label_values(&self.client, ("=", metric), label, span).await {
                Err(SourceError::Invalid(_) | SourceError::TooLarge(_)) => {
                    let mut take = |entry: Entry<'_>| {
                        usize::from(values.insert(entry.metric.label(label).unwrap_or("").to_owned()))
                    };
                    server.query(&self.client, &query, &mut take).await
                }
                listed => listed.map(|listed| values.extend(listed)),
            }
        })
        .await?;
        Ok(values)
    }

    async fn metric_names(&self, pattern: &str, span: Span) -> Result<BTreeSet<String>, SourceError> {
        let mut names = BTreeSet::new();
        self.ask_each(async |Member { server, .. }| {
            let listed = server.label_values(&self.client, ("=~", pattern), "__name__", span).await;
            listed.map(|listed| names.extend(listed))
        })
        .await?;
        Ok(names)
    }

    fn evaluates(&self) -> bool {
        true
    }

    fn replicas(&self) -> usize {
        self.pool.borrow().size()
    }

    fn note_read(&self, has_succeeded: bool) {
        self.pool.borrow_mut().note_read(has_succeeded);
    }

    fn fail_over(&self) -> bool {
        self.pool.borrow_mut().fail_over()
    }
}

#[cfg(test)]
mod tests {
    use axum::Router;
    use axum::http::header::CONNECTION;

    use super::*;
    use crate::model::{Sample, Series};

    struct Seen(BTreeSet<(String, u16)>);

    impl Sink for Seen {
        fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
            self.0.insert((series.to_string(), samples[0].value as u16))
        }
    }

    /// Its one series has its port for a value. It keeps no connection open.
    async fn serve() -> std::net::SocketAddr {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let result = serde_json::json!([{"metric": {}, "values": [[1, address.port().to_string()]]}]);
        let reply = serde_json::json!({"status": "success", "data": {"resultType": "matrix", "result": result}});
        let router = Router::new().fallback(async move || ([(CONNECTION, "close")], reply.to_string()));
        tokio::spawn(axum::serve(listener, router).into_future());
        address
    }

    #[tokio::test]
    async fn no_series_has_samples_from_two_servers_behind_one_name() {
        let addresses = [serve().await, serve().await];
        let own =
            [("up".to_owned(), addresses[0].port()), (r#"up{separatrix_replica="1"}"#.into(), addresses[1].port())];
        for (url, expected) in [("http://localhost", &own[..1]), ("dns+http://localhost", &own)] {
            let url = ServiceUrl::try_from(url.to_owned()).unwrap();
            let settings = PrometheusSettings { urls: vec![url.clone()], timeout: 60_000, ..Default::default() };
            let (store, mut seen) = (Prometheus::new(&settings).unwrap(), Seen(BTreeSet::new()));
            for order in [addresses, [addresses[1], addresses[0]]] {
                store.pool.borrow_mut().update(&[(url.clone(), order.to_vec())]);
                let up = Selector::Raw(Choice { metric: "up".to_owned(), ..Choice::default() });
                store.fetch(&[up], Span::new(0, 1_000), 1_000, &mut seen).await.unwrap();
            }
            assert_eq!(Vec::from_iter(seen.0), expected);
        }
    }
}
