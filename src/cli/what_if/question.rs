//! How a question is put: a file, flags and `--set`.

use std::path::PathBuf;

use config::ValueKind;

use crate::cli::failure::Failure;
use crate::config::{Layer, Question};
use crate::view::what_if::assumptions::Assumption;

#[derive(Default, clap::Args)]
pub struct QuestionArgs {
    /// A YAML file with the question; config/what-if has one of each kind
    pub file: Option<PathBuf>,
    /// Sets any key of that file outside its lists, as in backend.workers=16. With no value, it takes the key out
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

/// The deepest key has three parts.
const MOST_KEY_PARTS: usize = 8;

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.is_empty() && key.split('.').count() <= MOST_KEY_PARTS)
        .ok_or("expected KEY=VALUE")?;
    if key.contains('[') || key.split('.').any(|part| part.parse::<usize>().is_ok()) {
        return Err("an item of a list can be changed only in the file");
    }
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

impl QuestionArgs {
    /// The file, then the flags that stand for one key each, and then `--set`.
    pub fn question<'a>(
        &self,
        flags: impl IntoIterator<Item = (&'a str, &'a str, Option<&'a str>)>,
    ) -> Result<Question, Failure> {
        let layer = |name: &str, key: &str, value: &str| {
            Layer::setting(name, key, if value.is_empty() { ValueKind::Nil } else { value.into() })
        };
        let flags = flags.into_iter().filter_map(|(name, key, value)| Some(layer(name, key, value?)));
        let file = self.file.as_deref().map(Layer::file).transpose()?;
        Ok(Question::default()
            .with(file)
            .with(flags)
            .with(self.set.iter().map(|(key, value)| layer("--set", key, value))))
    }
}

/// Those of `defaults` that the question leaves unsaid.
pub fn assumed(question: &Question, defaults: &[Assumption]) -> Vec<Assumption> {
    defaults.iter().filter(|default| question.text_of(default.key).is_none()).cloned().collect()
}
