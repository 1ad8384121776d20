//! Every preset, through the real binary: on generated metrics with known answers, and on real gateways' own.

// So that clippy treats every function here as test code.
#![cfg(test)]

mod applications;
mod configured;
mod meshes;
mod outcomes;
mod page;
mod proxies;
mod recorded;
mod renamed;
mod replay;
