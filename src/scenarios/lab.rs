//! One simulated route, watched under one or more configurations at once.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::config::{Config, Layer};
use crate::ingest::Focus;
use crate::model::time::SECOND;
use crate::model::{Diagnosis, Figure, Millis, Row, Sample, Series, Sink, State};
use crate::pipeline::Pipeline;
use crate::simulate::{Backend, Clients, Cluster, Conditions, Law, SimulatedRoute, Workers};
use crate::view::evidence::{Statement, describe};

/// A multiple of the step and of the minute.
pub const ORIGIN: Millis = 1_800_000_000 * SECOND;
pub const MINUTE: i64 = 60;

pub fn config(yaml: &str) -> Config {
    Config::from_layers(vec![Layer::yaml("scenario", yaml).unwrap()]).unwrap()
}

pub fn pipeline(yaml: &str, start: Millis) -> Pipeline {
    let config = config(yaml);
    Pipeline::new(config.catalog, Focus::All, config.tuning, start)
}

pub fn log_uniform(rng: &mut Pcg64Mcg, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub backend: Backend,
    pub clients: Clients,
    pub instances: usize,
    /// What the cluster's exporters show its workers to be. Without it there are none.
    pub cluster: Option<Workers>,
    pub seed: u64,
}

impl Spec {
    /// It serves 80/s, with clients that make four attempts of a second each.
    pub fn typical() -> Self {
        Self {
            backend: Backend::plain(4, 0.05, 0.5, 300),
            clients: Clients::plain(1.0, 4, 0.1),
            instances: 2,
            cluster: None,
            seed: 1,
        }
    }

    /// From 1 to 64 workers that serve 30 to 300 a second, with a timeout of 20 to 100 service times, up to 10 s.
    pub fn random(seed: u64) -> (Self, Pcg64Mcg) {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let (workers, capacity) = (1 << rng.random_range(0..7), log_uniform(&mut rng, 30.0, 300.0));
        let service_seconds = workers as f64 / capacity;
        let timeout_seconds = log_uniform(&mut rng, 20.0, 100.0) * service_seconds;
        if timeout_seconds > 10.0 {
            return Self::random(rng.random());
        }
        let backend = Backend {
            workers,
            service_seconds,
            service_scv: log_uniform(&mut rng, 0.2, 1.5),
            law: *[Law::Gamma, Law::LogNormal].choose(&mut rng).unwrap(),
            queue_limit: (rng.random_range(2.0..5.0) * timeout_seconds * capacity) as usize,
            ..Self::typical().backend
        };
        let clients = Clients { timeout_seconds, attempts: rng.random_range(3..6), ..Self::typical().clients };
        (Self { backend, clients, instances: rng.random_range(1..4), cluster: None, seed }, rng)
    }

    pub fn true_config(&self) -> String {
        self.config_with(&format!("workers: {}", self.backend.workers))
    }

    pub fn config_with(&self, size: &str) -> String {
        let (timeout, attempts) = ((self.clients.timeout_seconds * 1e3).round(), self.clients.attempts);
        format!("routes: [{{{size}, client_timeout: {timeout}ms, client_attempts: {attempts}}}]")
    }

    pub fn route(&self, service: &str) -> SimulatedRoute {
        let mut route = SimulatedRoute::new(service, self.backend, self.clients, self.instances, ORIGIN, self.seed);
        route.cluster = self.cluster.map(Cluster::new);
        route
    }

    /// Watched with its true settings, and with none.
    pub fn lab(&self) -> Lab<2> {
        self.lab_with([&self.true_config(), ""])
    }

    pub fn lab_with<const N: usize>(&self, configs: [&str; N]) -> Lab<N> {
        Lab { route: self.route("cart"), watchers: Watchers(configs.map(|yaml| pipeline(yaml, ORIGIN))) }
    }
}

pub struct Watchers<const N: usize>(pub [Pipeline; N]);

impl<const N: usize> Sink for Watchers<N> {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        self.0.iter_mut().filter_map(|pipeline| pipeline.ingest.accept(series, samples).then_some(())).count() > 0
    }
}

pub struct Lab<const N: usize> {
    pub route: SimulatedRoute,
    pub watchers: Watchers<N>,
}

impl<const N: usize> Lab<N> {
    /// Each configuration's rows over the next `seconds`.
    pub fn run(&mut self, seconds: i64, conditions: Conditions) -> [Rows; N] {
        self.run_with(seconds, |_, _| conditions)
    }

    /// `script` is given each second from 0, and may change the route too.
    pub fn run_with(&mut self, seconds: i64, mut script: impl FnMut(i64, &mut Self) -> Conditions) -> [Rows; N] {
        let mut all = [(); N].map(|()| Rows::default());
        for second in 0..seconds {
            let conditions = script(second, self);
            self.route.run_second(&conditions, &mut self.watchers);
            for (rows, pipeline) in all.iter_mut().zip(&mut self.watchers.0) {
                rows.0.extend(pipeline.steps_until(self.route.time()).flat_map(|snapshot| snapshot.rows));
            }
        }
        all
    }

    /// Twenty calm minutes, and then a slowdown that leaves a queue two timeouts long or more.
    pub fn start_storm(&mut self, load: f64) {
        self.run(20 * MINUTE, Conditions::at_load(load));
        let seconds = 15.max((6.0 * self.route.queue.clients.timeout_seconds) as i64);
        self.run(seconds, Conditions { slowdown: 8.0, ..Conditions::at_load(load) });
    }
}

pub fn says(row: &Row, evidence_id: &str) -> Option<Statement> {
    row.evidence.iter().map(describe).find(|statement| statement.id == evidence_id)
}

#[derive(Clone, Debug, Default)]
pub struct Rows(pub Vec<Row>);

impl Rows {
    /// The states in order, without repeats.
    pub fn story(&self) -> Vec<State> {
        let mut states: Vec<_> = self.0.iter().map(|row| row.state).collect();
        states.dedup();
        states
    }

    pub fn count(&self, state: State) -> usize {
        self.0.iter().filter(|row| row.state == state).count()
    }

    pub fn last(&self) -> &Row {
        self.0.last().unwrap()
    }

    #[track_caller]
    pub fn figure(&self, figure: Figure) -> f64 {
        self.last().figures.value(figure).unwrap_or_else(|| panic!("no {figure:?} in {:#?}", self.last()))
    }

    pub fn says(&self, evidence_id: &str) -> bool {
        says(self.last(), evidence_id).is_some()
    }

    #[track_caller]
    pub fn diagnosis(&self) -> &Diagnosis {
        self.last().diagnosis.as_deref().unwrap_or_else(|| panic!("no diagnosis in {:#?}", self.last()))
    }

    pub fn levers(&self) -> Vec<&str> {
        self.last().advice.iter().flat_map(|advice| &advice.levers).map(|lever| lever.id()).collect()
    }
}
