//! The ways to install: the image, the chart, the plain manifests and the Compose file.

mod apiserver;
mod chart;
mod cluster;
mod compose;
mod helm;
mod image;
mod manifests;
mod recipes;
mod refusals;

fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

#[track_caller]
fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}
