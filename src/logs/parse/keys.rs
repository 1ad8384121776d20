//! Which lines of JSON are requests, and the keys that most of those have.

use std::collections::BTreeMap;

use super::columns::{Choices, Columns};
use super::dialect::Dialect;
use super::envelope::is_payload;
use super::field::{Field, plain};
use super::json;
use super::message::looks_like_a_line;

/// A log may well have these in few of its lines. They are used if any line has them.
const OCCASIONAL: [Field; 9] = [
    Field::Duration,
    Field::ServiceTime,
    Field::GrpcStatus,
    Field::RequestId,
    Field::Attempts,
    Field::Retries,
    Field::Flags,
    Field::Details,
    Field::Upgrade,
];

/// A line that has the keys of a request.
pub struct Record {
    names: Vec<String>,
    dialect: Dialect,
    has_status: bool,
    occasional_names: Vec<String>,
}

impl Record {
    /// `leading` names what stood before the object.
    pub fn of(object: &[u8], leading: &[String], choices: &Choices) -> Option<Self> {
        let leaves = json::leaves(object);
        let holds_a_line = leaves.iter().filter_map(|(_, value)| value.as_str()).any(looks_like_a_line);
        let names: Vec<String> = leading.iter().cloned().chain(leaves.into_iter().map(|(path, _)| path)).collect();
        let columns = Columns::among(&names, choices);
        let has_level = names.iter().any(|name| matches!(&*plain(name), "level" | "severity" | "loglevel"));
        let has_text = holds_a_line || names.iter().any(|name| is_payload(name));
        let has_choices = !choices.is_empty() && choices.keys().all(|&field| columns.has(field));
        let has_status = columns.has_status();
        // A message has a time too, and so has an envelope whose line could not be read.
        let is_request = has_status || has_choices || !has_text || (columns.has_duration() && !has_level);
        let occasional_names = OCCASIONAL.iter().filter_map(|&field| Some(columns[field].clone()?.name)).collect();
        (columns.has_stamp() && is_request).then(|| Self {
            dialect: Dialect::of(&names),
            names,
            has_status,
            occasional_names,
        })
    }
}

/// The dialect of most of the requests, and the names that most of those share.
pub fn agreed(mut records: Vec<Record>) -> Option<(Dialect, Vec<String>)> {
    /// In an outage a gateway may write several other lines for each request, but not this many.
    const MOST_LINES_PER_REQUEST: usize = 10;
    if MOST_LINES_PER_REQUEST * records.iter().filter(|record| record.has_status).count() > records.len() {
        records.retain(|record| record.has_status);
    }
    let (dialect, _) =
        counted(records.iter().map(|record| record.dialect)).into_iter().max_by_key(|&(_, lines)| lines)?;
    records.retain(|record| record.dialect == dialect);

    let all = counted(records.iter().flat_map(|record| &record.names));
    let mut names: Vec<String> =
        all.into_iter().filter(|&(_, lines)| 2 * lines > records.len()).map(|(name, _)| name.clone()).collect();
    let usual = Columns::among(&names, &Choices::new());
    let occasional = records.iter().flat_map(|record| &record.occasional_names).map(String::as_str);
    for name in occasional.chain(dialect.occasional_keys().iter().copied()).map(str::to_owned) {
        // It may add a field, but not take one from a key that most lines have.
        let is_rival = || {
            let field = Columns::among(std::slice::from_ref(&name), &Choices::new()).field_at(0);
            field.is_some_and(|field| usual.has(field))
        };
        if !names.contains(&name) && !is_rival() {
            names.push(name);
        }
    }
    Some((dialect, names))
}

fn counted<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
