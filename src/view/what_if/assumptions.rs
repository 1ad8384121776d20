//! The defaults that an answer can turn on. Every answer shows those that its question left unsaid.

use std::borrow::Cow;

use serde::Serialize;

use super::sheet::Sheet;

#[derive(Clone, Debug, Serialize)]
pub struct Assumption {
    pub key: &'static str,
    /// As `--set` takes it. Empty for a key that is left out.
    pub value: Cow<'static, str>,
    pub meaning: &'static str,
}

const fn assume(key: &'static str, value: &'static str, meaning: &'static str) -> Assumption {
    Assumption { key, value: Cow::Borrowed(value), meaning }
}

const ONE_WORKER: &str = "One request is served at a time.";
const POISSON: &str = "Requests arrive at random, without bursts.";
const EXPONENTIAL: &str = "Service times vary as much as exponential ones.";
const NO_RETRIES: &str = "Clients never retry.";
const NO_SLOWDOWN: &str = "A backlog does not slow the backend down.";

/// Its value is worked out from the scenario.
pub const QUEUE_LIMIT: &str = "backend.queue_limit";

/// The trigger, the growth, the time watched and the guards are not here, as every answer states them.
pub const SIMULATE: &[Assumption] = &[
    assume("backend.workers", "1", ONE_WORKER),
    assume("backend.service_scv", "1", EXPONENTIAL),
    assume("backend.service_law", "gamma", "Service times follow a gamma law."),
    assume(QUEUE_LIMIT, "", "The queue holds five timeouts' work, and grows with the workers."),
    assume("backend.when_full", "refuse", "A full queue refuses at once, with a 503."),
    assume("backend.drop_cost", "", "A request is served in full even after its client has left."),
    assume("backend.backlog_slowdown", "1", NO_SLOWDOWN),
    assume("backend.cache", "", "No cache stands before the workers."),
    assume("backend.replicas", "1", "One replica has all the workers."),
    assume("backend.probes", "", "No liveness probe restarts an overloaded replica."),
    assume("clients.arrival_scv", "1", POISSON),
    assume("clients.arrival_law", "gamma", "The gaps between requests follow a gamma law."),
    assume("clients.timeout_covers", "overall", "The timeout covers both the wait and the service."),
    assume("clients.attempts", "1", NO_RETRIES),
    assume("clients.retry_share", "1", "Every failure is retried while attempts are left."),
    assume("clients.retry_delay", "0s", "A retry is sent at once."),
    assume("clients.backoff_cap", "", "The delay does not grow from one retry to the next."),
    assume("clients.jitter", "false", "The delay is not randomized."),
    assume("clients.retry_budget", "", "Retries have no budget."),
    assume("clients.retry_refusals", "true", "A 503 is retried."),
    assume("clients.retry_rate_limited", "false", "A rate limit's 429 is not retried."),
];

pub const KINGMAN: &[Assumption] = &[
    assume("workers", "1", ONE_WORKER),
    assume("arrival_scv", "1", POISSON),
    assume("service_scv", "1", EXPONENTIAL),
    assume("timeout", "", "Clients wait for as long as it takes."),
    assume("attempts", "1", NO_RETRIES),
];

pub const FOLD: &[Assumption] = &[
    assume("service_rate", "1", "The load is a share of what is served with no backlog."),
    assume("gamma", "0", "A backlog does not speed service up, as batching would."),
    assume("alpha", "0", NO_SLOWDOWN),
    assume("beta", "1", "Any slowdown is in proportion to the backlog."),
];

pub const RETRIES: &[Assumption] = &[
    assume("logical_requests", "1", "The call budget is for one request."),
    assume("backlog_slowdown", "1", NO_SLOWDOWN),
];

impl Assumption {
    fn shown_value(&self) -> &str {
        if self.value.is_empty() { "none" } else { &self.value }
    }
}

pub fn show(sheet: &mut Sheet, assumptions: &[Assumption]) {
    if !assumptions.is_empty() {
        sheet.say("This was assumed. Change any of it with --set KEY=VALUE.");
        let line = |one: &Assumption| [one.key, one.shown_value(), one.meaning].map(str::to_owned);
        sheet.table(3, ["KEY", "ASSUMED", "MEANING"], assumptions.iter().map(line));
    }
}

/// A refusal can turn on them too.
pub fn append_to(refusal: String, assumptions: &[Assumption]) -> String {
    let each: Vec<String> = assumptions.iter().map(|one| format!("{} {}", one.key, one.shown_value())).collect();
    if each.is_empty() { refusal } else { format!("{refusal} (assumed: {})", each.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulate::Scenario;
    use crate::testing::question;

    #[test]
    fn no_key_of_the_backend_or_the_clients_has_a_default_that_is_not_shown() {
        let scenario: Scenario = question("{rate: 1, backend: {service_time: 1s}, clients: {timeout: 1s}}");
        let json = serde_json::to_value(scenario).unwrap();
        let keys = ["backend", "clients"]
            .into_iter()
            .flat_map(|part| json[part].as_object().unwrap().keys().map(move |key| format!("{part}.{key}")));
        let unlisted: Vec<String> = keys.filter(|key| SIMULATE.iter().all(|one| one.key != key)).collect();
        assert_eq!(unlisted, ["backend.service_time", "clients.timeout"]);
    }
}
