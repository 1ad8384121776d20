//! One log's format: how a line is cut, and what its values mean.

use jiff::tz::TimeZone;

use super::csv::Table;
use super::dialect::Dialect;
use super::field::{Columns, Field, Values};
use super::json;
use super::options::LogOptions;
use super::stamp::{self, Clock, digits};
use super::template::Template;
use crate::model::time::{MICROS_PER_SECOND, Micros};
use crate::model::{Outcome, Request};

/// A longer request is a stream or a mistake, and no part of any queue.
const LONGEST_SECONDS: f64 = 3600.0;

/// Why a line was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// With the number of values that were cut from it first.
    Shape(usize),
    Value(Field),
}

#[derive(Debug)]
pub enum Layout {
    Text(Template),
    Json,
    /// With its header, which may come again where files were joined.
    Csv {
        table: Table,
        separator: u8,
        header: Vec<u8>,
    },
}

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    pub names: Vec<String>,
    layout: Layout,
    /// The field at each place, and at each path.
    fields: Vec<Option<Field>>,
    paths: Vec<(String, Field)>,
    pub meaning: Meaning,
}

#[derive(Debug)]
pub struct Meaning {
    pub dialect: Dialect,
    pub columns: Columns,
    pub clock: Clock,
}

impl Format {
    /// `None` if none of the names is a time.
    pub fn new(
        name: &'static str,
        dialect: Dialect,
        layout: Layout,
        names: Vec<String>,
        options: &LogOptions,
    ) -> Option<Self> {
        let mut columns = Some(Columns::among(&names, options)).filter(Columns::has_stamp)?;
        if let Some(time) = columns[Field::Time].take_if(|_| dialect != Dialect::Other) {
            columns[if dialect.stamps_the_end() { Field::End } else { Field::Start }].get_or_insert(time);
        }
        for field in [Field::Duration, Field::ServiceTime, Field::QueueTime, Field::BackendTime] {
            columns[field]
                .iter_mut()
                .for_each(|column| column.unit_seconds = column.unit_seconds.or(dialect.unit_seconds()));
        }
        let fields: Vec<_> = (0..names.len()).map(|index| columns.field_at(index)).collect();
        let paths = names.iter().zip(&fields).filter_map(|(name, field)| Some((name.clone(), (*field)?))).collect();
        let clock = Clock::new(options.timezone.clone().map_or(TimeZone::UTC, |zone| zone.0));
        Some(Self { name, names, layout, fields, paths, meaning: Meaning { dialect, columns, clock } })
    }

    pub fn is_text(&self) -> bool {
        matches!(self.layout, Layout::Text(_))
    }

    /// Its name, with the kind of file where a gateway has two.
    pub fn title(&self) -> String {
        match (&self.layout, self.name) {
            (_, "json" | "csv") => self.name.to_uppercase(),
            (Layout::Json, name) => format!("{name} JSON"),
            (_, "times") => "a list of times".to_owned(),
            (_, name) => name.to_owned(),
        }
    }

    /// The line's values and their meaning. `None` for a line that is meant to hold nothing.
    pub fn cut<'a>(&'a mut self, line: &'a [u8], values: &mut Values<'a>) -> Result<Option<&'a mut Meaning>, Fault> {
        match &mut self.layout {
            Layout::Text(template) => {
                let rest = template.cut(line, &self.fields, values).map_err(Fault::Shape)?;
                // This is where the advice for coarse stamps puts `$msec`.
                let added = rest.trim_ascii_start();
                if self.name == "ingress-nginx" && added.len() == "1700000000.000".len() && added[10] == b'.' {
                    values[Field::End] = added;
                }
            }
            Layout::Json => json::cut(line, &self.paths, values).ok_or(Fault::Shape(0))?,
            Layout::Csv { table, separator, header } => {
                if line == header || line.iter().all(|byte| [*separator, b' ', b'"'].contains(byte)) {
                    return Ok(None);
                }
                let mut cells = table.cells(line).ok_or(Fault::Shape(0))?;
                for (index, field) in self.fields.iter().enumerate() {
                    let cell = cells.next().ok_or(Fault::Shape(index))?;
                    // Beside other separators a comma is a decimal point. In quotes beside commas it may mark thousands.
                    match field {
                        Some(field @ (Field::Duration | Field::ServiceTime))
                            if *separator == b',' && cell.contains(&b',') =>
                        {
                            return Err(Fault::Value(*field));
                        }
                        Some(field) => values[*field] = cell,
                        None => {}
                    }
                }
                if cells.any(|extra| !extra.is_empty()) {
                    return Err(Fault::Shape(self.fields.len()));
                }
            }
        }
        Ok(Some(&mut self.meaning))
    }

    pub fn explain(&self, fault: Fault) -> String {
        let name = |field| self.meaning.columns[field].as_ref().map_or("", |column| &column.name);
        match (fault, &self.layout) {
            (Fault::Shape(_), Layout::Json) => "expected a JSON object".to_owned(),
            (Fault::Shape(_), Layout::Csv { .. }) => format!("expected {} cells, as in the header", self.names.len()),
            (Fault::Shape(cut), Layout::Text(_)) => {
                format!("it fits {} up to field {} of {}", self.title(), cut + 1, self.names.len())
            }
            (Fault::Value(field @ (Field::Start | Field::End | Field::Time)), _) => {
                format!("expected in `{}` a time such as 2026-03-01T14:00:00.123Z, or a Unix time", name(field))
            }
            (Fault::Value(Field::Status), _) => format!("expected an HTTP status in `{}`", name(Field::Status)),
            (Fault::Value(field), _) => format!("expected a duration such as 0.25 or 250ms in `{}`", name(field)),
        }
    }
}

/// Logs write these for a value that they do not have.
pub fn is_missing(value: &[u8]) -> bool {
    matches!(value, b"" | b"-" | b"-1")
}

impl Meaning {
    pub fn request(&mut self, values: &Values<'_>) -> Result<Request, Fault> {
        let logged = self.seconds(values, Field::Duration)?;
        let (start, mut end) = (self.time(values, Field::Start)?.or(self.time(values, Field::Time)?), None);
        if start.is_none() || logged.is_none() {
            end = self.time(values, Field::End)?;
        }
        let between = || Some((end? - start?) as f64 / MICROS_PER_SECOND as f64).filter(|&seconds| seconds >= 0.0);
        let latency = logged.or_else(between);
        let mut outcome = self.outcome(values)?;
        if latency.is_some_and(|seconds| seconds > LONGEST_SECONDS) {
            outcome = Some(Outcome::Ignored);
        }
        let duration_micros = latency.map(|seconds| (seconds * MICROS_PER_SECOND as f64 + 0.5) as u32);
        let stamp_field =
            || [Field::Start, Field::Time].into_iter().find(|&field| self.columns.has(field)).unwrap_or(Field::End);
        let stamp = start.or(end).ok_or_else(|| Fault::Value(stamp_field()))?;

        let queued = self.seconds(values, Field::QueueTime)?.filter(|_| !self.columns.has(Field::ServiceTime));
        let service = self.seconds(values, if queued.is_some() { Field::BackendTime } else { Field::ServiceTime })?;
        let (retries, retried_timeouts) = earlier_attempts(values);
        Ok(Request {
            end: stamp + start.and(duration_micros).map_or(0, Micros::from),
            duration_micros,
            service_seconds: service.map_or(f32::NAN, |seconds| seconds as f32),
            was_queued: queued.map(|seconds| seconds > 0.0),
            stamp_digits: decimal_places(stamp),
            outcome,
            retries,
            retried_timeouts,
            ..Request::default()
        })
    }

    #[inline]
    fn time(&mut self, values: &Values<'_>, field: Field) -> Result<Option<Micros>, Fault> {
        let Some(column) = self.columns[field].as_ref().filter(|_| !is_missing(values[field])) else { return Ok(None) };
        self.clock.read(values[field], column.unit_seconds).ok_or(Fault::Value(field)).map(Some)
    }

    #[inline]
    fn seconds(&self, values: &Values<'_>, field: Field) -> Result<Option<f64>, Fault> {
        let Some(column) = self.columns[field].as_ref().filter(|_| !is_missing(values[field])) else { return Ok(None) };
        match stamp::duration(values[field], column.unit_seconds).filter(|seconds| seconds.is_finite()) {
            Some(seconds) => Ok(Some(seconds)),
            // Numbers of unknown unit are left out, which is said once for the whole log.
            None if column.unit_seconds.is_none() && stamp::duration(values[field], Some(1.0)).is_some() => Ok(None),
            None => Err(Fault::Value(field)),
        }
    }

    fn outcome(&self, values: &Values<'_>) -> Result<Option<Outcome>, Fault> {
        // Its error log tells of a failed request once more.
        if self.dialect == Dialect::Caddy
            && self.columns.has(Field::Logger)
            && !values[Field::Logger].starts_with(b"http.log.access")
        {
            return Ok(Some(Outcome::Ignored));
        }
        if !self.columns.has(Field::Status) {
            return Ok(None);
        }
        let (status, flags) = (values[Field::Status], values[Field::Flags]);
        let by_status = match status.strip_suffix(b".0").unwrap_or(status) {
            // No status was sent. The flags may say why.
            b"-" | b"-1" => Outcome::Abandoned,
            b"460" if self.dialect == Dialect::Alb => Outcome::Abandoned,
            code => Outcome::of_http(code).ok_or(Fault::Value(Field::Status))?,
        };
        let has_flag = |wanted: &[u8]| flags.split(|&byte| byte == b',').any(|flag| flag == wanted);
        Ok(Some(match (self.dialect, flags) {
            _ if by_status == Outcome::Ignored => by_status,
            // No whole request came.
            (Dialect::Haproxy, [_, b'R', ..]) if !flags.starts_with(b"P") => Outcome::Ignored,
            (Dialect::Haproxy, [b'C' | b'c', ..]) => Outcome::Abandoned,
            (Dialect::Haproxy, [b's', ..]) => Outcome::TimedOut,
            (Dialect::Haproxy, [b'S', ..]) => Outcome::Failed,
            // A connection through a TCP proxy.
            (Dialect::Envoy, _) if values[Field::Path] == b"- - -" => Outcome::Ignored,
            (Dialect::Envoy, _) if has_flag(b"DC") => Outcome::Abandoned,
            (Dialect::Envoy, _) if has_flag(b"UT") || has_flag(b"SI") => Outcome::TimedOut,
            (Dialect::Envoy, _) if by_status == Outcome::Abandoned && !is_missing(flags) => Outcome::Failed,
            _ => by_status,
        }))
    }
}

/// The attempts that the gateway made before its last, and how many of those timed out.
fn earlier_attempts(values: &Values<'_>) -> (u8, u8) {
    let count = |field| digits(values[field].strip_prefix(b"+").unwrap_or(values[field]));
    // A comma parts attempts. A colon parts internal redirects, which are not retries.
    let listed = || values[Field::UpstreamStatus].rsplit(|&byte| byte == b',').skip(1);
    let retries =
        count(Field::Retries).or_else(|| Some(count(Field::Attempts)? - 1)).unwrap_or_else(|| listed().count() as i32);
    let retries = retries.clamp(0, u8::MAX.into()) as u8;
    (retries, listed().take(retries.into()).filter(|status| status.ends_with(b"504")).count() as u8)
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
