//! Days on which nothing is wrong. A fleet multiplies every false alarm.
//!
//! Each route has a daily swing with wandering demand and service, a few deploys that change its speed, each after a
//! canary, and by chance an autoscaler, cron bursts, bots that hang up, and cheap and heavy endpoints together. Most
//! have a cluster's signals, with a rollout for each deploy, and some a cache that is flushed now and then. The
//! busiest hour is at a utilization of 0.3 to 0.65, or up to 0.8 for 32 workers and more.
//!
//! `TRAFFIC_SHAPES` may name CSV files, separated by commas, whose second column is a real rate by the minute.
//! Days drawn from those then replace the synthetic swing.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use super::{TRACKS, sample};
use crate::model::State::*;
use crate::model::{Row, Sample, Selector, Series, Sink};
use crate::scenarios::lab::{Lab, MINUTE, Rows, Spec, log_uniform};
use crate::simulate::{Cache, Conditions, Law, Workers};
use crate::stats::quantile;
use crate::view::prose;

const DAY_MINUTES: usize = 24 * 60;
const DAY: i64 = 24 * 60 * MINUTE;
/// A queue that holds dead work for this long in a day was really in trouble.
const MAX_SECONDS_JAMMED: i64 = 30;
/// Five minutes of steps.
const LONG_WARNING_STEPS: usize = 20;
/// Three minutes, after which a route that is down pages.
const OUTAGE_STEPS: usize = 12;

/// A factor that wanders about 1.
struct Wander {
    level: f64,
    size: f64,
    memory: f64,
}

impl Wander {
    fn new(rng: &mut Pcg64Mcg, largest: f64) -> Self {
        Self {
            level: 0.0,
            size: rng.random_range(0.0..largest),
            memory: (-1.0 / rng.random_range(20.0..120.0_f64)).exp(),
        }
    }

    fn next(&mut self, rng: &mut Pcg64Mcg) -> f64 {
        self.level = self.memory * self.level
            + self.size * (1.0 - self.memory.powi(2)).sqrt() * rng.sample::<f64, _>(StandardNormal);
        self.level.exp()
    }
}

fn real_shapes() -> Vec<Vec<f64>> {
    let read = |path: &str| {
        std::fs::read_to_string(path).unwrap().lines().filter_map(|line| line.split(',').nth(1)?.parse().ok()).collect()
    };
    std::env::var("TRAFFIC_SHAPES").map_or(Vec::new(), |paths| paths.split(',').map(read).collect())
}

/// Demand by the minute, 1 in the busiest hour.
fn day_shape(real: &[Vec<f64>], rng: &mut Pcg64Mcg) -> Vec<f64> {
    let shape: Vec<f64> = match real.get(rng.random_range(0..real.len().max(1))) {
        Some(trace) => trace[rng.random_range(0..trace.len() - DAY_MINUTES)..][..=DAY_MINUTES].to_vec(),
        None => {
            let (depth, phase, ripple) =
                (rng.random_range(0.2..0.6), rng.random_range(0.0..TAU), rng.random_range(0.0..0.05));
            let at = |minute: f64| {
                (1.0 + depth * (phase + TAU * minute / DAY_MINUTES as f64).sin())
                    * (1.0 + ripple * (TAU * minute / 15.0).sin())
            };
            (0..=DAY_MINUTES).map(|minute| at(minute as f64)).collect()
        }
    };
    let busiest = quantile(shape.iter().copied(), 0.98).unwrap();
    shape.into_iter().map(|rate| rate / busiest).collect()
}

struct Life {
    rng: Pcg64Mcg,
    shape: Vec<f64>,
    peak_rate: f64,
    most_workers: usize,
    demand: Wander,
    service: Wander,
    /// Service time before and after the latest deploy, over the slowest release's, and the second it began.
    release: (f64, f64, i64),
    autoscaler_target: Option<f64>,
    recent_work: f64,
    cron_period: Option<i64>,
    has_bots: bool,
}

impl Life {
    fn next_second(&mut self, second: i64, lab: &mut Lab<2>) -> Conditions {
        let (rng, queue) = (&mut self.rng, &mut lab.route.queue);
        let (minute, part) = ((second / MINUTE) as usize, (second % MINUTE) as f64 / 60.0);
        let mut level = self.shape[minute] + part * (self.shape[minute + 1] - self.shape[minute]);
        // A burst takes a route that is otherwise half as busy up to its peak.
        if let Some(period) = self.cron_period {
            level = level / 2.0 + if second % period < MINUTE { 0.5 } else { 0.0 };
        }
        if rng.random_range(0..DAY / 4) == 0 {
            self.release = (self.release.1, rng.random_range(0.6..1.0), second);
            let restarted = rng.random_range(0..lab.route.exporters.len());
            lab.route.exporters[restarted] = Default::default();
            lab.route.cluster.iter_mut().for_each(|cluster| cluster.release += 1);
        }
        // A tenth of the traffic for ten minutes, with a few errors, and then the rest within five.
        let (old, new, age) = (self.release.0, self.release.1, (second - self.release.2) as f64 / 60.0);
        let speed = old + (new - old) * (0.1 + 0.9 * ((age - 10.0) / 5.0).clamp(0.0, 1.0));
        if self.has_bots && rng.random_range(0..30 * MINUTE) == 0 {
            queue.clients.hang_up_share = if rng.random_bool(0.5) { rng.random_range(0.0..0.3) } else { 0.01 };
        }

        let rate = self.peak_rate * level * self.demand.next(rng);
        self.recent_work += (rate * speed * queue.backend.service_seconds - self.recent_work) / 60.0;
        if let Some(target) = self.autoscaler_target.filter(|_| second % MINUTE == 0 && second > 5 * MINUTE) {
            let (per_replica, workers) = (self.most_workers / 8, queue.backend.workers);
            let wanted = per_replica * ((self.recent_work / target / per_replica as f64).ceil() as usize).clamp(3, 12);
            queue.backend.workers = if wanted > workers || second % (5 * MINUTE) == 0 { wanted } else { workers };
            queue.backend.replicas = queue.backend.workers / per_replica;
        }
        let (workers, load) = (queue.backend.workers as f64, rate / queue.backend.capacity_rate());
        let is_flushing = queue.backend.cache.is_some() && rng.random_range(0..DAY / 4) == 0;
        if second % 15 == 0 {
            let series = Series {
                name: Selector::WORKERS_METRIC.into(),
                labels: vec![(Selector::WORKERS_LABEL.into(), "q".into())],
            };
            lab.watchers.accept(&series, &[Sample { time: lab.route.time(), value: workers }]);
        }
        Conditions {
            slowdown: speed * self.service.next(rng),
            error_share: if age < 10.0 { 0.005 } else { 0.0002 },
            is_flushing,
            ..Conditions::at_load(load)
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Alarms {
    pages: usize,
    long_warnings: usize,
    steps_alarmed: usize,
    steps: usize,
}

impl Alarms {
    fn in_rows(rows: &Rows) -> Self {
        let is_warning = |row: &Row| matches!(row.state, NearSeparatrix | Degraded);
        let spells = rows.0.chunk_by(|a, b| is_warning(a) == is_warning(b)).filter(|spell| is_warning(&spell[0]));
        let outages = rows.0.chunk_by(|a, b| a.is_down == b.is_down).filter(|spell| spell[0].is_down);
        Self {
            pages: rows.story().iter().filter(|&&state| state == SustainingFailure).count()
                + outages.filter(|spell| spell.len() >= OUTAGE_STEPS).count(),
            long_warnings: spells.filter(|spell| spell.len() >= LONG_WARNING_STEPS).count(),
            steps_alarmed: rows.0.len() - rows.count(Healthy) - rows.count(Unknown),
            steps: rows.0.len(),
        }
    }
}

/// `None` if the route really did jam that day, which is no ordinary one.
fn day(seed: u64, real: &[Vec<f64>]) -> Option<[Alarms; 2]> {
    let (mut spec, mut rng) = Spec::random(seed);
    if rng.random_bool(0.25) {
        spec.backend.law = Law::Bimodal;
    }
    // A small queue with a short timeout is near the edge at any useful load.
    spec.clients.timeout_seconds = spec.clients.timeout_seconds.max(150.0 / spec.backend.capacity_rate());
    spec.backend.queue_limit = (3.0 * spec.clients.timeout_seconds * spec.backend.capacity_rate()) as usize;
    let (workers, autoscales) = (spec.backend.workers, spec.backend.workers >= 8 && rng.random_bool(0.4));
    let peak_load = log_uniform(&mut rng, 0.3, if workers >= 32 { 0.8 } else { 0.65 });
    let peak_rate = peak_load * spec.backend.capacity_rate();
    spec.backend.replicas = workers.min(8);
    let shown = [None, Some(Workers::Connections), Some(Workers::Cores), Some(Workers::Unseen)];
    spec.cluster = shown[rng.random_range(0..shown.len())];
    // The workers can take all the load, so a flush does no harm.
    let has_cache = spec.cluster.is_some() && !autoscales && rng.random_bool(0.3);
    spec.backend.cache = has_cache.then(|| Cache { hit_ratio: rng.random_range(0.5..0.9), ttl_seconds: 600.0 });
    let mut life = Life {
        shape: day_shape(real, &mut rng),
        peak_rate,
        most_workers: workers,
        demand: Wander::new(&mut rng, 0.05),
        service: Wander::new(&mut rng, 0.04),
        release: (0.8, 0.8, -DAY),
        autoscaler_target: autoscales.then(|| rng.random_range(0.5..0.65)),
        recent_work: 0.0,
        cron_period: (!autoscales && rng.random_bool(0.3)).then(|| rng.random_range(5..60) * MINUTE),
        has_bots: rng.random_bool(0.4),
        rng,
    };
    let (mut lab, mut seconds_jammed) = (spec.lab_with([&spec.config_with("workers_query: q"), ""]), 0);
    let all = lab.run_with(DAY, |second, lab| {
        seconds_jammed += i64::from(lab.route.queue.is_jammed());
        life.next_second(second, lab)
    });
    for (track, rows) in all.iter().enumerate().filter(|_| seconds_jammed < MAX_SECONDS_JAMMED) {
        let is_alarm = |row: &Row| !matches!(row.state, Healthy | Unknown);
        let spells = rows.0.chunk_by(|a, b| is_alarm(a) == is_alarm(b)).filter(|spell| is_alarm(&spell[0]));
        let is_counted = |spell: &&[Row]| {
            spell.len() >= LONG_WARNING_STEPS || spell.iter().any(|row| row.state == SustainingFailure)
        };
        if let Some(worst) = spells.filter(is_counted).flatten().min_by_key(|row| row.state) {
            println!("seed {seed}, {}: {} {}", TRACKS[track], worst.state.name(), prose::reasons(worst).join(" "));
        }
    }
    (seconds_jammed < MAX_SECONDS_JAMMED).then(|| all.each_ref().map(Alarms::in_rows))
}

#[test]
fn ordinary_life_wakes_nobody() {
    let real = real_shapes();
    let drawn =
        sample(10, |seed| (0..).find_map(|redraws: u64| Some((redraws, day(seed + (redraws << 40), &real)?))).unwrap());
    let (redraws, days): (Vec<_>, Vec<_>) = drawn.into_iter().unzip();
    println!("days drawn again because the route really jammed: {}", redraws.iter().sum::<u64>());
    for (track, name) in TRACKS.into_iter().enumerate() {
        let total = |count: fn(&Alarms) -> usize| days.iter().map(|day| count(&day[track])).sum::<usize>();
        let (pages, warnings) = (total(|day| day.pages), total(|day| day.long_warnings));
        let alarmed = 100.0 * total(|day| day.steps_alarmed) as f64 / total(|day| day.steps) as f64;
        println!(
            "{} ordinary route-days, {name}: {pages} pages, {warnings} warnings of 5 min or more, {alarmed:.3}% of the time alarmed",
            days.len()
        );

        assert!(pages <= days.len() / 1000 && warnings <= days.len().div_ceil(50));
    }
}
