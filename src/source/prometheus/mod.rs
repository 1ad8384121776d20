//! Prometheus, and the stores that speak its HTTP API.
//!
//! Several URLs are replicas of one store. One is read at a time, and its series are marked as its own, so that
//! counters are never differenced across two.

mod cause;
mod native;
mod promql;
mod reply;
mod restraint;
mod server;
mod split;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};

use self::native::Bounds;
use self::promql::{Kind, Query, Time};
use self::reply::Entry;
use self::server::Server;
use self::split::Splitter;
pub use self::split::most_varied;
use super::client::{Client, ClientSettings};
use super::{Endpoint, History, SourceError};
use crate::model::words::excerpt;
use crate::model::{Choice, Matcher, Millis, Selector, Sink, Span, is_replica_label};

/// Prometheus runs 20 queries at once by default, and people in an incident need most of those.
const CONCURRENT_QUERIES: usize = 3;
/// A reading of the clock is off by up to half the time that it took.
const CLOCK_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct PrometheusSettings {
    pub urls: Vec<Endpoint>,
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
    servers: Vec<Server>,
    current: Cell<usize>,
    replica_labels: Vec<String>,
    splitters: RefCell<HashMap<(std::mem::Discriminant<Selector>, String), Splitter>>,
    native_bounds: RefCell<HashMap<String, Bounds>>,
}

impl Prometheus {
    pub fn new(settings: &PrometheusSettings) -> Result<Self, String> {
        let PrometheusSettings { urls, timeout, step, dedup, replica_labels, client } = settings;
        if urls.is_empty() {
            return Err("prometheus.url is gone; changing the source needs a restart".to_owned());
        }
        Ok(Self {
            client: Client::new(client, urls, *timeout).map_err(|fault| format!("prometheus: {fault}"))?,
            servers: urls.iter().map(|url| Server::new(url.clone(), *timeout, *step, *dedup)).collect(),
            current: Cell::new(0),
            replica_labels: replica_labels.clone(),
            splitters: RefCell::default(),
            native_bounds: RefCell::default(),
        })
    }

    fn server(&self) -> &Server {
        &self.servers[self.current.get()]
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.server().endpoint
    }

    /// Turns to a URL that may be asked now, and says whether there is one.
    pub fn find_rested(&self) -> bool {
        self.server().restraint.borrow().rest_until(Instant::now()).is_none() || self.fail_over()
    }

    /// How far the server's clock is ahead of `now`. `None` if it does not say, or too slowly to tell.
    pub async fn clock_offset(&self, now: impl Fn() -> Millis) -> Option<Millis> {
        let (query, asked_at, mut time) =
            (Query { text: "vector(1)".to_owned(), time: Time::Now, kind: Kind::Raw }, now(), None);
        let mut take = |entry: Entry<'_>| entry.samples().map(|sample| time = Some(sample.time)).count();
        let answer = self.server().query_once(&self.client, &query, &mut take);
        tokio::time::timeout(CLOCK_TIMEOUT, answer).await.ok()?.ok()?;
        Some(time? - asked_at.midpoint(now()))
    }

    /// Before the first samples are taken, asks for one series again with replicas merged. A label that Thanos then
    /// drops is a replica's, and if it is not known as one, Thanos is left to merge. Says whether `query` finds anything.
    async fn probe(&self, selector: &Selector, query: &Query, span: Span) -> Result<bool, SourceError> {
        let server = self.server();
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
        let (replica, mut samples) = (self.current.get().to_string(), Vec::new());
        let mut take = |entry: Entry<'_>| {
            // Bound again with a shorter life, so that it can borrow the labels below.
            let mut entry = entry;
            entry.metric.name = selector.metric().into();
            match selector {
                Selector::Workers { query } => entry.metric.labels.push((Selector::WORKERS_LABEL.into(), query.into())),
                Selector::Raw(_) if replica != "0" => {
                    entry.metric.labels.push((Selector::REPLICA_LABEL.into(), replica.as_str().into()))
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
            if matches!(selector, Selector::Raw(_)) && !self.probe(selector, &query, span).await? {
                return Ok(());
            }
            self.server().query(&self.client, &query, &mut take).await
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
        match self.server().label_values(&self.client, ("=", metric), label, span).await {
            Err(SourceError::Invalid(_) | SourceError::TooLarge(_)) => {}
            outcome => return outcome,
        }
        let of = Choice { metric: metric.to_owned(), ..Choice::default() };
        let query = Query::new(&Selector::Presence { of, by: vec![label.to_owned()] }, &[], span, span.length());
        let mut values = BTreeSet::new();
        let mut take =
            |entry: Entry<'_>| usize::from(values.insert(entry.metric.label(label).unwrap_or("").to_owned()));
        self.server().query(&self.client, &query, &mut take).await.map(|()| values)
    }

    async fn metric_names(&self, pattern: &str, span: Span) -> Result<BTreeSet<String>, SourceError> {
        self.server().label_values(&self.client, ("=~", pattern), "__name__", span).await
    }

    fn evaluates(&self) -> bool {
        true
    }

    fn replicas(&self) -> usize {
        self.servers.len()
    }

    fn note_read(&self, has_succeeded: bool) {
        self.server().restraint.borrow_mut().note_read(has_succeeded, Instant::now());
    }

    fn fail_over(&self) -> bool {
        let (now, count) = (Instant::now(), self.servers.len());
        let is_rested = |&index: &usize| self.servers[index].restraint.borrow().rest_until(now).is_none();
        let next = (1..count).map(|ahead| (self.current.get() + ahead) % count).find(is_rested);
        next.map(|next| self.current.set(next)).is_some()
    }
}
