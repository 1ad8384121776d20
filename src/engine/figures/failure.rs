//! What only a failure shows, and the limit that would end it.

use super::traffic::rate;
use crate::engine::diagnose::Case;
use crate::engine::remedy::Limit;
use crate::engine::symptoms::DEMAND_ERROR;
use crate::engine::window::Split;
use crate::model::{Estimate, Figure, Figures};

pub fn add(case: &Case<'_>, figures: &mut Figures) {
    let (recent, flow) = (case.recent(), case.recent().flow);
    let estimate = |factor: f64| {
        let error = DEMAND_ERROR.hypot((factor / flow.attempts).sqrt());
        Estimate::inferred(factor).within(error).map(|factor| factor.max(1.0))
    };
    // Counts give it more surely where clients make one attempt, or have nothing to retry.
    figures.set(Figure::Amplification, figures.get(Figure::Amplification).or(case.amplification().map(estimate)));
    if let (Some(goodput), Some(baseline), true) = (recent.goodput_rate, case.baseline, recent.standing_queue) {
        let goodput = rate(goodput * flow.seconds, flow.seconds, 1.0);
        figures.set(Figure::CapacityDrop, goodput.map(|goodput| (1.0 - goodput / baseline.peak_rate).max(0.0)));
    }
}

pub fn add_limit(limit: &Limit, attempt_rate: f64, split: &Split, figures: &mut Figures) {
    let each = |rate| split.limit_per_instance(rate, limit.attempt_rate);
    figures.set(Figure::AdmitRatio, limit.admit_rate.map(|rate| (rate / attempt_rate).min(1.0)));
    figures.set(Figure::AdmitRate, limit.admit_rate);
    figures.set(Figure::AdmitRatePerInstance, limit.admit_rate.map(each));
    figures.set(Figure::Hold, limit.hold_seconds);
}
