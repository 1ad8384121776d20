//! A route's recent traffic, added up over its instances, and whether there is enough of it to judge.

mod cadence;
mod current;
mod flow;
mod frugal;
mod histograms;
mod instance;
mod jitter;
mod levels;
mod plateau;
mod requests;
mod service_timer;
mod split;
mod sufficiency;
mod timeline;
mod variability;

pub use self::current::Window;
pub use self::flow::{Flow, late_share_by_mean};
pub use self::frugal::push_frugally;
pub use self::jitter::{LatencyJitter, TRIMMED_FACTOR};
pub use self::levels::{Level, Levels, STRETCH};
pub use self::plateau::Plateau;
pub use self::requests::{Details, Requests};
pub use self::service_timer::ServiceTimer;
pub use self::split::Split;
pub use self::sufficiency::{insufficiency, stale_after, too_little};
pub use self::timeline::{Tick, Timeline};
pub use self::variability::Variability;
