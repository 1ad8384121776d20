//! Access logs, from files that are whole or still growing.

mod analysis;
mod files;
mod input;
mod reader;
mod tail;

pub use self::analysis::{Event, Findings, analyze};
pub use self::files::LogFiles;
pub use self::tail::LogFollower;
