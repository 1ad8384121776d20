//! `separatrix model retries`

use super::figure::{Figure, Kind};
use super::numbers::precise;
use super::sheet::Sheet;
use crate::model::words::{excerpt, number, rate};
use crate::theory::retries::{Answer, Finding, Status};

pub fn headline(answer: &Answer) -> String {
    let rules = |status| {
        answer
            .findings
            .iter()
            .filter(|finding| finding.status == status)
            .map(|finding| finding.rule)
            .collect::<Vec<_>>()
            .join(", ")
    };
    match answer.status {
        Status::Holds => "the retry contract holds".to_owned(),
        Status::Breach => format!("the retry contract is breached: {}", rules(Status::Breach)),
        Status::Unknown => format!("the retry contract cannot be shown to hold: {}", rules(Status::Unknown)),
    }
}

pub fn sheet(answer: &Answer) -> Sheet {
    let mut sheet = Sheet::default();
    let line = |finding: &Finding| {
        let status = match finding.status {
            Status::Breach => "BREACH",
            Status::Unknown => "UNKNOWN",
            Status::Holds => "holds",
        };
        [finding.rule, status, &finding.sentence].map(str::to_owned)
    };
    sheet.say(format!("For this policy, {}.", headline(answer)));
    sheet.table(3, ["RULE", "", ""], answer.findings.iter().map(line));
    let worst = answer
        .worst_case_calls
        .zip(answer.worst_case_amplification)
        .map(|(calls, each)| format!("{} calls, or {} for each request", precise(calls), precise(each)));
    let safe = match answer.safe_rate.zip(answer.capacity_rate) {
        Some((safe, capacity)) => format!("{} of requests, on a capacity of {}", rate(safe), rate(capacity)),
        None => {
            answer.worst_case_amplification.map_or("unknown".to_owned(), |_| "unknown: give capacity_rate".to_owned())
        }
    };
    sheet.facts([
        ("Worst case", Some(worst.unwrap_or("undeclared or without bound".to_owned()))),
        ("No storm can last under", Some(safe)),
        ("Attempts per request seen", answer.observed_attempts.map(number)),
    ]);
    let bars = answer.layers.iter().filter_map(|layer| Some((excerpt(&layer.name), layer.calls?)));
    sheet.draw(Figure {
        title: "Calls that leave each layer, at worst".to_owned(),
        kind: Kind::Bars(bars.collect(), precise),
    });
    sheet
}
