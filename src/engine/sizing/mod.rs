//! Capacity by the utilization law: what a request uses of each resource, against what there is of it.
//!
//! It needs no load test, but gives an upper bound, since a limit that nothing exports may come first.

mod idle;
mod meter;
mod supply;
#[cfg(test)]
mod tests;
mod usage;

pub use self::supply::{Bound, CpuUse, Supply};
pub use self::usage::Usage;
