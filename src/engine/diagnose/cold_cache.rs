//! A cold cache: misses overload the store, so their requests die before they can fill the cache again.
//!
//! Its twin is a slow store, behind which the cache only runs down as its entries expire. So the hits must have fallen
//! at the onset, or the store must be seen to work at full speed.

use super::case::Case;
use super::finding::{Finding, Support};
use super::jam;
use crate::engine::tuning::SETTLING_TIME;
use crate::engine::vitals::{CacheState, Pace};
use crate::model::Check;
use crate::model::evidence::{Clue, Loop, NoLoop};

/// A cache stays cold only if at least this share of its misses are lost. Otherwise it is filling.
const LOST_MISSES_SHARE: f64 = 0.5;

pub fn examine(case: &Case<'_>) -> Finding {
    if !case.has_queue() {
        return jam::without_a_queue(case).settled_by(Check::HitRatio);
    }
    let Some(CacheState { usual, now, cold_since }) = case.vitals.cache else {
        return Finding::new(Support::Remote).settled_by(Check::HitRatio);
    };
    let shares = now.miss_share().zip(usual.miss_share());
    let clue = shares.map(|(now, usual)| Clue::HitRatio { share: 1.0 - now, usual_share: 1.0 - usual });
    let Some((cold_since, miss_share)) = cold_since.zip(now.miss_share()) else {
        return Finding::new(if clue.is_some() { Support::RuledOut } else { Support::Remote }).given(clue);
    };
    if case.pace() == Some(Pace::Idle) {
        return Finding::needs(NoLoop::BackendWaits).given(clue);
    }
    let stays_cold = case.latest.both(|one| {
        (one.standing_queue || one.is_choked) && one.lost_share.max(one.queued_share) >= LOST_MISSES_SHARE * miss_share
    });
    if !stays_cold || !case.has_lasted(SETTLING_TIME) {
        return Finding::needs(NoLoop::TooSoon).given(clue).settled_by(Check::Wait);
    }
    let fell_at_onset = cold_since <= case.course.since + case.vitals.lag.max(case.window.tuning.paced(SETTLING_TIME));
    let is_shown = case.pace() == Some(Pace::FullSpeed) || (fell_at_onset && case.pace() != Some(Pace::Slack));
    Finding::holds(Loop::ColdCache { usual, now }, is_shown)
}
