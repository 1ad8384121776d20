//! Counters that lie, and traffic that only looks like them.

use std::sync::{Arc, LazyLock};

use proptest::prelude::*;

use super::*;

fn by_default() -> Ingest {
    static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| ingest("").catalog().clone());
    Ingest::new(CATALOG.clone(), Focus::All)
}

/// 300 requests a scrape, on top of a long life.
fn steady(scrapes: usize) -> Vec<f64> {
    summed(900_000.0, &vec![300.0; scrapes])
}

fn summed(start: f64, rises: &[f64]) -> Vec<f64> {
    let later = rises.iter().scan(start, |total, rise| {
        *total += rise;
        Some(*total)
    });
    std::iter::once(start).chain(later).collect()
}

fn shifted(mut values: Vec<f64>, scrapes: std::ops::Range<usize>, by: f64) -> Vec<f64> {
    values[scrapes].iter_mut().for_each(|value| *value += by);
    values
}

/// The requests of each interval that is believed, and the doubts about the others.
fn judged(ingest: &mut Ingest) -> (Vec<f64>, Vec<Doubt>) {
    let (mut requests, mut doubts) = (Vec::new(), Vec::new());
    ingest.drain(1000 * SCRAPE, |news| match news {
        News::Traffic { observations, .. } => {
            requests.extend(observations.iter().map(|(_, one)| one.outcomes.unwrap().total()));
        }
        News::Doubt { doubt, .. } => doubts.push(doubt),
        _ => {}
    });
    (requests, doubts)
}

fn judge(successes: &[f64], failures: &[f64]) -> (Vec<f64>, Vec<Doubt>) {
    let mut ingest = by_default();
    push(&mut ingest, COUNTER, &[("status", "200")], successes);
    push(&mut ingest, COUNTER, &[("status", "499")], failures);
    judged(&mut ingest)
}

#[test]
fn a_series_costs_forty_bytes() {
    assert_eq!(size_of::<crate::ingest::counters::Track>(), 40);
}

#[test]
fn the_return_from_a_dip_is_not_traffic() {
    for (scrapes, depth) in [(5..6, 450_000.0), (5..12, 450_000.0), (5..6, 2_000.0), (1..2, 450_000.0)] {
        let values = shifted(steady(20), scrapes, -depth);
        assert_eq!(judge(&values, &[]), (vec![300.0; 18], vec![Doubt::Dip; 2]));
    }
    let mut to_nothing = steady(20);
    to_nothing[5] = 0.0;
    assert_eq!(judge(&to_nothing, &[]), (vec![300.0; 18], vec![Doubt::Restart, Doubt::Dip]));
    let failures_alone = shifted(vec![4_000.0; 21], 5..6, -4_000.0);
    assert_eq!(judge(&steady(20), &failures_alone).0, [300.0; 18]);
}

#[test]
fn pods_may_return_to_a_sum_one_by_one_and_take_their_traffic_with_them() {
    let one_by_one = shifted(shifted(steady(20), 5..6, -200_000.0), 5..7, -200_000.0);
    assert_eq!(judge(&one_by_one, &[]).0, [300.0; 17]);
    let half_unseen = summed(900_000.0, &[300.0, 300.0, -450_000.0, 150.0, 150.0, 450_900.0, 300.0]);
    assert_eq!(judge(&half_unseen, &[]).0, [300.0; 3]);
}

#[test]
fn a_lone_jump_is_dropped_and_a_lasting_one_is_a_surge() {
    for scrape in [1, 5] {
        assert_eq!(judge(&shifted(steady(20), scrape..21, 450_000.0), &[]), (vec![300.0; 19], vec![Doubt::Jump]));
    }
    assert_eq!(judge(&shifted(steady(20), 5..6, 450_000.0), &[]).0, [300.0; 18], "one wrong sample");
    for rises in [[300.0, 300.0, 60_000.0, 60_000.0, 300.0], [0.0, 0.0, 60_000.0, 0.0, 0.0]] {
        assert_eq!(judge(&summed(900_000.0, &rises), &[]), (rises.to_vec(), vec![]));
    }
}

#[test]
fn several_processes_at_one_address_get_no_verdict_until_they_fail() {
    let answering = (0..40).map(|scrape| [0.0, 50_000.0, 50_000.0, 0.0, 20_000.0][scrape % 5]);
    let mixed: Vec<f64> = steady(39).iter().zip(answering).map(|(value, offset)| value + offset).collect();
    let (requests, doubts) = judge(&mixed, &[]);
    assert!(requests.len() <= 2 && requests.iter().all(|&count| count == 300.0), "{requests:?}");
    assert_eq!(doubts[doubts.len() - 25..], [Doubt::SeveralProcesses; 25]);

    let storm = summed(0.0, &[vec![0.0; 30], vec![1_200.0; 9]].concat());
    assert!(judge(&mixed, &storm).0.contains(&1_500.0));
}

#[test]
fn a_start_time_shows_the_restart_that_a_young_counter_hides() {
    let (values, starts) = ([9_000.0, 9_300.0, 40.0, 90.0, 390.0], [0.0, 1.0, 44.0, 56.0, 56.0]);
    for metric in ["process_start_time_seconds", "nginx_ingress_controller_requests_created"] {
        let mut ingest = by_default();
        push(&mut ingest, COUNTER, &[("status", "200"), ("instance", "a")], &values);
        push(&mut ingest, metric, &[("instance", "a")], &starts);
        push(&mut ingest, "process_start_time_seconds", &[("instance", "other")], &[0.0, 9.0, 99.0, 999.0, 9999.0]);
        assert_eq!(judged(&mut ingest), (vec![300.0; 2], vec![Doubt::Restart; 2]), "{metric}");
    }
}

#[test]
fn with_no_start_time_a_young_counter_is_doubted_once_restarts_are_frequent() {
    let values = [9_000.0, 9_300.0, 200.0, 40.0, 90.0, 390.0, 690.0];
    let doubts = vec![Doubt::Restart, Doubt::Restart, Doubt::FrequentRestarts];
    assert_eq!(judge(&values, &[]), (vec![300.0; 3], doubts));
}

#[test]
fn a_storm_does_not_end_when_its_failures_vanish_or_turn_nan() {
    let (trickle, storm) = (summed(9_000.0, &[30.0; 99]), summed(0.0, &[4_500.0; 99]));
    for instead in [GAP, f64::NAN] {
        let mut ingest = by_default();
        let failures = [&storm[..5], &[instead; 90], &storm[95..]].concat();
        push(&mut ingest, COUNTER, &[("status", "200")], &trickle[..70]);
        push(&mut ingest, COUNTER, &[("status", "499")], &failures[..70]);
        let (requests, doubts) = judged(&mut ingest);
        assert_eq!((requests, doubts.last()), (vec![4_530.0; 4], Some(&Doubt::SeriesLost)));
        ingest.forget_before(60 * SCRAPE);
        push(&mut ingest, COUNTER, &[("status", "200")], &trickle);
        push(&mut ingest, COUNTER, &[("status", "499")], &failures);
        assert_eq!(judged(&mut ingest).0, [4_530.0; 4], "once the series is back");
    }
}

#[test]
fn lost_successes_are_no_outage_and_hide_none() {
    let (successes, few_failures) = (&steady(4), summed(0.0, &[3.0; 12]));
    assert_eq!(judge(successes, &few_failures).0, [303.0; 4]);
    // The gateway restarted into an outage, and its one series is higher than before.
    let outage = summed(0.0, &[3.0, 3.0, 3.0, 3.0, 200.0, 300.0, 300.0, 300.0]);
    assert_eq!(judge(successes, &outage).0[4..], [300.0; 2]);
}

#[test]
fn a_path_may_be_removed_with_its_successes_and_its_errors() {
    let mut ingest = by_default();
    push(&mut ingest, COUNTER, &[("status", "200"), ("path", "/")], &steady(8));
    for status in ["200", "500"] {
        push(&mut ingest, COUNTER, &[("status", status), ("path", "/old")], &steady(3));
    }
    assert_eq!(judged(&mut ingest).0, [900.0, 900.0, 900.0, 300.0, 300.0, 300.0]);
}

#[test]
fn a_broken_ingress_may_be_deleted() {
    let mut ingest = by_default();
    push(&mut ingest, COUNTER, &[("status", "200"), ("service", "web")], &steady(8));
    push(&mut ingest, COUNTER, &[("status", "503"), ("service", "web"), ("canary", "-")], &steady(3));
    assert_eq!(judged(&mut ingest).0, [600.0, 600.0, 600.0, 300.0, 300.0, 300.0]);
}

#[test]
fn a_histogram_whose_sum_is_nan_gives_no_latency() {
    let mut ingest = by_default();
    for (status, sums) in [("200", [f64::NAN; 3]), ("201", [1.0, 2.0, 3.0])] {
        push(&mut ingest, &format!("{LATENCY}_count"), &[("status", status)], &steady(2));
        push(&mut ingest, &format!("{LATENCY}_sum"), &[("status", status)], &sums);
    }
    assert!(drain(&mut ingest).iter().map(|one| one.latency).eq([None, None]));
}

#[test]
fn one_process_is_counted_once_however_its_jobs_label_it() {
    let copies = |first: [&str; 3], second: [&str; 3]| {
        let mut ingest = by_default();
        for [job, instance, pod] in [first, second] {
            let labels = [("job", job), ("instance", instance), ("controller_pod", pod)];
            push(
                &mut ingest,
                COUNTER,
                &[&labels[..], &[("status", "200"), ("controller_class", "edge")]].concat(),
                &steady(1),
            );
        }
        judged(&mut ingest).0.len()
    };
    assert_eq!(copies(["a", "h:1", "p"], ["b", "h:2", "p"]), 1);
    assert_eq!(copies(["a", "h:1", "p"], ["b", "h:1", ""]), 1);
    assert_eq!(copies(["a", "h:1", ""], ["a", "h:2", ""]), 2, "two processes on one machine");
    assert_eq!(copies(["a", "h:1", "p"], ["a", "h:1", "q"]), 2, "two pods behind one collector");
    assert_eq!(copies(["a", "h:1", "p"], ["b", "i:1", "p"]), 2, "namesakes in two namespaces");
}

#[test]
fn the_stores_sum_over_a_dip_is_dropped() {
    let histograms = |counts: &[f64]| {
        let mut ingest = by_default();
        ingest.sum_above(0);
        push(&mut ingest, &format!("{LATENCY}_count"), &[("status", "200")], counts);
        let (catalog, window) = (ingest.catalog().clone(), 20 * SCRAPE);
        let requests = ingest.sum_requests(catalog.readers(COUNTER)[0].0, past(window, &Tuning::default()));
        let mut sums = Sums::new(&requests[0], &catalog);
        let labels = [("namespace", "shop"), ("ingress", "cart"), ("le", "+Inf")].map(|(a, b)| (a.into(), b.into()));
        let series = Series { name: "".into(), labels: labels.into() };
        sums.accept(&series, &[Sample { time: window, value: 6_000.0 }]);
        ingest.take_sums(sums, window);
        let mut delivered = 0;
        ingest.drain(window, |news| delivered += usize::from(matches!(news, News::Histogram { .. })));
        delivered
    };
    assert_eq!([histograms(&steady(19)), histograms(&shifted(steady(19), 5..6, -450_000.0))], [1, 0]);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    /// Each level lasts two scrapes or more, and may be a thousand times the one before.
    #[test]
    fn true_counts_are_all_believed(levels in prop::collection::vec((0.0..5.0, 0.0..5.0, 2..6_usize), 1..8)) {
        let rises = |pick: fn(&(f64, f64, usize)) -> f64| -> Vec<f64> {
            levels.iter().flat_map(|level| vec![10_f64.powf(pick(level)).floor() - 1.0; level.2]).collect()
        };
        let (successes, failures) = (rises(|level| level.0), rises(|level| level.1));
        let all = successes.iter().zip(&failures).map(|(one, other)| one + other).collect();
        prop_assert_eq!(judge(&summed(5e5, &successes), &summed(70.0, &failures)), (all, vec![]));
    }

    #[test]
    fn a_storm_after_a_restart_or_a_pods_loss_loses_one_more_interval_at_most(
        lost in 0.01..1_f64, calm in 0..5_usize, failures in 300.0..30_000_f64,
    ) {
        let successes = [vec![300.0; 4], vec![-(lost * 900_000.0_f64).floor()], vec![300.0; calm], vec![5.0; 8]].concat();
        let storm = [vec![0.0; 5 + calm], vec![failures.floor(); 8]].concat();
        let (requests, _) = judge(&summed(900_000.0, &successes), &summed(70.0, &storm));
        prop_assert!(requests.iter().filter(|&&count| count == failures.floor() + 5.0).count() >= 7, "{requests:?}");
    }
}
