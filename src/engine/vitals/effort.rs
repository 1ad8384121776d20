//! Whether a backend with a queue before it is working on that queue, or waiting for something else.
//!
//! A full pool says it best: `hold time = connections in use / releases a second`, against the usual. Otherwise CPU
//! does, as a backend with a queue has at least its usual work to do. CPU near its usual level says nothing, since
//! most of it may be what the runtime burns when idle.

use super::means::Means;
use crate::model::evidence::Clue;

/// A gauge of a pool with a queue before it reads full, but for a reading or two between uses.
const FULL_SHARE: f64 = 0.8;
/// Throttling in this share of periods stretches every request, and with it the time that it holds a connection.
const THROTTLED_SHARE: f64 = 0.25;
/// A store at its limit takes a little longer for each query. One that takes several times as long is not well.
const FULL_SPEED_HOLDS: f64 = 1.3;
const STALLED_HOLDS: f64 = 4.0;
/// CPU as a share of the usual. Idle use keeps a hung backend well above zero.
const IDLE_SHARE: f64 = 0.6;
const SLACK_SHARE: f64 = 0.85;
const BUSY_SHARE: f64 = 1.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It waits for something.
    Idle,
    /// It does less than usual, but not plainly so.
    Slack,
    /// It burns more CPU than usual, on more requests or on dearer ones.
    Busy,
    /// Its pool is full, and each use takes about as long as ever.
    FullSpeed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    pub pace: Pace,
    pub clue: Clue,
}

impl Effort {
    /// While hits go on, they keep the CPU up even if the store behind the cache has hung.
    pub fn of(usual: &Means, now: &Means, do_hits_go_on: bool) -> Option<Self> {
        let by_cpu = Self::by_cpu(usual, now, do_hits_go_on);
        let is_short_of_cpu =
            now.cpu_fullness.get() >= Some(FULL_SHARE) || now.throttled_share.get() >= Some(THROTTLED_SHARE);
        by_cpu.filter(|cpu| cpu.pace == Pace::Busy && is_short_of_cpu).or_else(|| Self::by_pool(usual, now)).or(by_cpu)
    }

    fn by_pool(usual: &Means, now: &Means) -> Option<Self> {
        now.pool_fullness.get().filter(|&share| share >= FULL_SHARE)?;
        let usual_seconds = Some(usual.pool_used.get()? / usual.release_rate.get()?).filter(|hold| hold.is_normal())?;
        let seconds = now.pool_in_use.get()? / now.release_rate.get()?;
        let pace = match seconds / usual_seconds {
            ..=FULL_SPEED_HOLDS => Pace::FullSpeed,
            STALLED_HOLDS.. => Pace::Idle,
            _ => Pace::Slack,
        };
        Some(Self { pace, clue: Clue::PoolHeld { seconds: seconds.is_finite().then_some(seconds), usual_seconds } })
    }

    fn by_cpu(usual: &Means, now: &Means, do_hits_go_on: bool) -> Option<Self> {
        let (cores, usual_cores) = (now.cores.get()?, usual.cores.get().filter(|&cores| cores > 0.0)?);
        let pace = match cores / usual_cores {
            ..IDLE_SHARE => Pace::Idle,
            ..SLACK_SHARE if do_hits_go_on => Pace::Idle,
            ..SLACK_SHARE => Pace::Slack,
            BUSY_SHARE.. => Pace::Busy,
            _ => return None,
        };
        Some(Self { pace, clue: Clue::Cpu { cores, usual_cores } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Bottleneck, Resource, Signals, Span};

    /// With a CPU limit of 2 cores, and a pool of 10 whose gauge reads `in_use`.
    fn means(cores: f64, in_use: f64, release_rate: f64) -> Means {
        let cpu = Resource { allowed: Some(2.0), ..Resource::new(Bottleneck::Cpu, "app".into(), 1.0, cores) };
        let timed = if release_rate > 0.0 { in_use } else { 0.0 };
        let pool = Resource {
            allowed: Some(10.0),
            in_use: Some(in_use),
            release_rate: Some(release_rate),
            ..Resource::new(Bottleneck::ConnectionPool, "main".into(), 1.0, timed)
        };
        Means::of([Signals { span: Span::new(0, 15_000), resources: vec![cpu, pool], ..Signals::default() }].iter())
    }

    fn pace(cores: f64, in_use: f64, release_rate: f64) -> Option<Pace> {
        Effort::of(&means(0.5, 4.0, 40.0), &means(cores, in_use, release_rate), false).map(|effort| effort.pace)
    }

    #[test]
    fn a_full_pool_speaks_before_cpu_unless_cpu_has_run_out() {
        assert_eq!(pace(0.2, 10.0, 95.0), Some(Pace::FullSpeed));
        assert_eq!(pace(0.7, 10.0, 10.0), Some(Pace::Idle));
        assert_eq!(pace(0.7, 10.0, 0.0), Some(Pace::Idle));
        assert_eq!(pace(1.9, 10.0, 10.0), Some(Pace::Busy));
    }

    #[test]
    fn cpu_near_its_usual_level_says_nothing() {
        let paces = [0.1, 0.4, 0.5, 0.8].map(|cores| pace(cores, 4.0, 40.0));
        assert_eq!(paces, [Some(Pace::Idle), Some(Pace::Slack), None, Some(Pace::Busy)]);
    }
}
