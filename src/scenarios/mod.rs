//! Seeded stories, simulated request by request and judged through the real ingest path.
//!
//! The tests under `accuracy` print what they measure. They run on a small sample unless `ACCURACY_SCALE` is set:
//! docs/accuracy.md has the command for the full one.

mod accuracy;
mod awkward;
mod counted;
mod frugal;
mod history;
mod lab;
mod mechanisms;
mod planning;
mod recovering;
mod rig;
mod settings;
mod slowing;
mod states;
mod stories;
mod views;
