//! The retry contract, one rule to a function.

use super::finding::{Finding, Status};
use super::policy::{Layer, Policy};
use crate::model::words::{duration, excerpt};

/// Faults that may be gone a moment later, as HTTP, gRPC, Envoy, nginx and HAProxy name them.
const PASSING: [&str; 21] = [
    "408",
    "425",
    "429",
    "502",
    "503",
    "504",
    "timeout",
    "error",
    "reset",
    "connect-failure",
    "conn-failure",
    "refused-stream",
    "reset-before-request",
    "gateway-error",
    "empty-response",
    "response-timeout",
    "unavailable",
    "deadline-exceeded",
    "resource-exhausted",
    "aborted",
    "cancelled",
];
/// These take in faults that would only happen again.
const TOO_WIDE: [&str; 7] = ["any", "all", "4xx", "5xx", "internal", "all-retryable-errors", "non-idempotent"];

/// What is wrong, and what is not declared.
#[derive(Default)]
struct Notes {
    breaches: Vec<String>,
    undeclared: Vec<String>,
}

impl Notes {
    /// The value, or a note that `key` is missing.
    fn need<T>(&mut self, key: impl Into<String>, value: Option<T>) -> Option<T> {
        self.undeclared.extend(value.is_none().then(|| key.into()));
        value
    }

    fn forbid(&mut self, is_so: Option<bool>, sentence: impl Into<String>) {
        self.breaches.extend((is_so == Some(true)).then(|| sentence.into()));
    }

    /// A layer's switch that must be on.
    fn require(&mut self, layer: &Layer, key: &str, value: Option<bool>, otherwise: &str) {
        let is_on = self.need(layer.key(key), value);
        self.forbid(is_on.map(|is_on| !is_on), format!("{} {otherwise}.", layer.title()));
    }
}

impl Layer {
    fn title(&self) -> String {
        format!("`{}`", excerpt(&self.name))
    }

    fn key(&self, key: &str) -> String {
        format!("{key} of {}", self.title())
    }
}

/// Each takes notes, and returns what to say if there are none.
type Rule = fn(&Policy, &mut Notes) -> String;

pub fn check(policy: &Policy, worst_case_calls: Option<f64>) -> Vec<Finding> {
    let rules: [(&str, Rule); 8] = [
        ("one_owner", one_owner),
        ("finite_attempts", finite_attempts),
        ("bounded_branching", bounded_branching),
        ("idempotent", idempotent),
        ("passing_faults", passing_faults),
        ("retry_after", retry_after),
        ("one_deadline", one_deadline),
        ("fallback", fallback),
    ];
    let budget = finding("budget", |notes| budget(policy, worst_case_calls, notes));
    rules.into_iter().map(|(name, rule)| finding(name, |notes| rule(policy, notes))).chain([budget]).collect()
}

fn finding(rule: &'static str, check: impl FnOnce(&mut Notes) -> String) -> Finding {
    let mut notes = Notes::default();
    let if_sound = check(&mut notes);
    let undeclared = (!notes.undeclared.is_empty()).then(|| format!("Not declared: {}.", notes.undeclared.join(", ")));
    let status = match (notes.breaches.is_empty(), &undeclared) {
        (false, _) => Status::Breach,
        (true, Some(_)) => Status::Unknown,
        (true, None) => return Finding { rule, status: Status::Holds, sentence: if_sound },
    };
    Finding { rule, status, sentence: notes.breaches.into_iter().chain(undeclared).collect::<Vec<_>>().join(" ") }
}

fn retrying(policy: &Policy) -> impl Iterator<Item = &Layer> {
    policy.layers.iter().filter(|layer| layer.attempts > Some(1.0))
}

/// A rule about retries cannot be said to hold while a layer may have some.
fn need_attempts(policy: &Policy, notes: &mut Notes) {
    policy.layers.iter().for_each(|layer| _ = notes.need(layer.key("attempts"), layer.attempts));
}

fn one_owner(policy: &Policy, notes: &mut Notes) -> String {
    need_attempts(policy, notes);
    let owners: Vec<String> = retrying(policy).map(Layer::title).collect();
    notes.forbid(Some(owners.len() > 1), format!("{} each retry, so their attempts multiply.", owners.join(" and ")));
    owners.first().map_or("No layer retries.".to_owned(), |owner| format!("Only {owner} retries."))
}

fn finite_attempts(policy: &Policy, notes: &mut Notes) -> String {
    need_attempts(policy, notes);
    for layer in &policy.layers {
        notes.forbid(layer.attempts.map(f64::is_infinite), format!("{} never gives up.", layer.title()));
    }
    "Every layer gives up.".to_owned()
}

fn bounded_branching(policy: &Policy, notes: &mut Notes) -> String {
    for layer in &policy.layers {
        let fan_out = notes.need(layer.key("fan_out"), layer.fan_out);
        notes.forbid(fan_out.map(f64::is_infinite), format!("{} fans out with no bound.", layer.title()));
        notes.need(layer.key("hedges"), layer.hedges);
    }
    "Fan-out and hedging are each bounded.".to_owned()
}

fn idempotent(policy: &Policy, notes: &mut Notes) -> String {
    need_attempts(policy, notes);
    if policy.layers.iter().all(|layer| layer.attempts <= Some(1.0) && layer.hedges <= Some(0.0)) {
        return "No call is repeated.".to_owned();
    }
    let is_idempotent = notes.need("is_idempotent", policy.is_idempotent);
    notes.forbid(is_idempotent.map(|is_so| !is_so), "The call is repeated, and is not idempotent.");
    "The call is safe to repeat.".to_owned()
}

fn passing_faults(policy: &Policy, notes: &mut Notes) -> String {
    need_attempts(policy, notes);
    for layer in retrying(policy) {
        for fault in notes
            .need(layer.key("retry_on"), layer.retry_on.as_ref().filter(|faults| !faults.is_empty()))
            .into_iter()
            .flatten()
        {
            let plain = fault.trim().to_lowercase().replace('_', "-");
            let name = plain.trim_start_matches("http-");
            if TOO_WIDE.contains(&name) || (name.parse::<u16>().is_ok() && !PASSING.contains(&name)) {
                notes.forbid(Some(true), format!("{} retries on {name}, which need not pass.", layer.title()));
            } else if !PASSING.contains(&name) {
                notes.undeclared.push(format!(
                    "whether `{}` in {} is a passing fault",
                    excerpt(fault),
                    layer.key("retry_on")
                ));
            }
        }
    }
    "Nothing but passing faults is retried.".to_owned()
}

fn retry_after(policy: &Policy, notes: &mut Notes) -> String {
    need_attempts(policy, notes);
    retrying(policy).for_each(|layer| {
        notes.require(layer, "honours_retry_after", layer.honours_retry_after, "ignores Retry-After")
    });
    "No retry comes sooner than it was asked to.".to_owned()
}

fn one_deadline(policy: &Policy, notes: &mut Notes) -> String {
    for layer in &policy.layers {
        notes.require(layer, "shares_deadline", layer.shares_deadline, "works on after its caller has left");
    }
    format!("Every layer stops at {}.", duration(notes.need("deadline", policy.deadline_seconds).unwrap_or_default()))
}

fn fallback(policy: &Policy, notes: &mut Notes) -> String {
    let Some(fallback) = notes.need("fallback", policy.fallback.as_ref()) else { return String::new() };
    let name = notes.need("fallback.name", fallback.name.as_deref().filter(|name| !name.trim().is_empty()));
    let (is_cheap, attempts) =
        (notes.need("fallback.is_cheap", fallback.is_cheap), notes.need("fallback.attempts", fallback.attempts));
    notes.forbid(is_cheap.map(|is_cheap| !is_cheap), "The fallback is costly, so it adds load to a failure.");
    notes.forbid(attempts.map(|attempts| attempts > 1.0), "The fallback has retries of its own.");
    format!("`{}` is cheap, and is tried once.", excerpt(name.unwrap_or_default()))
}

fn budget(policy: &Policy, worst_case_calls: Option<f64>, notes: &mut Notes) -> String {
    for layer in policy
        .layers
        .iter()
        .filter(|layer| layer.attempts > Some(1.0) || layer.fan_out > Some(1.0) || layer.hedges > Some(0.0))
    {
        notes.require(layer, "checks_budget", layer.checks_budget, "branches before it checks the budget");
    }
    let (budget, calls) =
        (notes.need("call_budget", policy.call_budget), notes.need("the worst case's factors", worst_case_calls));
    let Some((budget, calls)) = budget.zip(calls) else { return String::new() };
    let shown = if calls.is_finite() { calls.to_string() } else { "endless".to_owned() };
    notes.forbid(Some(calls > budget), format!("The worst case of {shown} calls is over the budget of {budget}."));
    format!("The worst case of {calls} is within the budget of {budget}, which is checked before any branch.")
}
