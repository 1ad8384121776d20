//! A route's declared retry policy, held to the retry contract.
//!
//! Worst-case calls are `logical requests × Π over layers (attempts × fan-out × (1 + hedges))`. No failure can sustain
//! itself below `capacity / (those calls × how much a backlog slows the backend)`. What is not declared is unknown, and
//! is named; it is never taken as the safe value.

mod answer;
mod finding;
mod observed;
mod policy;
mod rules;

pub use self::answer::Answer;
pub use self::finding::{Finding, Status};
pub use self::observed::Observed;
pub use self::policy::Policy;
