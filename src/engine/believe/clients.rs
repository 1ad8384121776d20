//! Whether the data bears the clients' configured timeout and attempts out.

use super::pool::Pool;
use super::size::DISAGREEMENT;
use crate::engine::symptoms::{Course, FAILING_SHARE, Symptoms};
use crate::model::RouteProfile;
use crate::model::evidence::Doubt;
use crate::stats::significance::MIN_COUNT;

/// A timeout goes unheeded if under this share of the replies that overran it were given up on.
const HEEDED_SHARE: f64 = 0.1;

/// Aborts pile up at `shown_seconds`, and that is not the configured timeout.
pub fn other_timeout(configured_seconds: f64, shown_seconds: f64) -> Option<Doubt> {
    let factor = (shown_seconds / configured_seconds).max(configured_seconds / shown_seconds);
    (factor >= DISAGREEMENT).then_some(Doubt::OtherTimeout { configured_seconds, shown_seconds })
}

pub fn unheeded_timeout(configured_seconds: f64, shown: &Symptoms, pool: &Pool, hides_aborts: bool) -> Option<Doubt> {
    let flow = shown.flow;
    let (overdue, least_overdue) = match hides_aborts {
        // Nobody is ever seen to leave, so only a timeout that would fail the route on a usual day is wrong.
        true => (flow.late, MIN_COUNT.max(FAILING_SHARE * flow.succeeded)),
        // Buckets show only some of the replies that overran. The queue's own tail gives the rest.
        false => {
            let by_model = pool.fit.map_or(0.0, |fit| fit.share_overdue(fit.queue.utilization, configured_seconds));
            (flow.late.max(by_model * flow.succeeded), MIN_COUNT)
        }
    };
    let (left, least_left) = (flow.abandoned + flow.timed_out, HEEDED_SHARE * overdue);
    let overdue_share = overdue / flow.succeeded;
    (overdue >= least_overdue && left < least_left && !shown.late_is_lost).then_some(Doubt::UnheededTimeout {
        configured_seconds,
        overdue_share,
        left,
        least_left,
    })
}

/// The setting still caps amplification, because a surge looks the same and must not page.
pub fn too_many_attempts(profile: &RouteProfile, recent: &Symptoms, course: &Course) -> Option<Doubt> {
    let configured = profile.settings.client_attempts?;
    let rise = recent.flow.attempt_rate() / course.demand_rate? / recent.flow.gateway_amplification();
    let most_rise = DISAGREEMENT * configured;
    (rise >= most_rise).then_some(Doubt::TooManyAttempts { configured, rise, most_rise })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::believe::PoolLoad;
    use crate::engine::fixture::{Traffic, abandoned, served};
    use crate::engine::window::Flow;

    #[test]
    fn a_timeout_that_replies_overrun_is_doubted_unless_clients_leave() {
        let doubt = |late, leaving_rate, hides_aborts| {
            let flow = Flow { late, ..served(100.0, 0.05) }.beside(&abandoned(leaving_rate, 0.1));
            unheeded_timeout(0.1, &Traffic::default().symptoms(flow), &Pool::new(PoolLoad::default()), hides_aborts)
        };
        assert!(doubt(60.0, 0.0, false).is_some() && doubt(60.0, 1.0, false).is_none());
        assert!(doubt(60.0, 0.0, true).is_none() && doubt(300.0, 0.0, true).is_some(), "a tail is no proof there");
    }
}
