//! What is taken as true of a route's size and its clients.
//!
//! A configured value ranks above a learned one. But one that the data contradicts is set aside and reported, so that
//! a typing mistake wakes nobody. A workload's limits give its size, unless it has been seen to give out before them.

mod beliefs;
mod capacity;
mod clients;
mod fit;
mod pool;
mod size;

pub use self::beliefs::{Beliefs, Held};
pub use self::capacity::{Capacity, OVER_CAPACITY, ceiling, guess_rate};
pub use self::fit::{Fit, Size};
pub use self::pool::{Limits, Pool, PoolLoad};
pub use self::size::TOO_STEADY_IF_LEARNED;
