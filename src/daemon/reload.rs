//! When to read the configuration again: on SIGHUP, on a request, and when its files have changed.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use super::status::Status;
use super::{access, signals};
use crate::config::Config;
use crate::config::files::{is_stream, stamps};

/// Files are looked at this often. A change counts once it has stood for one look, so a half-written file is not read.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A reload reads the newest files, so one that is waiting serves every later cause too.
pub const QUEUED_REQUESTS: usize = 1;

/// With somewhere to send the outcome, if anyone waits for it.
pub type Request = Option<oneshot::Sender<Result<(), String>>>;

/// Given the configuration that is running.
type Load = Box<dyn Fn(&Config) -> Result<Config, String>>;

pub struct Reloader {
    /// The file or folder that `load` reads.
    pub path: Option<PathBuf>,
    pub load: Load,
    pub on_success: fn(&Config),
}

impl Reloader {
    pub(super) fn watch(&self, requests: mpsc::Sender<Request>, status: watch::Receiver<Status>) -> io::Result<()> {
        let ask = move || drop(requests.try_send(None));
        signals::on_hang_up(ask.clone())?;
        let Some(path) = self.path.clone().filter(|path| !is_stream(path)) else { return Ok(()) };
        let look = move || {
            let config = status.borrow().config.clone();
            config.teams.iter().map(|team| &team.path).chain([&path]).flat_map(|path| stamps(path)).collect::<Vec<_>>()
        };
        let (mut read, mut seen) = (look(), look());
        // A thread, because a look at a network file system may block.
        std::thread::Builder::new().name("config watcher".to_owned()).spawn(move || {
            loop {
                std::thread::sleep(LOOK_INTERVAL);
                let before = std::mem::replace(&mut seen, look());
                if seen == before && seen != read {
                    read = before;
                    ask();
                }
            }
        })?;
        Ok(())
    }

    /// The new configuration, if it can replace `running`.
    pub(super) fn read(&self, running: &Config) -> Result<Config, String> {
        if let Some(path) = self.path.as_deref().filter(|path| is_stream(path)) {
            return Err(format!("{} is a pipe or a device, which cannot be read twice", path.display()));
        }
        let config = (self.load)(running)?;
        config.files.check_whole(&running.files).map_err(|error| error.to_string())?;
        if let Some(protection) = access::lost_protection(&running.web, &config.web) {
            return Err(format!(
                "web: {protection} is gone, as from a file that is cut off; dropping it needs a restart"
            ));
        }
        if !config.names_alertmanagers && !running.alerting.urls.is_empty() {
            return Err(
                "alertmanager.urls is gone, as from a file that is cut off; to post no more, set it to []".into()
            );
        }
        if config.listen != running.listen {
            return Err(format!("listen: moving from {} to {} needs a restart", running.listen, config.listen));
        }
        if config.shard != running.shard {
            return Err(format!("shard: moving from {} to {} needs a restart", running.shard, config.shard));
        }
        access::check(&config.web).map(|()| config)
    }
}
