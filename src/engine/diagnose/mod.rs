//! Stage 5: whether a failure would outlive its cause, and whether that cause is still there.
//!
//! Each mechanism is one file with a pure `examine`, and one entry in [`MECHANISMS`].

mod backlog;
mod case;
mod finding;
mod jam;
mod retries;
mod trigger;

pub use self::case::{COPING_SHARE, Case};
pub use self::finding::Finding;
pub use self::trigger::trigger;

/// Of two findings of one kind, the earlier here is reported.
const MECHANISMS: [fn(&Case<'_>) -> Finding; 2] = [retries::examine, backlog::examine];

/// A loop that holds, or else one that may yet be shown to, or else why the first is ruled out.
pub fn diagnose(case: &Case<'_>) -> Finding {
    let [first, others @ ..] = MECHANISMS.map(|examine| examine(case));
    others.into_iter().fold(first, |best, other| if other.rank() > best.rank() { other } else { best })
}
