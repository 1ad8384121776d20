//! A failing route under `recover`'s controller, with the faults of real gateways and stores in between.

use std::collections::VecDeque;

use super::lab::{Lab, MINUTE};
use super::stories::{CALM_SECONDS, Story};
use crate::engine::{Controller, Refusal, Tuning};
use crate::model::Row;
use crate::model::recovery::{Ending, Move};
use crate::model::time::SECOND;
use crate::simulate::Conditions;

/// Someone acts this long after the onset.
const RESPONSE_SECONDS: i64 = 4 * MINUTE;

#[derive(Clone, Copy, Debug)]
pub struct Faults {
    pub scrape_seconds: i64,
    pub data_late_seconds: i64,
    pub limit_late_seconds: i64,
    /// How many times the limit gets in.
    pub leak_factor: f64,
    pub hides_refusals: bool,
    pub retries_refusals: bool,
    pub has_signals: bool,
}

impl Faults {
    pub const NONE: Self = Self {
        scrape_seconds: 15,
        data_late_seconds: 0,
        limit_late_seconds: 0,
        leak_factor: 1.0,
        hides_refusals: false,
        retries_refusals: false,
        has_signals: true,
    };
}

pub struct Rig {
    pub story: Story,
    pub lab: Lab<1>,
    faults: Faults,
    /// Since the onset.
    pub second: i64,
    limit: Option<f64>,
    /// Each with the second at which it is due.
    orders: VecDeque<(i64, Option<f64>)>,
    rows: VecDeque<(i64, Row)>,
    served_before: u64,
    asked: f64,
    is_steered: bool,
    /// Each with its second.
    pub moves: Vec<(i64, Move)>,
}

impl Rig {
    /// At the moment of the response.
    pub fn new(mut story: Story, faults: Faults) -> Self {
        story.spec.clients.retry_rate_limited = faults.retries_refusals;
        let mut lab = story.spec.lab_with([if faults.has_signals { "" } else { "signals: false" }]);
        (lab.route.scrape_seconds, lab.route.hides_refusals) = (faults.scrape_seconds, faults.hides_refusals);
        lab.run_with(CALM_SECONDS + RESPONSE_SECONDS, |second, _| story.conditions(second - CALM_SECONDS));
        let (served_before, orders, rows) = (lab.route.served, VecDeque::new(), VecDeque::new());
        let (second, moves) = (RESPONSE_SECONDS, Vec::new());
        Self {
            story,
            lab,
            faults,
            second,
            limit: None,
            orders,
            rows,
            served_before,
            asked: 0.0,
            is_steered: false,
            moves,
        }
    }

    pub fn order(&mut self, limit: Option<f64>) {
        self.orders.push_back((self.second + self.faults.limit_late_seconds, limit));
    }

    /// Runs up to the next row.
    pub fn next_row(&mut self) -> Row {
        loop {
            while let Some((_, limit)) = self.orders.pop_front_if(|(due, _)| *due <= self.second) {
                self.limit = limit.map(|limit| self.faults.leak_factor * limit);
            }
            let conditions = Conditions { admit_rate: self.limit, ..self.story.conditions(self.second) };
            self.asked += conditions.load * self.story.spec.backend.capacity_rate();
            self.second += 1;
            let [rows] = self.lab.run(1, conditions);
            self.rows.extend(rows.0.into_iter().map(|row| (self.second + self.faults.data_late_seconds, row)));
            if let Some((_, row)) = self.rows.pop_front_if(|(due, _)| *due <= self.second) {
                return row;
            }
        }
    }

    /// Fresh requests since the response that were never served.
    pub fn lost(&self) -> f64 {
        self.asked - (self.lab.route.served - self.served_before) as f64
    }

    /// The share that is lost from now to the second `end`.
    pub fn lost_share_until(&mut self, end: i64) -> f64 {
        let (lost, asked) = (self.lost(), self.asked);
        while self.second < end {
            self.next_row();
        }
        (self.lost() - lost) / (self.asked - asked)
    }

    /// Waits a while for a limit to be known.
    pub fn begin(&mut self) -> Result<(Controller, Row), Refusal> {
        loop {
            let row = self.next_row();
            match Controller::begin(&row, Tuning::default(), false) {
                Err(Refusal::NoLimit) if self.second < RESPONSE_SECONDS + 6 * MINUTE => {}
                outcome => return outcome.map(|controller| (controller, row)),
            }
        }
    }

    /// `None` if it is still at work at the second `end`.
    pub fn steer(&mut self, controller: &mut Controller, end: i64) -> Option<Ending> {
        if !std::mem::replace(&mut self.is_steered, true) {
            self.order(Some(controller.limit()));
            controller.note_set(self.lab.route.time() + SECOND);
        }
        while self.second < end {
            let row = self.next_row();
            for one in controller.observe(self.lab.route.time(), Some(&row)) {
                self.moves.push((self.second, one));
                match one {
                    Move::Set(limit, _) => self.order(limit),
                    Move::Note(_) => {}
                    Move::End(ending) => {
                        self.order(None);
                        return Some(ending);
                    }
                }
            }
        }
        None
    }
}
