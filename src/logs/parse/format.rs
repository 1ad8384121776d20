//! One log's format: how a line is cut into fields.

use jiff::tz::TimeZone;

use super::columns::Columns;
use super::csv::Table;
use super::dialect::Dialect;
use super::field::{Fault, Field, Values};
use super::json;
use super::meaning::Meaning;
use super::options::LogOptions;
use super::template::Template;

/// A line of JSON that has none of these tells of no request.
const OF_A_REQUEST: [Field; 6] =
    [Field::Status, Field::GrpcStatus, Field::Duration, Field::Route, Field::Host, Field::Path];

#[derive(Debug)]
pub enum Layout {
    Text(Template),
    /// With the text that leads up to the object, if there is any.
    Json(Option<Template>),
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
    pub layout: Layout,
    /// The field at each place, and at each path.
    fields: Vec<Option<Field>>,
    paths: Vec<(String, Field)>,
    pub meaning: Meaning,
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
        let columns = Some(Columns::among(&names, &options.fields)).filter(Columns::has_stamp)?;
        let meaning = Meaning::new(dialect, columns, options.timezone.clone().map_or(TimeZone::UTC, |zone| zone.0));
        let mut format = Self { name, names, layout, fields: Vec::new(), paths: Vec::new(), meaning };
        if dialect == Dialect::Caddy {
            format.put(Field::Details, "msg");
        }
        format.locate_fields();
        Some(format)
    }

    /// Reads the key of this name as `field`, whatever it was taken for.
    pub fn put(&mut self, field: Field, name: &str) {
        self.meaning.columns.assign(field, &self.names, name);
        self.locate_fields();
    }

    fn locate_fields(&mut self) {
        self.fields = (0..self.names.len()).map(|index| self.meaning.columns.field_at(index)).collect();
        let named = self.names.iter().zip(&self.fields);
        self.paths = named.filter_map(|(name, field)| Some((name.clone(), (*field)?))).collect();
    }

    pub fn is_text(&self) -> bool {
        matches!(self.layout, Layout::Text(_))
    }

    /// Its name, with the kind of file where a gateway has two.
    pub fn title(&self) -> String {
        match (&self.layout, self.name) {
            (_, "json" | "csv") => self.name.to_uppercase(),
            (Layout::Json(None), name) => format!("{name} JSON"),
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
                if self.name == "ingress-nginx"
                    && let Some((_, [b' ', added @ ..])) = rest.split_last_chunk::<{ " 1700000000.000".len() }>()
                    && added[10] == b'.'
                {
                    values[Field::End] = added;
                }
            }
            Layout::Json(leading) => {
                let object = leading.as_ref().map_or(Ok(line), |leading| leading.cut(line, &self.fields, values));
                let found = |field, text| {
                    values[field] = match text {
                        "null" if field == Field::Status => b"-",
                        "null" => b"",
                        _ => json::bare(text),
                    };
                };
                object.ok().and_then(|object| json::pick(object, &self.paths, found)).ok_or(Fault::Shape(0))?;
                // The same program wrote it, but of something else.
                let has = |field: &Field| !values[*field].is_empty();
                if self.meaning.columns.has_status() && !OF_A_REQUEST.iter().any(has) && Field::STAMPS.iter().any(has) {
                    return Err(Fault::OtherLog);
                }
            }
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
            (Fault::OtherLog, _) => "expected a line of the access log".to_owned(),
            (Fault::Shape(_), Layout::Json(_)) => "expected a JSON object".to_owned(),
            (Fault::Shape(_), Layout::Csv { .. }) => format!("expected {} cells, as in the header", self.names.len()),
            (Fault::Shape(cut), Layout::Text(_)) => {
                format!("it fits {} up to field {} of {}", self.title(), cut + 1, self.names.len())
            }
            (Fault::Value(field), _) if field.is_stamp() => {
                format!("expected in `{}` a time such as 2026-03-01T14:00:00.123Z, or a Unix time", name(field))
            }
            (Fault::Value(Field::Status), _) => format!("expected an HTTP status in `{}`", name(Field::Status)),
            (Fault::Value(Field::GrpcStatus), _) => format!("expected a gRPC status in `{}`", name(Field::GrpcStatus)),
            (Fault::Value(field), _) => format!("expected a duration such as 0.25 or 250ms in `{}`", name(field)),
        }
    }
}
