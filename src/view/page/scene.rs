//! All that the page shows.

use crate::model::{Millis, Snapshot};
use crate::view::Trails;
use crate::view::metrics::Health;

pub struct Scene<'a> {
    pub snapshot: &'a Snapshot,
    pub trails: &'a Trails,
    pub health: &'a Health,
    /// The flags that give another command the daemon's own source.
    pub source_flags: &'a str,
    pub step: Millis,
}
