//! What there is to learn from at one step.

use crate::engine::baseline::Calm;
use crate::engine::believe::Pool;
use crate::engine::incident::Incident;
use crate::engine::symptoms::Reading;
use crate::engine::window::Window;

pub struct Scene<'a> {
    pub window: Window<'a>,
    pub reading: &'a Reading,
    pub calm: &'a Calm,
    /// As configured.
    pub pool: &'a Pool,
    pub incident: Option<&'a Incident>,
}
