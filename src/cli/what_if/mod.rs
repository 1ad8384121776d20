//! The commands `simulate` and `model`.

mod answer;
mod lab;
mod live;
pub mod model;
mod question;
mod range;
pub mod simulate;
