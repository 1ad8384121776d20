//! `separatrix model cycles`

use super::figure::{Figure, Kind};
use super::numbers::{fine_percent, precise};
use super::sheet::Sheet;
use crate::model::words::{count, duration, excerpt, percent};
use crate::theory::cycles::{Answer, Cut, Graph, Loop};

/// Of a longer list, the JSON has the rest.
const MOST_NAMES: usize = 12;
/// 1, but for rounding.
const AT_THE_EDGE: f64 = 1.0 + 1e-9;

fn names(all: &[String], separator: &str) -> String {
    let shown = all.iter().take(MOST_NAMES).map(|name| excerpt(name));
    shown
        .chain((all.len() > MOST_NAMES).then(|| format!("{} more", all.len() - MOST_NAMES)))
        .collect::<Vec<_>>()
        .join(separator)
}

fn title(found: &Loop) -> String {
    match &found.services[..] {
        [alone] => format!("{} alone", excerpt(alone)),
        services => format!("{} → {}", names(services, " → "), names(&services[..services.len().min(1)], "")),
    }
}

fn signed(seconds: f64) -> String {
    format!("{}{}", if seconds < 0.0 { "-" } else { "+" }, duration(seconds.abs()))
}

pub fn unknown(services: &[String]) -> String {
    format!(
        "No loop is judged through {} whose workers or service time are unknown: {}.",
        count(services.len(), "service"),
        names(services, ", ")
    )
}

pub fn sheet(graph: &Graph, answer: &Answer, cut: Option<&Cut>) -> Sheet {
    let (mut sheet, culprit) = (Sheet::default(), title(&answer.critical_loop));
    let among = if answer.unknown_services.is_empty() { "" } else { " that can be judged" };
    sheet.say(match answer.p_crit {
        ..1.0 => format!("Backlog grows at {culprit}. Keep less than {} of the traffic.", fine_percent(answer.p_crit)),
        ..AT_THE_EDGE => format!("No backlog drains at {culprit}, which is exactly at its capacity."),
        room => format!(
            "Every loop{among} drains. With {} more traffic, backlog would grow at {culprit}.",
            percent(room - 1.0)
        ),
    });
    if !answer.unknown_services.is_empty() {
        sheet.say(unknown(&answer.unknown_services));
    }
    let understated = graph.understated();
    if !understated.is_empty() {
        sheet.say(format!(
            "Mind: the calls into these add up to more than their own rate, which is used: {}.",
            names(&understated, ", ")
        ));
    }
    let loops = [
        ("Dominant, which sets the eigenvalue", Some(&answer.dominant_loop)),
        ("Critical, which sets p_crit", Some(&answer.critical_loop)),
        ("Tightest between services", answer.critical_loop_between_services.as_ref()),
    ];
    let line = |(name, found): (&str, Option<&Loop>)| {
        Some([name.to_owned(), title(found?), signed(found?.mean_weight_seconds), fine_percent(found?.critical_share)])
    };
    sheet.table(2, ["LOOP", "THROUGH", "BACKLOG PER EVENT", "MAY KEEP"], loops.into_iter().filter_map(line));
    if let Some(cut) = cut {
        let drained =
            cut.events_to_drain.map(|events| format!(", so that backlog drains in {} events", precise(events)));
        sheet.say(format!(
            "Keeping {}, the eigenvalue is {}{}.",
            fine_percent(cut.keep),
            signed(cut.eigenvalue_seconds),
            drained.unwrap_or_default()
        ));
    }
    let busy = graph
        .services
        .iter()
        .zip(graph.loads())
        .filter_map(|(service, load)| Some((excerpt(&service.name), load * service.seconds_per_request?)));
    let mut bars: Vec<(String, f64)> = busy.collect();
    bars.sort_by(|one, other| other.1.total_cmp(&one.1));
    bars.truncate(MOST_NAMES);
    sheet.draw(Figure { title: "Utilization of the busiest services".to_owned(), kind: Kind::Bars(bars, percent) });
    sheet
}
