//! What to tell the user of a log's format: what was assumed, what it lacks, and what to do if none fits.

use super::columns::{Choices, Columns};
use super::detect::Guess;
use super::dialect::Dialect;
use super::field::{Field, plain};
use super::format::Format;
use super::options::{LogOptions, RouteBy};
use crate::model::words::{excerpt, printable};

pub fn advice(nearest: Option<&Guess>, sample: &[&[u8]]) -> String {
    const NAME_THE_TIME: &str = "name the key or column that holds the time with --field time=NAME";
    let begins_with = |starts: &[&str]| {
        let is_start = |line: &&[u8]| starts.iter().any(|start| line.starts_with(start.as_bytes()));
        sample.first().is_some_and(is_start)
    };
    match nearest {
        Some(Guess { doubt: Some(doubt), .. }) => printable(doubt).into_owned(),
        _ if begins_with(&["[{"]) || sample.first() == Some(&&b"["[..]) => {
            "This is one JSON array. `jq -c '.[]'` turns it into one object to a line.".to_owned()
        }
        _ if begins_with(&["{\"events\"", "{\"messageType\""]) || sample.first() == Some(&&b"{"[..]) => {
            "This JSON does not have one request to a line. `jq -c .` puts each object on one, and \
             `jq -c '(.events // .logEvents)[]'` unpacks CloudWatch's."
                .to_owned()
        }
        _ if sample.iter().any(|line| line.starts_with(b"{") && line.windows(4).any(|four| four == br"\x22")) => {
            "nginx has written escapes that JSON does not have. Give its log_format `escape=json`.".to_owned()
        }
        Some(Guess { format, .. }) => format!(
            "The nearest format is {}. For nginx, give its log_format string with --format. For JSON or CSV, {NAME_THE_TIME}.",
            format.title()
        ),
        None if sample.iter().all(|line| line.starts_with(b"{")) => {
            format!("The nearest format is JSON: {NAME_THE_TIME}.")
        }
        None => format!("No format with a time in it fits: {NAME_THE_TIME}, or give nginx's log_format with --format."),
    }
}

/// The setting that gives a format stamps fine enough for the gaps between arrivals.
pub fn finer_stamps(format: &Format) -> &'static str {
    let is_json = !format.is_text() && format.name != "csv";
    match (format.meaning.dialect, format.name) {
        (Dialect::IngressNginx | Dialect::Nginx, _) if is_json => {
            r#"add `"msec": "$msec"` to the keys of the JSON in nginx's log format"#
        }
        (_, "ingress-nginx") => "add ` $msec` to the end of log-format-upstream in the controller's ConfigMap",
        (_, "nginx" | "log_format") => {
            "add `$msec` and `$request_time` to nginx's log_format, and pass that string as --format"
        }
        (_, "traefik") if !is_json => "run Traefik with --accesslog.format=json",
        (_, "envoy" | "istio") => "log %START_TIME(%Y-%m-%dT%H:%M:%S.%6fZ)% in place of %START_TIME%",
        (_, "caddy") => "set `time_format rfc3339_nano` in the log's format",
        (_, "haproxy") => "HAProxy logs nothing finer than the milliseconds of `option httplog` without `clf`",
        (_, "alb") => "this gateway logs nothing finer",
        _ => "log each request's time with more decimal places",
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
    let duration = meaning.columns[Field::Duration].as_ref();
    let duration = duration.filter(|column| plain(&column.name) == "requesttime" && column.unit_seconds.is_some());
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
        let names: Vec<&str> = format.names.iter().map(String::as_str).filter(|name| !name.starts_with('_')).collect();
        warnings.push(format!(
            "it has no `{}` for {}, only {}",
            excerpt(&chosen.name),
            field.key(),
            excerpt(&names.join(", "))
        ));
    }
    for field in [Field::Duration, Field::ServiceTime] {
        if let Some(name) =
            columns[field].as_ref().filter(|_| format.meaning.lacks_unit[field]).map(|column| excerpt(&column.name))
        {
            warnings.push(format!("nothing shows the unit of `{name}`, so plain numbers in it are left out; give one with --field {}={name}:ms (or s, us, ns)", field.key()));
        }
    }
    for field in [Field::Status, Field::Duration].into_iter().filter(|&field| !columns.has(field)) {
        let is_like = |name: &&String| {
            let last = name.rsplit_once('.').map(|(_, last)| last.to_owned());
            Columns::among(last.as_slice(), &Choices::new()).has(field)
        };
        warnings.extend(format.names.iter().find(is_like).map(|name| {
            format!("`{0}` is not read; if it is the request's, give --field {1}={0}", excerpt(name), field.key())
        }));
    }
    if !columns.has_status() && format.names.len() > columns.count() {
        warnings
            .push("no status is read from it, so it can have no verdict; name one with --field status=NAME".to_owned());
    }
    if format.meaning.dialect == Dialect::Nginx && !columns.has_duration() {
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
