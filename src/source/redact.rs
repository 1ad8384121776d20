//! Keeps our secrets out of the text that we quote from servers, some of which repeat the request in their reply.
//!
//! Every client notes here what it sends, and every quotation passes through [`quote`].

use std::collections::{HashSet, VecDeque};
use std::sync::{LazyLock, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use reqwest::Url;

use crate::model::words::excerpt;

/// Secrets rotate, so the one that was sent longest ago is forgotten. Far more than one request carries.
const MOST_SECRETS: usize = 256;
/// This many letters and digits in a row give a secret away, even if the rest was cut off. Fewer occur by chance.
const FRAGMENT_CHARS: usize = 6;
/// A shorter value is a switch such as `debug=1`, and hiding it would hide every such number.
const SHORTEST_SECRET_CHARS: usize = 3;
/// Some services take a token in place of the user's name. People's names are shorter.
const SHORTEST_TOKEN_CHARS: usize = 16;
/// Far more than an excerpt shows.
const SEARCHED_BYTES: usize = 8 << 10;

static SENT: Mutex<Secrets> = Mutex::new(Secrets(VecDeque::new()));

/// Runs `act` on the secrets that this process has sent.
pub fn sent<T>(act: impl FnOnce(&mut Secrets) -> T) -> T {
    act(&mut SENT.lock().unwrap_or_else(PoisonError::into_inner))
}

/// An excerpt of what the server at `url` said, with `…` for each word that holds a part of a secret.
pub fn quote(url: &Url, text: &str) -> String {
    sent(|secrets| {
        secrets.note_url(url);
        excerpt(&secrets.hidden_in(text))
    })
}

/// The most recently sent first.
#[derive(Default)]
pub struct Secrets(VecDeque<String>);

impl Secrets {
    pub fn note(&mut self, secret: &str) {
        self.0.retain(|known| known != secret);
        self.0.push_front(secret.to_owned());
        self.0.truncate(MOST_SECRETS);
    }

    /// Its credentials, and the values in its query.
    pub fn note_url(&mut self, url: &Url) {
        let [username, password] = [url.username(), url.password().unwrap_or_default()].map(percent_decoded);
        if !username.is_empty() || !password.is_empty() {
            self.note_login(&username, &password);
        }
        url.query_pairs().for_each(|(name, value)| self.note(if value.is_empty() { &name } else { &value }));
    }

    pub fn note_header(&mut self, name: &str, value: &str) {
        let after_scheme = value.split_once(' ').filter(|_| name.to_lowercase().ends_with("authorization"));
        let credentials = after_scheme.map_or(value, |(_, credentials)| credentials);
        self.note(credentials);
        let login = STANDARD.decode(credentials).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some((username, password)) = login.as_deref().and_then(|login| login.split_once(':')) {
            self.note_login(username, password);
        }
    }

    fn note_login(&mut self, username: &str, password: &str) {
        self.note(&STANDARD.encode(format!("{username}:{password}")));
        self.note(password);
        if password.is_empty() || username.len() >= SHORTEST_TOKEN_CHARS {
            self.note(username);
        }
    }

    fn hidden_in(&self, text: &str) -> String {
        let forms: Vec<String> = self.0.iter().flat_map(|secret| forms(secret)).collect();
        let letters: Vec<Vec<char>> = forms.iter().map(|form| letters_and_digits(form)).collect();
        let fragments: HashSet<&[char]> = letters.iter().flat_map(|form| form.windows(FRAGMENT_CHARS)).collect();
        let holds_secret = |word: &str| {
            letters_and_digits(word).windows(FRAGMENT_CHARS).any(|fragment| fragments.contains(fragment))
                || forms.iter().any(|form| stands_alone(form, word))
        };
        let hide = |spaced: &str| match spaced.trim_end() {
            word if holds_secret(word) || holds_secret(&unescaped(word)) => format!("…{}", &spaced[word.len()..]),
            _ => spaced.to_owned(),
        };
        let text = text.trim_start();
        text[..text.floor_char_boundary(SEARCHED_BYTES)].split_inclusive(char::is_whitespace).map(hide).collect()
    }
}

/// Its words, and what it becomes within a longer text in base64, which depends on its place in a group of three bytes.
fn forms(secret: &str) -> impl Iterator<Item = String> {
    let in_base64 = (0..3).filter_map(|skipped| Some(STANDARD_NO_PAD.encode(secret.as_bytes().get(skipped..)?)));
    let words = secret.split_whitespace().map(str::to_owned);
    words.chain(in_base64).filter(|form| form.chars().count() >= SHORTEST_SECRET_CHARS)
}

/// Encodings differ in what they do to the other characters.
fn letters_and_digits(text: &str) -> Vec<char> {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `secret` is in `word`, and not just as a part of a longer name.
fn stands_alone(secret: &str, word: &str) -> bool {
    word.match_indices(secret).any(|(at, _)| {
        !word[..at].ends_with(char::is_alphanumeric) && !word[at + secret.len()..].starts_with(char::is_alphanumeric)
    })
}

fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Without the escapes of URLs, JSON and HTML. A URL within a URL, as in a link to a login page, is encoded twice.
fn unescaped(word: &str) -> String {
    static ESCAPE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\\u([[:xdigit:]]{4})|&#x([[:xdigit:]]+);|&#(\d+);|&(amp|lt|gt|quot);|\\").ok());
    let character = |escape: &Captures<'_>| {
        let code = |group, radix| char::from_u32(u32::from_str_radix(escape.get(group)?.as_str(), radix).ok()?);
        let named = [("&amp;", '&'), ("&lt;", '<'), ("&gt;", '>'), ("&quot;", '"')];
        let named = named.into_iter().find(|(name, _)| *name == &escape[0]).map(|(_, character)| character);
        code(1, 16).or(code(2, 16)).or(code(3, 10)).or(named).into_iter().collect::<String>()
    };
    let word = percent_decoded(&percent_decoded(word));
    ESCAPE.as_ref().map_or(word.clone(), |escape| escape.replace_all(&word, character).into_owned())
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::URL_SAFE;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn knowing(url: &str) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.note_url(&url.parse().unwrap());
        secrets
    }

    #[test]
    fn a_secret_is_hidden_however_it_is_repeated() {
        let secrets = knowing("http://alice:h%C3%BCn%26te%3Cr2@host/?key=open+sesame&pin=4711&debug=1");
        let echoes = [
            "hün&te<r2",
            "HÜN&TE<R2",
            r#"{"password":"h\u00fcn\u0026te\u003cr2"}"#,
            "<b>h&#252;n&amp;te&lt;r2</b>",
            "/login?next=h%25C3%25BCn%2526te%253Cr2",
            "YWxpY2U6aMO8biZ0ZTxyMg==",
            "YWxpY2U6aM...",
            "key=open+sesame",
            "pin=4711",
        ];
        for echo in echoes {
            assert_eq!(secrets.hidden_in(&format!("alice sent {echo} 1 time")), "alice sent … 1 time", "{echo}");
        }
        assert_eq!(secrets.hidden_in("open sesame at 147110"), "… … at 147110");
    }

    #[test]
    fn a_header_gives_away_its_credentials_and_not_its_scheme() {
        let mut secrets = knowing("http://a-token-as-the-name@host");
        secrets.note_header("Authorization", "Basic Ym9iOnMzY3I=");
        secrets.note_header("X-Api-Key", "first-half second-half");
        let text = "Basic login bob s3cr first-half a-token-as";
        assert_eq!(secrets.hidden_in(text), "Basic login bob … … …");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_secret_is_found_in_any_encoded_text(secret in "[a-z0-9]{10}[!-~]{0,20}", before in "[!-~]{0,9}") {
            let mut secrets = Secrets::default();
            secrets.note(&secret);
            let whole = format!("{before}={secret}");
            let in_url = form_urlencoded::byte_serialize(whole.as_bytes()).collect();
            for echo in [STANDARD.encode(&whole), URL_SAFE.encode(&whole), in_url, format!("{whole:?}")] {
                prop_assert_eq!(secrets.hidden_in(&echo), "…");
            }
        }
    }
}
