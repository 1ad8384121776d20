//! Which alerts fire, and their posting straight to Alertmanager.
//!
//! The [`Ledger`] decides what is firing and what has just ended. The shipped rules read that from the daemon's metrics.
//! Or else [`deliver_forever`] posts it to each Alertmanager at its own pace.
//! Daemons never talk to each other, so `reconcile` keeps one from undoing what another knows better.

mod alert;
mod catalog;
mod courier;
mod cover;
mod delivery;
mod endings;
mod faults;
mod ledger;
mod peers;
mod reconcile;
mod risks;
mod wording;

pub use self::alert::Heard;
pub use self::courier::{Mailroom, Outbox};
pub use self::delivery::deliver_forever;
pub use self::faults::Condition;
pub use self::ledger::Ledger;
pub use self::peers::{AlertmanagerUrl, probe};
pub use self::wording::Alerting;
