//! All that collectors have put around a line, layer by layer.

use memchr::memmem;

use super::csv::Table;
use super::envelope::{self, Content};
use super::prefix::{self, ESCAPE, Prefix};

/// An export of a shipper's record of a runtime's coloured line has four.
const MAX_LAYERS: usize = 5;
/// A line can seldom be unwrapped in more than three ways.
const MAX_WAYS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Colours,
    Cri,
    Prefix(usize),
    Envelope(envelope::Kind),
    /// Whatever else stands before a JSON object that runs to the line's end.
    BeforeJson,
}

impl Kind {
    /// What the outermost layer of this line may be.
    fn around(line: &[u8]) -> Vec<Self> {
        if line.contains(&ESCAPE) {
            vec![Self::Colours]
        } else if line.starts_with(b"{") {
            envelope::Kind::of_json(line).into_iter().map(Self::Envelope).collect()
        } else if prefix::split_cri(line).is_some() {
            vec![Self::Cri]
        } else {
            let known: Vec<Self> = Prefix::kinds_in(line).map(Self::Prefix).collect();
            if known.is_empty() && json_at_end(line).is_some() { vec![Self::BeforeJson] } else { known }
        }
    }
}

/// Fluent Bit's file output closes a list after it.
fn json_at_end(line: &[u8]) -> Option<&[u8]> {
    let object = &line[memmem::find(line, b"{\"")?..];
    Some(object.strip_suffix(b"]").unwrap_or(object)).filter(|object| object.ends_with(b"}"))
}

/// A kind, with the room that it needs to work in.
#[derive(Debug)]
enum Layer {
    Colours(Vec<u8>),
    Cri,
    Prefix(Prefix),
    Json(Vec<(String, envelope::Role)>, String),
    Csv { table: Table, header: Vec<u8>, payload: usize, instance: Option<usize> },
    BeforeJson,
}

impl Layer {
    fn new(kind: &Kind) -> Self {
        match kind.clone() {
            Kind::Colours => Self::Colours(Vec::new()),
            Kind::Cri => Self::Cri,
            Kind::Prefix(kind) => Self::Prefix(Prefix::new(kind)),
            Kind::Envelope(envelope::Kind::Json(paths)) => Self::Json(paths, String::new()),
            Kind::Envelope(envelope::Kind::Csv { separator, header, payload, instance }) => {
                Self::Csv { table: Table::new(separator), header, payload, instance }
            }
            Kind::BeforeJson => Self::BeforeJson,
        }
    }

    /// `None` if the line does not have it.
    fn remove<'a>(&'a mut self, line: &'a [u8]) -> Option<Content<'a>> {
        let only = |text| Content { text, ..Content::default() };
        match self {
            Self::Colours(plain) => {
                prefix::remove_colours(line, plain);
                Some(only(plain))
            }
            Self::Cri => prefix::split_cri(line).map(|(text, is_continued)| Content { is_continued, ..only(text) }),
            Self::Prefix(prefix) => prefix.split(line).map(|(text, instance)| Content { instance, ..only(text) }),
            Self::Json(paths, unescaped) => envelope::open_json(line, paths, unescaped),
            Self::Csv { header, .. } if line == *header => Some(Content::default()),
            Self::Csv { table, payload, instance, .. } => envelope::open_row(line, table, *payload, *instance),
            Self::BeforeJson => json_at_end(line).map(only),
        }
    }
}

/// The layers of one log, outermost first, so that its lines need not each be tried against all.
#[derive(Debug, Default)]
pub struct Wrapper {
    /// Each with the parts so far of a line that is cut up inside it, and whether that line has ended.
    layers: Vec<(Layer, Vec<u8>, bool)>,
}

impl Wrapper {
    /// Real lines are a kilobyte or two.
    pub const MAX_LINE_BYTES: usize = 1 << 20;

    pub fn new(kinds: &[Kind]) -> Self {
        Self { layers: kinds.iter().map(|kind| (Layer::new(kind), Vec::new(), false)).collect() }
    }

    /// Each run of layers that the line may have inside `outer`, with what it would leave. Shorter ones come first.
    pub fn ways(outer: &[Kind], line: &[u8]) -> Vec<(Vec<Kind>, Vec<u8>)> {
        let inside = |kinds: Vec<Kind>| {
            let mut wrapper = Self::new(&kinds);
            let text = wrapper.remove(line).map_or(Vec::new(), |content| content.text.to_vec());
            (kinds, text)
        };
        let (mut ways, mut next) = (vec![inside(outer.to_vec())], 0);
        while let Some((kinds, text)) = ways.get(next).filter(|(kinds, _)| kinds.len() < MAX_LAYERS).cloned() {
            let deeper = Kind::around(&text).into_iter().map(|kind| inside([&kinds[..], &[kind]].concat()));
            ways.extend(deeper.take(MAX_WAYS - ways.len()));
            next += 1;
        }
        ways
    }

    /// Takes off each layer that the line has. `None` for a part of a line, which is kept until the rest has come.
    pub fn remove<'a>(&'a mut self, line: &'a [u8]) -> Option<Content<'a>> {
        let mut whole = Content { text: line, ..Content::default() };
        for (layer, parts, has_ended) in &mut self.layers {
            let Some(Content { mut text, instance, is_continued }) = layer.remove(whole.text) else { continue };
            if std::mem::take(has_ended) {
                parts.clear();
            }
            if is_continued || !parts.is_empty() {
                parts.extend_from_slice(text);
                *has_ended = !is_continued || parts.len() >= Self::MAX_LINE_BYTES;
                text = Some(&**parts).filter(|_| *has_ended)?;
            }
            // The innermost name is the writer's. An outer one may be that of its node.
            whole = Content { text, instance: if instance.is_empty() { whole.instance } else { instance }, ..whole };
        }
        Some(Content { text: whole.text.trim_ascii_end(), ..whole })
    }
}
