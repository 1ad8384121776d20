//! Secrets: given in place or in a file, and never printed.

use std::fmt;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

/// Room for a bundle of every public CA.
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub(super) String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

/// The value of `key`, or of the file that `key`_file names, which is read anew each time since secrets rotate.
pub fn read(key: &str, given: &Option<Secret>, file: &Option<impl AsRef<Path>>) -> Result<Option<String>, String> {
    match (given, file) {
        (Some(_), Some(_)) => Err(format!("expected `{key}` or `{key}_file`, not both")),
        (_, Some(path)) => read_file(path.as_ref()).map(Some),
        (given, None) => Ok(given.as_ref().map(|secret| secret.0.clone())),
    }
}

/// Without the white space around it, which editors add.
pub fn read_file(path: &Path) -> Result<String, String> {
    let mut text = String::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
    let name = if is_like_a_file_name(path) { path.display().to_string() } else { "the file that is named".to_owned() };
    let length = read.map_err(|error| format!("{name} cannot be read: {error}"))?;
    match text.trim_start_matches('\u{feff}').trim() {
        _ if length as u64 > MAX_FILE_BYTES => Err(format!("{name} is over {} MiB", MAX_FILE_BYTES >> 20)),
        "" => Err(format!("{name} is empty")),
        text if text.contains('\0') => Err(format!("{name} is damaged: it holds NUL bytes")),
        text => Ok(text.to_owned()),
    }
}

/// A secret is sometimes pasted where its file's name belongs.
fn is_like_a_file_name(path: &Path) -> bool {
    /// As in `.token`. What follows the last dot of a token is longer.
    const LONGEST_EXTENSION: usize = 5;
    let has_extension = path.extension().is_some_and(|extension| extension.len() <= LONGEST_EXTENSION);
    path.has_root() || path.starts_with(".") || has_extension || path.exists()
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BasicAuth {
    username: Option<Secret>,
    username_file: Option<String>,
    password: Option<Secret>,
    password_file: Option<String>,
}

impl BasicAuth {
    /// The value of the `Authorization` header.
    pub fn header(&self) -> Result<String, String> {
        let username = read("username", &self.username, &self.username_file)?;
        let password = read("password", &self.password, &self.password_file)?;
        Ok(basic(&username.ok_or("expected `username` or `username_file`")?, &password.unwrap_or_default()))
    }

    pub fn has_password(&self) -> bool {
        self.password.as_ref().is_some_and(|password| !password.0.is_empty()) || self.password_file.is_some()
    }
}

pub fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{username}:{password}")))
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Authorization {
    #[serde(rename = "type")]
    scheme: Option<String>,
    credentials: Option<Secret>,
    credentials_file: Option<String>,
}

impl Authorization {
    /// From the older keys `bearer_token` and `bearer_token_file`, if either is given.
    pub fn bearer(credentials: Option<Secret>, credentials_file: Option<String>) -> Option<Self> {
        Some(Self { scheme: None, credentials, credentials_file }).filter(|given| *given != Self::default())
    }

    /// The value of the `Authorization` header.
    pub fn header(&self) -> Result<String, String> {
        let credentials = read("credentials", &self.credentials, &self.credentials_file)?;
        let credentials = credentials.filter(|text| !text.is_empty());
        let credentials = credentials.ok_or("expected `credentials` or `credentials_file`")?;
        Ok(format!("{} {credentials}", self.scheme.as_deref().unwrap_or("Bearer")))
    }
}
