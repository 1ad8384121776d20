//! Requests that wait to be put in order.

use super::copies;
use crate::model::Request;
use crate::model::time::Micros;

/// Those that have left are cleared out once they are this share of all, since that moves the rest.
const MOST_LEFT_SHARE: f64 = 0.25;

#[derive(Default)]
pub struct Held {
    requests: Vec<Request>,
    /// Those before the first have left. Those before the second are in the order of their ends.
    start: usize,
    sorted_until: usize,
}

impl Held {
    /// Room costs nothing until it is used, whereas growing would hold two copies for a moment.
    pub fn for_up_to(requests: usize) -> Self {
        Self { requests: Vec::with_capacity(2 * requests), ..Self::default() }
    }

    pub fn all(&self) -> &[Request] {
        &self.requests[self.start..]
    }

    pub fn push(&mut self, request: Request) {
        self.requests.push(request);
    }

    /// By their ends. Only as many are looked at as the new ones reach back.
    pub fn sort(&mut self) {
        if let Some(earliest) = self.requests[self.sorted_until..].iter().map(|request| request.end).min() {
            let sorted = &self.requests[self.start..self.sorted_until];
            let from = self.start + sorted.partition_point(|request| request.end <= earliest);
            self.requests[from..].sort_by_key(|request| request.end);
        }
        self.sorted_until = self.requests.len();
    }

    /// Puts those that end before `time` first, with like lines side by side, and says how many they are.
    pub fn line_up_before(&mut self, time: Micros) -> usize {
        self.sort();
        let how_many = self.all().partition_point(|request| request.end < time);
        let due = &mut self.requests[self.start..][..how_many];
        due.chunk_by_mut(|one, next| one.end == next.end).for_each(|own| own.sort_unstable_by_key(copies::order));
        how_many
    }

    /// `indices` ascend, and are among those that are lined up.
    pub fn remove(&mut self, indices: &[usize]) {
        for (later, &index) in indices.iter().rev().enumerate() {
            let from = indices[..indices.len() - later - 1].last().map_or(0, |before| before + 1);
            self.requests[self.start..].copy_within(from..index, from + later + 1);
        }
        self.start += indices.len();
    }

    pub fn remove_first(&mut self, how_many: usize) {
        self.start += how_many;
        if self.start as f64 >= MOST_LEFT_SHARE * self.requests.len() as f64 {
            self.requests.drain(..self.start);
            (self.start, self.sorted_until) = (0, self.sorted_until - self.start);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn it_is_a_list_that_is_sorted_whole_each_time(
            rounds in prop::collection::vec((prop::collection::vec((0..30_i64, 0..4_u32), 0..40), 0..30_i64, 1..5_usize), 1..8)
        ) {
            let (mut held, mut list) = (Held::default(), Vec::new());
            for (new, time, stride) in rounds {
                new.iter().for_each(|&(end, fingerprint)| held.push(Request { end, fingerprint, ..Request::default() }));
                list.extend(new);
                list.sort();
                let due: Vec<_> = list.extract_if(.., |(end, _)| *end < time).collect();
                prop_assert_eq!(held.line_up_before(time), due.len());
                held.remove(&(0..due.len()).step_by(stride).collect::<Vec<_>>());
                let kept: Vec<_> = (0..due.len()).filter(|index| index % stride > 0).map(|index| due[index]).collect();
                prop_assert!(held.all()[..kept.len()].iter().map(|one| (one.end, one.fingerprint)).eq(kept.clone()));
                held.remove_first(kept.len());
                prop_assert_eq!(held.all().len(), list.len());
            }
        }
    }
}
