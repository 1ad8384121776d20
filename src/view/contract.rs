//! The recovery contract: once its trigger is removed, every route must be serving again within a given time, and stay so.

use std::collections::BTreeMap;

use super::evidence;
use crate::engine::Tuning;
use crate::model::evidence::{Evidence, NoVerdict, Recovery, Symptom};
use crate::model::time::{seconds, to_text};
use crate::model::words::{count, duration};
use crate::model::{Millis, RouteId, Row, Snapshot, State};

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    Broken,
    CannotTell,
    Held,
}

/// What a row shows of its route.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Sight {
    Failing,
    /// The failures have stopped, which they also do when the requests have.
    Clearing,
    Serving,
    /// Too few requests for a verdict.
    Quiet,
    WarmingUp,
    /// A busy route has gone silent, or its data has.
    Lost,
}

impl Sight {
    /// A state outlasts its failure until it is sure. The contract is about the failure.
    fn of(row: &Row) -> Self {
        use NoVerdict::{Idle, JustBegunToFail, OneScrape, TooFewRequests, WarmingUp};
        match (row.state, row.evidence.first()) {
            (State::Degraded, Some(Evidence::Failure(Symptom::Clearing))) => Self::Clearing,
            (State::SustainingFailure | State::Degraded, _) => Self::Failing,
            (State::Recovering, Some(Evidence::Recovery(Recovery::LoadHeldDown { .. }))) => Self::Failing,
            (_, Some(Evidence::NoVerdict(Idle { .. } | TooFewRequests { .. }))) => Self::Quiet,
            (_, Some(Evidence::NoVerdict(OneScrape | WarmingUp { .. } | JustBegunToFail))) => Self::WarmingUp,
            (State::Unknown, _) => Self::Lost,
            (State::Recovering | State::NearSeparatrix | State::Healthy, _) => Self::Serving,
        }
    }
}

/// What one route did, from the start of the data.
#[derive(Debug, Default)]
struct Conduct {
    latest: Option<Sight>,
    last_verdict: Option<(Millis, Sight)>,
    /// Since the trigger was removed.
    last_failing: Option<Millis>,
    /// Its rows from the deadline to the end of the lag: those that were serving, and why any had no verdict.
    serving_steps: Millis,
    doubt: Option<String>,
    /// Whether it must be seen serving at the deadline. Only a route whose traffic faded while it was well need not.
    is_bound: bool,
}

#[derive(Debug)]
pub struct Contract {
    trigger_removed: Millis,
    deadline: Millis,
    /// A row speaks of its last two beats, so a verdict follows the truth by up to this long.
    lag: Millis,
    step: Millis,
    routes: BTreeMap<RouteId, Conduct>,
    time: Option<Millis>,
    /// Why the data may not be whole.
    pub doubt: Option<String>,
}

impl Contract {
    pub fn new(trigger_removed: Millis, allowed: Millis, tuning: &Tuning) -> Self {
        let deadline = trigger_removed + allowed;
        Self {
            trigger_removed,
            deadline,
            lag: 2 * tuning.interval(),
            step: tuning.step,
            routes: BTreeMap::new(),
            time: None,
            doubt: None,
        }
    }

    pub fn observe(&mut self, snapshot: &Snapshot) {
        let time = snapshot.time;
        self.time = Some(time).filter(|_| !snapshot.rows.is_empty()).or(self.time);
        let is_decisive = (self.deadline + 1..=self.deadline + self.lag).contains(&time);
        let is_after_trigger = time >= self.trigger_removed - self.lag;
        for row in &snapshot.rows {
            let (conduct, sight) = (self.routes.entry(row.profile.id.clone()).or_default(), Sight::of(row));
            let before = conduct.latest.replace(sight);
            conduct.is_bound = match sight {
                _ if time > self.deadline + self.lag => conduct.is_bound,
                Sight::Quiet => conduct.is_bound && (is_after_trigger || before != Some(Sight::Serving)),
                Sight::WarmingUp => conduct.is_bound || is_after_trigger,
                Sight::Lost => conduct.is_bound || is_after_trigger || before != Some(Sight::Quiet) && !row.stale,
                Sight::Failing | Sight::Clearing | Sight::Serving => true,
            };
            if row.state != State::Unknown {
                conduct.last_verdict = Some((time, sight));
            }
            match sight {
                Sight::Failing if is_after_trigger => conduct.last_failing = Some(time),
                Sight::Clearing | Sight::Serving if is_decisive => conduct.serving_steps += 1,
                _ if is_decisive => conduct.doubt = row.evidence.first().map(evidence::sentence),
                _ => {}
            }
        }
    }

    /// The ruling, and a sentence for each route that bears on it, worst first.
    pub fn rule(&self) -> (Ruling, Vec<String>) {
        let mut findings: Vec<(Ruling, String)> =
            self.routes.iter().filter_map(|(id, conduct)| self.judge(id, conduct)).collect();
        findings.extend(self.doubt.clone().map(|reason| (Ruling::CannotTell, reason)));
        findings.sort_by_key(|(ruling, _)| *ruling);
        let judged = self.routes.values().filter(|conduct| conduct.is_bound).count();
        let deadline = to_text(self.deadline);
        let (ruling, headline) = match findings.first().map_or(Ruling::Held, |(ruling, _)| *ruling) {
            Ruling::Broken => {
                (Ruling::Broken, format!("The recovery contract was broken: its deadline was {deadline}."))
            }
            _ if self.time.is_none_or(|end| end + self.step <= self.deadline + self.lag) => {
                findings.clear();
                let needed = to_text(self.deadline + self.lag);
                (
                    Ruling::CannotTell,
                    format!("The data cannot tell whether the recovery contract held: it must reach {needed}."),
                )
            }
            _ if judged == 0 => (
                Ruling::CannotTell,
                format!("The data cannot tell whether the recovery contract held: no route has traffic at {deadline}."),
            ),
            Ruling::CannotTell => {
                (Ruling::CannotTell, "The data cannot tell whether the recovery contract held.".to_owned())
            }
            Ruling::Held => {
                (Ruling::Held, format!("The recovery contract held: {} serving by {deadline}.", count(judged, "route")))
            }
        };
        (ruling, [headline].into_iter().chain(findings.into_iter().map(|(_, sentence)| sentence)).collect())
    }

    fn judge(&self, id: &RouteId, conduct: &Conduct) -> Option<(Ruling, String)> {
        let after = |time: Millis| duration(seconds((time - self.trigger_removed).max(0)));
        // Its last verdict, if the data goes on without one.
        let lost_after = conduct.last_verdict.filter(|&(time, _)| Some(time) < self.time);
        Some(match conduct.last_failing {
            Some(time) if time > self.deadline + self.lag => {
                (Ruling::Broken, format!("{id} was still failing {} after the trigger was removed.", after(time)))
            }
            Some(time) if time > self.deadline => {
                let lag = duration(seconds(self.lag));
                (
                    Ruling::CannotTell,
                    format!("{id} was last seen failing after {}, and verdicts lag by up to {lag}.", after(time)),
                )
            }
            _ if let Some((time, Sight::Failing | Sight::Clearing)) = lost_after => {
                (Ruling::CannotTell, format!("{id} failed, and has not been seen serving since {}.", to_text(time)))
            }
            _ if conduct.is_bound && conduct.serving_steps < self.lag / self.step => (
                Ruling::CannotTell,
                format!(
                    "{id} has no verdict at the deadline. {}",
                    conduct.doubt.as_deref().unwrap_or("It has no data.")
                ),
            ),
            Some(time) => {
                let unseen = lost_after.map(|(last, _)| format!(" It has no verdict after {}.", to_text(last)));
                let within = after(time + self.step);
                (Ruling::Held, format!("{id} was serving again within {within}.{}", unseen.unwrap_or_default()))
            }
            None => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::row;

    /// A letter for each step of 15 s, from the trigger's removal. Recovery may take a minute.
    fn ruling(routes: &[&str]) -> Ruling {
        ruling_from(0, routes)
    }

    /// The stories begin this many steps before the trigger's removal.
    fn ruling_from(steps_before: Millis, routes: &[&str]) -> Ruling {
        let mut contract = Contract::new(15_000 * steps_before, 60_000, &Tuning::default());
        for index in 0..routes.iter().map(|story| story.len()).max().unwrap() {
            let time = 15_000 * index as Millis;
            let at = |(name, story): (usize, &&str)| {
                let unknown = |reason| (State::Unknown, Some(Evidence::NoVerdict(reason)));
                let held_down = Recovery::LoadHeldDown { refused_share: 0.5, clear_share: 0.05 };
                let letter = *story.as_bytes().get(index)?;
                let (state, evidence) = match letter {
                    b'S' => (State::SustainingFailure, None),
                    b'c' => (State::Degraded, Some(Evidence::Failure(Symptom::Clearing))),
                    b'L' => (State::Recovering, Some(Evidence::Recovery(held_down))),
                    b'?' => unknown(NoVerdict::Stale { age_seconds: 90.0, limit_seconds: 60.0 }),
                    b't' => unknown(NoVerdict::TrafficStopped { silent_seconds: 30.0, earlier_rate: 10.0 }),
                    b'w' => unknown(NoVerdict::OneScrape),
                    b'i' => unknown(NoVerdict::Idle { seconds: 300.0 }),
                    _ => (State::Healthy, None),
                };
                let (stale, evidence) = (letter == b'?', evidence.into_iter().collect());
                Some(Row { stale, evidence, ..row(&name.to_string(), state, time) })
            };
            contract.observe(&Snapshot { time, rows: routes.iter().enumerate().filter_map(at).collect() });
        }
        contract.rule().0
    }

    #[test]
    fn only_a_route_seen_serving_from_the_deadline_on_keeps_it() {
        assert_eq!(ruling(&["SSSSScch", "iiiiiiii", "hhhhhhh?"]), Ruling::Held);
        for broken in ["SSSSSSSS", "SShhhhhhhhS", "SSLLLLLL", "SS?????S"] {
            assert_eq!(ruling(&[broken, "????????"]), Ruling::Broken, "{broken}");
        }
        for unsure in ["SSSSSSShh", "SSSS???hh", "SSS", "SSiiiiiii"] {
            assert_eq!(ruling(&[unsure, "hhhhhhhhh"]), Ruling::CannotTell, "{unsure}");
        }
        assert_eq!([ruling(&["hhhhhh"]), ruling(&["iiiiiiiii"])], [Ruling::CannotTell; 2]);
    }

    #[test]
    fn a_route_that_went_out_of_sight_before_the_deadline_did_not_come_back() {
        let beside_a_healthy_one = |story| ruling_from(8, &[story, &"h".repeat(18)]);
        let idle = |start: &str| format!("{start:i<18}");
        let lost = [idle("hSS"), idle("hhtt"), idle("wwtt"), idle("hh??"), idle("hSc"), idle("hSSSSSSSSSSSScc")];
        for story in lost.iter().map(String::as_str).chain(["hSS", "hhh", "hSS???"]) {
            assert_eq!(beside_a_healthy_one(story), Ruling::CannotTell, "{story}");
        }
        for story in [&idle("hhh"), &idle("hSSh"), &idle("ww"), "wwii?", "hSttiiiihhhhhhhhhh", "hSSSSSSSSShhhhhhtt"] {
            assert_eq!(ruling_from(8, &[story, &"h".repeat(18)]), Ruling::Held, "{story}");
        }
    }
}
