//! Observations and a time go in; a verdict for every route comes out. No I/O, no clock, no async.
//!
//! A step makes two passes, [`measure`] and [`judge`], with routes added up into their pools in between. The passes
//! call the stages, and each stage is a folder that uses only those before it. ARCHITECTURE.md has the map.

// The stages, in order.
mod window;

mod baseline;

mod symptoms;

mod sizing;

mod vitals;

mod believe;

mod diagnose;

mod incident;

mod margin;

mod remedy;

mod figures;

mod learn;

// What calls them, and what they share.
#[cfg(test)]
mod fixture;
mod fleet;
mod judge;
mod measure;
mod memory;
mod mesh_depth;
mod planning;
mod route;
mod starvation;
mod streak;
mod tuning;
mod workloads;

pub use self::figures::LogSummary;
pub use self::fleet::Engine;
pub use self::memory::Memory;
pub use self::planning::Study;
pub use self::remedy::{Controller, Drill, Refusal};
pub use self::symptoms::FAILING_SHARE;
pub use self::tuning::Tuning;
pub use self::window::{Details, stale_after};
