//! A large fleet is read sparingly while it is at ease, and gets the same verdicts.

use std::cell::RefCell;

use super::lab::{MINUTE, ORIGIN, Rows, Spec, config, pipeline};
use crate::model::time::SECOND;
use crate::model::{Figure, Millis, Sample, Selector, Series, Sink, Span, State};
use crate::pipeline::{Follower, Reach};
use crate::simulate::Conditions;
use crate::source::{History, Recording, SourceError};

/// A recording that gives counters' rises too, and notes the minute and the kind of each query for latency.
struct Store(Recording, RefCell<Vec<(i64, String)>>);

struct Rises<'a>(&'a mut dyn Sink, Millis);

impl Sink for Rises<'_> {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        let rise = samples.last().zip(samples.first()).map_or(0.0, |(last, first)| last.value - first.value);
        self.0.accept(series, &[Sample { time: self.1, value: rise }])
    }
}

impl History for Store {
    async fn fetch(
        &self,
        selectors: &[Selector],
        span: Span,
        step: Millis,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        for selector in selectors {
            let part = selector.metric().strip_prefix("nginx_ingress_controller_request_duration_seconds_");
            let note = |how| {
                self.1
                    .borrow_mut()
                    .extend(part.map(|part| ((span.end - ORIGIN) / (60 * SECOND), format!("{how} {part}"))))
            };
            if let Selector::Increase { of, .. } = selector {
                note("summed");
                let window = Span::new(span.end - step, span.end);
                self.0.fetch(&[Selector::Raw(of.clone())], window, step, &mut Rises(sink, span.end)).await?;
            } else {
                note("raw");
                self.0.fetch(std::slice::from_ref(selector), span, step, sink).await?;
            }
        }
        Ok(())
    }

    fn evaluates(&self) -> bool {
        true
    }
}

#[tokio::test]
async fn counts_and_buckets_are_left_unread_until_a_route_needs_them() {
    let (spec, mut recording) = (Spec::typical(), Recording::default());
    let (mut route, yaml) = (spec.route("cart"), spec.true_config());
    for second in 0..50 * MINUTE {
        let slowdown = if (45 * MINUTE..45 * MINUTE + 20).contains(&second) { 8.0 } else { 1.0 };
        route.run_second(&Conditions { slowdown, ..Conditions::at_load(0.6) }, &mut recording);
    }
    let store = Store(recording, RefCell::default());
    let follow = async |most_raw_histograms| {
        store.1.take();
        let mut follower =
            Follower::new(&store, pipeline(&yaml, ORIGIN), Reach { most_raw_histograms, ..config("").reach });
        let mut rows = Rows::default();
        for step in 1..=200 {
            rows.0
                .extend(follower.next(ORIGIN + step * 15 * SECOND).await.unwrap().into_iter().flat_map(|one| one.rows));
        }
        rows
    };
    let (whole, sparing) = (follow(usize::MAX).await, follow(0).await);

    let told = |rows: &Rows| {
        let figures = [Figure::ArrivalRate, Figure::GoodputRate, Figure::Latency];
        rows.0.iter().map(|row| (row.state, figures.map(|figure| row.figures.value(figure)))).collect::<Vec<_>>()
    };
    assert_eq!((told(&sparing), sparing.last().state), (told(&whole), State::SustainingFailure));
    let asked = |minutes: std::ops::Range<i64>, kind: &str| {
        store.1.borrow().iter().filter(|(minute, own)| minutes.contains(minute) && own == kind).count()
    };
    assert_eq!(["raw sum", "raw count", "raw bucket", "summed bucket"].map(|kind| asked(15..45, kind)), [120, 0, 0, 2]);
    assert_eq!(asked(46..50, "raw bucket"), 16);
}
