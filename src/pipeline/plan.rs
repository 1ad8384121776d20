//! Reads what `plan` needs, and little more: a few stretches in full for the sizes, and coarse sums for the load.

use std::sync::Arc;

use super::follow::Follower;
use super::reader::Reach;
use super::steps::Pipeline;
use crate::engine::{Study, Tuning};
use crate::ingest::{Catalog, Detail, Focus, Loads};
use crate::model::time::{HOUR, MINUTE, floor_to};
use crate::model::{Millis, Outlook, Span};
use crate::source::{History, SourceError};

/// Sizes come from the last day, whose release is today's, and whose highs and lows tell idle use from requests' cost.
const SIZED_TIME: Millis = 24 * HOUR;
const STRETCHES: Millis = 6;
/// Long enough for Ca².
const STRETCH: Millis = 20 * MINUTE;
/// The sums of 10,000 routes over this long stay far below a store's usual limit on samples.
const LONGEST_CHUNK: Millis = 6 * HOUR;
/// The part of the work that the stretches are, for the progress bar.
const STRETCHES_SHARE: f64 = 0.7;

pub struct Plan {
    /// As far back as there is data.
    pub span: Span,
    pub outlooks: Vec<Outlook>,
    /// What was left out, and why.
    pub hints: Vec<String>,
}

/// `progress` is told the share that is done.
pub async fn plan(
    store: &impl History,
    (catalog, tuning, reach): (Arc<Catalog>, Tuning, Reach),
    span: Span,
    growth: f64,
    mut progress: impl FnMut(f64),
) -> Result<Plan, SourceError> {
    let stretches = stretches(span);
    let tuning = Tuning { expire_after: 2 * SIZED_TIME, ..tuning };
    let mut pipeline = Pipeline::new(catalog, Focus::All, tuning, stretches[0].start);
    pipeline.ingest.signals.detail.iter_mut().for_each(|detail| *detail = Detail::Planning);
    let mut follower = Follower::new(store, pipeline, Reach { look_back: 0, ..reach });
    // Only timeouts would be lost, and the plan says where it has none.
    _ = follower.recall(span.end).await;

    let (mut study, mut hints) = (Study::default(), Vec::new());
    for (stretch, number) in stretches.iter().zip(0..) {
        follower.skip_to(stretch.start);
        let mut last = None;
        while let Some(snapshot) = follower.next(stretch.end).await? {
            let done = (snapshot.time - stretch.start) as f64 / stretch.length().max(1) as f64;
            progress(STRETCHES_SHARE * (f64::from(number) + done) / stretches.len() as f64);
            last = Some(snapshot);
        }
        study.observe(last.unwrap_or_default());
        hints.extend(follower.hints());
    }

    let end = floor_to(span.end, MINUTE);
    let whole = Span::new(end - floor_to(end - span.start, Loads::STEP).max(Loads::STEP), end);
    let Pipeline { ingest, engine, .. } = follower.pipeline();
    let mut loads = ingest.loads(whole, store.evaluates());
    let (mut start, mut length) = (whole.start, LONGEST_CHUNK);
    while start < end {
        let chunk = Span::new(start, end.min(start + length));
        let (selectors, asked) = loads.ask(chunk);
        match store.fetch(&selectors, asked, Loads::STEP, &mut loads).await {
            Err(SourceError::TooLarge(_) | SourceError::Incomplete(..)) if length > Loads::STEP => {
                length = floor_to(length / 2, Loads::STEP);
                continue;
            }
            Err(SourceError::Incomplete(said, _)) => hints.push(said),
            outcome => outcome?,
        }
        loads.close_chunk();
        start = chunk.end;
        progress(1.0 - (1.0 - STRETCHES_SHARE) * (end - start) as f64 / whole.length() as f64);
    }
    hints.sort();
    hints.dedup();
    let outlooks = study.outlooks(engine, loads.finish(), growth);
    let span = Span::new(outlooks.first().map_or(whole.start, |first| first.load.start), end);
    Ok(Plan { span, outlooks, hints })
}

/// Evenly spread, the last one at the end. Never empty.
fn stretches(span: Span) -> Vec<Span> {
    let spacing = span.length().min(SIZED_TIME) / STRETCHES;
    let ending = |number| Span::new(span.end - number * spacing - STRETCH, span.end - number * spacing);
    if spacing <= STRETCH { vec![span] } else { (0..STRETCHES).rev().map(ending).collect() }
}
