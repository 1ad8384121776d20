//! Lines that are given twice: in a copy of a file, in exports that overlap, or by a shipper that sent them again.
//!
//! Two like lines prove nothing, as in a coarse format real requests can look the same. But then unique lines lie
//! between them. So lines are dropped only within a long run in which every line of an instance has its double.

use crate::model::Request;

/// Two instances that share a load test's identical requests have equal counts in every other second. That it happens
/// this many times in a row is beyond chance.
const CONVINCING_GROUPS: usize = 32;

/// Consecutive groups of like lines that each look doubled.
#[derive(Debug, Default)]
struct Run {
    groups: usize,
    last_size: usize,
    /// The lines to drop if the run proves long enough.
    suspects: Vec<usize>,
}

impl Run {
    fn end(&mut self) {
        (self.groups, self.last_size) = (0, 0);
        self.suspects.clear();
    }

    /// With a group that has `size` real lines, and `surplus` ones.
    fn extend(&mut self, size: usize, surplus: impl Iterator<Item = usize>, dropped: &mut Vec<usize>) {
        // An even load has the same count everywhere by itself.
        self.groups += usize::from(size == 1 || size != self.last_size);
        self.last_size = size;
        self.suspects.extend(surplus);
        if self.groups >= CONVINCING_GROUPS {
            dropped.append(&mut self.suspects);
        }
    }
}

#[derive(Debug, Default)]
struct Instance {
    /// Its lines are another instance's too.
    shared: Run,
    /// It has each of its lines this many times.
    repeated: Run,
    times: usize,
}

#[derive(Debug, Default)]
pub struct Copies {
    /// By their numbers.
    instances: Vec<Instance>,
}

/// Among requests with one end, the order in which like lines are side by side.
pub fn order(request: &Request) -> u64 {
    u64::from(request.fingerprint) << u16::BITS | u64::from(request.instance)
}

impl Copies {
    /// The indices of the surplus lines, ascending. The requests are in [`order`], and follow those of the last call.
    pub fn find(&mut self, requests: &[Request]) -> Vec<usize> {
        let (mut dropped, mut start) = (Vec::new(), 0);
        for alike in requests.chunk_by(|one, next| (one.end, one.fingerprint) == (next.end, next.fingerprint)) {
            let by_instance = || alike.chunk_by(|one, next| one.instance == next.instance);
            for (place, own) in by_instance().enumerate() {
                let number = usize::from(own[0].instance);
                if self.instances.len() <= number {
                    self.instances.resize_with(number + 1, Instance::default);
                }
                let is_shared = by_instance().take(place).any(|other| other.len() == own.len());
                self.instances[number].take(own, start, is_shared, &mut dropped);
                start += own.len();
            }
        }
        for instance in &mut self.instances {
            instance.shared.suspects.clear();
            instance.repeated.suspects.clear();
        }
        dropped.sort_unstable();
        dropped.dedup();
        dropped
    }
}

impl Instance {
    fn take(&mut self, own: &[Request], start: usize, is_shared: bool, dropped: &mut Vec<usize>) {
        let end = start + own.len();
        if is_shared {
            self.shared.extend(own.len(), start..end, dropped)
        } else {
            self.shared.end()
        }

        // Twins were written one after the other, so they are of the same copy.
        let copies = gcd(own.len(), own.iter().filter(|request| !request.is_twin).count());
        self.times = gcd(self.times, copies);
        if self.times == 1 {
            self.repeated.end();
            self.times = copies;
        }
        if self.times > 1 {
            let size = own.len() / self.times;
            self.repeated.extend(size, start + size..end, dropped);
        }
    }
}

fn gcd(one: usize, other: usize) -> usize {
    if other == 0 { one } else { gcd(other, one % other) }
}
