//! One snapshot, shown several ways.

mod axis;
mod changes;
mod contract;
pub mod defence;
pub mod diagnosis;
pub mod evidence;
mod filter;
mod incidents;
pub mod json;
pub mod metrics;
pub mod page;
pub mod plan;
pub mod prose;
mod rate_limit;
pub mod recovery;
mod snippet;
mod table;
pub mod text;
mod trail;
pub mod what_if;

pub use self::changes::{Change, Changes, Standing};
pub use self::contract::{Contract, Ruling};
pub use self::filter::{Filter, link_to_pool, link_to_route};
pub use self::incidents::IncidentLog;
pub use self::snippet::GatewayKind;
pub use self::trail::Trails;
