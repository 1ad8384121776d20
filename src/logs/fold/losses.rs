//! What was read, and yet did not go into the figures.

use crate::model::Span;
use crate::model::time::{seconds, to_text};
use crate::model::words::{count, duration};

#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// Lines, as are the next two.
    pub late: u64,
    pub over_route_limit: u64,
    pub copies: u64,
    /// In the whole log, and in single instances' parts of it.
    pub holes: HoleCount,
    pub instance_holes: HoleCount,
    /// Whether some instance of a route has no figures of its own.
    pub is_over_instance_limit: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct HoleCount {
    pub count: usize,
    seconds: f64,
    longest: Span,
}

impl HoleCount {
    pub fn add(&mut self, hole: Span) {
        (self.count, self.seconds) = (self.count + 1, self.seconds + seconds(hole.length()));
        if hole.length() > self.longest.length() {
            self.longest = hole;
        }
    }

    fn in_words(&self, whose: &str) -> Option<String> {
        (self.count > 0).then(|| {
            format!(
                "{whose} has {} of {} in all, the longest from {}; that time is taken as missing, not as gaps between arrivals",
                count(self.count, "hole"),
                duration(self.seconds),
                to_text(self.longest.start)
            )
        })
    }
}

impl Losses {
    pub fn in_words(&self, most_routes: usize) -> Vec<String> {
        let lines = |lines: u64, what: &str| (lines > 0).then(|| format!("{} {what}", count(lines as usize, "line")));
        let all = [
            lines(self.late, "came after their time had been judged, and are left out"),
            lines(
                self.over_route_limit,
                &format!("are left out, of the rarest routes beyond the limit of {most_routes}"),
            ),
            lines(self.copies, "repeat others, as in a copy or an overlapping export, and are counted once"),
            self.holes.in_words("the log"),
            self.instance_holes.in_words("the log of one instance or another"),
            self.is_over_instance_limit.then(|| {
                "there are too many routes times instances for each to have its own figures; the routes' are whole"
                    .to_owned()
            }),
        ];
        all.into_iter().flatten().collect()
    }
}
