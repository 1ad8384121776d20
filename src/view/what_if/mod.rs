//! The answers of `simulate` and `model`, in words, tables and figures.

pub mod assumptions;
pub mod capacity;
pub mod cycles;
mod figure;
pub mod fold;
pub mod kingman;
mod numbers;
mod premise;
pub mod retries;
mod sheet;
pub mod simulation;
pub mod study;
mod svg;
mod terminal;

pub use self::premise::{Origin, Premise, Provenance};
pub use self::sheet::Sheet;
