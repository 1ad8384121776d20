//! Access logs as the daemon's source.

use super::feeds::Feed;
use crate::config::Config;
use crate::engine::Tuning;
use crate::logs::{LogFollower, LogPipeline, Routes};
use crate::model::time::{MICROS_PER_MILLI, MINUTE};
use crate::model::{Batch, Evidence, Millis, Snapshot};

/// Clocks differ by less than this. A line from further ahead has the wrong zone, and would be held until its time.
const MOST_AHEAD: Millis = 5 * MINUTE;

pub struct LogFeed {
    follower: LogFollower,
    pipeline: LogPipeline,
    delay: Millis,
    backfill: Millis,
    has_coarse_stamps: bool,
    /// Lines of files that are no longer followed stay in the count.
    unreadable: (u64, u64),
    has_polled: bool,
}

impl LogFeed {
    pub fn new(config: &Config) -> Self {
        Self {
            follower: LogFollower::new(Routes::new(config.logs.clone(), config.catalog.clone())),
            pipeline: LogPipeline::new(config.tuning),
            delay: config.log_delay,
            backfill: config.reach.backfill,
            has_coarse_stamps: false,
            unreadable: (0, 0),
            has_polled: false,
        }
    }
}

impl Feed for LogFeed {
    async fn poll(&mut self, now: Millis, mut take: impl FnMut(Snapshot)) -> Result<(), String> {
        let (pipeline, has_coarse_stamps) = (&mut self.pipeline, &mut self.has_coarse_stamps);
        let mut emit = |snapshot: Snapshot| {
            *has_coarse_stamps |= snapshot
                .rows
                .iter()
                .flat_map(|row| &row.evidence)
                .any(|one| matches!(one, Evidence::CoarseStamps { .. }));
            take(snapshot);
        };
        let (late_before, folded_before) = (pipeline.losses.late, pipeline.folded);
        let (timely, mut lines, mut untimely) = (now - self.backfill..now + MOST_AHEAD, 0, 0);
        let mut errors = self.follower.poll(now, |mut batch: Batch| {
            let before = batch.requests.len();
            batch.requests.retain(|request| timely.contains(&(request.end / MICROS_PER_MILLI)));
            (lines, untimely) = (lines + before, untimely + before - batch.requests.len());
            pipeline.accept(batch, &mut emit);
        });
        // At the start, old lines are only the file's past.
        if std::mem::replace(&mut self.has_polled, true) && 2 * untimely > lines {
            errors.push("the times of new lines are far from now; check logs.timezone and the clocks".to_owned());
        }
        // With nothing to read, silence is missing data and not an idle gateway.
        if self.follower.is_reading() && (errors.is_empty() || lines > untimely) {
            pipeline.advance_to(now - self.delay, &mut emit);
            pipeline.forget_the_past();
        }
        if pipeline.losses.late - late_before > (pipeline.folded - folded_before) / 100 {
            errors.push(
                "lines come too late to be counted; raise logs.delay, or have the gateway flush sooner".to_owned(),
            );
        }
        let (total, current) =
            (self.unreadable.0, self.follower.tallies().map(|(_, tally)| tally.unreadable).sum::<u64>());
        self.unreadable = (total + current.saturating_sub(self.unreadable.1), current);
        if errors.is_empty() { Ok(()) } else { Err(errors.join("; ")) }
    }

    fn reconfigure(&mut self, config: &Config) -> Result<(), String> {
        if config.logs.follow.is_empty() {
            return Err("logs.follow is gone; changing the source needs a restart".to_owned());
        }
        self.follower.reconfigure(Routes::new(config.logs.clone(), config.catalog.clone()));
        self.pipeline.reconfigure(&config.catalog, config.tuning);
        (self.delay, self.backfill) = (config.log_delay, config.reach.backfill);
        Ok(())
    }

    fn tuning(&self) -> Tuning {
        self.pipeline.tuning
    }

    fn schedule(&self) -> (Millis, Millis) {
        (self.tuning().step, self.delay)
    }

    fn newest_sample(&self) -> Option<Millis> {
        self.pipeline.newest_time()
    }

    fn hints(&self) -> Vec<String> {
        let mut hints = Vec::new();
        for (path, tally) in self.follower.tallies() {
            let coarse = tally.finer_stamps.filter(|_| self.has_coarse_stamps);
            let coarse = coarse.map(|advice| format!("its times are too coarse for exact gaps; {advice}"));
            let all = tally.notes.iter().chain(tally.cautions()).chain(&tally.examples).cloned().chain(coarse);
            hints.extend(all.map(|hint| format!("{}: {hint}", path.display())));
        }
        let losses = &self.pipeline.losses;
        let lost = [
            (losses.over_route_limit > 0, "there are too many routes, so the rarest are left out"),
            (losses.copies > 0, "some lines come twice, and are counted once"),
            (
                losses.holes.count + losses.instance_holes.count > 0,
                "a log has had a hole, which is taken as missing data",
            ),
        ];
        hints.extend(lost.into_iter().filter(|(has_happened, _)| *has_happened).map(|(_, hint)| hint.to_owned()));
        hints
    }

    fn unreadable_lines(&self) -> Option<u64> {
        Some(self.unreadable.0)
    }
}
