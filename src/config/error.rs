//! What is wrong with a configuration, and where. No error quotes what may be a secret in the wrong place.

use serde_path_to_error::Segment;

use crate::model::words::{excerpt, printable, without_urls};

/// The keys under which anything may be a secret, or a part of one that lacked its quotes.
const SECRET_HOLDERS: [&str; 8] = [
    "web",
    "basic_auth",
    "authorization",
    "bearer_token",
    "oauth2",
    "http_headers",
    "tls_config",
    "proxy_connect_header",
];
/// Stands for a key that is not shown.
const HIDDEN: &str = "…";

#[derive(Debug, thiserror::Error)]
#[error("{origin}: {}", printable(&without_urls(.message)))]
pub struct ConfigError {
    /// A file, a variable or a flag, and the key in it.
    origin: String,
    message: String,
}

impl ConfigError {
    pub fn new(origin: impl std::fmt::Display, message: impl std::fmt::Display) -> Self {
        Self { origin: printable(&without_urls(&origin.to_string())).into_owned(), message: message.to_string() }
    }

    pub fn at_key(origin: &str, error: serde_path_to_error::Error<config::ConfigError>) -> Self {
        let (mut key, message) = (error.path().to_string(), error.inner().to_string());
        let is_holder = |part: &Segment| matches!(part, Segment::Map { key } if SECRET_HOLDERS.contains(&key.as_str()));
        let may_be_secret = error.path().iter().any(is_holder);
        let unknown = match error.path().iter().next_back() {
            Some(Segment::Map { key }) => {
                message.strip_prefix(&format!("unknown field `{key}`")).map(|expected| (key, expected))
            }
            _ => None,
        };
        let message = match unknown {
            Some((written, expected)) => {
                let nearest = nearest(written, expected);
                let shown = if may_be_secret && nearest.is_none() { HIDDEN.to_owned() } else { name_in(written) };
                key = format!("{}{shown}", key.strip_suffix(written).unwrap_or_default());
                let hint = nearest.map(|name| format!("; did you mean `{name}`?"));
                format!("unknown key `{shown}`{expected}{}", hint.unwrap_or_default())
            }
            None => without_value(&message, may_be_secret),
        };
        Self::new(if key == "." { origin.to_owned() } else { format!("{origin}: {key}") }, message)
    }
}

/// Without a space after its colon, `password:hunter2` is all one key.
fn name_in(key: &str) -> String {
    key.find([':', '=', ' ']).map_or(excerpt(key), |at| format!("{}{HIDDEN}", excerpt(&key[..=at])))
}

/// A value of the wrong type is in the wrong place, so its key does not tell whether it is a secret.
fn without_value(message: &str, may_be_secret: bool) -> String {
    let is_quoted = message.starts_with("invalid type") || (may_be_secret && message.starts_with("invalid "));
    match message.rsplit_once(", expected ").filter(|_| is_quoted) {
        Some((_, expected)) => format!("expected {expected}"),
        None => message.to_owned(),
    }
}

/// The likeliest of the names in ", expected one of `a`, `b`".
fn nearest<'a>(written: &str, expected: &'a str) -> Option<&'a str> {
    /// Jaro–Winkler similarity above which two keys are a slip of the finger apart.
    const SIMILAR: f64 = 0.85;
    let (written, names) = (name_in(written).to_lowercase(), expected.split('`').skip(1).step_by(2));
    let nearest = names.map(|name| (strsim::jaro_winkler(&written, name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.filter(|(score, _)| *score >= SIMILAR).map(|(_, name)| name)
}
