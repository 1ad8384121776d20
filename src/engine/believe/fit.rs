//! Service time and capacity, from calm traffic.
//!
//! Latency is service plus waiting. Given the workers, or the capacity, exactly one queue holds as many requests as
//! rate × latency says, and that queue splits the two. Its variability needs Cs², which is the histogram's variance
//! less the waiting part, so the two are solved together. Where Ca² or Cs² cannot be seen, 1 is assumed.
//!
//! A pool is one queue: its routes share the wait, and each keeps the rest of its own latency as service.

use crate::engine::baseline::Load;
use crate::engine::window::LatencyJitter;
use crate::model::Estimate;
use crate::stats::queueing::{Queue, WAIT_MODEL_ERROR};
use crate::stats::root_near;

/// From fixed work on a real machine to a very heavy tail.
const SERVICE_SCV_RANGE: (f64, f64) = (0.01, 30.0);
/// Above this share of waiting in the latency's variance, the rest is too small a difference to report as Cs².
const MAX_WAITING_VARIANCE_SHARE: f64 = 0.95;
/// A queue that is this share waiting must make latency swing.
const CHECKED_WAITING_SHARE: f64 = 0.15;
/// The standard error of the modelled wait where Cs² is assumed, as a share.
const BLIND_WAIT_MODEL_ERROR: f64 = 2.0 * WAIT_MODEL_ERROR;

/// What the configuration says of the size of a queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Workers(f64),
    CapacityRate(f64),
}

impl Size {
    /// The queue of this size that holds `present` requests at this rate.
    pub fn queue(self, rate: f64, present: f64, variability: f64) -> Queue {
        match self {
            Self::Workers(workers) => Queue::with_workers(workers.max(1.0), present, variability),
            Self::CapacityRate(capacity) => Queue::with_utilization((rate / capacity).min(0.999), present, variability),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    pub load: Load,
    pub queue: Queue,
    /// Of the wait, in seconds squared.
    wait_variance: f64,
}

impl Fit {
    pub fn new(load: Load, size: Size) -> Self {
        let solve = |service_scv: f64| {
            let variability = load.arrival_scv.midpoint(service_scv);
            let queue = match (size, load.service_seconds) {
                (Size::Workers(workers), Some(service)) => {
                    Queue { workers, utilization: (load.rate * service / workers).min(0.999), variability }
                }
                _ => size.queue(load.rate, load.present(), variability),
            };
            Self { load, queue, wait_variance: queue.wait_variance(service_scv) / load.rate.powi(2) }
        };
        // More variable service explains more of the latency's variance, so one Cs² explains it all.
        let Some(variance) = load.latency_variance else { return solve(1.0) };
        let unexplained = |service_scv: f64| {
            let fit = solve(service_scv);
            variance - service_scv * fit.service_seconds().powi(2) - fit.wait_variance
        };
        let (range, without_waiting) =
            ([SERVICE_SCV_RANGE.0, SERVICE_SCV_RANGE.1].map(f64::ln), variance / load.latency_seconds.powi(2));
        let guess = without_waiting.ln().clamp(range[0], range[1]);
        let ln_scv = root_near(guess, variance, range, |ln_scv| -unexplained(ln_scv.exp()));
        let fit = solve(ln_scv.exp());
        if fit.wait_variance < MAX_WAITING_VARIANCE_SHARE * variance {
            fit
        } else {
            Self { wait_variance: variance, ..solve(1.0) }
        }
    }

    pub fn service_seconds(&self) -> f64 {
        self.load.service_seconds.unwrap_or(self.queue.busy() / self.load.rate)
    }

    /// One member's own service time: its latency, less the wait that all share.
    pub fn service_seconds_of(&self, member: &Load) -> Option<f64> {
        let wait_seconds = self.load.latency_seconds - self.service_seconds();
        member.service_seconds.or(Some(member.latency_seconds - wait_seconds)).filter(|&service| service > 0.0)
    }

    /// The standard error of the service time, as a share: the latency's and the model's, passed through the queue.
    pub fn service_error(&self, size: Size) -> f64 {
        let model_error = if self.load.latency_variance.is_some() { WAIT_MODEL_ERROR } else { BLIND_WAIT_MODEL_ERROR };
        let error = self.load.latency_error.hypot(model_error * self.queue.waiting() / self.queue.present());
        let fuller = size.queue(self.load.rate, self.queue.present() * error.exp(), self.queue.variability);
        (fuller.busy() / self.queue.busy()).ln().max(f64::EPSILON)
    }

    pub fn service_scv_of(&self, member: &Load, service_error: f64) -> Option<Estimate> {
        let variance =
            member.latency_variance.filter(|total| self.wait_variance < MAX_WAITING_VARIANCE_SHARE * total)?;
        let of_service = variance - self.wait_variance;
        let scv = of_service / self.service_seconds_of(member)?.powi(2);
        let error = (member.scv_error(scv) * variance).hypot(WAIT_MODEL_ERROR * self.wait_variance) / of_service;
        Some(Estimate::inferred(scv).within(error.hypot(2.0 * service_error)))
    }

    /// The share of requests that would outlast the timeout at this utilization.
    pub fn share_overdue(&self, utilization: f64, timeout_seconds: f64) -> f64 {
        let waits = (timeout_seconds / self.service_seconds() - 1.0).max(0.0);
        Queue { utilization, ..self.queue }.share_waiting_over(waits)
    }

    /// How many times steadier latency is than this queue allows. 0 if that cannot be told, as of a short queue.
    pub fn steadiness(&self, jitter: Option<LatencyJitter>) -> f64 {
        let Some(jitter) = jitter else { return 0.0 };
        let rate = self.load.rate;
        let settled = self.queue.swing() / (rate.powi(3) * jitter.interval_seconds);
        // A queue too slow to settle within a scrape moves as a random walk does.
        let wandering = 2.0 * self.queue.variability * jitter.interval_seconds / (3.0 * rate);
        let waits = self.queue.waiting() >= CHECKED_WAITING_SHARE * self.queue.present();
        if waits { settled.min(wandering) / jitter.variance.max(jitter.independent_variance) } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_near;

    fn load(rate: f64, latency_seconds: f64, latency_variance: f64) -> Load {
        Load {
            rate,
            latency_seconds,
            count: 1e4,
            latency_error: 0.01,
            latency_variance: Some(latency_variance),
            arrival_scv: 1.0,
            service_seconds: None,
        }
    }

    #[test]
    fn takes_the_wait_out_of_an_mm1_latency() {
        // At 500/s and 1 ms of service, the time in the system is exponential with a mean of 2 ms.
        let mm1 = load(500.0, 0.002, 4e-6);
        for size in [Size::Workers(1.0), Size::CapacityRate(1000.0)] {
            let fit = Fit::new(mm1, size);
            assert_near(fit.service_seconds(), 0.001, 1e-3);
            assert_near(fit.service_scv_of(&mm1, 0.0).unwrap().value, 1.0, 1e-2);
        }
    }

    #[test]
    fn takes_the_wait_out_of_an_mg1_latency() {
        // Pollaczek–Khinchine and Takács for gamma service with mean 1 and Cs² = 0.25, at ρ = 0.5.
        let (wait, third_moment) = (0.625, 1.25 * 1.5);
        let mg1 = load(0.5, 1.0 + wait, 0.25 + wait * wait + third_moment / 3.0);
        let fit = Fit::new(mg1, Size::Workers(1.0));
        assert_near(fit.service_seconds(), 1.0, 0.01);
        assert_near(fit.service_scv_of(&mg1, 0.0).unwrap().value, 0.25, 0.05);
    }

    #[test]
    fn members_of_a_pool_share_the_wait() {
        let (cheap, heavy) = (load(100.0, 0.02, 1e-4), load(20.0, 0.21, 0.04));
        let fit = Fit::new(cheap.mixed_with(heavy), Size::Workers(8.0));
        let [cheap_service, heavy_service] = [cheap, heavy].map(|member| fit.service_seconds_of(&member).unwrap());
        assert_near(heavy_service - cheap_service, 0.19, 1e-9);
        assert_near((100.0 * cheap_service + 20.0 * heavy_service) / 8.0, fit.queue.utilization, 1e-9);
    }
}
