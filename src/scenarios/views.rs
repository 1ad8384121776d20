//! No view contradicts its own row, and a row follows its route.

use std::sync::Arc;

use rand::RngExt;

use super::lab::{MINUTE, Spec, says};
use super::stories::{CALM_SECONDS, FAILING_SECONDS, SIMULATED, Story};
use crate::model::evidence::{Sign, Symptom};
use crate::model::time::SECOND;
use crate::model::words::{duration, percent, rate};
use crate::model::{Evidence, Figure, Row, Snapshot, State};
use crate::simulate::{Backend, Conditions};
use crate::testing::assert_near;
use crate::view::json::RouteDetail;
use crate::view::metrics::{self, Health};
use crate::view::page::{self, Scene};
use crate::view::{IncidentLog, Trails, evidence, link_to_route, prose};

/// Each fact that has a figure's number in it must have the row's.
fn assert_facts_agree(row: &Row) {
    let figure = |figure| row.figures.value(figure);
    let assert_is = |which, value: f64| {
        assert!(figure(which).is_none_or(|own| (own - value).abs() <= 1e-3 * own + 1e-4), "{which:?} {value} {row:#?}");
    };
    for fact in &row.evidence {
        match *fact {
            Evidence::Serving { goodput_rate, latency_seconds, .. } => {
                assert_is(Figure::GoodputRate, goodput_rate);
                latency_seconds.into_iter().for_each(|latency| assert_is(Figure::Latency, latency));
            }
            Evidence::Distance(distance) => assert_is(Figure::Headroom, distance.headroom),
            Evidence::Warning(
                Sign::ThinMargin { utilization, edge, .. } | Sign::RisingUtilization { utilization, edge, .. },
            ) => {
                assert_eq!(utilization.is_some(), figure(Figure::Headroom).is_some(), "{row:#?}");
                if let Some(utilization) = utilization {
                    assert_eq!(figure(Figure::Utilization), Some(utilization));
                    assert_is(Figure::Headroom, (edge / utilization - 1.0).max(0.0));
                }
                if let Evidence::Warning(Sign::RisingUtilization { seconds_left, .. }) = *fact {
                    assert_is(Figure::TimeToEdge, seconds_left);
                }
            }
            Evidence::Warning(Sign::Earlier { .. }) => assert_eq!(figure(Figure::TimeToEdge), None),
            Evidence::Failure(
                Symptom::AttemptsLost { goodput_rate, attempt_rate, .. }
                | Symptom::GoodputCollapsed { goodput_rate, attempt_rate, .. },
            ) => {
                assert_is(Figure::GoodputRate, goodput_rate);
                assert_is(Figure::ArrivalRate, attempt_rate);
            }
            Evidence::Failure(Symptom::StandingQueue { queued_rate, .. }) => {
                assert!(figure(Figure::ArrivalRate) >= Some(0.999 * queued_rate), "{row:#?}");
            }
            _ => {}
        }
    }
    if let Some((offered, capacity)) = figure(Figure::ArrivalRate).zip(figure(Figure::CapacityRate)) {
        assert_is(Figure::Utilization, offered / capacity);
    }
    if let Some((served, offered)) = figure(Figure::GoodputRate).zip(figure(Figure::ArrivalRate)) {
        assert!(!prose::summary(row).contains("It is failing") || served <= 0.9 * offered, "{row:#?}");
    }
}

/// The route's page with its chart, the list, the API and the metrics.
fn assert_views_agree(row: &Row, trails: &mut Trails) {
    let (snapshot, id) = (Arc::new(Snapshot { time: row.time, rows: vec![row.clone()] }), &row.profile.id);
    trails.record(&snapshot);
    let scene = Scene { snapshot: &snapshot, trails, health: &Health::default(), source_flags: "", step: 15 * SECOND };
    let [page, list] = [&link_to_route(id)[1..], ""].map(|query| page::render(&scene, query));
    let json = serde_json::to_value(RouteDetail::new(row, &trails.of(id))).unwrap();
    let mut exported = String::new();
    metrics::write_verdicts(&mut exported, snapshot.clone(), Arc::default(), Default::default(), Default::default())
        .unwrap();

    for sentence in row.evidence.iter().map(evidence::sentence).chain([prose::summary(row)]).chain(prose::actions(row))
    {
        assert!(page.contains(&maud::html!((sentence)).into_string()), "{sentence}");
    }
    let readout = page.split_once("</output>").unwrap().0.rsplit_once('>').unwrap().1;
    let charted = [
        (Figure::ArrivalRate, "offered", rate as fn(f64) -> String),
        (Figure::GoodputRate, "goodput", rate),
        (Figure::Utilization, "utilization", percent),
        (Figure::Latency, "latency", duration),
    ];
    for (figure, name, show) in charted {
        let Some(text) = row.figures.value(figure).map(show) else {
            assert!(!readout.contains(name), "{readout}");
            continue;
        };
        assert!(
            readout.contains(&format!("{name} {text}")) && page.contains(&format!("<dd>{text}</dd>")),
            "{text} {readout}"
        );
        assert!(figure == Figure::Latency || list.contains(&format!("data-name=\"{name}\">{text}<")), "{name} {text}");
        assert_eq!(json["history"].as_array().unwrap().last().unwrap()[figure.name()], json["row"][figure.name()]);
    }
    for &figure in Figure::ALL {
        let line = exported.lines().find(|line| line.starts_with(&format!("separatrix_route_{}{{", figure.name())));
        let value = line.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap());
        assert_eq!([value, json["row"][figure.name()].as_f64()], [row.figures.value(figure); 2], "{figure:?}");
    }
}

fn assert_one_truth(rows: &[Row]) {
    let mut trails = Trails::default();
    for row in rows {
        assert_facts_agree(row);
        assert_views_agree(row, &mut trails);
    }
}

#[test]
fn through_every_mechanism_no_view_contradicts_its_row() {
    for (mechanism, seed) in SIMULATED.into_iter().zip(1..) {
        let story = Story::of(mechanism, seed);
        let all = story.spec.lab().run_with(CALM_SECONDS + FAILING_SECONDS, |second, _| story.conditions(second));
        all.iter().for_each(|rows| assert_one_truth(&rows.0));
    }
}

#[test]
fn through_creeps_cuts_and_blips_no_view_contradicts_its_row() {
    let mut states = std::collections::BTreeSet::new();
    for seed in 0..8 {
        let (spec, mut rng) = Spec::random(seed);
        let (top, cut_to) = (rng.random_range(0.85..0.95), rng.random_range(0.3..0.7));
        let script = |second| match second / MINUTE {
            ..12 => Conditions::at_load(0.5),
            12..27 => Conditions::at_load(0.5 + (top - 0.5) * (second - 12 * MINUTE) as f64 / 900.0),
            32 => Conditions { error_share: 0.5, ..Conditions::at_load(cut_to) },
            _ => Conditions::at_load(cut_to),
        };
        for rows in spec.lab().run_with(38 * MINUTE, |second, _| script(second)) {
            assert_one_truth(&rows.0);
            states.extend(rows.0.iter().map(|row| row.state));
        }
    }
    assert!(states.contains(&State::NearSeparatrix) && states.contains(&State::Degraded), "{states:?}");
}

#[test]
fn a_cut_in_load_shows_within_a_minute_and_leaves_the_capacity_alone() {
    for seed in 0..6 {
        let mut lab = Spec { backend: Backend::plain(8, 0.04, 0.5, 1000), seed, ..Spec::typical() }.lab();
        lab.run(12 * MINUTE, Conditions::at_load(0.5));
        let [climb, _] = lab.run_with(12 * MINUTE, |second, _| Conditions::at_load(0.5 + 0.4 * second as f64 / 720.0));
        assert_eq!(climb.last().state, State::NearSeparatrix);
        assert_near(climb.figure(Figure::Utilization), 0.9, 0.07);

        let [cut, _] = lab.run(MINUTE, Conditions::at_load(0.5));
        assert!(cut.says("earlier_warning") && prose::actions(cut.last()) == ["Watch that it holds."]);
        let [after, _] = lab.run(4 * MINUTE, Conditions::at_load(0.5));
        for row in after.0.iter().chain([cut.last()]) {
            assert_near(row.figures.value(Figure::ArrivalRate).unwrap(), 100.0, 0.08);
            assert_near(row.figures.value(Figure::CapacityRate).unwrap(), 200.0, 0.05);
            assert!(says(row, "rising_utilization").is_none() && row.rates_over <= Some(row.time - climb.last().time));
        }
        assert_eq!(after.last().state, State::Healthy);
    }
}

#[test]
fn in_a_storm_the_capacity_is_dated_and_the_wait_is_charted() {
    let mut lab = Spec::typical().lab();
    lab.start_storm(0.7);
    let [rows, _] = lab.run(3 * MINUTE, Conditions::at_load(0.7));
    let (row, mut trails) = (rows.last(), Trails::default());
    assert!(row.service_as_of.is_some_and(|time| row.time - time >= 180 * SECOND), "{row:#?}");
    rows.0.iter().for_each(|row| trails.record(&Snapshot { time: row.time, rows: vec![row.clone()] }));
    let json = serde_json::to_value(RouteDetail::new(row, &trails.of(&row.profile.id))).unwrap();
    assert_near(json["history"][8]["standing_wait_seconds"].as_f64().unwrap(), 1.0, 0.05);
}

#[test]
fn only_a_route_that_has_worked_is_down() {
    let failing = |error_share, load| Conditions { error_share, ..Conditions::at_load(load) };
    let after_calm = |conditions| {
        let mut lab = Spec::typical().lab();
        lab.run(10 * MINUTE, Conditions::at_load(0.1));
        lab.run(2 * MINUTE, conditions)[1].last().clone()
    };
    let never_well = Spec::typical().lab().run(10 * MINUTE, failing(1.0, 0.1))[1].last().clone();
    let flood = Conditions { admit_rate: Some(8.0), ..Conditions::at_load(3.0) };
    let rows = [after_calm(failing(1.0, 0.1)), after_calm(failing(0.6, 0.1)), after_calm(flood), never_well];
    assert_eq!(rows.map(|row| row.is_down), [true, false, false, false]);
}

#[test]
fn a_report_keeps_two_incidents_apart_and_dates_each() {
    let script = |second| match second / MINUTE {
        10..12 | 17.. => Conditions { error_share: 1.0, ..Conditions::at_load(0.5) },
        _ => Conditions::at_load(0.5),
    };
    let ([rows, _], mut log) =
        (Spec::typical().lab().run_with(20 * MINUTE, |second, _| script(second)), IncidentLog::default());
    rows.0.iter().for_each(|row| log.observe(&Snapshot { time: row.time, rows: vec![row.clone()] }, 15 * SECOND));
    let log = log.finish();
    let minute = |time| (time - rows.0[0].time) / (60 * SECOND);
    let spans: Vec<_> = log.incidents.iter().map(|one| (minute(one.start), one.stopped_failing.map(minute))).collect();
    assert!(matches!(spans[..], [(17, None), (10, Some(12..=14))] | [(10, Some(12..=14)), (17, None)]), "{spans:?}");
    assert!(page::report(&log, None, None, &[]).contains("still failing when the data ended"));
}
