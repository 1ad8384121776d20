//! Ingest and engine joined, and driven through time. Every command runs on this.

mod census;
mod follow;
mod look_back;
mod read;
mod reader;
mod signals;
mod steps;

pub use self::follow::Follower;
pub use self::reader::Reach;
pub use self::steps::Pipeline;
