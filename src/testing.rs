//! Helpers for unit tests.

use std::sync::Arc;

use crate::config::{Layer, Question};
use crate::model::{
    Autoscaler, Backend, Bottleneck, Certainty, Check, Diagnosis, Figures, Learned, Mechanism, Millis, Replicas,
    RouteId, RouteProfile, Row, State,
};
use proptest::test_runner::{Config, RngSeed};

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, relative_tolerance: f64) {
    let error = (actual / expected - 1.0).abs();
    assert!(error <= relative_tolerance, "{actual} is {error:.2e} away from {expected}, over {relative_tolerance}");
}

/// The same cases on every run.
pub fn seeded() -> Config {
    Config { cases: 128, rng_seed: RngSeed::Fixed(9797), failure_persistence: None, ..Config::default() }
}

/// A row with no figures, for a route on the gateway `edge`.
pub fn row(route: &str, state: State, time: Millis) -> Row {
    let id = RouteId { scope: String::new(), gateway: "edge".to_owned(), route: route.to_owned() };
    Row {
        time,
        profile: Arc::new(RouteProfile { id, ..RouteProfile::default() }),
        state,
        state_since: time,
        state_may_be_older: false,
        last_verdict: None,
        rates_over: None,
        service_as_of: None,
        stale: false,
        is_down: false,
        trigger: None,
        diagnosis: None,
        backend: None,
        evidence: Vec::new(),
        figures: Figures::default(),
        burstiest_instance: None,
        instances: Vec::new(),
        pulse: None,
        serving_instances: 1,
        advice: None,
        learned: Learned::default(),
    }
}

/// A failing row, in the state that goes with the diagnosis.
pub fn diagnosed(route: &str, diagnosis: Diagnosis) -> Row {
    let state = if diagnosis.mechanism.is_loop() { State::SustainingFailure } else { State::Degraded };
    Row { diagnosis: Some(Box::new(diagnosis)), ..row(route, state, 0) }
}

/// A row with every part of a diagnosis and of a backend. It is held by `culprit`, and starves `victim`.
pub fn with_everything(route: &str) -> Row {
    let diagnosis = Diagnosis {
        alternatives: vec![Mechanism::Contention, Mechanism::Overload],
        alongside: Some(Mechanism::SlowBackend),
        check: Some(Check::Experiment),
        held_by: Some(row("culprit", State::Degraded, 0).profile),
        starves: vec![row("victim", State::Degraded, 0).profile],
        ..Diagnosis::new(Mechanism::ClientRetries, Certainty::Suspected)
    };
    let autoscaler = Some(Autoscaler { most_replicas: 8.0, target_cores: None });
    let replicas = Some(Replicas { ready: 2.0, wanted: Some(3.0), is_rolling_out: false, autoscaler });
    let backend = Backend { workload: "shop/web".into(), replicas, bottleneck: Some(Bottleneck::ConnectionPool) };
    Row { backend: Some(Box::new(backend)), ..diagnosed(route, diagnosis) }
}

#[track_caller]
pub fn question<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    Question::default().with([Layer::yaml("test", yaml).unwrap()]).parse().unwrap()
}
