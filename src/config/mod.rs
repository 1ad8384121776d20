//! Files, then `SEPARATRIX_*` variables, then flags, checked once and turned into each layer's own settings.

mod blanks;
mod error;
pub mod files;
mod layers;
mod question;
mod rules;
mod schema;
mod teams;
#[cfg(test)]
mod tests;
mod yaml;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

pub use self::error::ConfigError;
pub use self::files::Files;
pub use self::layers::Layer;
pub use self::question::Question;
use self::rules::{Rules, parse_layer};
use self::schema::Schema;
pub use self::schema::{LogFormat, Web};
pub use self::teams::{Surroundings, Team};
use crate::engine::Tuning;
use crate::ingest::{BUILT_IN, BUILT_IN_EXPORTERS, Catalog, Exporters, LabelName, Preset};
use crate::logs::LogOptions;
use crate::model::time::{HOUR, MINUTE, Period, SECOND, seconds};
use crate::model::words::duration;
use crate::model::{Millis, Shard};
use crate::notify::Alerting;
use crate::pipeline::Reach;
use crate::source::{PrometheusSettings, ScrapeTarget};
use crate::view::metrics::Export;

const DEFAULT_PORT: u16 = 9797;
/// Enough for the trend's three stretches and a baseline before them.
const DEFAULT_BACKFILL: Millis = 30 * MINUTE;
/// Storms have lasted for days.
const DEFAULT_LOOK_BACK: Millis = 7 * 24 * HOUR;
/// A sample is stamped when its scrape starts, and stored when it ends.
const DEFAULT_DELAY: Millis = 5 * SECOND;
const DEFAULT_QUERY_TIMEOUT: Millis = 30 * SECOND;
/// Their 6,000 or so buckets cost Prometheus a tenth of a second at each step.
const DEFAULT_RAW_HISTOGRAMS: usize = 500;
/// Envoy moves its histograms no more often.
const DEFAULT_SCRAPE_INTERVAL: Millis = 5 * SECOND;
/// Envoy writes its log out every 10 s.
const DEFAULT_LOG_DELAY: Millis = 12 * SECOND;
/// A window must hold the two beats that show a failure, and some before them.
const MIN_STEPS_PER_WINDOW: Millis = 4;
/// Memory grows with the window.
const MAX_WINDOW: Millis = HOUR;

#[derive(Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub log_level: tracing::Level,
    pub log_format: LogFormat,
    /// The path of `external_url`, under which everything is served as well as at the root. Empty if it has none.
    pub path_prefix: String,
    pub http_reload: bool,
    pub web: Web,
    pub shard: Shard,
    pub export: Export,
    pub alerting: Alerting,
    /// Where each of the catalog's rules was written.
    pub rule_origins: Vec<String>,
    pub teams: Vec<Team>,
    pub tuning: Tuning,
    pub reach: Reach,
    pub catalog: Arc<Catalog>,
    /// With no URL if there is none.
    pub prometheus: PrometheusSettings,
    /// How far behind the clock Prometheus is read.
    pub delay: Millis,
    pub scrape_targets: Vec<ScrapeTarget>,
    pub scrape_interval: Millis,
    pub logs: Arc<LogOptions>,
    pub log_delay: Millis,
    /// What it was read from, for a reload to compare with.
    pub files: Files,
    /// Whether `alertmanager.urls` is given, if only as an empty list.
    pub names_alertmanagers: bool,
}

impl Config {
    #[cfg(test)]
    pub fn from_layers(layers: Vec<Layer>) -> Result<Self, ConfigError> {
        Self::read(layers, Surroundings::default())
    }

    /// Later layers win.
    pub fn read(mut layers: Vec<Layer>, around: Surroundings<'_>) -> Result<Self, ConfigError> {
        let mut tree = config::Value::default();
        for (name, yaml) in BUILT_IN {
            let preset = Layer::yaml(name, yaml)?.tree;
            layers::merge(&mut tree, Layer::setting(name, &format!("gateways.{name}"), preset.kind).tree);
        }
        let exporters = Layer::yaml("exporters", BUILT_IN_EXPORTERS)?.tree;
        layers::merge(&mut tree, Layer::setting("exporters", "exporters", exporters.kind).tree);
        let mut rules = Rules::default();
        for layer in &mut layers {
            let Schema { routes, .. } = parse_layer(layer)?;
            rules.append(Rules::of(routes, layer)?);
            layers::merge(&mut tree, layer.tree.clone());
        }
        let blame = |key: &str| {
            let sets = |layer: &&Layer| layer.get(key).is_some();
            format!("{}: {key}", layers.iter().rfind(sets).map_or("the default", |layer| &layer.origin))
        };
        let schema: Schema = layers::deserialize(tree, |_| "the configuration")?;
        let (rules, teams) = teams::read(&schema.teams, rules, around, blame)?;
        Ok(Self { teams, ..Self::resolve(schema, rules, blame)? })
    }

    fn resolve(schema: Schema, rules: Rules, blame: impl Fn(&str) -> String) -> Result<Self, ConfigError> {
        let within = |key: &str, given: Option<Period>, default: Millis, least: Millis, most: Millis| {
            let value = given.map_or(default.max(least).min(most), |period| period.0);
            let [least_text, most_text, found] = [least, most, value].map(|millis| duration(seconds(millis)));
            let fault = || ConfigError::new(blame(key), format!("expected {least_text} to {most_text}, found {found}"));
            (least..=most).contains(&value).then_some(value).ok_or_else(fault)
        };
        let defaults = Tuning::default();
        let step = within("step", schema.step, defaults.step, SECOND, 5 * MINUTE)?;
        if step % SECOND != 0 {
            return Err(ConfigError::new(blame("step"), "expected a whole number of seconds"));
        }
        let window = within("window", schema.window, defaults.window, MIN_STEPS_PER_WINDOW * step, MAX_WINDOW)?;
        let derived = Tuning::new(step, window);
        let tuning = Tuning {
            variability_window: within(
                "variability_window",
                schema.variability_window,
                derived.variability_window,
                window,
                MAX_WINDOW,
            )?,
            expire_after: within("expire_after", schema.expire_after, derived.expire_after, window, 24 * HOUR)?,
            ..derived
        };
        let reach = Reach {
            backfill: within("backfill", schema.backfill, tuning.paced(DEFAULT_BACKFILL), window, 24 * HOUR)?,
            look_back: within("look_back", schema.look_back, DEFAULT_LOOK_BACK, SECOND, 90 * 24 * HOUR)?,
            most_raw_histograms: schema.prometheus.max_raw_histograms.unwrap_or(DEFAULT_RAW_HISTOGRAMS),
        };
        if schema.limits.routes == 0 || schema.limits.series == 0 {
            return Err(ConfigError::new(blame("limits"), "expected limits from 1"));
        }

        let mut gateways = Vec::new();
        for (name, preset) in schema.gateways.into_iter().filter(|(_, preset)| preset.enabled != Some(false)) {
            preset
                .check()
                .map_err(|fault| ConfigError::new(blame(&format!("gateways.{name}")), with_built_ins(fault, &name)))?;
            gateways.push(Preset { name, ..preset });
        }
        // A user's own description of a metric goes before a built-in one.
        gateways.sort_by_key(|preset| is_built_in(&preset.name));
        let mut exporters = Vec::new();
        for (name, exporter) in schema.exporters.into_iter().filter(|(_, exporter)| exporter.enabled != Some(false)) {
            exporter.check().map_err(|fault| ConfigError::new(blame(&format!("exporters.{name}")), fault))?;
            exporters.extend(schema.signals.unwrap_or(true).then_some(exporter));
        }
        let scope_label = schema.scope_label.unwrap_or_else(|| "cluster".to_owned());
        let owning =
            schema.kubernetes_labels.map_or(vec![LabelName(LabelName::TEAM.to_owned())], |names| names.to_vec());
        let catalog = Catalog::new(gateways, schema.service_times, rules.all, scope_label, schema.pass_labels.to_vec())
            .with(schema.prometheus.replica_labels.to_vec(), schema.limits)
            .behind(Exporters::new(exporters), owning);
        let listen = schema.listen.map_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), |listen| listen.0);
        let (external_url, path_prefix) = match schema.external_url {
            Some(url) => (url.text, url.path),
            None => (own_url(listen, &schema.web), String::new()),
        };
        let alerting = Alerting {
            urls: schema.alertmanager.urls.as_deref().unwrap_or_default().to_vec(),
            trial: schema.alertmanager.trial,
            runbook_url: schema.alertmanager.runbook_url.map_or(format!("{external_url}/runbooks"), |url| url.text),
            external_url,
        };
        Ok(Self {
            files: Files::default(),
            names_alertmanagers: schema.alertmanager.urls.is_some(),
            listen,
            log_format: schema.log_format,
            path_prefix,
            http_reload: schema.http_reload,
            web: schema.web,
            shard: schema.shard,
            export: schema.export,
            alerting,
            rule_origins: rules.origins,
            teams: Vec::new(),
            log_level: schema.log_level.map_or(tracing::Level::INFO, |level| level.0),
            tuning,
            reach,
            catalog: Arc::new(catalog),
            delay: within("prometheus.delay", schema.prometheus.delay, DEFAULT_DELAY.min(step), 1, 10 * MINUTE)?,
            prometheus: PrometheusSettings {
                urls: schema.prometheus.url.to_vec(),
                timeout: within(
                    "prometheus.timeout",
                    schema.prometheus.timeout,
                    DEFAULT_QUERY_TIMEOUT,
                    1,
                    10 * MINUTE,
                )?,
                step,
                dedup: schema.prometheus.dedup,
                replica_labels: schema.prometheus.replica_labels.to_vec(),
                client: schema
                    .prometheus
                    .into_client()
                    .map_err(|fault| ConfigError::new(blame("prometheus"), fault))?,
            },
            log_delay: within("logs.delay", schema.logs.delay, DEFAULT_LOG_DELAY.min(step), 1, 10 * MINUTE)?,
            logs: Arc::new(schema.logs),
            scrape_targets: schema.scrape.targets.to_vec(),
            scrape_interval: within(
                "scrape.interval",
                schema.scrape.interval,
                DEFAULT_SCRAPE_INTERVAL.min(step),
                SECOND,
                MINUTE,
            )?,
        })
    }
}

/// Where the listener answers, as far as it knows.
fn own_url(listen: SocketAddr, web: &Web) -> String {
    let scheme = if web.tls_server_config.is_some() { "https" } else { "http" };
    match listen.ip() == Ipv4Addr::LOCALHOST || listen.ip().is_unspecified() {
        true => format!("{scheme}://localhost:{}", listen.port()),
        false => format!("{scheme}://{listen}"),
    }
}

fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|(built_in, _)| *built_in == name)
}

/// An incomplete description under a new name may be meant as a change to a preset.
fn with_built_ins(fault: &str, name: &str) -> String {
    let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
    if is_built_in(name) {
        fault.to_owned()
    } else {
        format!("{fault}. To change a preset, use its name: {}", names.join(", "))
    }
}
