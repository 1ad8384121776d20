//! Times and durations as logs write them. A form that could mean two things is not read.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::field::unit_named;
use crate::model::time::{MICROS_PER_SECOND, Micros};

const MONTHS: [&[u8; 3]; 12] =
    [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];
/// From 1973 to 2100. The range is narrow enough for a number's size to give its unit.
const UNIX_SECONDS: std::ops::Range<i64> = 100_000_000..4_102_444_800;

const COMMON_LOG_BYTES: usize = "01/Mar/2026:14:00:00 +0000".len();

/// From the year down to the minute, and the offset in seconds.
type Minute = ([i32; 5], Option<i32>);

/// Remembers the last minute, which most lines share.
#[derive(Debug)]
pub struct Clock {
    zone: TimeZone,
    last: Option<(Minute, Micros)>,
    /// The last stamp in the common log form. It is in whole seconds, so many lines have the same.
    repeated: Option<([u8; COMMON_LOG_BYTES], Micros)>,
    /// Whether a stamp has had no zone of its own.
    pub has_used_zone: bool,
}

impl Clock {
    pub fn new(zone: TimeZone) -> Self {
        Self { zone, last: None, repeated: None, has_used_zone: false }
    }

    /// A number is in `unit_seconds` from any origin if that is given, and otherwise a Unix time.
    pub fn read(&mut self, text: &[u8], unit_seconds: Option<f64>) -> Option<Micros> {
        let Some(common) = text.as_array().filter(|text| text[2] == b'/') else {
            return self.parse(text, unit_seconds);
        };
        if self.repeated.is_none_or(|(last, _)| last != *common) {
            self.repeated = Some((*common, self.parse(text, unit_seconds)?));
        }
        self.repeated.map(|(_, time)| time)
    }

    fn parse(&mut self, text: &[u8], unit_seconds: Option<f64>) -> Option<Micros> {
        let two = |at| digits(text.get(at..at + 2)?);
        let (date, rest) = match *text {
            [_, _, b'/', a, b, c, b'/', _, _, _, _, b':', ref rest @ ..] => {
                let month = MONTHS.iter().position(|name| **name == [a, b, c].map(|letter| letter | 0x20))?;
                ([digits(&text[7..11])?, month as i32 + 1, two(0)?], rest)
            }
            [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _, b'T' | b't' | b' ', ref rest @ ..] => {
                ([digits(&text[..4])?, two(5)?, two(8)?], rest)
            }
            _ => return number_as_time(text, unit_seconds),
        };
        let [h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = *rest else { return None };
        let (micros, zone) = fraction(rest, MICROS_PER_SECOND);
        let offset = match zone.trim_ascii_start() {
            [] => None,
            zone => Some(offset_seconds(zone)?),
        };
        let minute = ([date[0], date[1], date[2], digits(&[h1, h2])?, digits(&[m1, m2])?], offset);
        if self.last.is_none_or(|(last, _)| last != minute) {
            self.last = Some((minute, self.start_of(minute)?));
        }
        let second = digits(&[s1, s2]).filter(|&second| second <= 60)?;
        Some(self.last?.1 + Micros::from(second) * MICROS_PER_SECOND + micros)
    }

    fn start_of(&mut self, ([year, month, day, hour, minute], offset): Minute) -> Option<Micros> {
        let civil = DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, 0, 0).ok()?;
        self.has_used_zone |= offset.is_none();
        let zone = if offset.is_some() { &TimeZone::UTC } else { &self.zone };
        // When clocks go back, an hour comes twice. The line before says which this is.
        let both = [zone.to_timestamp(civil).ok()?, zone.to_ambiguous_timestamp(civil).later().ok()?];
        let distance = |seconds: &i64| self.last.map(|(_, last)| seconds.abs_diff(last / MICROS_PER_SECOND));
        let seconds =
            both.map(|time| time.as_second()).into_iter().min_by_key(distance)? - i64::from(offset.unwrap_or(0));
        UNIX_SECONDS.contains(&seconds).then_some(seconds * MICROS_PER_SECOND)
    }
}

pub fn offset_seconds(zone: &[u8]) -> Option<i32> {
    let (sign, hours, minutes) = match *zone {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] | [b'G', b'M', b'T'] => return Some(0),
        [sign @ (b'+' | b'-'), a, b] => (sign, [a, b], *b"00"),
        [sign @ (b'+' | b'-'), a, b, c, d] | [sign @ (b'+' | b'-'), a, b, b':', c, d] => (sign, [a, b], [c, d]),
        _ => return None,
    };
    let seconds = 3600 * digits(&hours).filter(|&hours| hours < 24)? + 60 * digits(&minutes)?;
    Some(if sign == b'-' { -seconds } else { seconds })
}

pub fn digits(text: &[u8]) -> Option<i32> {
    let (number, rest) = whole(text)?;
    number.try_into().ok().filter(|_| rest.is_empty())
}

/// The leading digits, and what follows them.
fn whole(text: &[u8]) -> Option<(i64, &[u8])> {
    let (mut number, mut length) = (0_i64, 0);
    for digit in text.iter().take_while(|byte| byte.is_ascii_digit()) {
        (number, length) = (number.checked_mul(10)?.checked_add(i64::from(digit - b'0'))?, length + 1);
    }
    (length > 0).then_some((number, &text[length..]))
}

/// A leading `.123` in parts of `one`, which is a power of ten, and what follows it.
fn fraction(text: &[u8], one: i64) -> (i64, &[u8]) {
    let [b'.' | b',', rest @ ..] = text else { return (0, text) };
    let (mut parts, mut place, mut length) = (0, one, 0);
    for digit in rest.iter().take_while(|byte| byte.is_ascii_digit()) {
        place /= 10;
        (parts, length) = (parts + i64::from(digit - b'0') * place, length + 1);
    }
    (parts, &rest[length..])
}

fn number_as_time(text: &[u8], unit_seconds: Option<f64>) -> Option<Micros> {
    const NANOS: i64 = 1_000_000_000;
    let (number, rest) = whole(text)?;
    let by_size =
        || [1, 1000, 1_000_000, NANOS].into_iter().find(|per_second| UNIX_SECONDS.contains(&(number / per_second)));
    let per_second = unit_seconds.map(|unit| unit.recip().round() as i64).or_else(by_size)?;
    let (nanos, rest) = fraction(rest, NANOS / per_second);
    let is_time = rest.is_empty() && number / per_second < UNIX_SECONDS.end;
    is_time.then(|| (number * (NANOS / per_second) + nanos) / 1000)
}

/// In seconds. A unit in the text, as in `12ms` or `1m30s`, wins over `unit_seconds`.
pub fn duration(text: &[u8], unit_seconds: Option<f64>) -> Option<f64> {
    const PARTS: i64 = 1_000_000_000_000;
    // HAProxy marks a time that it logged early with a plus.
    let text = text.strip_prefix(b"+").unwrap_or(text);
    let (number, rest) = whole(text).or((text.first() == Some(&b'.')).then_some((0, text)))?;
    let (parts, rest) = fraction(rest, PARTS);
    let number = number as f64 + parts as f64 / PARTS as f64;
    if rest.is_empty() {
        return Some(number * unit_seconds?);
    }
    let (text, unit) = (str::from_utf8(text).ok()?, str::from_utf8(rest).ok()?);
    let scientific = || Some(text.parse::<f64>().ok()? * unit_seconds?);
    let compound = || Some(humantime::parse_duration(text).ok()?.as_secs_f64());
    unit_named(unit.trim_start()).map(|unit| number * unit).or_else(scientific).or_else(compound)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{assert_near, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_form_gives_back_the_time_that_jiff_wrote(millis in 100_000_000_000..4_000_000_000_000_i64, minutes in -720..840_i32) {
            let zone = TimeZone::fixed(jiff::tz::Offset::from_seconds(60 * minutes).unwrap());
            let time = jiff::Timestamp::from_millisecond(millis).unwrap().to_zoned_datetime(zone.clone());
            let forms = ["%d/%b/%Y:%H:%M:%S%.3f %z", "%d/%b/%Y:%H:%M:%S%.3f", "%Y-%m-%dT%H:%M:%S%.9f%:z", "%Y/%m/%d %H:%M:%S%.f", "%s%.3f", "%s%3f", "%s%9f"];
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
        ];
        for text in forms.into_iter().chain(["0001-01-01T00:00:00Z", "99999999999999999999", "-5", ""]) {
            assert_eq!(Clock::new(TimeZone::UTC).read(text.as_bytes(), None), None, "{text}");
        }
    }

    #[test]
    fn a_duration_takes_its_own_unit_or_else_the_columns() {
        for (text, seconds) in [
            ("250", 0.25),
            ("+250", 0.25),
            ("0,5", 5e-4),
            ("2.5e2", 0.25),
            ("1.5 s", 1.5),
            ("12µs", 12e-6),
            ("1m30s", 90.0),
        ] {
            assert_near(duration(text.as_bytes(), Some(1e-3)).unwrap(), seconds, 1e-9);
        }
        assert_eq!([duration(b"250", None), duration(b"-1", Some(1.0)), duration(b"1,234.5", Some(1.0))], [None; 3]);
    }
}
