//! Plain facts about the window, held against the baseline. Nothing here names a cause or a state.

pub mod backends;
mod course;
mod losses;
mod pressure;
mod reading;
mod waits;
mod yardstick;

pub use self::course::{COLLAPSED_SHARE, Course, DEMAND_ERROR};
pub use self::losses::{Symptoms, unseen_outcomes};
pub use self::pressure::Pressure;
pub use self::reading::{Latest, Reading, failing_in_bursts};
pub use self::yardstick::{CLEAR_SHARE, FAILING_SHARE, STARVED_SHARE, Yardstick, standing_wait_seconds};
