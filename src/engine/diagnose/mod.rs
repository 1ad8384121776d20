//! What holds a failure, how sure that is, and whether its outside cause is still there.
//!
//! Each mechanism is one file with a pure `examine`, and one entry in the list in [`weighing`].

mod backlog;
mod case;
mod cold_cache;
mod contention;
mod ejection;
mod finding;
mod jam;
mod outage;
mod overload;
mod retries;
mod slow_backend;
mod trigger;
mod weighing;

pub use self::case::{COPING_SHARE, Case};
pub use self::trigger::trigger;
pub use self::weighing::Weighing;
