//! Stage 4: what is taken as true of a route's size and its clients.
//!
//! A configured value ranks above a learned one. But one that the data contradicts is set aside and reported, so that
//! a typing mistake wakes nobody.

mod beliefs;
mod capacity;
mod clients;
mod fit;
mod pool;
mod size;

pub use self::beliefs::{Beliefs, Held};
pub use self::capacity::{Capacity, OVER_CAPACITY, ceiling, guess_rate};
pub use self::fit::{Fit, Size};
pub use self::pool::{Pool, PoolLoad};
pub use self::size::TOO_STEADY_IF_LEARNED;
