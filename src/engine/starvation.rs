//! Finds the routes that fail only because another's loop takes the backend that they share.
//!
//! Sharing is known from a configured pool or a common workload. Otherwise it is inferred where a queue began to stand
//! in the same namespace at the same time, and the route shows no cause of its own.

use foldhash::HashMap;

use super::tuning::Tuning;
use crate::model::evidence::Symptom;
use crate::model::time::MINUTE;
use crate::model::{Certainty, Check, Diagnosis, Evidence, Figure, Mechanism, Millis, Row, State};

/// A shared queue fills for all its routes at once, and a quiet one takes a few steps longer to show it.
const SAME_ONSET: Millis = MINUTE;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie<'a> {
    Pool(&'a str),
    Workload(&'a str),
    Namespace { gateway: &'a str, namespace: Option<&'a str> },
}

fn ties(row: &Row) -> impl Iterator<Item = (&str, Tie<'_>)> {
    let (id, pool) = (&row.profile.id, row.profile.settings.pool.as_deref());
    let workload = row.backend.as_ref().map(|backend| Tie::Workload(&backend.workload));
    let namespace = Tie::Namespace { gateway: &id.gateway, namespace: row.profile.namespace.as_deref() };
    pool.map(Tie::Pool).into_iter().chain(workload).chain([namespace]).map(|tie| (id.scope.as_str(), tie))
}

/// `onsets` has the start of each row's failure.
pub fn point_out(rows: &mut [Row], onsets: &[Option<Millis>], tuning: &Tuning) {
    let mut storms: HashMap<_, Vec<(Millis, usize)>> = HashMap::default();
    for (place, row) in rows.iter().enumerate().filter(|(_, row)| row.state == State::SustainingFailure) {
        ties(row).for_each(|tie| storms.entry(tie).or_default().push((onsets[place].unwrap_or(row.time), place)));
    }
    storms.values_mut().for_each(|all| all.sort_unstable());
    let culprit_of = |(victim, row): (usize, &Row)| {
        let (onset, near) = (onsets[victim].filter(|_| is_queueing(row))?, tuning.paced(SAME_ONSET));
        let has_own_cause = row.diagnosis.as_ref().is_some_and(|own| own.certainty == Certainty::Confirmed);
        ties(row).find_map(|key| match (key.1, storms.get(&key)?.as_slice()) {
            (Tie::Namespace { .. }, all) => {
                let [from, to] =
                    [onset - near - 1, onset + near].map(|time| all.partition_point(|&(other, _)| other <= time));
                (to == from + 1 && !has_own_cause && !is_loaded(row)).then(|| (victim, all[from].1, false))
            }
            (_, all) => Some((victim, all.first()?.1, true)),
        })
    };
    let found: Vec<_> = rows.iter().enumerate().filter(|_| !storms.is_empty()).filter_map(culprit_of).collect();
    for (victim, culprit, is_known) in found {
        if let Ok([victim, culprit]) = rows.get_disjoint_mut([victim, culprit]) {
            hold(victim, culprit, is_known);
        }
    }
}

fn is_queueing(row: &Row) -> bool {
    let is_queue = |fact: &Evidence| matches!(fact, Evidence::Failure(Symptom::StandingQueue { .. }));
    row.state == State::Degraded && row.evidence.iter().any(is_queue)
}

/// Whether its own attempts have risen enough to be a cause.
fn is_loaded(row: &Row) -> bool {
    let rise = |fact: &Evidence| match *fact {
        Evidence::NoLoop { amplification, least_amplification, .. } => amplification >= Some(least_amplification),
        _ => false,
    };
    row.evidence.iter().any(rise)
}

/// To the victim it is overload, and no limit of its own would cure that.
fn hold(victim: &mut Row, culprit: &mut Row, is_known: bool) {
    let Some((own, storm)) = victim.diagnosis.as_deref_mut().zip(culprit.diagnosis.as_deref_mut()) else { return };
    storm.starves.push(victim.profile.clone());
    let mut alternatives = vec![storm.mechanism];
    let others = [own.mechanism].into_iter().chain(own.alternatives.iter().copied()).filter(|_| !is_known);
    alternatives.extend(others.filter(|&other| other != Mechanism::Overload && other != storm.mechanism));
    let certainty = if is_known { storm.certainty } else { Certainty::Suspected };
    *own = Diagnosis {
        alternatives,
        check: (certainty == Certainty::Suspected).then_some(Check::Experiment),
        held_by: Some(culprit.profile.clone()),
        ..Diagnosis::new(Mechanism::Overload, certainty)
    };
    victim.evidence.retain(|fact| !matches!(fact, Evidence::Clue { .. } | Evidence::NoLoop { .. }));
    victim.evidence.insert(0, Evidence::HeldBy { culprit: culprit.profile.clone(), is_known });
    if is_known {
        victim.advice = None;
        let limit = [Figure::AdmitRatio, Figure::AdmitRate, Figure::AdmitRatePerInstance, Figure::Hold];
        limit.into_iter().for_each(|figure| victim.figures.set(figure, None));
    }
}
