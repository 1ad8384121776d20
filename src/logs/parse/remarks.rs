//! What to tell the user of a log's format: what was assumed, what it lacks, and what to do if none fits.

use super::detect::Guess;
use super::dialect::Dialect;
use super::field::{Field, plain};
use super::format::Format;
use super::options::{LogOptions, RouteBy};
use crate::model::words::excerpt;

pub fn advice(nearest: Option<&Guess>, sample: &[&[u8]]) -> String {
    const NAME_THE_TIME: &str = "name the key or column that holds the time with --field time=NAME";
    match nearest {
        _ if sample.first().is_some_and(|line| line.starts_with(b"[{") || *line == b"[") => {
            "This is one JSON array. `jq -c '.[]'` turns it into one object to a line.".to_owned()
        }
        None if sample.iter().all(|line| line.starts_with(b"{")) => {
            format!("The nearest format is JSON: {NAME_THE_TIME}.")
        }
        Some(Guess { format, .. }) => format!(
            "The nearest format is {}. For nginx, give its log_format string with --format. For JSON or CSV, {NAME_THE_TIME}.",
            format.title()
        ),
        None => format!("The format has no time in it: {NAME_THE_TIME}."),
    }
}

pub fn assumptions(format: &Format, options: &LogOptions) -> Vec<String> {
    let (meaning, mut notes) = (&format.meaning, Vec::new());
    if meaning.clock.has_used_zone && options.timezone.is_none() {
        notes.push("its times have no zone and are taken as UTC; --timezone gives another".to_owned());
    }
    if let Some(time) = meaning.columns[Field::Time]
        .as_ref()
        .filter(|_| meaning.columns.has(Field::Duration) && !meaning.columns.has(Field::Start))
    {
        let name = excerpt(&time.name);
        notes.push(format!(
            "`{name}` is taken as when a request began; if it is when it ended, give --field end={name}"
        ));
    }
    let duration = meaning.columns[Field::Duration].as_ref().filter(|column| plain(&column.name) == "requesttime");
    if let Some(duration) = duration.filter(|_| !format.is_text() && !options.fields.contains_key(&Field::Duration)) {
        notes.push(format!(
            "`{0}` is taken as seconds, as in nginx; --field duration={0}:ms gives another unit",
            excerpt(&duration.name)
        ));
    }
    let counts_seconds =
        |field: Field| meaning.columns[field].as_ref().filter(|column| column.unit_seconds == Some(1.0));
    if let Some(time) = counts_seconds(Field::Time).filter(|_| options.fields.is_empty()) {
        notes.push(format!("`{0}` is taken as seconds; --field time={0}:ms gives another unit", excerpt(&time.name)));
    }
    notes
}

pub fn lacks(format: &Format, options: &LogOptions) -> Vec<String> {
    let (columns, mut warnings) = (&format.meaning.columns, Vec::new());
    for (field, chosen) in options.fields.iter().filter(|&(&field, _)| !columns.has(field) && field != Field::Time) {
        let names: Vec<&str> = format.names.iter().map(String::as_str).filter(|name| *name != "_").collect();
        warnings.push(format!(
            "it has no `{}` for {}, only {}",
            excerpt(&chosen.name),
            field.key(),
            excerpt(&names.join(", "))
        ));
    }
    for field in [Field::Duration, Field::ServiceTime] {
        if let Some(name) =
            columns[field].as_ref().filter(|column| column.unit_seconds.is_none()).map(|column| excerpt(&column.name))
        {
            warnings.push(format!("`{name}` has no unit, so plain numbers in it are left out; give one with --field {}={name}:ms (or s, us, ns)", field.key()));
        }
    }
    let is_timed = columns.has(Field::Duration) || (columns.has(Field::Start) && columns.has(Field::End));
    if format.meaning.dialect == Dialect::Nginx && !is_timed {
        warnings.push(
            "no duration is read from it; put $request_time in the log_format, and give that string with --format"
                .to_owned(),
        );
    }
    if [Field::Route, Field::Service, Field::Host].iter().all(|&field| !columns.has(field))
        && columns.has(Field::Path)
        && options.route_by != RouteBy::Path
    {
        warnings.push("it names no backend or host, so it is all one route; --route-by path splits it".to_owned());
    }
    warnings
}
