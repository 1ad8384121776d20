//! Long incidents, restarts and replays.

use futures_util::FutureExt;

use super::lab::{MINUTE, ORIGIN, Rows, Spec, config, pipeline};
use crate::model::State::*;
use crate::model::time::SECOND;
use crate::model::{Figure, Lesson, Millis, Sample, Selector, Series, Sink, Snapshot, Span};
use crate::pipeline::Follower;
use crate::simulate::{Backend, Clients, Conditions};
use crate::source::{History, Recording, SourceError};
use crate::testing::assert_near;
use crate::view::json::RowJson;
use crate::view::metrics;

const HOUR: i64 = 60 * MINUTE;

/// It serves 10/s, so that days pass quickly.
fn small() -> Spec {
    let typical = Spec::typical();
    let backend = Backend { service_seconds: 0.4, queue_limit: 200, ..typical.backend };
    Spec { backend, clients: Clients { timeout_seconds: 8.0, ..typical.clients }, instances: 1, ..typical }
}

fn with_trigger_at_zero(second: i64) -> Conditions {
    Conditions { slowdown: if (0..45).contains(&second) { 8.0 } else { 1.0 }, ..Conditions::at_load(0.6) }
}

fn storm_recording(calm_seconds: i64, storm_seconds: i64) -> Recording {
    let (mut route, mut recording) = (small().route("cart"), Recording::default());
    for second in -calm_seconds..storm_seconds {
        route.run_second(&with_trigger_at_zero(second), &mut recording);
    }
    recording
}

/// Counts the samples that are read.
struct Metered(Recording, std::cell::Cell<usize>);

impl History for Metered {
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        struct Counting<'a>(&'a mut dyn Sink, &'a std::cell::Cell<usize>);
        impl Sink for Counting<'_> {
            fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
                self.1.update(|count| count + samples.len());
                self.0.accept(series, samples)
            }
        }
        self.0.fetch(selectors, span, step, &mut Counting(sink, &self.1)).await
    }
}

/// What a daemon with no configuration says when it is started at this second.
fn start_at(second: i64, store: impl History) -> Rows {
    let (now, reach) = (ORIGIN + second * SECOND, config("").reach);
    let mut follower = Follower::new(store, pipeline("", now - reach.backfill), reach);
    // Reads have time limits, which need a clock even though a recording answers at once.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _entered = runtime.enter();
    follower.recall(now).now_or_never().unwrap().unwrap();
    Rows(
        std::iter::from_fn(|| follower.next(now).now_or_never().unwrap().unwrap())
            .flat_map(|snapshot| snapshot.rows)
            .collect(),
    )
}

#[test]
fn a_daemon_started_a_day_into_a_storm_names_it_and_reads_little() {
    let store = Metered(storm_recording(HOUR, 24 * HOUR), 0.into());
    for hours in [6, 24] {
        let rows = start_at(HOUR + hours * HOUR, &store);
        assert_eq!(rows.last().state, SustainingFailure);
        assert!(
            (0..5 * MINUTE).contains(&((rows.last().state_since - ORIGIN) / SECOND - HOUR)),
            "it dates the storm too"
        );
        let samples_per_hour = 3 * 15 * 240;
        assert!(store.1.take() < 4 * samples_per_hour);
    }
}

#[test]
fn routes_that_failed_at_different_times_are_all_named_at_once() {
    let mut store = Recording::default();
    for index in 0..6 {
        let (mut route, onset) = (small().route(&format!("cart-{index}")), 20 * MINUTE * (1 + index));
        for second in -onset..3 * HOUR - onset {
            route.run_second(&with_trigger_at_zero(second), &mut store);
        }
    }
    let rows = start_at(3 * HOUR, store);
    let after_warm_up = rows.0.iter().filter(|row| row.time >= rows.0[0].time + 5 * MINUTE * SECOND);
    assert!(after_warm_up.clone().count() > 6 * 90 && after_warm_up.clone().all(|row| row.state == SustainingFailure));
}

#[test]
fn a_storm_with_no_good_period_before_it_is_degraded_and_says_so() {
    let rows = start_at(3 * HOUR, storm_recording(0, 3 * HOUR));
    assert!(rows.last().state == Degraded && rows.says("no_good_period"));
}

#[test]
fn a_storm_of_three_days_never_becomes_the_baseline() {
    let mut lab = small().lab_with([""]);
    lab.start_storm(0.6);
    lab.run(5 * MINUTE, Conditions::at_load(0.6));
    let [rows] = lab.run(72 * HOUR, Conditions::at_load(0.6));
    assert_eq!(rows.story(), [SustainingFailure]);
}

#[test]
fn a_lasting_harmless_change_of_level_does() {
    let spec = Spec { clients: Clients { attempts: 1, ..Spec::typical().clients }, ..Spec::typical() };
    let mut lab = spec.lab_with([""]);
    lab.run(HOUR, Conditions::at_load(0.15));
    assert_eq!(lab.run(HOUR, Conditions::at_load(0.6))[0].story(), [Healthy]);
    // Against the old level, this would be four attempts for each request.
    let [rows] = lab.run(10 * MINUTE, Conditions { slowdown: 2.0, ..Conditions::at_load(0.6) });
    assert_eq!(rows.story(), [Healthy, Degraded]);
    assert_near(rows.figure(Figure::Amplification), 1.0, 0.15);
}

#[test]
fn lessons_survive_a_restart_through_the_daemons_own_metrics() {
    // So small a route does not show its attempts in every storm.
    let mut lab = Spec { seed: 2, ..small() }.lab_with([""]);
    lab.start_storm(0.6);
    let [storm] = lab.run(10 * MINUTE, Conditions::at_load(0.6));
    let snapshot = Snapshot { time: storm.last().time, rows: vec![storm.last().clone()] };
    let mut page = String::new();
    metrics::write_verdicts(&mut page, snapshot.into(), Default::default(), Default::default(), Default::default())
        .unwrap();
    let scraped: String = page.lines().map(|line| format!("{line} {}\n", storm.last().time / SECOND)).collect();

    let (mut route, mut store) =
        (small().route("cart"), Recording::read(scraped.as_bytes(), "page", |_| true).unwrap());
    (0..2 * HOUR).for_each(|_| route.run_second(&Conditions::at_load(0.6), &mut store));
    let restarted = start_at(2 * HOUR, store);
    for lesson in [Lesson::Workers, Lesson::ClientTimeout, Lesson::ClientAttempts] {
        assert_near(restarted.last().learned.value(lesson).unwrap(), storm.last().learned.value(lesson).unwrap(), 1e-9);
    }
    assert_near(restarted.figure(Figure::Utilization), 0.6, 0.15);
}

#[test]
fn reading_in_chunks_gives_the_rows_of_reading_as_it_happens() {
    let mut lab = small().lab_with([""]);
    let [live] = lab.run_with(30 * MINUTE, |second, _| with_trigger_at_zero(second - 20 * MINUTE));
    assert_eq!(live.last().state, SustainingFailure);
    let shown = |rows: Rows| serde_json::to_string(&rows.0.iter().map(RowJson).collect::<Vec<_>>()).unwrap();
    assert!(shown(live) == shown(start_at(30 * MINUTE, storm_recording(20 * MINUTE, 10 * MINUTE))));
}

/// Counters of an hour at 100/s, and then of two hours in which each status has this rate and latency.
fn counters(series: impl Fn(&str, &str) -> Series<'static>, failing: &[(&str, f64, f64)]) -> Recording {
    let mut store = Recording::default();
    for &(status, rate, latency_seconds) in failing {
        let (mut count, mut sum) = (0.0, 0.0);
        for second in (0..3 * HOUR).step_by(15) {
            let calm_rate = if status == "200" { 100.0 } else { 0.0 };
            let (rate, latency_seconds) = if second < HOUR { (calm_rate, 0.05) } else { (rate, latency_seconds) };
            (count, sum) = (count + 15.0 * rate, sum + 15.0 * rate * latency_seconds);
            for (part, value) in [("", count), ("_count", count), ("_sum", sum)] {
                store.accept(&series(part, status), &[Sample { time: ORIGIN + second * SECOND, value }]);
            }
        }
    }
    store
}

fn named(name: String, labels: &[(&'static str, &str)]) -> Series<'static> {
    Series {
        name: name.into(),
        labels: labels.iter().map(|&(key, value)| (key.into(), value.to_owned().into())).collect(),
    }
}

fn ingress(part: &str, status: &str) -> Series<'static> {
    let name = if part.is_empty() { "requests".to_owned() } else { format!("request_duration_seconds{part}") };
    named(
        format!("nginx_ingress_controller_{name}"),
        &[("ingress", "cart"), ("job", "edge"), ("namespace", "shop"), ("service", "cart"), ("status", status)],
    )
}

#[test]
fn a_daemon_started_in_a_storm_with_survivors_names_it() {
    for served in [2.0, 40.0] {
        let rows = start_at(3 * HOUR, counters(ingress, &[("200", served, 0.9), ("499", 300.0, 1.0)]));
        assert_eq!(rows.last().state, SustainingFailure);
    }
}

#[test]
fn a_daemon_started_in_an_outage_dates_it_or_says_that_it_may_be_older() {
    let rows = start_at(3 * HOUR, counters(ingress, &[("200", 0.0, 0.0), ("502", 100.0, 0.001)]));
    assert_eq!((rows.last().state, rows.last().state_may_be_older), (Degraded, false));
    assert!((0..MINUTE).contains(&((rows.last().state_since - ORIGIN) / SECOND - HOUR)));
    assert!(start_at(3 * HOUR, storm_recording(0, 3 * HOUR)).last().state_may_be_older);
}

#[test]
fn a_restart_does_not_make_a_hidden_jam_the_usual() {
    let spring = |part: &str, status: &str| {
        named(format!("http_server_requests_seconds{part}"), &[("job", "shop"), ("status", status), ("uri", "/cart")])
    };
    assert_eq!(start_at(3 * HOUR, counters(spring, &[("200", 100.0, 30.0)])).last().state, Degraded);
}
