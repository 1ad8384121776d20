//! What `recover` concludes, and what it leaves alone.

use super::lab::{MINUTE, Spec};
use super::rig::{Faults, Rig};
use super::stories::Story;
use crate::engine::{Controller, Drill, Refusal, Tuning};
use crate::model::Mechanism::*;
use crate::model::recovery::{Ending, Move, Note};
use crate::model::time::SECOND;
use crate::model::{Span, State};
use crate::simulate::{Conditions, Workers};
use crate::view::prose;

const BLIND: Faults = Faults { has_signals: false, hides_refusals: true, ..Faults::NONE };

/// It serves 80/s, to clients that make `attempts`.
fn story(attempts: u8, load: f64, cause: Conditions, cause_seconds: i64) -> Story {
    let mut spec = Spec { cluster: Some(Workers::Connections), ..Spec::typical() };
    spec.clients.attempts = attempts;
    Story { mechanism: ClientRetries, spec, calm: Conditions::at_load(load), cause, cause_seconds }
}

fn storm() -> Story {
    story(4, 0.6, Conditions { slowdown: 8.0, ..Conditions::at_load(0.6) }, 20)
}

fn hung() -> Story {
    story(3, 0.2, Conditions { slowdown: 60.0, ..Conditions::at_load(0.2) }, i64::MAX)
}

#[test]
fn a_storm_whose_clients_retry_refusals_ends_with_the_limit_lifted() {
    let mut rig = Rig::new(storm(), Faults { retries_refusals: true, ..Faults::NONE });
    let (mut controller, _) = rig.begin().unwrap();
    assert_eq!(controller.safe_limit(), None);

    assert_eq!(rig.steer(&mut controller, 15 * MINUTE), Some(Ending::HeldByALoop), "{:?}", rig.moves);
    assert_eq!(controller.safe_limit(), None);
    assert!(rig.lost_share_until(20 * MINUTE) < 0.02);
}

#[test]
fn the_daemons_own_advice_ends_with_lifting_the_limit() {
    for (story, retries_refusals) in
        [(storm(), true), (Story::of(ColdCache, 1), false), (Story::of(ColdCache, 2), false)]
    {
        let mut rig = Rig::new(story, Faults { retries_refusals, ..Faults::NONE });
        let (controller, _) = rig.begin().unwrap();
        rig.order(Some(controller.limit()));
        let said = loop {
            rig.lost_share_until(rig.second + MINUTE);
            let row = rig.next_row();
            assert!(rig.second < 40 * MINUTE, "{row:#?}");
            match row.advice.as_ref().filter(|_| row.state == State::Recovering) {
                Some(advice) if advice.lift => break prose::actions(&row),
                Some(advice) => advice.refill.first().into_iter().for_each(|step| rig.order(Some(step.admit_rate))),
                None => {}
            }
        };
        assert_eq!(said, ["It is serving all of its demand again: lift the limit."]);
        rig.order(None);
        assert!(rig.lost_share_until(rig.second + 5 * MINUTE) < 0.02);
    }
}

#[test]
fn a_crowd_is_held_at_the_best_rate_for_as_long_as_it_lasts() {
    let mut rig = Rig::new(story(1, 0.5, Conditions::at_load(1.8), 40 * MINUTE), BLIND);
    let (mut controller, _) = rig.begin().unwrap();
    assert_eq!(rig.steer(&mut controller, 40 * MINUTE), None);
    assert!(
        rig.moves.iter().any(|(_, one)| matches!(one, Move::Note(Note::ShortOfCapacity { .. }))),
        "{:?}",
        rig.moves
    );
    let served_rate = 1.8 * 80.0 - rig.lost() / (36 * MINUTE) as f64;
    assert!(served_rate > 0.75 * 80.0, "{served_rate} {:?}", rig.moves);
    assert!(controller.safe_limit().is_some_and(|limit| (50.0..84.0).contains(&limit)));

    let ending = rig.steer(&mut controller, 50 * MINUTE);
    assert!(matches!(ending, Some(Ending::WasShortOfCapacity { best_rate: 65.0..84.0 })), "{ending:?} {:?}", rig.moves);
}

#[test]
fn a_hung_dependency_is_left_alone_if_that_is_known_and_given_up_if_not() {
    assert_eq!(Rig::new(hung(), Faults::NONE).begin().err(), Some(Refusal::Futile(SlowBackend)));

    let mut rig = Rig::new(Story { cause: Conditions { slowdown: 30.0, ..hung().calm }, ..hung() }, BLIND);
    let (mut controller, _) = rig.begin().unwrap();
    let ending = rig.steer(&mut controller, 20 * MINUTE);
    assert!(matches!(ending, Some(Ending::LimitDoesNotHelp { .. })), "{ending:?} {:?}", rig.moves);
}

#[test]
fn a_limit_that_does_not_bite_is_reported_and_not_tightened() {
    let mut rig = Rig::new(storm(), Faults { leak_factor: 1e6, ..Faults::NONE });
    let (mut controller, _) = rig.begin().unwrap();

    assert!(matches!(rig.steer(&mut controller, 10 * MINUTE), Some(Ending::LimitDoesNotBite { .. })));
    assert_eq!(rig.moves.len(), 1);
}

#[test]
fn without_data_it_stops_at_a_limit_that_was_seen_to_help() {
    let mut rig = Rig::new(Story::of(ColdCache, 1), Faults::NONE);
    let (mut controller, _) = rig.begin().unwrap();
    let first = controller.limit();
    while controller.limit() <= first {
        assert_eq!(rig.steer(&mut controller, rig.second + 1), None);
    }
    let now = rig.lab.route.time();

    assert_eq!(controller.observe(now + 60 * SECOND, None), []);
    assert_eq!(controller.observe(now + 200 * SECOND, None), [Move::End(Ending::DataLost)]);
    assert!(controller.safe_limit().is_some_and(|limit| limit <= first));
}

#[test]
fn only_a_drill_limits_a_healthy_route_and_it_times_the_bite() {
    let calm = story(1, 0.6, Conditions::at_load(0.6), 0);
    let rehearse = |faults, cut| {
        let mut rig = Rig::new(calm, faults);
        let row = rig.next_row();
        assert_eq!(Controller::begin(&row, Tuning::default(), false).err(), Some(Refusal::NotFailing));
        let mut drill = Drill::begin(&row, Tuning::default(), cut)?;
        rig.order(Some(drill.limit()));
        loop {
            let row = rig.next_row();
            match drill.observe(rig.lab.route.time(), Some(&row)).pop() {
                Some(Move::End(ending)) => return Ok(ending),
                Some(Move::Set(limit, _)) => rig.order(limit),
                _ => {}
            }
        }
    };

    assert_eq!(rehearse(BLIND, 0.0), Ok(Ending::Rehearsed { bit_after: None }));
    assert!(matches!(rehearse(BLIND, 0.02), Err(Some(0.1..0.13))));
    let late = rehearse(Faults { limit_late_seconds: 60, ..Faults::NONE }, 0.25);
    assert!(matches!(late, Ok(Ending::Rehearsed { bit_after: Some(60_000..=105_000) })), "{late:?}");
    assert!(matches!(rehearse(Faults { leak_factor: 0.5, ..BLIND }, 0.25), Ok(Ending::CutTooDeep { .. })));
    assert!(matches!(rehearse(Faults { leak_factor: 1e6, ..BLIND }, 0.25), Ok(Ending::LimitDoesNotBite { .. })));
}

#[test]
fn a_route_that_is_serving_again_is_not_left_at_the_deepest_cut() {
    let mut rig = Rig::new(Story::of(Backlog, 1), Faults::NONE);
    let demand_rate = rig.story.calm.load * rig.story.spec.backend.capacity_rate();
    let (mut controller, _) = rig.begin().unwrap();
    while controller.limit() < demand_rate {
        assert_eq!(rig.steer(&mut controller, rig.second + 1), None);
    }
    rig.steer(&mut controller, rig.second + 30);

    assert!(controller.safe_limit().is_none_or(|limit| limit > 0.85 * demand_rate), "{controller:?}");
}

#[test]
fn a_limit_that_misses_an_instance_is_not_taken_for_one_that_does_not_help() {
    let mut rig = Rig::new(storm(), Faults::NONE);
    let (mut controller, mut row) = rig.begin().unwrap();
    let admitted_rate = 0.65 * row.pulse.unwrap().admitted_rate;
    let last = (1..100).find_map(|step| {
        let (now, pulse) = (row.time + step * 15 * SECOND, row.pulse.as_mut().unwrap());
        (pulse.span, pulse.admitted_rate) = (Span::new(now - 30 * SECOND, now), admitted_rate);
        controller.observe(now, Some(&row)).pop().filter(|one| matches!(one, Move::End(_)))
    });

    assert!(matches!(last, Some(Move::End(Ending::LimitDoesNotBite { .. }))), "{last:?}");
}
