//! From flags, variables and files to a configuration.

use std::path::PathBuf;

use clap::ValueHint;

use super::failure::Failure;
use super::logging;
use crate::config::{Config, ConfigError, Files, Layer, Surroundings, Team};
use crate::source::Prometheus;

/// The layer for a flag that was given.
pub fn flag(name: &str, key: &str, value: Option<impl Into<::config::ValueKind>>) -> Option<Layer> {
    value.map(|value| Layer::setting(name, key, value))
}

/// A client for the configured Prometheus. It reads the secrets' files, so a mistake in them is one of configuration.
pub async fn connect(config: &Config) -> Result<Prometheus, Failure> {
    let store = Prometheus::new(&config.prometheus).map_err(Failure::Usage)?;
    store.look_up().await;
    Ok(store)
}

/// Where the configuration comes from, so that it can be read again.
pub struct Settings {
    base: Option<Layer>,
    pub path: Option<PathBuf>,
    flags: Vec<Layer>,
    /// A key of the rules under `routes` that is passed over.
    pub ignored_route_key: &'static str,
}

impl Settings {
    pub fn new(path: Option<PathBuf>, flags: impl IntoIterator<Item = Option<Layer>>) -> Self {
        Self { base: None, path, flags: flags.into_iter().flatten().collect(), ignored_route_key: "" }
    }

    pub fn over(self, base: Layer) -> Self {
        Self { base: Some(base), ..self }
    }

    /// A team whose files are broken keeps the rules that it has in `teams`.
    pub fn load(&self, teams: &[Team]) -> Result<Config, ConfigError> {
        let text = |os: std::ffi::OsString| os.to_string_lossy().into_owned();
        let files = self.path.as_deref().map(Files::read).transpose()?.unwrap_or_default();
        let variables = Layer::variables(std::env::vars_os().map(|(name, value)| (text(name), text(value))))?;
        let written = Layer::files(&files)?.into_iter().map(|layer| layer.without_route_key(self.ignored_route_key));
        let layers = self.base.clone().into_iter().chain(written).chain(variables).chain(self.flags.clone());
        let around = Surroundings { path: self.path.as_deref(), teams, ignored_route_key: self.ignored_route_key };
        Ok(Config { files, ..Config::read(layers.collect(), around)? })
    }

    /// Loads the configuration, and starts logging as it says.
    pub fn start(&self) -> Result<Config, ConfigError> {
        let config = self.load(&[]).inspect(logging::configure)?;
        config.files.empty().for_each(|path| tracing::warn!("{} is empty, and sets nothing", path.display()));
        config.teams.iter().filter_map(Team::complaint).for_each(|complaint| tracing::warn!("{complaint}"));
        Ok(config)
    }
}

/// The flags of the commands that read live gateways.
#[derive(clap::Args)]
pub struct SourceArgs {
    /// The Prometheus that scrapes your gateways. Repeat it for each replica; dns+URL reads every address of its host
    #[arg(long, value_name = "URL", conflicts_with = "scrape", value_hint = ValueHint::Url)]
    prometheus: Option<Vec<String>>,
    /// Read gateway instances' metrics pages directly. Instances with the same NAME are one gateway
    #[arg(long, value_name = "[NAME=]URL", num_args = 1.., value_hint = ValueHint::Url)]
    scrape: Option<Vec<String>>,
    /// How often to read those pages, from 1s [default: 5s]
    #[arg(long, value_name = "DURATION")]
    scrape_interval: Option<String>,
    /// Follow access logs, each of one gateway instance. Quote a pattern, so that new files are found too
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["prometheus", "scrape"], value_hint = ValueHint::FilePath)]
    log: Option<Vec<String>>,
    /// A YAML file, or a folder of them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub enum Source {
    Prometheus,
    Scrape,
    Logs,
}

impl SourceArgs {
    pub fn settings(&self, other_flags: impl IntoIterator<Item = Option<Layer>>) -> Settings {
        let flags = [
            flag("--prometheus", "prometheus.url", self.prometheus.clone()),
            flag("--scrape", "scrape.targets", self.scrape.clone()),
            flag("--scrape-interval", "scrape.interval", self.scrape_interval.clone()),
            flag("--log", "logs.follow", self.log.clone()),
        ];
        Settings::new(self.config.clone(), flags.into_iter().chain(other_flags))
    }

    /// A flag for one source overrides a setting for another.
    pub fn choose(&self, config: &Config) -> Result<Source, Failure> {
        let all = [
            (self.prometheus.is_some(), (!config.prometheus.urls.is_empty()).then_some(Source::Prometheus)),
            (self.scrape.is_some(), (!config.scrape_targets.is_empty()).then_some(Source::Scrape)),
            (self.log.is_some(), (!config.logs.follow.is_empty()).then_some(Source::Logs)),
        ];
        let has_flag = all.iter().any(|(is_flag, _)| *is_flag);
        let mut chosen = all.into_iter().filter(|(is_flag, _)| *is_flag == has_flag).filter_map(|(_, source)| source);
        match (chosen.next(), chosen.next()) {
            (Some(source), None) => Ok(source),
            (None, _) => Err(Failure::Usage("nothing to watch: give --prometheus URL, --scrape URL or --log PATH".to_owned())),
            _ => Err(Failure::Usage(
                "more than one of prometheus.url, scrape.targets and logs.follow is set: choose with --prometheus, --scrape or --log".to_owned(),
            )),
        }
    }
}

/// The flags that say how to read access logs.
#[derive(clap::Args)]
#[command(next_help_heading = "Access logs")]
pub struct LogArgs {
    /// An nginx log_format string, or a format's name [default: detected]
    #[arg(long, value_name = "FORMAT")]
    format: Option<String>,
    /// Where a field is, as in time=ts or duration=took:ms
    #[arg(long, value_name = "FIELD=NAME[:UNIT]", value_parser = pair)]
    field: Vec<(String, String)>,
    /// For times that have none, as in +02:00 or Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// backend, host, or path for its first segment [default: backend]
    #[arg(long, value_name = "WHAT")]
    route_by: Option<String>,
    /// What to call the gateway [default: its kind]
    #[arg(long, value_name = "NAME")]
    gateway: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (field, name) = text.split_once('=').ok_or("expected FIELD=NAME, such as time=ts")?;
    Ok((field.to_owned(), name.to_owned()))
}

impl LogArgs {
    pub fn gateway(&self) -> Option<&str> {
        self.gateway.as_deref()
    }

    pub fn flags(&self) -> Vec<Option<Layer>> {
        let fields =
            self.field.iter().map(|(field, name)| flag("--field", &format!("logs.fields.{field}"), Some(name.clone())));
        let others = [
            flag("--format", "logs.format", self.format.clone()),
            flag("--timezone", "logs.timezone", self.timezone.clone()),
            flag("--route-by", "logs.route_by", self.route_by.clone()),
            flag("--gateway", "logs.gateway", self.gateway.clone()),
        ];
        fields.chain(others).collect()
    }
}
