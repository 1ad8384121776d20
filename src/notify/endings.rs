//! The alerts that have stopped firing, kept for as long as an Alertmanager could still have them.

use std::collections::BTreeMap;

use super::alert::{Alert, LIFETIME, Labels, Phase};
use crate::model::Millis;

#[derive(Debug, Default)]
pub struct Endings(BTreeMap<Labels, Alert>);

impl Endings {
    /// It will be ended, unless it is firing at the next update.
    pub fn remember(&mut self, alert: Alert) {
        self.0.entry(alert.labels.clone()).or_insert(alert);
    }

    /// The ends to post. Each waits for one `step`, in which a daemon that still sees the trouble will have said so.
    pub fn update(
        &mut self,
        firing: &[Alert],
        now: Millis,
        step: Millis,
        seen_well: impl Fn(&Labels) -> Option<Millis>,
    ) -> Vec<Alert> {
        firing.iter().for_each(|alert| _ = self.0.remove(&alert.labels));
        let mut due = Vec::new();
        self.0.retain(|labels, alert| {
            let at = if let Phase::Ended { at, .. } = alert.phase { at } else { now };
            alert.phase = Phase::Ended { at, seen_well: seen_well(labels) };
            due.extend((step..LIFETIME).contains(&(now - at)).then(|| alert.clone()));
            now - at < LIFETIME
        });
        self.0.extend(firing.iter().map(|alert| (alert.labels.clone(), alert.clone())));
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::MINUTE;
    use crate::notify::alert::example;

    #[test]
    fn an_end_waits_a_step_and_stands_until_the_alert_would_have_lapsed_or_fires_again() {
        let (mut endings, firing) = (Endings::default(), [example(0, Phase::Confirmed)]);
        let mut at = |minute: Millis, firing: &[Alert]| {
            endings.update(firing, minute * MINUTE, MINUTE, |_| None).pop().map(|alert| alert.phase)
        };
        let ended = |minute| Some(Phase::Ended { at: minute * MINUTE, seen_well: None });
        assert_eq!([at(0, &firing), at(1, &[]), at(2, &[]), at(3, &firing)], [None, None, ended(1), None]);
        assert_eq!([at(4, &[]), at(18, &[]), at(19, &[])], [None, ended(4), None]);
    }
}
