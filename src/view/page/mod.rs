//! The page at `/`: plain HTML and SVG, rendered here, in one reply that loads nothing else.
//!
//! `maud` escapes every value. The one script refreshes the page, searches as you type and reads charts out; without it, all else works.

mod badge;
mod capacity;
mod chart;
mod course;
mod figures;
mod fleet;
mod frame;
mod goodput_plot;
mod headline;
mod live;
mod plan;
mod report;
mod route;
mod runbooks;
mod scene;
mod shards;
mod table;

pub use self::frame::CONTENT_SECURITY_POLICY;
pub use self::live::render;
pub use self::plan::report as plan_report;
pub use self::report::report;
pub use self::runbooks::runbooks;
pub use self::scene::Scene;
