//! Retries, where clients send the same request id again.
//!
//! An id that a gateway has minted never repeats, and one that is passed down a call tree repeats without being a
//! retry. So a line counts only if an attempt with its id, at the same path, went badly before.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use crate::model::Request;

/// Two generations of this many bad attempts are remembered: some minutes of a large storm.
const GENERATION: usize = 200_000;
/// A success that took this long may have been given up on.
const SLOW_SECONDS: f64 = 0.5;

#[derive(Debug, Default)]
pub struct Repeats {
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Repeats {
    pub fn is_repeat(&mut self, id: &[u8], path: &[u8], request: &Request) -> bool {
        let key = FixedState::default().hash_one((id, path));
        let is_known = self.newer.contains(&key) || self.older.contains(&key);
        if request.outcome.is_none_or(|outcome| !outcome.is_success())
            || request.latency_seconds() >= Some(SLOW_SECONDS)
        {
            if self.newer.len() == GENERATION {
                self.older = std::mem::take(&mut self.newer);
            }
            self.newer.insert(key);
        }
        is_known
    }
}
