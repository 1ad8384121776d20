//! The incidents in a run of snapshots, each with what led up to it and what followed.

use std::collections::{BTreeMap, VecDeque};

use super::prose;
use super::trail::Point;
use crate::model::time::seconds;
use crate::model::{Evidence, Figure, Millis, RouteId, Row, Snapshot, State, Trigger};

/// Steps shown before an incident and after it. A failure that comes back within them is the same incident.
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
    pub start: Millis,
    /// When it was last failing or recovering, and whether it was seen to be well after that.
    pub end: Millis,
    pub has_ended: bool,
    pub trigger_ended: Option<Millis>,
    pub moments: Vec<Moment>,
    /// The time between those.
    pub spacing: Millis,
    pub step: Millis,
    pub changes: Vec<Entry>,
    pub changes_left_out: usize,
    /// Fresh requests that were not served in time, and for how long that could not be seen.
    pub lost_requests: f64,
    pub unseen_seconds: f64,
    demand_before: Option<f64>,
}

impl Incident {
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
            State::Healthy | State::NearSeparatrix => return self.has_ended = true,
            State::Unknown if self.has_ended => return,
            State::Unknown => {}
            _ => (self.end, self.has_ended) = (row.time, false),
        }
        let by_amplification =
            figure(Figure::ArrivalRate).zip(figure(Figure::Amplification)).map(|(rate, factor)| rate / factor);
        let by_before = figure(Figure::ArrivalRate).zip(self.demand_before).map(|(rate, before)| rate.min(before));
        match by_amplification.or(by_before).zip(figure(Figure::GoodputRate)) {
            Some((demand, goodput)) => self.lost_requests += (demand - goodput).max(0.0) * seconds(step),
            None => self.unseen_seconds += seconds(step),
        }
        self.trigger_ended = self.trigger_ended.or((row.trigger == Some(Trigger::Ended)).then_some(row.time));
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
            if row.state <= State::Recovering && recent.open.is_none() {
                recent.open = Some(recent.begin(row, step));
            }
            recent.open.iter_mut().for_each(|incident| incident.extend(row, moment, change.clone()));
            self.incidents.extend(
                recent
                    .open
                    .take_if(|incident| incident.has_ended && row.time - incident.end >= STEPS_AROUND as Millis * step),
            );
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
            one.worst.state.cmp(&other.worst.state).then(other.lost_requests.total_cmp(&one.lost_requests))
        });
        self.incidents_left_out += self.incidents.len().saturating_sub(MOST_INCIDENTS);
        self.incidents.truncate(MOST_INCIDENTS);
    }
}

impl Recent {
    fn begin(&self, row: &Row, step: Millis) -> Incident {
        let served = self.moments.iter().filter_map(|moment| moment.value(Figure::GoodputRate));
        Incident {
            worst: row.clone(),
            start: row.time,
            end: row.time,
            has_ended: false,
            trigger_ended: None,
            moments: self.moments.iter().copied().collect(),
            spacing: step,
            step,
            changes: self.change.iter().filter(|change| change.state == State::NearSeparatrix).cloned().collect(),
            changes_left_out: 0,
            lost_requests: 0.0,
            unseen_seconds: 0.0,
            demand_before: crate::stats::median(served),
        }
    }
}
