//! A diagnosis in words.

use crate::model::words::printable;
use crate::model::{Certainty, Check, Diagnosis, Mechanism};

/// What people call it, to follow "It is" or "Suspected:".
pub fn title(mechanism: Mechanism) -> &'static str {
    match mechanism {
        Mechanism::ClientRetries => "a retry storm from its clients",
        Mechanism::GatewayRetries => "a retry storm from the gateway",
        Mechanism::Backlog => "a backlog of dead requests",
        Mechanism::ColdCache => "a cold cache",
        Mechanism::Ejection => "a restart or ejection loop",
        Mechanism::Contention => "contention under load",
        Mechanism::SlowBackend => "a slow backend or dependency",
        Mechanism::Overload => "more demand than capacity",
        Mechanism::Outage => "an outage",
    }
}

/// The mechanism, and how sure it is.
pub fn verdict(found: &Diagnosis) -> String {
    let certainty = if found.certainty == Certainty::Confirmed { "Confirmed" } else { "Suspected" };
    format!("{certainty}: {}.", title(found.mechanism))
}

/// That, the likeliest others, and the routes that it starves.
pub fn sentence(found: &Diagnosis) -> String {
    /// More would not be read.
    const SHOWN: usize = 3;
    let mut sentence = verdict(found);
    let others = found.alternatives.iter().filter(|&&other| Some(other) != found.alongside).take(SHOWN);
    if let Some(others) = others.map(|&other| title(other).to_owned()).reduce(|a, b| format!("{a}; {b}")) {
        sentence += &format!(" Not ruled out: {others}.");
    }
    let victims: Vec<_> = found.starves.iter().take(SHOWN).map(|victim| printable(&victim.id.route)).collect();
    match found.starves.len() {
        0 => sentence,
        1..=SHOWN => format!("{sentence} It starves {}.", victims.join(", ")),
        all => format!("{sentence} It starves {} and {} more.", victims.join(", "), all - SHOWN),
    }
}

/// The one check that would settle a suspicion.
pub fn check(check: Check) -> &'static str {
    match check {
        Check::Experiment => {
            "To be sure, cut load and refill it in steps. A route that then stays up was held by a loop."
        }
        Check::BackendEffort => {
            "To be sure, look at the backend's CPU. In a loop it works flat out; waiting on a dependency, it idles."
        }
        Check::SourceOfAttempts => {
            "To be sure, see whether the extra attempts come from the same clients, retrying, or from new ones."
        }
        Check::HitRatio => "To be sure, look at the cache's hit ratio. A cold cache's fell before latency rose.",
        Check::Restarts => {
            "To be sure, see whether replicas keep restarting or leaving the gateway, or left just once."
        }
        Check::Wait => "The next minute or two should settle it.",
    }
}

/// What people are apt to try, and why it will not help.
pub fn futile(mechanism: Mechanism) -> &'static str {
    match mechanism {
        Mechanism::ClientRetries | Mechanism::GatewayRetries => {
            "A restart will not help: the retries fill the queue again at once."
        }
        Mechanism::Backlog => "A longer queue or timeout will not help: it only holds more dead work.",
        Mechanism::ColdCache => {
            "More replicas or a restart will not help: they start cold, and the store is the limit."
        }
        Mechanism::Ejection => "A restart will not help: each replica that comes back takes the whole load, and falls.",
        Mechanism::Contention => "More threads or connections will not help: they add to the contention.",
        Mechanism::SlowBackend => "Shedding load or more replicas will not cure it.",
        Mechanism::Overload => "A restart will not help: it takes capacity away.",
        Mechanism::Outage => "Shedding load will not cure it.",
    }
}
