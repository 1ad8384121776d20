//! What collectors put around a line: syslog, the CRI, Docker, `kubectl logs` and Compose.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub struct Unwrapped<'a> {
    pub text: Cow<'a, [u8]>,
    /// The pod or host that wrote it, or empty.
    pub instance: &'a [u8],
    /// A container runtime cuts a long line into parts.
    pub is_continued: bool,
}

/// Each ends where the line begins. The first group, if there is one, is the instance.
static PREFIXES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    const STAMP: &str = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)";
    let patterns = [
        format!(r"\[pod/([^/ ]+)/[^\] ]*\] (?:{STAMP} )?"),
        r"<\d+>1 \S+ (\S+) \S+ \S+ \S+ (?:-|(?:\[[^\]]*\])+) ".to_owned(),
        format!(r"(?:<\d+>)?(?:[A-Z][a-z]{{2}} [ \d]\d [\d:.]+|{STAMP}) (?:(\S+) )??[\w./-]+(?:\[\d+\])?: "),
        format!("{STAMP} "),
        format!(r"([\w.-]+) +\| (?:{STAMP} )?"),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(&format!("(?-u)^{pattern}")).ok()).collect()
});

/// The kind of wrapping, so that the lines of a log need not each be tried against all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    None,
    Docker,
    Cri,
    /// An index into the prefixes.
    Prefix(usize),
}

impl Wrapper {
    /// The likeliest for this line.
    pub fn of(line: &[u8]) -> Self {
        let all = [Self::Docker, Self::Cri].into_iter().chain((0..PREFIXES.len()).map(Self::Prefix));
        all.into_iter().find(|wrapper| wrapper.remove(line).is_some()).unwrap_or(Self::None)
    }

    pub fn remove(self, line: &[u8]) -> Option<Unwrapped<'_>> {
        let whole = |text, instance| Some(Unwrapped { text: Cow::Borrowed(text), instance, is_continued: false });
        match self {
            Self::None => whole(line, &[]),
            Self::Docker => {
                #[derive(serde::Deserialize)]
                struct Entry {
                    log: String,
                    #[serde(rename = "stream")]
                    _stream: serde::de::IgnoredAny,
                }
                let Entry { log, .. } = serde_json::from_slice(line).ok()?;
                Some(Unwrapped { is_continued: !log.ends_with('\n'), text: log.into_bytes().into(), instance: &[] })
            }
            Self::Cri => {
                let stream = &line[memchr::memchr(b' ', line)?..];
                let (tag, text) =
                    stream.strip_prefix(b" stdout ").or(stream.strip_prefix(b" stderr "))?.split_first()?;
                let is_continued = *tag == b'P';
                whole(text.strip_prefix(b" ").unwrap_or(text), &[]).map(|line| Unwrapped { is_continued, ..line })
            }
            Self::Prefix(index) => {
                let found = PREFIXES.get(index)?.captures(line)?;
                whole(&line[found.get(0)?.end()..], found.get(1).map_or(&[], |instance| instance.as_bytes()))
            }
        }
    }
}
