//! The stretches of a window that a verdict rests on, each with its symptoms.

use super::losses::Symptoms;
use super::yardstick::{FAILING_SHARE, Yardstick};
use crate::engine::window::{LatencyJitter, Plateau, Variability, Window};
use crate::model::recovery::Pulse;
use crate::model::time::seconds;
use crate::model::{Millis, Span};
use crate::stats::significance::MIN_COUNT;

/// Two spells may be two blips. This many in a window are a pattern.
const MIN_BURSTS: usize = 3;
/// This many timeouts in an interval may be slow requests, and no queue.
const STRAYS: f64 = 2.0;
/// Rates follow a change of this share.
const FOLLOWED_CHANGE: f64 = 0.03;

/// The last two intervals.
#[derive(Clone, Copy, Debug)]
pub struct Latest {
    pub start: Millis,
    /// Newest first.
    pub intervals: [Symptoms; 2],
    /// Both together.
    pub recent: Symptoms,
}

impl Latest {
    /// `None` if the window holds too little for two.
    pub fn read(yardstick: &Yardstick<'_>) -> Option<Self> {
        let Window { now, tuning, timeline, .. } = yardstick.window;
        let [newest, before] = timeline.last_two_intervals(now, tuning)?;
        Some(Self {
            start: before.span.start,
            intervals: [newest.flow, before.flow].map(|flow| Symptoms::read(flow, yardstick)),
            recent: Symptoms::read(newest.flow.then(&before.flow), yardstick),
        })
    }

    pub fn pulse(&self, yardstick: &Yardstick<'_>) -> Pulse {
        let (Window { now, timeline, .. }, newest) = (yardstick.window, &self.intervals[0]);
        let Symptoms { flow, goodput_rate, lost_share, queued_share, .. } = *newest;
        // A tick holds the scrapes that ended in its step, each of which began a scrape before.
        let start = now - (1e3 * flow.seconds) as Millis - timeline.scrape_interval;
        let admitted = flow.ended() - flow.failed;
        Pulse {
            span: Span::new(start, now),
            seconds: flow.seconds,
            admitted_rate: flow.work_rate(),
            goodput_rate: goodput_rate.unwrap_or(0.0),
            lost_share,
            // Under a deep limit, those that wait in vain are few beside the usual load.
            is_jammed: newest.standing_queue || queued_share * flow.ended() > (FAILING_SHARE * admitted).max(STRAYS),
            latency_seconds: flow.mean_latency_seconds(),
            usual_rate: yardstick.baseline.map(|usual| usual.recent_rate),
            usual_latency_seconds: yardstick.usual_latency_seconds(),
        }
    }

    pub fn both(&self, holds: impl Fn(&Symptoms) -> bool) -> bool {
        self.intervals.iter().all(holds)
    }

    /// A quiet route needs the whole window to show that its losses are no bad luck.
    pub fn is_failing(&self, yardstick: &Yardstick<'_>) -> bool {
        let over_window = || Symptoms::read(yardstick.window.flow(), yardstick).is_surely_failing();
        self.both(Symptoms::is_failing) && (self.recent.is_surely_failing() || over_window())
    }

    /// Whether a queue stands and no goodput is seen, even if no loss is either.
    pub fn is_stuck(&self) -> bool {
        self.both(|one| one.standing_queue && one.goodput_rate.is_none_or(|goodput| goodput == 0.0))
    }
}

/// All that a route's own traffic shows at one step.
#[derive(Clone, Debug)]
pub struct Reading {
    pub latest: Latest,
    /// The stretch that figures describe: the window back to the last change of level, or else the last two intervals.
    pub shown: Symptoms,
    /// By how many attempts per second it rose at that change, or fell.
    pub rate_change: f64,
    /// The window, if the route is failing in bursts.
    pub bursts: Option<Symptoms>,
    pub variability: Variability,
    pub jitter: Option<LatencyJitter>,
}

impl Reading {
    /// An incident `is_past_failing` once it is a loop or a recovery, whose evidence is of the last two intervals.
    pub fn new(
        latest: Latest,
        variability: Variability,
        jitter: Option<LatencyJitter>,
        is_in_incident: bool,
        is_past_failing: bool,
        yardstick: &Yardstick<'_>,
    ) -> Self {
        let bursts = failing_in_bursts(yardstick).filter(|_| !latest.both(Symptoms::is_failing));
        let Plateau { flow, earlier_rate } = Plateau::of(yardstick.window, FOLLOWED_CHANGE);
        let is_enough = flow.seconds > seconds(2 * yardstick.window.tuning.interval()) && flow.attempts >= MIN_COUNT;
        let settled = || (is_enough && !is_in_incident).then(|| Symptoms::read(flow, yardstick));
        let shown = bursts.filter(|_| !is_past_failing).or_else(settled).unwrap_or(latest.recent);
        let rate_change = earlier_rate.map_or(0.0, |earlier| flow.attempt_rate() - earlier);
        Self { latest, shown, rate_change, bursts, variability, jitter }
    }
}

/// The window, if it has lost enough in several separate spells, as behind a crash loop.
pub fn failing_in_bursts(yardstick: &Yardstick<'_>) -> Option<Symptoms> {
    let window = yardstick.window;
    let has_spells = window.timeline.failing_spells_since(window.start()) >= MIN_BURSTS;
    has_spells.then(|| Symptoms::read(window.flow(), yardstick)).filter(Symptoms::is_surely_failing)
}
