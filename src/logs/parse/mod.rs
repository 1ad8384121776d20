//! Lines of access logs in, requests out. No I/O.
//!
//! Each line goes the same way:
//!
//! 1. It loses its [`wrapper`]: any [`prefix`]es and [`envelope`]s that collectors put around it.
//! 2. Its [`format`](mod@format) cuts it into [`field`]s, by a [`template`] or as [`json`] or [`csv`]. It must have the
//!    format's whole shape. One that does not is a [`message`] of the program's own, or else unreadable.
//! 3. The fields are given their [`meaning`]: times, durations and an [`outcome`]. [`naming`] finds the route.
//!
//! [`detect`] chooses the wrapper and the format by what most lines of a sample agree on, and a [`tally`] says what
//! became of every line.

mod columns;
mod csv;
mod detect;
mod dialect;
mod duration;
mod envelope;
mod field;
mod format;
mod json;
mod keys;
mod meaning;
mod message;
mod naming;
mod number;
mod options;
mod outcome;
mod parser;
mod prefix;
mod remarks;
mod repeats;
mod stamp;
mod tally;
mod template;
#[cfg(test)]
mod tests;
mod wild;
mod wrapper;

pub use self::naming::Routes;
pub use self::options::LogOptions;
pub use self::parser::Parser;
pub use self::tally::Tally;
