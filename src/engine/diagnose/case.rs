//! Everything that bears on one failing route at one step.

use crate::engine::baseline::Baseline;
use crate::engine::believe::{Capacity, OVER_CAPACITY};
use crate::engine::symptoms::{Course, Latest, Pressure, STARVED_SHARE, Symptoms};
use crate::engine::vitals::{Churn, Pace, Vitals};
use crate::engine::window::Window;
use crate::model::evidence::{CapacitySource, Clue};
use crate::model::{Millis, RouteSettings};

/// A backend copes with a rate that is not over what it drains by more than the error of either.
pub const COPING_SHARE: f64 = 1.0 / OVER_CAPACITY;
/// One that drains less may be slowed by the backlog, down to this share. Below it, an outside cause is likelier.
pub const SLOWED_SHARE: f64 = 0.6;
/// A drain rate this far above its low has visibly come back.
const REBOUND_FACTOR: f64 = 1.5;
/// Attempts this far above the earlier load are more than a busy minute.
const RISEN_FACTOR: f64 = 1.2;
/// With no more than this share of its replicas, a route has lost capacity that it may miss.
const LOST_REPLICAS_SHARE: f64 = 0.8;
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
    pub vitals: Vitals,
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
    pub fn fresh_rate(&self) -> f64 {
        let Pressure { attempt_rate, demand_rate, amplified_rate, .. } = self.pressure;
        demand_rate + (attempt_rate - amplified_rate) * demand_rate / amplified_rate
    }

    pub fn is_overloaded(&self) -> bool {
        self.capacity.is_some_and(|capacity| self.fresh_rate() > OVER_CAPACITY * capacity.rate)
    }

    /// Whether the configuration or the gateway's own count accounts for all the attempts.
    pub fn are_retries_known(&self) -> bool {
        let by_gateway = self.recent().flow.gateway_amplification();
        let most = self.settings().client_attempts.unwrap_or(1.0) * by_gateway;
        let rise = self.course.demand_rate.map(|demand| self.recent().flow.attempt_rate() / demand);
        rise.is_some_and(|rise| rise <= RISEN_FACTOR * most) || by_gateway >= self.least_amplification()
    }

    /// Whether the attempts may be more than the backend would get through once it is well.
    pub fn may_retries_outlive(&self) -> bool {
        let known = self.capacity.filter(|capacity| capacity.source != CapacitySource::Limits);
        self.pressure.amplified_rate > known.map_or(self.pressure.served_rate, Capacity::least_rate)
    }

    /// The route's load before the failure.
    pub fn earlier_rate(&self) -> Option<f64> {
        self.baseline.map(|baseline| baseline.recent_rate).filter(|&rate| rate > 0.0)
    }

    pub fn has_load_risen(&self) -> bool {
        self.earlier_rate().is_some_and(|earlier| self.recent().flow.attempt_rate() >= RISEN_FACTOR * earlier)
    }

    /// A queue that is too short to hold much of the load counts if it was seen to fill, or the pool behind it is full.
    pub fn has_queue(&self) -> bool {
        let is_pool_full = self.vitals.effort.is_some_and(|effort| matches!(effort.clue, Clue::PoolHeld { .. }));
        self.recent().standing_queue || (self.recent().is_choked && (self.has_queued_lately() || is_pool_full))
    }

    pub fn has_queued_lately(&self) -> bool {
        self.recent().standing_queue || self.course.has_queued_lately(self.window)
    }

    /// Whether the drain rate has kept to one level. It does not while replicas come and go.
    pub fn is_queue_steady(&self) -> bool {
        let lowest = self.course.lowest_drain_rate.zip(self.pressure.drain_rate);
        self.latest.both(|one| one.standing_queue) && lowest.is_some_and(|(low, now)| now < REBOUND_FACTOR * low)
    }

    /// Whether it has stopped failing and begun again within the window.
    pub fn fails_in_fits(&self) -> bool {
        self.window.timeline.failing_spells_since(self.window.start()) > 1
    }

    /// A backend with nothing queued has every right to idle.
    pub fn pace(&self) -> Option<Pace> {
        self.vitals.effort.filter(|_| self.has_queue()).map(|effort| effort.pace)
    }

    pub fn effort_clue(&self) -> Option<Clue> {
        self.pace().and(self.vitals.effort).map(|effort| effort.clue)
    }

    pub fn is_cache_cold(&self) -> bool {
        self.vitals.cache.is_some_and(|cache| cache.cold_since.is_some())
    }

    /// The replicas, if some have left and stayed away.
    pub fn lost_replicas(&self) -> Option<Churn> {
        let is_short =
            |churn: &Churn| churn.usual_ready > 0.0 && churn.ready <= LOST_REPLICAS_SHARE * churn.usual_ready;
        self.vitals.replicas.filter(|churn| is_short(churn) && !churn.is_cycling)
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

    /// Whether the backend was seen to fall short even of fresh demand, and then to speed up.
    pub fn has_stall_ended(&self) -> bool {
        let lowest = self.course.lowest_drain_rate.zip(self.course.demand_rate);
        (self.has_rebounded() && lowest.is_some_and(|(drain, demand)| drain < SLOWED_SHARE * demand))
            || (self.course.has_idled && matches!(self.pace(), Some(Pace::Busy | Pace::FullSpeed)))
    }

    /// Whether the backend serves at its usual speed, as far as that shows with the queue gone. More than the usual
    /// load may take longer in proportion, as some of it waits.
    pub fn is_speed_back(&self) -> Option<bool> {
        let (flow, baseline) = (self.newest().flow, self.baseline?);
        let allowance = WELL_LATENCIES * (flow.work_rate() / baseline.rate).max(1.0);
        Some(flow.mean_latency_seconds()? <= allowance * baseline.latency_seconds?)
    }
}
