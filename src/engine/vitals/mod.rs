//! What the exporters behind a route show, held against what is usual for them. Nothing here names a cause.

mod effort;
mod means;
mod turnover;
mod watch;

pub use self::effort::Pace;
pub use self::turnover::{Churn, RollCall, Turnover};
pub use self::watch::{CacheState, Vitals, Watch};
