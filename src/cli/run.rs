//! `separatrix run`

use super::failure::Failure;
use super::logging;
use super::settings::{LogArgs, Source, SourceArgs, connect, flag};
use crate::daemon::{self, Log, LogFeed, PrometheusFeed, Reloader, ScrapeFeed};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Where to serve verdicts [default: 127.0.0.1:9797]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Post alerts straight to each of these; dns+URL stands for every address of its host
    #[arg(long, value_name = "URL", num_args = 1..)]
    alertmanager: Option<Vec<String>>,
    /// Judge only one share of the routes, as 0/3, 1/3 and 2/3 do between them
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// text or json [default: text]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<String>,
    #[command(flatten)]
    logs: LogArgs,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let flags = [
        flag("--listen", "listen", args.listen),
        flag("--alertmanager", "alertmanager.urls", args.alertmanager),
        flag("--shard", "shard", args.shard),
        flag("--log-format", "log_format", args.log_format),
    ];
    let settings = args.source.settings(flags.into_iter().chain(args.logs.flags()));
    let config = settings.start()?;
    // The file may have held the login, and a restart must not do what a reload refuses to.
    if let Some(path) = config.files.empty().next().filter(|_| !config.listen.ip().is_loopback()) {
        let (path, listen) = (path.display(), config.listen);
        return Err(Failure::Usage(format!(
            "{path} is empty, as a failed write leaves it, so {listen} may lack its login; restore the file, or write {{}} in it"
        )));
    }
    let source = args.source.choose(&config)?;
    let reloader = Some(Reloader {
        path: settings.path.clone(),
        load: Box::new(move |running| {
            let config = settings.load(&running.teams).map_err(|error| error.to_string())?;
            args.source.choose(&config).map_err(|failure| failure.to_string())?;
            Ok(config)
        }),
        on_success: logging::configure,
    });
    let mut log = Log::default();
    let announce = |snapshot: &_| log.announce(snapshot);
    for query in config.catalog.workers_queries().iter().filter(|_| !matches!(source, Source::Prometheus)) {
        tracing::warn!("workers_query {query:?} needs a Prometheus, and has no answer without one");
    }
    let ended = match source {
        Source::Prometheus => {
            let store = connect(&config).await?;
            tracing::info!("reading {}", store.endpoint());
            let feed = PrometheusFeed::new(store, &config);
            daemon::run(config, feed, reloader, announce).await
        }
        Source::Scrape => {
            let feed = ScrapeFeed::new(&config, daemon::now())?;
            daemon::run(config, feed, reloader, announce).await
        }
        Source::Logs if !config.shard.is_whole() => {
            return Err(Failure::Usage("logs cannot be sharded; give each daemon files of its own".to_owned()));
        }
        Source::Logs => {
            let feed = LogFeed::new(&config);
            daemon::run(config, feed, reloader, announce).await
        }
    };
    Ok(ended?)
}
