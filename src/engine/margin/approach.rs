//! Whether a queue of a given size is near the [`edge`]: a small push would take it there, or its trend soon will.

use super::edge;
use crate::engine::baseline::Baseline;
use crate::engine::believe::{Fit, Size};
use crate::engine::tuning::Tuning;
use crate::engine::window::{Level, Levels, STRETCH};
use crate::model::evidence::Sign;
use crate::model::time::{MINUTE, seconds};
use crate::model::{Estimate, Millis};
use crate::stats::queueing::Queue;

/// A small push: this much more load, or this much slower service.
const PUSH: f64 = 0.08;

/// A trend counts if it reaches the edge within this time, from at least this share of the way there.
const HORIZON: Millis = 12 * MINUTE;
const TREND_FROM_SHARE: f64 = 0.75;
/// Each of its rises must be this share of their mean, which a step's are not.
const GRADUAL_SHARE: f64 = 0.15;
/// From this share of the way, where that is known for sure, an uneven rise counts too.
const ANY_RISE_FROM_SHARE: f64 = 0.88;
/// It must have led to this many times the usual requests present, which ordinary wandering does not.
const NEW_HIGH_FACTOR: f64 = 1.25;
/// With no timeout known, a trend is held against a short one, in service times, but not against an edge below this.
const ASSUMED_TIMEOUT_SERVICE_TIMES: f64 = 20.0;
const LOWEST_ASSUMED_EDGE: f64 = 0.8;

/// A warning that stands is kept at this much less utilization, and for a trend this many times slower.
const STANDING_SLACK: f64 = 0.03;
const STANDING_HORIZONS: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
struct Trend {
    utilization: f64,
    /// Of utilization.
    rise_per_second: f64,
    edge: f64,
    horizon_seconds: f64,
}

/// What shows that the edge is near.
#[derive(Clone, Debug, Default)]
pub struct Signal {
    /// The edge, and the utilization from which the margin is thin.
    thin: Option<(f64, f64)>,
    trend: Option<Trend>,
    /// Whether the size is the one that the row's figures rest on.
    is_of_figures: bool,
    pub signs: Vec<Sign>,
}

impl Signal {
    pub fn showing(sign: Sign) -> Self {
        Self { signs: vec![sign], ..Self::default() }
    }

    pub fn is_earlier(&self) -> bool {
        matches!(self.signs[..], [Sign::Earlier { .. }])
    }

    /// Where it takes the figures' own size to tip. `None` if it finds that size too large.
    pub fn edge(&self) -> Option<f64> {
        self.thin.map(|(edge, _)| edge).or(self.trend.map(|trend| trend.edge)).filter(|_| self.is_of_figures)
    }

    /// Its signs and the seconds left, in terms of the row's utilization, so that a row has only one.
    pub fn in_terms_of(&self, utilization: Option<f64>) -> (Vec<Sign>, Option<Estimate>) {
        let utilization = utilization.filter(|_| self.is_of_figures);
        let left = |trend: Trend| {
            (self.edge().unwrap_or(trend.edge) - utilization.unwrap_or(trend.utilization)).max(0.0)
                / trend.rise_per_second
        };
        let thin = self.thin.map(|(edge, threshold)| Sign::ThinMargin { utilization, edge, threshold });
        let rising = self.trend.map(|trend @ Trend { edge, horizon_seconds, .. }| Sign::RisingUtilization {
            utilization,
            edge,
            seconds_left: left(trend),
            horizon_seconds,
        });
        // The pace is seldom known to better than a factor of two.
        let estimate = self.trend.map(left).map(|left| Estimate::inferred(left).between(left / 2.0, 2.0 * left));
        (thin.or(rising).into_iter().chain(self.signs.iter().copied()).collect(), estimate)
    }
}

pub struct Approach<'a> {
    pub fit: Fit,
    pub size: Size,
    /// Whether the size is the configured one, whose past values the levels hold.
    pub is_configured: bool,
    pub is_of_figures: bool,
    pub levels: &'a Levels,
    /// The attempts per second now, if load has just fallen.
    pub fallen_to: Option<f64>,
    pub baseline: Option<&'a Baseline>,
    pub timeout_seconds: Option<f64>,
    pub tuning: &'a Tuning,
    /// Whether a warning stands. That relaxes each test, so that it does not flicker.
    pub is_warned: bool,
}

impl Approach<'_> {
    pub fn signal(&self) -> Option<Signal> {
        let signal = Signal {
            thin: self.thin_margin(),
            trend: self.line(),
            is_of_figures: self.is_of_figures,
            signs: Vec::new(),
        };
        (signal.thin.is_some() || signal.trend.is_some()).then_some(signal)
    }

    pub fn trend(&self) -> Option<Signal> {
        Some(Signal { trend: Some(self.line()?), is_of_figures: self.is_of_figures, ..Signal::default() })
    }

    /// Whether utilization is still about where a trend would count from.
    pub fn is_still_close(&self) -> bool {
        let least = TREND_FROM_SHARE * edge::utilization(&self.fit, self.timeout_seconds) - STANDING_SLACK;
        self.levels.newest().is_some_and(|level| self.utilization_since(level) >= least)
    }

    /// A stretch's utilization, less the load that has gone since.
    fn utilization_since(&self, level: Level) -> f64 {
        self.utilization_at(level) * self.fallen_to.map_or(1.0, |rate| (rate / level.rate).min(1.0))
    }

    fn slack(&self) -> f64 {
        if self.is_warned { STANDING_SLACK } else { 0.0 }
    }

    fn utilization_at(&self, level: Level) -> f64 {
        match self.size {
            // Work is carried over to the present number of workers, so that scaling up ends a warning.
            Size::Workers(now) => {
                let then = if level.workers > 0.0 && self.is_configured { level.workers } else { now };
                Queue::with_workers(then, level.present, self.fit.queue.variability).busy() / now
            }
            Size::CapacityRate(capacity) => level.rate / capacity,
        }
    }

    fn thin_margin(&self) -> Option<(f64, f64)> {
        let newest = self.utilization_since(self.levels.newest()?);
        // Over two stretches, so that a busy route's ordinary wandering does not count.
        let present = self
            .levels
            .before_newest()
            .map_or(newest, |before| newest.min(newest.midpoint(self.utilization_since(before))));
        let edge = edge::utilization(&self.fit, self.timeout_seconds);
        let threshold = edge / (1.0 + PUSH) - self.slack();
        (present >= threshold || newest >= edge).then_some((edge, threshold))
    }

    /// A least-squares line through the four stretches.
    fn line(&self) -> Option<Trend> {
        let levels = self.levels.all().filter(|_| self.fallen_to.is_none())?;
        if !self.is_warned && levels[3].present < NEW_HIGH_FACTOR * self.baseline?.present {
            return None;
        }
        let [a, b, c, d] = levels.map(|level| self.utilization_at(level));
        let rise = (3.0 * (d - a) + (c - b)) / 10.0;
        let present = (a + b + c + d) / 4.0 + 2.0 * rise;

        let edge = match self.timeout_seconds {
            Some(_) => edge::utilization(&self.fit, self.timeout_seconds),
            None => edge::utilization(&self.fit, Some(ASSUMED_TIMEOUT_SERVICE_TIMES * self.fit.service_seconds()))
                .max(LOWEST_ASSUMED_EDGE),
        };
        let is_nearly_there = self.is_configured && d >= ANY_RISE_FROM_SHARE * edge;
        let is_gradual = self.is_warned || is_nearly_there || (b - a).min(c - b).min(d - c) >= GRADUAL_SHARE * rise;
        let rise_per_second = rise / seconds(self.tuning.paced(STRETCH));
        let seconds_left = (edge - present).max(0.0) / rise_per_second;
        let horizon_seconds =
            seconds(self.tuning.paced(HORIZON)) * if self.is_warned { STANDING_HORIZONS } else { 1.0 };
        let is_close = present >= TREND_FROM_SHARE * edge - self.slack() && seconds_left <= horizon_seconds;
        (rise > 0.0 && is_gradual && is_close).then_some(Trend {
            utilization: present,
            rise_per_second,
            edge,
            horizon_seconds,
        })
    }
}
