//! All that a route's calm periods have shown.

use super::blocks::{Baseline, Blocks};
use super::load::Load;
use crate::engine::window::{LatencyJitter, Plateau, ServiceTimer, Window};
use crate::model::Millis;
use crate::model::time::seconds;
use crate::stats::significance::MIN_COUNT;

/// Many clients have left by now. So where the gateway cannot see them leave, replies this slow may be a jam.
pub const LONG_WAIT_SECONDS: f64 = 5.0;

/// Waiting grows faster than load, so a queue that is fitted to two levels this far apart comes out too slow.
const MIXED_CHANGE: f64 = 0.15;

#[derive(Clone, Debug, Default)]
pub struct Calm {
    pub blocks: Blocks,
    /// While requests time out, latency is censored, so the last calm load stands.
    pub load: Option<Load>,
    /// When that load ended.
    pub until: Millis,
    /// The mean number of workers under that load, where they are configured.
    pub workers: Option<f64>,
    /// Whether the baseline is so slow that it may be of a failure, which the gateway cannot show.
    pub may_be_jammed: bool,
}

impl Calm {
    pub fn baseline(&self) -> Option<&Baseline> {
        self.blocks.baseline()
    }

    pub fn forget_baseline(&mut self) {
        self.blocks = Blocks::default();
    }

    /// Takes in the window's calm ticks.
    pub fn learn(
        &mut self,
        window: Window<'_>,
        jitter: Option<LatencyJitter>,
        arrival_scv: Option<f64>,
        service_timer: &ServiceTimer,
        is_failing: bool,
    ) {
        let Window { now, tuning, profile, timeline } = window;
        self.blocks.learn(window, jitter);
        let is_slow = self.baseline().and_then(|baseline| baseline.latency_seconds) >= Some(LONG_WAIT_SECONDS);
        self.may_be_jammed = is_slow && profile.hides_aborts && profile.settings.client_timeout_seconds.is_none();

        let changed = Some(Plateau::of(window, MIXED_CHANGE)).filter(|one| one.earlier_rate.is_some() && !is_failing);
        let (flow, least_length) = match changed {
            Some(plateau) => (plateau.flow, tuning.warm_up() / 4),
            None => (timeline.calm_flow(tuning.window, now), tuning.warm_up() / 2),
        };
        let is_enough = flow.seconds >= seconds(least_length) && flow.timed >= MIN_COUNT && flow.work_rate() > 0.0;
        let Some(latency_seconds) = flow.mean_latency_seconds().filter(|_| is_enough) else { return };
        let before_failure = self.load.filter(|_| is_failing);
        self.load = Some(Load {
            rate: flow.work_rate(),
            count: flow.timed,
            latency_seconds,
            latency_error: jitter
                .map(|jitter| jitter.error_of_mean(&flow))
                .or(before_failure.map(|load| load.latency_error))
                .unwrap_or_else(|| timeline.error_by_count(&flow)),
            latency_variance: timeline.histograms.scv().map(|scv| scv * latency_seconds.powi(2)),
            // Retries are not the bursts that the calm queue met.
            arrival_scv: before_failure.map(|load| load.arrival_scv).or(arrival_scv).unwrap_or(1.0),
            service_seconds: service_timer.calm_mean_seconds(timeline, tuning),
        });
        self.workers = timeline.calm_workers(changed.map_or(tuning.window, |_| (1e3 * flow.seconds) as Millis));
        self.until = timeline.ticks.iter().rfind(|tick| tick.calm).map_or(self.until, |tick| tick.time);
    }
}
