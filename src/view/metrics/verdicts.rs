//! The metrics that change only with the snapshot.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use serde::Deserialize;

use super::encode::{Labels, gauge, write};
use crate::model::time::seconds;
use crate::model::{
    Alarm, AlarmStanding, AlertKind, Check, Evidence, Figure, GatewayVerdict, Lesson, Mechanism, RouteProfile, Row,
    Shard, Snapshot, State, rounded,
};
use crate::theory::cycles::Answer;
use crate::theory::cycles::mesh::{Mesh, meshes};

/// Of the routes that have any.
pub type Alarms = Vec<(Arc<RouteProfile>, Box<[Alarm]>)>;

/// Which figures get a series. States, lessons and what alerts are about always do.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as {figures: [utilization]}")]
pub struct Export {
    figures: Option<Vec<FigureName>>,
    /// Routes that are healthy or unknown get none.
    only_troubled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct FigureName(Figure);

impl TryFrom<String> for FigureName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let figure = Figure::ALL.iter().find(|figure| figure.name() == name.trim_start_matches("separatrix_route_"));
        let names = || Figure::ALL.iter().map(|figure| figure.name()).collect::<Vec<_>>().join(", ");
        figure
            .map(|&figure| Self(figure))
            .ok_or_else(|| format!("no figure is called {name:?}; expected one of {}", names()))
    }
}

pub fn write_verdicts(
    out: &mut impl fmt::Write,
    snapshot: Arc<Snapshot>,
    alarms: Arc<Alarms>,
    export: Export,
    shard: Shard,
) -> fmt::Result {
    write(out, Page { snapshot, alarms, export, shard: shard.label() })
}

#[derive(Debug)]
struct Page {
    snapshot: Arc<Snapshot>,
    alarms: Arc<Alarms>,
    export: Export,
    shard: Option<String>,
}

impl Collector for Page {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        self.encode_routes(&mut encoder)?;
        self.encode_diagnoses(&mut encoder)?;
        self.encode_alarms(&mut encoder)?;
        self.encode_lessons(&mut encoder)?;
        self.encode_gateways(&mut encoder)?;
        self.encode_meshes(&mut encoder)
    }
}

impl Page {
    fn encode_routes(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let rows = || self.snapshot.rows.iter();
        let states = rows().flat_map(|row| {
            per_state(route_labels(&row.profile), State::ALL.map(|state| f64::from(state == row.state)))
        });
        gauge(encoder, "route_state", "1 for the route's present state, 0 for the others", states)?;
        let since = rows().map(|row| (route_labels(&row.profile), seconds(row.state_since)));
        gauge(encoder, "route_state_since_timestamp_seconds", "When the route entered its present state", since)?;
        let stale = rows().filter(|row| row.stale).map(|row| (route_labels(&row.profile), 1.0));
        gauge(encoder, "route_stale", "1 while the state is unknown for want of fresh data", stale)?;
        let triggers = rows().filter_map(|row| Some(marked(row, &[("trigger", row.trigger?.name())])));
        gauge(encoder, "route_trigger", "While failing, 1 for whether the outside cause goes on", triggers)?;
        let levers =
            rows().filter_map(|row| Some(marked(row, &[("lever", row.advice.as_ref()?.levers.first()?.id())])));
        gauge(encoder, "route_lever", "While failing, 1 for the lever that fits the evidence best", levers)?;
        let Export { figures, only_troubled } = &self.export;
        let shown = || rows().filter(|row| !only_troubled || row.state < State::Healthy);
        let is_exported = |&&figure: &&Figure| figures.as_ref().is_none_or(|names| names.contains(&FigureName(figure)));
        let bottlenecks = shown()
            .filter(|_| is_exported(&&Figure::CapacityRate))
            .filter_map(|row| Some(marked(row, &[("bottleneck", row.backend.as_ref()?.bottleneck?.name())])));
        gauge(encoder, "route_bottleneck", "1 for the resource that sets the capacity", bottlenecks)?;
        Figure::ALL.iter().filter(is_exported).try_for_each(|&figure| {
            let known =
                shown().filter_map(|row| row.figures.value(figure).map(|value| (route_labels(&row.profile), value)));
            gauge(encoder, &format!("route_{}", figure.name()), figure.help(), known)
        })
    }

    fn encode_diagnoses(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let failing = || self.snapshot.rows.iter().filter_map(|row| Some((row, row.diagnosis.as_deref()?)));
        let mechanisms = failing().map(|(row, found)| {
            let labels = [
                ("mechanism", found.mechanism.name()),
                ("certainty", found.certainty.name()),
                ("alongside", found.alongside.map_or("", Mechanism::name)),
                ("next_check", found.check.map_or("", Check::id)),
            ];
            marked(row, &labels)
        });
        gauge(encoder, "route_mechanism", "While failing, 1 for the best explanation", mechanisms)?;
        let alternatives = failing().flat_map(|(row, found)| {
            let ranked = found.alternatives.iter().zip(1..);
            ranked.map(move |(other, rank)| (marked(row, &[("mechanism", other.name())]).0, f64::from(rank)))
        });
        gauge(
            encoder,
            "route_alternative",
            "The rank of each other explanation, from 1 for the likeliest",
            alternatives,
        )?;
        let victims = failing().filter_map(|(row, found)| {
            let culprit = &found.held_by.as_ref()?.id;
            Some(marked(row, &[("held_by", &culprit.route), ("held_by_gateway", &culprit.gateway)]))
        });
        gauge(encoder, "route_held_by", "1 for the route whose failure starves this one", victims)
    }

    /// Routes that are well have none of these, which keeps the rules cheap. One without a verdict has no say.
    fn encode_alarms(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let judged = |id| self.snapshot.row(id).filter(|row| row.state != State::Unknown);
        let routes = || self.alarms.iter().filter_map(|(route, alarms)| Some((judged(&route.id)?, alarms)));
        let all = || routes().flat_map(|(row, alarms)| alarms.iter().map(move |alarm| (row, alarm)));
        let alerts = all().filter_map(|(row, alarm)| {
            let value = match alarm.standing {
                AlarmStanding::Tolerated => 0.0,
                AlarmStanding::Firing => 1.0,
                AlarmStanding::Confirmed => 2.0,
                AlarmStanding::AtRisk(_) => return None,
            };
            Some((marked(row, &[("alert", alarm.kind.name()), ("severity", &alarm.severity)]).0, value))
        });
        gauge(
            encoder,
            "route_alert",
            "1 while it fires, 2 for a confirmed loop, 0 if it may go on but not start",
            alerts,
        )?;
        let risks = all().filter_map(|(row, alarm)| match alarm.standing {
            AlarmStanding::AtRisk(hazard) => {
                Some(marked(row, &[("risk", hazard.name()), ("severity", &alarm.severity)]))
            }
            _ => None,
        });
        gauge(encoder, "route_standing_risk", "1 for each mishap that it has long been unable to survive", risks)?;
        let exempt = self.snapshot.rows.iter().filter(|row| !row.profile.settings.raises(AlertKind::StandingRisk));
        gauge(encoder, "route_standing_risk_off", "1 if that alert is turned off", exempt.map(|row| marked(row, &[])))
    }

    fn encode_lessons(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let found = |lesson| {
            self.snapshot
                .rows
                .iter()
                .filter_map(move |row| row.learned[lesson].map(|finding| (route_labels(&row.profile), finding)))
        };
        for lesson in Lesson::ALL {
            gauge(
                encoder,
                lesson.metric(),
                lesson.help(),
                found(lesson).map(|(labels, finding)| (labels, finding.value)),
            )?;
        }
        let times = Lesson::ALL.into_iter().flat_map(|lesson| {
            found(lesson).map(move |(labels, finding)| {
                ([labels, vec![(Lesson::TIME_LABEL, lesson.name())]].concat(), seconds(finding.time))
            })
        });
        gauge(encoder, Lesson::TIME_METRIC, "When each of the learned values was last seen", times)
    }

    fn encode_gateways(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let gateways = self.snapshot.gateways();
        let states = gateways
            .iter()
            .flat_map(|one| per_state(self.gateway_labels(one), State::ALL.map(|state| f64::from(state == one.state))));
        gauge(encoder, "gateway_state", "1 for the state of the gateway's worst route, 0 for the others", states)?;
        let counts =
            gateways.iter().flat_map(|one| per_state(self.gateway_labels(one), one.routes.map(|count| count as f64)));
        gauge(encoder, "gateway_routes", "The gateway's routes in each state", counts)
    }

    /// A shard speaks only for its own share of a gateway.
    fn gateway_labels<'a>(&'a self, verdict: &GatewayVerdict<'a>) -> Labels<'a> {
        let shard = self.shard.as_deref().unwrap_or_default();
        let labels = [("gateway", verdict.gateway), ("scope", verdict.scope), ("shard", shard)];
        labels.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    fn encode_meshes(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let is_deepest = |row: &&Row| row.evidence.iter().any(|one| matches!(one, Evidence::DeepestFailure { .. }));
        let deepest = self.snapshot.rows.iter().filter(is_deepest).map(|row| (route_labels(&row.profile), 1.0));
        gauge(encoder, "route_deepest_failure", "1 while the route ends a chain of failing calls in a mesh", deepest)?;
        let meshes = meshes(&self.snapshot.rows);
        let unknown = meshes.iter().map(|mesh| (mesh_labels(mesh), mesh.graph.unknown_services().len() as f64));
        gauge(
            encoder,
            "mesh_unknown_services",
            "Services that no loop is judged through, as their capacity is unknown",
            unknown,
        )?;
        let answers: Vec<_> =
            meshes.iter().filter_map(|mesh| Some((mesh_labels(mesh), mesh.graph.answer()?))).collect();
        let of = |value: fn(&Answer) -> f64| {
            answers.iter().filter_map(move |(labels, answer)| Some((labels.clone(), rounded(value(answer))?)))
        };
        gauge(
            encoder,
            "mesh_eigenvalue_seconds",
            "Backlog that the dominant loop gains at each event",
            of(|answer| answer.eigenvalue_seconds),
        )?;
        gauge(
            encoder,
            "mesh_critical_ratio",
            "Share of present traffic above which some loop's backlog grows",
            of(|answer| answer.p_crit),
        )?;
        let members = answers.iter().flat_map(|(labels, answer)| {
            let loops = [
                ("dominant", Some(&answer.dominant_loop)),
                ("critical", Some(&answer.critical_loop)),
                ("between_services", answer.critical_loop_between_services.as_ref()),
            ];
            let services = loops.into_iter().flat_map(|(kind, found)| {
                found.into_iter().flat_map(|found| &found.services).map(move |service| (kind, service))
            });
            services.map(move |(kind, service)| {
                ([labels.as_slice(), &[("loop", kind), ("service", service)]].concat(), 1.0)
            })
        });
        gauge(encoder, "mesh_loop_member", "1 for each service on the loop", members)
    }
}

/// A sample of 1 that says what it has to say in labels. They replace any of the user's that have the same name.
fn marked<'a>(row: &'a Row, more: &[(&'a str, &'a str)]) -> (Labels<'a>, f64) {
    let mut labels = route_labels(&row.profile);
    labels.retain(|(name, _)| more.iter().all(|(own, _)| own != name));
    labels.extend(more.iter().filter(|(_, value)| !value.is_empty()));
    (labels, 1.0)
}

fn per_state(labels: Labels<'_>, values: [f64; State::ALL.len()]) -> impl Iterator<Item = (Labels<'_>, f64)> {
    State::ALL
        .into_iter()
        .zip(values)
        .map(move |(state, value)| ([labels.as_slice(), &[("state", state.name())]].concat(), value))
}

fn mesh_labels<'a>(mesh: &Mesh<'a>) -> Labels<'a> {
    [("scope", mesh.scope)].into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

pub fn route_labels(RouteProfile { id, namespace, settings, .. }: &RouteProfile) -> Labels<'_> {
    let own = [
        ("gateway", id.gateway.as_str()),
        ("route", &id.route),
        ("scope", &id.scope),
        ("route_namespace", namespace.as_deref().unwrap_or_default()),
        ("pool", settings.pool.as_deref().unwrap_or_default()),
    ];
    let added = settings.labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    own.into_iter().chain(added).filter(|(_, value)| !value.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{row, with_everything};

    /// The samples besides those of its state.
    fn samples(row: Row, export: Export) -> Vec<String> {
        let mut page = String::new();
        write_verdicts(
            &mut page,
            Arc::new(Snapshot { time: 0, rows: vec![row] }),
            Arc::default(),
            export,
            Shard::default(),
        )
        .unwrap();
        let lines = page.lines().filter_map(|line| line.strip_prefix("separatrix_route_"));
        let lines = lines.filter(|line| !line.starts_with("state"));
        lines.map(|line| line.replace(r#"gateway="edge",route="cart","#, "")).collect()
    }

    #[test]
    fn a_diagnosis_is_exported_only_while_failing_and_a_bottleneck_with_the_capacity() {
        let expected = [
            r#"bottleneck{bottleneck="connection_pool"} 1"#,
            r#"mechanism{mechanism="client_retries",certainty="suspected",alongside="slow_backend",next_check="cut_and_refill"} 1"#,
            r#"alternative{mechanism="contention"} 1"#,
            r#"alternative{mechanism="overload"} 2"#,
            r#"held_by{held_by="culprit",held_by_gateway="edge"} 1"#,
        ];
        let failing = with_everything("cart");
        let healthy = Row { backend: failing.backend.clone(), ..row("cart", State::Healthy, 0) };
        assert_eq!(samples(failing.clone(), Export::default()), expected);
        assert_eq!(samples(failing, Export { figures: Some(Vec::new()), only_troubled: true }), expected[1..]);
        assert_eq!(samples(healthy.clone(), Export::default()), expected[..1]);
        assert!(samples(healthy, Export { figures: None, only_troubled: true }).is_empty());
    }

    #[test]
    fn the_manual_lists_every_figure_and_lesson() {
        let manual = include_str!("../../../docs/metrics.md");
        for name in Figure::ALL.iter().map(|figure| figure.name()).chain(Lesson::metrics()) {
            assert!(manual.contains(&format!("`{name}")), "{name}");
        }
    }
}
