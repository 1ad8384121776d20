//! The figures that single requests give, where a log has them. They replace what counts could only suggest.

use std::sync::Arc;

use crate::engine::window::Details;
use crate::model::{Estimate, Evidence, Figure, Figures, Row};
use crate::stats::dispersion::{self, Dispersion};
use crate::stats::gaps::min_gap;
use crate::stats::stream::Detail;

/// While a route fails, its service time stays that of the last calm window, on which its capacity rests.
pub fn add(details: &Details, row: &mut Row, is_failing: bool) {
    refine(&details.route, is_failing, &mut row.figures);
    let of_instance = |(name, detail): &(Arc<str>, Detail)| {
        let mut figures = Figures::default();
        figures.set(Figure::ArrivalRate, Some(detail.mean_gap()?.map(f64::recip)));
        figures.set(Figure::Interarrival, detail.mean_gap());
        refine(detail, false, &mut figures);
        Some((name.clone(), figures))
    };
    row.instances = details.instances.iter().filter_map(of_instance).collect();

    let with_scv = || row.instances.iter().filter_map(|(name, figures)| Some((name, figures.get(Figure::ArrivalScv)?)));
    let spread =
        |(_, scv): (_, Estimate)| (Dispersion { value: scv.value, standard_error: scv.error() * scv.value }, 0.0);
    let burstiest = dispersion::burstiest(&with_scv().map(spread).collect::<Vec<_>>());
    let burstiest = burstiest.and_then(|(index, found)| {
        with_scv().nth(index).map(|(name, own)| (name, Estimate { value: found.value, ..own }))
    });
    row.figures.set(Figure::BurstiestInstanceScv, burstiest.map(|(_, scv)| scv));
    row.burstiest_instance = burstiest.map(|(name, _)| name.clone());

    if let Some(gap) = details.route.mean_gap().filter(|_| details.route.has_coarse_stamps()) {
        let tick_seconds = details.route.resolution_seconds();
        row.evidence.push(Evidence::CoarseStamps { tick_seconds, gap_seconds: gap.value });
    }
}

fn refine(detail: &Detail, is_failing: bool, figures: &mut Figures) {
    let scv = detail.gap_scv().or(figures.get(Figure::ArrivalScv)).or_else(|| detail.scv_by_counts());
    let by_law = || scv.zip(detail.mean_gap()).map(|(scv, gap)| scv.map(|scv| min_gap(scv) * gap.value).as_inferred());
    let [mean, service_scv, median] = detail.service().map(|one| one.filter(|_| !is_failing));
    let fluctuation = detail.fluctuation();
    let found = [
        (Figure::ArrivalScv, scv),
        (Figure::MinInterarrival, detail.min_gap().or_else(by_law)),
        (Figure::DispersionTenth, detail.dispersion(0)),
        (Figure::DispersionSecond, detail.dispersion(1)),
        (Figure::DispersionTen, detail.dispersion(2)),
        (Figure::Latency, figures.get(Figure::Latency).or(detail.latency.mean().filter(|_| !is_failing))),
        (Figure::LatencyVariance, fluctuation.map(|[variance, _]| variance)),
        (Figure::LatencyAutocorrelation, fluctuation.map(|[_, correlation]| correlation)),
        (Figure::ServiceTime, mean),
        (Figure::ServiceScv, service_scv),
        (Figure::MedianServiceTime, median),
    ];
    found
        .into_iter()
        .filter(|(_, estimate)| estimate.is_some())
        .for_each(|(figure, estimate)| figures.set(figure, estimate));
}
