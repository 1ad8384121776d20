//! A queue with c workers, and what its latency reveals about it.
//!
//! The mean wait is Allen and Cunneen's: `W = C(c, ρ) · S / (c (1 − ρ)) · (Ca² + Cs²) / 2`, where `C` is Erlang's
//! probability of waiting. It is exact for M/M/c and M/G/1. It assumes one first-come-first-served queue in a steady
//! state, so it is void at ρ ≥ 1 and once retries tie arrivals to the queue.
//!
//! Everything is in requests, not seconds: by Little's law, rate × latency is the number of requests present. That
//! number fixes ρ for a given c, which is how a latency is split into service and waiting.

use statrs::function::gamma::{checked_gamma_ur, ln_gamma};

use super::root::{root, root_near};

/// The standard error of the modelled wait, as a share of it.
pub const WAIT_MODEL_ERROR: f64 = 0.15;

/// The formulas have a pole at 1.
const HIGHEST_UTILIZATION: f64 = 0.9999;
/// Up to here the recurrence is the faster way.
const MOST_COUNTED_WORKERS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    /// At least 1, and not always whole: an average over an autoscaler's changes is not.
    pub workers: f64,
    pub utilization: f64,
    /// (Ca² + Cs²) / 2: 1 for Poisson arrivals and exponential service.
    pub variability: f64,
}

impl Queue {
    /// The queue with these workers that holds `present` requests on average.
    pub fn with_workers(workers: f64, present: f64, variability: f64) -> Self {
        let at = |utilization| Self { workers, utilization, variability };
        // Most queues hold hardly more than are being served.
        let highest = (present / workers).min(HIGHEST_UTILIZATION);
        at(root_near(highest, workers, [0.0, highest], |utilization| at(utilization).present() - present))
    }

    /// The queue at this utilization that holds `present` requests on average.
    pub fn with_utilization(utilization: f64, present: f64, variability: f64) -> Self {
        let at = |workers| Self { workers, utilization, variability };
        let most = (present / utilization).max(1.0);
        at(root_near(most, utilization, [1.0, most], |workers| at(workers).present() - present))
    }

    /// The queue that holds `present` requests on average and whose [`Self::swing`] is the one given.
    pub fn with_swing(swing: f64, present: f64, variability: f64) -> Self {
        let at = |utilization| Self::with_utilization(utilization, present, variability);
        let one_worker = Self::with_workers(1.0, present, variability);
        at(root(0.0, one_worker.utilization, |utilization| at(utilization).swing() - swing))
    }

    /// Erlang's C: by his recurrence for a few whole workers, and otherwise through the incomplete gamma function.
    pub fn wait_probability(&self) -> f64 {
        let (workers, busy) = (self.workers, self.busy());
        if self.utilization >= 1.0 {
            return 1.0;
        }
        let whole = (workers + 0.5) as u32;
        let blocking = if whole <= MOST_COUNTED_WORKERS && (workers - f64::from(whole)).abs() < 1e-6 && busy > 0.0 {
            let per_busy = busy.recip();
            (1..=whole).fold(1.0, |inverse: f64, worker| 1.0 + inverse * (f64::from(worker) * per_busy)).recip()
        } else {
            let Ok(at_most_workers) = checked_gamma_ur(workers + 1.0, busy) else { return 0.0 };
            (workers * busy.ln() - busy - ln_gamma(workers + 1.0)).exp() / at_most_workers
        };
        blocking / (1.0 - self.utilization * (1.0 - blocking))
    }

    pub fn busy(&self) -> f64 {
        self.workers * self.utilization
    }

    /// Mean number of requests waiting. Divide by the arrival rate for the mean wait.
    pub fn waiting(&self) -> f64 {
        self.wait_probability() * self.waiting_when_busy()
    }

    fn waiting_when_busy(&self) -> f64 {
        self.variability * self.utilization / (1.0 - self.utilization)
    }

    pub fn present(&self) -> f64 {
        self.busy() + self.waiting()
    }

    /// Variance of the wait, times the arrival rate squared.
    ///
    /// The wait of those who wait takes the shape that it has in M/G/1 with gamma service (Takács' recurrence).
    pub fn wait_variance(&self, service_scv: f64) -> f64 {
        let idle = 1.0 - self.utilization;
        let second_moment =
            2.0 * self.utilization + 4.0 * idle * (1.0 + 2.0 * service_scv) / (3.0 * (1.0 + service_scv));
        let probability = self.wait_probability();
        probability * self.waiting_when_busy().powi(2) * (second_moment - probability)
    }

    /// The share of requests that wait longer than this many mean service times, taking the tail as exponential.
    pub fn share_waiting_over(&self, service_times: f64) -> f64 {
        self.wait_probability() * (-service_times * self.workers * (1.0 - self.utilization) / self.variability).exp()
    }

    /// How far the mean wait of n consecutive requests swings: n × its variance × the arrival rate squared.
    ///
    /// `4 v³ ρ² C / (1 − ρ)⁴`, the heavy-traffic limit scaled by the chance of waiting. It is within 5% of the exact
    /// M/M/1 value from ρ = 0.7. The fourth power is what makes it useful: a swing known to a factor of 2 gives
    /// 1 − ρ to 20%.
    pub fn swing(&self) -> f64 {
        4.0 * self.variability.powi(3) * self.utilization.powi(2) * self.wait_probability()
            / (1.0 - self.utilization).powi(4)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{assert_near, seeded};

    fn markovian(workers: f64, utilization: f64) -> Queue {
        Queue { workers, utilization, variability: 1.0 }
    }

    #[test]
    fn both_ways_to_erlang_c_agree() {
        for workers in [1.0, 2.0, 16.0, 100.0] {
            let [whole, beside] = [workers, workers + 1e-5].map(|workers| markovian(workers, 0.7).wait_probability());
            assert_near(whole, beside, 1e-4);
        }
    }

    #[test]
    fn erlang_c_matches_the_tables() {
        assert_near(markovian(1.0, 0.8).wait_probability(), 0.8, 1e-9);
        assert_near(markovian(2.0, 0.8).wait_probability(), 0.7111, 1e-4);
        assert_near(markovian(16.0, 0.8).wait_probability(), 0.3049, 1e-4);
        assert_eq!(markovian(16.0, 0.0).wait_probability(), 0.0);
    }

    #[test]
    fn one_worker_gives_the_exact_results() {
        // M/D/1 with S = 100 ms and an arrival every 120 ms waits 250 ms.
        let deterministic = Queue { workers: 1.0, utilization: 100.0 / 120.0, variability: 0.5 };
        assert_near(deterministic.waiting() * 0.120, 0.250, 1e-9);
        // M/M/1 with unit service: Var W = ρ (2 − ρ) / (1 − ρ)², and P(W > t) = ρ exp(−(1 − ρ) t).
        assert_near(markovian(1.0, 0.8).wait_variance(1.0) / 0.64, 24.0, 1e-9);
        assert_near(markovian(1.0, 0.8).share_waiting_over(5.0), 0.8 / std::f64::consts::E, 1e-9);
    }

    #[test]
    fn swing_is_close_to_daleys_exact_value() {
        for rho in [0.7_f64, 0.8, 0.95] {
            let exact = rho * (2.0 + 5.0 * rho - 4.0 * rho.powi(2) + rho.powi(3)) / (1.0 - rho).powi(4);
            assert_near(markovian(1.0, rho).swing(), exact * rho * rho, 0.05);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn erlang_c_agrees_with_the_recurrence(workers in 1..2000u32, utilization in 0.3..0.999f64) {
            let busy = f64::from(workers) * utilization;
            let blocking = (1..=workers).fold(1.0, |b, k| busy * b / (f64::from(k) + busy * b));
            let expected = blocking / (1.0 - utilization * (1.0 - blocking));
            prop_assert!((markovian(workers.into(), utilization).wait_probability() - expected).abs() < 1e-8);
        }

        #[test]
        fn each_inversion_finds_the_queue_again(workers in 1.0..300.0f64, utilization in 0.3..0.9f64) {
            let queue = markovian(workers, utilization);
            assert_near(Queue::with_workers(workers, queue.present(), 1.0).utilization, utilization, 1e-4);
            assert_near(Queue::with_utilization(utilization, queue.present(), 1.0).workers, workers, 1e-3);
            assert_near(Queue::with_swing(queue.swing(), queue.present(), 1.0).utilization, utilization, 1e-2);
        }
    }
}
