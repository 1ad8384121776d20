//! Families of gauges as text.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub type Labels<'a> = Vec<(&'a str, &'a str)>;

pub fn write(out: &mut impl fmt::Write, part: impl Collector) -> fmt::Result {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(part));
    prometheus_text::encode(out, &registry)
}

/// A family with no samples is left out.
pub fn gauge<'a>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (Labels<'a>, f64)>,
) -> fmt::Result {
    let (name, mut samples) =
        (format!("separatrix_{}", name.trim_start_matches("separatrix_")), samples.into_iter().peekable());
    if samples.peek().is_none() {
        return Ok(());
    }
    let mut family = encoder.encode_descriptor(&name, help, None, MetricType::Gauge)?;
    samples.try_for_each(|(labels, value)| match labels.is_empty() {
        true => encode_value(&mut family, value),
        false => encode_value(&mut family.encode_family(&labels)?, value),
    })
}

/// Whole numbers are written as such.
fn encode_value(encoder: &mut prometheus_client::encoding::MetricEncoder<'_>, value: f64) -> fmt::Result {
    if value == (value as i64) as f64 { encoder.encode_gauge(&(value as i64)) } else { encoder.encode_gauge(&value) }
}
