//! Why a command was not done.

use std::io;

use crate::config::ConfigError;
use crate::daemon::DaemonError;
use crate::source::SourceError;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{0}")]
    Impossible(String),
    #[error("{0}")]
    CheckFailed(String),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Daemon(#[from] DaemonError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Failure {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Usage(_) | Self::Config(_) | Self::Daemon(DaemonError::Web(_)) => 2,
            Self::CheckFailed(_) => 3,
            _ => 1,
        }
    }
}
