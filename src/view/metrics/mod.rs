//! Verdicts, figures and the daemon's own health, in Prometheus's text format.

mod encode;
mod health;
mod verdicts;

pub use self::encode::CONTENT_TYPE;
pub use self::health::{Health, Workload, write_health};
pub use self::verdicts::{Alarms, Export, route_labels, write_verdicts};
