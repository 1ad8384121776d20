//! Weighs the mechanisms against each other.
//!
//! A loop that is at least likely makes the failure self-sustaining. Otherwise the best outside cause is named. Either
//! is confirmed if it is shown, or if every mechanism that would give the other state is ruled out.

use std::cmp::Reverse;

use super::case::Case;
use super::finding::{Finding, Support};
use super::{backlog, cold_cache, contention, ejection, outage, overload, retries, slow_backend};
use crate::engine::tuning::SETTLING_TIME;
use crate::model::evidence::{Loop, NoLoop};
use crate::model::{Certainty, Check, Diagnosis, Evidence, Mechanism, Trigger};

type Examiner = fn(&Case<'_>) -> Finding;

/// Of two with the same support, the earlier is the likelier: a loop with signals of its own, then the commoner one.
const MECHANISMS: [(Mechanism, Examiner); 9] = [
    (Mechanism::ColdCache, cold_cache::examine),
    (Mechanism::Ejection, ejection::examine),
    (Mechanism::GatewayRetries, retries::by_gateway),
    (Mechanism::ClientRetries, retries::by_clients),
    (Mechanism::SlowBackend, slow_backend::examine),
    (Mechanism::Contention, contention::examine),
    (Mechanism::Overload, overload::examine),
    (Mechanism::Outage, outage::examine),
    (Mechanism::Backlog, backlog::examine),
];

#[derive(Clone, Copy, Debug)]
pub struct Weighing {
    /// The best supported first.
    findings: [(Mechanism, Finding); MECHANISMS.len()],
    has_settled: bool,
}

impl Weighing {
    pub fn of(case: &Case<'_>) -> Self {
        let mut findings = MECHANISMS.map(|(mechanism, examine)| (mechanism, examine(case)));
        findings.sort_by_key(|(_, finding)| Reverse(finding.support));
        Self { findings, has_settled: case.has_lasted(SETTLING_TIME) }
    }

    fn among(&self, loops: bool) -> impl Iterator<Item = (Mechanism, Finding)> + Clone {
        self.findings.into_iter().filter(move |(mechanism, _)| mechanism.is_loop() == loops)
    }

    /// The loop that holds the failure, if one does.
    pub fn found(&self) -> Option<Loop> {
        self.among(true).find_map(|(_, finding)| finding.found)
    }

    /// Why none does: the reason that more data may yet remove, or else the one against retries.
    pub fn objection(&self) -> Option<NoLoop> {
        let is_retries = |mechanism| matches!(mechanism, Mechanism::ClientRetries | Mechanism::GatewayRetries);
        let telling = self.among(true).filter(|(_, finding)| finding.objection != Some(NoLoop::NoSurge));
        let mut telling = telling.filter(|&(mechanism, one)| one.support >= Support::Possible || is_retries(mechanism));
        telling.find_map(|(_, finding)| finding.objection)
    }

    /// Names the best loop if `is_held` by one, and else the best outside cause.
    pub fn diagnosis(&self, is_held: bool, trigger: Trigger) -> Diagnosis {
        let standing = |&(_, finding): &(Mechanism, Finding)| finding.support > Support::RuledOut;
        let (mechanism, best) = self.among(is_held).next().unwrap_or(self.findings[0]);
        let rival = self.among(!is_held).find(standing);
        let is_confirmed = self.has_settled && (best.support == Support::Shown || rival.is_none());
        let is_at_work = |&(_, cause): &(_, Finding)| cause.support >= Support::Likely && trigger == Trigger::Ongoing;
        let alongside = rival.filter(|_| is_held).filter(is_at_work).map(|(cause, _)| cause);
        let is_open = |&(other, finding): &(Mechanism, Finding)| match is_confirmed {
            true => Some(other) == alongside || (other.is_loop() == is_held && finding.support >= Support::Possible),
            false => true,
        };
        let others = self.findings.into_iter().filter(standing).filter(is_open).map(|(other, _)| other);
        // With its cause about to be shown, the best finding only needs time.
        let check = rival.filter(|_| best.check != Check::Wait).map_or(Check::Wait, |(_, rival)| rival.check);
        Diagnosis {
            alternatives: others.filter(|&other| other != mechanism).collect(),
            alongside,
            check: (!is_confirmed).then_some(check),
            ..Diagnosis::new(mechanism, if is_confirmed { Certainty::Confirmed } else { Certainty::Suspected })
        }
    }

    /// What speaks for a mechanism or rules it out, each fact once.
    pub fn clues(&self) -> impl Iterator<Item = Evidence> {
        self.findings.iter().enumerate().filter_map(|(place, &(mechanism, finding))| {
            let is_new = self.findings[..place].iter().all(|(_, better)| better.clue != finding.clue);
            let clue = finding.clue.filter(|_| is_new)?;
            Some(Evidence::Clue { clue, mechanism, is_for: finding.support >= Support::Possible })
        })
    }
}
