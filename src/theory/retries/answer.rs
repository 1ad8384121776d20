//! A policy's worst case, and every rule's finding.

use serde::Serialize;

use super::finding::{Finding, Status};
use super::observed::Observed;
use super::policy::{Layer, Policy};
use super::rules;

/// Real chains have three or four.
const MOST_LAYERS: usize = 32;

#[derive(Clone, Debug, Serialize)]
pub struct LayerCalls {
    pub name: String,
    /// The most that leave it. `None` if that is undeclared or unbounded.
    pub calls: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    pub status: Status,
    pub worst_case_calls: Option<f64>,
    /// For each logical request.
    pub worst_case_amplification: Option<f64>,
    /// Attempts per fresh request, as a gateway would count them. Fan-out is fresh demand to it.
    pub declared_attempts: Option<f64>,
    pub observed_attempts: Option<f64>,
    pub capacity_rate: Option<f64>,
    /// Logical requests a second below which no storm can last.
    pub safe_rate: Option<f64>,
    pub layers: Vec<LayerCalls>,
    pub findings: Vec<Finding>,
}

impl Layer {
    fn tries(&self) -> Option<f64> {
        Some(self.attempts? * (1.0 + self.hedges?))
    }

    fn calls(&self) -> Option<f64> {
        Some(self.tries()? * self.fan_out?)
    }
}

impl Policy {
    pub fn answer(&self, observed: Option<&Observed>) -> Result<Answer, String> {
        if !(1..=MOST_LAYERS).contains(&self.layers.len()) {
            return Err(format!("layers: expected from 1 to {MOST_LAYERS}, from the client inwards"));
        }
        let product = |layers: &[Layer], of: fn(&Layer) -> Option<f64>| layers.iter().map(of).product::<Option<f64>>();
        let finite = |value: Option<f64>| value.filter(|value| value.is_finite());
        let calls_through = |layers: &[Layer]| product(layers, Layer::calls).map(|calls| calls * self.logical_requests);
        let (amplification, declared) =
            (finite(product(&self.layers, Layer::calls)), finite(product(&self.layers, Layer::tries)));
        let mut findings = rules::check(self, calls_through(&self.layers));
        findings.extend(observed.map(|observed| observed.against(declared)));
        let capacity_rate = self.capacity_rate.or(observed.and_then(Observed::capacity_rate));
        let layer = |(index, layer): (usize, &Layer)| LayerCalls {
            name: layer.name.clone(),
            calls: finite(calls_through(&self.layers[..=index])),
        };
        Ok(Answer {
            status: findings.iter().map(|finding| finding.status).min().unwrap_or(Status::Unknown),
            worst_case_calls: finite(calls_through(&self.layers)),
            worst_case_amplification: amplification,
            declared_attempts: declared,
            observed_attempts: observed.and_then(Observed::attempts),
            capacity_rate,
            safe_rate: capacity_rate
                .zip(amplification)
                .map(|(capacity, calls)| capacity / (calls * self.backlog_slowdown)),
            layers: self.layers.iter().enumerate().map(layer).collect(),
            findings,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::question;

    const SOUND: &str = include_str!("../../../config/what-if/retries.yaml");

    fn ask(yaml: &str) -> Answer {
        question::<Policy>(yaml).answer(None).unwrap()
    }

    #[test]
    fn calls_multiply_across_layers() {
        let layer = |attempts: u8, fan_out: u8, hedges: u8| {
            format!("{{name: x, attempts: {attempts}, fan_out: {fan_out}, hedges: {hedges}}}")
        };
        let calls = |requests: u8, layers: &[String]| {
            ask(&format!("{{logical_requests: {requests}, layers: [{}]}}", layers.join(","))).worst_case_calls
        };
        assert_eq!(calls(2, &[layer(2, 1, 0)]), Some(4.0));
        assert_eq!(calls(1, &[layer(3, 1, 0), layer(3, 1, 0)]), Some(9.0));
        assert_eq!(calls(1, &[layer(3, 5, 0), layer(1, 1, 1)]), Some(30.0));
        assert_eq!(ask("{layers: [{name: x, attempts: 3}]}").worst_case_calls, None);
        let slowed = ask(&format!("{{capacity_rate: 900, backlog_slowdown: 2, layers: [{0}, {0}]}}", layer(3, 1, 0)));
        assert_eq!(slowed.safe_rate, Some(50.0));
    }

    #[test]
    fn each_change_to_a_sound_policy_breaks_its_own_rule() {
        assert_eq!(ask(SOUND).status, Status::Holds);
        for (old, new, rules) in [
            ("client, attempts: 1", "client, attempts: 3", &["one_owner", "budget"][..]),
            ("attempts: 2", "attempts: unlimited", &["finite_attempts", "budget"]),
            ("fan_out: 1\n", "fan_out: unlimited\n", &["bounded_branching", "budget"]),
            ("is_idempotent: true", "is_idempotent: false", &["idempotent"]),
            ("503]", "503, 404]", &["passing_faults"]),
            ("503]", "5xx]", &["passing_faults"]),
            ("honours_retry_after: true", "honours_retry_after: false", &["retry_after"]),
            ("shares_deadline: true}", "shares_deadline: false}", &["one_deadline"]),
            ("is_cheap: true, attempts: 1", "is_cheap: true, attempts: 2", &["fallback"]),
            ("is_cheap: true", "is_cheap: false", &["fallback"]),
            ("checks_budget: true", "checks_budget: false", &["budget"]),
        ] {
            let findings = ask(&SOUND.replace(old, new)).findings;
            let broken: Vec<_> = findings
                .iter()
                .filter(|finding| finding.status == Status::Breach)
                .map(|finding| finding.rule)
                .collect();
            assert_eq!(broken, rules, "{new}");
        }
    }

    #[test]
    fn each_field_left_out_fails_by_name() {
        for key in [
            "is_idempotent",
            "deadline",
            "call_budget",
            "fallback",
            "attempts",
            "fan_out",
            "hedges",
            "retry_on",
            "honours_retry_after",
            "shares_deadline",
            "checks_budget",
        ] {
            let others: Vec<&str> =
                SOUND.lines().filter(|line| !line.trim_start().starts_with(&format!("{key}:"))).collect();
            let answer = ask(&others.join("\n"));
            assert_eq!(answer.status, Status::Unknown, "{key}");
            assert!(
                answer
                    .findings
                    .iter()
                    .any(|finding| finding.status == Status::Unknown && finding.sentence.contains(key)),
                "{key}"
            );
        }
    }
}
