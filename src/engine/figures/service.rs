//! Service time, capacity and what follows from them.

use crate::engine::baseline::Load;
use crate::engine::believe::{Beliefs, Size};
use crate::model::{Estimate, Figure, Figures};
use crate::stats::queueing::Queue;

/// `own` is the route's part of the pool's calm load, `timed_scv` is Cs² by an application's own timer, and `seconds`
/// is how long the arrivals were counted for. The wait's formula holds only while the route `is_steady`.
pub fn add(
    beliefs: &Beliefs,
    own: Option<&Load>,
    timed_scv: Option<f64>,
    seconds: f64,
    is_steady: bool,
    figures: &mut Figures,
) {
    let pool = &beliefs.pool;
    figures.set(Figure::ClientTimeout, beliefs.client_timeout);
    figures.set(Figure::ClientAttempts, beliefs.client_attempts);
    if let Some(own) = own {
        let timed = own
            .service_seconds
            .map(|mean| Estimate::measured(mean).within((timed_scv.unwrap_or(1.0) / own.count).sqrt()));
        let inferred = || Some(Estimate::inferred(pool.fit?.service_seconds_of(own)?).within(pool.service_error()?));
        figures.set(Figure::ServiceTime, timed.or_else(inferred));
        let timed = timed_scv.map(|scv| Estimate::inferred(scv).within(own.scv_error(scv)));
        figures.set(Figure::ServiceScv, timed.or_else(|| pool.fit?.service_scv_of(own, pool.service_error()?)));
    }
    let workers = match (pool.total.size, pool.size_error) {
        (Some(Size::Workers(workers)), None) => Some(Estimate::configured(workers)),
        (Some(Size::Workers(workers)), Some(error)) => Some(Estimate::inferred(workers).within(error)),
        _ => pool.fit.zip(pool.service_error()).map(|(fit, error)| Estimate::inferred(fit.queue.workers).within(error)),
    };
    figures.set(Figure::Workers, workers);

    let Some(capacity) = pool.capacity() else { return };
    figures.set(Figure::CapacityRate, capacity.estimate());
    let arrival_rate = pool.total.arrival_rate;
    let arrival_error = (pool.total.calm.map_or(1.0, |load| load.arrival_scv) / (arrival_rate * seconds)).sqrt();
    let utilization = Estimate::inferred(arrival_rate / capacity.rate).within(capacity.error.hypot(arrival_error));
    figures.set(Figure::Utilization, utilization);

    if let (Some(fit), Some(workers), true) = (pool.fit, workers, is_steady && utilization.value < 1.0) {
        let wait =
            |utilization: f64| Queue { workers: workers.value, utilization, ..fit.queue }.waiting() / arrival_rate;
        let by_load = utilization.map(|utilization| wait(utilization.min(0.999)));
        figures.set(Figure::QueueWait, by_load);
    }
}
