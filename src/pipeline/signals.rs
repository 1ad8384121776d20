//! Reads the signals that the next step is due. Verdicts can do without them, so a failure costs only certainty.

use super::steps::Pipeline;
use crate::ingest::{Round, When};
use crate::model::Millis;
use crate::model::time::{SECOND, to_duration};
use crate::source::{History, SourceError};

/// A round may hold a step up for half of one, and at least this long. In the past there is no hurry.
const LEAST_PATIENCE: Millis = 2 * SECOND;

/// The gateways will be read up to `until`.
pub async fn read(store: &impl History, pipeline: &mut Pipeline, until: Millis) {
    let (now, catalog) = (pipeline.next_step(), pipeline.ingest.catalog().clone());
    let Pipeline { ingest, engine, tuning, .. } = pipeline;
    ingest.follow_signals(now, tuning);
    let when = When { now, horizon: until, catalog: &catalog, tuning };
    let patience = to_duration((tuning.step / 2).max(LEAST_PATIENCE).max(until - now));
    let (schedule, mut kinds) = (&mut ingest.signals, vec![Kind::Calm, Kind::Close]);
    while let Some(kind) = kinds.pop() {
        let round = match kind {
            Kind::Close => schedule.close_round(engine.wants_close_signals(), when),
            Kind::Calm => schedule.calm_round(when),
        };
        let Some(mut round) = round else { continue };
        let too_slow = |_| Err(SourceError::Unavailable("the store is slow to answer".to_owned()));
        match tokio::time::timeout(patience, fill(store, &mut round, tuning.step)).await.unwrap_or_else(too_slow) {
            Ok(()) => schedule.finish(round),
            Err(SourceError::TooLarge(_) | SourceError::Incomplete(..)) if schedule.shorten() => kinds.push(kind),
            Err(error) => schedule.fail(format!("the signals behind the gateways are left out for now: {error}"), now),
        }
    }
}

enum Kind {
    Close,
    Calm,
}

async fn fill(store: &impl History, round: &mut Round, step: Millis) -> Result<(), SourceError> {
    while let Some((selectors, span)) = round.ask() {
        store.fetch(&selectors, span, step, round).await?;
    }
    Ok(())
}
