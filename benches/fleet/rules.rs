//! Recording rules for the nearest same figures, as someone who knows PromQL would write them.
//!
//! Each raw series is read as few times as it can be, and later rules build on what earlier ones have recorded.

use serde_json::json;

use crate::model::{Fleet, LATENCY, SCRAPE_MILLIS};
use crate::support::remote_write::RemoteWriter;

const BY: &str = "controller_class, namespace, service";
/// The name under which each of [`expressions`] is recorded.
pub const NAMES: [&str; 9] = [
    "route:rate",
    "route:errors",
    "route:latency:mean",
    "route:latency:p99",
    "route:irate",
    "route:latency",
    "route:dispersion",
    "route:latency:product",
    "route:latency:autocorrelation",
];

/// Dispersion and the latency's swings need values of single scrapes, which `irate` gives.
fn expressions() -> [String; 9] {
    let sum = |inner: String| format!("sum by ({BY}) ({inner})");
    [
        sum(format!("rate({LATENCY}_count[5m])")),
        sum(format!(r#"rate({LATENCY}_count{{status=~"5.."}}[5m])"#)) + " / route:rate",
        sum(format!("rate({LATENCY}_sum[5m])")) + " / route:rate",
        format!("histogram_quantile(0.99, sum by ({BY}, le) (rate({LATENCY}_bucket[5m])))"),
        sum(format!("irate({LATENCY}_count[1m])")),
        sum(format!("irate({LATENCY}_sum[1m])")) + " / route:irate",
        "15 * stdvar_over_time(route:irate[15m]) / avg_over_time(route:irate[15m])".to_owned(),
        "route:latency * route:latency offset 15s".to_owned(),
        "(avg_over_time(route:latency:product[15m]) - avg_over_time(route:latency[15m]) ^ 2) \
         / stdvar_over_time(route:latency[15m])"
            .to_owned(),
    ]
}

pub fn file() -> String {
    let rules = NAMES.into_iter().zip(expressions()).map(|(record, expr)| json!({"record": record, "expr": expr}));
    json!({"groups": [{"name": "routes", "rules": rules.collect::<Vec<_>>()}]}).to_string()
}

/// Writes what the rules would have recorded so far, since some look back.
pub fn record(fleet: Fleet, start: i64, end: i64, writer: &mut RemoteWriter) {
    let times = (start..end).step_by(SCRAPE_MILLIS as usize);
    let samples: Vec<_> = times.map(|time| (time, 1.0 + (time % 7) as f64 / 7.0)).collect();
    for route in 0..fleet.routes {
        let mut labels = crate::model::route_labels(route, "", crate::model::Part::Count);
        labels.retain(|(name, _)| BY.contains(name));
        NAMES.iter().for_each(|name| writer.add(name, &labels, &samples));
    }
}
