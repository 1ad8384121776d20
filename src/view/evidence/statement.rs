//! One fact as users see it.

use serde::Serialize;

use crate::model::{Mechanism, rounded};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Statement {
    /// Stable: programs may match on it.
    pub id: &'static str,
    pub observed: Option<f64>,
    pub threshold: Option<f64>,
    pub sentence: String,
    /// The mechanism that it speaks for, or against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supports: Option<Mechanism>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refutes: Option<Mechanism>,
}

impl Statement {
    pub fn new(id: &'static str, sentence: impl Into<String>) -> Self {
        Self { id, observed: None, threshold: None, sentence: sentence.into(), supports: None, refutes: None }
    }

    pub(super) fn observing(self, observed: impl Into<Option<f64>>) -> Self {
        Self { observed: observed.into().and_then(rounded), ..self }
    }

    pub(super) fn comparing(self, observed: f64, threshold: impl Into<Option<f64>>) -> Self {
        Self { threshold: threshold.into().and_then(rounded), ..self.observing(observed) }
    }

    pub(super) fn bearing_on(self, mechanism: Mechanism, is_for: bool) -> Self {
        Self { supports: is_for.then_some(mechanism), refutes: (!is_for).then_some(mechanism), ..self }
    }

    pub(super) fn after(mut self, opening: &str) -> Self {
        self.sentence.insert_str(0, opening);
        self
    }
}
