//! Storms are named and warned of, and the advice gets out of them.

use rand::RngExt;

use super::{TRACKS, sample, share};
use crate::model::State::*;
use crate::model::{Figure, Row};
use crate::scenarios::lab::{Lab, MINUTE, Spec, log_uniform};
use crate::simulate::Conditions;
use crate::stats::median;

const TRIGGERS: [&str; 3] = ["a slowdown", "a stall", "a surge"];

/// A route whose trigger has just ended, and its demand. Whether it comes back by itself is left to chance.
fn triggered(seed: u64, track: usize, clients_retry_limit: bool) -> (Lab<1>, Conditions) {
    let (mut spec, mut rng) = Spec::random(seed);
    spec.backend.backlog_slowdown = if rng.random_bool(0.25) { rng.random_range(1.1..1.6) } else { 1.0 };
    spec.clients.attempts = rng.random_range(2..6);
    spec.clients.retry_rate_limited = clients_retry_limit;
    let demand = Conditions::at_load(rng.random_range(0.25..0.7));
    let mut lab = spec.lab_with([&[spec.true_config(), String::new()][track]]);
    lab.run(20 * MINUTE, demand);
    let seconds = (spec.clients.timeout_seconds * log_uniform(&mut rng, 3.0, 30.0)).clamp(2.0, 90.0);
    let during = match seed % TRIGGERS.len() as u64 {
        0 => Conditions { slowdown: log_uniform(&mut rng, 2.5, 20.0), ..demand },
        1 => {
            lab.route.queue.stall(seconds);
            demand
        }
        _ => Conditions::at_load(rng.random_range(1.3..3.0)),
    };
    lab.run(seconds as i64, during);
    (lab, demand)
}

/// Whether the queue is jammed after this long under these conditions. The route itself is left as it is.
fn would_be_jammed(lab: &Lab<1>, seconds: i64, conditions: Conditions) -> bool {
    let mut queue = lab.route.queue.clone();
    queue.run_until((lab.route.second + seconds) as f64, &conditions, &mut drop);
    queue.is_jammed()
}

fn is_stuck(lab: &Lab<1>, demand: Conditions) -> bool {
    [5, 15].into_iter().all(|minutes| would_be_jammed(lab, minutes * MINUTE, demand))
}

#[test]
fn storms_are_named_whatever_set_them_off_and_failures_that_pass_are_not() {
    for (track, name) in TRACKS.into_iter().enumerate() {
        let cases = sample(60, |seed| {
            let (mut lab, demand) = triggered(seed, track, false);
            let is_stuck = is_stuck(&lab, demand);
            let [rows] = lab.run(5 * MINUTE, demand);
            let steps_to_name = rows.0.iter().position(|row| row.state == SustainingFailure);
            (seed as usize % TRIGGERS.len(), is_stuck, steps_to_name)
        });
        let named = |is_stuck, steps| {
            let cases = cases.iter().filter(move |case| case.1 == is_stuck);
            cases.map(move |&(trigger, _, after)| (trigger, after.is_some_and(|after| after < steps)))
        };
        for (index, trigger) in TRIGGERS.into_iter().enumerate() {
            let marks = named(true, 4).filter(|mark| mark.0 == index).map(|mark| mark.1);
            share(&format!("storms named within 60 s of the end of {trigger}, {name}"), marks);
        }
        let of =
            |what: &str, is_stuck, steps| share(&format!("{what}, {name}"), named(is_stuck, steps).map(|mark| mark.1));
        assert!(of("storms named within 60 s", true, 4) >= 0.85);
        assert!(of("storms named within 5 min", true, 20) >= 0.95);
        assert!(of("failures that passed by themselves, yet were called a storm", false, 20) <= 0.25);
    }
}

/// Follows the row's advice to its end and lifts the limit. Returns whether the route then stays well.
fn recovers_by(advised: &Row, lab: &mut Lab<1>, demand: Conditions) -> Option<bool> {
    let cut = (advised.figures.value(Figure::AdmitRate)?, advised.figures.value(Figure::Hold)?);
    let refill = advised.advice.iter().flat_map(|advice| &advice.refill);
    let stays_clear =
        [cut].into_iter().chain(refill.map(|step| (step.admit_rate, step.hold_seconds))).all(|(rate, hold)| {
            lab.run(hold as i64, Conditions { admit_rate: Some(rate), ..demand });
            !lab.route.queue.is_jammed()
        });
    lab.run(MINUTE, demand);
    let [after] = lab.run(5 * MINUTE, demand);
    Some(stays_clear && after.count(SustainingFailure) + after.count(Degraded) == 0 && !lab.route.queue.is_jammed())
}

#[test]
fn the_advice_ends_a_storm_and_cuts_no_deeper_than_it_must() {
    for (track, name) in TRACKS.into_iter().enumerate() {
        for (clients_retry_limit, clients) in [(false, "give up on a 429"), (true, "retry a 429")] {
            let cases = sample(25, |seed| {
                let (mut lab, demand) = triggered(seed, track, clients_retry_limit);
                let [storm] = is_stuck(&lab, demand).then(|| lab.run(5 * MINUTE, demand))?;
                let admit_rate = storm.last().figures.value(Figure::AdmitRate);
                let milder = Conditions { admit_rate: admit_rate.map(|rate| 2.0 * rate), ..demand };
                let is_overdone = !would_be_jammed(&lab, 10 * MINUTE, milder);
                Some([recovers_by(storm.last(), &mut lab, demand) == Some(true), is_overdone])
            });
            let of = |what: &str, index: usize| {
                share(&format!("{what}, {name}, clients {clients}"), cases.iter().flatten().map(|marks| marks[index]))
            };
            assert!(of("storms ended by the advice, with no relapse", 0) >= 0.85);
            assert!(of("storms that twice the advised limit would have ended too", 1) <= 0.2);
        }
    }
}

#[test]
fn a_creep_into_collapse_is_warned_of() {
    let leads = sample(20, |seed| {
        let (spec, mut rng) = Spec::random(seed);
        let (mut lab, growth_per_second, by_load) =
            (spec.lab(), 1.0 / rng.random_range(1200.0..2400.0), rng.random_bool(0.5));
        lab.run(25 * MINUTE, Conditions::at_load(0.5));
        let all = lab.run_with(45 * MINUTE, |second, _| {
            let factor = (1.0 + growth_per_second * second as f64).min(2.2);
            if by_load {
                Conditions::at_load(0.5 * factor)
            } else {
                Conditions { slowdown: factor, ..Conditions::at_load(0.5) }
            }
        });
        all.map(|rows| {
            let before = rows.0.iter().take_while(|row| row.trigger.is_none()).collect::<Vec<_>>();
            // A failure takes two steps to be named, which are no part of the warning.
            15.0 * before.iter().rev().take_while(|row| row.state == NearSeparatrix).count().saturating_sub(2) as f64
        })
    });
    for (track, name) in TRACKS.into_iter().enumerate() {
        let lead_seconds = median(leads.iter().map(|lead| lead[track])).unwrap();
        println!("median warning of a creep, {name}: {lead_seconds} s");
        assert!(
            share(&format!("creeps warned of 2 min ahead, {name}"), leads.iter().map(|lead| lead[track] >= 120.0))
                >= 0.85
        );
        assert!(lead_seconds >= 300.0);
    }
}
