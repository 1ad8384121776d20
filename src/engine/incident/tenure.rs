//! Since when a route has been in its state.

use crate::model::{Millis, State};

#[derive(Clone, Copy, Debug, Default)]
pub struct Tenure {
    /// The last state other than `unknown`.
    last: Option<(State, Age)>,
    judged_at: Millis,
    unknown_since: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Age {
    pub since: Millis,
    /// Whether it is the route's first state, which may have begun before the data does.
    pub may_be_older: bool,
}

impl Tenure {
    /// At the last step.
    pub fn had_a_verdict(&self) -> bool {
        self.last.is_some() && self.unknown_since.is_none()
    }

    /// While the state is unknown, the last that was not, and its time.
    pub fn last_verdict(&self) -> Option<(State, Millis)> {
        self.unknown_since.and(self.last).map(|(state, _)| (state, self.judged_at))
    }

    /// Notes the state at `now`. A failure keeps its age across a gap, which health may not claim.
    pub fn enter(&mut self, state: State, now: Millis) -> Age {
        if state == State::Unknown {
            return Age { since: *self.unknown_since.get_or_insert(now), may_be_older: false };
        }
        self.judged_at = now;
        let is_unbroken = self.unknown_since.take().is_none() || state <= State::Degraded;
        let new = (state, Age { since: now, may_be_older: self.last.is_none() });
        self.last.insert(self.last.filter(|&(last, _)| last == state && is_unbroken).unwrap_or(new)).1
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;

    #[test]
    fn only_a_failure_keeps_its_age_across_a_gap() {
        let mut tenure = Tenure::default();
        let states = [Healthy, Unknown, Healthy, Degraded, Unknown, Unknown, Degraded];
        let ages: Vec<_> = states.into_iter().zip(0..).map(|(state, now)| tenure.enter(state, now)).collect();
        assert_eq!(ages.iter().map(|age| age.since).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 4, 3]);
        assert!(ages[0].may_be_older && ages[1..].iter().all(|age| !age.may_be_older));
    }
}
