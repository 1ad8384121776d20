//! The steps from a limit back to full load. They grow by equal factors, and there are none without a known demand.

use crate::engine::diagnose::Case;
use crate::engine::tuning::SETTLING_TIME;
use crate::engine::window::Split;
use crate::model::time::seconds;
use crate::model::{RefillStep, rounded};

/// Each step lets in at most this many times more, and is held until a relapse would have shown.
const REFILL_GROWTH: f64 = 1.3;
const MAX_REFILL_STEPS: usize = 12;
/// The last step is this far above fresh demand, so that the limit stops refusing, but within this share of capacity.
const REFILL_OVER_DEMAND: f64 = 1.15;
const REFILL_CAPACITY_SHARE: f64 = 0.85;

pub fn steps(case: &Case<'_>, admitted_rate: f64, split: &Split) -> Vec<RefillStep> {
    let Some(demand) = case.course.demand_rate else { return Vec::new() };
    let own_share = (demand / case.pressure.demand_rate).min(1.0);
    let ceiling = case.capacity.map_or(f64::MAX, |capacity| REFILL_CAPACITY_SHARE * capacity.least_rate() * own_share);
    let last = (REFILL_OVER_DEMAND * demand).min(ceiling);
    let steps = ((last / admitted_rate).ln() / REFILL_GROWTH.ln()).ceil().clamp(0.0, MAX_REFILL_STEPS as f64);
    let step = |index: usize| {
        let admit_rate = rounded(admitted_rate * (last / admitted_rate).powf(index as f64 / steps))?;
        let admit_rate_per_instance = rounded(split.limit_per_instance(admit_rate, demand))?;
        Some(RefillStep {
            admit_rate,
            admit_rate_per_instance,
            hold_seconds: seconds(case.window.tuning.paced(SETTLING_TIME)),
        })
    };
    (1..=steps as usize).filter_map(step).collect()
}
