//! The only state machine. It follows one failure from its onset until the route has carried its usual load
//! again, and gives the state.
//!
//! ```text
//!  no incident --fails--> Failing --a loop holds--> Sustained --the jam is gone--> Recovering
//!       ^                  |  ^                         |                            |   |
//!       +------clear-------+  +-------not serving-------+----------------------------+   |
//!       +---------------------------------load is back-----------------------------------+
//! ```

mod onset;
mod stage;
mod tenure;
mod verdict;

pub use self::onset::{follow, follow_backends};
pub use self::stage::{Incident, Stage};
pub use self::tenure::Tenure;
pub use self::verdict::Verdict;
