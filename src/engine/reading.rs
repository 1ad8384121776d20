//! The first half of a route's step: what its own traffic shows, and what can be learned from it.

use super::baseline::Baseline;
use super::feedback::{ASSUMED_SPARE_FACTOR, Pressure};
use super::flow::Flow;
use super::incident::{Incident, Stage, Streak};
use super::levels::Levels;
use super::memory::Memory;
use super::service_timer::{MIN_TIMED, ServiceTimer};
use super::symptoms::{Context, LONG_WAIT_SECONDS, Symptoms};
use super::timeline::{Tick, Timeline};
use super::tuning::Tuning;
use super::variability::{LatencyJitter, Variability};
use super::workload::Load;
use super::{backends, blindness};
use crate::model::time::{MINUTE, seconds};
use crate::model::{Estimate, Evidence, Millis, RouteProfile};

/// Latency swings are read over this long: enough scrapes for a variance, and short enough to warn in time.
const JITTER_WINDOW: Millis = 4 * MINUTE;

/// Two spells may be two blips. This many in a window are a pattern.
const MIN_BURSTS: usize = 3;
/// A route is as good as idle below this share of its usual rate.
const IDLE_SHARE: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Reading {
    /// The last two beats, newest first, and both together.
    pub beats: [Symptoms; 2],
    pub recent: Symptoms,
    /// The stretch that figures describe: the window or, once that would blend two regimes, the last two beats.
    pub shown: Symptoms,
    /// The window, if the route is failing in bursts.
    pub bursts: Option<Symptoms>,
    pub pressure: Pressure,
    pub levels: Levels,
    pub variability: Variability,
    pub jitter: Option<LatencyJitter>,
    pub has_new_data: bool,
}

pub struct Reader<'a> {
    pub now: Millis,
    pub tuning: &'a Tuning,
    pub profile: &'a RouteProfile,
    pub timeline: &'a mut Timeline,
    pub service_timer: &'a mut ServiceTimer,
    pub memory: &'a mut Memory,
    /// As it was last worked out.
    pub variability: &'a mut Variability,
}

impl Reader<'_> {
    /// The reading, or why there is none. `gap_scv` is Ca² where a log has measured it.
    pub fn read(mut self, workers: Option<f64>, gap_scv: Option<Estimate>) -> Result<Reading, Evidence> {
        let (now, tuning) = (self.now, self.tuning);
        let has_new_data = self.timeline.advance(now, workers, tuning);
        self.service_timer.advance(now, tuning);
        let symptoms = self.timeline.last_two_beats(now, tuning).map(|[newest, before]| {
            let beats = [newest.flow, before.flow].map(|flow| self.symptoms(flow));
            let recent = self.symptoms(newest.flow.then(&before.flow));
            if has_new_data {
                self.follow_failure(before.span.start, &beats, &recent);
            }
            (beats, recent)
        });
        self.follow_backends();
        let mut variability = self.variability();
        variability.arrival_scv = gap_scv.or(variability.arrival_scv);
        let jitter = LatencyJitter::since(now - tuning.paced(JITTER_WINDOW), self.timeline);
        self.learn(&variability, jitter);

        if let Some(reason) = blindness::reason(now, self.timeline, tuning) {
            return Err(reason);
        }
        let (beats, recent) = symptoms.ok_or_else(|| blindness::too_little(now, self.timeline, tuning))?;
        let bursts = self.failing_in_bursts().filter(|_| !beats.iter().all(Symptoms::is_failing));
        Ok(Reading {
            beats,
            recent,
            shown: bursts.or_else(|| self.settled().filter(|_| !self.memory.is_failing())).unwrap_or(recent),
            bursts,
            pressure: self.pressure(&beats[0], &recent),
            levels: Levels::of(now, self.timeline, tuning),
            variability,
            jitter,
            has_new_data,
        })
    }

    /// It is the dearest part of a step, and one scrape in sixty hardly moves it. So a route that is well works it out
    /// once in a block, at a step that its name picks.
    fn variability(&mut self) -> Variability {
        let turn = self.profile.id.route.bytes().map(Millis::from).sum::<Millis>() + self.now / self.tuning.step;
        let is_settled = self.variability.arrival_scv.is_some() && !self.memory.is_failing();
        let is_amid_failure = self.memory.incident.as_ref().is_some_and(|incident| incident.stage != Stage::Recovering);
        if is_amid_failure {
            return Variability::of(self.timeline, |_| true);
        }
        if !is_settled || turn % (self.tuning.block() / self.tuning.step) == 0 {
            // A storm's swings are not the route's. Until it has been calm for long enough, the last figures stand.
            let is_all_calm = self.timeline.is_calm_since(Millis::MIN);
            let calm = Variability::of(self.timeline, |end| is_all_calm || self.timeline.was_calm_at(end));
            if is_all_calm || calm.arrival_scv.is_some() {
                *self.variability = calm;
            }
        }
        self.variability.clone()
    }

    fn symptoms(&self, flow: Flow) -> Symptoms {
        let usual = self.memory.usual();
        let most_rate = self.memory.capacity_rate.or(usual.map(|usual| ASSUMED_SPARE_FACTOR * usual.peak_rate));
        let most_rate = most_rate.filter(|_| self.memory.incident.as_ref().is_some_and(|incident| incident.has_queued));
        let timeout_seconds = self.profile.settings.client_timeout_seconds.filter(|_| !self.memory.doubts_timeout);
        Symptoms::read(
            flow,
            Context { profile: self.profile, sight: self.timeline.sight, usual, timeout_seconds, most_rate },
        )
    }

    /// Some gateways count nothing for a route with no healthy backend, so its failure shows in no beat.
    fn follow_backends(&mut self) {
        let (now, tuning) = (self.now, self.tuning);
        let may_matter = self.timeline.no_replicas_since.is_some() || self.memory.is_failing();
        if !may_matter || backends::are_serving(now, self.timeline, tuning) {
            self.memory.incident.iter_mut().for_each(|incident| incident.no_backends = Streak::default());
            return;
        }
        let is_known = self.memory.incident.as_ref().is_some_and(|incident| incident.no_backends.length(now).is_some());
        let is_failing = |&since: &Millis| is_known || backends::has_demand(since, now, self.timeline, tuning);
        let Some(since) = self.timeline.no_replicas_since.filter(is_failing) else { return };
        let begun = Incident::begin(since, self.demand_rate(), self.memory.usual().is_some());
        self.memory.incident.get_or_insert(Box::new(begun)).note_no_backends(now, tuning);
        self.timeline.disturb_since(since - tuning.beat());
    }

    /// The window, back to the last disturbance in it.
    fn settled(&self) -> Option<Symptoms> {
        let ticks = self.timeline.since(self.now - self.tuning.window).rev().take_while(|tick| tick.calm);
        let flow: Flow = ticks.map(Tick::flow).sum();
        (flow.seconds > seconds(2 * self.tuning.beat()) && flow.attempts >= MIN_TIMED).then(|| self.symptoms(flow))
    }

    /// The window, if it has lost enough in several separate spells, as behind a crash loop.
    fn failing_in_bursts(&self) -> Option<Symptoms> {
        let start = self.now - self.tuning.window;
        let window = (self.timeline.failing_spells_since(start) >= MIN_BURSTS)
            .then(|| self.symptoms(self.timeline.flow_since(start)));
        window.filter(Symptoms::is_surely_failing)
    }

    /// Fresh demand as it was before a failure that has just begun.
    fn demand_rate(&self) -> Option<f64> {
        let usual_rate = self.memory.usual()?.recent_rate;
        let [window, just_before] =
            [self.tuning.window, 2 * self.tuning.beat()].map(|length| self.timeline.calm_flow(length));
        // The last few blocks before a route went idle say nothing of the traffic that wakes it.
        let was_idle = window.attempts < IDLE_SHARE * usual_rate * window.seconds;
        // Demand that rose before the failure is not retries. One deviation is taken off, as a maximum runs high.
        let risen_to = just_before.per_second(just_before.succeeded - just_before.succeeded.sqrt());
        (!was_idle).then_some(usual_rate.max(risen_to))
    }

    /// Most counters move when a request ends. So counts dip as a backlog builds, and the bulge that follows is no surge.
    fn catch_up_rate(&self, newest: &Symptoms) -> Option<f64> {
        let start = (self.memory.incident.as_ref()?.since - self.tuning.beat()).max(self.now - self.tuning.window);
        let since_onset = self.timeline.flow_since(start);
        let expected = self.memory.usual()?.recent_rate * (since_onset.seconds - newest.flow.seconds).max(0.0);
        Some(newest.flow.per_second((expected - (since_onset.attempts - newest.flow.attempts).max(0.0)).max(0.0)))
    }

    /// Opens an incident if the two beats from `start` show one, and keeps troubled ticks from being learned.
    fn follow_failure(&mut self, start: Millis, beats: &[Symptoms; 2], recent: &Symptoms) {
        let (now, tuning) = (self.now, self.tuning);
        if let Some(tick) = self.timeline.ticks.back_mut() {
            tick.failing = beats[0].is_failing();
        }
        self.memory
            .incident
            .take_if(|incident| incident.was_out_of_sight(now, tuning) && beats.iter().all(Symptoms::is_clear));
        if self.memory.incident.take_if(|incident| incident.is_new_normal(now, tuning)).is_some() {
            self.memory.baseline = Baseline::default();
            return;
        }

        // A quiet route needs the whole window to show that its losses are no bad luck.
        let over_window = || self.symptoms(self.timeline.flow_since(now - tuning.window)).is_surely_failing();
        let failing = beats.iter().all(Symptoms::is_failing) && (recent.is_surely_failing() || over_window());
        let stuck =
            beats.iter().all(|beat| beat.standing_queue && beat.goodput_rate.is_none_or(|goodput| goodput == 0.0));
        let learnable = beats.iter().all(Symptoms::is_learnable);
        let stage = self.memory.incident.as_ref().map(|incident| incident.stage.clone());
        let begins = stage.is_none() && (failing || stuck || self.failing_in_bursts().is_some());
        if begins {
            // The beat before the first bad one may hold the start of it.
            self.timeline.disturb_since(start - tuning.beat());
        }
        // Chronic errors keep an incident open for days. A storm on top of them must be measured from today's demand.
        if begins || (stage == Some(Stage::Failing) && failing && learnable) {
            self.memory.incident =
                Some(Box::new(Incident::begin(start, self.demand_rate(), self.memory.usual().is_some())));
        }
        let catch_up_rate = self.catch_up_rate(&beats[0]).unwrap_or(0.0);
        if let Some(incident) = &mut self.memory.incident {
            incident.track(now, &beats[0], catch_up_rate, self.memory.baseline.usual(), &self.profile.settings, tuning);
        }
        if !learnable || stage.is_some_and(|stage| stage != Stage::Failing) {
            self.timeline.disturb_since(now - tuning.step);
        }
    }

    fn learn(&mut self, variability: &Variability, jitter: Option<LatencyJitter>) {
        let (now, tuning, ticks) = (self.now, self.tuning, &self.timeline.ticks);
        let calm_since = |start| ticks.iter().all(|tick| tick.calm || tick.time <= start);
        self.timeline.histograms.advance(now, tuning, calm_since);
        self.service_timer.histograms.advance(now, tuning, calm_since);
        self.memory.baseline.learn(now, self.timeline, jitter, tuning);
        let is_slow = self.memory.usual().and_then(|usual| usual.latency_seconds) >= Some(LONG_WAIT_SECONDS);
        self.memory.may_be_jammed =
            is_slow && self.profile.hides_aborts && self.profile.settings.client_timeout_seconds.is_none();

        let flow = self.timeline.calm_flow(tuning.window);
        let enough =
            flow.seconds >= seconds(tuning.warm_up()) / 2.0 && flow.timed >= MIN_TIMED && flow.work_rate() > 0.0;
        let Some(latency_seconds) = flow.mean_latency_seconds().filter(|_| enough) else { return };
        let before = self.memory.calm.filter(|_| self.memory.is_failing());
        let scv = self.timeline.histograms.scv();
        let by_count = self.timeline.error_by_count(&flow);
        self.memory.calm = Some(Load {
            rate: flow.work_rate(),
            count: flow.timed,
            latency_seconds,
            latency_error: jitter
                .map(|jitter| jitter.error_of_mean(&flow))
                .or(before.map(|load| load.latency_error))
                .unwrap_or(by_count),
            latency_variance: scv.map(|scv| scv * latency_seconds.powi(2)),
            // Retries are not the bursts that the calm queue met.
            arrival_scv: before
                .map(|load| load.arrival_scv)
                .or(variability.arrival_scv.map(|scv| scv.value))
                .unwrap_or(1.0),
            service_seconds: self.service_timer.calm_mean_seconds(self.timeline, tuning),
        });
        self.memory.calm_workers = self.timeline.calm_workers(tuning.window);
    }

    fn pressure(&self, newest: &Symptoms, recent: &Symptoms) -> Pressure {
        let attempt_rate = recent.flow.attempt_rate();
        let (demand_rate, amplified_rate) = match &self.memory.incident {
            None => (attempt_rate, attempt_rate),
            Some(incident) => incident.amplification(recent, &self.profile.settings).map_or((0.0, 0.0), |factor| {
                let demand = incident.demand_rate.unwrap_or(f64::MAX).min(attempt_rate / factor);
                (demand, demand * factor)
            }),
        };
        Pressure {
            attempt_rate,
            demand_rate,
            amplified_rate,
            served_rate: self.memory.usual().map_or(0.0, |usual| usual.peak_rate),
            // The first beat of a failure is partly from before it, when the backend was faster.
            drain_rate: recent.drain_rate.map(|both| both.min(newest.drain_rate.unwrap_or(both))),
        }
    }
}
