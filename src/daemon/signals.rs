//! Signals. Each handler is installed at once, so a signal during start-up is not lost.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

#[cfg(unix)]
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The same, or the loss of the terminal.
#[cfg(unix)]
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let (stop, mut hang_up) = (stop()?, signal(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            () = stop => {}
            _ = hang_up.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub use stop as interruption;

#[cfg(unix)]
pub fn on_hang_up(act: impl Fn() + Send + 'static) -> io::Result<()> {
    let mut hang_up = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hang_up.recv().await.is_some() {
            act();
        }
    });
    Ok(())
}

#[cfg(not(unix))]
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

#[cfg(not(unix))]
pub fn on_hang_up(_: impl Fn() + Send + 'static) -> io::Result<()> {
    Ok(())
}
