//! Recent readings of one quantity, believed once they agree.

use std::collections::VecDeque;

use crate::stats::{median, quantile};

/// How many recent values of a quantity are kept, and how many must agree.
const SAMPLES_KEPT: usize = 8;
const MIN_SAMPLES: usize = 4;
/// They agree if their middle half lies within this share.
const AGREEMENT: f64 = 0.2;

#[derive(Debug, Default)]
pub struct Samples(VecDeque<f64>);

impl Samples {
    /// Adds a value, and returns the median and its standard error as a share, if the values agree.
    pub fn add(&mut self, value: f64) -> Option<(f64, f64)> {
        if self.0.len() == SAMPLES_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(value);
        let values = || self.0.iter().copied();
        let middle = median(values()).filter(|_| self.0.len() >= MIN_SAMPLES)?;
        let spread = (quantile(values(), 0.75)? - quantile(values(), 0.25)?) / middle;
        // For normal values, the median's standard error is about the interquartile range over √n.
        (spread <= AGREEMENT).then(|| (middle, spread / (self.0.len() as f64).sqrt()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(values: &[f64]) -> Option<f64> {
        let mut samples = Samples::default();
        values.iter().map(|&value| samples.add(value)).collect::<Vec<_>>().pop()?.map(|(median, _)| median)
    }

    #[test]
    fn four_values_that_agree_are_believed_despite_an_odd_one() {
        assert_eq!([after(&[1.0; 3]), after(&[1.0, 2.0, 3.0, 4.0])], [None; 2]);
        assert_eq!(after(&[1.0, 30.0, 1.0, 1.02, 0.98]), Some(1.0));
    }
}
