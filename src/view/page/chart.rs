//! Charts over time. Lines stretch with the page, and text is placed by percent so that it does not.

use maud::{Markup, html};

use super::badge;
use super::course::Course;
use super::frame::time_of_day;
use crate::model::time::MINUTE;
use crate::model::words::{duration, percent, rate};
use crate::model::{Figure, Millis, State};
use crate::view::axis::Axis;
use crate::view::trail::{Point, STANDING_WAIT};

/// Points of a report that can be pointed at, and points in a sparkline. More would only make the page heavier.
const MOST_PROBES: usize = 80;
const SPARKLINE_POINTS: usize = 60;

/// A figure, its name, and the class that gives it a stroke of its own.
type Line = (Figure, &'static str, &'static str);

struct Chart {
    title: &'static str,
    lines: &'static [Line],
    show: fn(f64) -> String,
    /// Said in place of a chart with nothing in it.
    if_empty: &'static str,
}

const OFFERED: Line = (Figure::ArrivalRate, "offered", "offered");
const GOODPUT: Line = (Figure::GoodputRate, "goodput", "filled");

const LOAD: Chart = Chart {
    title: "Load",
    lines: &[GOODPUT, OFFERED, (Figure::CapacityRate, "capacity", "limit")],
    show: rate,
    if_empty: "No traffic has been measured.",
};
const LATENCY: Chart = Chart {
    title: "Mean latency",
    lines: &[(Figure::Latency, "latency", "filled"), (STANDING_WAIT, "wait in the jam", "offered")],
    show: duration,
    if_empty: "The gateway has timed no request.",
};
const UTILIZATION: Chart = Chart {
    title: "Utilization",
    lines: &[(Figure::Utilization, "utilization", "filled")],
    show: percent,
    if_empty: "Unknown until a CPU limit or a pool is seen, a size is set, or the route shows its capacity.",
};

/// How a chart gives the values of one step.
#[derive(Clone, Copy, PartialEq)]
pub enum Readout {
    /// Under the pointer, with no script.
    Probes,
    /// On a slider that all charts share, which the script ties to the pointer.
    Scrubber,
}

/// Every chart of one route.
pub fn all(course: &Course<'_>, readout: Readout) -> Markup {
    html! {
        @if readout == Readout::Scrubber { (scrubber(course)) }
        (states(course))
        (LOAD.render(course, readout))
        div .pair { (LATENCY.render(course, readout)) (UTILIZATION.render(course, readout)) }
    }
}

fn scrubber(course: &Course<'_>) -> Markup {
    let in_words = |point: &Point| {
        let lines = [LOAD, LATENCY, UTILIZATION]
            .into_iter()
            .flat_map(|chart| chart.lines.iter().map(move |line| (line, chart.show)));
        let values =
            lines.filter_map(|(&(figure, name, _), show)| Some(format!(" · {name} {}", show(point.value(figure)?))));
        format!("{} · {}{}", time_of_day(point.time), badge::label(point.state), values.collect::<String>())
    };
    let last = course.points.len().saturating_sub(1);
    html! {
        div .scrubber {
            output #readout for="step" aria-live="off" { (course.points.last().map(in_words).unwrap_or_default()) }
            input #step type="range" max=(last) value=(last) aria-label="Step to read";
            datalist #steps {
                @for point in course.points { option value=(point.time) data-at=(at(course.percent(point.time))) { (in_words(point)) } }
            }
        }
    }
}

fn at(percent: f64) -> String {
    format!("{percent:.2}%")
}

fn strokes(course: &Course<'_>, lines: &[Line], axis: Axis) -> Markup {
    html! {
        @for (figure, _, class) in lines {
            @let [line, area] = course.paths(*figure, axis);
            @if *class == "filled" { path .area d=(area) {} }
            path class={ "line " (class) } d=(line) {}
        }
    }
}

fn axis_for(course: &Course<'_>, lines: &[Line]) -> Axis {
    Axis::holding(lines.iter().flat_map(|&(figure, ..)| course.values(figure)))
}

/// Offered load over goodput, so that what is lost shows as the gap between them.
pub fn sparkline(points: &[Point], end: Millis, step: Millis) -> Markup {
    let stride = points.len().div_ceil(SPARKLINE_POINTS).max(1);
    // The worst of each stretch stands for it, so that a short failure is not passed over.
    let worst = |stretch: &[Point]| {
        let mut point = *stretch.iter().rev().min_by_key(|point| point.state)?;
        point.time = stretch.last()?.time;
        Some(point)
    };
    let thinned: Vec<Point> = points.rchunks(stride).rev().filter_map(worst).collect();
    let (course, lines) = (Course::new(&thinned, end, step * stride as Millis), [GOODPUT, OFFERED]);
    html! {
        svg .sparkline viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true" {
            (strokes(&course, &lines, axis_for(&course, &lines)))
        }
    }
}

impl Chart {
    fn render(&self, course: &Course<'_>, readout: Readout) -> Markup {
        let has_data = |&(figure, ..): &Line| course.values(figure).next().is_some();
        let lines: Vec<Line> = self.lines.iter().copied().filter(has_data).collect();
        let axis = axis_for(course, &lines);
        html! {
            figure .chart {
                figcaption {
                    h3 { (self.title) }
                    @for (_, name, class) in lines.iter().filter(|line| lines.len() > 1 || **line != self.lines[0]) {
                        span .key { svg aria-hidden="true" { path class={ "line " (class) } d="M0 5h20" {} } (name) }
                    }
                }
                @if lines.is_empty() {
                    p .quiet { (self.if_empty) }
                } @else {
                    svg .plot role="img" aria-label={ (self.title) " over time" } {
                        @for tick in axis.ticks() {
                            @let y = at(100.0 - 100.0 * axis.share(tick));
                            line .grid x2="100%" y1=(y) y2=(y) {}
                            text .y-tick x="-8" y=(y) { @if tick == 0.0 { "0" } @else { ((self.show)(tick)) } }
                        }
                        (time_ticks(course))
                        svg viewBox="0 0 100 100" preserveAspectRatio="none" { (strokes(course, &lines, axis)) }
                        @match readout {
                            Readout::Probes => (self.probes(course, &lines)),
                            Readout::Scrubber => line .cursor y2="100%" {},
                        }
                    }
                }
            }
        }
    }

    /// Columns that show their values when pointed at.
    fn probes(&self, course: &Course<'_>, lines: &[Line]) -> Markup {
        let stride = course.points.len().div_ceil(MOST_PROBES).max(1);
        let width = course.percent(course.span.start + course.step * stride as Millis);
        html! {
            @for point in course.points.iter().rev().step_by(stride) {
                @let x = course.percent(point.time);
                g .probe {
                    rect x=(at(x - width / 2.0)) width=(at(width)) height="100%" {}
                    line x1=(at(x)) x2=(at(x)) y2="100%" {}
                    text x="100%" y="-7" {
                        (time_of_day(point.time))
                        @for (figure, name, _) in lines {
                            " · " (name) " " (point.value(*figure).map_or("unknown".to_owned(), self.show))
                        }
                    }
                }
            }
        }
    }
}

fn time_ticks(course: &Course<'_>) -> Markup {
    let shown = if course.ticks().all(|time| time % MINUTE == 0) { "00:00".len() } else { "00:00:00".len() };
    html! {
        @for time in course.ticks() {
            text .x-tick x=(at(course.percent(time))) y="100%" dy="17" {
                (time_of_day(time).chars().take(shown).collect::<String>())
            }
        }
    }
}

/// The states over time, as bars that are taller the worse the state.
fn states(course: &Course<'_>) -> Markup {
    let runs = course.points.chunk_by(|one, other| one.state == other.state && course.are_adjacent(one, other));
    html! {
        figure .chart {
            figcaption {
                h3 { "State" }
                @for state in State::ALL.into_iter().filter(|&state| course.points.iter().any(|point| point.state == state)) {
                    span .key { svg .bars aria-hidden="true" { (bar(state, 0.0, 100.0, "")) } (badge::label(state)) }
                }
            }
            svg .plot .strip role="img" aria-label="State over time" {
                @for (first, last) in runs.filter_map(|run| run.first().zip(run.last())) {
                    @let when = format!(", {} to {}", time_of_day(first.time), time_of_day(last.time));
                    (bar(first.state, course.percent(first.time - course.step), course.percent(last.time), &when))
                }
            }
        }
    }
}

fn bar(state: State, left_percent: f64, right_percent: f64, when: &str) -> Markup {
    const TALLEST: u8 = 18;
    let height = match state {
        State::SustainingFailure => TALLEST,
        State::Degraded => 14,
        State::Recovering => 10,
        State::NearSeparatrix => 7,
        State::Healthy => 4,
        State::Unknown => 1,
    };
    html! {
        rect class={ "bar " (state.name()) } x=(at(left_percent)) width=(at(right_percent - left_percent))
            y=(TALLEST - height) height=(height) { title { (badge::label(state)) (when) } }
    }
}
