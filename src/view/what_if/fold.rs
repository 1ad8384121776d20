//! `separatrix model fold`

use super::figure::{Figure, Series};
use super::numbers::{evenly, precise};
use super::sheet::Sheet;
use crate::theory::fold::{Answer, Question, Trajectory};

pub fn sheet(question: &Question, answer: &Answer) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.say(headline(question, answer));
    let kind = |is_stable| if is_stable { "stable" } else { "unstable" }.to_owned();
    if !answer.equilibria.is_empty() {
        sheet.table(
            1,
            ["EQUILIBRIUM", "BACKLOG"],
            answer.equilibria.iter().map(|point| [kind(point.is_stable), precise(point.backlog)]),
        );
    }
    if !answer.folds.is_empty() {
        let way = |is_upward| if is_upward { "tips as load rises" } else { "drains as load falls" }.to_owned();
        sheet.table(
            1,
            ["FOLD", "LOAD", "BACKLOG"],
            answer.folds.iter().map(|fold| [way(fold.tips_upward), precise(fold.load), precise(fold.backlog)]),
        );
    }
    let fate = |path: &Trajectory| {
        let end = path
            .settles_at
            .map_or("grows without end".to_owned(), |backlog| format!("settles at {}", precise(backlog)));
        [
            precise(path.start),
            end,
            path.escape_load.map_or("no cut is enough".to_owned(), |load| format!("under {}", precise(load))),
        ]
    };
    sheet.table(3, ["FROM", "AT THIS LOAD", "LOAD THAT IT ESCAPES AT"], answer.trajectories.iter().map(fate));

    let marked =
        answer.equilibria.iter().map(|point| point.backlog).chain(answer.folds.iter().map(|fold| fold.backlog));
    let top = 1.2 * marked.chain(answer.trajectories.iter().map(|path| path.start)).fold(f64::MIN_POSITIVE, f64::max);
    let branch = |is_stable: bool| {
        let point = move |x: f64| {
            if (question.slope(x) > 0.0) == is_stable && question.holding_load(x) >= 0.0 {
                [question.holding_load(x), x]
            } else {
                [f64::NAN; 2]
            }
        };
        evenly(0.0, top, 600).skip(1).map(point)
    };
    let empty = [[0.0, 0.0], [question.holding_load(0.0), 0.0], [f64::NAN; 2]];
    let series = vec![
        Series::line("stable", empty.into_iter().chain(branch(true))),
        Series::line("unstable", branch(false)),
        Series::dots("at this load", answer.equilibria.iter().map(|point| [question.load, point.backlog])),
    ];
    sheet.draw(Figure::curves("Equilibria", ("fresh load", precise), ("backlog", precise), Some(top), series));
    let paths = answer
        .trajectories
        .iter()
        .map(|path| Series::line(format!("from {}", precise(path.start)), path.points.clone()));
    sheet.draw(Figure::curves("Trajectories", ("time", precise), ("backlog", precise), Some(top), paths.collect()));
    sheet
}

fn headline(question: &Question, answer: &Answer) -> String {
    let load = precise(question.load);
    let Some(tipping) = answer.tipping_load else {
        return format!("There is no fold, so a load of {load} has one fate from any backlog.");
    };
    if tipping <= 0.0 {
        return "Retries alone are more than it can serve, so it is healthy at no load.".to_owned();
    }
    let now = match answer.separatrix {
        Some(backlog) => format!("At a load of {load}, a backlog of over {} does not come back.", precise(backlog)),
        None if question.load < tipping => format!("At a load of {load}, every backlog drains."),
        None => format!("At a load of {load}, it fails with no push at all."),
    };
    let back = answer
        .return_load
        .map(|load| format!(", and the nearest failed state exists down to a load of {}", precise(load)));
    let lost = answer.no_return_backlog.map(|backlog| {
        format!(" Beyond a backlog of {}, no cut is enough: the retries themselves must go.", precise(backlog))
    });
    format!(
        "{now} Health ends at a load of {}{}.{}",
        precise(tipping),
        back.unwrap_or_default(),
        lost.unwrap_or_default()
    )
}
