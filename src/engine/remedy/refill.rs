//! The advised steps from a limit back to full load. There are none without a known demand.

use super::ladder;
use crate::engine::diagnose::Case;
use crate::engine::tuning::SETTLING_TIME;
use crate::engine::window::Split;
use crate::model::time::seconds;
use crate::model::{RefillStep, rounded};

/// No step is advised beyond this share of the capacity.
const REFILL_CAPACITY_SHARE: f64 = 0.85;

pub fn steps(case: &Case<'_>, admitted_rate: f64, split: &Split) -> Vec<RefillStep> {
    let Some(demand) = case.course.demand_rate else { return Vec::new() };
    let own_share = (demand / case.pressure.demand_rate).min(1.0);
    let ceiling = case.capacity.map_or(f64::MAX, |capacity| REFILL_CAPACITY_SHARE * capacity.least_rate() * own_share);
    let step = |rate: f64| {
        let admit_rate = rounded(rate)?;
        let admit_rate_per_instance = rounded(split.limit_per_instance(admit_rate, demand))?;
        Some(RefillStep {
            admit_rate,
            admit_rate_per_instance,
            hold_seconds: seconds(case.window.tuning.paced(SETTLING_TIME)),
        })
    };
    let growth = if case.is_cache_cold() { ladder::CAREFUL_GROWTH } else { ladder::GROWTH };
    let mut rates: Vec<f64> = ladder::rungs(admitted_rate, demand, growth).map(|rate| rate.min(ceiling)).collect();
    rates.dedup();
    rates.into_iter().filter(|&rate| rate > admitted_rate).filter_map(step).collect()
}
