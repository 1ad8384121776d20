//! A stretch of a route's traffic as totals, which can be added over time and over instances.

use crate::model::time::seconds;
use crate::model::{Observation, Timing};
use crate::stats::small::Small;

trait Stored {
    fn pack(value: f64) -> Self;
    fn unpack(self) -> f64;
}

impl Stored for f32 {
    fn pack(value: f64) -> Self {
        value as f32
    }

    #[inline]
    fn unpack(self) -> f64 {
        self.into()
    }
}

impl Stored for Small {
    fn pack(value: f64) -> Self {
        Self::new(value)
    }

    #[inline]
    fn unpack(self) -> f64 {
        self.get().unwrap_or(0.0)
    }
}

macro_rules! flow {
    ($($(#[$doc:meta])* $field:ident: $stored:ty,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Flow {
            pub seconds: f64,
            $($(#[$doc])* pub $field: f64,)*
        }

        /// A flow in under half the space. Counts that are subtracted from each other keep seven digits, and the rest three.
        #[derive(Clone, Copy, Debug)]
        #[repr(Rust, packed(2))]
        pub struct StoredFlow {
            seconds: f32,
            $($field: $stored,)*
        }

        impl From<Flow> for StoredFlow {
            fn from(flow: Flow) -> Self {
                Self { seconds: flow.seconds as f32, $($field: Stored::pack(flow.$field),)* }
            }
        }

        impl From<StoredFlow> for Flow {
            #[inline]
            fn from(stored: StoredFlow) -> Self {
                Self { seconds: stored.seconds.into(), $($field: stored.$field.unpack(),)* }
            }
        }

        impl Flow {
            /// Both flows at once, for as long as this one lasts.
            #[inline]
            pub fn beside(self, other: &Flow) -> Flow {
                Flow { seconds: self.seconds, $($field: self.$field + other.$field,)* }
            }

            /// More or less of the same traffic in the same time.
            #[inline]
            pub fn times(self, factor: f64) -> Flow {
                Flow { seconds: self.seconds, $($field: self.$field * factor,)* }
            }
        }
    };
}

flow! {
    attempts: f32,
    /// Not known to have gone badly, `unknown` and `late` ones included.
    succeeded: f32,
    /// Those whose outcome does not show.
    unknown: Small,
    /// Successes that took longer than the client's timeout.
    late: f32,
    failed: f32,
    timed_out: f32,
    abandoned: f32,
    gateway_retries: Small,
    timed: f32,
    latency_seconds: f32,
    expired_timed: Small,
    expired_wait_seconds: Small,
    /// Gauges are kept as level × time, so that they add like counts.
    in_flight_seconds: Small,
    queued_seconds: Small,
    worker_seconds: f32,
    /// Failures from uncertain observations. They may confirm a failure, but cannot be all the evidence for one.
    uncertain_failures: Small,
}

/// With only a mean to go by, replies count as late in proportion as it moves across this band around the timeout.
const LATE_BAND: (f64, f64) = (0.8, 1.2);

pub fn late_share_by_mean(latency_seconds: f64, timeout_seconds: f64) -> f64 {
    ((latency_seconds / timeout_seconds - LATE_BAND.0) / (LATE_BAND.1 - LATE_BAND.0)).clamp(0.0, 1.0)
}

/// The buckets wholly above the timeout are late for certain. Those around it are judged by the mean.
fn late_share(observation: &Observation, timeout_seconds: f64) -> f64 {
    let mean = observation.latency.and_then(|latency| latency.mean_seconds());
    let by_mean = mean.map_or(0.0, |mean| late_share_by_mean(mean, timeout_seconds));
    let histogram = observation.histogram.as_ref().or(observation.near_timeout.as_ref());
    let Some(histogram) = histogram.filter(|histogram| histogram.count() > 0.0) else {
        return by_mean;
    };
    let late_in = |(lower, upper, count): (f64, f64, f64)| match timeout_seconds {
        timeout if lower >= timeout => count,
        timeout if upper > timeout => count * by_mean,
        _ => 0.0,
    };
    histogram.buckets().map(late_in).sum::<f64>() / histogram.count()
}

impl Flow {
    pub fn of(observation: &Observation, client_timeout_seconds: Option<f64>) -> Flow {
        let duration = seconds(observation.span.length());
        let outcomes = observation.outcomes.unwrap_or_default();
        let latency = observation.latency.unwrap_or_default();
        let expired_wait = observation.expired_wait.unwrap_or_default();
        let late = outcomes.succeeded * client_timeout_seconds.map_or(0.0, |timeout| late_share(observation, timeout));
        Flow {
            seconds: duration,
            attempts: observation.arrivals.unwrap_or(outcomes.total()),
            succeeded: outcomes.succeeded,
            unknown: outcomes.unknown,
            late,
            failed: outcomes.failed,
            timed_out: outcomes.timed_out,
            abandoned: outcomes.abandoned,
            gateway_retries: observation.retries.unwrap_or(0.0),
            timed: latency.count,
            latency_seconds: latency.sum_seconds,
            expired_timed: expired_wait.count,
            expired_wait_seconds: expired_wait.sum_seconds,
            in_flight_seconds: observation.in_flight.unwrap_or(0.0) * duration,
            queued_seconds: observation.queue_depth.unwrap_or(0.0) * duration,
            worker_seconds: 0.0,
            uncertain_failures: if observation.uncertain { outcomes.total() - outcomes.succeeded + late } else { 0.0 },
        }
    }

    /// One flow after the other.
    #[inline]
    pub fn then(self, other: &Flow) -> Flow {
        Flow { seconds: self.seconds + other.seconds, ..self.beside(other) }
    }

    /// The same rates for another length of time.
    pub fn lasting(self, seconds: f64) -> Flow {
        Flow { seconds, ..self.times(self.per_second(seconds)) }
    }

    #[inline]
    pub fn per_second(&self, total: f64) -> f64 {
        if self.seconds > 0.0 { total / self.seconds } else { 0.0 }
    }

    pub fn attempt_rate(&self) -> f64 {
        self.per_second(self.attempts)
    }

    /// Attempts that took up a worker. Errors and refusals are taken to cost nothing.
    #[inline]
    pub fn work_rate(&self) -> f64 {
        self.per_second((self.attempts - self.failed).max(0.0))
    }

    pub fn unknown_share(&self) -> f64 {
        self.unknown / self.ended()
    }

    pub fn ended(&self) -> f64 {
        self.succeeded + self.failed + self.timed_out + self.abandoned
    }

    #[inline]
    pub fn mean_latency_seconds(&self) -> Option<f64> {
        Timing { count: self.timed, sum_seconds: self.latency_seconds }.mean_seconds().filter(|&mean| mean > 0.0)
    }

    pub fn mean_expired_wait_seconds(&self) -> Option<f64> {
        Timing { count: self.expired_timed, sum_seconds: self.expired_wait_seconds }.mean_seconds()
    }

    /// Attempts per request, as far as the gateway's own retries go.
    pub fn gateway_amplification(&self) -> f64 {
        (self.attempts / (self.attempts - self.gateway_retries).max(1.0)).max(1.0)
    }
}

impl std::iter::Sum for Flow {
    fn sum<I: Iterator<Item = Flow>>(flows: I) -> Flow {
        flows.fold(Flow::default(), |sum, flow| sum.then(&flow))
    }
}
