//! The rungs from a limit back to full load. The daemon's advice and `recover` climb the same ones.

/// Each rung lets in this many times more. After a relapse, or once latency rises, they are closer.
pub const GROWTH: f64 = 1.4;
pub const CAREFUL_GROWTH: f64 = 1.12;
/// Goodput at this share of the earlier load is all of it, as closely as that is known.
const MET_SHARE: f64 = 0.9;
/// A limit this far above the demand refuses only bursts, and the retries of those that it refused.
const CLEAR_OF_DEMAND: f64 = 1.25;

pub fn is_demand_met(goodput_rate: f64, demand_rate: f64) -> bool {
    goodput_rate >= MET_SHARE * demand_rate
}

pub fn is_clear_of(limit: f64, demand_rate: f64) -> bool {
    limit >= CLEAR_OF_DEMAND * demand_rate
}

/// The limits after `rate` if nothing goes wrong. The last is clear of the demand, and after it the limit is lifted.
pub fn rungs(rate: f64, demand_rate: f64, growth: f64) -> impl Iterator<Item = f64> {
    /// Thirtyfold even in careful ones.
    const MOST: usize = 30;
    let next = move |&rate: &f64| {
        (rate > 0.0 && !is_clear_of(rate, demand_rate)).then(|| (growth * rate).min(CLEAR_OF_DEMAND * demand_rate))
    };
    std::iter::successors(Some(rate), next).skip(1).take(MOST)
}
