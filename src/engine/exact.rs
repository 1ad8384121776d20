//! What single requests show, where a log has them. It replaces what counts could only suggest.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::figures::min_gap;
use crate::model::words::{duration, percent};
use crate::model::{Estimate, Evidence, Figure, Figures, Millis, Row};
use crate::stats::dispersion::{self, Dispersion};
use crate::stats::stream::Detail;

/// A route's stream as a whole, and each instance's part of it.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub route: Detail,
    pub instances: Vec<(Arc<str>, Detail)>,
    pub requests: f64,
    /// Those of them whose lines do not show how they went.
    pub unknown_outcomes: f64,
}

impl Details {
    pub fn sum<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut by_name: BTreeMap<&Arc<str>, Vec<&Detail>> = BTreeMap::new();
        parts
            .clone()
            .flat_map(|part| &part.instances)
            .for_each(|(name, one)| by_name.entry(name).or_default().push(one));
        let instances =
            by_name.into_iter().map(|(name, own)| (name.clone(), Detail::sum(own.iter().copied()))).collect();
        Self {
            requests: parts.clone().map(|part| part.requests).sum(),
            unknown_outcomes: parts.clone().map(|part| part.unknown_outcomes).sum(),
            route: Detail::sum(parts.map(|part| &part.route)),
            instances,
        }
    }

    /// While a route fails, its service time stays that of the last calm window, on which its capacity rests.
    pub fn describe(&self, row: &mut Row, is_failing: bool) {
        refine(&self.route, is_failing, &mut row.figures);
        let of_instance = |(name, detail): &(Arc<str>, Detail)| {
            let mut figures = Figures::default();
            figures.set(Figure::ArrivalRate, Some(detail.mean_gap()?.map(f64::recip)));
            figures.set(Figure::Interarrival, detail.mean_gap());
            refine(detail, false, &mut figures);
            Some((name.clone(), figures))
        };
        row.instances = self.instances.iter().filter_map(of_instance).collect();

        let with_scv =
            || row.instances.iter().filter_map(|(name, figures)| Some((name, figures.get(Figure::ArrivalScv)?)));
        let spread =
            |(_, scv): (_, Estimate)| (Dispersion { value: scv.value, standard_error: scv.error() * scv.value }, 0.0);
        let burstiest = dispersion::burstiest(&with_scv().map(spread).collect::<Vec<_>>());
        let burstiest = burstiest.and_then(|(index, found)| {
            with_scv().nth(index).map(|(name, own)| (name, Estimate { value: found.value, ..own }))
        });
        row.figures.set(Figure::BurstiestInstanceScv, burstiest.map(|(_, scv)| scv));
        row.burstiest_instance = burstiest.map(|(name, _)| name.clone());

        let tick = self.route.resolution_seconds();
        if let Some(gap) = self.route.mean_gap().filter(|_| self.route.has_coarse_stamps()) {
            let sentence = format!(
                "The log's times go in steps of {}, too coarse for gaps of {}, so Ca² and T_min are inferred from counts.",
                duration(tick),
                duration(gap.value)
            );
            row.evidence.push(Evidence::compared(COARSE_STAMPS, tick, gap.value, sentence));
        }
        self.doubt_goodput(row);
    }

    fn doubt_goodput(&self, row: &mut Row) {
        const ID: &str = "goodput_hidden";
        /// Fewer cannot put goodput far out.
        const MOST_UNKNOWN_SHARE: f64 = 0.05;
        let share = self.unknown_outcomes / self.requests;
        if share > MOST_UNKNOWN_SHARE && row.evidence.iter().all(|evidence| evidence.id != ID) {
            let sentence = format!(
                "The log does not show how {} of the requests went, so goodput is unknown and errors may go unseen.",
                percent(share)
            );
            row.figures.set(Figure::GoodputRate, None);
            row.evidence.push(Evidence::compared(ID, share, MOST_UNKNOWN_SHARE, sentence));
        }
    }
}

pub const COARSE_STAMPS: &str = "coarse_stamps";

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

/// A window of steps.
#[derive(Debug, Default)]
pub struct Exact {
    steps: VecDeque<(Millis, Details)>,
    pub serving_instances: usize,
}

impl Exact {
    pub fn push(&mut self, time: Millis, details: Details, window: Millis) {
        while self.steps.pop_front_if(|(earlier, _)| *earlier <= time - window).is_some() {}
        self.steps.push_back((time, details));
    }

    pub fn since(&self, start: Millis) -> Details {
        Details::sum(self.steps.iter().filter(|(time, _)| *time > start).map(|(_, details)| details))
    }
}
