//! The exporters behind each route, from their samples to [`Signals`](crate::model::Signals).
//!
//! No series is remembered. The [`schedule`] starts a [`round`] for some routes and a stretch of time. That reads the
//! [`topology`] of their namespaces, makes each route's [`join`], and then adds every series of their workloads to a
//! [`tally`] as it arrives.

mod join;
mod places;
mod round;
mod schedule;
mod slots;
mod tally;
#[cfg(test)]
mod tests;
mod topology;

pub use self::join::{Tie, services};
pub use self::places::{Key, Place};
pub use self::round::Round;
pub use self::schedule::{Schedule, When};
