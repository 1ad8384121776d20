//! The load on a queue right now. A pool's is the sum of its routes'.

use super::course::Course;
use super::reading::Latest;
use super::yardstick::Yardstick;

#[derive(Clone, Copy, Debug, Default)]
pub struct Pressure {
    pub attempt_rate: f64,
    /// Fresh demand, and the attempts that it and its retries account for.
    pub demand_rate: f64,
    pub amplified_rate: f64,
    /// The most that was served in a calm period.
    pub served_rate: f64,
    pub drain_rate: Option<f64>,
}

impl Pressure {
    /// Demand and its attempts are 0 in a failure whose amplification is unknown.
    pub fn of(Latest { intervals, recent, .. }: &Latest, course: Option<&Course>, yardstick: &Yardstick<'_>) -> Self {
        let (attempt_rate, settings) = (recent.flow.attempt_rate(), &yardstick.window.profile.settings);
        let (demand_rate, amplified_rate) = match course {
            None => (attempt_rate, attempt_rate),
            Some(course) => course.amplification(recent, settings).map_or((0.0, 0.0), |factor| {
                let demand = course.demand_rate.unwrap_or(f64::MAX).min(attempt_rate / factor);
                (demand, demand * factor)
            }),
        };
        Self {
            attempt_rate,
            demand_rate,
            amplified_rate,
            served_rate: yardstick.baseline.map_or(0.0, |baseline| baseline.peak_rate),
            // The first interval of a failure is partly from before it, when the backend was faster.
            drain_rate: recent.drain_rate.map(|both| both.min(intervals[0].drain_rate.unwrap_or(both))),
        }
    }

    pub fn plus(self, other: Pressure) -> Pressure {
        Pressure {
            attempt_rate: self.attempt_rate + other.attempt_rate,
            demand_rate: self.demand_rate + other.demand_rate,
            amplified_rate: self.amplified_rate + other.amplified_rate,
            served_rate: self.served_rate + other.served_rate,
            drain_rate: self.drain_rate.into_iter().chain(other.drain_rate).reduce(|a, b| a + b),
        }
    }
}
