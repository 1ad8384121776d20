//! What a route knows that its window does not hold. It can be rebuilt from history and handed over.
//!
//! Each part belongs to one stage, and only that stage is ever given it to change.

use super::baseline::Calm;
use super::believe::Held;
use super::incident::{Incident, Tenure};
use super::vitals::{Turnover, Watch};
use crate::model::Learned;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub(super) calm: Calm,
    pub(super) watch: Option<Box<Watch>>,
    /// By the gateway's own count of its backends.
    pub(super) turnover: Turnover,
    pub(super) beliefs: Held,
    pub(super) incident: Option<Box<Incident>>,
    pub(super) tenure: Tenure,
    pub(super) learned: Learned,
}

impl Memory {
    pub fn knows_a_good_period(&self) -> bool {
        self.calm.baseline().is_some() && !self.calm.may_be_jammed
    }

    pub fn is_failing(&self) -> bool {
        self.incident.is_some()
    }
}
