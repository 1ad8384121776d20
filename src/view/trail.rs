//! Each route's recent past, for charts. Anything older is in Prometheus.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::model::evidence::Symptom;
use crate::model::words::significant;
use crate::model::{Evidence, Figure, Millis, RouteId, RouteProfile, Row, Snapshot, State, rounded};
use crate::stats::small::Small;

/// An hour at the default step, in 2.6 kB.
const POINTS_PER_ROUTE: usize = 240;
/// As many as are kept, and more than a chart shows.
const DIGITS: usize = 3;

pub const TRACKED: [Figure; 5] =
    [Figure::ArrivalRate, Figure::GoodputRate, Figure::CapacityRate, Figure::Utilization, Figure::Latency];

/// In a point this stands for the wait that is seen while a queue stands, when the formula for it does not hold.
pub const STANDING_WAIT: Figure = Figure::QueueWait;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub time: Millis,
    pub state: State,
    /// NaN where unknown, which halves the size.
    values: [f32; TRACKED.len()],
    wait_seconds: f32,
}

impl Point {
    pub fn of(row: &Row) -> Self {
        let values = TRACKED.map(|figure| row.figures.value(figure).map_or(f32::NAN, |value| value as f32));
        let wait_seconds = row.evidence.iter().find_map(|evidence| match *evidence {
            Evidence::Failure(Symptom::StandingQueue { wait_seconds, .. }) => wait_seconds,
            _ => None,
        });
        Self {
            time: row.time,
            state: row.state,
            values,
            wait_seconds: wait_seconds.map_or(f32::NAN, |wait| wait as f32),
        }
    }

    pub fn value(&self, figure: Figure) -> Option<f64> {
        let value = match figure {
            STANDING_WAIT => self.wait_seconds,
            _ => self.values[TRACKED.iter().position(|&tracked| tracked == figure)?],
        };
        // As the row rounds it, or the two could be shown a digit apart.
        rounded(f64::from(value))
    }
}

/// A route has a point at every step from its first, so the times are kept once for all.
#[derive(Debug, Default)]
pub struct Trails {
    times: VecDeque<Millis>,
    /// In the order of a snapshot's rows.
    routes: Vec<(Arc<RouteProfile>, Trail)>,
}

#[derive(Debug, Default)]
struct Trail {
    states: VecDeque<State>,
    values: VecDeque<[Small; TRACKED.len()]>,
    /// Few routes have any.
    waits: BTreeMap<Millis, f32>,
    /// Whole, so that it agrees with the row beside it.
    newest: Option<Point>,
}

fn push<T>(points: &mut VecDeque<T>, point: T) {
    if points.len() == POINTS_PER_ROUTE {
        points.pop_front();
    }
    points.reserve_exact(POINTS_PER_ROUTE - points.len());
    points.push_back(point);
}

impl Trails {
    pub fn record(&mut self, snapshot: &Snapshot) {
        // The clock has been set back.
        if self.times.back().is_some_and(|&time| time > snapshot.time) {
            *self = Self::default();
        }
        push(&mut self.times, snapshot.time);
        let mut old = std::mem::take(&mut self.routes).into_iter().peekable();
        let extend = |row: &Row| {
            while old.next_if(|(known, _)| known.id < row.profile.id).is_some() {}
            let mut trail =
                old.next_if(|(known, _)| known.id == row.profile.id).map(|(_, trail)| trail).unwrap_or_default();
            push(&mut trail.states, row.state);
            let newest = trail.newest.insert(Point::of(row));
            push(&mut trail.values, newest.values.map(|value| Small::new(f64::from(value))));
            trail.waits.extend(newest.value(STANDING_WAIT).map(|_| (snapshot.time, newest.wait_seconds)));
            trail.waits.retain(|time, _| self.times.front().is_some_and(|first| time >= first));
            (row.profile.clone(), trail)
        };
        self.routes = snapshot.rows.iter().map(extend).collect();
    }

    /// Oldest first.
    pub fn of(&self, id: &RouteId) -> Vec<Point> {
        let Ok(place) = self.routes.binary_search_by(|(known, _)| known.id.cmp(id)) else { return Vec::new() };
        let Trail { states, values, waits, newest } = &self.routes[place].1;
        let times = self.times.range(self.times.len() - states.len()..);
        let shown = |value: Small| value.get().map_or(f32::NAN, |value| significant(value, DIGITS) as f32);
        times
            .zip(states)
            .zip(values)
            .map(|((&time, &state), values)| Point {
                time,
                state,
                values: values.map(shown),
                wait_seconds: waits.get(&time).copied().unwrap_or(f32::NAN),
            })
            .take(states.len() - 1)
            .chain(*newest)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::row;

    #[test]
    fn a_trail_keeps_its_newest_points_and_goes_with_its_route() {
        let (mut trails, id) = (Trails::default(), row("cart", State::Healthy, 0).profile.id.clone());
        (0..1000).for_each(|time| trails.record(&Snapshot { time, rows: vec![row("cart", State::Healthy, time)] }));
        assert!(trails.of(&id).iter().map(|point| point.time).eq(760..1000));
        assert_eq!(trails.of(&id)[0].value(Figure::GoodputRate), None);
        trails.record(&Snapshot::default());
        assert!(trails.routes.is_empty());
    }
}
