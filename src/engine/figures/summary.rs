//! One row for all that a log holds of a route.
//!
//! What can be counted is counted over every line. What takes a model, which needs steady traffic, is the mean of the
//! steps that had it. The state is the worst that the route reached.

use super::exact;
use super::traffic::NOTHING_TO_RETRY_SHARE;
use crate::engine::symptoms::unseen_outcomes;
use crate::engine::window::Details;
use crate::model::evidence::{Doubt, NoVerdict, Symptom};
use crate::model::time::MINUTE;
use crate::model::{Estimate, Evidence, Figure, Figures, Millis, Provenance, Request, Row, State, Workers};

const MODELLED: [Figure; 9] = [
    Figure::ServiceTime,
    Figure::ServiceScv,
    Figure::Workers,
    Figure::CapacityRate,
    Figure::Utilization,
    Figure::LatencyVariance,
    Figure::LatencyAutocorrelation,
    Figure::ClientTimeout,
    Figure::ClientAttempts,
];
/// A failure's evidence is taken once it is this old, and has settled.
const SETTLED_AFTER: Millis = MINUTE;

#[derive(Debug, Default)]
pub struct LogSummary {
    details: Details,
    requests: f64,
    /// Those with an outcome, and those that succeeded in time.
    ended: f64,
    served: f64,
    unknown_outcomes: f64,
    gateway_retries: f64,
    repeats: f64,
    worst: Option<Row>,
    time: Millis,
    hid_goodput: bool,
    /// For each of `MODELLED`: its latest estimate with the sum in place of its value, and the steps in that sum.
    sums: [Option<(Estimate, f64)>; MODELLED.len()],
    /// Over the steps: attempts, and the fresh requests among them, unless that was ever unknown.
    demand: (f64, f64),
    is_demand_in_doubt: bool,
}

impl LogSummary {
    pub fn count(&mut self, request: &Request, timeout_seconds: Option<f64>) {
        let is_late =
            request.latency_seconds().zip(timeout_seconds).is_some_and(|(latency, timeout)| latency > timeout);
        self.requests += 1.0;
        self.ended += f64::from(request.outcome.is_some());
        self.served += f64::from(request.outcome.is_some_and(|outcome| outcome.is_success()) && !is_late);
        self.unknown_outcomes += f64::from(request.is_outcome_unknown());
        self.gateway_retries += f64::from(request.retries);
        self.repeats += f64::from(request.is_repeat);
    }

    pub fn add(&mut self, details: &Details) {
        self.details = Details::sum([&self.details, details].into_iter());
    }

    pub fn note(&mut self, row: &Row) {
        self.time = row.time;
        self.hid_goodput |= row.evidence.contains(&Evidence::Failure(Symptom::GoodputHidden));
        for (sum, estimate) in self.sums.iter_mut().zip(MODELLED.map(|figure| row.figures.get(figure))) {
            let (total, steps) = sum.map_or((0.0, 0.0), |(total, steps)| (total.value, steps));
            *sum = estimate
                .map(|one| (Estimate { value: total + one.value, interval: None, ..one }, steps + 1.0))
                .or(*sum);
        }
        let attempts = row.figures.value(Figure::ArrivalRate).unwrap_or(0.0);
        match row.figures.value(Figure::Amplification) {
            Some(factor) => self.demand = (self.demand.0 + attempts, self.demand.1 + attempts / factor),
            None => self.is_demand_in_doubt |= row.state <= State::Degraded,
        }
        let replaces = |worst: &Row| {
            let is_fresh = row.state >= State::Healthy || row.time - worst.state_since <= SETTLED_AFTER;
            row.state < worst.state || (row.state == worst.state && is_fresh && !row.evidence.iter().any(is_passing))
        };
        if self.worst.as_ref().is_none_or(replaces) {
            self.worst = Some(row.clone());
        }
    }

    pub fn row(&self) -> Option<Row> {
        let mut row = Row {
            time: self.time,
            figures: Figures::default(),
            rates_over: None,
            service_as_of: None,
            ..self.worst.clone()?
        };
        // These are said again below, of the whole log.
        row.evidence.retain(|why| {
            !matches!(why, Evidence::CoarseStamps { .. } | Evidence::Doubt(Doubt::OutcomesUnseen { .. }))
        });
        if let Some(first) = row.evidence.first_mut().filter(|_| row.state != State::Unknown) {
            *first = Evidence::At(self.worst.as_ref()?.time, Box::new(first.clone()));
        }
        // A limit was for its moment. The levers still apply.
        row.advice.iter_mut().for_each(|advice| advice.refill.clear());

        let mean = |figure| {
            let (sum, steps) = self.sums[MODELLED.iter().position(|&other| other == figure)?]?;
            Some(sum.map(|sum| sum / steps))
        };
        MODELLED.into_iter().for_each(|figure| row.figures.set(figure, mean(figure)));
        exact::add(&self.details, &mut row, false);
        // One line through a whole log would leave its trends in, so each window has its own.
        for figure in [Figure::LatencyVariance, Figure::LatencyAutocorrelation] {
            row.figures.set(figure, mean(figure).or(row.figures.get(figure)));
        }
        self.add_rates(&mut row);
        if let Some(doubt) = unseen_outcomes(self.unknown_outcomes / self.requests).filter(|_| self.ended > 0.0) {
            row.figures.set(Figure::GoodputRate, None);
            row.evidence.push(Evidence::Doubt(doubt));
        }
        Some(row)
    }

    fn add_rates(&self, row: &mut Row) {
        let (settings, figures) = (&row.profile.settings, &mut row.figures);
        let attempts = self.requests + self.gateway_retries;
        let rate_of = |count: f64| Some(self.details.route.mean_gap()?.map(|gap| count / self.requests / gap));
        let arrivals = rate_of(attempts);
        figures.set(Figure::ArrivalRate, arrivals);
        figures.set(Figure::Interarrival, arrivals.map(|rate| rate.map(f64::recip)));
        let goodput = rate_of(self.served).filter(|_| self.ended > 0.0 && !self.hid_goodput);
        figures.set(
            Figure::GoodputRate,
            if row.profile.hides_aborts { goodput.map(Estimate::as_inferred) } else { goodput },
        );

        let counted = attempts / (self.requests - self.repeats).max(1.0);
        let has_few_losses =
            self.ended > 0.0 && self.served >= (1.0 - NOTHING_TO_RETRY_SHARE) * self.ended && !self.hid_goodput;
        let by_steps =
            (self.demand.1 > 0.0 && !self.is_demand_in_doubt).then(|| (self.demand.0 / self.demand.1).max(counted));
        let amplification = match has_few_losses {
            _ if self.repeats > 0.0 || settings.client_attempts == Some(1.0) => Some(Estimate::measured(counted)),
            true => Some(Estimate::inferred(counted)),
            false => by_steps.map(Estimate::inferred),
        };
        figures.set(Figure::Amplification, amplification);

        if let Some(Workers::Fixed(workers)) = settings.workers {
            figures.set(Figure::Workers, figures.get(Figure::Workers).or(Some(Estimate::configured(workers))));
        }
        if settings.pool.is_none() {
            let timed = figures.get(Figure::ServiceTime).filter(|service| service.provenance == Provenance::Measured);
            let by_timer = timed
                .zip(figures.value(Figure::Workers))
                .map(|(service, workers)| service.map(|time| workers / time).as_inferred());
            let capacity =
                settings.capacity_rate.map(Estimate::configured).or(by_timer).or(figures.get(Figure::CapacityRate));
            figures.set(Figure::CapacityRate, capacity);
            figures.set(
                Figure::Utilization,
                capacity.zip(arrivals).map(|(capacity, rate)| Estimate::inferred(rate.value / capacity.value)),
            );
        }
    }
}

/// Whether it speaks of the end of a state, and so says little about the state itself.
fn is_passing(evidence: &Evidence) -> bool {
    matches!(
        evidence,
        Evidence::NoVerdict(NoVerdict::TrafficStopped { .. } | NoVerdict::Idle { .. })
            | Evidence::Failure(Symptom::Clearing)
            | Evidence::Loop { is_earlier: true, .. }
    )
}
