//! Which wrapper and format a sample of lines is in.
//!
//! Every way to unwrap the sample is tried with every format. What most lines agree on wins, so no odd line decides.

use std::cmp::Reverse;

use super::csv::{LINES_FOR_HEADER, SEPARATORS, Table};
use super::dialect::{BUILT_IN, CADDY_CONSOLE, Dialect};
use super::duration;
use super::envelope::{self, is_payload};
use super::field::{Fault, Field, Values, is_missing};
use super::format::{Format, Layout};
use super::keys::{self, Record};
use super::number::digits;
use super::options::{FormatChoice, LogOptions};
use super::template::Template;
use super::wrapper::{Kind, Wrapper};
use crate::model::Outcome;

/// Plain numbers that begin below this count seconds from the log's own start.
const RELATIVE_BELOW_SECONDS: f64 = 1000.0;
/// Only the commonest ways to unwrap a sample are tried.
const MOST_WRAPPERS: usize = 16;
/// Several formats begin with the seven fields of the combined format. Lines that fit one for three more are of it.
const PAST_COMBINED: Fault = Fault::Shape(10);

pub struct Guess {
    pub format: Format,
    pub wrapper: Vec<Kind>,
    /// The known layers in the wrapper, if most of the lines that it reads have it.
    depth: usize,
    /// How many of the sample's lines it reads, and how many more it comes near to.
    pub lines_read: usize,
    lines_past_combined: usize,
    /// How far it got with the others, at best.
    nearness: Option<Fault>,
    /// Why it is not used though it fits: the lines could mean something else.
    pub doubt: Option<String>,
}

/// The format that says most, of those that read about as many lines as any. Failing that, the one that comes nearest.
pub fn guess(sample: &[&[u8]], options: &LogOptions) -> Option<Guess> {
    let mut guesses = Vec::new();
    for (kinds, lines_wrapped) in wrappers(sample) {
        let mut wrapper = Wrapper::new(&kinds);
        let texts: Vec<Vec<u8>> = sample.iter().filter_map(|line| Some(wrapper.remove(line)?.text.to_vec())).collect();
        let lines: Vec<&[u8]> = texts.iter().map(Vec::as_slice).filter(|line| !line.is_empty()).collect();
        let first = guesses.len();
        let depth = kinds.iter().filter(|&kind| *kind != Kind::BeforeJson).count();
        for guess in candidates(&lines, options).into_iter().map(|format| try_on(format, kinds.clone(), &lines)) {
            guesses.push(Guess { depth: if 2 * lines_wrapped > guess.lines_read { depth } else { 0 }, ..guess });
        }
        doubt_combined(&mut guesses[first..], &lines, options);
    }
    let (most_read, nearest) = guesses.iter().map(|guess| (guess.lines_read, guess.nearness)).max()?;
    if most_read == 0 && nearest <= Some(Fault::Shape(0)) && options.format.is_none() {
        return None;
    }
    guesses.retain(|guess| if most_read > 0 { 2 * guess.lines_read > most_read } else { guess.nearness == nearest });
    guesses.into_iter().min_by_key(|guess| {
        let (columns, dialect) = (&guess.format.meaning.columns, guess.format.meaning.dialect);
        let says = (columns.has_status(), columns.has_duration(), dialect != Dialect::Other);
        Reverse((guess.lines_read > 0).then_some((says, guess.lines_read, guess.depth)))
    })
}

/// Each with the number of lines that have it, commonest first.
fn wrappers(sample: &[&[u8]]) -> Vec<(Vec<Kind>, usize)> {
    let table = sample.iter().take(LINES_FOR_HEADER).filter(|line| !line.starts_with(b"{"));
    let table = table.filter_map(|line| envelope::Kind::of_header(line)).map(|kind| vec![Kind::Envelope(kind)]).next();
    let mut found: Vec<(Vec<Kind>, usize)> = Vec::new();
    for outer in table.into_iter().chain([Vec::new()]) {
        for (kinds, _) in sample.iter().flat_map(|line| Wrapper::ways(&outer, line)) {
            match found.iter_mut().find(|(known, _)| *known == kinds) {
                Some((_, lines)) => *lines += 1,
                None => found.push((kinds, 1)),
            }
        }
    }
    found.sort_by_key(|(kinds, lines)| (Reverse(*lines), kinds.len()));
    found.truncate(MOST_WRAPPERS);
    found
}

fn try_on(mut format: Format, wrapper: Vec<Kind>, lines: &[&[u8]]) -> Guess {
    settle_units(&mut format, lines);
    let doubt = settle_status(&mut format, lines);
    let (mut lines_read, mut lines_past_combined, mut nearness, name) = (0, 0, None, format.name);
    for line in lines {
        let mut values = Values::default();
        let cut = format.cut(line, &mut values);
        let fault = match cut.and_then(|meaning| meaning.map(|meaning| meaning.request(&values)).transpose()) {
            Ok(Some(_)) => {
                lines_read += 1;
                continue;
            }
            // A table's header.
            Ok(None) => Fault::Value(Field::BackendTime),
            Err(fault) => fault,
        };
        lines_past_combined += usize::from(fault >= PAST_COMBINED);
        // Any line at all is one value, and any words fit the start of a load balancer's line.
        let is_far = name == "times" || (name == "alb" && !values[Field::End].ends_with(b"Z"));
        nearness = nearness.max(Some(fault).filter(|_| !is_far));
    }
    Guess { format, wrapper, depth: 0, lines_read, lines_past_combined, nearness, doubt }
}

/// The sample's values of a field.
fn values_of(format: &mut Format, field: Field, lines: &[&[u8]]) -> Vec<Vec<u8>> {
    let has_it = format.meaning.columns.has(field);
    let value = |line: &&[u8]| {
        let mut values = Values::default();
        format.cut(line, &mut values).ok()??;
        Some(values[field].to_vec()).filter(|value| !is_missing(value))
    };
    lines.iter().filter(|_| has_it).filter_map(value).collect()
}

/// Whether numbers are written as a gateway writes them in its usual unit. If not, it has been told to use another,
/// and nothing shows which.
fn look_like(unit_seconds: f64, dialect: Dialect, numbers: &[Vec<u8>]) -> bool {
    let decimals = |number: &Vec<u8>| number.iter().rev().position(|byte| b".,e".contains(byte));
    if unit_seconds < 1.0 {
        return numbers.iter().all(|number| !number.contains(&b'.') || number.ends_with(b".0"));
    }
    let Some(most_decimals) = numbers.iter().filter_map(decimals).max() else { return numbers.is_empty() };
    // Other programs borrow nginx's name for their milliseconds. nginx's seconds have three decimals.
    let small = numbers.iter().filter(|number| duration::seconds(number, Some(1.0)) < Some(1.0)).count();
    dialect != Dialect::Nginx || most_decimals == 3 || 2 * small > numbers.len()
}

fn settle_units(format: &mut Format, lines: &[&[u8]]) {
    for field in Field::DURATIONS {
        let mut numbers = values_of(format, field, lines);
        let values = numbers.len();
        numbers.retain(|value| duration::is_bare(value));
        let Some(column) = &mut format.meaning.columns[field] else { continue };
        let is_borne_out = |&unit: &f64| look_like(unit, format.meaning.dialect, &numbers);
        column.unit_seconds = column.unit_seconds.filter(|unit| !column.is_assumed || is_borne_out(unit));
        format.meaning.lacks_unit[field] = column.unit_seconds.is_none() && (!numbers.is_empty() || values == 0);
    }
    for field in Field::STAMPS.into_iter().filter(|_| format.meaning.dialect == Dialect::Other).collect::<Vec<_>>() {
        let first = values_of(format, field, lines).iter().find_map(|value| duration::seconds(value, Some(1.0)));
        if let Some(column) = &mut format.meaning.columns[field]
            && first.is_some_and(|seconds| seconds < RELATIVE_BELOW_SECONDS)
        {
            column.unit_seconds.get_or_insert(1.0);
        }
    }
}

/// gRPC's 0 is a success, and HTTP's a client that left. Returns the doubt if the sample does not show which is meant.
fn settle_status(format: &mut Format, lines: &[&[u8]]) -> Option<String> {
    let column = format.meaning.columns[Field::Status].as_ref().filter(|column| column.is_assumed);
    let name = column.filter(|_| format.meaning.dialect == Dialect::Other)?.name.clone();
    let statuses = values_of(format, Field::Status, lines);
    let codes: Vec<i32> = statuses.iter().filter_map(|status| digits(status)).collect();
    if codes.is_empty() || statuses.iter().any(|status| Outcome::of_grpc(status).is_none()) {
        return None;
    }
    if codes.contains(&0) && codes.iter().any(|&code| code > 0) {
        format.put(Field::GrpcStatus, &name);
        return None;
    }
    Some(format!(
        "`{name}` holds no HTTP status but {}, which may be gRPC's. Say which with --field grpc_status={name} or --field status={name}.",
        codes[0]
    ))
}

/// The combined format fits the start of several others, and reading only that would lose their routes.
fn doubt_combined(guesses: &mut [Guess], lines: &[&[u8]], options: &LogOptions) {
    let is_combined = |guess: &Guess| guess.format.name == "nginx" && guess.format.is_text();
    let Some(index) = guesses.iter().position(is_combined).filter(|_| options.format.is_none()) else { return };
    let is_most = |count: usize| 2 * count > guesses[index].lines_read;
    let naming_upstreams = lines.iter().filter(|line| line.windows(3).any(|three| three == b"] [")).count();
    let rival = guesses[..index].iter().filter(|rival| rival.format.is_text() && is_most(rival.lines_past_combined));
    let rival = rival.max_by_key(|rival| rival.nearness).map(|rival| rival.format.name);
    let rival = rival.or(is_most(naming_upstreams).then_some("ingress-nginx"));
    guesses[index].doubt = rival.filter(|_| guesses[index].lines_read > 0).map(|name| {
        format!(
            "Its lines are nearly in the format of {name}, but not quite. Give their layout with --format, as an nginx \
             log_format string, or read only their times and statuses with --format nginx."
        )
    });
}

fn candidates(lines: &[&[u8]], options: &LogOptions) -> Vec<Format> {
    let text = |name, dialect, template: Template| {
        let names = template.names();
        Format::new(name, dialect, Layout::Text(template), names, options)
    };
    let wanted = match &options.format {
        Some(FormatChoice::Template(template)) => {
            let dialect = Some(Dialect::of(&template.names())).filter(|&dialect| dialect == Dialect::IngressNginx);
            return text("log_format", dialect.unwrap_or(Dialect::Nginx), template.clone()).into_iter().collect();
        }
        Some(FormatChoice::Named(name)) => Some(name.as_str()),
        None => None,
    };
    let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted == name);
    let allowed = || BUILT_IN.iter().filter(|format| is_wanted(format.name));
    // JSON fits the start of any format whose fields are parted by spaces.
    let is_json = lines.iter().all(|line| line.starts_with(b"{"));
    let templates = allowed().filter(|_| !is_json).flat_map(|format| {
        format.layouts.iter().filter_map(|layout| text(format.name, format.dialect, Template::new(layout).ok()?))
    });
    let dialect = allowed().next().filter(|_| wanted.is_some()).map(|format| format.dialect);
    let console = Template::new(CADDY_CONSOLE).ok().filter(|_| is_wanted("caddy"));
    let objects = [Some(None), console.map(Some)].into_iter().flatten();
    let objects = objects.filter_map(|leading| objects_in(lines, leading, dialect, options));
    objects.chain(is_wanted("csv").then(|| table(lines, options)).flatten()).chain(templates).collect()
}

fn objects_in(
    lines: &[&[u8]],
    leading: Option<Template>,
    wanted: Option<Dialect>,
    options: &LogOptions,
) -> Option<Format> {
    let leading_names = leading.as_ref().map_or(Vec::new(), Template::names);
    let unwanted = vec![None; leading_names.len()];
    let record = |line: &&[u8]| {
        let object = leading.as_ref().map_or(Ok(*line), |text| text.cut(line, &unwanted, &mut Values::default()));
        Record::of(object.ok().filter(|object| object.starts_with(b"{"))?, &leading_names, &options.fields)
    };
    let (found, mut names) = keys::agreed(lines.iter().filter_map(record).collect())?;
    if leading.is_some() && found != Dialect::Caddy {
        return None;
    }
    names.retain(|name| !leading_names.contains(name));
    let dialect = wanted.unwrap_or(found);
    let name = if dialect == Dialect::Other { "json" } else { dialect.name() };
    Format::new(name, dialect, Layout::Json(leading), [leading_names, names].concat(), options)
}

/// By the line and the separator that give the most known columns.
fn table(lines: &[&[u8]], options: &LogOptions) -> Option<Format> {
    let with = |header: &[u8], separator| {
        let mut table = Table::new(separator);
        let names = table.header(header)?;
        // An export whose lines cannot be read must not pass for a list of times.
        let is_export = options.fields.is_empty() && names.iter().any(|name| is_payload(name));
        let (dialect, layout) = (Dialect::of(&names), Layout::Csv { table, separator, header: header.to_vec() });
        let format = Format::new("csv", dialect, layout, names, options)?;
        (!is_export || format.meaning.columns.has_status() || format.meaning.columns.has_duration()).then_some(format)
    };
    let headers = lines.iter().take(LINES_FOR_HEADER).filter(|line| !line.starts_with(b"{"));
    let tables = headers.flat_map(|header| SEPARATORS.into_iter().filter_map(|separator| with(header, separator)));
    tables.min_by_key(|format| Reverse((format.meaning.columns.count(), format.names.len())))
}
