//! The size, timeout and attempts that a step goes by.

use super::capacity::guess_rate;
use super::fit::Size;
use super::pool::{Limits, Pool};
use super::size::TOO_STEADY_IF_LEARNED;
use super::{clients, size};
use crate::engine::baseline::Baseline;
use crate::engine::symptoms::{Course, Reading, unseen_outcomes};
use crate::engine::window::Window;
use crate::model::evidence::Doubt;
use crate::model::{Estimate, Finding, Learned, Lesson, Millis, RouteProfile};

pub struct Beliefs {
    pub pool: Pool,
    pub client_timeout: Option<Estimate>,
    pub client_attempts: Option<Estimate>,
    /// The settings that are set aside or cannot be used, and why.
    pub doubts: Vec<Doubt>,
}

/// What one step's beliefs leave for the next, whose symptoms are read before its own beliefs are known.
#[derive(Clone, Debug, Default)]
pub struct Held {
    capacity_rate: Option<f64>,
    doubts_timeout: bool,
    /// When the configured size was last contradicted, what it was, and how.
    size_doubt: Option<(Millis, Option<Size>, Doubt)>,
}

impl Held {
    pub fn timeout_seconds(&self, profile: &RouteProfile) -> Option<f64> {
        profile.settings.client_timeout_seconds.filter(|_| !self.doubts_timeout)
    }

    pub fn most_rate(&self, baseline: Option<&Baseline>) -> Option<f64> {
        self.capacity_rate.or(baseline.map(|baseline| guess_rate(baseline.peak_rate)))
    }

    /// `configured` is the route's pool as its settings have it, and `course` that of its failure, if any.
    pub fn weigh(
        &mut self,
        window: Window<'_>,
        reading: &Reading,
        configured: &Pool,
        learned: &Learned,
        limits: Option<Limits>,
        course: Option<&Course>,
    ) -> Beliefs {
        let (profile, settings) = (window.profile, &window.profile.settings);
        let size_doubt = self.doubt_size(window, reading, configured, learned);
        let pool = match (configured.total.size.filter(|_| size_doubt.is_none()), learned[Lesson::Workers]) {
            (Some(_), _) => *configured,
            (None, workers) => {
                let limits = limits.filter(|_| !configured.total.is_partial);
                let comes_first = |shown: &Pool| {
                    limits.is_none_or(|limits| shown.capacity().is_some_and(|own| own.most_rate() < limits.rate))
                };
                (workers.filter(|_| !configured.total.is_shared).map(|workers| configured.with_learned(workers)))
                    .filter(|shown| shown.steadiness(reading.jitter) < TOO_STEADY_IF_LEARNED && comes_first(shown))
                    .or_else(|| Some(configured.with_limits(limits?)))
                    .unwrap_or_else(|| configured.without_size())
            }
        };
        // Where aborts are hidden, what expires does so at some other timeout than the clients'.
        let shown_timeout = learned.value(Lesson::ClientTimeout).filter(|_| !profile.hides_aborts);
        let timeout_doubt = settings.client_timeout_seconds.and_then(|timeout| match (shown_timeout, course) {
            (Some(shown), _) => clients::other_timeout(timeout, shown),
            (None, None) => clients::unheeded_timeout(timeout, &reading.shown, &pool, profile.hides_aborts),
            (None, Some(_)) => None,
        });
        self.capacity_rate = pool.capacity().map(|capacity| capacity.rate);
        self.doubts_timeout = timeout_doubt.is_some();

        let best = |configured: Option<f64>, lesson: Lesson| {
            configured.map(Estimate::configured).or(learned[lesson].map(Finding::estimate))
        };
        let doubts = [
            timeout_doubt,
            size_doubt,
            size::missing_workers(window),
            course.and_then(|course| clients::too_many_attempts(profile, &reading.latest.recent, course)),
            size::goodput_over_capacity(&reading.shown, &pool),
            unseen_outcomes(reading.shown.flow.unknown_share()),
        ];
        Beliefs {
            pool,
            client_timeout: best(self.timeout_seconds(profile), Lesson::ClientTimeout),
            client_attempts: best(settings.client_attempts, Lesson::ClientAttempts),
            doubts: doubts.into_iter().flatten().collect(),
        }
    }

    /// Proof against a size comes and goes with the noise in latency, but the size stays wrong until it is changed.
    fn doubt_size(&mut self, window: Window<'_>, reading: &Reading, pool: &Pool, learned: &Learned) -> Option<Doubt> {
        if pool.total.is_partial {
            return Some(Doubt::PoolIncomplete);
        }
        let still_stands = |&(time, size, _): &(_, _, _)| {
            window.now - time <= window.tuning.variability_window && size == pool.total.size
        };
        let new = size::contradiction(window, reading, pool, learned).map(|doubt| (window.now, pool.total.size, doubt));
        self.size_doubt = new.or(self.size_doubt.filter(still_stands));
        self.size_doubt.map(|(.., doubt)| doubt)
    }
}
