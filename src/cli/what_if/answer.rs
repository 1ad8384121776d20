//! How an answer is shown: as text or JSON, and as a figure in a file.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use crate::cli::failure::Failure;
use crate::cli::save::{Kind, SaveFile};
use crate::view::what_if::Sheet;
use crate::view::what_if::assumptions::{self, Assumption};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct AnswerArgs {
    #[arg(long, value_enum, default_value_t)]
    output: Output,
    /// Also draw the figure into a file
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Output {
    /// Tables and a figure
    #[default]
    Text,
    /// One JSON object, on one line
    #[value(alias = "jsonl")]
    Json,
}

pub struct Printer {
    output: Output,
    plot: Option<SaveFile>,
}

impl AnswerArgs {
    /// Fails now, and not after the work, if the figure cannot be written.
    pub fn printer(&self) -> Result<Printer, Failure> {
        let plot = self.plot.clone().map(|path| SaveFile::create(path, Kind::Plot)).transpose()?;
        Ok(Printer { output: self.output, plot })
    }
}

impl Printer {
    pub fn show_assuming(
        self,
        answer: &impl Serialize,
        mut sheet: Sheet,
        assumptions: &[Assumption],
    ) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct Json<'a, T> {
            #[serde(flatten)]
            answer: T,
            assumptions: &'a [Assumption],
        }
        assumptions::show(&mut sheet, assumptions);
        self.show(&Json { answer, assumptions }, &sheet)
    }

    pub fn show(self, answer: &impl Serialize, sheet: &Sheet) -> Result<(), Failure> {
        if let Some(file) = self.plot {
            file.write(|out| out.write_all(sheet.svg().as_bytes()))?;
        }
        let text = match self.output {
            Output::Text => sheet.text(),
            Output::Json => serde_json::to_string(answer).map_err(io::Error::from)? + "\n",
        };
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}
