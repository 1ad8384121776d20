//! What every stage is given: one route's traffic at one step.

use super::flow::Flow;
use super::timeline::Timeline;
use crate::engine::tuning::Tuning;
use crate::model::{Millis, RouteProfile};

#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub now: Millis,
    pub tuning: &'a Tuning,
    pub profile: &'a RouteProfile,
    pub timeline: &'a Timeline,
}

impl Window<'_> {
    pub fn start(&self) -> Millis {
        self.now - self.tuning.window
    }

    pub fn flow(&self) -> Flow {
        self.timeline.flow_since(self.start())
    }

    /// The time that lies this delay back, at the tuning's pace.
    pub fn ago(&self, delay: Millis) -> Millis {
        self.now - self.tuning.paced(delay)
    }
}
