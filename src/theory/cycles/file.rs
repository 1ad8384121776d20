//! A service graph, as a file describes it.

use std::collections::HashMap;

use serde::Deserialize;

use super::graph::{Call, Graph, Service};
use crate::model::quantity;
use crate::model::words::excerpt;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    #[serde(default)]
    services: Vec<NamedService>,
    #[serde(default)]
    calls: Vec<NamedCall>,
    /// A share of traffic to try keeping, and a backlog for it to drain.
    #[serde(default, deserialize_with = "quantity::kept")]
    pub keep: Option<f64>,
    #[serde(default, rename = "backlog", deserialize_with = "quantity::positive_time")]
    pub backlog_seconds: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedService {
    name: String,
    #[serde(default, deserialize_with = "quantity::positive_time")]
    service_time: Option<f64>,
    #[serde(default, deserialize_with = "quantity::count")]
    workers: Option<f64>,
    #[serde(default, deserialize_with = "quantity::not_negative")]
    rate: Option<f64>,
    #[serde(default, deserialize_with = "quantity::positive_time")]
    gap: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedCall {
    from: String,
    to: String,
    #[serde(default, deserialize_with = "quantity::not_negative")]
    rate: Option<f64>,
    #[serde(default, deserialize_with = "quantity::positive_time")]
    gap: Option<f64>,
}

fn either(rate: Option<f64>, gap_seconds: Option<f64>) -> Result<Option<f64>, &'static str> {
    if rate.and(gap_seconds).is_some() {
        Err("expected rate or gap, not both")
    } else {
        Ok(rate.or(gap_seconds.map(f64::recip)))
    }
}

impl Question {
    pub fn has_services(&self) -> bool {
        !self.services.is_empty()
    }

    pub fn graph(&self) -> Result<Graph, String> {
        let (mut graph, mut numbers, mut pairs) = (Graph::default(), HashMap::new(), HashMap::new());
        for (index, service) in self.services.iter().enumerate() {
            if numbers.insert(service.name.as_str(), index).is_some() {
                return Err(format!("services[{index}]: `{}` is named twice", excerpt(&service.name)));
            }
            graph.services.push(Service {
                name: service.name.clone(),
                seconds_per_request: service
                    .service_time
                    .zip(service.workers)
                    .map(|(seconds, workers)| seconds / workers),
                rate: either(service.rate, service.gap).map_err(|fault| format!("services[{index}]: {fault}"))?,
            });
        }
        for (index, call) in self.calls.iter().enumerate() {
            let at = |fault: &str| format!("calls[{index}]: {fault}");
            let number = |name: &str| {
                numbers.get(name).copied().ok_or_else(|| at(&format!("`{}` is not among the services", excerpt(name))))
            };
            let (from, to) = (number(&call.from)?, number(&call.to)?);
            let rate = either(call.rate, call.gap).map_err(at)?.ok_or_else(|| at("expected its rate, or its gap"))?;
            // Calls between the same two services are one stream.
            let place = *pairs.entry((from, to)).or_insert_with(|| {
                graph.calls.push(Call { from, to, rate: 0.0 });
                graph.calls.len() - 1
            });
            graph.calls[place].rate += rate;
        }
        Ok(graph)
    }
}
