//! Rates and latency, and how they vary.

use crate::engine::symptoms::{Reading, unseen_outcomes};
use crate::engine::window::{Flow, Window};
use crate::model::{Estimate, Figure, Figures, Z_90};
use crate::stats::gaps::min_gap;

/// With less of the attempts lost, there is next to nothing for clients to retry.
pub const NOTHING_TO_RETRY_SHARE: f64 = 0.01;

/// The rate of `count` events in `seconds`, in a stream with this dispersion.
pub fn rate(count: f64, seconds: f64, dispersion: f64) -> Estimate {
    let margin = Z_90 * (dispersion * count.max(1.0)).sqrt();
    Estimate::measured(count / seconds).between((count - margin).max(0.0) / seconds, (count + margin) / seconds)
}

/// What can be counted even where nothing can be judged.
pub fn arrivals(flow: &Flow, dispersion: f64, figures: &mut Figures) {
    let arrivals = rate(flow.attempts, flow.seconds, dispersion);
    figures.set(Figure::ArrivalRate, arrivals);
    figures.set(Figure::Interarrival, arrivals.map(f64::recip));
}

pub fn add(window: Window<'_>, reading: &Reading, is_failing: bool, figures: &mut Figures) {
    let (shown, variability) = (&reading.shown, &reading.variability);
    let (flow, scv) = (shown.flow, variability.arrival_scv);
    let dispersion = scv.map_or(1.0, |scv| scv.value);
    arrivals(&flow, dispersion, figures);
    let goodput = shown.goodput_rate.filter(|_| unseen_outcomes(flow.unknown_share()).is_none());
    let goodput = goodput.map(|goodput| rate(goodput * flow.seconds, flow.seconds, dispersion));
    figures.set(
        Figure::GoodputRate,
        if window.profile.hides_aborts || shown.late_is_lost { goodput.map(Estimate::as_inferred) } else { goodput },
    );
    if window.timeline.coverage < 1.0 {
        for figure in [Figure::ArrivalRate, Figure::Interarrival, Figure::GoodputRate] {
            figures.set(
                figure,
                figures
                    .get(figure)
                    .map(|known| known.as_inferred().within((1.0 - window.timeline.coverage).max(known.error()))),
            );
        }
    }
    figures.set(Figure::Coverage, Estimate::inferred(window.timeline.coverage));

    figures.set(Figure::ArrivalScv, scv);
    figures.set(Figure::MinInterarrival, scv.map(|scv| scv.map(|scv| min_gap(scv) / flow.attempt_rate())));
    figures.set(Figure::BurstiestInstanceScv, variability.burstiest.as_ref().map(|(_, scv)| *scv));
    let by_count = window.timeline.error_by_count(&flow);
    let latency_error = reading.jitter.filter(|_| !is_failing).map_or(by_count, |jitter| jitter.error_of_mean(&flow));
    // A gateway that times its quick refusals, and not what is abandoned, would show a jam as the fastest it has been.
    let is_mostly_refusals = shown.standing_queue && flow.timed > 2.0 * flow.succeeded;
    let latency = flow.mean_latency_seconds().filter(|_| !is_mostly_refusals);
    figures.set(Figure::Latency, latency.map(|mean| Estimate::measured(mean).within(latency_error)));
    let error = variability.latency.standard_error();
    let variance = |variance| Estimate::measured(variance).within(error * std::f64::consts::SQRT_2);
    figures.set(Figure::LatencyVariance, variability.latency.variance().map(variance));
    let correlation = |value: f64| {
        Estimate::measured(value).between((value - Z_90 * error).max(-1.0), (value + Z_90 * error).min(1.0))
    };
    figures.set(Figure::LatencyAutocorrelation, variability.latency.autocorrelation().map(correlation));

    let lost_share = (shown.lost() - flow.gateway_retries).max(0.0) / flow.ended();
    let by_gateway = flow.gateway_amplification();
    if window.profile.settings.client_attempts == Some(1.0) {
        figures.set(Figure::Amplification, Estimate::measured(by_gateway).between(by_gateway, by_gateway));
    } else if lost_share < NOTHING_TO_RETRY_SHARE && !shown.standing_queue {
        figures.set(
            Figure::Amplification,
            Estimate::inferred(by_gateway).between(by_gateway, by_gateway / (1.0 - lost_share)),
        );
    }
}
