//! Access logs, from bytes on disk to the engine's rows.
//!
//! ```text
//! read                 parse                 fold
//! files -> lines       lines -> requests     requests -> observations -> engine
//! ```
//!
//! Only [`read`] does I/O.

mod fold;
mod parse;
mod read;

pub use self::fold::LogPipeline;
pub use self::parse::{LogOptions, Routes};
pub use self::read::{Event, Findings, LogFiles, LogFollower, analyze};
