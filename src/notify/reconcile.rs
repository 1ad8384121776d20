//! What a daemon may tell one Alertmanager about an alert whose trouble it does not see now. No I/O.
//!
//! Alertmanager keeps the last post, whoever sent it, and forgets everything when it restarts. So a daemon reads its
//! list first, and gives way to any daemon that has seen the trouble more lately.

use std::collections::{BTreeMap, BTreeSet};

use super::alert::{Alert, LIFETIME, Labels, Listed, Phase};
use crate::model::Millis;
use crate::model::time::MINUTE;

/// A route that is seen well for this long after another daemon last saw trouble is well. The rules wait as long.
const DISSENT_COUNTS_FOR: Millis = 3 * MINUTE;
/// An alert with this long to live is in no danger of lapsing, even if the clocks differ.
const SAFE_LIFE: Millis = LIFETIME / 2;

#[derive(Debug, PartialEq)]
pub enum Action {
    Post,
    Leave,
    /// Another daemon has ended it.
    Forget,
}

/// What is known of one Alertmanager.
#[derive(Debug, Default)]
pub struct Reconciler {
    /// When its process started, by its own word. It is only compared with itself, so the clocks may differ.
    pub started: Option<String>,
    firing: BTreeMap<Labels, Sighting>,
    /// Firing alerts that it has lost once for no known reason.
    lost: BTreeSet<Labels>,
    ends_taken: BTreeSet<Labels>,
}

/// It had this alert, with a safe life ahead of it.
#[derive(Debug)]
struct Sighting {
    time: Millis,
    started: Option<String>,
}

impl Reconciler {
    /// `list` is what it has firing, if that could be read.
    pub fn decide(&mut self, alert: &Alert, list: Option<&BTreeMap<Labels, Listed>>, now: Millis) -> Action {
        let theirs = list.and_then(|list| list.get(&alert.labels));
        match (alert.phase, theirs) {
            (Phase::Ended { seen_well, .. }, Some(theirs)) => {
                let outdated = seen_well.map(|time| time - DISSENT_COUNTS_FOR).max(Some(alert.last_verdict));
                if Some(theirs.alert.last_verdict) <= outdated { Action::Post } else { Action::Leave }
            }
            (Phase::Ended { .. }, None) if self.ends_taken.contains(&alert.labels) => Action::Leave,
            (Phase::Held, Some(theirs))
                if theirs.alert.last_verdict > alert.last_verdict && theirs.lapses_at - now > SAFE_LIFE =>
            {
                self.note_taken(alert, now);
                Action::Leave
            }
            (Phase::Held, None) if list.is_some() && self.was_ended(&alert.labels, now) => Action::Forget,
            _ => Action::Post,
        }
    }

    /// Of an alert that is missing from the list, as it also is after it has lapsed and after a restart.
    fn was_ended(&mut self, labels: &Labels, now: Millis) -> bool {
        let Some(sighting) = self.firing.get(labels).filter(|sighting| now - sighting.time < SAFE_LIFE) else {
            return false;
        };
        match (&sighting.started, &self.started) {
            (Some(then), Some(now)) => then == now,
            // With no word of restarts, it is posted once more. A daemon that has ended it will do so again.
            (None, None) => !self.lost.insert(labels.clone()),
            _ => false,
        }
    }

    pub fn note_taken(&mut self, alert: &Alert, now: Millis) {
        if let Phase::Ended { .. } = alert.phase {
            self.ends_taken.insert(alert.labels.clone());
        } else {
            self.firing.insert(alert.labels.clone(), Sighting { time: now, started: self.started.clone() });
        }
    }

    /// Drops what it knows of any other alerts, and of an earlier phase of these.
    pub fn keep_only(&mut self, alerts: &[Alert]) {
        let phases: BTreeMap<&Labels, Phase> = alerts.iter().map(|alert| (&alert.labels, alert.phase)).collect();
        self.firing.retain(|labels, _| matches!(phases.get(labels), Some(Phase::Confirmed | Phase::Held)));
        self.lost.retain(|labels| matches!(phases.get(labels), Some(Phase::Held)));
        self.ends_taken.retain(|labels| matches!(phases.get(labels), Some(Phase::Ended { .. })));
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;
    use crate::notify::alert::example;

    fn listing(last_verdict: Millis, lapses_at: Millis) -> BTreeMap<Labels, Listed> {
        let alert = example(last_verdict, Phase::Held);
        [(alert.labels.clone(), Listed { alert, lapses_at, is_from_a_daemon: true })].into()
    }

    #[test]
    fn an_end_gives_way_to_a_newer_sight_of_trouble_until_the_route_has_been_well_for_longer() {
        let decide = |theirs: Millis, seen_well: Option<Millis>| {
            let end = example(10 * MINUTE, Phase::Ended { at: 11 * MINUTE, seen_well });
            Reconciler::default().decide(&end, Some(&listing(theirs * MINUTE, 0)), 20 * MINUTE)
        };
        assert_eq!([decide(9, None), decide(10, None), decide(12, None)], [Post, Post, Leave]);
        assert_eq!([decide(12, Some(14 * MINUTE)), decide(12, Some(15 * MINUTE))], [Leave, Post]);
    }

    #[test]
    fn an_end_that_was_taken_is_repeated_only_if_a_blind_daemon_brings_the_alert_back() {
        let (mut peer, end) = (Reconciler::default(), example(5, Phase::Ended { at: 9, seen_well: None }));
        assert_eq!(peer.decide(&end, None, 9), Post);
        peer.note_taken(&end, 9);
        let lists = [None, Some(BTreeMap::new()), Some(listing(3, 0))];
        assert_eq!(lists.map(|list| peer.decide(&end, list.as_ref(), 10)), [Leave, Leave, Post]);
    }

    #[test]
    fn a_missing_alert_was_ended_only_if_it_can_neither_have_lapsed_nor_been_lost_in_a_restart() {
        let (held, empty) = (example(0, Phase::Held), BTreeMap::new());
        let twice = |then: Option<&str>, now: Option<&str>, time| {
            let mut peer = Reconciler { started: then.map(str::to_owned), ..Reconciler::default() };
            peer.note_taken(&held, 0);
            peer.started = now.map(str::to_owned);
            [(); 2].map(|()| peer.decide(&held, Some(&empty), time))
        };
        assert_eq!(twice(Some("monday"), Some("monday"), MINUTE), [Forget, Forget]);
        assert_eq!(twice(Some("monday"), Some("friday"), MINUTE), [Post, Post]);
        assert_eq!(twice(Some("monday"), None, MINUTE), [Post, Post]);
        assert_eq!(twice(Some("monday"), Some("monday"), LIFETIME), [Post, Post]);
        assert_eq!(twice(None, None, MINUTE), [Post, Forget]);
        assert_eq!(Reconciler::default().decide(&held, Some(&empty), 0), Post, "it never had it");
    }

    #[test]
    fn a_blind_daemon_leaves_a_newer_description_alone_but_does_not_let_it_lapse() {
        let decide =
            |lapses_at| Reconciler::default().decide(&example(0, Phase::Held), Some(&listing(9, lapses_at)), 0);
        assert_eq!([decide(LIFETIME), decide(MINUTE)], [Leave, Post]);
    }
}
