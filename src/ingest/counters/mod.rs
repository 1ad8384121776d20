//! From counters to increments that can be believed.
//!
//! A [`target`] is one process's traffic for one route, which may arrive in several [`feed`]s. A feed differences its
//! [`track`]s scrape by scrape. [`plausibility`] alone decides whether to believe the result, from the feed's own
//! history and from when its process [`starts`].

mod doubt;
mod feed;
mod identity;
mod plausibility;
mod starts;
mod target;
mod track;
mod volume;

pub use self::doubt::Doubt;
pub use self::feed::{Drained, Origin};
pub use self::identity::Identity;
pub use self::starts::Starts;
pub use self::target::Target;
pub use self::track::{SeriesKey, Track};
