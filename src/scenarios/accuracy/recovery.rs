//! How often `recover` ends a failure that holds itself, and what that costs beside a fixed plan followed by hand.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{sample, share};
use crate::model::Figure;
use crate::model::recovery::{Ending, Pulse};
use crate::scenarios::lab::MINUTE;
use crate::scenarios::rig::{Faults, Rig};
use crate::scenarios::stories::{SIMULATED, Story};

/// From the onset. Losses are counted up to here, and the route must then be serving with no limit.
const END: i64 = 45 * MINUTE;

fn random_faults(seed: u64) -> Faults {
    let mut rng = Pcg64Mcg::seed_from_u64(!seed);
    Faults {
        scrape_seconds: *[15, 15, 30, 60].choose(&mut rng).unwrap(),
        data_late_seconds: *[0, 5, 30].choose(&mut rng).unwrap(),
        limit_late_seconds: *[0, 0, 10, 45].choose(&mut rng).unwrap(),
        leak_factor: *[1.0, 1.0, 1.2].choose(&mut rng).unwrap(),
        hides_refusals: rng.random_bool(0.5),
        retries_refusals: rng.random_bool(0.5),
        has_signals: rng.random_bool(0.75),
    }
}

/// Whether it recovered, and the requests lost in seconds of demand.
fn judge(mut rig: Rig, is_lifted: bool) -> (bool, f64) {
    rig.lost_share_until(END);
    let lost = rig.lost() / (rig.story.calm.load * rig.story.spec.backend.capacity_rate());
    (is_lifted && rig.lost_share_until(END + 3 * MINUTE) < 0.05, lost)
}

fn by_controller(mut rig: Rig) -> (bool, f64) {
    let ending = rig.begin().ok().and_then(|(mut controller, _)| rig.steer(&mut controller, END));
    let has_ended = ending == Some(Ending::HeldByALoop);
    judge(rig, has_ended)
}

/// The plan of the first release. It admits 0.65 of what a full queue lets in or, if that does not show, of 1.5 times
/// the earlier load, until the queue has gone. Then come steps of at most 1.3 times, a minute each, up to 1.15 times
/// that load. If the route is failing after that, it all begins again.
fn by_fixed_plan(mut rig: Rig) -> (bool, f64) {
    let wait = |rig: &mut Rig, seconds: i64| {
        let end = rig.second + seconds;
        std::iter::repeat_with(|| (rig.next_row(), rig.second)).find(|&(_, second)| second >= end).unwrap().0
    };
    while let Some((_, row)) = (rig.second < END).then(|| rig.begin().ok()).flatten() {
        let Pulse { admitted_rate, usual_rate, .. } = row.pulse.unwrap();
        let is_queue_full = admitted_rate < 0.9 * row.figures.value(Figure::ArrivalRate).unwrap();
        let first = 0.65 * if is_queue_full && admitted_rate > 0.0 { admitted_rate } else { 1.5 * usual_rate.unwrap() };
        let last = 1.15 * usual_rate.unwrap();
        rig.order(Some(first));
        let mut row = wait(&mut rig, row.figures.value(Figure::Hold).unwrap() as i64);
        while rig.second < END && row.pulse.is_none_or(|pulse| pulse.is_jammed || pulse.goodput_rate == 0.0) {
            row = rig.next_row();
        }
        let steps = ((last / first).ln() / 1.3_f64.ln()).ceil().clamp(0.0, 12.0);
        for step in (1..=steps as u32).take(((END - rig.second) / MINUTE).max(0) as usize) {
            rig.order(Some(first * (last / first).powf(f64::from(step) / steps)));
            wait(&mut rig, MINUTE);
        }
        rig.order(None);
        wait(&mut rig, 2 * MINUTE);
    }
    judge(rig, true)
}

/// The share that is recovered, and the requests lost against those of the fixed plan.
fn compare(faults: fn(u64) -> Faults) -> (f64, f64) {
    let mut all = Vec::new();
    for mechanism in SIMULATED.into_iter().filter(|mechanism| mechanism.is_loop()) {
        let cases = sample(6, |seed| {
            let rig = || Rig::new(Story::of(mechanism, seed), faults(seed));
            [by_controller(rig()), by_fixed_plan(rig())]
        });
        for (way, name) in ["recover", "fixed plan"].into_iter().enumerate() {
            let lost = cases.iter().map(|case| case[way].1).sum::<f64>() / cases.len() as f64;
            let title = format!("{}, {name}: {lost:.0} s of demand lost; recovered", mechanism.name());
            share(&title, cases.iter().map(|case| case[way].0));
        }
        all.extend(cases);
    }
    let [lost, lost_by_hand] = [0, 1].map(|way| all.iter().map(|case| case[way].1).sum::<f64>());
    println!("lost, against the fixed plan: {:.2}", lost / lost_by_hand);
    (share("recovered", all.iter().map(|case| case[0].0)), lost / lost_by_hand)
}

#[test]
fn stuck_routes_are_recovered_at_half_the_cost_of_a_fixed_plan() {
    let (recovered, cost) = compare(|seed| Faults { has_signals: random_faults(seed).has_signals, ..Faults::NONE });
    assert!(recovered >= 0.98 && cost <= 0.5);
}

#[test]
fn late_data_and_late_limits_cost_time_but_not_the_recovery() {
    let (recovered, cost) = compare(random_faults);
    assert!(recovered >= 0.98 && cost <= 1.0);
}
