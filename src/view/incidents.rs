//! The incidents in a run of snapshots, each with what led up to it and what followed.

use std::collections::{BTreeMap, VecDeque};

use super::prose;
use super::trail::Point;
use crate::model::time::seconds;
use crate::model::{Evidence, Figure, Millis, RouteId, Row, Snapshot, State, Trigger};

/// Steps shown before an incident and after it, unless another is closer.
const STEPS_AROUND: usize = 40;
/// Beyond these an incident is drawn from every other step, and its later changes of state are only counted.
const MOST_MOMENTS: usize = 480;
const MOST_CHANGES: usize = 30;
/// Of more incidents than this, those that cost most are kept.
const MOST_INCIDENTS: usize = 50;

const COMPARED: [Figure; 4] = [Figure::Amplification, Figure::ServiceTime, Figure::ArrivalScv, Figure::MinInterarrival];

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub point: Point,
    more: [Option<f32>; COMPARED.len()],
}

impl Moment {
    pub fn value(&self, figure: Figure) -> Option<f64> {
        match COMPARED.iter().position(|&other| other == figure) {
            Some(place) => self.more[place].map(f64::from),
            None => self.point.value(figure),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub time: Millis,
    pub state: State,
    pub reasons: Vec<String>,
}

impl Entry {
    fn of(row: &Row) -> Self {
        let mut row = row.clone();
        // The report says that once, at its top.
        row.evidence.retain(|one| !matches!(one, Evidence::CoarseStamps { .. }));
        Self { time: row.time, state: row.state, reasons: prose::reasons(&row) }
    }
}

#[derive(Debug)]
pub struct Incident {
    /// The busiest row of its worst state.
    pub worst: Row,
    /// When it was first in that state.
    pub worst_since: Millis,
    pub start: Millis,
    /// When it was last failing or recovering.
    pub end: Millis,
    /// When it was seen to have stopped failing for good, and when to be well.
    pub stopped_failing: Option<Millis>,
    pub well_again: Option<Millis>,
    pub trigger_ended: Option<Millis>,
    pub moments: Vec<Moment>,
    /// The time between those.
    pub spacing: Millis,
    pub step: Millis,
    pub changes: Vec<Entry>,
    pub changes_left_out: usize,
    /// Fresh requests that were not served in time.
    pub lost_requests: f64,
    /// For how long that could not be seen, and the demand in that time, if it is known.
    pub unseen_seconds: f64,
    pub unseen_requests: Option<f64>,
    demand_before: Option<f64>,
}

impl Incident {
    /// With all that could not be seen.
    pub fn most_lost(&self) -> f64 {
        self.lost_requests + self.unseen_requests.unwrap_or(0.0)
    }

    fn extend(&mut self, row: &Row, moment: Moment, change: Option<Entry>) {
        let step = self.step;
        if row.time % self.spacing == 0 {
            self.moments.push(moment);
        }
        if self.moments.len() > MOST_MOMENTS {
            self.spacing *= 2;
            self.moments.retain(|moment| moment.point.time % self.spacing == 0);
        }
        match self.changes.len() < MOST_CHANGES {
            true => self.changes.extend(change),
            false => self.changes_left_out += usize::from(change.is_some()),
        }
        let figure = |figure| row.figures.value(figure);
        match row.state {
            State::Healthy | State::NearSeparatrix => {
                self.stopped_failing.get_or_insert(row.time);
                self.well_again.get_or_insert(row.time);
                return;
            }
            State::Unknown if self.well_again.is_some() => return,
            State::Unknown => {}
            State::Recovering => (self.end, self.stopped_failing) = (row.time, self.stopped_failing.or(Some(row.time))),
            State::SustainingFailure | State::Degraded => (self.end, self.stopped_failing) = (row.time, None),
        }
        let by_amplification =
            figure(Figure::ArrivalRate).zip(figure(Figure::Amplification)).map(|(rate, factor)| rate / factor);
        let by_before = figure(Figure::ArrivalRate).zip(self.demand_before).map(|(rate, before)| rate.min(before));
        match (by_amplification.or(by_before), figure(Figure::GoodputRate)) {
            (Some(demand), Some(goodput)) => self.lost_requests += (demand - goodput).max(0.0) * seconds(step),
            (demand, _) => {
                let unseen =
                    demand.or(self.demand_before).or(figure(Figure::ArrivalRate)).map(|rate| rate * seconds(step));
                self.unseen_seconds += seconds(step);
                self.unseen_requests = self.unseen_requests.zip(unseen).map(|(earlier, more)| earlier + more);
            }
        }
        self.trigger_ended = match row.trigger {
            Some(Trigger::Ended) => self.trigger_ended.or(Some(row.time)),
            Some(Trigger::Ongoing) => None,
            _ => self.trigger_ended,
        };
        self.worst_since = if row.state < self.worst.state { row.time } else { self.worst_since };
        // Once someone sheds load, the advice is about what is left.
        let is_fuller = row.figures.value(Figure::ArrivalRate) > self.worst.figures.value(Figure::ArrivalRate);
        if row.state < self.worst.state || (row.state == self.worst.state && is_fuller) {
            self.worst = row.clone();
        }
    }
}

#[derive(Debug, Default)]
struct Recent {
    moments: VecDeque<Moment>,
    /// The change into its present state.
    change: Option<Entry>,
    open: Option<Incident>,
    worst: Option<State>,
}

#[derive(Debug, Default)]
pub struct IncidentLog {
    routes: BTreeMap<RouteId, Recent>,
    pub incidents: Vec<Incident>,
    pub incidents_left_out: usize,
    /// How many routes got no worse than each state, in the order of [`State::ALL`].
    pub worst_states: [usize; State::ALL.len()],
    pub span: Option<(Millis, Millis)>,
}

impl IncidentLog {
    pub fn observe(&mut self, snapshot: &Snapshot, step: Millis) {
        if !snapshot.rows.is_empty() {
            self.span = Some((self.span.map_or(snapshot.time, |(start, _)| start), snapshot.time));
        }
        self.retire(|id| snapshot.row(id).is_none());
        for row in &snapshot.rows {
            let recent = self.routes.entry(row.profile.id.clone()).or_default();
            let moment = Moment {
                point: Point::of(row),
                more: COMPARED.map(|figure| row.figures.value(figure).map(|value| value as f32)),
            };
            let is_change = recent.moments.back().is_none_or(|last| last.point.state != row.state);
            let change = is_change.then(|| Entry::of(row));
            if row.state <= State::Recovering {
                self.incidents.extend(recent.open.take_if(|earlier| earlier.well_again.is_some()));
                recent.open = recent.open.take().or_else(|| Some(recent.begin(row, step)));
            }
            recent.open.iter_mut().for_each(|incident| incident.extend(row, moment, change.clone()));
            self.incidents.extend(recent.open.take_if(|incident| {
                incident.well_again.is_some() && row.time - incident.end >= STEPS_AROUND as Millis * step
            }));
            (recent.change, recent.worst) =
                (change.or(recent.change.take()), recent.worst.into_iter().chain([row.state]).min());
            if recent.moments.len() == STEPS_AROUND {
                recent.moments.pop_front();
            }
            recent.moments.push_back(moment);
        }
    }

    /// Closes what is still open, and puts the worst first.
    pub fn finish(mut self) -> Self {
        self.retire(|_| true);
        self.rank();
        self
    }

    fn retire(&mut self, is_gone: impl Fn(&RouteId) -> bool) {
        for (_, recent) in self.routes.extract_if(.., |id, _| is_gone(id)) {
            self.incidents.extend(recent.open);
            self.worst_states[recent.worst.unwrap_or(State::Unknown) as usize] += 1;
        }
        if self.incidents.len() > 2 * MOST_INCIDENTS {
            self.rank();
        }
    }

    fn rank(&mut self) {
        self.incidents.sort_by(|one, other| {
            one.worst.state.cmp(&other.worst.state).then(other.most_lost().total_cmp(&one.most_lost()))
        });
        self.incidents_left_out += self.incidents.len().saturating_sub(MOST_INCIDENTS);
        self.incidents.truncate(MOST_INCIDENTS);
    }
}

impl Recent {
    fn begin(&self, row: &Row, step: Millis) -> Incident {
        let earlier_end = self.moments.iter().rposition(|moment| moment.point.state <= State::Recovering);
        let before = self.moments.range(earlier_end.map_or(0, |last| last + 1)..);
        let served = before.clone().filter_map(|moment| moment.value(Figure::GoodputRate));
        Incident {
            worst: row.clone(),
            start: row.time,
            end: row.time,
            worst_since: row.time,
            stopped_failing: None,
            well_again: None,
            trigger_ended: None,
            moments: before.copied().collect(),
            spacing: step,
            step,
            changes: self.change.iter().filter(|change| change.state == State::NearSeparatrix).cloned().collect(),
            changes_left_out: 0,
            lost_requests: 0.0,
            unseen_seconds: 0.0,
            unseen_requests: Some(0.0),
            demand_before: crate::stats::median(served),
        }
    }
}
