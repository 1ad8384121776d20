//! A workload's capacity: the rate at which each of its resources would run out.
//!
//! There is none while the resource that does the work has no limit, or while the fullest one cannot be sized.

use super::meter::Meter;
use super::supply::{Bound, CpuUse, Supply};
use crate::model::evidence::NoCapacity;
use crate::model::time::seconds;
use crate::model::{Bottleneck, Resource, Signals};

/// One workload's.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    meters: Vec<Meter>,
    replicas: f64,
}

impl Usage {
    /// Takes in a calm span, during which all the workload's routes together gave it `rate` requests a second.
    pub fn learn(&mut self, signals: &Signals, rate: f64) {
        let seconds = seconds(signals.span.length());
        let own = signals.resources.iter().filter(|one| !one.is_shared).map(|one| one.holders).fold(1.0, f64::max);
        let ready = signals.replicas.map_or(own, |replicas| replicas.ready);
        let pods = signals.replicas.and_then(|replicas| replicas.wanted).unwrap_or(ready).max(ready);
        if !(seconds > 0.0 && ready >= 1.0 && (0.0..f64::INFINITY).contains(&rate)) {
            return;
        }
        self.replicas = ready;
        self.meters.retain_mut(|meter| meter.is_kept_after(seconds));
        for resource in signals.resources.iter().filter(|one| one.used.is_finite()) {
            let meter = self.meter(resource);
            if signals.replicas.is_some_and(|replicas| replicas.is_rolling_out) {
                meter.note_rollout();
            }
            meter.add(resource, seconds, rate, ready, pods);
        }
    }

    fn meter(&mut self, resource: &Resource) -> &mut Meter {
        let place = self.meters.iter().position(|meter| meter.measures(resource)).unwrap_or_else(|| {
            self.meters.reserve_exact(1);
            self.meters.push(Meter::new(resource));
            self.meters.len() - 1
        });
        &mut self.meters[place]
    }

    /// At what requests have cost in the last few minutes, so that a costlier release shows at once.
    pub fn supply(&self) -> Result<Supply, NoCapacity> {
        self.supply_by(Meter::present_bound)
    }

    /// At what they have cost over hours, unless they have just become dearer.
    pub fn usual_supply(&self) -> Result<Supply, NoCapacity> {
        self.supply_by(Meter::usual_bound)
    }

    fn supply_by(&self, bound: fn(&Meter) -> Option<Bound>) -> Result<Supply, NoCapacity> {
        // A sidecar's limit says nothing of a workload whose real work is done in a container that has none.
        let is_cpu_limited = self.cpus().max_by(|a, b| a.busy().total_cmp(&b.busy())).is_some_and(Meter::is_limited);
        let counts = |meter: &&Meter| meter.is_limited() && (meter.kind != Bottleneck::Cpu || is_cpu_limited);
        let limited = || self.meters.iter().filter(counts);
        let fullest = limited().max_by(|a, b| a.fullness().total_cmp(&b.fullness())).ok_or(NoCapacity::NoLimit)?;
        // Without that one, the others' bounds would overstate the capacity.
        bound(fullest).ok_or(NoCapacity::TooLittleUse)?;
        Ok(Supply { bounds: limited().filter_map(bound).collect(), replicas: self.replicas })
    }

    /// Of a whole pod, with or without limits, as an autoscaler sees it.
    pub fn cpu_use(&self) -> Option<CpuUse> {
        let sum = |a: CpuUse, b: CpuUse| CpuUse {
            idle_cores: a.idle_cores + b.idle_cores,
            seconds_per_request: a.seconds_per_request + b.seconds_per_request,
        };
        self.cpus().map(Meter::as_cpu).reduce(sum).filter(|pod| pod.seconds_per_request.is_normal())
    }

    fn cpus(&self) -> impl Iterator<Item = &Meter> {
        self.meters.iter().filter(|meter| meter.kind == Bottleneck::Cpu)
    }
}
