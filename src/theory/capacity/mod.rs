//! Throughput against load: its two branches, the drop between them, the knee, and a scalability law.

mod answer;
mod branches;
mod history;
mod load_test;
mod point;
mod usl;

pub use self::answer::{Answer, of_table};
pub use self::history::History;
pub use self::load_test::read_load_test;
pub use self::point::{LoadKind, Point};
