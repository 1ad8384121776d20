//! Differencing, whatever the gateway. Each preset has its own tests among the integration tests.

mod counters;
mod owners;

use super::*;
use crate::config::{Config, Layer};
use crate::engine::Tuning;
use crate::model::time::SECOND;
use crate::model::{Millis, Observation, Sample, Selector, Series, Sink, Span};

const SCRAPE: Millis = 15 * SECOND;
const COUNTER: &str = "nginx_ingress_controller_requests";
const LATENCY: &str = "nginx_ingress_controller_request_duration_seconds";
/// No sample at that scrape.
const GAP: f64 = -7.0;

fn ingest(yaml: &str) -> Ingest {
    Ingest::new(Config::from_layers(vec![Layer::yaml("test", yaml).unwrap()]).unwrap().catalog, Focus::All)
}

/// Gives one series a value at each scrape from the first.
fn push(ingest: &mut Ingest, name: &str, labels: &[(&str, &str)], values: &[f64]) {
    let route = [("namespace", "shop"), ("ingress", "cart")];
    let own = route.iter().filter(|_| name != Selector::WORKERS_METRIC).chain(labels);
    let series = Series { name: name.into(), labels: own.map(|&(name, value)| (name.into(), value.into())).collect() };
    let samples = values
        .iter()
        .zip(1..)
        .filter(|&(&value, _)| value != GAP)
        .map(|(&value, scrape)| Sample { time: scrape * SCRAPE, value });
    ingest.accept(&series, &samples.collect::<Vec<_>>());
}

fn drain(ingest: &mut Ingest) -> Vec<Observation> {
    let mut observations = Vec::new();
    ingest.drain(1000 * SCRAPE, |news| {
        if let News::Traffic { observations: all, .. } = news {
            observations.extend(all.iter().map(|(_, observation)| observation.clone()));
        }
    });
    observations
}

/// The short names of the routes that are known.
fn routes(ingest: &Ingest) -> Vec<String> {
    let matchers = ingest.matchers(ingest.catalog().readers(COUNTER)[0].0).unwrap_or_default();
    matchers.into_iter().filter(|matcher| matcher.label != "namespace").flat_map(|matcher| matcher.values).collect()
}

/// Each observation's first and last scrape, successes and failures.
fn summary(ingest: &mut Ingest) -> Vec<(Millis, Millis, f64, f64)> {
    let brief = |one: Observation| {
        (one.span.start / SCRAPE, one.span.end / SCRAPE, one.outcomes.unwrap().succeeded, one.outcomes.unwrap().failed)
    };
    drain(ingest).into_iter().map(brief).collect()
}

fn counted(successes: &[f64], failures: &[f64]) -> Vec<(Millis, Millis, f64, f64)> {
    let mut ingest = ingest("");
    push(&mut ingest, COUNTER, &[("status", "500")], failures);
    push(&mut ingest, COUNTER, &[("status", "200")], successes);
    summary(&mut ingest)
}

#[test]
fn a_first_sample_is_only_a_starting_point() {
    assert_eq!(counted(&[9000.0, 9100.0], &[700.0, 701.0]), [(1, 2, 100.0, 1.0)]);
}

#[test]
fn the_interval_of_a_reset_is_dropped() {
    assert_eq!(counted(&[900.0, 1000.0, 40.0, 140.0], &[5.0, 6.0]), [(1, 2, 100.0, 1.0), (3, 4, 100.0, 0.0)]);
}

#[test]
fn a_lost_scrape_or_a_bad_value_makes_a_longer_interval() {
    for bad in [GAP, f64::NAN, f64::INFINITY, -1.0] {
        // Taking the third scrape without the successes would show nothing but failures.
        assert_eq!(counted(&[0.0, 100.0, bad, 300.0], &[0.0, 1.0, 2.0, 3.0]), [(1, 2, 100.0, 1.0), (2, 4, 200.0, 2.0)]);
    }
}

#[test]
fn a_busy_series_that_is_gone_for_good_costs_two_intervals() {
    assert_eq!(counted(&[0.0, 100.0, 200.0, 300.0, 400.0], &[0.0, 1.0]), [(1, 2, 100.0, 1.0), (4, 5, 100.0, 0.0)]);
}

#[test]
fn a_new_series_counts_only_if_it_could_have_happened_since_the_last_scrape() {
    let steady = [0.0, 100.0, 200.0, 300.0];
    assert_eq!(counted(&steady, &[GAP, GAP, 2.0, 2.0])[1], (2, 3, 100.0, 2.0));
    assert_eq!(counted(&steady, &[GAP, GAP, 250.0, 550.0])[1], (2, 3, 100.0, 250.0), "a storm's first burst");
    assert_eq!(counted(&steady, &[GAP, GAP, 9000.0, 9000.0]), [(1, 2, 100.0, 0.0), (3, 4, 100.0, 0.0)]);
}

#[test]
fn a_scrape_that_was_read_in_part_is_completed_by_the_next_read() {
    let mut ingest = ingest("");
    push(&mut ingest, COUNTER, &[("status", "200")], &[0.0, 100.0]);
    push(&mut ingest, COUNTER, &[("status", "500")], &[0.0, 1.0, 2.0]);
    assert_eq!(summary(&mut ingest), [(1, 2, 100.0, 1.0)]);
    push(&mut ingest, COUNTER, &[("status", "200")], &[0.0, 100.0, 200.0]);
    push(&mut ingest, COUNTER, &[("status", "500")], &[0.0, 1.0, 2.0]);
    assert_eq!(summary(&mut ingest), [(2, 3, 100.0, 1.0)]);
}

#[test]
fn two_spellings_of_a_bound_are_one_bucket() {
    let mut ingest = ingest("");
    let mut part = |part: &str, le: &str, values: &[f64]| {
        push(&mut ingest, &format!("{LATENCY}_{part}"), &[("status", "200"), ("le", le)], values)
    };
    part("bucket", "1", &[10.0, 20.0]);
    part("bucket", "1.0", &[GAP, 20.0, 30.0]);
    part("bucket", "+Inf", &[10.0, 25.0, 40.0]);
    part("count", "", &[10.0, 25.0, 40.0]);
    part("sum", "", &[1.0, 10.0, 19.0]);
    let counts: Vec<_> = drain(&mut ingest).into_iter().map(|one| one.histogram.unwrap().counts).collect();
    assert_eq!(counts, [[10.0, 5.0], [10.0, 5.0]]);
}

#[test]
fn a_pod_scraped_by_two_jobs_is_counted_once() {
    let mut ingest = ingest("");
    for job in ["pods", "services"] {
        push(
            &mut ingest,
            COUNTER,
            &[("status", "200"), ("controller_class", "edge"), ("instance", "a"), ("job", job)],
            &[0.0, 100.0],
        );
    }
    assert_eq!(summary(&mut ingest), [(1, 2, 100.0, 0.0)]);
}

#[test]
fn a_series_without_a_status_is_reported_and_not_taken_for_success() {
    let mut ingest = ingest("");
    push(&mut ingest, COUNTER, &[("code", "500")], &[0.0, 100.0]);
    let outcomes: Vec<_> = drain(&mut ingest).iter().filter_map(|one| one.outcomes).collect();
    assert_eq!(outcomes.iter().map(|one| (one.total(), one.unknown)).collect::<Vec<_>>(), [(100.0, 100.0)]);
    assert!(
        ingest
            .omissions()
            .unreadable()
            .next()
            .unwrap()
            .ends_with("no known status; see gateways.ingress-nginx.outcomes")
    );
}

#[test]
fn a_fleet_wide_query_is_joined_on_the_labels_that_both_have() {
    let workers = |answers: &[(&[(&str, &str)], f64)]| {
        let (mut ingest, mut found) = (ingest("routes: [{workers_query: q}]"), None);
        push(&mut ingest, COUNTER, &[("status", "200")], &[0.0]);
        for (labels, value) in answers {
            push(
                &mut ingest,
                Selector::WORKERS_METRIC,
                &[labels, &[(Selector::WORKERS_LABEL, "q")][..]].concat(),
                &[*value],
            );
        }
        ingest.drain(SCRAPE, |news| {
            if let News::Workers { count, .. } = news {
                found = count;
            }
        });
        found
    };
    let [cart, other] = ["shop", "lab"].map(|namespace| [("namespace", namespace), ("service", "cart")]);
    assert_eq!(workers(&[(&[], 4.0)]), Some(4.0));
    assert_eq!(workers(&[(&other, 4.0), (&cart, 8.0)]), Some(8.0));
    assert_eq!(workers(&[(&other, 4.0)]), None);
    assert_eq!(workers(&[(&[("pod", "a")], 4.0), (&[("pod", "b")], 8.0)]), None, "which one is meant is not guessed");
}

#[test]
fn series_that_are_gone_are_forgotten() {
    let mut ingest = ingest("");
    push(&mut ingest, COUNTER, &[("status", "200")], &[0.0, 100.0]);
    drain(&mut ingest);
    ingest.forget_before(2 * SCRAPE);
    assert_eq!((ingest.series(), routes(&ingest).len()), (1 + limits::SERIES_PER_INSTANCE, 1));
    ingest.forget_before(3 * SCRAPE);
    assert_eq!((ingest.series(), routes(&ingest).len()), (0, 0));
}

#[test]
fn a_reload_keeps_the_places_of_known_routes() {
    let catalog = ingest("limits: {routes: 2}").catalog().clone();
    let mut ingest = Ingest::new(catalog.clone(), Focus::Live(Default::default()));
    for names in [["cart", "pay", "junk-1", "junk-2"], ["junk-1", "junk-2", "cart", "pay"]] {
        names
            .iter()
            .for_each(|name| push(&mut ingest, COUNTER, &[("status", "200"), ("service", name)], &[0.0, 100.0]));
        drain(&mut ingest);
        assert_eq!(routes(&ingest), ["cart", "pay"]);
        ingest.restart_with(catalog.clone());
    }
}

#[test]
fn a_route_that_is_read_in_part_is_withheld() {
    let mut ingest = ingest("");
    push(&mut ingest, COUNTER, &[("status", "200"), ("service", "web")], &[0.0, 100.0]);
    let preset = ingest.catalog().readers(COUNTER)[0].0;
    ingest.withhold(preset, &[("ingress".into(), "other".into())].into(), SCRAPE);
    assert_eq!(drain(&mut ingest).len(), 1);
    push(&mut ingest, COUNTER, &[("status", "200"), ("service", "web")], &[0.0, 100.0, 200.0]);
    ingest.withhold(preset, &[("ingress".into(), "cart".into())].into(), SCRAPE);
    assert_eq!(drain(&mut ingest), []);
}

#[test]
fn sums_name_their_routes_even_if_those_are_named_in_different_ways() {
    let mut ingest = ingest("");
    ingest.sum_above(0);
    for service in ["web", ""] {
        push(&mut ingest, &format!("{LATENCY}_count"), &[("status", "200"), ("service", service)], &[0.0]);
    }
    let requests = ingest.sum_requests(ingest.catalog().readers(COUNTER)[0].0, past(SCRAPE, &Tuning::default()));
    let labels = |request: &sums::SumRequest| -> Vec<_> {
        request.selectors[0].choice().unwrap().matchers.iter().map(|matcher| matcher.label.clone()).collect()
    };
    assert_eq!(requests.iter().map(labels).collect::<Vec<_>>(), [["ingress", "namespace"], ["namespace", "service"]]);
}

fn past(end: Millis, tuning: &Tuning) -> Stretch<'_> {
    Stretch { span: Span::new(0, end), is_present: false, tuning }
}

#[test]
fn failures_go_untimed_only_where_the_status_alone_settles_it() {
    let untimed = |yaml: &str, name: &str| {
        let ingest = ingest(yaml);
        let found = ingest.catalog().presets().iter().find(|preset| preset.name == name)?.plain_failures()?;
        Some(format!("{}: {}", found.label, Vec::from_iter(found.values).join(" ")))
    };
    assert_eq!(untimed("{}", "ingress-nginx").unwrap(), "status: 429 500 501 502 503");
    let own = "gateways: {ingress-nginx: {outcomes: [{when: {status: '502'}, is: timed_out}, {http: status}]}}";
    assert_eq!(untimed(own, "ingress-nginx").unwrap(), "status: 429 500 501 503");
    assert_eq!(untimed("{}", "istio"), None);
}
