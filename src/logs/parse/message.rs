//! Lines that a gateway writes beside its requests: start-up, errors and TCP connections. They are no fault of the log.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::json;

/// Of a line, this much is looked at.
const LOOKED_AT_BYTES: usize = 2000;

static MESSAGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    const LEVEL: &str =
        "trace|debug|dbg|info|inf|notice|warn|warning|wrn|error|err|crit|critical|alert|emerg|fatal|panic";
    let patterns = [
        // A level near the start, as nginx, Envoy, Istio, Traefik, Caddy and most programs write it
        &format!(r#"(?:[^"{{]{{0,80}}[\s\[])?(?i:{LEVEL})(?:[\s\]:]|$)"#),
        &format!(r#"(?:[^{{]*\s)?level="?(?i:{LEVEL})\b"#),
        // klog, ingress-nginx's banner, the scripts of nginx's image, and what stern and Compose say of containers
        r"[IWEF]\d{4} [\d:.]+ +\d+ ",
        r"-{10}|NGINX Ingress controller|\s*(?:Release|Build|Repository|nginx version):|nginx: |\S+\.(?:env)?sh: ",
        r"[+-] \S+ .* \S+$|Attaching to |\S+ exited with code |-- (?:Logs|Journal|Boot|No entries)",
        // A sentence, as in Traefik's banner
        r"[A-Z][a-z]+ [A-Za-z]+[ :]",
        // HAProxy's notices, failed handshakes and TCP sessions
        r"(?:Proxy|(?:Backup )?Server|Stopping|Health check|Connect from|backend|proxy) ",
        r"\S+ \[[^\]]+\] \S+/\S+: ",
        r"\S+ \[[^\]]+\] \S+ \S+/\S+ -?\d+/-?\d+/\+?\d+ \+?\d+ \S\S \d+/",
        // nginx's streams
        r"\S+ ?\[[^\]]+\] ?(?:TCP|UDP)",
    ];
    Regex::new(&format!("(?-u)^(?:{})", patterns.join("|"))).ok()
});

static REQUEST: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?-u) HTTP/[\d.]+\\?" \d{1,3} "#).ok());

fn matches(pattern: &Option<Regex>, line: &[u8]) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(&line[..line.len().min(LOOKED_AT_BYTES)]))
}

/// Whether some text is a log's line in its own right: JSON, or a request and its status in any layout.
pub fn looks_like_a_line(text: impl AsRef<[u8]>) -> bool {
    text.as_ref().starts_with(b"{\"") || matches(&REQUEST, text.as_ref())
}

/// For a line that could not be read as a request.
pub fn is_message(line: &[u8]) -> bool {
    (if line.starts_with(b"{") { is_json_message(line) } else { matches(&MESSAGE, line) }) && !matches(&REQUEST, line)
}

/// It has a level and some words, and no status.
fn is_json_message(line: &[u8]) -> bool {
    const KEYS: [&str; 3] = [
        "level severity log.level lvl",
        "msg message",
        "status status_code statusCode response_code DownstreamStatus http.status",
    ];
    static PATHS: LazyLock<Vec<(String, usize)>> = LazyLock::new(|| {
        let paths = |(kind, keys): (usize, &'static str)| keys.split(' ').map(move |key| (key.to_owned(), kind));
        KEYS.into_iter().enumerate().flat_map(paths).collect()
    });
    let mut has = [false; KEYS.len()];
    json::pick(line, &PATHS, |kind, _| has[kind] = true).is_some() && has == [true, true, false]
}
