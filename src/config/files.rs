//! The configuration's files: which they are, what they hold, and whether a new version of one is whole.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::ConfigError;

/// Room for a rule for each of 50,000 routes.
const MAX_FILE_BYTES: u64 = 8 << 20;
/// YAML's own mark for the end of a document.
const END_MARK: &str = "...";

/// The text of each file of a configuration.
#[derive(Clone, Default)]
pub struct Files(pub(super) BTreeMap<PathBuf, String>);

/// They may hold secrets.
impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

impl Files {
    /// A file, or the YAML files in a folder, as they all were at one time.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let none = || ConfigError::new(path.display(), "expected a folder with .yaml or .yml files in it, found none");
        Some(Self::read_any(path)?).filter(|files| !files.0.is_empty()).ok_or_else(none)
    }

    /// The same, but the folder may have none.
    pub fn read_any(path: &Path) -> Result<Self, ConfigError> {
        let before = stamps(path);
        let texts = paths(path)?.into_iter().map(|path| read_text(&path).map(|text| (path, text)));
        let files = texts.collect::<Result<_, _>>().map(Self)?;
        match is_stream(path) || stamps(path) == before {
            true => Ok(files),
            false => Err(ConfigError::new(path.display(), "changed while it was being read")),
        }
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// Those with nothing at all in them. They are valid, but seldom meant.
    pub fn empty(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().filter(|(_, text)| text.trim().is_empty()).map(|(path, _)| path)
    }

    /// Refuses a file that is what a failed write leaves of its `earlier` version. That is often valid YAML.
    pub fn check_whole(&self, earlier: &Self) -> Result<(), ConfigError> {
        let damaged = |(path, text): (&PathBuf, &String)| Some((path.clone(), damage(earlier.0.get(path)?, text)?));
        self.0.iter().find_map(damaged).map_or(Ok(()), |(path, cause)| Err(ConfigError::new(path.display(), cause)))
    }
}

fn damage(earlier: &str, text: &str) -> Option<&'static str> {
    let is_content =
        |line: &&str| !line.trim_start_matches('\u{feff}').trim_start().starts_with('#') && !line.trim().is_empty();
    let last_content = |text| str::lines(text).rfind(is_content).map(str::trim_end);
    // Empty if the text ends with a line break.
    let unfinished = text.rsplit('\n').next().unwrap_or_default();
    let begins_a_line = |line: &str| line.ends_with('\n') && line.starts_with(unfinished);
    let is_cut_in_a_line = !unfinished.is_empty()
        && earlier.split_inclusive('\n').any(begins_a_line)
        && !earlier.lines().any(|line| line.trim_end() == unfinished);
    match (last_content(earlier)?, last_content(text)) {
        (before, None | Some("---")) if before != "---" => {
            Some("has been emptied, as by a failed write; if it is meant to set nothing, write {} in it")
        }
        (END_MARK, now) if now != Some(END_MARK) => Some("is cut off: it no longer ends with the line `...`"),
        _ if is_cut_in_a_line => Some("is cut off within its last line; if it is whole, end it with a line break"),
        _ => None,
    }
}

/// A file, or the YAML files in a folder.
fn paths(path: &Path) -> Result<Vec<PathBuf>, ConfigError> {
    let unreadable = |error| ConfigError::new(path.display(), format!("cannot be read: {error}"));
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(unreadable)?;
    paths.retain(|path| is_read_in_a_folder(path));
    paths.sort();
    Ok(paths)
}

pub fn is_read_in_a_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
}

/// The whole of a small file.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let (origin, mut bytes) = (path.display().to_string(), Vec::new());
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| ConfigError::new(&origin, format!("cannot be read: {error}")))? as u64 > MAX_FILE_BYTES {
        return Err(ConfigError::new(
            origin,
            format!("is over {} MiB; a configuration can be split into a folder", MAX_FILE_BYTES >> 20),
        ));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line =
            1 + error.as_bytes()[..error.utf8_error().valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        ConfigError::new(&origin, format!("line {line}: expected UTF-8 text; save the file in that encoding"))
    })
}

/// A pipe or a device, which can be read only once.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// Each file's real path, size and age. Kubernetes updates a ConfigMap by pointing a link at a new folder.
pub fn stamps(path: &Path) -> Vec<Option<(PathBuf, u64, SystemTime)>> {
    let stamp = |path: &PathBuf| {
        let about = path.metadata().ok()?;
        Some((path.canonicalize().ok()?, about.len(), about.modified().ok()?))
    };
    paths(path).unwrap_or_default().iter().map(stamp).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "# Ours.\nwindow: 10m\nroutes:\n  - workers: 16\n";

    #[test]
    fn a_file_is_refused_wherever_it_is_cut_but_between_its_settings() {
        let passed: Vec<_> =
            (0..=WHOLE.len()).map(|end| &WHOLE[..end]).filter(|cut| damage(WHOLE, cut).is_none()).collect();
        let last_lines: Vec<_> = passed.iter().filter_map(|cut| cut.lines().last()).collect();
        assert_eq!(
            last_lines,
            ["window: 10m", "window: 10m", "routes:", "routes:", "  - workers: 16", "  - workers: 16"]
        );
    }

    #[test]
    fn an_end_mark_shows_every_cut() {
        let marked = format!("{WHOLE}...\n");
        assert!((0..marked.trim_end().len()).all(|end| damage(&marked, &marked[..end]).is_some()));
    }

    #[test]
    fn edits_pass() {
        for edited in ["{}", "window: 10m\nroutes:\n  - workers: 1\n", "step: 5s", "step: 5s\nwindow: 10m"] {
            assert_eq!(damage(WHOLE, edited), None, "{edited}");
        }
        assert_eq!((damage("", ""), damage("# Nothing yet.\n", "")), (None, None));
    }
}
