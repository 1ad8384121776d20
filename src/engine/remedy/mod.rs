//! The way out of a failure. How much load to let in, how to refill, and which lever fits.

mod controller;
mod drill;
mod ladder;
mod levers;
mod limit;
mod plan;
mod refill;

pub use self::controller::{Controller, Refusal};
pub use self::drill::Drill;
pub use self::limit::Limit;
pub use self::plan::RecoveryPlan;
