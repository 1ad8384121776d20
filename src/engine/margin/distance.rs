//! How far a route is from the edge, in terms that people can act on.
//!
//! - Growth left: edge utilization over present utilization, less 1.
//! - The longest stall survived: by [`stall`], in what is left of the timeout after the usual latency.
//! - The load below which no storm lasts: capacity / (attempts × slowdown under backlog), after Huang et al.,
//!   "Metastable Failures in the Wild". It is an upper bound until that slowdown has been seen.

use super::approach::Signal;
use super::edge;
use crate::engine::believe::Beliefs;
use crate::engine::vitals::Watch;
use crate::model::evidence::{Distance, Fragility, Stall};
use crate::model::{Estimate, Figure, Figures, Learned, Lesson, Millis, State};
use crate::stats::stall;

/// The standard errors of the two models, as shares, against the simulator.
const EDGE_ERROR: f64 = 0.03;
const STALL_ERROR: f64 = 0.15;

/// What a route that is well would not survive.
pub fn fragilities(beliefs: &Beliefs, watch: &Watch, now: Millis) -> impl Iterator<Item = Fragility> {
    let (pool, supply) = (&beliefs.pool, watch.supply(now).ok());
    let replicas = watch.latest(now).and_then(|signals| signals.replicas).map(|replicas| replicas.ready);
    let all = supply.zip(pool.fit).map(|(supply, fit)| {
        let edge = edge::utilization(&fit, beliefs.client_timeout.map(|timeout| timeout.value));
        supply.fragilities(pool.total.arrival_rate, replicas.unwrap_or(supply.replicas), watch.usual_cache(), edge)
    });
    all.into_iter().flatten()
}

/// Adds the figures that can be known to those of the load, and returns them as evidence for a route that is well.
pub fn measure(
    beliefs: &Beliefs,
    learned: &Learned,
    state: State,
    warning: Option<&Signal>,
    figures: &mut Figures,
) -> Option<Distance> {
    let (fit, capacity) = beliefs.pool.fit.zip(beliefs.pool.capacity())?;
    let slowdown = learned.value(Lesson::BacklogSlowdown);
    let load_factor = beliefs.client_attempts.map(|attempts| attempts.value * slowdown.unwrap_or(1.0));
    let storm_free = load_factor.map(|factor| capacity.estimate().map(|capacity| capacity / factor).as_inferred());
    figures.set(Figure::StormFreeRate, storm_free);
    if !matches!(state, State::Healthy | State::NearSeparatrix) {
        return None;
    }

    let utilization = figures.get(Figure::Utilization)?;
    let edge = match warning {
        Some(signal) if let Some(edge) = signal.edge() => edge,
        // Something tips it before the size that is known does, so that size's room is not the route's.
        Some(signal) if !(signal.is_earlier() && capacity.is_configured()) => return None,
        _ => edge::utilization(&fit, beliefs.client_timeout.map(|timeout| timeout.value)),
    };
    let room = Estimate::inferred(edge / utilization.value).within(utilization.error().hypot(EDGE_ERROR));
    figures.set(Figure::Headroom, room.map(|factor| (factor - 1.0).max(0.0)));

    let stall = load_factor.and_then(|factor| match stall::longest_survived(utilization.value, factor) {
        None => Some(Stall::Never),
        Some(timeouts) => {
            let seconds = timeouts * (beliefs.client_timeout?.value - fit.load.latency_seconds).max(0.0);
            figures.set(Figure::SurvivableStall, Estimate::inferred(seconds).within(STALL_ERROR));
            Some(Stall::OverSeconds(seconds))
        }
    });
    Some(Distance {
        headroom: (room.value - 1.0).max(0.0),
        stall,
        storm_free_rate: storm_free.map(|rate| rate.value),
        was_backlog_slowdown_seen: slowdown.is_some(),
    })
}
