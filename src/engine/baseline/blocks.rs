//! A route's usual rate, latency and errors.
//!
//! It is a summary of the last [`BLOCKS_KEPT`] calm blocks, counted and not dated: a storm of any length adds none
//! and expires none, while a harmless change of level replaces them within the hour. It is `None` until there are
//! [`MIN_BLOCKS`].

use std::collections::VecDeque;

use crate::engine::window::{Flow, LatencyJitter, Tick, Window, push_frugally};
use crate::model::Millis;
use crate::model::time::{floor_to, seconds};
use crate::stats::knee::Point;
use crate::stats::small::Small;
use crate::stats::{median, quantile};

const BLOCKS_KEPT: usize = 60;
/// Enough for a median to shrug off one odd block.
const MIN_BLOCKS: usize = 3;
/// Enough to see how much latency drifts at one load.
const MIN_KNEE_BLOCKS: usize = 6;
/// A block is learned this many intervals after its end, when a failure that began in it would have shown.
const SETTLE_INTERVALS: Millis = 3;

#[derive(Clone, Copy, Debug)]
struct Block {
    rate: f32,
    in_flight: f32,
    error_share: Small,
    abort_share: Small,
    latency_seconds: Small,
    relative_variance: Small,
    autocorrelation: Small,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    /// Successes per second: the lower quartile, the median, the best block, and the last few.
    pub low_rate: f64,
    pub rate: f64,
    pub peak_rate: f64,
    pub recent_rate: f64,
    /// Of the last few blocks, since streams that stay open pile up slowly.
    pub in_flight: f64,
    /// Of the last few blocks too.
    pub error_share: f64,
    pub abort_share: f64,
    pub latency_seconds: Option<f64>,
    /// Rate × latency.
    pub present: f64,
    /// See [`LatencyJitter::relative_variance`].
    pub relative_variance: Option<f64>,
    pub autocorrelation: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Blocks {
    blocks: VecDeque<Block>,
    learned_until: Millis,
    baseline: Option<Baseline>,
}

impl Blocks {
    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref()
    }

    pub fn learn(&mut self, Window { now, tuning, timeline, .. }: Window<'_>, jitter: Option<LatencyJitter>) {
        let end = floor_to(now - SETTLE_INTERVALS * tuning.interval(), tuning.block());
        if end <= self.learned_until {
            return;
        }
        self.learned_until = end;
        let ticks = timeline.since(end - tuning.block()).filter(|tick| tick.time <= end && tick.calm);
        let flow: Flow = ticks.map(Tick::flow).sum();
        if flow.seconds < seconds(tuning.block()) / 2.0 || flow.succeeded == 0.0 {
            return;
        }
        if self.blocks.len() == BLOCKS_KEPT {
            self.blocks.pop_front();
        }
        push_frugally(
            &mut self.blocks,
            Block {
                rate: flow.per_second(flow.succeeded) as f32,
                in_flight: flow.per_second(flow.in_flight_seconds) as f32,
                error_share: Small::new(flow.failed / flow.ended()),
                abort_share: Small::new(flow.abandoned / flow.ended()),
                latency_seconds: Small::new(flow.mean_latency_seconds()),
                relative_variance: Small::new(jitter.map(|jitter| jitter.relative_variance())),
                autocorrelation: Small::new(jitter.map(|jitter| jitter.autocorrelation)),
            },
        );
        self.baseline = self.summarize();
    }

    /// The blocks below this rate as one point, and the share by which their latency drifts from block to block.
    pub fn lighter_than(&self, rate: f64) -> Option<(Point, f64)> {
        let timed = self.blocks.iter().filter_map(|block| Some((f64::from(block.rate), block.latency_seconds.get()?)));
        let lighter: Vec<_> = timed.filter(|&(block_rate, _)| block_rate < rate).collect();
        let rate = median(lighter.iter().map(|(rate, _)| *rate)).filter(|_| lighter.len() >= MIN_KNEE_BLOCKS)?;
        let latency_seconds = median(lighter.iter().map(|(_, latency)| *latency))?;
        let drift = median(lighter.iter().map(|(_, latency)| (latency / latency_seconds).ln().abs()))?;
        Some((Point { rate, latency_seconds, error: 2.0 * drift / (lighter.len() as f64).sqrt() }, drift))
    }

    fn summarize(&self) -> Option<Baseline> {
        let recent = self.blocks.range(self.blocks.len().checked_sub(MIN_BLOCKS)?..);
        let rates = || self.blocks.iter().map(|block| f64::from(block.rate));
        Some(Baseline {
            low_rate: quantile(rates(), 0.25)?,
            rate: median(rates())?,
            peak_rate: quantile(rates(), 1.0)?,
            recent_rate: median(recent.clone().map(|block| block.rate.into()))?,
            error_share: median(recent.clone().filter_map(|block| block.error_share.get()))?,
            abort_share: median(self.blocks.iter().filter_map(|block| block.abort_share.get()))?,
            in_flight: median(recent.map(|block| block.in_flight.into()))?,
            latency_seconds: median(self.blocks.iter().filter_map(|block| block.latency_seconds.get())),
            present: median(
                self.blocks.iter().map(|block| f64::from(block.rate) * block.latency_seconds.get().unwrap_or(0.0)),
            )?,
            autocorrelation: median(self.blocks.iter().filter_map(|block| block.autocorrelation.get())),
            relative_variance: median(self.blocks.iter().filter_map(|block| block.relative_variance.get())),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixture::{Traffic, served};

    fn learn(blocks: &mut Blocks, traffic: &mut Traffic, minutes: usize, flow: Flow, is_calm: bool) -> Option<f64> {
        for _ in 0..4 * minutes {
            traffic.run(1, flow);
            if !is_calm {
                traffic.timeline.disturb_since(traffic.now - 1);
            }
            blocks.learn(traffic.window(), None);
        }
        blocks.baseline().map(|baseline| baseline.rate)
    }

    #[test]
    fn a_disturbance_of_any_length_changes_nothing_and_a_calm_hour_everything() {
        let (mut blocks, mut traffic) = (Blocks::default(), Traffic::default());
        assert_eq!(learn(&mut blocks, &mut traffic, 2, served(20.0, 0.05), true), None);
        assert_eq!(learn(&mut blocks, &mut traffic, 60, served(20.0, 0.05), true), Some(20.0));
        assert_eq!(learn(&mut blocks, &mut traffic, 300, served(80.0, 3.0), false), Some(20.0));
        assert_eq!(learn(&mut blocks, &mut traffic, 60, served(40.0, 0.05), true), Some(40.0));
    }
}
