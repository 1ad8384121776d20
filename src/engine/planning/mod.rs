//! What would break first under more load: a [`study`] of the fleet, and from it each route's [`prospect`].

mod prospect;
mod study;

pub use self::study::Study;
