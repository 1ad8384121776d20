//! One route's margin at a multiple of its peak: `needed = growth × peak / safe utilization`.
//!
//! Each replica is taken to have a queue of its own, as it does behind a balancer. The safe utilization is the one at
//! which few requests would wait out the timeout in that queue, less one standard error of the capacity. Where Ca² or
//! Cs² is unknown, 1 is assumed.

use crate::engine::margin::edge_and_planned;
use crate::engine::sizing::{Bound, CpuUse, Supply};
use crate::model::evidence::Fragility;
use crate::model::{Autoscaler, Cache, Estimate, Prospect, Provenance, Risk};
use crate::stats::queueing::Queue;

/// With no timeout known, clients are taken to wait this many usual latencies, which most do.
const ASSUMED_TIMEOUT_LATENCIES: f64 = 20.0;

/// What is known of a route and of what serves it.
#[derive(Clone, Debug)]
pub struct Plant {
    pub supply: Supply,
    /// If the supply is a size that was configured or learned, and not a resource's limit.
    pub given: Option<Provenance>,
    /// `None` if the supply is counted as one replica for want of a number.
    pub replicas: Option<Scale>,
    pub cpu: Option<CpuUse>,
    pub cache: Option<Cache>,
    /// (Ca² + Cs²) / 2.
    pub variability: f64,
    pub latency_seconds: Option<f64>,
    pub timeout_seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub now: f64,
    pub most_seen: f64,
    pub autoscaler: Option<Autoscaler>,
}

impl Plant {
    /// `None` only for an empty supply.
    pub fn prospect(&self, peak_rate: f64, growth: f64) -> Option<Prospect> {
        let (supply, grown_rate) = (&self.supply, growth * peak_rate);
        let (now, autoscaler) = self.replicas.map_or((1.0, None), |scale| (scale.now, scale.autoscaler));
        let most = autoscaler.map_or(now, |autoscaler| autoscaler.most_replicas.max(now));
        let safe_rate = |bound: &Bound, replicas| self.safe_utilization(bound) * bound.rate_at(replicas);
        let first = supply.bounds.iter().min_by(|a, b| safe_rate(a, most).total_cmp(&safe_rate(b, most)))?;
        let (tightest, most_rate) = (supply.tightest(most)?, safe_rate(first, most));
        let safe_utilization = most_rate / tightest.rate_at(most);

        let own = || supply.bounds.iter().filter(|bound| !bound.is_shared);
        let needed = own().map(|bound| (grown_rate / safe_rate(bound, 1.0)).ceil()).fold(1.0, f64::max);
        let ceilings = supply.bounds.iter().filter(|bound| bound.is_shared && safe_rate(bound, 1.0) < grown_rate);
        let enlarge = |bound: &Bound| Risk::SharedCeiling {
            name: bound.name.clone(),
            size: bound.allowed,
            needed_size: (bound.idle + grown_rate * bound.seconds_per_request() / self.safe_utilization(bound)).ceil(),
        };
        let mut risks: Vec<Risk> = ceilings.map(enlarge).collect();
        let do_replicas_help = risks.is_empty() && self.replicas.is_some() && own().next().is_some();
        let needed_rate = grown_rate / safe_utilization;
        match self.replicas {
            Some(_) if needed > most => {
                risks.push(Risk::TooFewReplicas { needed, most, is_autoscaled: autoscaler.is_some() });
            }
            None if needed > most => {
                let workers = (first.allowed * grown_rate / most_rate).ceil();
                risks.push(Risk::TooSmall { needed_rate, needed_workers: (workers > 0.0).then_some(workers) });
            }
            _ => {}
        }
        risks.extend(self.late_autoscaler(own().min_by(|a, b| a.rate.total_cmp(&b.rate))));

        let (at_peak, [edge, _]) = (self.replicas_at(peak_rate).min(most), self.limits(tightest));
        let losses: Vec<_> = supply.fragilities(peak_rate, at_peak, self.cache, edge).collect();
        let is_listed = |is_cache| losses.iter().any(|loss| matches!(loss, Fragility::Cache { .. }) == is_cache);
        let has_cache = self.cache.and_then(|cache| supply.without_the_cache(peak_rate, at_peak, cache)).is_some();
        risks.extend(losses.iter().copied().map(Risk::Fragile));

        let capacity = Estimate { provenance: self.given.unwrap_or(Provenance::Inferred), ..Estimate::inferred(0.0) };
        let capacity = Estimate { value: tightest.rate_at(most), ..capacity };
        Some(Prospect {
            capacity_now_rate: supply.rate_at(now),
            capacity: if tightest.error > 0.0 { capacity.within(tightest.error) } else { capacity },
            bottleneck: self.given.is_none().then(|| (tightest.kind, tightest.name.clone())),
            replicas: self.replicas.map(|_| now),
            most_replicas: self.replicas.map(|_| most),
            safe_utilization,
            client_timeout_seconds: self.timeout_seconds,
            most_growth: most_rate / peak_rate,
            needed_rate,
            replicas_needed: do_replicas_help.then_some(needed),
            survives_replica_loss: self.replicas.map(|_| at_peak >= 2.0 && !is_listed(false)),
            survives_cache_loss: has_cache.then(|| !is_listed(true)),
            risks,
        })
    }

    /// The edge of the queue before this resource, and the utilization to plan for.
    fn limits(&self, bound: &Bound) -> [f64; 2] {
        let workers = bound.allowed.max(1.0);
        let service_seconds = workers / bound.rate;
        let latency_seconds = self.latency_seconds.unwrap_or(service_seconds);
        let timeout_seconds = self.timeout_seconds.unwrap_or(ASSUMED_TIMEOUT_LATENCIES * latency_seconds);
        let queue = Queue { workers, utilization: 0.0, variability: self.variability };
        edge_and_planned(queue, (timeout_seconds - latency_seconds).max(0.0) / service_seconds)
    }

    fn safe_utilization(&self, bound: &Bound) -> f64 {
        self.limits(bound)[1] / (1.0 + bound.error)
    }

    /// What one replica is given when the autoscaler adds another.
    fn target_rate(&self) -> Option<f64> {
        Some(self.cpu?.rate_at(self.replicas?.autoscaler?.target_cores?)).filter(|&rate| rate > 0.0)
    }

    fn replicas_at(&self, rate: f64) -> f64 {
        let seen = self.replicas.map_or(1.0, |scale| scale.autoscaler.map_or(scale.now, |_| scale.most_seen));
        self.target_rate().map_or(seen, |each| seen.max((rate / each).ceil()))
    }

    fn late_autoscaler(&self, tightest: Option<&Bound>) -> Option<Risk> {
        let (bound, target_rate) = tightest.zip(self.target_rate())?;
        let ([edge, _], utilization_at_target) = (self.limits(bound), target_rate / bound.rate);
        let safe_share = self.safe_utilization(bound) / utilization_at_target;
        (utilization_at_target > edge).then_some(Risk::LateAutoscaler { utilization_at_target, edge, safe_share })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Bottleneck;
    use crate::testing::assert_near;

    /// Replicas of 2 cores that serve 100/s each, and a timeout that leaves room for any wait.
    fn plant(autoscaler: Option<Autoscaler>, shared_pool_rate: Option<f64>) -> Plant {
        let name = "app".into();
        let cpu = Bound {
            kind: Bottleneck::Cpu,
            name,
            rate: 100.0,
            error: 0.0,
            is_shared: false,
            allowed: 2.0,
            idle: 0.0,
            hold_seconds: None,
        };
        let pool =
            |rate| Bound { kind: Bottleneck::ConnectionPool, rate, is_shared: true, allowed: 20.0, ..cpu.clone() };
        Plant {
            supply: Supply {
                bounds: shared_pool_rate.map(pool).into_iter().chain([cpu.clone()]).collect(),
                replicas: 3.0,
            },
            given: None,
            replicas: Some(Scale { now: 3.0, most_seen: 3.0, autoscaler }),
            cpu: Some(CpuUse { idle_cores: 0.0, seconds_per_request: 0.02 }),
            cache: None,
            variability: 1.0,
            latency_seconds: Some(0.03),
            timeout_seconds: Some(30.0),
        }
    }

    #[test]
    fn an_autoscalers_maximum_and_target_are_held_against_the_edge() {
        let scaled = |target_cores| Some(Autoscaler { most_replicas: 6.0, target_cores: Some(target_cores) });
        let prospect = plant(scaled(1.0), None).prospect(200.0, 3.0).unwrap();
        assert_eq!((prospect.capacity_now_rate, prospect.capacity.value), (300.0, 600.0));
        // 600/s at 85% of 100/s each.
        assert_eq!(prospect.risks, [Risk::TooFewReplicas { needed: 8.0, most: 6.0, is_autoscaled: true }]);

        let late = plant(scaled(2.4), None).prospect(100.0, 1.0).unwrap();
        let [Risk::LateAutoscaler { utilization_at_target, safe_share, .. }] = late.risks[..] else {
            panic!("{late:?}")
        };
        assert_near(utilization_at_target, 1.2, 1e-9);
        assert_near(safe_share, 0.85 / 1.2, 1e-6);
    }

    #[test]
    fn more_replicas_do_not_raise_a_shared_pool() {
        let prospect = plant(None, Some(200.0)).prospect(100.0, 2.0).unwrap();
        assert_eq!((prospect.falls_short(), prospect.replicas_needed), (true, None));
        assert_eq!(prospect.risks, [Risk::SharedCeiling { name: "app".into(), size: 20.0, needed_size: 24.0 }]);
    }

    #[test]
    fn bursts_and_a_short_timeout_ask_for_more_replicas() {
        let needed = |variability, timeout| {
            let plant = Plant { variability, timeout_seconds: Some(timeout), ..plant(None, None) };
            plant.prospect(1000.0, 1.0).unwrap().replicas_needed.unwrap()
        };
        assert!(needed(1.0, 30.0) < needed(1.0, 0.3) && needed(1.0, 0.3) < needed(3.0, 0.3));
    }
}
