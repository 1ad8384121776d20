//! One URL of Prometheus's HTTP API: requests out, and replies or reasons back.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Response, StatusCode};

use super::cause;
use super::promql::{Kind, Query, Time};
use super::reply::{Entry, Envelope, Fault, MAX_PIECE_BYTES, ReplyReader};
use super::restraint::Restraint;
use crate::model::time::{SECOND, to_duration};
use crate::model::{Millis, Span};
use crate::source::client::Client;
use crate::source::error::SourceError;
use crate::source::http::{self, Endpoint, MAX_REFUSAL_BYTES};

/// After decompression. A larger reply is refused, and the query split.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// As many take some 50 MB while they wait for their step.
const MAX_REPLY_SAMPLES: usize = 2_000_000;
/// A million names.
const MAX_LIST_BYTES: usize = 32 << 20;
/// A failure that took longer is a sign of overload, and is not tried again.
const QUICK_FAILURE: Duration = Duration::from_secs(1);
/// Distinct remarks that are logged, once each.
const MAX_REMARKS: usize = 100;
const EXPECTED_API: &str = "expected Prometheus's API at /api/v1/query under this URL";

/// Whole, raw and fresh answers, or none. Thanos reads the first two, and VictoriaMetrics the others.
const PARAMETERS: [(&str, &str); 4] = [
    ("partial_response", "false"),
    ("max_source_resolution", "0s"),
    ("deny_partial_response", "1"),
    ("latency_offset", "1ms"),
];

pub struct Server {
    pub endpoint: Endpoint,
    pub restraint: RefCell<Restraint>,
    timeout: Millis,
    pub dedup: Cell<bool>,
    /// Whether it has been checked for replicas that could not be told apart.
    pub is_probed: Cell<bool>,
    /// Whether it refuses parameters that it does not know, as Google's does.
    is_strict: Cell<bool>,
    /// The query of a URL with no path, which the library would drop.
    own_parameters: Vec<(&'static str, String)>,
    remarks: RefCell<HashSet<String>>,
}

impl Server {
    pub fn new(endpoint: Endpoint, timeout: Millis, step: Millis, dedup: bool) -> Self {
        let own = endpoint.url().query_pairs().filter(|_| endpoint.url().path() == "/");
        Self {
            // The library takes only names that live for ever.
            own_parameters: own.map(|(name, value)| (&*name.into_owned().leak(), value.into_owned())).collect(),
            endpoint,
            restraint: RefCell::new(Restraint::new(to_duration(step))),
            timeout,
            dedup: Cell::new(dedup),
            is_probed: Cell::new(dedup),
            is_strict: Cell::new(false),
            remarks: RefCell::default(),
        }
    }

    fn parameters(&self, kind: Kind) -> Vec<(&'static str, String)> {
        // The timeout has the server stop working when this client stops waiting.
        let own = [
            ("dedup", (self.dedup.get() || kind == Kind::Merged).to_string()),
            ("timeout", format!("{}s", (self.timeout / SECOND).max(1))),
        ];
        let all = PARAMETERS.into_iter().map(|(name, value)| (name, value.to_owned())).chain(own);
        all.filter(|_| !self.is_strict.get()).collect()
    }

    /// `take` returns how many samples a series gave. After a retry it sees some series twice.
    pub async fn query(
        &self,
        client: &Client,
        query: &Query,
        take: &mut impl FnMut(Entry<'_>) -> usize,
    ) -> Result<(), SourceError> {
        let (started, was_strict) = (Instant::now(), self.is_strict.get());
        let outcome = self.query_once(client, query, take).await;
        if outcome.is_err() && self.is_strict.get() != was_strict {
            return self.query_once(client, query, take).await;
        }
        let may_pass = matches!(outcome, Err(SourceError::Unavailable(_)))
            && query.kind == Kind::Raw
            && started.elapsed() < QUICK_FAILURE
            && self.restraint.borrow().rest_until(Instant::now()).is_none();
        let Some(delay) = may_pass.then(|| self.restraint.borrow_mut().spend_retry()).flatten() else { return outcome };
        tokio::time::sleep(delay).await;
        self.query_once(client, query, take).await
    }

    pub async fn query_once(
        &self,
        client: &Client,
        query: &Query,
        take: &mut impl FnMut(Entry<'_>) -> usize,
    ) -> Result<(), SourceError> {
        let (api, headers) = self.api(client).await?;
        // The two builders have the same methods, but no trait in common.
        macro_rules! post {
            ($builder:expr) => {{
                let builder = headers.iter().fold($builder, |all, (name, value)| all.header(name, value));
                let parameters = self.parameters(query.kind).into_iter().chain(self.own_parameters.clone());
                parameters.fold(builder, |all, (name, value)| all.query(name, value)).post_raw().await
            }};
        }
        let sent = match query.time {
            Time::Now => post!(api.query(&query.text)),
            Time::At(time) => post!(api.query(&query.text).at(time)),
            Time::Range { start, end, step } => post!(api.query_range(&query.text, start, end, step as f64)),
        };
        let response = sent.map_err(|error| http::unreachable(&self.endpoint, &error))?;
        let mut response = self.accepted(client, response).await?;

        let (mut reader, mut bytes, mut samples) = (ReplyReader::default(), 0, 0);
        while let Some(chunk) = response.chunk().await.map_err(|error| http::unreachable(&self.endpoint, &error))? {
            bytes += chunk.len();
            reader.push(&chunk, &mut |entry| samples += take(entry)).map_err(|fault| self.unreadable(fault))?;
            if bytes > MAX_REPLY_BYTES || samples > MAX_REPLY_SAMPLES {
                return Err(SourceError::TooLarge(format!(
                    "{} sent more than {} MiB or {MAX_REPLY_SAMPLES} samples in one reply",
                    self.endpoint,
                    MAX_REPLY_BYTES >> 20
                )));
            }
            // A body that is always ready would keep signals and the other queries out.
            tokio::task::consume_budget().await;
        }
        let envelope = reader.finish(&mut |entry| _ = take(entry)).map_err(|fault| self.unreadable(fault))?;
        self.whole(envelope).map(drop)
    }

    pub async fn label_values(
        &self,
        client: &Client,
        (operator, metric): (&str, &str),
        label: &str,
        span: Span,
    ) -> Result<BTreeSet<String>, SourceError> {
        let (api, headers) = self.api(client).await?;
        // The library's builder for this call takes no headers.
        let mut url = api.base_url().clone();
        url.path_segments_mut()
            .iter_mut()
            .for_each(|path| _ = path.pop_if_empty().extend(["api", "v1", "label", label, "values"]));
        let [start, end] = [span.start, span.end + SECOND - 1].map(|time| (time / SECOND).to_string());
        let series = format!("{{__name__{operator}{}}}", serde_json::Value::from(metric));
        let own = [("match[]", &*series), ("start", &start), ("end", &end)];
        url.query_pairs_mut().extend_pairs(own).extend_pairs(self.parameters(Kind::Raw));
        let sent = api.inner().get(url).headers(headers).send().await;
        let response = sent.map_err(|error| http::unreachable(&self.endpoint, &error))?;
        let body = http::body(&self.endpoint, self.accepted(client, response).await?, MAX_LIST_BYTES).await?;
        let malformed = |_| self.unreadable(Fault::Malformed(String::from_utf8_lossy(&body).into_owned()));
        Ok(self.whole(serde_json::from_slice(&body).map_err(malformed)?)?.unwrap_or_default())
    }

    async fn api(&self, client: &Client) -> Result<(prometheus_http_query::Client, HeaderMap), SourceError> {
        let ((client, headers), mut base) = (client.prepare(&self.endpoint).await?, self.endpoint.url().clone());
        // The library would double a trailing slash.
        base.set_path(self.endpoint.url().path().trim_end_matches('/'));
        let invalid = |_| SourceError::Invalid(format!("{} cannot be the address of a Prometheus", self.endpoint));
        Ok((prometheus_http_query::Client::from(client, base.as_str()).map_err(invalid)?, headers))
    }

    async fn accepted(&self, client: &Client, response: Response) -> Result<Response, SourceError> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        // Being told to slow down rules out a retry, with or without a time.
        if let Some(wait) = retry_after.or((status == StatusCode::TOO_MANY_REQUESTS).then_some("1")) {
            self.restraint.borrow_mut().note_retry_after(wait, Instant::now());
        }
        if status == StatusCode::UNAUTHORIZED {
            client.note_unauthorized().await;
        }
        let body = http::body(&self.endpoint, response, MAX_REFUSAL_BYTES).await.unwrap_or_default();
        let error = serde_json::from_slice::<Envelope>(&body).ok().and_then(|envelope| envelope.error);
        let text = error.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
        self.is_strict.update(|is_strict| is_strict || text.contains("Cannot bind query parameter"));
        let said =
            format!("{} answered {status}: {}", self.endpoint, self.endpoint.quote(&cause::without_query(&text)));
        Err(match status.as_u16() {
            413 | 414 => SourceError::TooLarge(said),
            // Stores give these for any failure, and only their words tell a limit from the rest.
            400 | 422 | 500 | 503 if cause::is_size(&text) => SourceError::TooLarge(said),
            400 | 422 => SourceError::Invalid(said),
            401 | 403 => SourceError::Invalid(format!("{said}; check the credentials, and any tenant's header")),
            300..400 | 404 | 405 | 501 => SourceError::Invalid(format!("{said}; {EXPECTED_API}")),
            _ => SourceError::Unavailable(said),
        })
    }

    /// A store that could not reach a part of itself says so in a warning.
    fn whole<Data>(&self, envelope: Envelope<Data>) -> Result<Option<Data>, SourceError> {
        let endpoint = &self.endpoint;
        if envelope.status != "success" {
            let error = self.endpoint.quote(&envelope.error.unwrap_or(envelope.status));
            return Err(SourceError::Unavailable(format!("{endpoint} answered with an error: {error}")));
        }
        let warnings = envelope.warnings.unwrap_or_default();
        let loss = warnings.iter().map(String::as_str).find(|warning| !cause::is_remark(warning));
        if let Some(loss) = loss.or(envelope.is_partial.then_some("some of its storage nodes did not answer")) {
            let said = format!("{endpoint} gave a partial answer: {}", self.endpoint.quote(loss));
            return Err(match loss {
                _ if loss.contains("truncated") => SourceError::TooLarge(said),
                // Remote read cannot list a label's values.
                _ if loss.contains("not implemented") => SourceError::Invalid(said),
                _ => SourceError::Unavailable(said),
            });
        }
        let mut remarks = self.remarks.borrow_mut();
        for remark in warnings.iter().map(|warning| self.endpoint.quote(warning)) {
            if remarks.len() < MAX_REMARKS && remarks.insert(remark.clone()) {
                tracing::warn!("{endpoint} warns: {remark}");
            }
        }
        self.restraint.borrow_mut().note_answer();
        Ok(envelope.data)
    }

    fn unreadable(&self, fault: Fault) -> SourceError {
        match fault {
            Fault::TooLarge => http::too_large(&self.endpoint, MAX_PIECE_BYTES),
            Fault::Malformed(text) => SourceError::Unavailable(format!(
                "{} answered 200 OK: {}; {EXPECTED_API}",
                self.endpoint,
                self.endpoint.quote(&text)
            )),
        }
    }
}
