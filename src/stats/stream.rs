//! Exact statistics of a stream of single requests, as sums that can be added over time.
//!
//! - **Gaps** between arrivals give E[T], Ca² and T_min directly. Stamps that are cut to a resolution r add r²/6 to
//!   their variance, which is taken out. Where r is too coarse for that to do, the answer is `None`.
//! - **Dispersion** at a timescale is the variance over the mean of the counts in bins of that length, the variance
//!   being half the mean squared difference of neighbours, so that drift drops out. For Poisson arrivals it is 1.
//! - **Fluctuation** is that of mean latency in quarters of a second, about a least-squares line. The autocorrelation
//!   at lag 1 is 1 less half the mean squared difference of neighbours over that variance.
//!
//! Thin data gives `None`.

use super::moments::Moments;
use super::sketch::Sketch;
use crate::model::time::{MICROS_PER_SECOND, Micros};
use crate::model::{Estimate, Z_90};

pub const TIMESCALES: [Micros; 3] = [MICROS_PER_SECOND / 10, MICROS_PER_SECOND, 10 * MICROS_PER_SECOND];
const LATENCY_BIN: Micros = MICROS_PER_SECOND / 4;
/// T_min is this quantile of the gaps between arrivals.
pub const MIN_GAP_QUANTILE: f64 = 0.05;

/// The mean gap must be this many ticks of the stamps' clock for Ca² and T_min. A T_min of fewer than this many ticks is
/// interpolated.
const TICKS_FOR_SCV: f64 = 2.0;
const TICKS_FOR_QUANTILE: f64 = 5.0;
/// Each arrival that could not be put in its place joins two gaps. Beyond this share that shows.
const MAX_MISPLACED_SHARE: f64 = 0.01;
/// With fewer neighbouring bins, the standard error of a variance exceeds a third.
const MIN_PAIRS: f64 = 20.0;

#[derive(Clone, Debug, Default)]
pub struct Detail {
    pub resolution: Micros,
    /// Whether the service times are known to leave out every queue.
    pub is_queue_free: bool,
    pub gaps: Moments,
    misplaced: f64,
    gap_sketch: Sketch,
    /// For each timescale: pairs of neighbouring bins, their mean counts, and half their squared differences.
    counts: [[f64; 3]; TIMESCALES.len()],
    /// Of successes.
    pub latency: Moments,
    /// Over the bins of latency: the sums of 1, x, y, x², xy and y², then pairs and half their squared differences.
    trend: [f64; 8],
    service: Moments,
    service_sketch: Sketch,
}

fn add_to<const N: usize>(sums: &mut [f64; N], more: [f64; N]) {
    sums.iter_mut().zip(more).for_each(|(sum, part)| *sum += part);
}

impl Detail {
    pub fn sum<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut all = Self {
            gap_sketch: Sketch::sum(parts.clone().map(|part| &part.gap_sketch)),
            service_sketch: Sketch::sum(parts.clone().map(|part| &part.service_sketch)),
            // A stamp is as fine as the finest, since a round one may be so by chance.
            resolution: parts.clone().map(|part| part.resolution).filter(|&tick| tick > 0).min().unwrap_or(0),
            ..Self::default()
        };
        for part in parts {
            all.is_queue_free |= part.is_queue_free;
            all.misplaced += part.misplaced;
            all.gaps.merge(&part.gaps);
            all.latency.merge(&part.latency);
            all.service.merge(&part.service);
            add_to(&mut all.trend, part.trend);
            all.counts.iter_mut().zip(part.counts).for_each(|(sums, more)| add_to(sums, more));
        }
        all
    }

    pub fn resolution_seconds(&self) -> f64 {
        self.resolution as f64 / MICROS_PER_SECOND as f64
    }

    pub fn mean_gap(&self) -> Option<Estimate> {
        let placed = self.gaps.count() / (self.gaps.count() + self.misplaced);
        Some(self.gaps.mean()?.map(|gap| gap * placed))
    }

    pub fn has_coarse_stamps(&self) -> bool {
        self.gaps.count() > 0.0 && self.gaps.sum() < TICKS_FOR_SCV * self.resolution_seconds() * self.gaps.count()
    }

    fn is_in_order(&self) -> bool {
        self.misplaced <= MAX_MISPLACED_SHARE * self.gaps.count()
    }

    pub fn gap_scv(&self) -> Option<Estimate> {
        let scv = self.gaps.scv().filter(|_| self.is_in_order() && !self.has_coarse_stamps())?;
        let by_rounding = (self.resolution_seconds() / self.gaps.mean()?.value).powi(2) / 6.0;
        Some(scv.map(|scv| (scv - by_rounding).max(0.0)))
    }

    pub fn min_gap(&self) -> Option<Estimate> {
        let gap =
            self.gap_sketch.quantile(MIN_GAP_QUANTILE).filter(|_| self.is_in_order() && !self.has_coarse_stamps())?;
        let tick = self.resolution_seconds();
        if gap.value >= TICKS_FOR_QUANTILE * tick {
            return Some(gap);
        }
        // A gap that is written as k ticks was truly under k + ½ about as often as not. Between those the law is taken
        // as flat.
        let ends = (0..=TICKS_FOR_QUANTILE as u32).map(|ticks| (f64::from(ticks) + 0.5) * tick);
        let points: Vec<_> =
            [(0.0, 0.0)].into_iter().chain(ends.map(|end| (end, self.gap_sketch.share_up_to(end)))).collect();
        let [(start, below), (end, above)] =
            *points.array_windows().find(|[_, (_, share)]| *share >= MIN_GAP_QUANTILE)?;
        Some(
            Estimate::inferred(start + (end - start) * (MIN_GAP_QUANTILE - below) / (above - below))
                .between(start, end),
        )
    }

    /// `timescale` is an index into [`TIMESCALES`].
    pub fn dispersion(&self, timescale: usize) -> Option<Estimate> {
        let [pairs, means, squares] = self.counts[timescale];
        let is_known = pairs.min(means) >= MIN_PAIRS && TIMESCALES[timescale] >= self.resolution && self.is_in_order();
        is_known.then(|| Estimate::measured(squares / means).within((3.0 / pairs + 1.0 / means).sqrt()))
    }

    /// Ca² as counts suggest it: their dispersion at the shortest timescale that holds several arrivals.
    pub fn scv_by_counts(&self) -> Option<Estimate> {
        /// With fewer in a bin, the counts of any stream are nearly Poisson.
        const MIN_MEAN_COUNT: f64 = 5.0;
        let is_busy = |&timescale: &usize| self.counts[timescale][1] >= MIN_MEAN_COUNT * self.counts[timescale][0];
        (0..TIMESCALES.len())
            .filter(is_busy)
            .find_map(|timescale| self.dispersion(timescale))
            .map(Estimate::as_inferred)
    }

    /// The variance, and the autocorrelation at lag 1.
    pub fn fluctuation(&self) -> Option<[Estimate; 2]> {
        /// In seconds squared. Below a microsecond, what is left is rounding.
        const FLAT: f64 = 1e-12;
        let [bins, x, y, xx, xy, yy, pairs, squares] = self.trend;
        let (sxx, sxy, syy) = (xx - x * x / bins, xy - x * y / bins, yy - y * y / bins);
        let variance =
            Some((syy - sxy * sxy / sxx) / (bins - 2.0)).filter(|&variance| pairs >= MIN_PAIRS && variance > FLAT)?;
        let (correlation, error) = (1.0 - squares / pairs / variance, pairs.sqrt().recip());
        let correlation =
            Estimate::measured(correlation).between(correlation - Z_90 * error, correlation + Z_90 * error);
        Some([
            Estimate::measured(variance).within(error * std::f64::consts::SQRT_2),
            correlation.map(|r| r.clamp(-1.0, 1.0)),
        ])
    }

    /// The mean, the SCV and the median.
    pub fn service(&self) -> [Option<Estimate>; 3] {
        [self.service.mean(), self.service.scv(), self.service_sketch.quantile(0.5)]
            .map(|one| one.filter(|_| self.is_queue_free))
    }
}

/// Counts in consecutive bins. The first is left out, as the stream began somewhere inside it.
#[derive(Clone, Copy, Debug, Default)]
struct Bins {
    open: Option<(Micros, f64)>,
    is_past_first: bool,
    last: Option<f64>,
}

impl Bins {
    fn add(&mut self, time: Micros, length: Micros, sums: &mut [f64; 3]) {
        let (end, count) = self.open.get_or_insert_with(|| (time - time % length + length, 0.0));
        if time >= *end {
            let empty = (time - *end) / length;
            let closed = std::mem::replace(&mut self.is_past_first, true).then_some(*count);
            for next in closed.into_iter().chain((empty > 0).then_some(0.0)) {
                if let Some(last) = self.last.replace(next) {
                    add_to(sums, [1.0, last.midpoint(next), (next - last).powi(2) / 2.0]);
                }
            }
            sums[0] += (empty - 1).max(0) as f64;
            (*end, *count) = (*end + (empty + 1) * length, 0.0);
        }
        *count += 1.0;
    }
}

/// Builds one [`Detail`] after another.
#[derive(Clone, Debug, Default)]
pub struct Gatherer {
    detail: Detail,
    gaps: Vec<f32>,
    services: Vec<f32>,
    last_arrival: Option<Micros>,
    bins: [Bins; TIMESCALES.len()],
    /// The number of the first bin of latency, which keeps the sums small.
    origin: Option<i64>,
    /// The open bin's number, count and sum; and the number and mean of the one before.
    latency_bin: (i64, f64, f64),
    last_latency: Option<(i64, f64)>,
}

impl Gatherer {
    /// Arrivals come in order. One that does not is only counted.
    pub fn arrive(&mut self, time: Micros) {
        match self.last_arrival {
            Some(last) if time < last => return self.detail.misplaced += 1.0,
            Some(last) => {
                let gap = (time - last) as f64 / MICROS_PER_SECOND as f64;
                self.detail.gaps.add(gap);
                self.gaps.push(gap as f32);
            }
            None => {}
        }
        self.last_arrival = Some(time);
        for ((bins, length), sums) in self.bins.iter_mut().zip(TIMESCALES).zip(&mut self.detail.counts) {
            bins.add(time, length, sums);
        }
    }

    /// The next arrival follows missing data, not a gap.
    pub fn interrupt(&mut self) {
        (self.last_arrival, self.bins) = Default::default();
    }

    /// Successes come in the order of their ends.
    pub fn succeed(&mut self, end: Micros, latency_seconds: f64) {
        self.detail.latency.add(latency_seconds);
        let (number, (open, count, sum)) = (end / LATENCY_BIN, self.latency_bin);
        if number > open {
            self.latency_bin = (number, 0.0, 0.0);
            if count > 0.0 {
                let (x, y) = ((open - *self.origin.get_or_insert(open)) as f64, sum / count);
                let neighbour = self.last_latency.replace((open, y)).filter(|&(before, _)| before + 1 == open);
                let (pairs, square) = neighbour.map_or((0.0, 0.0), |(_, before)| (1.0, (y - before).powi(2) / 2.0));
                add_to(&mut self.detail.trend, [1.0, x, y, x * x, x * y, y * y, pairs, square]);
            }
        }
        self.latency_bin.1 += 1.0;
        self.latency_bin.2 += latency_seconds;
    }

    pub fn serve(&mut self, service_seconds: f32) {
        self.detail.service.add(service_seconds.into());
        self.services.push(service_seconds);
    }

    /// What has been gathered since the last call.
    pub fn take(&mut self, resolution: Micros, is_queue_free: bool) -> Detail {
        let [gap_sketch, service_sketch] = [&mut self.gaps, &mut self.services]
            .map(|values| Sketch::of(&std::mem::replace(values, Vec::with_capacity(values.len()))));
        Detail { resolution, is_queue_free, gap_sketch, service_sketch, ..std::mem::take(&mut self.detail) }
    }
}

#[cfg(test)]
mod tests;
