//! The list of routes by how full they are.

use maud::{Markup, html};

use super::{badge, figures, table};
use crate::model::words::{percent, rate};
use crate::model::{Evidence, Figure, Row};
use crate::view::{evidence, link_to_route, plan};

pub fn table(rows: &[&Row]) -> Markup {
    let lines = html! {
        @for row in rows {
            @let link = link_to_route(&row.profile.id);
            tr class=(row.state.name()) data-key=(link) {
                td .state { (badge::badge(row.state)) }
                (table::name(&row.profile.id, &link, html! {
                    @if let Some(backend) = backend(row) { small { (backend) } }
                    @for fact in row.evidence.iter().filter(is_about_size) { small { (evidence::sentence(fact)) } }
                }))
                td .trend {
                    @if let Some(utilization) = row.figures.value(Figure::Utilization) {
                        svg .gauge aria-hidden="true" {
                            rect width="100%" height="100%" {}
                            rect .bar width=(format!("{:.1}%", 100.0 * utilization.min(1.0))) height="100%" {}
                        }
                    }
                }
                td .number data-name="capacity" { (figures::value(row, Figure::CapacityRate, rate)) }
                td .number data-name="room to grow" { (figures::value(row, Figure::Headroom, percent)) }
                td .number data-name="utilization" { (figures::value(row, Figure::Utilization, percent)) }
            }
        }
    };
    table::frame(&["State", "Route", "Load against capacity"], &["Capacity", "Room to grow", "Utilization"], lines)
}

fn is_about_size(evidence: &&Evidence) -> bool {
    matches!(evidence, Evidence::Fragile(_) | Evidence::NoCapacity(_))
}

/// The workload behind the route, its replicas and its bottleneck.
pub fn backend(row: &Row) -> Option<String> {
    let backend = row.backend.as_ref()?;
    let replicas = backend.replicas.map(|replicas| {
        let wanted = replicas.wanted.filter(|&wanted| wanted != replicas.ready).map(|wanted| format!(" of {wanted}"));
        let most = replicas.autoscaler.map(|autoscaler| format!(", up to {}", autoscaler.most_replicas));
        format!(". Replicas ready: {}{}{}", replicas.ready, wanted.unwrap_or_default(), most.unwrap_or_default())
    });
    let bound = backend.bottleneck.map(|kind| format!(". Bottleneck: {}", plan::resource(kind)));
    Some(format!("Served by {}{}{}.", backend.workload, replicas.unwrap_or_default(), bound.unwrap_or_default()))
}
