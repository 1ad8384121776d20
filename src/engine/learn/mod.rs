//! What nobody configures, learned for later steps to believe.
//!
//! - The **timeout** is the wait at which expired attempts pile up.
//! - The **attempts** are the rise over earlier demand, early in a storm, when every attempt fails.
//! - The **workers** come from a latency knee, or from the throughput of a backend that a storm keeps busy, which
//!   assumes that dead work costs what live work does.
//! - The **slowdown under backlog** is capacity over that throughput, where the cause is known to have ended.

mod knee;
mod learner;
mod samples;
mod scene;

pub use self::learner::Learner;
pub use self::scene::Scene;
