//! From the first limit to the last word. However it ends, it says what is in force.

use super::journal::Journal;
use super::lookout::Lookout;
use super::switch::Switch;
use crate::cli::failure::Failure;
use crate::daemon::{self, Feed};
use crate::engine::{Controller, Drill};
use crate::model::recovery::{Ending, Move, Reason};
use crate::model::time::{seconds, to_duration};
use crate::model::words::duration;
use crate::model::{Millis, Row};
use crate::view::recovery;

pub enum Pilot {
    Recovery(Box<Controller>),
    Drill(Drill),
}

pub struct Session<'a, F> {
    pub lookout: Lookout<'a, F>,
    pub journal: Journal,
    pub switch: Switch,
    pub pilot: Pilot,
}

enum Stop {
    Ended(Ending),
    /// With why. The limit is still the one that was last set.
    CutShort(String),
    /// With why. It may or may not have taken effect.
    CommandFailed(String),
}

impl<F: Feed> Session<'_, F> {
    pub async fn run(mut self, row: &Row, time_limit: Millis) -> Result<(), Failure> {
        let mut in_force = None;
        let stop = self.steer(row, time_limit, daemon::interruption()?, &mut in_force).await;
        let helpful = if let Pilot::Recovery(controller) = &self.pilot { controller.safe_limit() } else { None };
        let (verdict, wanted) = match &stop {
            Stop::Ended(Ending::DataLost) => (recovery::ending(Ending::DataLost), helpful),
            Stop::Ended(ending) => (recovery::ending(*ending), None),
            Stop::CutShort(why) | Stop::CommandFailed(why) => (format!("Stopped: {why}."), helpful),
        };
        self.journal.say(&verdict);

        let is_settled = wanted == in_force && !matches!(stop, Stop::CommandFailed(_));
        let outcome = if is_settled { Ok(()) } else { self.switch.set(wanted).await };
        let condition = self.condition(wanted, in_force, &outcome);
        self.journal.say(&condition);
        match stop {
            _ if outcome.is_err() => Err(Failure::Impossible(condition)),
            Stop::Ended(
                Ending::HeldByALoop
                | Ending::WasShortOfCapacity { .. }
                | Ending::CameBackAlone
                | Ending::Rehearsed { .. },
            ) => Ok(()),
            Stop::Ended(Ending::LimitDoesNotHelp { .. }) => Err(Failure::CheckFailed("limiting did not help".into())),
            _ => Err(Failure::Impossible(format!("{verdict} {condition}"))),
        }
    }

    /// A command that is running is let finish, so that what is in force is known.
    async fn steer(
        &mut self,
        row: &Row,
        time_limit: Millis,
        interruption: impl Future<Output = ()>,
        in_force: &mut Option<f64>,
    ) -> Stop {
        let (mut interruption, mut time_up) =
            (std::pin::pin!(interruption), std::pin::pin!(tokio::time::sleep(to_duration(time_limit))));
        let mut pulse = row.pulse;
        let mut moves = vec![match &self.pilot {
            Pilot::Recovery(controller) => Move::Set(Some(controller.limit()), Reason::FirstCut),
            Pilot::Drill(drill) => Move::Set(Some(drill.limit()), Reason::Drill),
        }];
        loop {
            for one in moves {
                let saw = pulse.map(|pulse| format!(" [{}]", recovery::saw(&pulse))).unwrap_or_default();
                match one {
                    Move::End(ending) => return Stop::Ended(ending),
                    Move::Note(note) => self.journal.say(&format!("{}{saw}", recovery::note(note))),
                    Move::Set(rate, reason) => match self.set(rate, reason, &saw).await {
                        Ok(()) => *in_force = rate,
                        Err(why) => return Stop::CommandFailed(why),
                    },
                }
            }
            let row = tokio::select! {
                biased;
                () = &mut interruption => return Stop::CutShort("it was interrupted".to_owned()),
                () = &mut time_up => return Stop::CutShort(format!("{} have passed", duration(seconds(time_limit)))),
                row = self.lookout.next() => row.ok().flatten(),
            };
            pulse = row.as_ref().and_then(|row| row.pulse).or(pulse);
            moves = match &mut self.pilot {
                Pilot::Recovery(controller) => controller.observe(self.lookout.now(), row.as_ref()),
                Pilot::Drill(drill) => drill.observe(self.lookout.now(), row.as_ref()),
            };
        }
    }

    async fn set(&mut self, rate: Option<f64>, reason: Reason, saw: &str) -> Result<(), String> {
        let order = match (rate, self.switch.is_by_hand()) {
            (Some(rate), true) => format!("Set the limit to {} now.", self.switch.words(rate)),
            (Some(rate), false) => format!("Limit: {}.", self.switch.words(rate)),
            (None, true) => "Lift the limit now.".to_owned(),
            (None, false) => "Lifting the limit.".to_owned(),
        };
        self.journal.say(&format!("{} {order}{saw}", recovery::reason(reason)));
        if let Some((text, note)) = rate.filter(|_| self.switch.is_by_hand()).and_then(|rate| self.switch.snippet(rate))
        {
            let is_first = matches!(reason, Reason::FirstCut | Reason::Drill);
            self.journal.quote(&if is_first { format!("{text}\n{note}") } else { text });
        }
        self.switch.set(rate).await?;
        match &mut self.pilot {
            Pilot::Recovery(controller) => controller.note_set(self.lookout.now()),
            Pilot::Drill(drill) => drill.note_set(self.lookout.now()),
        }
        Ok(())
    }

    fn condition(&self, wanted: Option<f64>, in_force: Option<f64>, outcome: &Result<(), String>) -> String {
        let (words, how_to_lift) = (|rate| self.switch.words(rate), self.switch.how_to_lift());
        match (wanted, outcome) {
            (_, Err(why)) => {
                let last = in_force.map_or("none".to_owned(), words);
                format!("What is in force is unknown, as {why}. The last limit known to be set: {last}. {how_to_lift}")
            }
            (Some(rate), _) if self.switch.is_by_hand() => {
                format!("Leave the limit at {}, under which it coped. {how_to_lift}", words(rate))
            }
            (Some(rate), _) => format!("A limit of {} is in force, under which it coped. {how_to_lift}", words(rate)),
            (None, _) if self.switch.is_by_hand() => "Make sure that the limit is lifted.".to_owned(),
            (None, _) => "The limit is lifted.".to_owned(),
        }
    }
}
