//! From a series' labels to how its requests ended.

use serde::Deserialize;

use super::pattern::{Conditions, label};
use crate::model::{Outcome, Series};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutcomeRule {
    #[serde(default)]
    when: Conditions,
    is: Option<Outcome>,
    /// The label that holds an HTTP status.
    http: Option<String>,
    /// The label that holds a gRPC status.
    grpc: Option<String>,
}

impl OutcomeRule {
    pub fn has_one_answer(&self) -> bool {
        [self.is.is_some(), self.http.is_some(), self.grpc.is_some()].iter().filter(|&&given| given).count() == 1
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.when.labels().chain(self.http.as_deref()).chain(self.grpc.as_deref())
    }

    pub fn finds_status(&self, series: &Series<'_>) -> bool {
        self.http.iter().chain(&self.grpc).any(|name| !label(series, name).is_empty())
    }

    pub fn apply(&self, series: &Series<'_>) -> Option<Outcome> {
        let read = |name: &Option<String>, parse: fn(&[u8]) -> Option<Outcome>| {
            parse(label(series, name.as_ref()?).as_bytes())
        };
        let answer =
            self.is.or_else(|| read(&self.http, Outcome::of_http)).or_else(|| read(&self.grpc, Outcome::of_grpc));
        answer.filter(|_| self.when.all_match(series))
    }
}
