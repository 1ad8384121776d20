//! Text formats, written as nginx's `log_format` is: variables with fixed text between them.
//!
//! A variable whose values have a known shape must have it, so that a line of another layout does not fit by chance.
//! Where the value is not wanted, `$_n` stands for a number, `$_w` for a word and `$_` for anything.

use super::field::{Field, Values};

/// Real formats have some twenty.
const MAX_VARIABLES: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    lead: Vec<u8>,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
struct Piece {
    name: String,
    shape: Shape,
    /// The text that ends it. Empty for the last, which a space or the line's end does.
    until: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Plain,
    /// Or a dash.
    Number,
    /// It has no space.
    Word,
    /// `a, b : c`, with no quotes around it.
    List,
    /// It has this many spaces of its own.
    Words(usize),
    /// It runs to the line's end.
    Rest,
}

impl Template {
    /// Takes the whole directive too, as it stands in nginx.conf.
    pub fn from_nginx(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let is_directive = text.starts_with("log_format ") || (text.starts_with('\'') && text.ends_with(['\'', ';']));
        let joined: String = if is_directive { text.split('\'').skip(1).step_by(2).collect() } else { text.to_owned() };
        Self::new(&joined.replace("\\t", "\t").replace("\\\"", "\""))
    }

    pub fn new(text: &str) -> Result<Self, String> {
        let mut parts = text.split('$');
        let (lead, mut pieces) = (parts.next().unwrap_or_default(), Vec::<Piece>::new());
        for part in parts {
            let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_';
            let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, until) = braced.unwrap_or(part.split_at(part.find(is_end).unwrap_or(part.len())));
            if name.is_empty() || pieces.len() == MAX_VARIABLES {
                return Err(format!("expected a name after each $, and at most {MAX_VARIABLES} of them"));
            }
            let shape = match name {
                "_n"
                | "upstream_service_time"
                | "status"
                | "body_bytes_sent"
                | "bytes_sent"
                | "request_length"
                | "request_time" => Shape::Number,
                "_w" | "start_time" | "response_flags" | "termination_state" | "upstream_cluster" => Shape::Word,
                "time_local" => Shape::Words(1),
                "request" if until.starts_with(' ') => Shape::Words(2),
                _ if name.starts_with("upstream_") || name.ends_with("forwarded_for") => Shape::List,
                _ => Shape::Plain,
            };
            // As in `$uri$is_args$args`. Nothing tells them apart, so the first stands for all.
            match pieces.last_mut().filter(|last| last.until.is_empty()) {
                Some(last) => (last.shape, last.until) = (Shape::Plain, until.into()),
                None => pieces.push(Piece { name: name.to_owned(), shape, until: until.into() }),
            }
        }
        if let Some(last) =
            pieces.last_mut().filter(|last| last.until.is_empty() && matches!(&*last.name, "time" | "request"))
        {
            last.shape = Shape::Rest;
        }
        Ok(Self { lead: lead.into(), pieces })
    }

    pub fn names(&self) -> Vec<String> {
        self.pieces.iter().map(|piece| piece.name.clone()).collect()
    }

    /// Cuts a line, given the field for each variable. Returns what follows the last, or how many variables it got past.
    pub fn cut<'a>(
        &self,
        line: &'a [u8],
        fields: &[Option<Field>],
        values: &mut Values<'a>,
    ) -> Result<&'a [u8], usize> {
        let mut rest = begins(line, &self.lead).then(|| &line[self.lead.len()..]).ok_or(0_usize)?;
        for (index, (piece, field)) in self.pieces.iter().zip(fields).enumerate() {
            let length = match (piece.shape, &*piece.until) {
                (Shape::Rest, _) => rest.len(),
                (Shape::Number, until) => {
                    let length =
                        rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+')).count();
                    Some(length).filter(|&length| length > 0 && begins(&rest[length..], until)).ok_or(index)?
                }
                (Shape::Word, until @ [first, ..]) => {
                    let length = rest.iter().position(|byte| byte == first || *byte == b' ');
                    length.filter(|&length| begins(&rest[length..], until)).ok_or(index)?
                }
                (shape, []) => end_of(rest, b" ", shape).unwrap_or(rest.len()),
                (shape, until) => end_of(rest, until, shape).ok_or(index)?,
            };
            if let Some(field) = field {
                values[*field] = &rest[..length];
            }
            rest = &rest[length + piece.until.len()..];
        }
        Ok(rest)
    }
}

/// Where `until` first stands that is not part of the value.
#[inline(always)]
fn end_of(text: &[u8], until: &[u8], shape: Shape) -> Option<usize> {
    let (&first, others) = until.split_first()?;
    let (mut from, mut spaces) = (0, 0);
    loop {
        let at = from + find(first, &text[from..])?;
        from = at + 1;
        let (before, after) = (&text[..at], &text[from..]);
        spaces += 1;
        let is_inside = match (first, shape) {
            (b'"', _) if !before.ends_with(b"\\") => false,
            (b' ', Shape::List) => before.ends_with(b",") || before.ends_with(b" :") || after.starts_with(b": "),
            (b' ', Shape::Words(own)) => spaces <= own,
            (b',', Shape::List) => until == b"," && after.starts_with(b" "),
            (b'"', _) => before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1,
            _ => false,
        };
        if !is_inside && begins(after, others) {
            return Some(at);
        }
    }
}

/// For up to a few bytes, this is quicker than the call that `starts_with` makes.
#[inline(always)]
fn begins(text: &[u8], start: &[u8]) -> bool {
    text.len() >= start.len() && start.iter().zip(text).all(|(a, b)| a == b)
}

/// Most values are a few words long, and for those calling a vector search costs more than it saves.
fn find(byte: u8, text: &[u8]) -> Option<usize> {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ (LOW_BITS * u64::from(byte));
        // The lowest set bit is in the first byte that is zero.
        let zeros = differences.wrapping_sub(LOW_BITS) & !differences & (LOW_BITS << 7);
        if zeros != 0 {
            return Some(8 * index + zeros.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|&other| other == byte).map(|at| 8 * words.len() + at)
}
