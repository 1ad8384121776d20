//! Records of log shippers and stores, in JSON or CSV, that hold the gateway's line in one of their fields.

use serde_json::Value;

use super::csv::{SEPARATORS, Table};
use super::field::plain;
use super::json;
use super::message::looks_like_a_line;

/// Where the line is, as text or as an object, likeliest first: for Docker and Fluent Bit, Loki, Cloud Logging, and
/// Vector, Fluentd, CloudWatch and journald; then Elasticsearch, Splunk, VictoriaLogs and OpenTelemetry.
const PAYLOADS: [&str; 10] =
    ["log", "logprocessed", "line", "textpayload", "jsonpayload", "message", "source", "raw", "msg", "body"];
/// Where its writer is named, best first.
const INSTANCES: [&str; 11] = [
    "kubernetespodname",
    "resourcelabelspodname",
    "labelspod",
    "podname",
    "pod",
    "logstream",
    "logstreamname",
    "containername",
    "labelsinstance",
    "hostname",
    "host",
];
/// Where a shipper keeps the CRI's mark of a partial line.
const TAGS: [&str; 2] = ["p", "logtag"];
/// Docker cuts a line into parts of this size, and marks them only by leaving out the line break.
const DOCKER_PART_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Payload,
    Instance,
    Tag,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Json(Vec<(String, Role)>),
    Csv { separator: u8, header: Vec<u8>, payload: usize, instance: Option<usize> },
}

fn position(names: &[String], wanted: &[&str]) -> Option<usize> {
    let names: Vec<String> = names.iter().map(|name| plain(name)).collect();
    wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
}

impl Kind {
    /// Each way to take this JSON line as an envelope.
    pub fn of_json(line: &[u8]) -> Vec<Self> {
        let leaves = json::leaves(line);
        let texts = || leaves.iter().filter_map(|(path, value)| Some((path, Value::as_str(value)?)));
        let names: Vec<String> = texts().map(|(path, _)| path.clone()).collect();
        let outermost = leaves.iter().filter_map(|(path, _)| Some(path.split_once('.')?.0));
        let mut payloads: Vec<&str> = names.iter().map(String::as_str).chain(outermost).collect();
        payloads.retain(|name| PAYLOADS.contains(&&*plain(name)));
        // Under any other name, a line shows by its looks.
        payloads.extend(texts().filter(|(_, text)| looks_like_a_line(text)).map(|(path, _)| path.as_str()));
        payloads.dedup();
        let find = |wanted, role| Some((names[position(&names, wanted)?].clone(), role));
        let others = [find(&INSTANCES[..], Role::Instance), find(&TAGS[..], Role::Tag)];
        let with = |payload: &str| {
            Self::Json(
                [(payload.to_owned(), Role::Payload)].into_iter().chain(others.clone().into_iter().flatten()).collect(),
            )
        };
        payloads.into_iter().map(with).collect()
    }

    /// If this is the header of a table of lines.
    pub fn of_header(line: &[u8]) -> Option<Self> {
        SEPARATORS.into_iter().find_map(|separator| {
            let names = Table::new(separator).header(line).filter(|names| names.len() > 1)?;
            let (payload, instance) = (position(&names, &PAYLOADS)?, position(&names, &INSTANCES));
            Some(Self::Csv { separator, header: line.to_vec(), payload, instance })
        })
    }
}

/// Whether a key of this name holds a line or a message, and not a field of a request.
pub fn is_payload(name: &str) -> bool {
    PAYLOADS.contains(&&*plain(name)) && name != "source"
}

/// A line, or a part of one, with one layer or all of them taken off.
#[derive(Default)]
pub struct Content<'a> {
    pub text: &'a [u8],
    /// The pod or host that wrote it, or empty.
    pub instance: &'a [u8],
    /// A container runtime cuts a long line into parts.
    pub is_continued: bool,
}

pub fn open_json<'a>(line: &'a [u8], paths: &[(String, Role)], unescaped: &'a mut String) -> Option<Content<'a>> {
    let (mut payload, mut instance, mut tag) = (None, &b""[..], None);
    json::pick(line, paths, |role, text| match role {
        Role::Payload => payload = Some(text),
        Role::Instance => instance = json::bare(text),
        Role::Tag => tag = Some(json::bare(text)),
    })?;
    let text = match payload? {
        object if object.starts_with('{') => object.as_bytes(),
        string => {
            *unescaped = serde_json::from_str(string).ok()?;
            unescaped.as_bytes()
        }
    };
    let is_continued = tag.map_or(text.len() == DOCKER_PART_BYTES && !text.ends_with(b"\n"), |tag| tag == b"P");
    Some(Content { text, instance, is_continued })
}

pub fn open_row<'a>(line: &[u8], table: &'a mut Table, payload: usize, instance: Option<usize>) -> Option<Content<'a>> {
    let mut cells = table.cells(line)?;
    let instance = instance.and_then(|index| cells.clone().nth(index)).unwrap_or_default();
    Some(Content { text: cells.nth(payload)?, instance, is_continued: false })
}
