//! Access logs, from files that are whole or still growing.

mod files;
mod input;
mod reader;
mod tail;

pub use self::files::{LogFiles, Reading};
pub use self::tail::LogFollower;
