//! Single requests, put in order and folded into the engine's steps. No I/O.
//!
//! The [`pipeline`] sorts them while they are [`held`], drops [`copies`] and finds [`holes`]. The [`roster`] has a [`stream`] for each route,
//! which adds its requests up in [`slice`](mod@slice)s and times its [`arrivals`].

mod arrivals;
mod copies;
mod held;
mod holes;
mod losses;
mod pipeline;
mod roster;
mod slice;
mod stream;
#[cfg(test)]
mod tests;

pub use self::pipeline::LogPipeline;
