//! Loops between services, in max-plus algebra.
//!
//! A call into service i weighs `Sᵢ − T`: the time that i needs for a request, E[S] over its workers, less the mean
//! gap between those calls. A service's own load is a loop to itself. The largest mean weight of any loop is the
//! eigenvalue: the backlog gained at each event if it is positive, and drained if not. Keeping a share p of traffic
//! stretches every gap to T/p, so `p_crit` is the least ΣT / ΣS of any loop. It is a bound, for a fluid with no bursts.
//!
//! A service's own load is at least that of any call into it, unless the question says otherwise. A single service is
//! then always the tightest loop, so the tightest through several services is given as well.

mod file;
mod graph;
pub mod mesh;
mod ratio;

pub use self::file::Question;
pub use self::graph::{Answer, Cut, Graph, Loop};
