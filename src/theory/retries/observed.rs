//! The amplification that a live route has shown, against what its policy declares.

use std::collections::VecDeque;

use super::finding::{Finding, Status};
use crate::model::time::to_text;
use crate::model::words::number;
use crate::model::{Estimate, Figure, Millis, Row, State};

/// Retries that were waiting arrive together as a failure begins, so it must hold for this many steps.
const HELD_STEPS: usize = 4;
/// Fresh demand is inferred, and may have risen by this much unseen. A hidden layer at least doubles the attempts.
const DEMAND_MARGIN: f64 = 1.25;

#[derive(Debug, Default)]
pub struct Observed {
    recent: VecDeque<Estimate>,
    /// The most that has held, and when.
    most: Option<(Estimate, Millis)>,
    has_failed: bool,
    capacity_rate: Option<f64>,
}

impl Observed {
    pub fn observe(&mut self, row: &Row) {
        self.capacity_rate = row.figures.value(Figure::CapacityRate).or(self.capacity_rate);
        let Some(amplification) = row.figures.get(Figure::Amplification) else { return self.recent.clear() };
        self.has_failed |= matches!(row.state, State::SustainingFailure | State::Degraded);
        self.recent.push_back(amplification);
        self.recent.drain(..self.recent.len().saturating_sub(HELD_STEPS));
        let held = self
            .recent
            .iter()
            .min_by(|one, other| one.value.total_cmp(&other.value))
            .filter(|_| self.recent.len() == HELD_STEPS);
        if let Some(&held) = held.filter(|held| self.most.is_none_or(|(most, _)| held.value > most.value)) {
            self.most = Some((held, row.time));
        }
    }

    pub fn attempts(&self) -> Option<f64> {
        self.most.map(|(most, _)| most.value)
    }

    pub fn capacity_rate(&self) -> Option<f64> {
        self.capacity_rate
    }

    pub(super) fn against(&self, declared: Option<f64>) -> Finding {
        let (status, sentence) = match (self.most, declared) {
            (None, _) => (Status::Unknown, "The data does not show the route's amplification.".to_owned()),
            (Some((most, _)), None) => (
                Status::Unknown,
                format!("It made {} attempts a request, and the policy gives no bound.", number(most.value)),
            ),
            (Some((most, time)), Some(declared))
                if most.interval.map_or(most.value, |[low, _]| low) > DEMAND_MARGIN * declared =>
            {
                (
                    Status::Breach,
                    format!(
                        "It made {} attempts a request at {}, and the policy allows {declared}. Unless demand rose just then, a hidden layer multiplies them by {}.",
                        number(most.value),
                        to_text(time),
                        number(most.value / declared)
                    ),
                )
            }
            (Some((most, _)), Some(declared)) => {
                let caveat = if self.has_failed {
                    ""
                } else {
                    " It never failed in that time, so a hidden layer would not have shown."
                };
                (
                    Status::Holds,
                    format!(
                        "It made up to {} attempts a request, and the policy allows {declared}.{caveat}",
                        number(most.value)
                    ),
                )
            }
        };
        Finding { rule: "no_hidden_layer", status, sentence }
    }
}
