//! Tells whether two sets of series come from one process, however each job has labelled it.

use crate::ingest::fingerprint::hash;
use crate::ingest::pattern::label;
use crate::ingest::preset::Preset;
use crate::model::Series;

/// Hashes of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    /// The pod's, usually. Zero if the job gives none.
    name: u64,
    host: u32,
    port: u32,
    job: u32,
    pub is_fallback: bool,
}

impl Identity {
    pub fn of(preset: &Preset, series: &Series<'_>) -> Self {
        let address = label(series, "instance");
        let (host, port) = address.rsplit_once(':').unwrap_or((address, ""));
        let is_alias = port.parse().is_ok_and(|port| preset.ports.contains(&port));
        Self {
            name: preset.own_instance_name(series).map_or(0, hash),
            host: hash(host) as u32,
            port: if is_alias { 0 } else { hash(port) as u32 },
            job: hash(label(series, "job")) as u32,
            is_fallback: preset.is_fallback(series),
        }
    }

    /// One job's targets are distinct processes. Two jobs may reach one pod at different ports, or only one name it.
    pub fn is_same_process(self, other: Self) -> bool {
        let (is_same_port, is_other_job) = (self.port == other.port, self.job != other.job);
        let is_same = match (self.name, other.name) {
            (0, 0) => is_same_port,
            (0, _) | (_, 0) => is_same_port && is_other_job,
            (one, another) => one == another && (is_same_port || is_other_job),
        };
        is_same && self.host == other.host && self.is_fallback == other.is_fallback
    }
}
