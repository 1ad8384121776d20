//! The values that `--sweep` and `--find-edge` give to one key.

use super::question::assignment;
use crate::config::Layer;
use crate::model::quantity::{parse_number, parse_time, time_text};

const DEFAULT_STEPS: u32 = 9;
const MOST_STEPS: u32 = 200;
/// The keys that take no fraction end in these.
const WHOLE_KEYS: [&str; 6] = ["workers", "queue_limit", "attempts", "max_in_flight", "runs", "seed"];

#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub key: String,
    pub is_time: bool,
    /// In rising order, and never empty.
    pub values: Vec<f64>,
}

impl Range {
    /// `KEY=LOW..HIGH`, `KEY=LOW..HIGH:STEPS` or `KEY=A,B,C`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (key, values) = assignment(text).map_err(|_| "expected KEY=LOW..HIGH or KEY=A,B,C, such as growth=1..2")?;
        let (values, steps) = values
            .split_once(':')
            .map_or((&*values, Some(DEFAULT_STEPS)), |(values, steps)| (values, steps.trim().parse().ok()));
        let steps = steps
            .filter(|steps| (2..=MOST_STEPS).contains(steps))
            .ok_or(format!("expected from 2 to {MOST_STEPS} steps after the colon"))?;
        let texts: Vec<&str> =
            values.split_once("..").map_or(values.split(',').collect(), |(low, high)| vec![low, high]);
        let is_time = texts.iter().any(|text| parse_number(text).is_none());
        let parsed = texts
            .iter()
            .map(|text| if is_time { parse_time(text) } else { parse_number(text) })
            .collect::<Option<Vec<f64>>>();
        let parsed = parsed
            .filter(|all| all.len() <= MOST_STEPS as usize)
            .ok_or(format!("expected up to {MOST_STEPS} numbers, or times that each have a unit"))?;
        let mut range = Self { key, is_time, values: parsed };
        if let (&[low, high], true) = (&range.values[..], values.contains("..")) {
            let spread = (0..steps).map(|step| low + (high - low) * f64::from(step) / f64::from(steps - 1));
            range.values = spread.map(|value| if range.is_whole() { value.round() } else { value }).collect();
        }
        range.values.sort_by(f64::total_cmp);
        range.values.dedup();
        Ok(range)
    }

    pub fn is_whole(&self) -> bool {
        WHOLE_KEYS.iter().any(|name| self.key.ends_with(name))
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.values.first(), self.values.last()].map(|end| end.copied().unwrap_or_default())
    }

    pub fn layer(&self, flag: &str, value: f64) -> Layer {
        Layer::setting(flag, &self.key, if self.is_time { time_text(value) } else { value.to_string() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_spans_and_lists_of_numbers_and_times() {
        let values = |text| Range::parse(text).map(|range| (range.values, range.is_time));
        assert_eq!(values("growth=1..2:3"), Ok((vec![1.0, 1.5, 2.0], false)));
        assert_eq!(values("backend.workers=3..1"), Ok((vec![1.0, 2.0, 3.0], false)));
        assert_eq!(values("trigger.lasts=1m,0,500ms"), Ok((vec![0.0, 0.5, 60.0], true)));
        assert!(["growth", "growth=", "growth=1..NaN", "x=1..2:1", "x=5,1s"].iter().all(|text| values(text).is_err()));
    }
}
