//! A route's history as a load test that nobody planned. Its verdicts say which branch each step is on.

use super::answer::{Answer, of_branches};
use super::point::{LoadKind, Point};
use crate::model::{Figure, Row, State};
use crate::stats::median;

/// Steps are noisy and crowd at the usual load, so each stretch of loads is stood for by its medians.
const STRETCHES: f64 = 20.0;
const LEAST_STEPS_IN_A_STRETCH: usize = 3;

#[derive(Debug, Default)]
pub struct History {
    serving: Vec<Point>,
    jammed: Vec<Point>,
}

impl History {
    /// Other failures say nothing about capacity, and nor do steps whose goodput is hidden.
    pub fn observe(&mut self, row: &Row) {
        let figure = |figure| row.figures.value(figure);
        let Some((load, throughput)) =
            figure(Figure::ArrivalRate).zip(figure(Figure::GoodputRate)).filter(|&(load, _)| load > 0.0)
        else {
            return;
        };
        let point = Point {
            load,
            throughput,
            latency_seconds: figure(Figure::Latency),
            latency_variance: figure(Figure::LatencyVariance),
        };
        match row.state {
            State::Healthy | State::NearSeparatrix => self.serving.push(point),
            State::SustainingFailure => self.jammed.push(point),
            _ => {}
        }
    }

    pub fn answer(mut self) -> Result<Answer, String> {
        self.serving.sort_by(|one, other| one.load.total_cmp(&other.load));
        let width = self.serving.last().ok_or("it was never seen serving in that time")?.load / STRETCHES;
        let stretches = self.serving.chunk_by(|one, other| (one.load / width).ceil() == (other.load / width).ceil());
        let typical = |steps: &[Point]| {
            let of = |value: fn(&Point) -> Option<f64>| median(steps.iter().filter_map(value));
            Some(Point {
                load: of(|step| Some(step.load))?,
                throughput: of(|step| Some(step.throughput))?,
                latency_seconds: of(|step| step.latency_seconds),
                // A mean over more requests varies less, which this takes out.
                latency_variance: of(|step| Some(step.latency_variance? * step.load)),
            })
        };
        let free: Vec<Point> =
            stretches.filter(|steps| steps.len() >= LEAST_STEPS_IN_A_STRETCH).filter_map(typical).collect();
        of_branches(free, self.jammed, LoadKind::OfferedRate)
            .map_err(|_| "its load hardly varied in that time; give an earlier --from".to_owned())
    }
}
