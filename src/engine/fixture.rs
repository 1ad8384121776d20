//! Exact traffic for the stages' unit tests. Every flow is one step long, and the baseline is 20/s at 50 ms.

use super::baseline::Baseline;
use super::believe::Capacity;
use super::diagnose::Case;
use super::symptoms::{Course, Latest, Pressure, Symptoms, Yardstick};
use super::tuning::Tuning;
use super::vitals::Vitals;
use super::window::{Flow, Timeline, Window};
use crate::model::evidence::CapacitySource;
use crate::model::{Millis, Observation, Outcomes, RouteProfile, Span, Timing};

const STEP_SECONDS: f64 = 15.0;
const BASELINE: Baseline = Baseline {
    low_rate: 20.0,
    rate: 20.0,
    peak_rate: 20.0,
    recent_rate: 20.0,
    in_flight: 1.0,
    error_share: 0.0,
    abort_share: 0.0,
    latency_seconds: Some(0.05),
    present: 1.0,
    relative_variance: None,
    autocorrelation: None,
};

fn attempts(rate: f64) -> Flow {
    Flow { seconds: STEP_SECONDS, attempts: rate * STEP_SECONDS, ..Flow::default() }
}

pub fn served(rate: f64, latency_seconds: f64) -> Flow {
    let count = rate * STEP_SECONDS;
    Flow { succeeded: count, timed: count, latency_seconds: count * latency_seconds, ..attempts(rate) }
}

pub fn abandoned(rate: f64, wait_seconds: f64) -> Flow {
    let count = rate * STEP_SECONDS;
    Flow { abandoned: count, expired_timed: count, expired_wait_seconds: count * wait_seconds, ..attempts(rate) }
}

pub fn refused(rate: f64) -> Flow {
    Flow { failed: rate * STEP_SECONDS, ..attempts(rate) }
}

#[derive(Default)]
pub struct Traffic {
    pub now: Millis,
    pub profile: RouteProfile,
    pub timeline: Timeline,
    tuning: Tuning,
}

impl Traffic {
    pub fn run(&mut self, steps: usize, flow: Flow) {
        let Flow { succeeded, failed, timed_out, abandoned, .. } = flow;
        for _ in 0..steps {
            let observation = Observation {
                span: Span::new(self.now, self.now + self.tuning.step),
                outcomes: Some(Outcomes { succeeded, failed, timed_out, abandoned, unknown: 0.0 }),
                latency: Some(Timing { count: flow.timed, sum_seconds: flow.latency_seconds }),
                expired_wait: Some(Timing { count: flow.expired_timed, sum_seconds: flow.expired_wait_seconds }),
                ..Observation::default()
            };
            self.now += self.tuning.step;
            self.timeline.observe(&"edge".into(), &observation, None);
            self.timeline.advance(self.now, None, &self.tuning);
        }
    }

    pub fn window(&self) -> Window<'_> {
        Window { now: self.now, tuning: &self.tuning, profile: &self.profile, timeline: &self.timeline }
    }

    pub fn yardstick(&self) -> Yardstick<'_> {
        let timeout_seconds = self.profile.settings.client_timeout_seconds;
        Yardstick { window: self.window(), baseline: Some(&BASELINE), timeout_seconds, most_rate: None }
    }

    pub fn symptoms(&self, flow: Flow) -> Symptoms {
        Symptoms::read(flow, &self.yardstick())
    }
}

/// A failure that follows five minutes at the baseline.
pub struct Failure {
    traffic: Traffic,
    course: Course,
    latest: Latest,
}

impl Failure {
    pub fn after(steps: usize, flow: Flow) -> Self {
        let mut traffic = Traffic::default();
        traffic.run(20, served(20.0, 0.05));
        let course = Course::begin(traffic.now, traffic.now, &traffic.yardstick());
        let mut failure = Self { latest: Latest::read(&traffic.yardstick()).unwrap(), traffic, course };
        failure.run(steps, flow);
        failure
    }

    pub fn run(&mut self, steps: usize, flow: Flow) {
        for _ in 0..steps {
            self.traffic.run(1, flow);
            self.latest = Latest::read(&self.traffic.yardstick()).unwrap();
            self.course.track(&self.latest.intervals[0], &self.traffic.yardstick(), false);
        }
    }

    pub fn case(&self, configured_capacity_rate: Option<f64>) -> Case<'_> {
        Case {
            window: self.traffic.window(),
            course: self.course,
            latest: &self.latest,
            baseline: Some(&BASELINE),
            pressure: Pressure::of(&self.latest, Some(&self.course), &self.traffic.yardstick()),
            capacity: configured_capacity_rate.map(|rate| Capacity {
                rate,
                error: 0.0,
                source: CapacitySource::Configured,
            }),
            vitals: Vitals::default(),
        }
    }
}
