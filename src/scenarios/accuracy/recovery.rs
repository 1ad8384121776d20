//! How often `recover` ends a failure that holds itself, and what that costs beside a fixed plan followed by hand.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{sample, share};
use crate::model::Figure;
use crate::model::recovery::Ending;
use crate::scenarios::lab::MINUTE;
use crate::scenarios::rig::{Faults, Rig};
use crate::scenarios::stories::{SIMULATED, Story};

/// From the onset. Losses are counted up to here, and the route must then be serving with no limit.
const END: i64 = 45 * MINUTE;

fn random_faults(seed: u64) -> Faults {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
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
    let has_ended = matches!(ending, Some(Ending::HeldByALoop | Ending::WasShortOfCapacity { .. }));
    if std::env::var_os("ACCURACY_MISSES").is_some() && !has_ended {
        println!("{:?}: {ending:?} {:.1?}", rig.story.mechanism, rig.moves);
    }
    judge(rig, has_ended)
}

/// The same first limit, held until the queue has gone; then steps of at most 1.3 times, a minute each, up to 1.15
/// times the demand. If the route is failing after that, it all begins again.
fn by_fixed_plan(mut rig: Rig) -> (bool, f64) {
    let wait = |rig: &mut Rig, seconds: i64| {
        let end = rig.second + seconds;
        std::iter::repeat_with(|| (rig.next_row(), rig.second)).find(|&(_, second)| second >= end).unwrap().0
    };
    while let Some((controller, row)) = (rig.second < END).then(|| rig.begin().ok()).flatten() {
        let (first, last) = (controller.limit(), 1.15 * row.pulse.unwrap().usual_rate.unwrap());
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

#[test]
fn stuck_routes_are_recovered_at_less_cost_than_by_a_fixed_plan() {
    let mut all = Vec::new();
    for mechanism in SIMULATED.into_iter().filter(|mechanism| mechanism.is_loop()) {
        let cases = sample(6, |seed| {
            let rig = || Rig::new(Story::of(mechanism, seed), random_faults(seed));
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

    assert!(share("recovered", all.iter().map(|case| case[0].0)) >= 0.96);
    assert!(lost <= 0.5 * lost_by_hand);
}
