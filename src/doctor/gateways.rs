//! What each gateway shows, and what it could.

use std::collections::BTreeSet;

use super::check::{Check, Level, Section, route_names};
use super::{buckets, counters};
use crate::config::Config;
use crate::ingest::{Preset, Sighting};
use crate::model::evidence::{Evidence, NoVerdict};
use crate::model::time::{SECOND, seconds};
use crate::model::words::{count, duration};
use crate::model::{Figure, Millis, RouteProfile, Row, Snapshot, State, Workers};
use crate::view::evidence;

/// A storm takes two scrapes to name, so beyond this it is named over a minute late. There is slack for jitter.
const SLOW_SCRAPE: Millis = 31 * SECOND;
const ADVISED_SCRAPE: Millis = 15 * SECOND;
/// A verdict needs two scrapes in the window, whatever their phase.
const MIN_SCRAPES_PER_WINDOW: Millis = 3;

/// `watched` is in the order of its ids.
pub fn examine(config: &Config, watched: &[&Sighting], snapshot: Option<&Snapshot>) -> Vec<Section> {
    let place =
        |seen: &Sighting| (seen.profile.id.scope.clone(), seen.profile.id.gateway.clone(), seen.profile.preset.clone());
    let mut sorted = watched.to_vec();
    sorted.sort_by_cached_key(|seen| place(seen));
    let section = |routes: &[&Sighting]| {
        let (scope, name, preset) = place(routes.first()?);
        // Of a preset's copies, the one that reads this spelling, for its unit.
        let readers = config.catalog.readers(&routes[0].profile.first_series.name).iter();
        let own = readers.map(|&(id, _)| &config.catalog.presets()[id]).find(|one| one.name == preset)?;
        let gateway = Gateway { config, preset: own, routes };
        let checks = [
            Some(gateway.inventory()),
            snapshot.and_then(|snapshot| gateway.verdicts(snapshot)),
            gateway.scrapes(),
            gateway.outcomes(),
            gateway.copies(watched),
            gateway.latency(),
            gateway.buckets(),
            gateway.replicas(),
            gateway.timeouts(),
            gateway.sizes(),
        ];
        let within = if scope.is_empty() { scope } else { format!(" in {scope}") };
        Some(Section {
            title: format!("Gateway {name}{within} ({preset})"),
            checks: checks.into_iter().flatten().chain(counters::examine(routes)).collect(),
        })
    };
    sorted.chunk_by(|one, other| place(one) == place(other)).filter_map(section).collect()
}

struct Gateway<'a> {
    config: &'a Config,
    preset: &'a Preset,
    routes: &'a [&'a Sighting],
}

impl Gateway<'_> {
    /// The names of the routes that lack something, unless none does.
    fn lacking(&self, lacks: impl Fn(&Sighting) -> bool) -> Option<String> {
        Some(route_names(self.routes.iter().filter(|seen| lacks(seen)))).filter(|names| !names.is_empty())
    }

    fn inventory(&self) -> Check {
        let instances: BTreeSet<_> = self.routes.iter().flat_map(|seen| &seen.instances).collect();
        let (routes, instances) = (count(self.routes.len(), "route"), count(instances.len(), "instance"));
        Check::new(Level::Ok, format!("{routes} on {instances}: {}.", route_names(self.routes)))
    }

    fn verdicts(&self, snapshot: &Snapshot) -> Option<Check> {
        let rows = || self.routes.iter().filter_map(|seen| snapshot.row(&seen.profile.id));
        let tally = |state: State| {
            let routes = rows().filter(|row| row.state == state).count();
            (routes > 0).then(|| format!("{routes} {}", state.name()))
        };
        let states = State::ALL.into_iter().filter_map(tally).reduce(|all, one| format!("{all}, {one}"))?;
        let is_dark = |row: &Row| {
            row.stale
                || row.evidence.iter().any(|why| matches!(why, Evidence::NoVerdict(NoVerdict::TrafficStopped { .. })))
        };
        let has_traffic = |row: &Row| row.figures.value(Figure::ArrivalRate) > Some(0.0);
        let unknown = rows()
            .filter(|row| row.state == State::Unknown && (is_dark(row) || has_traffic(row)))
            .max_by_key(|row| is_dark(row));
        let why = unknown.and_then(|row| {
            Some(format!(" For {}: {}", row.profile.id.route, evidence::sentence(row.evidence.first()?)))
        });
        let level = if rows().all(|row| row.state == State::Unknown) || unknown.is_some_and(is_dark) {
            Level::Warn
        } else {
            Level::Ok
        };
        Some(Check::new(level, format!("Verdicts now: {states}.{}", why.unwrap_or_default())))
    }

    fn scrapes(&self) -> Option<Check> {
        let intervals = self.routes.iter().flat_map(|seen| &seen.scrape_intervals);
        let interval = crate::stats::median(intervals.map(|&interval| interval as f64))? as Millis;
        let (every, window) = (duration(seconds(interval)), self.config.tuning.window);
        let check = match interval {
            _ if MIN_SCRAPES_PER_WINDOW * interval > window => Check::new(
                Level::Fail,
                format!("Scraped every {every}, too rarely for a window of {}.", duration(seconds(window))),
            ),
            ..=SLOW_SCRAPE => return Some(Check::new(Level::Ok, format!("Scraped every {every}."))),
            _ => Check::new(Level::Warn, format!("Scraped every {every}, so a storm is named minutes late.")),
        };
        let advised = ADVISED_SCRAPE.min(window / (2 * MIN_SCRAPES_PER_WINDOW)).max(SECOND) / SECOND;
        Some(check.fixed_by(format!(
            "Set `scrape_interval: {advised}s` on its job, or `interval: {advised}s` on its ServiceMonitor's endpoint."
        )))
    }

    fn outcomes(&self) -> Option<Check> {
        let names = self.lacking(|seen| seen.without_outcome > seen.requests / 2.0)?;
        let finding = format!("The gateway does not show how most requests of {names} end, so they get no verdict.");
        Some(
            Check::new(Level::Warn, finding).fixed_by(
                "Watch the backend's own metrics instead, or give a route that carries no HTTP `ignore: true`.",
            ),
        )
    }

    /// A gateway that is named by its job appears once for each job that scrapes it.
    fn copies(&self, watched: &[&Sighting]) -> Option<Check> {
        let first = self.routes.first()?;
        let RouteProfile { id, preset, first_series, .. } = &*first.profile;
        let is_copy = |other: &&&Sighting| {
            (&other.profile.id.scope, &other.profile.id.route, &other.profile.preset) == (&id.scope, &id.route, preset)
                && other.profile.id.gateway < id.gateway
                && other.instances == first.instances
        };
        let is_named_by_job = first_series.label("job") == Some(&id.gateway);
        let other = is_named_by_job.then(|| watched.iter().find(is_copy))??;
        let finding = format!(
            "Its instances are also scraped as {}, so each route is judged twice, and a pool counts it twice.",
            other.profile.id.gateway
        );
        Some(Check::new(Level::Warn, finding).fixed_by("Drop one of the jobs, or give its gateway `ignore: true`."))
    }

    fn latency(&self) -> Option<Check> {
        let is_untimed = self.routes.iter().all(|seen| !seen.has_latency);
        let names = self.lacking(|seen| is_untimed && seen.successes > 0.0)?;
        let finding = format!("No latency for {names}, so no service time and no early warning.");
        let setup = &self.preset.setup;
        Some(Check { fix: setup.latency.clone().or(setup.requests.clone()), ..Check::new(Level::Warn, finding) })
    }

    fn buckets(&self) -> Option<Check> {
        let unit = self.preset.latency.as_ref()?.unit;
        let first = self.routes.iter().find_map(|seen| Some((&seen.profile.id.route, buckets::fault(seen)?)));
        let check = match first {
            Some((route, fault)) => {
                let names = self.lacking(|seen| buckets::fault(seen).is_some())?;
                Check::new(
                    Level::Warn,
                    format!("The latency buckets are too coarse for {names}. For {route}, {fault}."),
                )
            }
            None => {
                let has_none = self.routes.iter().all(|seen| seen.histogram.is_none());
                let names = self.lacking(|seen| has_none && seen.has_latency)?;
                let finding =
                    format!("No latency buckets for {names}, so Cs² is unknown and late replies are guessed at.");
                let fix = self
                    .preset
                    .setup
                    .latency
                    .as_deref()
                    .unwrap_or("Keep its _bucket series: see metric_relabel_configs.");
                return Some(Check::new(Level::Warn, finding).fixed_by(fix));
            }
        };
        Some(match &self.preset.setup.buckets {
            Some(fix) => check.fixed_by(fix.replace("{buckets}", &buckets::suggest(self.routes, unit.seconds))),
            None => Check { level: Level::Note, ..check },
        })
    }

    fn replicas(&self) -> Option<Check> {
        let wants = |seen: &Sighting| matches!(seen.profile.settings.workers, Some(Workers::PerReplica(_)));
        let names = self.lacking(|seen| wants(seen) && !seen.has_replicas)?;
        let finding = format!("`per_replica` is set for {names}, but the gateway gives no count of healthy backends.");
        let fix = self.preset.setup.replicas.as_deref().unwrap_or("Use `workers: N` or `workers_query` instead.");
        Some(Check::new(Level::Fail, finding).fixed_by(fix))
    }

    fn timeouts(&self) -> Option<Check> {
        let names = self.lacking(|seen| {
            seen.requests > 0.0 && seen.profile.hides_aborts && seen.profile.settings.client_timeout_seconds.is_none()
        })?;
        let finding =
            format!("A reply may count as a success after its client has left, so a storm hides goodput on {names}.");
        Some(
            Check::new(Level::Warn, finding)
                .fixed_by("Set `client_timeout` under `routes`, to what your clients wait."),
        )
    }

    fn sizes(&self) -> Option<Check> {
        let is_unsized = |seen: &Sighting| {
            seen.requests > 0.0
                && seen.profile.settings.workers.is_none()
                && seen.profile.settings.capacity_rate.is_none()
                && seen.signals.iter().flat_map(|signals| &signals.resources).all(|one| one.allowed.is_none())
        };
        let finding = format!(
            "No size is set and no limit is seen for {}, so utilization is unknown until the data shows it.",
            self.lacking(is_unsized)?
        );
        Some(
            Check::new(Level::Note, finding)
                .fixed_by("Set a CPU limit, export its pool, or set `workers` or `capacity_rate` under `routes`."),
        )
    }
}
