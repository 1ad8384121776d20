//! What is usual for a route, learned from its calm periods only.

mod blocks;
mod calm;
mod load;

pub use self::blocks::Baseline;
pub use self::calm::{Calm, LONG_WAIT_SECONDS};
pub use self::load::Load;
