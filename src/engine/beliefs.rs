//! What is taken as true of a route: its configuration, as far as the data bears it out, and else what it has shown.
//!
//! A setting that the data contradicts is set aside and reported, so that a typing mistake wakes nobody.

use super::edge;
use super::feedback::OVER_CAPACITY;
use super::judge::Judge;
use super::memory::Memory;
use super::pool::Pool;
use super::symptoms::FAILING_SHARE;
use crate::model::words::{duration, number, percent, rate};
use crate::model::{Estimate, Evidence, Lesson, Workers};

/// Latency this many times steadier than a queue allows shows that the queue is not there.
const TOO_STEADY: f64 = 10.0;
/// A learned size is let go sooner, since an autoscaler may have changed it.
pub const TOO_STEADY_IF_LEARNED: f64 = 4.0;
/// A setting this many times off what the route has shown is wrong.
const DISAGREEMENT: f64 = 1.5;
/// This many replies should have been given up on, and under this share of that were.
const MIN_OVERDUE: f64 = 30.0;
const OVERDUE_LEFT_SHARE: f64 = 0.1;

pub struct Beliefs {
    pub pool: Pool,
    pub client_timeout: Option<Estimate>,
    pub client_attempts: Option<Estimate>,
    /// The settings that are set aside or cannot be used, and why.
    pub doubts: Vec<Evidence>,
}

impl Beliefs {
    pub fn weigh(judge: &Judge<'_>, pool: &Pool, memory: &mut Memory) -> Self {
        let size_doubt = lasting(doubt_size(judge, pool, memory), judge, pool, memory);
        let settings = &judge.profile.settings;
        let pool = match (pool.total.size.filter(|_| size_doubt.is_none()), memory.learned[Lesson::Workers]) {
            (Some(_), _) => *pool,
            (None, Some(workers)) if settings.pool.is_none() => {
                let learned = pool.with_learned(workers);
                if steadiness(judge, &learned) < TOO_STEADY_IF_LEARNED { learned } else { pool.without_size() }
            }
            (None, _) => pool.without_size(),
        };
        let timeout_doubt = doubt_timeout(judge, &pool, memory);
        memory.doubts_timeout = timeout_doubt.is_some();
        let mut doubts = Vec::new();
        let mut believe = |configured: Option<f64>, doubt: Option<Evidence>, lesson| {
            let configured = configured.filter(|_| doubt.is_none()).map(Estimate::configured);
            doubts.extend(doubt);
            configured.or(memory.learned[lesson].map(|finding| finding.estimate()))
        };
        let client_timeout = believe(settings.client_timeout_seconds, timeout_doubt, Lesson::ClientTimeout);
        let client_attempts = believe(settings.client_attempts, None, Lesson::ClientAttempts);
        doubts.extend(
            size_doubt
                .into_iter()
                .chain(missing_workers(judge))
                .chain(doubt_attempts(judge, memory))
                .chain(doubt_goodput(judge, &pool)),
        );
        Self { pool, client_timeout, client_attempts, doubts }
    }
}

/// Proof against a size comes and goes with the noise in latency, but the size stays wrong until it is changed.
fn lasting(doubt: Option<Evidence>, judge: &Judge<'_>, pool: &Pool, memory: &mut Memory) -> Option<Evidence> {
    if pool.total.is_partial {
        return doubt;
    }
    let is_current =
        |&(time, size, _): &(_, _, _)| judge.now - time <= judge.tuning.variability_window && size == pool.total.size;
    let earlier = memory.size_doubt.take().filter(is_current);
    memory.size_doubt = doubt.map(|evidence| (judge.now, pool.total.size, evidence)).or(earlier);
    memory.size_doubt.as_ref().map(|(.., evidence)| evidence.clone())
}

/// How many times steadier latency is than the pool's queue allows. 0 if that cannot be told.
pub fn steadiness(judge: &Judge<'_>, pool: &Pool) -> f64 {
    pool.fit.zip(judge.reading.jitter).map_or(0.0, |(fit, jitter)| fit.steadiness(&jitter))
}

fn doubt_size(judge: &Judge<'_>, pool: &Pool, memory: &Memory) -> Option<Evidence> {
    if pool.total.is_partial {
        return Some(Evidence::stated(
            "pool_incomplete",
            "Utilization is unknown: the load of another route in this pool is out of sight.",
        ));
    }
    let fit = pool.fit?;
    // Too few workers make service look like waiting, and the route look full.
    let factor = steadiness(judge, pool);
    // A limit smooths arrivals, and a failure's ticks leave too few for a variance, so only a calm window is proof.
    if factor >= TOO_STEADY && judge.timeline.is_calm_since(judge.now - judge.tuning.window) {
        let sentence = format!(
            "The configured size is too small to be true, and is ignored: {} requests are present on average, \
             yet latency is far steadier than in a queue that full.",
            number(fit.load.present()),
        );
        return Some(Evidence::compared("size_contradicted", factor, TOO_STEADY, sentence));
    }
    // A size that follows autoscaling is newer than anything learned.
    let is_fixed = matches!(judge.profile.settings.workers, None | Some(Workers::Fixed(_)));
    let shown = memory.learned[Lesson::Workers].filter(|_| is_fixed)?.estimate();
    let most = DISAGREEMENT * shown.interval?[1];
    (fit.queue.workers > most).then(|| {
        let sentence = format!(
            "The configured size is ignored: it means {} workers, but the route queues as if it had {}.",
            number(fit.queue.workers),
            number(shown.value),
        );
        Evidence::compared("size_contradicted", fit.queue.workers, most, sentence)
    })
}

fn missing_workers(judge: &Judge<'_>) -> Option<Evidence> {
    let has_none =
        judge.profile.settings.capacity_rate.is_none() && judge.timeline.ticks.back()?.flow().worker_seconds == 0.0;
    let why = match judge.profile.settings.workers.as_ref().filter(|_| has_none)? {
        Workers::Query(_) => "workers_query has no single answer of 1 or more for this route",
        _ => "the gateway reports no healthy backends for this route",
    };
    Some(Evidence::stated("workers_unknown", format!("The configured size cannot be used: {why}.")))
}

fn doubt_timeout(judge: &Judge<'_>, pool: &Pool, memory: &Memory) -> Option<Evidence> {
    let configured = judge.profile.settings.client_timeout_seconds?;
    let doubt = |observed, threshold, why: String| {
        let sentence = format!("The client_timeout of {} is ignored: {why}.", duration(configured));
        Evidence::compared("timeout_contradicted", observed, threshold, sentence)
    };
    // Where aborts are hidden, what expires does so at some other timeout than the clients'.
    if let Some(shown) = memory.learned.value(Lesson::ClientTimeout).filter(|_| !judge.profile.hides_aborts) {
        let disagrees = (shown / configured).max(configured / shown) >= DISAGREEMENT;
        return disagrees.then(|| doubt(shown, configured, format!("requests are given up after {}", duration(shown))));
    }
    let shown = &judge.reading.shown;
    let flow = shown.flow;
    // Buckets show only some of the replies that overran. The queue's own tail gives the rest.
    let by_model =
        pool.fit.map_or(0.0, |fit| edge::share_overdue(&fit, fit.queue.utilization, configured) * flow.succeeded);
    let (overdue, left) =
        (flow.late.max(if judge.profile.hides_aborts { 0.0 } else { by_model }), flow.abandoned + flow.timed_out);
    // There nobody is ever seen to leave, so only a timeout that would fail the route on a usual day is wrong.
    let least = MIN_OVERDUE.max(if judge.profile.hides_aborts { FAILING_SHARE * flow.succeeded } else { 0.0 });
    let goes_unheeded =
        overdue >= least && left < OVERDUE_LEFT_SHARE * overdue && !shown.late_is_lost && !memory.is_failing();
    goes_unheeded.then(|| {
        let why = format!(
            "about {} of replies usually take longer, yet no client is seen to leave",
            percent(overdue / flow.succeeded)
        );
        doubt(left, OVERDUE_LEFT_SHARE * overdue, why)
    })
}

/// The setting still caps amplification, because a surge looks the same and must not page.
fn doubt_attempts(judge: &Judge<'_>, memory: &Memory) -> Option<Evidence> {
    let (configured, recent) = (judge.profile.settings.client_attempts?, &judge.reading.recent);
    let rise =
        recent.flow.attempt_rate() / memory.incident.as_ref()?.demand_rate? / recent.flow.gateway_amplification();
    (rise >= DISAGREEMENT * configured).then(|| {
        let sentence = format!(
            "Attempts are {}× the earlier demand, more than a client_attempts of {configured} allows. \
             Either demand has surged or the setting is too low.",
            number(rise),
        );
        Evidence::compared("attempts_contradicted", rise, DISAGREEMENT * configured, sentence)
    })
}

fn doubt_goodput(judge: &Judge<'_>, pool: &Pool) -> Option<Evidence> {
    let (capacity, shown) = (pool.capacity().filter(|capacity| !capacity.is_learned)?, &judge.reading.shown);
    let (goodput, most) = (shown.goodput_rate?, OVER_CAPACITY * capacity.rate);
    (goodput - 3.0 * (goodput / shown.flow.seconds).sqrt() > most && !shown.is_too_good).then(|| {
        let sentence = format!(
            "A goodput of {} is more than the capacity of {}. \
             Either the configured size is too small, or the gateway answers some requests itself.",
            rate(goodput),
            rate(capacity.rate),
        );
        Evidence::compared("goodput_doubted", goodput, most, sentence)
    })
}
