//! Text that collectors put before a line.

use std::sync::LazyLock;

use regex::bytes::{CaptureLocations, Regex};

/// Each ends where the line begins. The first group, if there is one, is the pod or host that wrote it.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    const STAMP: &str = r"\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z| ?[+-]\d\d:?\d\d)";
    const NAME: &str = r"[a-z][a-z0-9-]*";
    let patterns = [
        // kubectl logs --prefix
        r"\[pod/([^/ ]+)/[^\] ]*\] ".to_owned(),
        // Syslog as in RFC 5424, and then as in RFC 3164, in files and from journalctl
        r"<\d+>1 \S+ (\S+) \S+ \S+ \S+ (?:-|(?:\[[^\]]*\])+) ".to_owned(),
        format!(r"(?:<\d+>)?(?:[A-Z][a-z]{{2}} [ \d]\d [\d:.]+|{STAMP}) (?:(\S+) )??[\w./@-]+(?:\[\d+\])?: "),
        // Fluentd's out_file
        format!(r"{STAMP}\t\S+\t"),
        // logcli
        format!(r#"{STAMP} \{{(?:(?:pod="([^"]*)"|\w+="(?:[^"\\]|\\.)*")(?:, )?)*\}} +"#),
        // aws logs tail, whose second word is the stream
        format!(r"{STAMP} ([A-Za-z][\w.]*[/-][\w./-]+) "),
        // --timestamps
        format!("{STAMP} "),
        // Compose and Swarm
        r"([\w.@-]+) +\| ".to_owned(),
        // stern: perhaps the namespace, then the pod and the container
        format!(r"(?:{NAME} )?([a-z][a-z0-9.-]*-[a-z0-9]+) {NAME} "),
        // Emissary
        "ACCESS ".to_owned(),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(&format!("(?-u)^{pattern}")).ok()).collect()
});

#[derive(Debug)]
pub struct Prefix {
    pattern: &'static Regex,
    /// Kept, so that a line costs no allocation.
    groups: CaptureLocations,
}

impl Prefix {
    /// Those that the line may have, likeliest first, as numbers for [`Prefix::new`].
    pub fn kinds_in(line: &[u8]) -> impl Iterator<Item = usize> {
        (0..PATTERNS.len()).filter(|&kind| PATTERNS[kind].is_match(line))
    }

    pub fn new(kind: usize) -> Self {
        Self { pattern: &PATTERNS[kind], groups: PATTERNS[kind].capture_locations() }
    }

    /// What follows the prefix, and the instance that it names.
    pub fn split<'a>(&mut self, line: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let end = self.pattern.captures_read(&mut self.groups, line)?.end();
        Some((&line[end..], self.groups.get(1).map_or(&[], |(start, end)| &line[start..end])))
    }
}

/// A CRI runtime's `TIME stdout F line`: the line, and whether it is only a part, which `P` marks.
pub fn split_cri(line: &[u8]) -> Option<(&[u8], bool)> {
    let stream = &line[memchr::memchr(b' ', line)?..];
    let (tag, text) = stream.strip_prefix(b" stdout ").or(stream.strip_prefix(b" stderr "))?.split_first()?;
    matches!(tag, b'F' | b'P').then(|| (text.strip_prefix(b" ").unwrap_or(text), *tag == b'P'))
}

pub const ESCAPE: u8 = 0x1b;

/// Copies a line without the sequences that colour it on a terminal.
pub fn remove_colours(line: &[u8], plain: &mut Vec<u8>) {
    let mut pieces = line.split(|&byte| byte == ESCAPE);
    pieces.next().unwrap_or_default().clone_into(plain);
    for piece in pieces {
        plain.extend_from_slice(piece.iter().position(u8::is_ascii_alphabetic).map_or(piece, |end| &piece[end + 1..]));
    }
}
