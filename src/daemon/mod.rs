//! Runs a pipeline against the clock, and serves what it finds.

mod access;
mod announce;
mod clock;
mod feeds;
mod listener;
mod log_feed;
mod packed;
mod poller;
mod prometheus_feed;
mod reload;
mod server;
mod signals;
mod status;

use std::io;
use std::net::SocketAddr;

use tokio::sync::{mpsc, watch};

pub use self::announce::Log;
pub use self::clock::now;
pub use self::feeds::{DemoFeed, Feed, ScrapeFeed};
pub use self::log_feed::LogFeed;
use self::poller::Poller;
pub use self::prometheus_feed::{PrometheusFeed, skew_hint};
pub use self::reload::Reloader;
use self::server::Shared;
pub use self::signals::interruption;
use self::status::Status;
use crate::config::Config;
use crate::model::Snapshot;
use crate::notify::{self, Ledger, Mailroom, Outbox};

#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    #[error("{0}")]
    Web(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Polls `feed` and serves its verdicts until SIGTERM or SIGINT. `announce` is shown every snapshot that is served.
pub async fn run(
    config: Config,
    feed: impl Feed,
    reloader: Option<Reloader>,
    announce: impl FnMut(&Snapshot),
) -> Result<(), DaemonError> {
    access::check(&config.web).map_err(DaemonError::Web)?;
    let stop = signals::stop()?;
    let (listen, scheme) = (config.listen, if config.web.tls_server_config.is_some() { "https" } else { "http" });
    let (status, watched) = watch::channel(Status::new(config, feed.stale_after()));
    let (reloads, requests) = mpsc::channel(reload::QUEUED_REQUESTS);
    if let Some(reloader) = &reloader {
        reloader.watch(reloads.clone(), watched.clone())?;
    }
    let socket = listener::bind(listen).await.map_err(|error| DaemonError::Listen(listen, error))?;
    tracing::info!("listening on {scheme}://{}", socket.local_addr()?);

    let (outbox, to_post) = watch::channel(Outbox::default());
    let (to_ledger, heard) = mpsc::unbounded_channel();
    let shared = Shared::new(watched.clone(), reloads);
    let poller = Poller {
        feed,
        status: status.clone(),
        trails: shared.trails.clone(),
        ledger: Ledger::default(),
        outbox,
        heard,
    };

    // On threads of their own, so that a long step delays no scrape, probe or alert.
    let server = tokio::spawn(listener::serve(socket, server::router(shared), watched));
    let report = move |peers| status.send_modify(|status| status.health.alertmanagers = peers);
    tokio::spawn(notify::deliver_forever(Mailroom { outbox: to_post, heard: to_ledger, now }, report));
    tokio::select! {
        () = stop => tracing::info!("stopping"),
        () = poller.run(reloader, requests, announce) => {}
        ended = server => ended.map_err(io::Error::other)?,
    }
    Ok(())
}
