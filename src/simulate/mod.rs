//! Seeded, request-level simulation of a route behind a gateway.
//!
//! One [`queue`] serves two uses. The demo turns it into the gateway's and the [`cluster`]'s metrics, which enter by the
//! same door as real data. A [`scenario`] puts it through a trigger, many times over, to compare [`defences`].

mod cache;
mod calibrate;
mod cluster;
pub mod defences;
mod demo;
pub mod ensemble;
mod exporter;
mod guards;
mod law;
mod parts;
mod queue;
mod replicas;
mod route;
mod scenario;
mod score;
pub mod search;

pub use self::calibrate::{Calibration, Parameter};
pub use self::demo::Demo;
pub use self::scenario::Scenario;
pub use self::score::TOLERATED_FAILURE_SHARE;
#[cfg(test)]
pub use self::{
    cache::Cache,
    cluster::{Cluster, Workers},
    law::Law,
    parts::{Backend, Clients, Conditions, Reply},
    queue::Queue,
    replicas::Probes,
    route::SimulatedRoute,
};
