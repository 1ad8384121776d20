//! Whether the data bears a configured size out.

use super::capacity::OVER_CAPACITY;
use super::pool::Pool;
use crate::engine::symptoms::{Reading, Symptoms};
use crate::engine::window::Window;
use crate::model::evidence::Doubt;
use crate::model::{Learned, Lesson, Workers};
use crate::stats::significance::BEYOND_DOUBT_Z;

/// Latency this many times steadier than a queue allows shows that the queue is not there.
const TOO_STEADY: f64 = 10.0;
/// A learned size is let go sooner, since an autoscaler may have changed it.
pub const TOO_STEADY_IF_LEARNED: f64 = 4.0;
/// A setting this many times off what the route has shown is wrong.
pub const DISAGREEMENT: f64 = 1.5;

pub fn contradiction(window: Window<'_>, reading: &Reading, pool: &Pool, learned: &Learned) -> Option<Doubt> {
    let fit = pool.fit?;
    // Too few workers make service look like waiting, and the route look full. But a limit smooths arrivals, and a
    // failure leaves too few scrapes for a variance, so only a calm window is proof.
    let steadiness = fit.steadiness(reading.jitter);
    if steadiness >= TOO_STEADY && window.timeline.is_calm_since(window.start()) {
        return Some(Doubt::SizeTooSmall { present: fit.load.present(), steadiness, most_steadiness: TOO_STEADY });
    }
    // A size that follows autoscaling is newer than anything learned.
    let is_fixed = matches!(window.profile.settings.workers, None | Some(Workers::Fixed(_)));
    let shown = learned[Lesson::Workers].filter(|_| is_fixed)?.estimate();
    let (workers, most_workers) = (fit.queue.workers, DISAGREEMENT * shown.interval?[1]);
    (workers > most_workers).then_some(Doubt::SizeTooLarge { workers, shown_workers: shown.value, most_workers })
}

pub fn missing_workers(Window { profile, timeline, .. }: Window<'_>) -> Option<Doubt> {
    let has_none = profile.settings.capacity_rate.is_none() && timeline.ticks.back()?.flow().worker_seconds == 0.0;
    let workers = profile.settings.workers.as_ref().filter(|_| has_none)?;
    Some(Doubt::WorkersUnknown { is_query: matches!(workers, Workers::Query(_)) })
}

/// Either may be the wrong one, so neither is set aside.
pub fn goodput_over_capacity(shown: &Symptoms, pool: &Pool) -> Option<Doubt> {
    let capacity_rate = pool.capacity().filter(|capacity| capacity.is_configured())?.rate;
    let (goodput_rate, most_rate) = (shown.goodput_rate?, OVER_CAPACITY * capacity_rate);
    let is_over = goodput_rate - BEYOND_DOUBT_Z * (goodput_rate / shown.flow.seconds).sqrt() > most_rate;
    (is_over && !shown.is_too_good).then_some(Doubt::GoodputOverCapacity { goodput_rate, capacity_rate, most_rate })
}
