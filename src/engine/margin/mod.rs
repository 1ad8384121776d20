//! For a route with no incident, how far the edge is, and the early warning that it is near.

mod approach;
mod distance;
mod edge;
mod signs;
mod warning;

pub use self::approach::Signal;
pub use self::distance::{fragilities, measure};
pub use self::edge::edge_and_planned;
pub use self::signs::Signs;
pub use self::warning::Warning;
