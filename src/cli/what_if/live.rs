//! A measured route as the lowest layers of a scenario.

use config::{Map, Value};

use crate::cli::failure::Failure;
use crate::cli::past::PastArgs;
use crate::config::{Layer, Question};
use crate::model::quantity::time_text;
use crate::model::time::MINUTE;
use crate::model::{Estimate, Millis, Row, Span};
use crate::simulate::{Calibration, Parameter, Scenario};
use crate::view::what_if::{Origin, Provenance};

/// With the backfill before it, enough to find calm ahead of a failure that is going on.
const HISTORY: Millis = 30 * MINUTE;
/// No gamma law is burstier than a scenario allows.
const MOST_SCV: f64 = 100.0;

/// The keys that tell the engine something too, and what it calls them.
const FACTS: [(&str, &str); 3] =
    [("backend.workers", "workers"), ("clients.timeout", "client_timeout"), ("clients.attempts", "client_attempts")];
/// What no answer can do without, and the flag that gives it.
const NEEDED: [(&str, &str); 5] = [
    ("backend.workers", "--workers N"),
    ("backend.service_time", "--set backend.service_time=25ms"),
    ("rate", "--set rate=N"),
    ("clients.timeout", "--client-timeout DURATION"),
    ("clients.attempts", "--client-attempts N"),
];

pub struct Live {
    pub row: Row,
    calm: Span,
    measured: Vec<Parameter>,
    /// Without what was measured.
    asked: Question,
}

impl Live {
    /// `facts` are what the user says is so today. `asked` is what they want to try, and wins.
    pub async fn measure(past: &PastArgs, route: &str, facts: &Question, asked: Question) -> Result<Self, Failure> {
        let rule: Map<String, Value> =
            FACTS.iter().filter_map(|(key, name)| Some(((*name).to_owned(), facts.text_of(key)?.into()))).collect();
        let config =
            past.settings((!rule.is_empty()).then(|| Layer::setting("the flags", "routes", vec![rule]))).start()?;
        let mut calibration = Calibration::new(config.tuning.variability_window);
        let row = past.rows(route, &config, HISTORY, |row| calibration.observe(row)).await?;
        let never = || {
            Failure::Impossible(format!(
                "{} was not seen serving for long enough to be measured; give --to a calmer time",
                row.profile.id
            ))
        };
        let (calm, measured) =
            (calibration.span().ok_or_else(never)?, calibration.parameters(row.profile.settings.pool.is_some()));
        let is_known =
            |key: &str| asked.text_of(key).is_some() || measured.iter().any(|parameter| parameter.key == key);
        // The service time is worked out once the workers are known.
        let lacking = NEEDED
            .iter()
            .filter(|(key, _)| !is_known(key) && (*key != "backend.service_time" || is_known("backend.workers")));
        let (keys, flags): (Vec<&str>, Vec<&str>) = lacking.copied().unzip();
        if !keys.is_empty() {
            return Err(Failure::Impossible(format!(
                "the data on {} does not show {}; give {}",
                row.profile.id,
                keys.join(", "),
                flags.join(" ")
            )));
        }
        Ok(Self { row, calm, measured, asked })
    }

    pub fn question(&self) -> Question {
        let layer = |&Parameter { key, estimate: Estimate { value, .. } }: &Parameter| {
            let text = match key {
                _ if Scenario::is_time(key) => time_text(value),
                _ if key.ends_with("scv") => value.min(MOST_SCV).to_string(),
                _ => value.to_string(),
            };
            Layer::setting("the route's data", key, text)
        };
        self.asked.clone().over(self.measured.iter().map(layer))
    }

    pub fn provenance(&self, scenario: &Scenario) -> Provenance {
        let (backend, clients) = (&scenario.backend, &scenario.clients);
        let values = [
            ("rate", scenario.rate),
            ("clients.arrival_scv", clients.arrival_scv),
            ("backend.workers", backend.workers as f64),
            ("backend.service_time", backend.service_seconds),
            ("backend.service_scv", backend.service_scv),
            ("backend.queue_limit", backend.queue_limit as f64),
            ("clients.timeout", clients.timeout_seconds),
            ("clients.attempts", clients.attempts.into()),
            ("clients.retry_delay", clients.retry_delay_seconds),
        ];
        let origin = |(key, value)| {
            let measured =
                self.measured.iter().find(|parameter| parameter.key == key).map(|parameter| parameter.estimate);
            let (provenance, interval) = match measured {
                _ if self.asked.text_of(key).is_some() => ("given", None),
                Some(estimate) => (estimate.provenance.name(), estimate.interval),
                None => (Origin::ASSUMED, None),
            };
            Origin { key, value, provenance, interval }
        };
        Provenance { id: self.row.profile.id.clone(), calm: self.calm, parameters: values.map(origin).into() }
    }
}
