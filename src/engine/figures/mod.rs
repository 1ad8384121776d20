//! The numbers of a row, each with where it came from and its 90% interval.

pub mod exact;
pub mod failure;
pub mod service;
mod summary;
pub mod traffic;

pub use self::summary::LogSummary;
