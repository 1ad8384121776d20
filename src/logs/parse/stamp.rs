//! Times as logs write them. A form that could mean two things is not read.

use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use super::number::{digits, fraction, whole};
use crate::model::time::{MICROS_PER_SECOND, Micros};

/// From 1973 to 2100. The range is narrow enough for a number's size to give its unit.
const UNIX_SECONDS: std::ops::Range<i64> = 100_000_000..4_102_444_800;

/// A stamp up to its minute.
const FORMS: [&str; 5] = ["%Y-%m-%dT%H:%M", "%d/%b/%Y:%H:%M", "%Y-%m-%d %H:%M", "%Y/%m/%d %H:%M", "%Y-%m-%dt%H:%M"];

/// Reading a date costs as much as the rest of a line, so the last minute is remembered, which most lines share.
#[derive(Debug)]
pub struct Clock {
    zone: TimeZone,
    /// The text before that stamp's seconds and after them, and when its minute began.
    minute_text: Vec<u8>,
    zone_text: Vec<u8>,
    minute: Option<Micros>,
    /// Whether a stamp has had no zone of its own.
    pub has_used_zone: bool,
}

impl Clock {
    pub fn new(zone: TimeZone) -> Self {
        Self { zone, minute_text: Vec::new(), zone_text: Vec::new(), minute: None, has_used_zone: false }
    }

    /// A number is in `unit_seconds` from any origin if that is given, and otherwise a Unix time.
    pub fn read(&mut self, text: &[u8], unit_seconds: Option<f64>) -> Option<Micros> {
        let minute_bytes = match text {
            [_, _, b'/', ..] => "01/Mar/2026:14:00".len(),
            [_, _, _, _, b'-' | b'/', ..] => "2026-03-01T14:00".len(),
            _ => return number_as_time(text, unit_seconds),
        };
        let (minute_text, &[b':', tens, ones, ref rest @ ..]) = text.split_at_checked(minute_bytes)? else {
            return None;
        };
        let second = digits(&[tens, ones]).filter(|&second| second <= 60)?;
        let (micros, zone_text) = fraction(rest, MICROS_PER_SECOND);
        if minute_text != self.minute_text || zone_text != self.zone_text {
            self.minute = Some(self.start_of(minute_text, zone_text.trim_ascii_start())?);
            minute_text.clone_into(&mut self.minute_text);
            zone_text.clone_into(&mut self.zone_text);
        }
        Some(self.minute? + Micros::from(second) * MICROS_PER_SECOND + micros)
    }

    fn start_of(&mut self, minute_text: &[u8], zone_text: &[u8]) -> Option<Micros> {
        let civil = FORMS.iter().find_map(|form| DateTime::strptime(form, minute_text).ok())?;
        let zone = if zone_text.is_empty() { self.zone.clone() } else { fixed_zone(zone_text)? };
        self.has_used_zone |= zone_text.is_empty();
        // When clocks go back, an hour comes twice. The line before says which this is.
        let both = [zone.to_timestamp(civil).ok()?, zone.to_ambiguous_timestamp(civil).later().ok()?];
        let distance = |seconds: &i64| self.minute.map(|last| seconds.abs_diff(last / MICROS_PER_SECOND));
        let seconds = both.map(|time| time.as_second()).into_iter().min_by_key(distance)?;
        UNIX_SECONDS.contains(&seconds).then_some(seconds * MICROS_PER_SECOND)
    }
}

/// UTC, or an offset from it. Go follows the offset with the zone's name.
pub fn fixed_zone(text: &[u8]) -> Option<TimeZone> {
    let mut words = text.splitn(2, |&byte| byte == b' ');
    match (words.next()?, words.next()) {
        (b"Z" | b"z" | b"UTC" | b"GMT", None) => Some(TimeZone::UTC),
        (offset @ [b'+' | b'-', ..], name) if name.unwrap_or_default().iter().all(u8::is_ascii_uppercase) => {
            DateTimeParser::new().parse_time_zone(offset).ok()
        }
        _ => None,
    }
}

fn number_as_time(text: &[u8], unit_seconds: Option<f64>) -> Option<Micros> {
    const NANOS: i64 = 1_000_000_000;
    /// Go writes `1.772373600123e+09`. A shorter one has been rounded by a spreadsheet.
    const SCIENTIFIC_BYTES: usize = "1.772373600e+09".len();
    if text.len() >= SCIENTIFIC_BYTES && text.ends_with(b"e+09") {
        let seconds: f64 = str::from_utf8(text).ok()?.parse().ok()?;
        return UNIX_SECONDS.contains(&(seconds as i64)).then(|| (seconds * 1e6).round() as Micros);
    }
    let (number, rest) = whole(text)?;
    let by_size =
        || [1, 1000, 1_000_000, NANOS].into_iter().find(|per_second| UNIX_SECONDS.contains(&(number / per_second)));
    let per_second = unit_seconds.map(|unit| unit.recip().round() as i64).or_else(by_size)?;
    let (nanos, rest) = fraction(rest, NANOS / per_second);
    let is_time = rest.is_empty() && number / per_second < UNIX_SECONDS.end;
    is_time.then(|| (number * (NANOS / per_second) + nanos) / 1000)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_form_gives_back_the_time_that_jiff_wrote(millis in 100_000_000_000..4_000_000_000_000_i64, minutes in -720..840_i32) {
            let zone = TimeZone::fixed(jiff::tz::Offset::from_seconds(60 * minutes).unwrap());
            let time = jiff::Timestamp::from_millisecond(millis).unwrap().to_zoned_datetime(zone.clone());
            let forms = ["%d/%b/%Y:%H:%M:%S%.3f %z", "%d/%b/%Y:%H:%M:%S%.3f", "%Y-%m-%dT%H:%M:%S%.9f%:z", "%Y/%m/%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f %z CET", "%s%.3f", "%s%3f", "%s%9f"];
            let mut clock = Clock::new(zone);
            for text in forms.map(|form| time.strftime(form).to_string()) {
                prop_assert_eq!(clock.read(text.as_bytes(), None), Some(1000 * millis), "{}", text);
            }
        }
    }

    #[test]
    fn the_hour_that_comes_twice_follows_the_order_of_the_lines() {
        let mut clock = Clock::new(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        let times = ["02:40", "02:59", "02:00", "02:59", "02:20", "02:45", "03:00"];
        let read = times.map(|time| clock.read(format!("2026-10-25 {time}:00").as_bytes(), None).unwrap());
        assert_eq!(read.map(|time| (time - read[0]) / 60_000_000), [0, 19, 20, 19, 40, 65, 80]);
    }

    #[test]
    fn what_would_have_to_be_guessed_is_not_read() {
        let forms = [
            "01/02/2024 10:00:00",
            "45246.76",
            "1.7E+09",
            "20231116181546",
            "2024-02-30T00:00:00Z",
            "2024-01-01 10:00:00 EST",
            "2024-01-01T10:00:00Z INF Starting",
        ];
        for text in forms.into_iter().chain(["0001-01-01T00:00:00Z", "99999999999999999999", "-5", ""]) {
            assert_eq!(Clock::new(TimeZone::UTC).read(text.as_bytes(), None), None, "{text}");
        }
    }
}
