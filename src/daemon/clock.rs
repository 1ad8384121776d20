//! This machine's clock.

use std::time::SystemTime;

use crate::model::Millis;

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}
