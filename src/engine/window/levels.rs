//! The last ten minutes of calm traffic in four stretches, from which trends are read.

use super::current::Window;
use super::timeline::Tick;
use crate::model::Millis;
use crate::model::time::{SECOND, seconds};
use crate::stats::trimmed_mean;

/// A step shows between at most two pairs of four stretches, so the third pair tells it from a trend.
pub const STRETCH: Millis = 150 * SECOND;
/// Each leaves out its fullest and emptiest tick, so that one burst makes no trend.
const TRIMMED_SHARE: f64 = 0.1;

/// One stretch. A pool's is the sum of its routes'.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub rate: f64,
    /// Rate × latency.
    pub present: f64,
    /// 0 where they are not configured.
    pub workers: f64,
}

/// Oldest first. A stretch that was not calm for half its length is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Levels([Option<Level>; 4]);

impl Levels {
    pub fn of(Window { now, timeline, tuning, .. }: Window<'_>) -> Self {
        let stretch = tuning.paced(STRETCH);
        let mut present = Vec::with_capacity((stretch / tuning.step) as usize + 1);
        Self([4, 3, 2, 1].map(|back| {
            let start = now - back * stretch;
            let (mut length, mut work, mut worker_seconds) = (0.0, 0.0, 0.0);
            present.clear();
            let ticks = timeline.since(start).take_while(|tick| tick.time <= start + stretch);
            for flow in ticks.filter(|tick| tick.calm).map(Tick::flow) {
                length += flow.seconds;
                work += flow.attempts - flow.failed;
                worker_seconds += flow.worker_seconds;
                present.extend(flow.mean_latency_seconds().map(|latency| flow.work_rate() * latency));
            }
            let present = trimmed_mean(&mut present, TRIMMED_SHARE).filter(|_| length >= seconds(stretch) / 2.0)?;
            Some(Level { rate: f64::max(work, 0.0) / length, present, workers: worker_seconds / length })
        }))
    }

    pub fn plus(self, other: Levels) -> Self {
        let add = |a: Level, b: Level| Level {
            rate: a.rate + b.rate,
            present: a.present + b.present,
            workers: a.workers.max(b.workers),
        };
        Self(std::array::from_fn(|index| self.0[index].into_iter().chain(other.0[index]).reduce(add)))
    }

    pub fn newest(&self) -> Option<Level> {
        self.0[3]
    }

    pub fn before_newest(&self) -> Option<Level> {
        self.0[2]
    }

    pub fn all(&self) -> Option<[Level; 4]> {
        Some([self.0[0]?, self.0[1]?, self.0[2]?, self.0[3]?])
    }
}
