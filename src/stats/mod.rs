//! Estimators and queueing formulas. Numbers in, numbers out: nothing here knows about routes.

pub mod dispersion;
pub mod fluctuation;
pub mod gaps;
pub mod knee;
pub mod level;
pub mod moments;
mod order;
pub mod queueing;
mod root;
pub mod shape;
pub mod significance;
pub mod sketch;
pub mod small;
pub mod stall;
pub mod stream;

pub use self::order::{median, quantile, trimmed_mean};
pub use self::root::{root, root_near};
pub use self::significance::share_at_least;
