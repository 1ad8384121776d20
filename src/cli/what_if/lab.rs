//! Putting defences to one question: side by side, over a range of values, or in search of an edge.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::range::Range;
use crate::cli::failure::Failure;
use crate::cli::progress::Progress;
use crate::config::{Layer, Question};
use crate::model::words::excerpt;
use crate::simulate::defences::{self, Defence, NONE};
use crate::simulate::{Scenario, ensemble, search};
use crate::view::what_if::simulation::Trial;
use crate::view::what_if::study::{Found, Step};

/// More than fit on a screen.
const MOST_DEFENCES: usize = 50;
/// Each holds a run in memory.
const MOST_THREADS: usize = 64;

pub fn scenario(question: &Question) -> Result<Scenario, Failure> {
    Ok(question.parse::<Scenario>()?.or_assumed_queue())
}

/// One question, and the defences to put to it.
pub struct Lab {
    question: Question,
    /// The file's own, as changes to it.
    own: Vec<(String, Layer)>,
    names: Vec<String>,
    threads: usize,
}

impl Lab {
    /// With none `wanted`, it takes the file's own defences, or else the standard ones unless a key `is_varied`.
    pub fn new(
        question: Question,
        own: Vec<(String, Layer)>,
        wanted: &[String],
        is_varied: bool,
        threads: Option<NonZeroUsize>,
    ) -> Result<Self, Failure> {
        let own_names: Vec<String> = own.iter().map(|(name, _)| name.clone()).collect();
        let standard: Vec<String> =
            defences::standard(&scenario(&question)?).into_iter().map(|recipe| recipe.name.to_owned()).collect();
        if own.len() > MOST_DEFENCES || own_names.iter().any(|name| name == NONE) {
            return Err(Failure::Usage(format!("defences: expected at most {MOST_DEFENCES}, and none named `{NONE}`")));
        }
        let known = [&[NONE.to_owned()][..], &own_names, &standard].concat();
        if let Some(unknown) = wanted.iter().find(|name| !known.contains(name)) {
            let (unknown, known) =
                (excerpt(unknown), known.iter().map(|name| excerpt(name)).collect::<Vec<_>>().join(", "));
            return Err(Failure::Usage(format!(
                "--defence: `{unknown}` is unknown, or would change nothing here; expected one of {known}"
            )));
        }
        let chosen = [wanted.to_vec(), own_names, if is_varied { Vec::new() } else { standard }]
            .into_iter()
            .find(|names| !names.is_empty());
        let mut names = vec![NONE.to_owned()];
        for name in chosen.into_iter().flatten() {
            names.extend(Some(name).filter(|name| !names.contains(name)));
        }
        let threads = threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from).min(MOST_THREADS);
        Ok(Self { question, own, names, threads })
    }

    /// `varied` goes where a last `--set` would, so that the two cannot disagree. A defence is sized after it.
    fn defence(&self, name: &str, varied: Option<Layer>, times: usize) -> Result<Defence, Failure> {
        let question = self.question.clone().with(varied);
        let own = self.own.iter().rfind(|(own, _)| own == name).map(|(_, layer)| layer.clone());
        let standard = match own {
            None => defences::standard(&scenario(&question)?).into_iter().find(|recipe| recipe.name == name),
            Some(_) => None,
        };
        let changes = standard
            .iter()
            .flat_map(|recipe| &recipe.changes)
            .map(|(key, value)| Layer::setting(name, key, value.clone()));
        let scenario = scenario(&question.with(own).with(changes))?;
        scenario.check(times).map_err(Failure::Usage)?;
        Ok(Defence { name: name.to_owned(), scenario })
    }

    pub fn compare(&self) -> Result<Vec<Trial>, Failure> {
        let defences =
            self.names.iter().map(|name| self.defence(name, None, self.names.len())).collect::<Result<_, _>>()?;
        Ok(self.try_all(defences))
    }

    pub fn sweep(&self, range: &Range) -> Result<Vec<Step>, Failure> {
        let points = || self.names.iter().flat_map(|name| range.values.iter().map(move |&value| (name, value)));
        let times = self.names.len() * range.values.len();
        let defences = points()
            .map(|(name, value)| self.defence(name, Some(range.layer("--sweep", value)), times))
            .collect::<Result<_, _>>()?;
        Ok(points().zip(self.try_all(defences)).map(|((_, value), trial)| Step { value, trial }).collect())
    }

    pub fn find_edges(&self, range: &Range) -> Result<Vec<Found>, Failure> {
        let times = self.names.len() * search::MOST_TRIES;
        let at = |name: &str, value| self.defence(name, Some(range.layer("--find-edge", value)), times);
        self.names.iter().try_for_each(|name| range.ends().into_iter().try_for_each(|end| at(name, end).map(drop)))?;
        let mut progress = Progress::new("searching", times as u64);
        let mut found = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let mut tries = 0;
            let edges = search::find(range.ends(), range.is_whole(), |value| {
                tries = search::MOST_TRIES.min(tries + 1);
                progress.set((index * search::MOST_TRIES + tries) as u64);
                at(name, value).map(|defence| ensemble::run(&defence.scenario, self.threads, &|| {}).sustains())
            });
            found.extend(edges?.into_iter().map(|edge| Found { name: name.clone(), edge }));
        }
        Ok(found)
    }

    fn try_all(&self, defences: Vec<Defence>) -> Vec<Trial> {
        let progress = Mutex::new(Progress::new(
            "simulating",
            defences.iter().map(|defence| defence.scenario.runs() as u64).sum(),
        ));
        let on_run = || _ = progress.lock().map(|mut progress| progress.advance());
        let trial =
            |defence: Defence| Trial { outcome: ensemble::run(&defence.scenario, self.threads, &on_run), defence };
        defences.into_iter().map(trial).collect()
    }
}
