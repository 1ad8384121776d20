//! Times on the command line, and the range that `--from` and `--to` give.

use super::failure::Failure;
use crate::daemon;
use crate::model::time::{HOUR, MINUTE, Period, from_unix_seconds, seconds, to_text};
use crate::model::{Millis, Span};

const DAY: Millis = 24 * HOUR;
/// A quarter of a year costs a store 40,000 queries even if it is empty. More is a slip in the year or the unit.
const LONGEST_RANGE: Millis = 92 * DAY;
/// A time that is no further ahead than this may be the present by another clock.
const CLOCK_SLACK: Millis = MINUTE;
const HOW_TO_WRITE: &str = "A number is read as Unix seconds, and a date is written as 2026-03-01T00:00:00Z";

#[derive(clap::Args, Clone, Copy)]
#[group(skip)]
pub struct TimeRange {
    /// RFC 3339, Unix seconds or now-2h [default: a file's start]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub from: Option<Millis>,
    /// The same [default: now, or a file's end]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub to: Option<Millis>,
}

impl TimeRange {
    pub fn check_order(self) -> Result<(), Failure> {
        match self.from.zip(self.to) {
            Some((from, to)) if from >= to => Err(Failure::Usage(format!(
                "expected --from to be earlier than --to, found {} and {}",
                to_text(from),
                to_text(to)
            ))),
            _ => Ok(()),
        }
    }

    pub fn contains(self, time: Millis) -> bool {
        self.from.is_none_or(|from| from <= time) && self.to.is_none_or(|to| time <= to)
    }

    /// What to read of a recording that covers `data`.
    pub fn in_recording(self, data: Span) -> Result<Span, Failure> {
        let span =
            Span::new(self.from.unwrap_or(data.start).max(data.start), self.to.unwrap_or(data.end).min(data.end));
        let [start, end] = [data.start + 1, data.end].map(to_text);
        let outside = || format!("no route has data in that range: the recording runs from {start} to {end}");
        Some(span).filter(|span| span.length() >= 0).ok_or_else(|| Failure::Impossible(outside()))
    }

    /// What to read of a store whose samples are all in `delay` after `now`. Without `--from`, it is `length` long.
    pub fn in_store(self, now: Millis, delay: Millis, length: Option<Millis>) -> Result<Span, Failure> {
        let is_future = |&time: &Millis| time > now + CLOCK_SLACK;
        let end = self.to.filter(|to| !is_future(to)).unwrap_or(now - delay);
        let start = self.from.or(length.map(|length| end - length));
        let start = start.ok_or_else(|| Failure::Usage("expected --from TIME, such as --from now-2h".to_owned()))?;
        if is_future(&start) {
            return Err(Failure::Usage(format!("--from is {}, which is in the future", to_text(start))));
        }
        if end - start > LONGEST_RANGE {
            return Err(Failure::Usage(format!(
                "--from is {}, {} days before the end; expected at most {}. {HOW_TO_WRITE}",
                to_text(start),
                (end - start) / DAY,
                LONGEST_RANGE / DAY
            )));
        }
        if let Some(to) = self.to.filter(is_future) {
            tracing::warn!("--to is {}, which is in the future; reading up to now", to_text(to));
        }
        Ok(Span::new(start, end))
    }
}

/// Refuses a time so long before the data that it must be mistyped.
pub fn check_near(flag: &str, time: Millis, data_start: Millis) -> Result<(), Failure> {
    let days = (data_start - time) / DAY;
    match data_start - time {
        ..=LONGEST_RANGE => Ok(()),
        _ => Err(Failure::Usage(format!("{flag} is {}, {days} days before the data. {HOW_TO_WRITE}", to_text(time)))),
    }
}

pub fn parse_time(text: &str) -> Result<Millis, String> {
    parse(text, daemon::now())
}

/// RFC 3339, Unix seconds, `now` or `now-2h`.
fn parse(text: &str, now: Millis) -> Result<Millis, String> {
    let text = text.trim();
    let time = match text.to_lowercase().strip_prefix("now").map(str::trim) {
        Some("") => Some(now),
        Some(ago) => ago.strip_prefix('-').and_then(|ago| ago.parse::<Period>().ok()).map(|ago| now - ago.0),
        None => match text.parse::<f64>() {
            Ok(unix_seconds) => from_unix_seconds(unix_seconds),
            Err(_) => text.parse::<jiff::Timestamp>().ok().map(|time| time.as_millisecond()),
        },
    };
    let expected = || {
        format!(
            "expected a time such as 2026-03-01T14:00:00Z (with its zone), Unix seconds, now or now-2h, found {text:?}"
        )
    };
    time.and_then(|time| from_unix_seconds(seconds(time))).ok_or_else(expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form() {
        let now = 1_772_373_600_000;
        for text in ["now", "1772373600", "2026-03-01T14:00:00Z", "2026-03-01 15:00:00+01:00"] {
            assert_eq!(parse(text, now), Ok(now), "{text}");
        }
        assert_eq!(parse("now-1h30m", now), Ok(now - 5_400_000));
    }

    #[test]
    fn a_store_is_asked_for_neither_the_future_nor_decades() {
        let now = 1_772_373_600_000;
        let span = |from, to| {
            let [from, to] = [from, to].map(|text| parse(text, now).ok());
            TimeRange { from, to }.in_store(now, 5_000, Some(HOUR)).map_err(|failure| failure.to_string())
        };
        assert_eq!(span("now-2h", "2099-01-01T00:00:00Z"), Ok(Span::new(now - 2 * HOUR, now - 5_000)));
        assert_eq!(span("", "2099-01-01T00:00:00Z"), Ok(Span::new(now - HOUR - 5_000, now - 5_000)));
        assert_eq!(span("now-400d", "now-399d"), Ok(Span::new(now - 400 * DAY, now - 399 * DAY)));
        assert!(span("20260301", "").unwrap_err().contains("1970-08-23"));
        assert!(span("2025-03-01T13:00:00Z", "").unwrap_err().contains("365 days"));
        assert!(span("2026030113", "").unwrap_err().contains("in the future"));
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        for text in ["2026-03-01T14:00:00", "1772373600000", "now-2", "yesterday", "NaN"] {
            assert!(parse(text, 0).is_err(), "{text}");
        }
    }
}
