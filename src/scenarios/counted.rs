//! Gateways that the simulator does not have, given to the engine as counts.

use std::sync::Arc;

use super::lab::{ORIGIN, Rows, says};
use crate::engine::{Engine, Tuning};
use crate::model::State::*;
use crate::model::time::SECOND;
use crate::model::{Figure, Observation, Outcomes, RouteProfile, Span, Timing};

/// Ten minutes at 20/s and 30 ms, and then `minutes` in which `change` is applied, with the scrapes since the change.
fn observed(hides_aborts: bool, minutes: i64, change: impl Fn(&mut Observation, f64)) -> Rows {
    let (mut engine, profile) =
        (Engine::new(Tuning::default()), Arc::new(RouteProfile { hides_aborts, ..Default::default() }));
    let step = |scrape: i64| {
        let end = ORIGIN + scrape * 15 * SECOND;
        let mut observation =
            Observation { span: Span::new(end - 15 * SECOND, end), arrivals: Some(300.0), ..Default::default() };
        reply(&mut observation, 300.0, 0.03);
        if scrape > 0 {
            change(&mut observation, scrape as f64);
        }
        engine.observe(&profile, &"edge".into(), &observation);
        engine.step(end).rows
    };
    Rows((-40..4 * minutes).flat_map(step).skip(40).collect())
}

fn reply(observation: &mut Observation, count: f64, latency_seconds: f64) {
    observation.outcomes = Some(Outcomes { succeeded: count, ..Default::default() });
    observation.latency = Some(Timing { count, sum_seconds: count * latency_seconds });
    observation.in_flight = Some(count / 15.0 * latency_seconds);
}

#[test]
fn requests_that_all_hang_are_a_failure() {
    let rows = observed(false, 10, |observation, scrapes| {
        reply(observation, 0.0, 0.0);
        observation.in_flight = Some(300.0 * scrapes);
    });
    assert!(rows.story() == [Healthy, Degraded] && rows.says("standing_queue"));
}

#[test]
fn counts_that_catch_up_after_a_backlog_has_built_are_no_surge() {
    let with_first_count = |first: f64| {
        observed(false, 10, move |observation, scrapes| {
            let ended = [first, 300.0, 300.0, 480.0].get(scrapes as usize - 1).copied().unwrap_or(300.0);
            *observation = Observation {
                span: observation.span,
                outcomes: Some(Outcomes { abandoned: 0.3 * ended, failed: 0.7 * ended, ..Default::default() }),
                expired_wait: Some(Timing { count: 0.3 * ended, sum_seconds: 3.0 * ended }),
                ..Default::default()
            };
        })
    };
    assert_eq!(with_first_count(120.0).last().state, Degraded);
    assert!(with_first_count(300.0).says("outlived_surge"), "the same bulge with no dip before it is new load");
}

#[test]
fn patient_clients_do_not_make_a_choking_route_healthy() {
    let rows = observed(false, 6, |observation, _| {
        reply(observation, 30.0, 10.0);
        observation.arrivals = Some(30.0);
    });
    assert!(rows.story() == [Healthy, NearSeparatrix] && rows.says("choking"));
}

#[test]
fn slowness_that_may_hide_aborts_is_a_failure_until_it_has_proved_harmless() {
    let rows = observed(true, 60, |observation, _| reply(observation, 300.0, 0.6));
    assert_eq!(rows.story(), [Healthy, Degraded, Healthy]);
    assert_eq!(rows.0[10].figures.get(Figure::GoodputRate), None);
}

#[test]
fn a_far_slower_speed_never_becomes_the_usual() {
    for latency_seconds in [2.0, 18.0] {
        let story = |hides_aborts| observed(hides_aborts, 180, |one, _| reply(one, 300.0, latency_seconds)).story();
        assert_eq!(
            [story(true), story(false)],
            [[Healthy, Degraded], [Healthy, NearSeparatrix]].map(|all| all.to_vec())
        );
    }
}

#[test]
fn nothing_has_waited_for_longer_than_the_failure_has_lasted() {
    let rows = observed(true, 5, |observation, scrapes| {
        reply(observation, 1.0, 3.0);
        observation.in_flight = Some(300.0 * scrapes);
    });
    let wait = says(rows.last(), "standing_queue").unwrap().observed.unwrap();
    assert!((200.0..=300.0).contains(&wait), "{wait}");
}

#[test]
fn losing_every_backend_under_demand_is_a_failure_but_scaling_to_zero_is_not() {
    let with_backends_until = |last: f64| {
        observed(false, 40, move |observation, scrapes| {
            observation.replicas = Some(f64::from(scrapes <= last || scrapes > 140.0));
            if (4.0..=140.0).contains(&scrapes) {
                reply(observation, 0.0, 0.0);
                observation.arrivals = Some(0.0);
            }
        })
    };
    let outage = with_backends_until(4.0);
    assert_eq!(outage.story(), [Healthy, Degraded, Unknown, Healthy]);
    let row = &outage.0[130];
    assert_eq!((says(row, "no_healthy_backends").is_some(), row.figures.value(Figure::ArrivalRate)), (true, None));
    assert_eq!(with_backends_until(24.0).story(), [Healthy, Unknown, Healthy]);
}

#[test]
fn a_rise_in_requests_that_get_no_answer_is_a_failure() {
    let rows = observed(false, 10, |observation, _| {
        reply(observation, 240.0, 0.03);
        observation.in_flight = None;
        observation.outcomes = Some(Outcomes { succeeded: 240.0, abandoned: 60.0, ..Default::default() });
    });
    assert_eq!(rows.story(), [Healthy, Degraded]);
    assert_eq!(rows.figure(Figure::GoodputRate), 16.0);
}

#[test]
fn refusals_that_are_counted_as_successes_do_not_pass_for_a_recovery() {
    let rows = observed(true, 20, |observation, scrapes| {
        observation.arrivals = Some(900.0);
        reply(observation, 900.0, if scrapes < 20.0 { 5.0 } else { 0.0005 });
    });
    assert!(rows.last().state == Unknown && rows.says("goodput_doubted"), "{:#?}", rows.last());
    assert_eq!((rows.story(), rows.last().figures.get(Figure::GoodputRate)), (vec![Healthy, Degraded, Unknown], None));
}

#[test]
fn the_limit_goes_to_the_instances_that_have_the_traffic() {
    let (mut engine, profile) = (Engine::new(Tuning::default()), Arc::new(RouteProfile::default()));
    let step = |scrape: i64| {
        let end = ORIGIN + scrape * 15 * SECOND;
        for (name, share) in [("busy", 1.0), ("idle-1", 0.0), ("idle-2", 0.0)] {
            let mut observation = Observation { span: Span::new(end - 15 * SECOND, end), ..Default::default() };
            reply(&mut observation, 300.0 * share, 0.03);
            if scrape > 40 {
                observation.outcomes = Some(Outcomes { timed_out: 1200.0 * share, ..Default::default() });
            }
            engine.observe(&profile, &name.into(), &observation);
        }
        engine.step(end).rows
    };
    let rows = Rows((0..60).flat_map(step).collect());
    assert_eq!(
        (rows.figure(Figure::AdmitRatePerInstance), rows.last().serving_instances),
        (rows.figure(Figure::AdmitRate), 1)
    );
}

#[test]
fn outcomes_that_do_not_show_are_neither_goodput_nor_losses_and_hide_no_failure() {
    let with = |unknown: f64, failed: f64| {
        let outcomes = Outcomes { succeeded: 300.0 - failed, unknown, failed, ..Default::default() };
        let rows = observed(false, 10, move |observation, _| observation.outcomes = Some(outcomes));
        (rows.last().state, rows.last().figures.value(Figure::GoodputRate))
    };
    assert_eq!([with(3.0, 0.0), with(135.0, 18.0)], [(Healthy, Some(20.0)), (Healthy, None)]);
    assert_eq!([with(300.0, 0.0), with(240.0, 60.0)], [(Unknown, None), (Degraded, None)]);
}

fn ending(observation: &mut Observation, outcomes: Outcomes) {
    let expired_wait = Some(Timing { count: outcomes.abandoned, sum_seconds: outcomes.abandoned });
    *observation = Observation { span: observation.span, outcomes: Some(outcomes), expired_wait, ..Default::default() };
}

const STORM: Outcomes = Outcomes { succeeded: 0.0, unknown: 0.0, failed: 0.0, timed_out: 0.0, abandoned: 1200.0 };

#[test]
fn a_storm_does_not_outlast_an_idle_spell_to_name_the_next_failure() {
    let rows = observed(false, 40, |observation, scrapes| {
        let abandoned = [(20.0, STORM.abandoned), (120.0, 0.0)]
            .iter()
            .find(|spell| scrapes < spell.0)
            .map_or(300.0, |spell| spell.1);
        ending(observation, Outcomes { abandoned, ..STORM });
    });
    assert_eq!(rows.story(), [Healthy, Degraded, SustainingFailure, Unknown, Degraded]);
}

#[test]
fn a_storm_is_held_through_three_minutes_with_every_backend_ejected() {
    let rows = observed(false, 12, |observation, scrapes| {
        let is_ejected = scrapes >= 20.0;
        ending(observation, if is_ejected { Outcomes { failed: 1200.0, abandoned: 0.0, ..STORM } } else { STORM });
        observation.replicas = Some(f64::from(!is_ejected));
    });
    assert_eq!([rows.0[30].state, rows.last().state], [SustainingFailure, Degraded]);
}

#[test]
fn requests_that_hang_have_not_been_drained() {
    let rows = observed(false, 10, |observation, scrapes| {
        ending(observation, Outcomes { failed: 300.0, abandoned: 0.0, ..STORM });
        (observation.arrivals, observation.in_flight) = (Some(1500.0), Some(1200.0 * scrapes));
    });
    assert_eq!((rows.story(), rows.last().figures.get(Figure::AdmitRate)), (vec![Healthy, Degraded], None));
}

#[test]
fn one_stray_request_to_a_route_that_was_scaled_to_zero_is_no_outage() {
    let rows = observed(false, 10, |observation, scrapes| {
        ending(observation, Outcomes { failed: f64::from(scrapes == 12.0), abandoned: 0.0, ..STORM });
        observation.replicas = Some(f64::from(scrapes < 10.0));
    });
    assert_eq!(rows.story(), [Healthy, Unknown]);
}

#[test]
fn counters_that_move_once_a_minute_give_a_steady_verdict_and_the_true_rate() {
    let rows = observed(false, 45, |observation, scrapes| {
        let count = if scrapes % 4.0 == 0.0 && scrapes < 160.0 { 1200.0 } else { 0.0 };
        let failed = if scrapes > 80.0 { count } else { 0.0 };
        ending(observation, Outcomes { succeeded: count - failed, failed, ..Default::default() });
    });
    let settled = Rows(rows.0[40..].to_vec());
    assert_eq!(settled.story(), [Healthy, Degraded, Unknown]);
    assert_eq!([75, 150].map(|step| rows.0[step].figures.value(Figure::ArrivalRate)), [Some(20.0); 2]);
}
