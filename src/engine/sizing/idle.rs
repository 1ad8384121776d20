//! What one replica uses of a resource with no requests: the intercept of `used = idle + cost × rate`.
//!
//! It is a least-squares line through blocks of a few minutes, whose weights fade over hours, and it assumes that the
//! cost of a request is the same in all of them. Until load has moved enough to show a slope, a prior stands in.

use crate::model::Bottleneck;

/// Long enough that exporters scraped out of phase with the gateway describe the same traffic.
const BLOCK_SECONDS: f64 = 240.0;
/// About a day's swing of load is remembered.
pub const MEMORY_SECONDS: f64 = 12.0 * 3600.0;
/// A line needs this many blocks, and their load must spread by this share. Less is noise, which flattens a slope.
const MIN_BLOCKS: f64 = 5.0;
const MIN_SPREAD_SHARE: f64 = 0.05;
/// Residuals of neighbouring blocks are alike, so there are fewer independent ones than blocks.
const BLOCKS_PER_INDEPENDENT: f64 = 3.0;
/// A runtime that waits for requests burns about this much, give or take as much again. A pool holds nothing.
const USUAL_IDLE_CORES: f64 = 0.02;
/// Jobs and other callers may account for this share of any resource's use, as a standard error.
const BACKGROUND_SHARE: f64 = 0.05;

/// An amount of a resource, with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    pub value: f64,
    pub error: f64,
}

#[derive(Clone, Debug)]
pub struct IdleUse {
    kind: Bottleneck,
    /// What the releases before this one showed.
    earlier: Option<Amount>,
    /// The open block's length, and its requests and resource-seconds for each replica.
    open: [f64; 3],
    /// The weighted sums of 1, x, y, x², xy and y², with x the rate and y the use.
    sums: [f64; 6],
}

impl IdleUse {
    pub fn new(kind: Bottleneck) -> Self {
        Self { kind, earlier: None, open: [0.0; 3], sums: [0.0; 6] }
    }

    /// Begins another line, with what this one has shown as the prior.
    pub fn restart(&mut self, used: f64) {
        let earlier = self.intercept().map(|_| self.estimate(used)).or(self.earlier);
        *self = Self { earlier, ..Self::new(self.kind) };
    }

    pub fn add(&mut self, seconds: f64, rate: f64, used: f64) {
        let [length, requests, use_seconds] = &mut self.open;
        (*length, *requests, *use_seconds) =
            (*length + seconds, *requests + rate * seconds, *use_seconds + used * seconds);
        if *length >= BLOCK_SECONDS {
            let (x, y, kept) = (*requests / *length, *use_seconds / *length, (-*length / MEMORY_SECONDS).exp());
            let terms = [1.0, x, y, x * x, x * y, y * y];
            self.sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = kept * *sum + term);
            self.open = [0.0; 3];
        }
    }

    /// Never below 0, nor above `used`, the use at present.
    pub fn estimate(&self, used: f64) -> Amount {
        let Amount { value, error } = self.unbounded(used);
        Amount { value: value.min(used).max(0.0), error }
    }

    fn unbounded(&self, used: f64) -> Amount {
        let usual = if self.kind == Bottleneck::Cpu { USUAL_IDLE_CORES } else { 0.0 };
        let guess = Amount { value: usual.min(used / 2.0), error: usual.hypot(BACKGROUND_SHARE * used) };
        let prior = self.earlier.unwrap_or(guess);
        let Some(fitted) = self.intercept() else { return prior };
        // The prior is a guess, so a line that it contradicts is believed as it stands.
        let both_errors = prior.error.hypot(fitted.error);
        if (fitted.value - prior.value).abs() >= 2.0 * both_errors {
            fitted
        } else {
            let weight = (prior.error / both_errors).powi(2);
            Amount {
                value: prior.value + weight * (fitted.value - prior.value),
                error: prior.error * fitted.error / both_errors,
            }
        }
    }

    fn intercept(&self) -> Option<Amount> {
        let blocks = self.sums[0];
        let [_, x, y, xx, xy, yy] = self.sums.map(|sum| sum / blocks);
        let variance = xx - x * x;
        (blocks >= MIN_BLOCKS && variance > (MIN_SPREAD_SHARE * x).powi(2)).then(|| {
            let slope = (xy - x * y) / variance;
            let residual = (yy - y * y - slope * slope * variance).max(0.0);
            let error = (BLOCKS_PER_INDEPENDENT * residual / (blocks - 2.0) * xx / variance).sqrt();
            Amount { value: y - slope * x, error }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_near;

    #[test]
    fn the_prior_stands_until_load_has_moved_and_then_the_line_does() {
        let after = |swing: f64| {
            let mut idle = IdleUse::new(Bottleneck::Cpu);
            for minute in 0..120 {
                let rate = 20.0 * (1.0 + swing * (f64::from(minute) / 20.0).sin());
                idle.add(60.0, rate, 0.3 + 0.01 * rate);
            }
            idle.estimate(0.5).value
        };
        assert_eq!(after(0.01), USUAL_IDLE_CORES);
        assert_near(after(0.3), 0.3, 1e-6);
    }
}
