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
    for is_close in [true, false] {
        let schedule = &mut ingest.signals;
        let round =
            if is_close { schedule.close_round(engine.wants_close_signals(), when) } else { schedule.calm_round(when) };
        let Some(mut round) = round else { continue };
        let too_slow = |_| Err(SourceError::Unavailable("the store is slow to answer".to_owned()));
        match tokio::time::timeout(patience, fill(store, &mut round, tuning.step)).await.unwrap_or_else(too_slow) {
            Ok(()) => schedule.finish(round),
            Err(error) => schedule.fail(format!("the signals behind the gateways are left out for now: {error}"), now),
        }
    }
}

async fn fill(store: &impl History, round: &mut Round, step: Millis) -> Result<(), SourceError> {
    while let Some((selectors, span)) = round.ask() {
        store.fetch(&selectors, span, step, round).await?;
    }
    Ok(())
}
