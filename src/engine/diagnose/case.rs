//! Everything that bears on one failing route at one step.

use crate::engine::baseline::Baseline;
use crate::engine::believe::{Capacity, OVER_CAPACITY};
use crate::engine::symptoms::{Course, Latest, Pressure, STARVED_SHARE, Symptoms};
use crate::engine::window::Window;
use crate::model::{Millis, RouteSettings};

/// A backend copes with a rate that is not over what it drains by more than the error of either.
pub const COPING_SHARE: f64 = 1.0 / OVER_CAPACITY;
/// One that drains less may be slowed by the backlog, down to this share. Below it, an outside cause is likelier.
pub const SLOWED_SHARE: f64 = 0.6;
/// A drain rate this far above its low has visibly come back.
const REBOUND_FACTOR: f64 = 1.5;
/// With the queue gone, latency within this many times the usual shows that the backend is well.
const WELL_LATENCIES: f64 = 1.5;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub window: Window<'a>,
    pub course: Course,
    pub latest: &'a Latest,
    pub baseline: Option<&'a Baseline>,
    /// These two are the pool's.
    pub pressure: Pressure,
    pub capacity: Option<Capacity>,
}

impl Case<'_> {
    pub fn settings(&self) -> &RouteSettings {
        &self.window.profile.settings
    }

    pub fn recent(&self) -> &Symptoms {
        &self.latest.recent
    }

    pub fn newest(&self) -> &Symptoms {
        &self.latest.intervals[0]
    }

    pub fn has_lasted(&self, delay: Millis) -> bool {
        self.course.since <= self.window.ago(delay)
    }

    pub fn wait_seconds(&self) -> Option<f64> {
        self.course.wait_seconds(self.recent(), self.window.now)
    }

    /// The route's own.
    pub fn amplification(&self) -> Option<f64> {
        self.course.amplification(self.recent(), self.settings())
    }

    pub fn least_amplification(&self) -> f64 {
        Course::least_amplification(self.recent(), self.settings())
    }

    pub fn is_amplified(&self) -> bool {
        let Pressure { demand_rate, amplified_rate, .. } = self.pressure;
        demand_rate > 0.0 && amplified_rate >= demand_rate * self.least_amplification()
    }

    /// Attempts that retries do not account for are new demand.
    pub fn is_overloaded(&self) -> bool {
        let Pressure { attempt_rate, demand_rate, amplified_rate, .. } = self.pressure;
        let fresh_rate = demand_rate + (attempt_rate - amplified_rate) * demand_rate / amplified_rate;
        self.capacity.is_some_and(|capacity| fresh_rate > OVER_CAPACITY * capacity.rate)
    }

    /// The load that the route serves on an ordinary day, at the least.
    pub fn normal_rate(&self) -> f64 {
        self.baseline.map_or(0.0, |baseline| baseline.low_rate.min(baseline.recent_rate))
    }

    /// Whether the backend is given only a trickle of that.
    pub fn is_starved(&self) -> bool {
        self.newest().flow.work_rate() < STARVED_SHARE * self.normal_rate()
    }

    pub fn has_rebounded(&self) -> bool {
        let drains = self.course.lowest_drain_rate.zip(self.pressure.drain_rate);
        drains.is_some_and(|(low, now)| now >= REBOUND_FACTOR * low)
    }

    /// Whether the backend serves at its usual speed, as far as that shows with the queue gone. More than the usual
    /// load may take longer in proportion, as some of it waits.
    pub fn is_speed_back(&self) -> Option<bool> {
        let (flow, baseline) = (self.newest().flow, self.baseline?);
        let allowance = WELL_LATENCIES * (flow.work_rate() / baseline.rate).max(1.0);
        Some(flow.mean_latency_seconds()? <= allowance * baseline.latency_seconds?)
    }
}
