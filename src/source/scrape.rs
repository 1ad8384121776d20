//! Gateway instances' own metrics pages, read directly.

use futures_util::future::join_all;
use indexmap::IndexMap;
use reqwest::Client;
use reqwest::header::ACCEPT;
use serde::Deserialize;

use super::error::SourceError;
use super::exposition::{Fault, Line};
use super::http::{self, Endpoint};
use super::lines::Lines;
use crate::model::{Millis, Sample, Sink};

/// A million series.
const MAX_PAGE_BYTES: usize = 256 << 20;
/// Of those that are wanted. Short ones take more room in memory than on the page.
const MAX_PAGE_SERIES: usize = 1_000_000;

/// `URL`, or `NAME=URL` to give it the `job` label that Prometheus would.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ScrapeTarget {
    job: Option<String>,
    endpoint: Endpoint,
}

impl TryFrom<String> for ScrapeTarget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let named = text.split_once('=').filter(|(name, _)| !name.contains("://"));
        let (job, url) = named.map_or((None, text.as_str()), |(name, url)| (Some(name.to_owned()), url));
        Ok(Self { job, endpoint: url.to_owned().try_into()? })
    }
}

impl std::fmt::Display for ScrapeTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.job.iter().try_for_each(|job| write!(f, "{job}="))?;
        self.endpoint.fmt(f)
    }
}

pub struct Scraper {
    client: Client,
    targets: Vec<ScrapeTarget>,
}

impl Scraper {
    pub fn new(targets: Vec<ScrapeTarget>, timeout: Millis) -> Result<Self, SourceError> {
        let endpoints = || targets.iter().map(|target| &target.endpoint);
        let builder = Client::builder().redirect(http::redirects(endpoints().any(Endpoint::has_credentials)));
        Ok(Self { client: http::client(builder, endpoints(), timeout)?, targets })
    }

    /// Reads every page at once, as of `time`, and returns what went wrong. One bad target or line hides no other.
    pub async fn scrape(&self, time: Millis, wanted: impl Fn(&str) -> bool, sink: &mut dyn Sink) -> Vec<SourceError> {
        let pages = join_all(self.targets.iter().map(|target| self.page(&target.endpoint, &wanted))).await;
        let give = |(target, page): (&ScrapeTarget, Result<Page, _>)| {
            page.and_then(|page| page.give(target, time, sink)).err()
        };
        self.targets.iter().zip(pages).filter_map(give).collect()
    }

    async fn page(&self, endpoint: &Endpoint, wanted: impl Fn(&str) -> bool) -> Result<Page, SourceError> {
        let request = self.client.get(endpoint.url().clone()).header(ACCEPT, "text/plain;version=0.0.4");
        let mut response = http::send(endpoint, request).await?;
        let (mut page, mut lines, mut bytes) = (Page::default(), Lines::default(), 0);
        let mut take = |number, line: &[u8]| {
            page.take(number, &String::from_utf8_lossy(line), &wanted);
            if page.values.len() > MAX_PAGE_SERIES { Err(format!("over {MAX_PAGE_SERIES} series")) } else { Ok(()) }
        };
        let invalid = |fault| SourceError::Invalid(format!("{endpoint}: {fault}"));
        while let Some(chunk) = response.chunk().await.map_err(|error| http::unreachable(endpoint, &error))? {
            bytes += chunk.len();
            if bytes > MAX_PAGE_BYTES {
                return Err(http::too_large(endpoint, MAX_PAGE_BYTES));
            }
            lines.push(&chunk, &mut take).map_err(invalid)?;
            // A body that is always ready would keep the other pages and the timeout out.
            tokio::task::consume_budget().await;
        }
        lines.finish(&mut take).map_err(invalid)?;
        Ok(page)
    }
}

/// What is kept of a page until it is known to be whole: a part of one would read as series that have vanished.
#[derive(Default)]
struct Page {
    /// The name and labels of each wanted series, and its value. Of a repeated one, the first counts.
    values: IndexMap<Box<str>, f64, foldhash::fast::RandomState>,
    unreadable_lines: u64,
    /// Its number, what was expected, and its text.
    first_unreadable: Option<(u64, Fault, String)>,
}

impl Page {
    fn take(&mut self, number: u64, text: &str, wanted: impl Fn(&str) -> bool) {
        let mut keep = || {
            let may_be_wanted = |line: &Line<'_>| line.plain_name().is_empty() || wanted(line.plain_name());
            if let Some(line) = Line::split(text)?.filter(may_be_wanted)
                && wanted(&line.series()?.name)
            {
                self.values.entry(line.head.into()).or_insert(line.value);
            }
            Ok(())
        };
        if let Err(expected) = keep() {
            self.unreadable_lines += 1;
            self.first_unreadable.get_or_insert_with(|| (number, expected, text.to_owned()));
        }
    }

    fn give(self, target: &ScrapeTarget, time: Millis, sink: &mut dyn Sink) -> Result<(), SourceError> {
        let ScrapeTarget { job, endpoint } = target;
        // Instances behind one address differ in their path.
        let instance = endpoint.to_string();
        let instance =
            instance.split_once("://").map_or(instance.as_str(), |(_, rest)| rest).trim_end_matches("/metrics");
        for (head, &value) in &self.values {
            let Ok(mut series) = (Line { head, value, timestamp: None }).series() else { continue };
            for (name, value) in [("instance", Some(instance)), ("job", job.as_deref())] {
                if let Some(value) = value {
                    series.labels.retain(|(other, _)| other != name);
                    series.labels.push((name.into(), value.into()));
                }
            }
            sink.accept(&series, &[Sample { time, value }]);
        }
        let Some((number, expected, text)) = self.first_unreadable else { return Ok(()) };
        Err(SourceError::Invalid(format!(
            "{endpoint}: line {number}: expected {expected}, in `{}` (unreadable lines: {})",
            endpoint.quote(&text),
            self.unreadable_lines,
        )))
    }
}
