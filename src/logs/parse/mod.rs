//! Lines of access logs in, requests out. No I/O.
//!
//! A line loses its [`wrapper`], is cut into [`field`]s by a [`template`] or as [`json`] or [`csv`], and is then read
//! as a request by its [`format`](mod@format), which [`detect`] chooses.

mod csv;
mod detect;
mod dialect;
mod field;
mod format;
mod json;
mod naming;
mod options;
mod parser;
mod remarks;
mod repeats;
mod stamp;
mod tally;
mod template;
#[cfg(test)]
mod tests;
mod wild;
mod wrapper;

pub use self::dialect::finer_stamps;
pub use self::options::LogOptions;
pub use self::parser::Parser;
pub use self::tally::Tally;
