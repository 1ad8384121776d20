//! Ingest and engine joined, and driven through time. Every command runs on this.

mod census;
mod follow;
mod look_back;
mod plan;
mod read;
mod reader;
mod signals;
mod steps;
mod workers;

pub use self::follow::Follower;
pub use self::plan::{Plan, plan};
pub use self::reader::Reach;
pub use self::steps::Pipeline;
