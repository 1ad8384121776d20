//! One limit for every gateway instance, such that together they let in a given rate.
//!
//! An instance lets in the lesser of the limit and what it is offered. With even shares the limit is the rate over
//! their number. What the quiet instances leave unused goes to the busy ones.

use super::current::Window;
use super::requests::Requests;
use crate::model::Millis;
use crate::model::time::MINUTE;

/// Shares are taken over this long, so that they follow a rollout.
const SHARE_WINDOW: Millis = MINUTE;

/// The shares of a route's traffic, smallest first. Instances with none are left out.
#[derive(Clone, Debug)]
pub struct Split(Vec<f64>);

impl Split {
    /// A log's traffic is observed as one instance's, and only its single `requests` tell them apart.
    pub fn of_route(window: Window<'_>, requests: Option<&Requests>) -> Self {
        let details = requests.map(|requests| requests.since(window.ago(SHARE_WINDOW)));
        match details.filter(|details| !details.instances.is_empty()) {
            Some(details) => Self::of(details.instances.iter().map(|(_, detail)| detail.gaps.count())),
            None => Self::of(window.timeline.instance_rates(window.ago(SHARE_WINDOW))),
        }
    }

    pub fn of(rates: impl Iterator<Item = f64>) -> Self {
        let mut shares: Vec<f64> = rates.filter(|&rate| rate > 0.0).collect();
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
        shares.sort_by(f64::total_cmp);
        Self(shares)
    }

    /// Under a limit that is above what is offered, the split is the one that would hold once it is reached.
    pub fn limit_per_instance(&self, admit_rate: f64, offered_rate: f64) -> f64 {
        let (offered_rate, mut left) = (offered_rate.max(admit_rate), admit_rate);
        for (share, busier) in self.0.iter().zip((0..self.0.len()).rev()) {
            let even = left / (busier + 1) as f64;
            if share * offered_rate >= even || busier == 0 {
                return even;
            }
            left -= share * offered_rate;
        }
        admit_rate
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn idle_instances_take_none_of_the_limit() {
        let each = |rates: [f64; 4]| Split::of(rates.into_iter()).limit_per_instance(80.0, 400.0);
        assert_eq!([each([400.0, 0.0, 0.0, 0.0]), each([100.0; 4]), each([376.0, 8.0, 8.0, 8.0])], [80.0, 20.0, 56.0]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_instances_together_let_in_the_rate(rates in prop::collection::vec(0.01..100.0_f64, 1..9), ratio in 0.01..1.0_f64) {
            let offered: f64 = rates.iter().sum();
            let each = Split::of(rates.iter().copied()).limit_per_instance(ratio * offered, offered);
            let admitted: f64 = rates.iter().map(|rate| each.min(*rate)).sum();
            prop_assert!((admitted / (ratio * offered) - 1.0).abs() < 1e-9);
        }
    }
}
