//! The report of `plan`: each route's load against its capacity, in one file that needs no script.

use maud::{Markup, html};

use super::badge;
use super::frame::{document, logo};
use crate::model::time::to_text;
use crate::model::words::rate;
use crate::model::{Outlook, State};
use crate::view::axis::Axis;
use crate::view::plan::{self, Sheet};

/// In a chart. Each stands for the busiest of its stretches.
const MOST_POINTS: usize = 240;

/// `caveats` say what was left out of the data.
pub fn report(sheet: Sheet<'_>, caveats: &[String]) -> String {
    let body = html! {
        header .top { span .brand { (logo()) "separatrix" } span { "Capacity plan" } }
        main {
            h1 { (sheet.headline()) }
            @for caveat in caveats { p .notice { strong { "Mind: " } (caveat) } }
            p .quiet .caption { (sheet.notes().join(" ")) }
            @for outlook in sheet.outlooks { (card(outlook, sheet.growth)) }
        }
    };
    document(&sheet.headline(), body)
}

fn card(outlook: &Outlook, growth: f64) -> Markup {
    let (id, prospect) = (&outlook.profile.id, outlook.prospect.as_ref().ok());
    let (tone, verdict) = match prospect {
        Some(prospect) if prospect.falls_short() => (State::Degraded, "Falls short"),
        Some(_) => (State::Healthy, "Has room"),
        None => (State::Unknown, "Capacity unknown"),
    };
    let figures = [
        ("Peak", outlook.load.peak().map(|(peak, _)| rate(peak))),
        ("Capacity now", prospect.map(|one| rate(one.capacity_now_rate))),
        ("At the most replicas", prospect.map(|one| rate(one.capacity.value))),
        ("Growth that it takes", prospect.map(|one| plan::times(one.most_growth))),
        ("Bottleneck", prospect.map(plan::bottleneck)),
        ("Replicas", prospect.and_then(plan::replicas)),
        ("Replicas needed", prospect.and_then(|one| one.replicas_needed).map(|needed| needed.to_string())),
    ];
    html! {
        section .card .outlook {
            h2 { bdi { (id.route) } span .quiet { "on " (badge::gateway_name(&id.scope, &id.gateway)) } }
            p class={ "badge " (tone.name()) } { (badge::icon(tone)) (verdict) }
            ul { @for finding in plan::findings(outlook) { li title=(finding.id) { (finding.sentence) } } }
            dl .figures {
                @for (name, value) in figures { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } }
            }
            (chart(outlook, growth))
        }
    }
}

fn chart(outlook: &Outlook, growth: f64) -> Markup {
    let (curve, capacity) = (&outlook.shared_load, outlook.prospect.as_ref().ok().map(|one| one.capacity.value));
    let busiest = |stretch: &[f32]| f64::from(stretch.iter().copied().fold(f32::NAN, f32::max));
    let load: Vec<f64> = curve.rates.chunks(curve.rates.len().div_ceil(MOST_POINTS).max(1)).map(busiest).collect();
    let grown = (growth != 1.0).then(|| load.iter().map(|rate| rate * growth).collect());
    let lines = [
        (if outlook.is_shared() { "shared load" } else { "load" }.to_owned(), "filled", Some(load)),
        (format!("at {}", plan::times(growth)), "offered", grown),
        ("capacity at the most replicas".to_owned(), "limit", capacity.map(|rate| vec![rate; 2])),
    ];
    let lines: Vec<_> = lines.into_iter().filter_map(|(name, class, rates)| Some((name, class, rates?))).collect();
    let axis = Axis::holding(lines.iter().flat_map(|(.., rates)| rates.iter().copied()));
    let times = [(curve.start, "start"), (curve.start + curve.spacing * curve.rates.len() as i64, "end")];
    html! {
        figure .chart {
            figcaption {
                @for (name, class, _) in &lines {
                    span .key { svg aria-hidden="true" { path class={ "line " (class) } d="M0 5h20" {} } (name) }
                }
            }
            svg .plot role="img" aria-label="Load against capacity" {
                @for tick in axis.ticks() {
                    @let y = format!("{:.2}%", 100.0 - 100.0 * axis.share(tick));
                    line .grid x2="100%" y1=(y) y2=(y) {}
                    text .y-tick x="-8" y=(y) { @if tick == 0.0 { "0" } @else { (rate(tick)) } }
                }
                @for ((time, anchor), x) in times.into_iter().zip(["0", "100%"]) {
                    text x=(x) y="100%" dy="17" text-anchor=(anchor) { (to_text(time)) }
                }
                svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                    @for (_, class, rates) in &lines { path class={ "line " (class) } d=(path(rates, axis)) {} }
                }
            }
        }
    }
}

/// With a gap where there is no data.
fn path(rates: &[f64], axis: Axis) -> String {
    let point = |(place, &rate): (usize, &f64)| {
        let goes_on = place > 0 && rates[place - 1].is_finite();
        let (x, y) = (100.0 * place as f64 / (rates.len() - 1).max(1) as f64, 100.0 - 100.0 * axis.share(rate));
        format!("{}{x:.1} {y:.1}", if goes_on { 'L' } else { 'M' })
    };
    rates.iter().enumerate().filter(|(_, rate)| rate.is_finite()).map(point).collect()
}
