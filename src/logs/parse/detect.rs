//! Which format a sample of lines is in.

use super::csv::{SEPARATORS, Table};
use super::dialect::{BUILT_IN, Dialect};
use super::field::{Field, Values};
use super::format::{Fault, Format, Layout};
use super::json;
use super::options::{FormatChoice, LogOptions};
use super::stamp;
use super::template::Template;
use super::wrapper::Wrapper;

/// A header may stand below a title and some notes.
const LINES_FOR_HEADER: usize = 20;
/// Plain numbers that begin below this count seconds from the log's own start.
const RELATIVE_BELOW_SECONDS: f64 = 1000.0;

pub struct Guess {
    pub format: Format,
    pub wrapper: Wrapper,
    /// How many of the sample's lines it reads.
    pub lines_read: usize,
    /// How far it got with the others, at best.
    nearness: Option<Fault>,
}

/// The most specific format that reads about as many lines as any, or failing that the one that comes nearest.
pub fn guess(sample: &[&[u8]], options: &LogOptions) -> Option<Guess> {
    let mut wrappers: Vec<Wrapper> = Vec::new();
    for wrapper in sample.iter().map(|line| Wrapper::of(line)).chain([Wrapper::None]) {
        if !wrappers.contains(&wrapper) {
            wrappers.push(wrapper);
        }
    }
    wrappers.sort_by_key(|&wrapper| wrapper == Wrapper::None);
    let mut guesses = Vec::new();
    for wrapper in wrappers {
        let unwrapped: Vec<_> = sample.iter().filter_map(|line| wrapper.remove(line)).collect();
        let lines: Vec<&[u8]> = unwrapped.iter().map(|line| line.text.trim_ascii_end()).collect();
        guesses.extend(candidates(&lines, options).into_iter().map(|format| try_on(format, wrapper, &lines)));
    }
    let best = guesses.iter().map(|guess| (guess.lines_read, guess.nearness)).max()?;
    let is_good = |guess: &Guess| if best.0 > 0 { 2 * guess.lines_read > best.0 } else { guess.nearness == best.1 };
    guesses.into_iter().find(is_good)
}

fn try_on(mut format: Format, wrapper: Wrapper, lines: &[&[u8]]) -> Guess {
    let (mut lines_read, mut nearness, name) = (0, None, format.name);
    for line in lines {
        let mut values = Values::default();
        match format.cut(line, &mut values) {
            Ok(Some(meaning)) => {
                for field in [Field::Start, Field::End, Field::Time] {
                    let is_relative = stamp::duration(values[field], Some(1.0))
                        .is_some_and(|seconds| seconds < RELATIVE_BELOW_SECONDS);
                    let column = meaning.columns[field]
                        .as_mut()
                        .filter(|_| is_relative && lines_read == 0 && meaning.dialect == Dialect::Other);
                    column.map(|column| column.unit_seconds.get_or_insert(1.0));
                }
                match meaning.request(&values) {
                    Ok(_) => lines_read += 1,
                    Err(fault) => nearness = nearness.max(Some(fault)),
                }
            }
            Ok(None) => nearness = nearness.max(Some(Fault::Value(Field::BackendTime))),
            Err(_) if is_far(name, &values) => {}
            Err(fault) => nearness = nearness.max(Some(fault)),
        }
    }
    // Any line at all is one value, so that says nothing.
    Guess { nearness: nearness.filter(|_| format.name != "times"), format, wrapper, lines_read }
}

/// Almost any words fit the start of these two formats, so their stamps must look right too.
fn is_far(name: &str, values: &Values<'_>) -> bool {
    (name == "alb" && !values[Field::End].ends_with(b"Z"))
        || (name == "haproxy" && values[Field::Start].contains(&b' '))
}

fn candidates(lines: &[&[u8]], options: &LogOptions) -> Vec<Format> {
    let text = |name, dialect, template: Template| {
        let names = template.names();
        Format::new(name, dialect, Layout::Text(template), names, options)
    };
    let wanted = match &options.format {
        Some(FormatChoice::Template(template)) => {
            let dialect = Some(Dialect::of(&template.names())).filter(|&dialect| dialect == Dialect::IngressNginx);
            let format = text("nginx", dialect.unwrap_or(Dialect::Nginx), template.clone());
            return format.into_iter().collect();
        }
        Some(FormatChoice::Named(name)) => Some(name.as_str()),
        None => None,
    };
    let allowed = || BUILT_IN.iter().filter(|(name, ..)| wanted.is_none_or(|wanted| wanted == *name));
    // JSON fits the start of any format whose fields are parted by spaces.
    let is_json = lines.iter().all(|line| line.starts_with(b"{"));
    let templates = allowed()
        .filter(|_| !is_json)
        .filter_map(|&(name, dialect, template)| text(name, dialect, Template::new(template).ok()?));

    let mut names = Vec::new();
    lines.iter().filter(|line| line.starts_with(b"{")).for_each(|line| json::collect_names(line, &mut names));
    let dialect = allowed().next().filter(|_| wanted.is_some()).map_or(Dialect::of(&names), |&(_, dialect, _)| dialect);
    let name = if dialect == Dialect::Other { "json" } else { dialect.name() };
    // What a program logs as it starts has a time too, and must not settle the format.
    let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    let is_chatter = options.fields.is_empty() && has(&["level", "severity"]) && has(&["msg", "message"]);
    let as_json = Format::new(name, dialect, Layout::Json, names, options)
        .filter(|format| !is_chatter || format.meaning.columns.has(Field::Status));
    let as_table = wanted.is_none_or(|wanted| wanted == "csv").then(|| table(lines, options)).flatten();
    as_json.into_iter().chain(as_table).chain(templates).collect()
}

/// By the line and the separator that give the most known columns.
fn table(lines: &[&[u8]], options: &LogOptions) -> Option<Format> {
    let with = |header: &[u8], separator| {
        let mut table = Table::new(separator);
        let mut names: Vec<String> =
            table.cells(header)?.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let dialect = Dialect::of(&names);
        Format::new("csv", dialect, Layout::Csv { table, separator, header: header.to_vec() }, names, options)
    };
    let headers = lines.iter().take(LINES_FOR_HEADER).filter(|line| !line.starts_with(b"{"));
    let tables = headers.flat_map(|header| SEPARATORS.into_iter().filter_map(|separator| with(header, separator)));
    let known = |format: &Format| Field::ALL.iter().filter(|&&field| format.meaning.columns.has(field)).count();
    tables.min_by_key(|format| std::cmp::Reverse((known(format), format.names.len())))
}
