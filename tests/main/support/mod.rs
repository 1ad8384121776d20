//! What the tests share. Every server binds to 127.0.0.1, and stops when it is dropped.

pub mod access_log;
pub mod alertmanager;
pub mod backend;
pub mod browser;
pub mod certificates;
pub mod clients;
pub mod daemon;
pub mod faulty;
pub mod fleet;
pub mod haproxy;
pub mod http;
pub mod nginx;
pub mod ordeal;
pub mod postgres;
pub mod process;
pub mod prometheus;
pub mod proxy;
pub mod recipe;
pub mod recording;
pub mod remote_write;
pub mod rows;
pub mod scratch;
pub mod time;
pub mod what_if;

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
