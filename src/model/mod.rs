//! The words that every layer shares: what goes into the engine and what comes out.

mod advice;
mod diagnosis;
pub mod evidence;
mod figure;
mod handle;
mod learned;
mod observation;
mod outcome;
mod outlook;
pub mod quantity;
mod request;
mod route;
mod sample;
mod selector;
mod shard;
mod signals;
pub mod time;
mod verdict;
pub mod words;

pub use advice::{Advice, Lever, RefillStep};
pub use diagnosis::{Certainty, Check, Diagnosis, Mechanism};
pub use evidence::Evidence;
pub use figure::{Estimate, Figure, Figures, Provenance, Z_90, rounded};
pub use handle::{ConfigHandle, GatewayKind};
pub use learned::{Finding, Learned, Lesson};
pub use observation::{Histogram, Observation, Outcomes, Timing};
pub use outcome::Outcome;
pub use outlook::{LoadCurve, Outlook, Prospect, Risk};
pub use request::{Batch, Origin, Request};
pub use route::{RouteId, RouteProfile, RouteSettings, Workers};
pub use sample::{Sample, Series, Sink, is_plain_name, is_replica_label};
pub use selector::{Choice, Matcher, Selector};
pub use shard::Shard;
pub use signals::{Autoscaler, Backend, Bottleneck, Cache, Replicas, Resource, Restarts, Signals};
pub use time::{Millis, Span};
pub use verdict::{GatewayVerdict, Row, Snapshot, State, Trigger};
