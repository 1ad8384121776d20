//! Numbers as tools and spreadsheets print them. `1,234` and `1.234` can each mean two things, and the rest of the
//! table must say which.

use crate::model::quantity::parse_time;

/// These only ever part thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];
const MARKS: [char; 2] = ['.', ','];
/// Far beyond real use. It keeps products finite.
const LARGEST: f64 = 1e15;

/// The digits and marks that a cell starts with, and the unit after them.
pub fn split(cell: &str) -> (&str, &str) {
    let is_exponent =
        |at: usize| cell[at + 1..].trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit());
    let is_inside = |&(at, c): &(usize, char)| {
        c.is_ascii_digit()
            || MARKS.contains(&c)
            || SPACERS.contains(&c)
            || "+-".contains(c)
            || ("eE".contains(c) && is_exponent(at))
    };
    let (digits, unit) =
        cell.split_at(cell.char_indices().find(|next| !is_inside(next)).map_or(cell.len(), |(at, _)| at));
    (digits.trim(), unit.trim())
}

/// `None` if the digits are no number with this decimal mark.
pub fn value(digits: &str, decimal: char) -> Option<f64> {
    let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<&str> = whole.split(|c| MARKS.contains(&c) || SPACERS.contains(&c)).collect();
    // In India all groups but the last have two digits.
    let is_sound = match &groups[..] {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    let text = groups.concat() + &fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
    text.parse().ok().filter(|number| is_sound && (0.0..LARGEST).contains(number))
}

/// The seconds in a unit such as `ms`.
pub fn seconds_in(unit: &str) -> Option<f64> {
    parse_time(&format!("1{}", unit.replace(['µ', 'μ'], "u"))).filter(|_| unit.starts_with(char::is_alphabetic))
}

/// The decimal mark of these cells, if some can be read with only one and none with only the other.
pub fn proven_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<char> {
    let mut marks = cells.filter_map(|cell| match MARKS.map(|mark| value(split(cell).0, mark).is_some()) {
        [true, false] => Some('.'),
        [false, true] => Some(','),
        _ => None,
    });
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}

/// Whether its value depends on which mark is the decimal one.
pub fn is_ambiguous(cell: &str) -> bool {
    matches!(MARKS.map(|mark| value(split(cell).0, mark)), [Some(one), Some(other)] if one != other)
}

/// The decimal mark of a column in which nothing proves it, and `doubtful` is a cell such as `1,234`.
pub fn likely_mark<'a>(doubtful: &str, mut column: impl Iterator<Item = &'a str>, separator: u8) -> Option<char> {
    let (mark, other) = if split(doubtful).0.contains(',') { (',', '.') } else { ('.', ',') };
    // 980 is the neighbour of a thousand and more, and not of one and a bit.
    let has_hundreds = column.any(|cell| matches!(split(cell).0.parse::<u16>(), Ok(100..1000)));
    match (separator, mark) {
        // Where commas are decimal marks, they do not part cells.
        (b',', _) => Some('.'),
        (_, ',') | (b';', _) if has_hundreds => Some(other),
        (b'\t' | b'|', '.') if !has_hundreds => Some('.'),
        _ => None,
    }
}
