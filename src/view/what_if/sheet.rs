//! One answer, as paragraphs, tables and figures.

use super::figure::Figure;
use super::{svg, terminal};
use crate::view::table;

/// Prose is wrapped at this width.
const COLUMNS: usize = 100;

/// One answer, as a terminal shows it and as a file draws it.
#[derive(Default)]
pub struct Sheet {
    blocks: Vec<String>,
    figures: Vec<Figure>,
}

impl Sheet {
    pub(super) fn say(&mut self, prose: impl AsRef<str>) {
        let mut lines = vec![String::new()];
        for word in prose.as_ref().split(' ') {
            match lines
                .last_mut()
                .filter(|line| line.is_empty() || line.chars().count() + word.chars().count() < COLUMNS)
            {
                Some(line) if line.is_empty() => line.push_str(word),
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
        self.blocks.push(lines.join("\n") + "\n");
    }

    /// The first `names` columns stand to the left.
    pub(super) fn table<const N: usize>(
        &mut self,
        names: usize,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let header = Some(header.map(str::to_owned)).filter(|header| header.iter().any(|title| !title.is_empty()));
        self.blocks.push(table::render(names, header.into_iter().chain(rows).map(Vec::from)));
    }

    /// Named values. Those that are `None` are left out.
    pub(super) fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, Option<String>)>) {
        self.table(2, [""; 2], facts.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])));
    }

    /// Text to paste, which is never wrapped.
    pub(super) fn quote(&mut self, text: &str) {
        self.blocks.push(text.to_owned());
    }

    pub(super) fn draw(&mut self, figure: Figure) {
        self.blocks.push(terminal::draw(&figure));
        self.figures.push(figure);
    }

    pub fn text(&self) -> String {
        self.blocks.join("\n")
    }

    pub fn svg(&self) -> String {
        svg::draw(&self.figures)
    }
}
