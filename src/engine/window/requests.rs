//! What single requests show, where a log has them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::model::Millis;
use crate::stats::stream::Detail;

/// A route's stream as a whole, and each instance's part of it.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub route: Detail,
    pub instances: Vec<(Arc<str>, Detail)>,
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
        Self { route: Detail::sum(parts.map(|part| &part.route)), instances }
    }
}

/// A window of steps.
#[derive(Debug, Default)]
pub struct Requests {
    steps: VecDeque<(Millis, Details)>,
    pub serving_instances: usize,
}

impl Requests {
    pub fn push(&mut self, time: Millis, details: Details, window: Millis) {
        while self.steps.pop_front_if(|(earlier, _)| *earlier <= time - window).is_some() {}
        self.steps.push_back((time, details));
    }

    pub fn since(&self, start: Millis) -> Details {
        Details::sum(self.steps.iter().filter(|(time, _)| *time > start).map(|(_, details)| details))
    }
}
