//! A story for each state, and the stories that must not be taken for one another.

use super::lab::{MINUTE, Spec, says};
use crate::model::State::*;
use crate::model::time::SECOND;
use crate::model::{Figure, Trigger};
use crate::simulate::{Backend, Clients, Conditions};
use crate::testing::assert_near;

fn calm() -> Conditions {
    Conditions::at_load(0.6)
}

fn with_attempts(attempts: u8) -> Spec {
    Spec { clients: Clients { attempts, ..Spec::typical().clients }, ..Spec::typical() }
}

#[test]
fn a_calm_route_is_healthy_within_five_minutes_at_any_scrape_interval() {
    for scrape_seconds in [5, 15, 30, 60] {
        let mut lab = Spec::typical().lab();
        lab.route.scrape_seconds = scrape_seconds;
        assert_eq!(lab.run(5 * MINUTE, calm()).map(|rows| rows.story()), [[Unknown, Healthy]; 2]);
        let [configured, bare] = lab.run(20 * MINUTE, calm());
        assert_eq!([configured.story(), bare.story()], [[Healthy]; 2]);
        assert_near(configured.figure(Figure::ServiceTime), 0.05, 0.03);
        assert_near(configured.figure(Figure::Utilization), 0.6, 0.04);
        assert_near(bare.figure(Figure::ArrivalRate), 48.0, 0.03);
        assert_eq!(bare.last().figures.get(Figure::Utilization), None, "nothing has shown the capacity");
    }
}

#[test]
fn a_storm_is_named_held_and_followed_through_its_recovery() {
    let mut lab = Spec::typical().lab();
    lab.start_storm(0.6);
    lab.run(45, calm());
    for rows in lab.run(10 * MINUTE, calm()) {
        assert_eq!(rows.story(), [SustainingFailure]);
        assert!(rows.says("retry_loop") && rows.says("standing_queue") && rows.says("goodput_collapsed"));
        assert_near(rows.figure(Figure::Amplification), 4.0, 0.15);
        assert_near(rows.figure(Figure::AdmitRate), 0.65 * 80.0, 0.1);
        assert_eq!((rows.figure(Figure::GoodputRate), rows.figure(Figure::CapacityDrop)), (0.0, 1.0));
        assert_eq!(rows.last().figures.get(Figure::QueueWait), None, "the formula is void in a storm");
        assert_eq!(rows.levers(), ["retry_budget", "shed_on_wait", "drop_expired"]);
    }
    for rows in lab.run(20 * MINUTE, Conditions { admit_rate: Some(25.0), ..calm() }) {
        assert_eq!(rows.story(), [SustainingFailure, Recovering]);
        assert!(rows.says("load_held_down") && rows.says("capacity_back"));
    }
    assert_eq!(lab.run(10 * MINUTE, calm()).map(|rows| rows.story()), [[Recovering, Healthy]; 2]);
}

#[test]
fn a_storm_teaches_the_timeout_the_attempts_and_the_capacity() {
    let mut lab = Spec::typical().lab_with([""]);
    lab.start_storm(0.6);
    lab.run(5 * MINUTE, calm());
    lab.run(2 * MINUTE, Conditions::at_load(0.1));
    let [rows] = lab.run(10 * MINUTE, calm());
    assert_eq!((rows.last().state, rows.figure(Figure::ClientAttempts)), (Healthy, 4.0));
    assert_near(rows.figure(Figure::ClientTimeout), 1.0, 0.01);
    // Each has a standard error of about 3%.
    assert_near(rows.figure(Figure::CapacityRate), 80.0, 0.08);
    assert_near(rows.figure(Figure::ServiceTime), 0.05, 0.08);
    assert_near(rows.figure(Figure::StormFreeRate), 20.0, 0.08);
}

#[test]
fn a_storm_needs_no_retries_if_the_backlog_slows_the_backend() {
    let spec = with_attempts(1);
    let spec = Spec { backend: Backend { backlog_slowdown: 2.5, ..spec.backend }, ..spec };
    let mut lab = spec.lab_with([&spec.true_config()]);
    lab.run(20 * MINUTE, calm());
    let [surge] = lab.run(2 * MINUTE, Conditions::at_load(1.8));
    assert_eq!((surge.story(), surge.last().trigger), (vec![Healthy, Degraded], Some(Trigger::Ongoing)));
    let [after] = lab.run(6 * MINUTE, calm());
    assert_eq!((after.story(), after.last().trigger), (vec![Degraded, SustainingFailure], Some(Trigger::Ended)));
    assert_eq!(after.levers()[0], "shed_on_wait");
    assert_near(after.figure(Figure::StormFreeRate), 80.0 / 2.5, 0.1);
}

#[test]
fn an_outage_is_degraded_however_hard_clients_retry() {
    let mut lab = Spec::typical().lab();
    lab.run(10 * MINUTE, calm());
    for rows in lab.run(10 * MINUTE, Conditions { error_share: 1.0, ..calm() }) {
        assert_eq!((rows.story(), rows.last().trigger), (vec![Healthy, Degraded], Some(Trigger::Ongoing)));
        assert!(rows.says("no_loop"));
        assert_eq!(rows.last().figures.get(Figure::AdmitRatio), None);
        // Four attempts at a load of 0.6 would keep it down once it is mended.
        assert_eq!(rows.levers()[..2], ["limit_before_mending", "circuit_breaker"]);
    }
    assert_eq!(lab.run(5 * MINUTE, calm()).map(|rows| rows.story()), [[Degraded, Healthy]; 2]);
}

#[test]
fn a_slow_dependency_is_degraded_if_the_retries_would_fit_a_well_backend() {
    let mut lab = Spec::typical().lab();
    lab.run(10 * MINUTE, Conditions::at_load(0.2));
    for rows in lab.run(10 * MINUTE, Conditions { slowdown: 20.0, ..Conditions::at_load(0.2) }) {
        assert_eq!((rows.story(), rows.last().trigger), (vec![Healthy, Degraded], Some(Trigger::Ongoing)));
        assert_eq!(rows.last().advice.as_ref().unwrap().refill, [], "nothing is refilled while it is broken");
    }
}

#[test]
fn shedding_does_not_pass_for_a_cure_while_the_backend_is_still_slow() {
    let mut lab = Spec::typical().lab();
    lab.start_storm(0.6);
    let slow = Conditions { slowdown: 3.0, ..calm() };
    lab.run(5 * MINUTE, slow);
    for rows in lab
        .run(5 * MINUTE, Conditions { admit_rate: Some(12.0), ..slow })
        .iter()
        .filter(|rows| rows.last().state != Degraded)
    {
        assert!(rows.last().state == Recovering && rows.says("capacity_not_back"), "{:#?}", rows.last());
        assert_eq!(rows.last().advice, None);
    }
}

#[test]
fn plain_overload_is_warned_of_and_then_degraded() {
    let mut lab = with_attempts(1).lab();
    lab.run(20 * MINUTE, Conditions::at_load(0.5));
    for rows in lab.run_with(30 * MINUTE, |second, _| Conditions::at_load((0.5 + second as f64 / 1800.0).min(1.4))) {
        assert_eq!(rows.story(), [Healthy, NearSeparatrix, Degraded]);
    }
}

#[test]
fn a_creep_is_warned_of_with_the_time_left_and_the_warning_ends_with_it() {
    let mut lab = Spec::typical().lab();
    lab.run(20 * MINUTE, Conditions::at_load(0.5));
    for rows in lab.run_with(16 * MINUTE, |second, _| Conditions::at_load(0.5 + 0.02 * second as f64 / 60.0)) {
        assert_eq!(rows.story(), [Healthy, NearSeparatrix]);
        assert_near(rows.figure(Figure::CapacityRate), 80.0, 0.15);
        assert!(rows.0.iter().any(|row| row.figures.value(Figure::TimeToEdge).is_some_and(|left| left > 120.0)));
    }
    assert_eq!(lab.run(8 * MINUTE, Conditions::at_load(0.5)).map(|rows| rows.story()), [[NearSeparatrix, Healthy]; 2]);
}

#[test]
fn fast_scrapes_show_a_queue_slowing_down() {
    let mut lab =
        Spec { instances: 1, clients: Clients { timeout_seconds: 10.0, ..Spec::typical().clients }, ..Spec::typical() }
            .lab_with([""]);
    lab.route.scrape_seconds = 1;
    lab.run(20 * MINUTE, Conditions::at_load(0.5));
    let [rows] = lab.run(10 * MINUTE, Conditions { slowdown: 1.88, ..Conditions::at_load(0.5) });
    assert_eq!(rows.story(), [Healthy, NearSeparatrix]);
    assert!(rows.0.iter().any(|row| says(row, "slowing_down").is_some()));
    assert!(rows.figure(Figure::LatencyAutocorrelation) > 0.5);
}

#[test]
fn a_large_pool_that_steps_up_to_eighty_percent_is_not_near_the_edge() {
    let typical = Spec::typical();
    let backend = Backend { workers: 64, service_seconds: 0.2, ..typical.backend };
    let mut lab = Spec { backend, clients: Clients { timeout_seconds: 5.0, ..typical.clients }, ..typical }.lab();
    lab.run(20 * MINUTE, Conditions::at_load(0.5));
    let slower_release = Conditions { slowdown: 1.6, ..Conditions::at_load(0.5) };
    assert_eq!(lab.run(40 * MINUTE, slower_release).map(|rows| rows.story()), [[Healthy]; 2]);
}

#[test]
fn clients_that_hang_up_early_are_no_failure() {
    let mut lab = Spec::typical().lab();
    lab.run(10 * MINUTE, calm());
    lab.route.queue.clients.hang_up_share = 0.4;
    for rows in lab.run(10 * MINUTE, calm()) {
        assert_eq!(rows.story(), [Healthy]);
        assert_near(rows.figure(Figure::GoodputRate), 0.6 * 48.0, 0.05);
    }
}

#[test]
fn a_storm_shows_through_chronic_errors() {
    let mut lab = Spec::typical().lab();
    let flawed = Conditions { error_share: 0.15, ..calm() };
    assert_eq!(lab.run(20 * MINUTE, flawed).map(|rows| rows.story()), [[Unknown, Degraded]; 2]);
    lab.run(15, Conditions { slowdown: 8.0, ..flawed });
    assert_eq!(lab.run(3 * MINUTE, flawed).map(|rows| rows.story()), [[Degraded, SustainingFailure]; 2]);
    lab.run(2 * MINUTE, Conditions { admit_rate: Some(25.0), ..flawed });
    assert_eq!(lab.run(10 * MINUTE, flawed).map(|rows| rows.story()), [[Recovering, Degraded]; 2]);
}

#[test]
fn restarts_and_lost_instances_change_neither_the_verdict_nor_the_rate() {
    let mut lab = Spec { instances: 3, ..Spec::typical() }.lab_with([""]);
    lab.run(10 * MINUTE, calm());
    let [rows] = lab.run_with(20 * MINUTE, |second, lab| {
        match second {
            100 | 130 | 400 => lab.route.exporters[second as usize % 3] = Default::default(),
            700 => drop(lab.route.exporters.pop()),
            _ => {}
        }
        calm()
    });
    assert_eq!(rows.story(), [Healthy]);
    rows.0.iter().for_each(|row| assert_near(row.figures.value(Figure::ArrivalRate).unwrap(), 48.0, 0.05));
}

#[test]
fn missing_data_is_unknown_with_its_reason_and_a_route_that_is_gone_expires() {
    let mut lab = Spec::typical().lab_with([""]);
    lab.run(10 * MINUTE, calm());
    let [stopped] = lab.run(MINUTE, Conditions::at_load(0.0));
    assert!(stopped.last().state == Unknown && stopped.says("traffic_stopped"));
    assert!(lab.run(6 * MINUTE, Conditions::at_load(0.0))[0].says("idle"));
    assert!(lab.run(6 * MINUTE, Conditions::at_load(0.0003))[0].says("too_few_requests"));
    assert_eq!(lab.run(MINUTE, calm())[0].last().state, Healthy);

    let (now, [pipeline]) = (lab.route.time(), &mut lab.watchers.0);
    let stale = pipeline.steps_until(now + 75 * SECOND).last().unwrap().rows.remove(0);
    assert_eq!((stale.state, says(&stale, "stale_data").is_some(), stale.figures), (Unknown, true, Default::default()));
    assert_eq!(pipeline.steps_until(now + 16 * MINUTE * SECOND).last().unwrap().rows, []);
}

#[test]
fn a_blip_on_a_route_with_room_to_spare_is_no_storm_even_if_its_size_is_unknown() {
    // Two attempts at a third of it fit in the capacity. The trigger ends at every phase of a step.
    for seconds in 30..45 {
        let mut lab = Spec { clients: Clients { attempts: 2, ..Spec::typical().clients }, ..Spec::typical() }.lab();
        lab.run(10 * MINUTE, Conditions::at_load(0.33));
        let blip = |second, _: &mut _| Conditions {
            slowdown: if second < seconds { 4.0 } else { 1.0 },
            ..Conditions::at_load(0.33)
        };
        for rows in lab.run_with(3 * MINUTE, blip) {
            assert_eq!(
                (rows.count(SustainingFailure), rows.last().state),
                (0, Healthy),
                "{seconds} s: {:?}",
                rows.story()
            );
        }
    }
}
