//! Goodput against offered load.
//!
//! A route that is well stays on the diagonal. A storm leaves it by one path and comes back by another, and that loop
//! is the hysteresis: the way back needs less load than the way out did.

use maud::{Markup, html};

use super::badge;
use super::course::Course;
use super::frame::time_of_day;
use crate::model::words::{number, rate};
use crate::model::{Figure, State};
use crate::view::axis::Axis;
use crate::view::trail::Point;

/// The plot's edges within a drawing of 380 by 290.
const LEFT: f64 = 50.0;
const RIGHT: f64 = 366.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 246.0;
/// A shorter move has no room for an arrow.
const ARROW_FROM_LENGTH: f64 = 26.0;

/// A point with its offered load and goodput.
type Visit<'a> = (&'a Point, f64, f64);

/// `end` is what to call the course's end.
pub fn render(course: &Course<'_>, end: &str) -> Markup {
    let visit = |point| Some((point, Point::value(point, Figure::ArrivalRate)?, point.value(Figure::GoodputRate)?));
    let visits: Vec<Visit<'_>> = course.points.iter().filter_map(visit).collect();
    let Some(&(last, ..)) = visits.last() else {
        return html! { p .quiet { "Goodput has not been seen, so there is nothing to draw." } };
    };
    let capacity = last.value(Figure::CapacityRate);
    let across = Axis::holding(visits.iter().map(|visit| visit.1).chain(capacity));
    let up = Axis::holding(visits.iter().map(|visit| visit.2).chain(capacity));
    let tenths = |place: f64| (10.0 * place).round() / 10.0;
    let x = |offered| tenths(LEFT + (RIGHT - LEFT) * across.share(offered));
    let y = |goodput| tenths(BOTTOM - (BOTTOM - TOP) * up.share(goodput));
    let place = |&(_, offered, goodput): &Visit<'_>| (x(offered), y(goodput));
    let ideal_end = capacity.unwrap_or(across.top().min(up.top()));
    let moves = visits.iter().zip(visits.iter().skip(1)).filter(|(from, to)| course.are_adjacent(from.0, to.0));
    html! {
        svg .goodput-plot viewBox="0 0 380 290" role="img" aria-label="Goodput against offered load" {
            @for tick in up.ticks() {
                line .grid x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                text .y-tick x=(LEFT - 10.0) y=(y(tick)) { (number(tick)) }
            }
            @for tick in across.ticks() { text .x-tick x=(x(tick)) y=(BOTTOM + 19.0) { (number(tick)) } }
            text .x-tick x=(LEFT.midpoint(RIGHT)) y="286" { "offered, per second" }
            text .x-tick transform={ "translate(10 " (TOP.midpoint(BOTTOM)) ") rotate(-90)" } { "goodput, per second" }
            path .line .limit d={
                "M" (LEFT) " " (BOTTOM) "L" (x(ideal_end)) " " (y(ideal_end)) @if capacity.is_some() { "H" (RIGHT) }
            } {}
            @if let Some(capacity) = capacity { text .aside x=(RIGHT) y=(y(capacity) - 5.0) { "capacity " (rate(capacity)) } }
            @for (from, to) in moves { (arrow(place(from), place(to))) }
            @for visit in &visits {
                @let ((x, y), &(point, offered, goodput)) = (place(visit), visit);
                path class={ "visit " (point.state.name()) } d=(badge::shape(point.state))
                    transform={ "translate(" (x) " " (y) ") scale(.72)" } {
                    title { (time_of_day(point.time)) ": " (rate(goodput)) " of " (rate(offered)) }
                }
                @if point.time == last.time {
                    circle .latest cx=(x) cy=(y) r="9" {}
                    text .latest x=(x) y=(y - 14.0) { @if point.time == course.span.end { (end) } @else { "last seen" } }
                }
            }
        }
        p .legend {
            @for state in State::ALL.into_iter().filter(|&state| visits.iter().any(|visit| visit.0.state == state)) {
                span .key { (badge::icon(state)) (badge::label(state)) }
            }
        }
    }
}

fn arrow((x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> Markup {
    let (right, down) = (x2 - x1, y2 - y1);
    let middle = format!(
        "translate({:.1} {:.1}) rotate({:.0})",
        x1.midpoint(x2),
        y1.midpoint(y2),
        down.atan2(right).to_degrees()
    );
    html! {
        line .move x1=(x1) y1=(y1) x2=(x2) y2=(y2) {}
        @if right.hypot(down) >= ARROW_FROM_LENGTH { path .move d="M-3-3.5l5 3.5-5 3.5" transform=(middle) {} }
    }
}
