//! One failure, from its onset until the route has carried its usual load again.

use super::baseline::Usual;
use super::symptoms::Symptoms;
use super::tuning::Tuning;
use crate::model::time::{HOUR, MINUTE, SECOND, seconds};
use crate::model::{Estimate, Evidence, Millis, RouteSettings};

/// Goodput has collapsed below this share of both fresh demand and attempts.
pub const COLLAPSED_SHARE: f64 = 0.5;
/// A storm is over only when goodput is back above this share of fresh demand, or the queue has gone.
const RESTORED_SHARE: f64 = 0.8;

/// Attempts per fresh request that count as retries. Two attempts give 2; the margin is for an unsure baseline.
const AMPLIFIED: f64 = 1.6;
/// The same where retries are known to exist, from the configuration or the gateway's own count.
const AMPLIFIED_IF_KNOWN: f64 = 1.3;
/// With this share of attempts lost, next to no client gets through before its last.
const ALL_LOST_SHARE: f64 = 0.95;
/// Retries multiply attempts within a few timeouts. What grows later, and no faster than this, is demand.
const RETRIES_SHOW_WITHIN: Millis = 45 * SECOND;
const DEMAND_GROWTH_PER_MINUTE: f64 = 0.2;

/// Few clients make more attempts. A larger rise from a lull is the route's busier demand coming back.
const MOST_ATTEMPTS: f64 = 10.0;
const LULL_SHARE: f64 = 0.5;

/// A surge is this far above the best load served before, and has passed once it is this close to the usual load.
const SURGE_FACTOR: f64 = 1.3;
const USUAL_LOAD_FACTOR: f64 = 1.2;

/// A limit that lets less than this share of demand succeed cannot be told from an outage.
const SERVING_SHARE: f64 = 0.02;
/// A failure has passed once the route has been clear for this long.
const CLEAR_HOLD: Millis = 45 * SECOND;
/// Load has returned at this share of the usual low, and must stay for this long.
const RETURNED_SHARE: f64 = 0.7;
const RETURNED_HOLD: Millis = 2 * MINUTE;
/// Where a limit shows only as less load, this share of the demand must be back too, on an average in which each step
/// has this weight. The advised limit may let in nearly as much.
const UNLIMITED_SHARE: f64 = 0.94;
const STEP_WEIGHT: f64 = 0.25;
/// Load that stays away this long, with nothing refused, is the new level and not a limit.
const MAX_QUIET_RECOVERY: Millis = HOUR;
/// A backend that fails for this long on so little of its old load is broken, not overloaded.
const BROKEN_LOAD_SHARE: f64 = 0.25;
const BROKEN_HOLD: Millis = 3 * MINUTE;

/// A real queue does not stand for this long without overflowing or drawing retries, and few limits stay on for it.
const NEW_NORMAL_HOLD: Millis = 30 * MINUTE;

/// What keeps a failure going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loop {
    Retries,
    /// The backlog itself slows the backend.
    Backlog,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Failing,
    /// With the evidence as it last stood. It may fade, as when the operator starts to shed, before the storm ends.
    Sustained(Loop, Evidence),
    Recovering,
}

/// Since when a condition has held without a break.
#[derive(Clone, Copy, Debug, Default)]
pub struct Streak(Option<Millis>);

impl Streak {
    /// Returns for how long it has held, or `None` if it does not.
    pub fn update(&mut self, holds: bool, now: Millis) -> Option<Millis> {
        self.0 = holds.then(|| self.0.unwrap_or(now));
        self.length(now)
    }

    pub fn length(&self, now: Millis) -> Option<Millis> {
        self.0.map(|since| now - since)
    }
}

/// The limit that was last worked out, and when and under what load.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub admit_rate: Estimate,
    pub hold_seconds: Estimate,
    pub time: Millis,
    pub attempt_rate: f64,
}

#[derive(Clone, Debug)]
pub struct Incident {
    pub since: Millis,
    pub stage: Stage,
    /// Fresh requests per second, carried forward from before the failure. `None` if no good period is known.
    pub demand_rate: Option<f64>,
    /// Whether that is only the most that the route has served, as the failure follows a lull.
    pub follows_lull: bool,
    /// Whether the route was seen to be well before it, so that nothing has waited for longer than it has lasted.
    pub was_onset_seen: bool,
    /// Since when the gateway has had no healthy backend for it.
    pub no_backends: Streak,
    /// Whether a queue has stood in it, against which someone may have set a limit.
    pub has_queued: bool,
    pub peak_rate: f64,
    pub lowest_drain_rate: Option<f64>,
    /// Attempts let in beyond the usual, which bounds the backlog where no gauge shows it.
    pub excess_attempts: f64,
    pub surge_passed: Streak,
    pub limit: Option<Limit>,
    /// The average rate since load began to return.
    clear_rate: f64,
    updated: Millis,
    clear: Streak,
    returned: Streak,
    starved: Streak,
    merely_slow: Streak,
    too_good: Streak,
}

impl Incident {
    pub fn begin(since: Millis, demand_rate: Option<f64>, was_onset_seen: bool) -> Self {
        Self {
            since,
            stage: Stage::Failing,
            demand_rate,
            follows_lull: false,
            was_onset_seen,
            no_backends: Streak::default(),
            too_good: Streak::default(),
            has_queued: false,
            peak_rate: 0.0,
            lowest_drain_rate: None,
            excess_attempts: 0.0,
            surge_passed: Streak::default(),
            limit: None,
            clear_rate: 0.0,
            updated: since,
            clear: Streak::default(),
            returned: Streak::default(),
            starved: Streak::default(),
            merely_slow: Streak::default(),
        }
    }

    /// Attempts per fresh request, no more than the clients and the gateway can make between them.
    pub fn amplification(&self, symptoms: &Symptoms, settings: &RouteSettings) -> Option<f64> {
        let by_gateway = symptoms.flow.gateway_amplification();
        let most = settings.client_attempts.map_or(f64::MAX, |attempts| attempts * by_gateway);
        let by_rise = self.demand_rate.map(|demand| (symptoms.flow.attempt_rate() / demand).min(most).max(by_gateway));
        // With no earlier demand to go by, clients whose every attempt fails are known to use them all.
        let by_policy =
            settings.client_attempts.filter(|&attempts| attempts == 1.0 || symptoms.lost_share >= ALL_LOST_SHARE);
        by_rise.or(by_policy.map(|_| most)).or((by_gateway > 1.0).then_some(by_gateway))
    }

    pub fn amplified_from(symptoms: &Symptoms, settings: &RouteSettings) -> f64 {
        let known = settings.client_attempts.is_some() || symptoms.flow.gateway_amplification() >= AMPLIFIED_IF_KNOWN;
        if known { AMPLIFIED_IF_KNOWN } else { AMPLIFIED }
    }

    /// Whether the route has been idle or unseen for a whole window.
    pub fn was_out_of_sight(&self, now: Millis, tuning: &Tuning) -> bool {
        now - self.updated > tuning.window
    }

    /// Whether replies have been slow, or quick, for so long, with nothing else wrong, that this is just how the route is now.
    pub fn is_new_normal(&self, now: Millis, tuning: &Tuning) -> bool {
        let has_lasted = |streak: Streak| streak.length(now) >= Some(tuning.paced(NEW_NORMAL_HOLD));
        has_lasted(self.merely_slow) || has_lasted(self.too_good)
    }

    /// A storm is taken to go on through an ejection of all its backends, unless they stay away.
    pub fn note_no_backends(&mut self, now: Millis, tuning: &Tuning) {
        let stay_away = self.no_backends.update(true, now) >= Some(tuning.paced(BROKEN_HOLD));
        self.stage = match self.stage.clone() {
            Stage::Sustained(kind, evidence) if !stay_away => Stage::Sustained(kind, evidence.into_earlier()),
            _ => Stage::Failing,
        };
    }

    pub fn has_collapsed(&self, symptoms: &Symptoms) -> bool {
        self.goodput_is_below(COLLAPSED_SHARE, symptoms)
    }

    fn goodput_is_below(&self, share: f64, symptoms: &Symptoms) -> bool {
        let asked = self.demand_rate.unwrap_or(f64::MAX).min(symptoms.flow.per_second(symptoms.flow.ended()));
        symptoms.goodput_rate.is_none_or(|goodput| goodput < share * asked)
    }

    /// Takes in the newest beat, of which `catch_up_rate` may only be making up for earlier ones.
    pub fn track(
        &mut self,
        now: Millis,
        newest: &Symptoms,
        catch_up_rate: f64,
        usual: Option<&Usual>,
        settings: &RouteSettings,
        tuning: &Tuning,
    ) {
        let elapsed = (now - std::mem::replace(&mut self.updated, now)).min(tuning.window);
        let rate = newest.flow.attempt_rate();
        let has_outgrown = |demand: f64| rate > MOST_ATTEMPTS * demand;
        if let Some(busiest) = usual.map(|usual| usual.peak_rate).filter(|&busiest| !has_outgrown(busiest))
            && self.demand_rate.is_none_or(|demand| has_outgrown(demand) && demand < LULL_SHARE * busiest)
        {
            (self.demand_rate, self.follows_lull) = (Some(busiest), true);
        }
        // Beyond what retries could make even of that, it is new demand.
        self.demand_rate.take_if(|demand| self.follows_lull && has_outgrown(*demand));
        let amplified =
            self.amplification(newest, settings).is_some_and(|factor| factor >= Self::amplified_from(newest, settings));
        if self.stage == Stage::Failing && !amplified && now - self.since > tuning.paced(RETRIES_SHOW_WITHIN) {
            let growth = 1.0 + DEMAND_GROWTH_PER_MINUTE * elapsed as f64 / tuning.paced(MINUTE) as f64;
            self.demand_rate = self.demand_rate.map(|demand| rate.clamp(demand, demand * growth));
        }
        let is_quiet = self.stage == Stage::Failing && !amplified && usual.is_some();
        self.merely_slow.update(is_quiet && newest.is_tolerably_slow(), now);
        self.too_good.update(newest.is_too_good, now);
        self.has_queued |= newest.standing_queue;
        self.peak_rate = self.peak_rate.max(rate - catch_up_rate);
        self.lowest_drain_rate = self.lowest_drain_rate.into_iter().chain(newest.drain_rate).reduce(f64::min);
        let Some(usual) = usual else { return };
        self.excess_attempts += (newest.flow.work_rate() - usual.peak_rate).max(0.0) * seconds(elapsed);
        let surged = self.peak_rate >= SURGE_FACTOR * usual.peak_rate;
        self.surge_passed.update(surged && rate <= USUAL_LOAD_FACTOR * usual.rate, now);
    }

    /// Moves to the next stage, given the last two beats and any loop that shows in them. `false` once it is over.
    pub fn advance(
        &mut self,
        now: Millis,
        [newest, before]: &[Symptoms; 2],
        found: Option<(Loop, Evidence)>,
        usual: Option<&Usual>,
        hides_refusals: bool,
        tuning: &Tuning,
    ) -> bool {
        let held = |length: Option<Millis>, hold| length.is_some_and(|length| length >= tuning.paced(hold));
        let jammed = |beat: &Symptoms| beat.standing_queue && self.goodput_is_below(RESTORED_SHARE, beat);
        // With slow scrapes, one beat is as long as two should be.
        let is_long = newest.flow.seconds >= seconds(2 * tuning.beat());
        let still_jammed = jammed(newest) || (jammed(before) && !is_long);
        let jammed_again = jammed(newest) && jammed(before);
        // Behind a limit some are refused and the rest are served. In an outage next to none are.
        let serving = |beat: &Symptoms| {
            beat.flow.succeeded
                > SERVING_SHARE * beat.flow.ended().min(self.demand_rate.unwrap_or(f64::MAX) * beat.flow.seconds)
        };
        let is_serving = serving(newest) || serving(before);

        let clear = self.clear.update(newest.is_clear(), now);
        let normal_rate = usual.map_or(0.0, |usual| usual.low_rate.min(usual.recent_rate));
        let has_returned = clear.is_some() && newest.flow.attempt_rate() >= RETURNED_SHARE * normal_rate;
        let weight = if self.returned.length(now).is_some() { STEP_WEIGHT } else { 1.0 };
        self.clear_rate += weight * (newest.flow.attempt_rate() - self.clear_rate);
        let may_be_limited =
            hides_refusals && usual.is_some_and(|usual| self.clear_rate < UNLIMITED_SHARE * usual.recent_rate);
        let returned = self.returned.update(has_returned, now).filter(|_| !may_be_limited);
        let is_starved = found.is_none() && newest.flow.work_rate() < BROKEN_LOAD_SHARE * normal_rate;
        let starved = self.starved.update(is_starved && still_jammed, now);

        self.stage = match (self.stage.clone(), found) {
            (_, Some((kind, evidence))) => Stage::Sustained(kind, evidence),
            (Stage::Failing, None) if held(clear, CLEAR_HOLD) => return false,
            (Stage::Sustained(..), None) if held(starved, BROKEN_HOLD) => Stage::Failing,
            (Stage::Sustained(..), None) if !still_jammed && is_serving => Stage::Recovering,
            (Stage::Sustained(..), None) if !still_jammed => Stage::Failing,
            (Stage::Sustained(kind, evidence), None) => Stage::Sustained(kind, evidence.into_earlier()),
            (Stage::Recovering, None) if jammed_again || !is_serving => Stage::Failing,
            (Stage::Recovering, None) if held(returned, RETURNED_HOLD) || held(clear, MAX_QUIET_RECOVERY) => {
                return false;
            }
            (stage, None) => stage,
        };
        true
    }
}
