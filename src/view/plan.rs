//! A plan in sentences, as a table for a terminal, and as JSON.

use serde_json::{Value, json};

use super::evidence::{self, Statement};
use super::table;
use crate::model::time::{SECOND, to_text};
use crate::model::words::{count, number, percent, printable, rate};
use crate::model::{Bottleneck, Evidence, Outlook, Prospect, Risk, Span, rounded};

/// The question that was asked, and its answers, worst first.
#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    pub span: Span,
    pub growth: f64,
    pub outlooks: &'a [Outlook],
}

impl Sheet<'_> {
    fn prospects(&self) -> impl Iterator<Item = &Prospect> {
        self.outlooks.iter().filter_map(|outlook| outlook.prospect.as_ref().ok())
    }

    pub fn short(&self) -> usize {
        self.prospects().filter(|prospect| prospect.falls_short()).count()
    }

    pub fn sized(&self) -> usize {
        self.prospects().count()
    }

    pub fn headline(&self) -> String {
        let (load, routes) = (times_the_peak(self.growth), count(self.sized(), "route"));
        match self.short() {
            _ if self.sized() == 0 => "No route has a known capacity".to_owned(),
            0 => format!("At {load}, none of {routes} falls short"),
            1 => format!("At {load}, 1 of {routes} falls short"),
            short => format!("At {load}, {short} of {routes} fall short"),
        }
    }

    /// What the answers rest on.
    pub fn notes(&self) -> Vec<String> {
        let [start, end] = [self.span.start, self.span.end].map(to_text);
        let unknown = self.outlooks.len() - self.sized();
        let untimed = self.prospects().filter(|prospect| prospect.client_timeout_seconds.is_none()).count();
        let notes = [
            Some(format!(
                "The peak is the busiest five minutes from {start} to {end}. Sizes and replicas are as at the end."
            )),
            (unknown > 0).then(|| format!("Not counted, as no capacity is known: {}.", count(unknown, "route"))),
            (untimed > 0).then(|| {
                format!("With no client_timeout, 20 usual latencies are assumed, for {}.", count(untimed, "route"))
            }),
        ];
        notes.into_iter().flatten().collect()
    }

    pub fn text(&self) -> String {
        let header = ["ROUTE", "GATEWAY", "BOTTLENECK", "PEAK", "CAPACITY", "AT MAX", "TAKES", "REPLICAS", "NEEDED"];
        let line = |outlook: &Outlook| {
            let (id, prospect) = (&outlook.profile.id, outlook.prospect.as_ref().ok());
            let gateway = if id.scope.is_empty() { id.gateway.clone() } else { format!("{}/{}", id.scope, id.gateway) };
            let cells = [
                Some(id.route.clone()),
                Some(gateway),
                prospect.map(bottleneck),
                outlook.load.peak().map(|(peak, _)| rate(peak)),
                prospect.map(|one| rate(one.capacity_now_rate)),
                prospect.map(|one| rate(one.capacity.value)),
                prospect.map(|one| times(one.most_growth)),
                prospect.and_then(replicas),
                prospect.and_then(|one| one.replicas_needed).map(|needed| needed.to_string()),
            ];
            cells.map(|cell| printable(cell.as_deref().unwrap_or("-")).into_owned()).to_vec()
        };
        let lines = [header.map(str::to_owned).to_vec()].into_iter().chain(self.outlooks.iter().map(line));
        let mut text = format!("{}.\n\n{}", self.headline(), table::render(3, lines));
        for (outlook, findings) in self.outlooks.iter().map(|outlook| (outlook, findings(outlook))) {
            if !findings.is_empty() {
                text += &format!("\n{}\n", outlook.profile.id);
                findings.iter().for_each(|one| text += &format!("  {}\n", printable(&one.sentence)));
            }
        }
        format!("{text}\n{}\n", self.notes().join("\n"))
    }

    pub fn json(&self, outlook: &Outlook) -> Value {
        let (profile, prospect, peak) = (&outlook.profile, outlook.prospect.as_ref().ok(), outlook.load.peak());
        let figure = |value: fn(&Prospect) -> f64| prospect.map(value).and_then(rounded);
        let whole = |value: fn(&Prospect) -> Option<f64>| prospect.and_then(value).map(|count| count.round() as u64);
        let bottleneck = prospect.and_then(|one| one.bottleneck.as_ref());
        let findings = findings(outlook).into_iter().map(|one| json!({"id": one.id, "sentence": one.sentence}));
        json!({
            "scope": profile.id.scope,
            "gateway": profile.id.gateway,
            "route": profile.id.route,
            "route_namespace": profile.namespace,
            "labels": profile.settings.labels,
            "workload": outlook.workload.as_deref(),
            "growth": self.growth,
            "falls_short": prospect.map(Prospect::falls_short),
            "peak_rate": peak.and_then(|(rate, _)| rounded(rate)),
            "peak_time": peak.map(|(_, time)| time / SECOND),
            "shared_peak_rate": outlook.shared_load.peak().and_then(|(rate, _)| rounded(rate)),
            "capacity_now_rate": figure(|one| one.capacity_now_rate),
            "capacity_rate": figure(|one| one.capacity.value),
            "capacity_provenance": prospect.map(|one| one.capacity.provenance),
            "capacity_interval": prospect.and_then(|one| one.capacity.interval).map(|ends| ends.map(rounded)),
            "bottleneck": bottleneck.map(|(kind, _)| kind),
            "bottleneck_name": bottleneck.map(|(_, name)| &**name).filter(|name| !name.is_empty()),
            "safe_utilization": figure(|one| one.safe_utilization),
            "most_growth": figure(|one| one.most_growth),
            "needed_rate": figure(|one| one.needed_rate),
            "replicas": whole(|one| one.replicas),
            "most_replicas": whole(|one| one.most_replicas),
            "replicas_needed": whole(|one| one.replicas_needed),
            "client_timeout_seconds": prospect.and_then(|one| one.client_timeout_seconds),
            "survives_replica_loss": prospect.and_then(|one| one.survives_replica_loss),
            "survives_cache_loss": prospect.and_then(|one| one.survives_cache_loss),
            "findings": findings.collect::<Vec<_>>(),
        })
    }
}

pub fn times(factor: f64) -> String {
    format!("{}×", number(factor).trim_end_matches(".0"))
}

fn times_the_peak(growth: f64) -> String {
    if growth == 1.0 { "the peak".to_owned() } else { format!("{} the peak", times(growth)) }
}

pub fn resource(kind: Bottleneck) -> &'static str {
    match kind {
        Bottleneck::Cpu => "CPU",
        Bottleneck::ConnectionPool => "connection pool",
        Bottleneck::Workers => "workers",
    }
}

pub fn bottleneck(prospect: &Prospect) -> String {
    match &prospect.bottleneck {
        Some((kind, name)) if name.is_empty() => resource(*kind).to_owned(),
        Some((kind, name)) => format!("{} ({name})", resource(*kind)),
        None => "its known size".to_owned(),
    }
}

pub fn replicas(prospect: &Prospect) -> Option<String> {
    let (now, most) = prospect.replicas.zip(prospect.most_replicas)?;
    Some(if most > now { format!("{now} of {most}") } else { now.to_string() })
}

/// What to set, and what else to know.
pub fn findings(outlook: &Outlook) -> Vec<Statement> {
    let doubts = outlook.doubts.iter().map(evidence::describe);
    let prospect = match &outlook.prospect {
        Ok(prospect) => prospect,
        Err(reason) => return doubts.chain([evidence::describe(&Evidence::NoCapacity(*reason))]).collect(),
    };
    let shared = outlook.shared_load.peak().filter(|_| outlook.is_shared() && !prospect.risks.is_empty());
    let shared = shared.map(|(peak, _)| {
        Statement::new(
            "shared",
            format!("It shares its capacity with other routes. Together they peak at {}.", rate(peak)),
        )
    });
    prospect.risks.iter().map(risk).chain(shared).chain(doubts).collect()
}

fn risk(risk: &Risk) -> Statement {
    let (id, sentence) = match *risk {
        Risk::TooFewReplicas { needed, most, is_autoscaled: true } => {
            ("autoscaler_maximum", format!("Raise its autoscaler's maximum from {most} replicas to {needed}."))
        }
        Risk::TooFewReplicas { needed, most, .. } => {
            ("too_few_replicas", format!("Raise its replicas from {most} to {needed}."))
        }
        Risk::SharedCeiling { ref name, size, needed_size } => (
            "shared_ceiling",
            format!(
                "More replicas will not enlarge the shared pool {name}. It has {size} connections, and needs \
                 {needed_size}, if the database can serve as many."
            ),
        ),
        Risk::TooSmall { needed_rate, needed_workers } => {
            let workers = needed_workers.map(|workers| format!(", or {workers} workers")).unwrap_or_default();
            ("too_small", format!("It needs a capacity of {}{workers}.", rate(needed_rate)))
        }
        Risk::LateAutoscaler { utilization_at_target, edge, safe_share } => (
            "autoscaler_target",
            format!(
                "Its autoscaler adds a replica at a utilization of {}, and the edge is at {}. Lower its CPU target to \
                 {} of what it is.",
                percent(utilization_at_target),
                percent(edge),
                percent(safe_share)
            ),
        ),
        Risk::Fragile(fragility) => {
            let Statement { id, sentence, .. } = evidence::describe(&Evidence::Fragile(fragility));
            (id, sentence.replacen("At this load", "At today's peak", 1))
        }
    };
    Statement::new(id, sentence)
}
