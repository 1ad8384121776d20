//! The request that a line's values tell of.

use jiff::tz::TimeZone;

use super::columns::Columns;
use super::dialect::Dialect;
use super::duration;
use super::field::{Fault, Field, PerField, Values, is_missing};
use super::number::digits;
use super::outcome::{Exchange, LeftOut};
use super::stamp::Clock;
use crate::model::Request;
use crate::model::time::{MICROS_PER_SECOND, Micros};

/// A longer request is a stream or a mistake, and no part of any queue.
const LONGEST_SECONDS: f64 = 3600.0;

#[derive(Debug)]
pub struct Meaning {
    pub dialect: Dialect,
    pub columns: Columns,
    pub clock: Clock,
    /// The durations that have come as numbers of no known unit.
    pub lacks_unit: PerField<bool>,
    has_proxied: bool,
}

impl Meaning {
    pub fn new(dialect: Dialect, mut columns: Columns, zone: TimeZone) -> Self {
        // Beside a start, a gateway's plain `time` is the logger's, which is too coarse to give a duration.
        if let Some(time) = columns[Field::Time].take_if(|_| dialect != Dialect::Other)
            && !columns.has(Field::Start)
        {
            columns[if dialect.stamps_the_end() { Field::End } else { Field::Start }].get_or_insert(time);
        }
        for field in Field::DURATIONS {
            if let Some(column) = columns[field].as_mut().filter(|column| column.unit_seconds.is_none()) {
                (column.unit_seconds, column.is_assumed) = (dialect.unit_seconds(), true);
            }
        }
        Self { dialect, columns, clock: Clock::new(zone), lacks_unit: PerField::default(), has_proxied: false }
    }

    /// The request, or why it is of no backend's queue.
    pub fn request(&mut self, values: &Values<'_>) -> Result<Result<Request, LeftOut>, Fault> {
        if self.is_another_log(values) {
            return Err(Fault::OtherLog);
        }
        let logged = self.seconds(values, Field::Duration)?;
        let (start, mut end) = (self.time(values, Field::Start)?.or(self.time(values, Field::Time)?), None);
        if start.is_none() || logged.is_none() {
            end = self.time(values, Field::End)?;
        }
        let stamp_field = || Field::STAMPS.into_iter().find(|&field| self.columns.has(field)).unwrap_or(Field::End);
        let stamp = start.or(end).ok_or_else(|| Fault::Value(stamp_field()))?;
        let between = || Some((end? - start?) as f64 / MICROS_PER_SECOND as f64).filter(|&seconds| seconds >= 0.0);
        let latency = logged.or_else(between);

        let backend = self.seconds(values, Field::BackendTime)?;
        let replying_seconds = latency.zip(backend).map(|(whole, until_reply)| whole - until_reply);
        let exchange = Exchange {
            dialect: self.dialect,
            columns: &self.columns,
            values,
            replying_seconds,
            has_proxied: self.has_proxied,
        };
        self.has_proxied = self.has_proxied || !exchange.reached_no_backend();
        let outcome = match exchange.outcome()? {
            Err(why) => return Ok(Err(why)),
            _ if latency > Some(LONGEST_SECONDS) => return Ok(Err(LeftOut::Stream)),
            Ok(outcome) => outcome,
        };

        let duration_micros = latency.map(|seconds| (seconds * MICROS_PER_SECOND as f64 + 0.5) as u32);
        let queued = self.seconds(values, Field::QueueTime)?.filter(|_| !self.columns.has(Field::ServiceTime));
        let service = if queued.is_some() { backend } else { self.seconds(values, Field::ServiceTime)? };
        let (retries, retried_timeouts) = earlier_attempts(values);
        Ok(Ok(Request {
            end: stamp + start.and(duration_micros).map_or(0, Micros::from),
            duration_micros,
            service_seconds: service.map_or(f32::NAN, |seconds| seconds as f32),
            was_queued: queued.map(|seconds| seconds > 0.0),
            stamp_digits: decimal_places(stamp),
            outcome,
            retries,
            retried_timeouts,
            ..Request::default()
        }))
    }

    /// Caddy's error log tells of a failed request once more, in the same shape.
    fn is_another_log(&self, values: &Values<'_>) -> bool {
        self.dialect == Dialect::Caddy
            && self.columns.has(Field::Logger)
            && !values[Field::Logger].starts_with(b"http.log.access")
    }

    #[inline]
    fn time(&mut self, values: &Values<'_>, field: Field) -> Result<Option<Micros>, Fault> {
        let Some(column) = self.columns[field].as_ref().filter(|_| !is_missing(values[field])) else { return Ok(None) };
        self.clock.read(values[field], column.unit_seconds).ok_or(Fault::Value(field)).map(Some)
    }

    #[inline]
    fn seconds(&self, values: &Values<'_>, field: Field) -> Result<Option<f64>, Fault> {
        let Some(column) = self.columns[field].as_ref().filter(|_| !is_missing(values[field])) else { return Ok(None) };
        let read = |text| duration::seconds(text, column.unit_seconds).filter(|seconds| seconds.is_finite());
        match read(values[field]) {
            Some(seconds) => Ok(Some(seconds)),
            // Numbers of unknown unit are left out, which is said once for the whole log.
            None if self.lacks_unit[field] && duration::is_bare(values[field]) => Ok(None),
            // nginx lists a time for each attempt. The request took them all, and the last one served it.
            None if values[field].contains(&b' ') => {
                let entries =
                    values[field].split(|&byte| byte == b' ').map(|one| one.strip_suffix(b",").unwrap_or(one));
                let mut times = entries.filter(|one| !is_missing(one) && *one != b":").map(read);
                let combine = |sum, one: Option<f64>| Some(one? + if field == Field::Duration { sum } else { 0.0 });
                times
                    .next()
                    .map(|first| times.try_fold(first?, combine))
                    .map(|sum| sum.ok_or(Fault::Value(field)))
                    .transpose()
            }
            None => Err(Fault::Value(field)),
        }
    }
}

/// The attempts that the gateway made before its last, and how many of those timed out.
fn earlier_attempts(values: &Values<'_>) -> (u8, u8) {
    let count = |field| digits(values[field].strip_prefix(b"+").unwrap_or(values[field]));
    // In a service time, a comma with no space after it is a decimal point.
    let times =
        Some(values[Field::ServiceTime]).filter(|times| times.windows(2).any(|two| two == b", ")).unwrap_or_default();
    let lists = [values[Field::UpstreamStatus], values[Field::UpstreamAddress], times];
    let list = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
    // A comma parts attempts. A colon parts internal redirects, which are not retries.
    let listed = || list.rsplit(|&byte| byte == b',').skip(1);
    let retries =
        count(Field::Retries).or_else(|| Some(count(Field::Attempts)? - 1)).unwrap_or_else(|| listed().count() as i32);
    let retries = retries.clamp(0, u8::MAX.into()) as u8;
    let has_timed_out = |entry: &&[u8]| *entry == b"504" || entry.ends_with(b" 504");
    (retries, listed().take(retries.into()).filter(has_timed_out).count() as u8)
}

fn decimal_places(time: Micros) -> u8 {
    let (mut fraction, mut places) = (time % MICROS_PER_SECOND, 6);
    if fraction == 0 {
        return 0;
    }
    while fraction % 10 == 0 {
        (fraction, places) = (fraction / 10, places - 1);
    }
    places
}
