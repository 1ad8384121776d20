//! What `plan` says of a route: its load, its size, and what would break first under more.

use std::sync::Arc;

use super::evidence::{Fragility, NoCapacity};
use super::{Bottleneck, Estimate, Evidence, Millis, RouteProfile};

/// Served requests a second, in equal stretches of time. Failures are left out, as retries multiply them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoadCurve {
    /// Where the first stretch begins.
    pub start: Millis,
    pub spacing: Millis,
    /// NaN where there is no data.
    pub rates: Vec<f32>,
}

impl LoadCurve {
    /// The busiest stretch's rate, and its end.
    pub fn peak(&self) -> Option<(f64, Millis)> {
        let known = self.rates.iter().zip(1..).filter(|(rate, _)| rate.is_finite());
        let (&rate, place) = known.max_by(|a, b| a.0.total_cmp(b.0))?;
        Some((rate.into(), self.start + place * self.spacing))
    }

    /// For two curves over the same time.
    pub fn add(&mut self, other: &Self) {
        for (own, &more) in self.rates.iter_mut().zip(&other.rates).filter(|(_, more)| more.is_finite()) {
            *own = if own.is_finite() { *own + more } else { more };
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outlook {
    pub profile: Arc<RouteProfile>,
    pub workload: Option<Arc<str>>,
    pub load: Arc<LoadCurve>,
    /// With that of the routes that share its capacity.
    pub shared_load: Arc<LoadCurve>,
    pub prospect: Result<Prospect, NoCapacity>,
    /// Its settings that the data contradicts.
    pub doubts: Vec<Evidence>,
}

impl Outlook {
    pub fn is_shared(&self) -> bool {
        !Arc::ptr_eq(&self.load, &self.shared_load)
    }
}

/// Its rates are those of all the routes that share the capacity.
#[derive(Clone, Debug, PartialEq)]
pub struct Prospect {
    pub capacity_now_rate: f64,
    /// At the most replicas that it may have.
    pub capacity: Estimate,
    /// `None` if the capacity is configured, or was learned under load.
    pub bottleneck: Option<(Bottleneck, Arc<str>)>,
    pub replicas: Option<f64>,
    pub most_replicas: Option<f64>,
    /// The highest that leaves a margin for its bursts, its timeout and the error of its capacity.
    pub safe_utilization: f64,
    pub client_timeout_seconds: Option<f64>,
    /// The multiple of the peak that it takes with that margin.
    pub most_growth: f64,
    pub needed_rate: f64,
    /// `None` if no number of them would do, or it is not known what one is.
    pub replicas_needed: Option<f64>,
    /// At the present peak. `None` if it has no cache, or its replicas are unknown.
    pub survives_replica_loss: Option<bool>,
    pub survives_cache_loss: Option<bool>,
    pub risks: Vec<Risk>,
}

impl Prospect {
    pub fn falls_short(&self) -> bool {
        self.needed_rate > self.capacity.value
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Risk {
    TooFewReplicas {
        needed: f64,
        most: f64,
        is_autoscaled: bool,
    },
    /// A pool outside the workload, which more replicas do not enlarge.
    SharedCeiling {
        name: Arc<str>,
        size: f64,
        needed_size: f64,
    },
    TooSmall {
        needed_rate: f64,
        needed_workers: Option<f64>,
    },
    /// The autoscaler adds a replica only past the edge. `safe_share` is the part of its target that would do.
    LateAutoscaler {
        utilization_at_target: f64,
        edge: f64,
        safe_share: f64,
    },
    Fragile(Fragility),
}
