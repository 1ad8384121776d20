//! How often each mechanism is named, from the gateway alone and with the cluster's signals, with no configuration.
//! The rows from the fourth to the seventh minute of each failure count.

use super::sample;
use crate::model::Mechanism::{self, *};
use crate::model::{Certainty, Diagnosis};
use crate::scenarios::lab::{MINUTE, Rows};
use crate::scenarios::stories::{CALM_SECONDS, FAILING_SECONDS, SIMULATED, Story};

fn judged_rows(story: Story) -> [Rows; 2] {
    let mut lab = story.spec.lab_with(["signals: false", ""]);
    lab.run_with(CALM_SECONDS + 4 * MINUTE, |second, _| story.conditions(second - CALM_SECONDS));
    lab.run_with(FAILING_SECONDS - 4 * MINUTE, |second, _| story.conditions(second + 4 * MINUTE))
}

#[derive(Clone, Copy, Debug)]
struct Marks {
    reported: f64,
    named: f64,
    among_three: f64,
    confirmed_and_right: f64,
    confirmed_and_wrong: f64,
}

fn marks<'a>(truth: Mechanism, all: impl Iterator<Item = &'a Rows>) -> Marks {
    let found: Vec<_> = all.flat_map(|rows| &rows.0).map(|row| row.diagnosis.as_deref()).collect();
    let share = |holds: &dyn Fn(&Diagnosis) -> bool| {
        found.iter().flatten().filter(|one| holds(one)).count() as f64 / found.len() as f64
    };
    let is_sure = |one: &Diagnosis| one.certainty == Certainty::Confirmed;
    Marks {
        reported: share(&|_| true),
        named: share(&|one| one.mechanism == truth),
        among_three: share(&|one| one.mechanism == truth || one.alternatives.iter().take(2).any(|&it| it == truth)),
        confirmed_and_right: share(&|one| is_sure(one) && one.mechanism == truth),
        confirmed_and_wrong: share(&|one| is_sure(one) && one.mechanism.is_loop() != truth.is_loop()),
    }
}

#[test]
fn mechanisms_are_named_and_seldom_confirmed_wrongly() {
    let mut faults = Vec::new();
    for truth in SIMULATED {
        let cases = sample(8, |seed| judged_rows(Story::of(truth, seed)));
        let both = [0, 1].map(|track| marks(truth, cases.iter().map(|case| &case[track])));
        for (track, marks) in ["gateway", "signals"].into_iter().zip(both) {
            println!("{} ({track}, {} cases): {marks:.2?}", truth.name(), cases.len());
        }
        let [by_gateway, by_signals] = both;
        // The others have twins that only an experiment tells apart.
        let is_provable = matches!(truth, ColdCache | Ejection | SlowBackend | Outage);
        let is_good = both.iter().all(|marks| marks.reported >= 0.95 && marks.confirmed_and_wrong <= 0.02)
            && by_signals.among_three >= 0.85
            && by_signals.named >= by_gateway.named - 0.15
            && (!is_provable || by_signals.confirmed_and_right >= 0.8);
        faults.extend((!is_good).then_some(truth));
    }
    assert_eq!(faults, []);
}
